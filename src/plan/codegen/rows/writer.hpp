// What the kernels of scans and sorts share: their arguments, their tasks, and access to rows.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "plan/codegen/rows/rows.hpp"
#include "plan/loop/operators.hpp"
#include "plan/plan.hpp"

namespace ricci::plan::rows {

using loop::Element;
using loop::Value;

struct ScanKernels;
struct SortKernels;

/// A plan that is being written.
struct Draft {
  Plan plan;
  Target target;
  const ScanKernels& scans;
  const SortKernels& sorts;
  /// The type of positions and offsets.
  Element index = Element::I64;

  /// On a GPU, a power of two.
  int group_threads() const;
};

std::int64_t ceil_to_power_of_two(std::int64_t value);

/// Neighbours in memory, one for each lane.
struct Stretch {
  int tensor = -1;
  Value offset;
  /// Elements from lane to lane.
  std::int64_t stride = 1;
  int lanes = 1;
};

/// A row's position on each axis of `Rows::shape`.
using Row = std::vector<Value>;

/// Writes one kernel of a draft.
class Writer {
 public:
  explicit Writer(Draft& draft) : draft_(draft), builder_(draft.target) {}

  loop::Builder& builder() { return builder_; }

  // These give values of the draft's index type.

  Value constant(std::int64_t value) { return builder_.integer(value, {draft_.index}); }
  /// An argument of the launch, so that the kernel serves other sizes too.
  Value size(std::int64_t value) { return convert(builder_.parameter(value), draft_.index); }
  Value thread() { return convert(builder_.thread(), draft_.index); }
  /// `first`, `first + 1` and so on.
  Value lanes_from(Value first, int lanes);
  /// Asks for `count` tasks, and gives the number of the one that runs.
  Value task_among(std::int64_t count);

  /// Runs `body` for each of `count` independent items, of about `elements` elements each. A task
  /// on the CPU takes enough of them to be worth waking a thread for. On a GPU a thread takes one.
  void for_each_item(std::int64_t count, std::int64_t elements,
                     const std::function<void(Value)>& body);
  void repeat(Value begin, Value end, std::int64_t step, const std::function<void(Value)>& body);

  /// Gives `number % base`, and leaves the quotient in `number`.
  Value split_off(Value& number, std::int64_t base);
  /// From a row's number in row-major order.
  Row find_row(const Dims& shape, Value number);
  Value offset_of(const Operand& operand, const Row& row, Value position);

  /// These take elements as they are stored.
  Value load(const Stretch& stretch, Value mask = {});
  void store(const Stretch& stretch, Value value, Value mask = {});

  /// Reserves scratch memory, and gives its offset in such elements.
  std::int64_t reserve(Element element, std::int64_t count);

  /// Appends the step. `job` is for `explain`.
  void finish(int written, const std::string& job);

 private:
  int buffer_of(int tensor);
  Value times(Value position, std::int64_t stride);
  Value reversed(Value value);

  Draft& draft_;
  loop::Builder builder_;
  std::vector<int> buffers_;
  std::int64_t tasks_ = 1;
  std::int64_t scratch_bytes_ = 0;
};

}  // namespace ricci::plan::rows
