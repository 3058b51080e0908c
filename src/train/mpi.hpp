// The ranks of a job that Open MPI's `mpirun` started. Its library is loaded at run time.
#pragma once

#include <cstdint>
#include <mutex>
#include <span>
#include <string_view>
#include <vector>

#include "ricci/dtype.hpp"

namespace ricci::distributed {

/// 0 of 1 outside `mpirun`.
struct Membership {
  int rank = 0;
  int size = 1;
};
Membership membership();

/// One call that all ranks make together. It starts by comparing what each is about to do, so a
/// rank that has ended, or that brings other shapes, is an error and not a hang.
class Collective {
 public:
  Collective(std::string_view op, std::uint64_t fingerprint);
  ~Collective();
  Collective(const Collective&) = delete;
  Collective& operator=(const Collective&) = delete;

  /// Starts to replace F32 or F64 values by their sums. The memory must last until `wait`.
  void start_sum(void* data, std::int64_t count, DType dtype);
  void wait();
  /// From rank 0.
  void broadcast(std::span<std::byte> bytes);

 private:
  std::unique_lock<std::mutex> lock_;
  std::vector<void*> requests_;
};

}  // namespace ricci::distributed
