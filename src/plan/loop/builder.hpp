// Writes loop IR, folding integer constants and sharing repeated pure instructions on the way.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "plan/loop/kernel.hpp"
#include "plan/target.hpp"

namespace ricci::loop {

class Builder;

/// The result of an instruction, usable until the block that holds it ends. A default one is
/// absent.
struct Value {
  Builder* builder = nullptr;
  int id = -1;

  Type type() const;
  Element element() const { return type().element; }
  int lanes() const { return type().lanes; }
  /// The value of an integer or Bool constant.
  std::optional<std::int64_t> as_integer() const;
  /// The value of a float constant.
  std::optional<double> as_real() const;
  explicit operator bool() const { return id >= 0; }
};

class Builder {
 public:
  explicit Builder(const plan::Target& target);
  ~Builder();
  Builder(const Builder&) = delete;
  Builder& operator=(const Builder&) = delete;

  const plan::Target& target() const;
  const Instruction& instruction(Value value) const;

  Value integer(std::int64_t value, Type type = {});
  Value real(double value, Type type);
  Value boolean(bool value, int lanes = 1);
  /// A new I64 that the launch supplies, so that the kernel serves other values too.
  Value parameter(std::int64_t value);
  Value scalar(int id, Element element = Element::F64);
  Value task();
  Value thread();
  Value iota(Type type);

  /// An operation from Add to All. Operands of one lane are broadcast to match the others.
  Value apply(Op op, Value a, Value b = {}, Value c = {});
  /// Convert, ZeroExtend or Bitcast, lane for lane.
  Value convert(Op op, Value value, Element element);
  Value call(Function function, Value a, Value b = {});
  /// Gives `value` itself where it has that many lanes.
  Value broadcast(Value value, int lanes);
  /// `b` may be absent. The pattern may have any length.
  Value shuffle(Value a, Value b, std::span<const int> pattern);
  Value extract(Value value, int lane);
  /// Both have the same number of lanes, which is a power of two.
  Value permute(Value value, Value picks);
  /// A vector of these scalars, of which there are a power of two.
  Value join(std::span<const Value> scalars);

  /// How many low bits of an integer are sure to be 0.
  int zero_bits(Value value) const;

  /// Loads are never shared or moved. A mask of constant true is dropped.
  Value load(int buffer, Type type, Value offset, Value mask = {});
  void store(int buffer, Value offset, Value value, Value mask = {});
  void stream_store(int buffer, Value offset, Value value);
  void prefetch(int buffer, Element element, Value offset);

  /// Gives its buffer.
  int shared_array(Element element, int count);
  /// Every thread of the group must reach it. One that only repeats the last is dropped.
  void barrier(bool orders_buffers = false);

  /// Of any scalar.
  Value exchange(Value value, int distance);
  Value vote(Value condition);
  Value matrix_product(plan::Factor factor, Value left, Value right, Value sums);
  Value load_fragments(int buffer, int words, Value offset, bool is_turned);
  /// `high` is absent for TF32.
  Value factors(plan::Factor factor, Value low, Value high);
  void copy_ahead(Route route, Type type, Value to, Value from, Value mask);
  void await_copies();

  Value variable(Value initial);
  Value get(Value variable);
  void set(Value variable, Value value);

  /// With constant bounds and one round, the body is written without a loop; with none, not at all.
  void loop(Value begin, Value end, Value step, const std::function<void(Value)>& body);
  /// With a constant condition, only the branch taken is written.
  void branch(Value condition, const std::function<void()>& then,
              const std::function<void()>& otherwise = {});

  /// The independent chains of arithmetic that `body` writes will alternate.
  void interleaved(const std::function<void()>& body);

  struct Result {
    Kernel kernel;
    std::vector<std::int64_t> parameters;
  };
  /// Drops the instructions and parameters that nothing uses.
  Result finish();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace ricci::loop
