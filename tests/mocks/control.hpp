// How a test steers a mock driver, and what it can see of it.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace ricci::mock {

constexpr int kMostDevices = 2;

struct Settings {
  int devices = kMostDevices;
  /// Of each device. RICCI_MOCK_MEMORY gives the first value.
  std::int64_t memory_bytes = std::int64_t{4} << 30;

  /// This function or selector succeeds `calls_before_failure` times, and then fails once.
  std::string failing_call = {};
  int calls_before_failure = 0;
  /// Whether a misuse is only listed. Otherwise it ends the process.
  bool lists_misuses = false;
  /// A faulty device, which says nothing of it. RICCI_MOCK_DROPS_GROUP gives the first value.
  bool drops_last_group = false;
  /// As many GPUs do; on x86-64 only. RICCI_MOCK_FLUSHES gives the first value.
  bool flushes_subnormals = false;
  /// For tests that only count: kernels and products compute nothing, and new memory is not
  /// touched.
  bool is_dry = false;

  int driver_version = 13000;
  int nvrtc_major = 13;
  /// RICCI_MOCK_ARCHITECTURE gives the first value.
  int architecture = 90;
  int most_groups = 0x7fffffff;

  int macos = 15;
  /// Otherwise it is a GPU of another maker, with narrower SIMD groups.
  bool is_apple_gpu = true;
  int most_pipeline_threads = 1024;
  /// Whether a command buffer runs when it is committed. Otherwise it runs when it is waited for.
  bool runs_at_commit = false;
  /// One Metal kernel in so many, picked by its text, also gets the pass for syntax.
  /// RICCI_MOCK_SYNTAX_EVERY gives the first value.
  int syntax_every = 16;
};

/// A test uses it while no other thread is in the mock.
struct Control {
  Settings settings;

  /// By function or selector.
  std::map<std::string, int, std::less<>> calls;
  std::vector<std::string> misuses;
  int waits = 0;
  std::int64_t kernels_run = 0;
  /// What the caller has yet to release.
  std::int64_t handles = 0;
  std::array<std::int64_t, kMostDevices> used_bytes = {};
};

/// Each mock exports a function of this name and type.
constexpr const char* kControlSymbol = "mock_control";
using GetControl = Control*();

}  // namespace ricci::mock
