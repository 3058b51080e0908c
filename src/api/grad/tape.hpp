// The record of one function's run. Each `grad` has a tape of its own, and an operation goes on
// every tape that traces one of its inputs. So a backward pass, whose own tape has stopped, is
// recorded by those around it like any other code.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <unordered_map>
#include <vector>

#include "api/grad/saved.hpp"
#include "api/tensor_impl.hpp"

namespace ricci::tape {

/// An absent one is zero.
using Cotangents = std::vector<std::optional<Tensor>>;

/// A view without overlap, to be taken of any tensor of `shape`.
struct Selection {
  Shape shape;
  std::function<Tensor(const Tensor&)> take;
};

/// Runs the nodes that another encloses, with further cotangents for some variables, and gives
/// those of others.
using PullInside = std::function<Cotangents(const std::vector<std::pair<int, Tensor>>& seeds,
                                            const std::vector<int>& wanted)>;

/// One call or view. Inputs and outputs are variables of its tape.
struct Node {
  std::vector<int> inputs;
  std::vector<int> outputs;
  std::function<Cotangents(const Cotangents&)> pull;
  /// Stands in for `pull`, so that a loop over slices needs no tensor of zeros around each.
  std::optional<Selection> selection = {};
  /// Those of a loop's steps or of a compiled function, and what stands in for `pull` to run them.
  std::vector<Node> inside = {};
  std::function<Cotangents(const Cotangents&, const PullInside&)> pull_around = {};
  /// Stands in for `pull` where the output is the second input, with this part of it replaced by
  /// the first. Either input may be -1. So a loop that fills slices needs no copy for each.
  std::optional<Selection> replaced = {};
};

/// Whether any tape is recording. This is all that an operation pays when none is.
bool any_records();

class Tape {
 public:
  /// It records until `stop`.
  static std::shared_ptr<Tape> start();
  void stop();
  /// Those that record, and that this thread started.
  static std::vector<std::shared_ptr<Tape>> of_this_thread();
  bool records() const { return records_; }
  /// A tape that began later has a higher level.
  std::uint64_t level() const { return level_; }

  int new_variable() { return variables_++; }
  void add(Node node);
  std::size_t size() const;
  /// Takes out the nodes from position `first` on.
  std::vector<Node> take_nodes(std::size_t first);

  /// Notes that traced values went into `storage`, whose other tensors do not know that.
  void note_write(const std::shared_ptr<runtime::Storage>& storage);
  bool has_written(const runtime::Storage& storage) const;
  /// The tapes that record and have noted a write.
  static std::vector<std::shared_ptr<Tape>> writers();

  enum class Reuse : bool { No, Yes };
  /// Gives the cotangents of the first `inputs` variables. Without reuse, each node is dropped as
  /// soon as it has run, and with it the tensors that it kept.
  Cotangents pull(const std::vector<std::pair<int, Tensor>>& seeds, int inputs, Reuse reuse);

 private:
  std::uint64_t level_ = 0;
  std::thread::id thread_;
  std::atomic<bool> records_ = true;
  std::atomic<int> variables_ = 0;
  mutable std::mutex mutex_;
  std::vector<Node> nodes_;
  std::unordered_map<const runtime::Storage*, std::weak_ptr<runtime::Storage>> written_;
  std::vector<std::shared_ptr<runtime::Storage>> written_borrows_;
};

/// Whether it is the zeros that stand for the gradient of an input which the result does not reach.
bool is_absent(const Tensor& gradient);
inline void mark_absent(const Tensor& gradient) {
  gradient.impl().absent_at = gradient.impl().storage->version();
}

/// Zeros of the type and device of `model`.
Tensor zeros_as(const Tensor& model, const Shape& shape);

}  // namespace ricci::tape
