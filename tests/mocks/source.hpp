// A printed kernel, made into C++ for the host.
#pragma once

#include <string>
#include <vector>

namespace ricci::mock {

enum class Dialect { Cuda, Metal };

/// Thrown with the compiler's messages.
struct CompileError {
  std::string log;
};

struct Parameter {
  /// Its position in CUDA, and its `[[buffer(n)]]` in Metal.
  int slot = 0;
  /// Otherwise it is the words, by value in CUDA and by reference in Metal.
  bool is_pointer = false;
};

constexpr int kMostLaunchBytes = 227 << 10;

struct HostSource {
  /// The kernel, without the attributes that a host compiler does not know.
  std::string kernel;
  /// What follows it to define `mock_kernel`.
  std::string entry;
  std::vector<Parameter> parameters;
  /// What the source promises.
  int most_threads = 1024;
  /// Whether its threads ever meet.
  bool has_barrier = false;
  /// Whether the launch says how much shared memory it has, up to `kMostLaunchBytes`.
  bool has_launch_memory = false;
};

HostSource translate(const std::string& text, Dialect dialect);

}  // namespace ricci::mock
