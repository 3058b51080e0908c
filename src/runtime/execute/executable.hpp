// A plan with its kernels compiled, ready to run on any buffers of the layouts it was made for.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "backend/device.hpp"
#include "ir/program.hpp"
#include "plan/plan.hpp"
#include "runtime/execute/building.hpp"
#include "runtime/launch_log.hpp"
#include "runtime/storage.hpp"

namespace ricci::runtime {

/// One of the calls that a program was made of.
struct Call {
  Label label;
  /// Whether it must not be interrupted, since it belongs together with its neighbours.
  bool is_uninterrupted = false;
};

class Executable {
 public:
  Executable(ir::Program program, backend::Device& device, std::span<const Call> calls);

  /// What one run holds, by buffer. It may be used again, which saves allocating its lists.
  struct Frame {
    std::vector<backend::Address> addresses;
    std::vector<std::shared_ptr<Storage>> storages;
    std::vector<backend::Address> launched;
    std::vector<double> scalars;
    /// The caller sets them, by position, if some argument `is_steady`.
    std::vector<Storage*> sources;
    /// The caller sets it: the least `Storage::birth` among the arguments that are written.
    std::int64_t birth = 0;
    /// The call that is running, or that failed.
    int call = 0;
  };

  /// `device` is any of the context that it was made for. `arguments` has the first element of
  /// each, by position in the call. The results that are new are left in `frame.storages`. Gives
  /// the size that an incomplete program measures.
  std::optional<std::int64_t> run(const std::shared_ptr<backend::Device>& device,
                                  std::span<const backend::Address> arguments,
                                  std::span<const double> scalars, Frame& frame) const;

  /// As `run` does `rounds` times, with each argument further by its `advances` in bytes each time.
  void repeat(const std::shared_ptr<backend::Device>& device,
              std::span<const backend::Address> arguments, std::span<const std::int64_t> advances,
              std::int64_t rounds, std::span<const double> scalars, Frame& frame) const;

  /// The buffer of each of the program's results.
  const std::vector<int>& results() const { return results_; }
  /// For each of the scalars that `run` takes, its position in the call.
  const std::vector<int>& scalars() const { return scalars_; }
  bool is_complete() const { return is_complete_; }
  /// Whether an argument is written before it is certain that the call is not refused.
  bool writes_early() const { return writes_early_; }

 private:
  struct Launch {
    /// Its buffers are the executable's.
    plan::Step step;
    std::shared_ptr<const backend::Kernel> kernel;
    std::shared_ptr<const KernelFacts> facts;
    std::vector<std::int64_t> byte_offsets = {};
    int first_scalar = 0;
    int call = 0;
    bool is_uninterrupted = false;
    /// The launch before which what it needs is allocated. Memory must not run out once a call has
    /// changed an argument.
    int allocates_at = 0;
    std::vector<int> allocated_before = {};
    /// Each first buffer takes over the memory of the second, which is done with it.
    std::vector<std::pair<int, int>> inherited_before = {};
    std::vector<int> freed_after = {};
    /// The pack that it helps to prepare, or -1.
    int pack = -1;
  };

  /// A buffer that the launches up to `last` compute from one argument alone.
  struct Pack {
    int buffer = -1;
    int argument = -1;
    int last = 0;
    std::string key;
  };

  void add_part(const plan::ProgramPart& part, const BuiltPlan& built, std::span<const Call> calls);
  void note_pack(Launch& launch);
  void place_allocations();
  bool is_brief(const backend::Device& device) const;
  void replay(const std::shared_ptr<backend::Device>& device,
              std::span<const backend::Address> arguments, std::span<const std::int64_t> advances,
              std::int64_t rounds, std::span<const double> scalars, Frame& frame) const;
  std::optional<std::int64_t> check(backend::Device& device, const ir::SubscriptCheck& check,
                                    backend::Address worst) const;
  void launch(backend::Device& device, const Launch& launch, backend::Launch call,
              Frame& frame) const;

  std::vector<ir::TensorInfo> tensors_;
  std::vector<int> results_;
  std::vector<int> scalars_;
  std::vector<Launch> launches_;
  std::vector<Pack> packs_;
  /// New results that no step writes, since they are empty.
  std::vector<int> untouched_;
  std::vector<std::int64_t> bytes_;
  /// While parts are added: the first launch of the present call that writes an argument.
  std::optional<int> first_write_;
  bool is_complete_ = true;
  bool writes_early_ = false;
};

}  // namespace ricci::runtime
