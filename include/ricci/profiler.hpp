#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "ricci/export.hpp"

namespace ricci {

/// All the launches of one kernel.
struct KernelProfile {
  /// The start of the formula's text, or "the gradient of" that. A number follows where two start
  /// alike.
  std::string formula;
  /// The tensors that it computes.
  std::string kernel;
  std::string device;
  std::int64_t calls = 0;
  double seconds = 0;
  /// A multiply-add is two, and a function as many as its instructions. Points that a filter
  /// skips count too. It is 0 for scans, sorts and the `reference` device.
  double operations = 0;
  /// Of each tensor that it reads or writes, whole and once for each call.
  double bytes = 0;
};

/// Times every kernel that any thread launches, from its construction until `stop`. Meanwhile the
/// host waits for each launch on a GPU. Compiling is not counted.
class RICCI_API Profiler {
 public:
  Profiler();
  ~Profiler();
  Profiler(const Profiler&) = delete;
  Profiler& operator=(const Profiler&) = delete;

  void stop();
  bool is_running() const;

  /// By formula, the slowest first.
  std::vector<KernelProfile> kernels() const;
  /// The same as text, with GFLOP/s and GB/s.
  std::string table() const;
  /// Writes the first million launches as JSON, for chrome://tracing or Perfetto.
  void save_trace(const std::filesystem::path& path) const;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace ricci
