// What all the code of one GPU kernel shares: its arguments, and where each tensor lies.
#pragma once

#include <functional>
#include <map>
#include <utility>
#include <vector>

#include "plan/codegen/arguments.hpp"
#include "plan/gpu/group_nest.hpp"

namespace ricci::plan::gpu {

/// The box of a stage in shared memory.
struct Held {
  int buffer = 0;
  /// By index of the stage: the position at which the box starts now.
  std::vector<Value> begins = {};
  /// Where the slot that is in use starts.
  Value slot = {};
};

/// By index: how far one of a thread's copies or terms lies from its first.
using Point = std::vector<int>;

class Frame : public Arguments {
 public:
  Frame(const Nest& nest, const Target& target);

  const Nest& nest() const { return nest_; }

  /// Of positions and offsets: I32 where all of them surely fit.
  loop::Element index_type() const { return index_type_; }
  Value constant(std::int64_t value);
  /// As `number` and `argument`, in the type of an index. Where the value is a multiple of `unit`
  /// the code shows that, and so which accesses are aligned.
  Value size(const std::int64_t& source, int unit = 1);
  Value size(std::int64_t&&, int = 1) = delete;
  Value variable_size(const std::int64_t& source, int unit = 1);
  Value variable_size(std::int64_t&&, int = 1) = delete;
  Value thread();

  /// A constant only for a short reduced index that a single chunk covers, so that it unrolls.
  Value extent(const Stage& stage, int index);

  /// Of a stored tensor.
  int buffer_of(int tensor);
  Value stride(int tensor, int axis, int unit);

  /// Moves the stage's box. Its memory stays the same.
  const Held& hold(int stage, std::vector<Value> begins, Value slot = {});
  const Held& held(int stage) const { return held_.at(stage); }
  /// Rounds the value to the type of the stage's target.
  void store_held(int stage, Value offset, Value value, Value mask);

  /// Masks every store to a stored tensor, unless it is absent. A branch around the kernel would
  /// hold its barriers, which PoCL then compiles wrongly.
  Value may_write = {};

  /// The elements of the tensors that live in registers.
  std::map<int, std::function<Value(const Point&)>> registers;

  /// For each buffer of the kernel, the nest's tensor.
  const std::vector<int>& tensors() const { return tensors_; }

 private:
  const Nest& nest_;
  loop::Element index_type_;
  std::map<int, Held> held_;
  std::map<std::pair<const void*, int>, Value> multiples_;
  std::vector<int> tensors_;
};

/// Takes the last digit off a number that is not negative, and gives it.
Value take_digit(Value& number, std::int64_t base);

/// Whether a position lies on an axis. The neighbours in an aligned run get the very same value.
Value lies_below(Value position, Value size);

}  // namespace ricci::plan::gpu
