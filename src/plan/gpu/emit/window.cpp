#include "plan/gpu/emit/window.hpp"

#include <utility>

#include "plan/loop/operators.hpp"

namespace ricci::plan::gpu {
namespace {

struct Copy {
  Value offset;
  Value value;
};

/// A round past the end wraps around to the start of the box.
Copy load_round(const StageFacts& facts, Value round) {
  Frame& frame = facts.frame;
  const Stage& stage = facts.stage;
  Site site{frame.held(facts.number).begins, std::vector<Value>(stage.box.size())};
  // The element is number rest + round × step. While the step divides, all rounds share the digits.
  Value rest = frame.thread();
  std::int64_t step = frame.nest().threads;
  Value offset = frame.constant(0);
  for (const int index : stage.schedule.order) {
    const std::int64_t extent = stage.box[index];
    if (step % extent != 0) rest = rest + round * std::exchange(step, 0);
    site.offsets[index] = take_digit(rest, extent);
    offset = offset + site.offsets[index] * stage.pitches[index];
    step /= extent;
  }
  return {offset, Evaluator(facts, site).at(stage.statement.body, Point(stage.box.size()))};
}

}  // namespace

void emit_window(const StageFacts& facts) {
  constexpr std::int64_t kMostInFlight = 8;
  Frame& frame = facts.frame;
  const int threads = frame.nest().threads;
  std::int64_t elements = 1;
  for (const std::int64_t extent : facts.stage.box) elements *= extent;
  const std::int64_t rounds = divide_up(elements, threads);
  const std::int64_t batches = divide_up(rounds, kMostInFlight);
  const std::int64_t batch = divide_up(rounds, batches);

  frame.builder().loop(
      frame.constant(0), frame.constant(batches * batch), frame.constant(batch), [&](Value first) {
        // All the loads are under way before the first store waits for one.
        std::vector<Copy> copies(batch);
        for (int n = 0; n < batch; ++n) copies[n] = load_round(facts, first + n);
        for (int n = 0; n < batch; ++n) {
          const bool is_full = ((batches - 1) * batch + n + 1) * threads <= elements;
          const Value exists =
              is_full ? Value{} : frame.thread() + (first + n) * threads < elements;
          frame.store_held(facts.number, copies[n].offset, copies[n].value, exists);
        }
      });
}

}  // namespace ricci::plan::gpu
