#include "plan/gpu/emit/window.hpp"

#include <bit>
#include <utility>

#include "plan/codegen/bounds.hpp"
#include "plan/gpu/windows.hpp"
#include "plan/loop/operators.hpp"
#include "plan/loop/scalar/operations.hpp"

namespace ricci::plan::gpu {

WindowCopy::WindowCopy(Frame& frame, int number, Value mask)
    : facts_(frame, number),
      frame_(frame),
      stage_(facts_.stage),
      held_(frame.held(number)),
      mask_(mask) {
  for (const int index : stage_.schedule.order) {
    const int run = stage_.schedule.spreads[index].run;
    runs_ *= stage_.box[index] / run;
    if (run == 1) continue;
    along_ = index;
    run_ = run;
  }
}

/// As it lies in shared memory.
Value WindowCopy::element(Evaluator& evaluator, const Point& point) const {
  const ir::ExprPtr& read = stage_.statement.body;
  const loop::Element held = held_element(frame_.nest(), stage_);
  if (!stage_.is_packed) return convert(evaluator.at(read, point), held);
  const auto [buffer, offset, inside, exists] = evaluator.address(read->access, point);
  return frame_.builder().load(buffer, {held}, offset, both(inside, exists));
}

bool WindowCopy::copy_ahead(Evaluator& evaluator, Value to, Value exists) {
  loop::Builder& builder = frame_.builder();
  const ir::Expr& read = *stage_.statement.body;
  const loop::Type type = {held_element(frame_.nest(), stage_), run_};
  if (!builder.target().group.copies_ahead || read.dtype == DType::Bool ||
      type.element != stored_element(read.dtype) || run_ * bits_of(type.element) < 32 ||
      !pads_with_zeros(read) || (run_ > 1 && stage_.pitches[along_] != 1)) {
    return false;
  }
  Point point(stage_.box.size());
  const Evaluator::Address first = evaluator.address(read.access, point);
  const Value mask = both(first.inside, first.exists);
  point[along_] = run_ - 1;
  const Evaluator::Address last = evaluator.address(read.access, point);
  const int bits = std::countr_zero(static_cast<unsigned>(run_));
  if ((last.offset - first.offset).as_integer() != run_ - 1 ||
      both(last.inside, last.exists).id != mask.id || builder.zero_bits(first.offset) < bits ||
      builder.zero_bits(to) < bits) {
    return false;
  }
  builder.branch(exists ? exists : builder.boolean(true), [&] {
    builder.copy_ahead({held_.buffer, first.buffer}, type, to, first.offset, mask);
  });
  return true;
}

/// A round past the end wraps around to the start of the box.
void WindowCopy::start_round(Value round, bool is_full) {
  Site site{held_.begins, std::vector<Value>(stage_.box.size()), facts_.kept, mask_};
  // The run is number rest + round × step. While the step divides, all rounds share the digits.
  Value rest = frame_.thread();
  std::int64_t step = frame_.nest().threads;
  const Value exists = is_full ? Value{} : rest + round * step < runs_;
  Value offset = held_.slot;
  std::int64_t left = runs_;
  for (const int index : stage_.schedule.order) {
    const int run = stage_.schedule.spreads[index].run;
    const std::int64_t count = stage_.box[index] / run;
    if (step % count != 0) rest = rest + round * std::exchange(step, 0);
    // With no wrap to make, the last digit keeps the round as a constant of the address.
    const bool is_last = is_full && count > 1 && (left /= count) == 1;
    site.offsets[index] = (is_last ? rest : take_digit(rest, count)) * run;
    offset = offset + site.offsets[index] * stage_.pitches[index];
    step /= count;
  }
  Evaluator evaluator(facts_, site);
  if (copy_ahead(evaluator, offset, exists)) return;
  Point point(stage_.box.size());
  for (int& place = point[along_]; place < run_; ++place) {
    waiting_.push_back(
        {offset + place * stage_.pitches[along_], element(evaluator, point), exists});
  }
}

void WindowCopy::start() {
  const int threads = frame_.nest().threads;
  for (std::int64_t round = 0; round * threads < runs_; ++round)
    start_round(frame_.constant(round), (round + 1) * threads <= runs_);
}

void WindowCopy::finish() {
  for (const auto& [offset, value, mask] : std::exchange(waiting_, {}))
    frame_.builder().store(held_.buffer, offset, value, mask);
}

void WindowCopy::write() {
  constexpr std::int64_t kMostInFlight = 8;
  const int threads = frame_.nest().threads;
  const std::int64_t rounds = divide_up(runs_, threads);
  const std::int64_t batches = divide_up(rounds, run_ > 4 ? kMostInFlight / 2 : kMostInFlight);
  const std::int64_t batch = divide_up(rounds, batches);
  frame_.builder().loop(frame_.constant(0), frame_.constant(batches * batch),
                        frame_.constant(batch), [&](Value first) {
                          // All the loads are under way before the first store waits for one.
                          for (int n = 0; n < batch; ++n)
                            start_round(first + n,
                                        ((batches - 1) * batch + n + 1) * threads <= runs_);
                          finish();
                        });
}

}  // namespace ricci::plan::gpu
