#include "plan/gpu/emit/steps.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <deque>
#include <ranges>
#include <utility>

#include "core/check.hpp"
#include "ir/print.hpp"
#include "plan/codegen/describe.hpp"
#include "plan/codegen/waves.hpp"
#include "plan/gpu/emit/placement.hpp"
#include "plan/passes/edit.hpp"

namespace ricci::plan::gpu {
namespace {

using loop::Element;

/// The indices of a statement that are neither a time nor free, in the order of its target's axes.
std::vector<int> own_indices_of(const Steps& steps, int number) {
  const ir::Access& target = steps.program.statements[number].target;
  std::vector<int> indices;
  for (int axis = 0; axis < std::ssize(target.subscripts); ++axis) {
    const auto has_it = [&](const ir::Dimension& each) { return each.axes[number] == axis; };
    if (index_on(target, axis) >= 0 && std::ranges::none_of(steps.times, has_it) &&
        std::ranges::none_of(steps.free, has_it)) {
      indices.push_back(index_on(target, axis));
    }
  }
  return indices;
}

std::int64_t count_own(const Steps& steps, int number) {
  std::int64_t count = 1;
  for (const int index : own_indices_of(steps, number))
    count *= steps.program.statements[number].indices[index].extent;
  return count;
}

struct Shares {
  /// The most elements of a statement that one free value has at a time.
  std::int64_t width = 1;
  std::int64_t free = 1;
  std::int64_t free_in_group = 1;
  int threads = 1;
};

Shares share_out(const Steps& steps, const Target& target) {
  Shares shares;
  for (int n = 0; n < std::ssize(steps.program.statements); ++n)
    shares.width = std::max(shares.width, count_own(steps, n));
  if (const auto time = steps.times.rbegin(); steps.times.size() > 1)
    shares.width *= std::min(time[1].steps, divide_up(time[0].steps, steps.skew));
  for (const ir::Dimension& dimension : steps.free) shares.free *= dimension.steps;
  const std::int64_t most = std::min(target.is_tiny ? 8 : 256, target.group.threads);
  const std::int64_t wanted = std::min(std::max<std::int64_t>(2 * shares.width - 1, 64), most);
  shares.threads = static_cast<int>(std::bit_floor(static_cast<std::uint64_t>(wanted)));
  shares.free_in_group = std::max<std::int64_t>(shares.threads / shares.width, 1);
  return shares;
}

class StepWriter {
 public:
  StepWriter(Frame& frame, const Steps& steps, const Shares& shares)
      : frame_(frame), builder_(frame.builder()), steps_(steps), shares_(shares) {
    for (const ir::Statement& statement : frame.nest().riders)
      facts_.emplace_back(frame, 0, statement);
  }

  void write(std::size_t depth = 0) {
    const std::vector<ir::Dimension>& times = steps_.times;
    if (depth == times.size()) return write_statements({});
    if (depth + 2 != times.size()) {
      return repeat(frame_.constant(0), size(times[depth].steps), [&](Value step) {
        now_.resize(depth);
        now_.push_back(step);
        write(depth + 1);
      });
    }
    const std::int64_t outer = times[depth].steps;
    const std::int64_t inner = times[depth + 1].steps;
    builder_.loop(builder_.integer(0), builder_.parameter(steps_.skew * (outer - 1) + inner),
                  builder_.integer(1), [&](Value wave) { write_statements(wave); });
  }

 private:
  Value size(std::int64_t value) {
    return value == 1 ? frame_.constant(1)
                      : convert(builder_.parameter(value), frame_.index_type());
  }

  void repeat(Value begin, Value end, const std::function<void(Value)>& body) {
    builder_.loop(begin, end, frame_.constant(1), body);
  }

  Value split_off(Value& number, std::int64_t count) {
    const Value base = size(count);
    return std::exchange(number, number / base) % base;
  }

  /// `wave` is absent with a single time.
  void write_statements(Value wave) {
    Range front = {builder_.integer(0), builder_.integer(1)};
    if (const auto time = steps_.times.rbegin(); wave) {
      front = steps_in_wave(wave, steps_.skew, builder_.parameter(time[1].steps),
                            builder_.parameter(time[0].steps));
    }
    const Value length = convert(front.end - front.begin, frame_.index_type());
    for (int n = 0; n < std::ssize(facts_); ++n) {
      const Value items = size(count_own(steps_, n) * shares_.free_in_group) * length;
      builder_.loop(frame_.thread(), items, frame_.constant(shares_.threads),
                    [&](Value item) { write_item(n, item, wave, front.begin); });
      if (shares_.width > 1) builder_.barrier(true);
    }
  }

  void write_item(int number, Value item, Value wave, Value first_in_wave) {
    const ir::Statement& statement = frame_.nest().riders[number];
    const std::size_t count = statement.indices.size();
    Site site = {std::vector(count, frame_.constant(0)), std::vector(count, frame_.constant(0))};
    // Neighbouring threads take neighbouring elements.
    const bool ends_free = !steps_.free.empty() && steps_.free.back().axes[number] + 1 ==
                                                       std::ssize(statement.target.subscripts);
    Value local = ends_free ? split_off(item, shares_.free_in_group) : Value{};
    for (const std::vector<int> own = own_indices_of(steps_, number);
         const int index : own | std::views::reverse)
      site.origins[index] = split_off(item, statement.indices[index].extent);
    if (!local) local = split_off(item, shares_.free_in_group);

    Value free =
        convert(builder_.task(), frame_.index_type()) * size(shares_.free_in_group) + local;
    Value is_due = free < size(shares_.free);
    for (const ir::Dimension& dimension : steps_.free | std::views::reverse)
      site.origins[steps_.index_of(number, dimension)] = split_off(free, dimension.steps);

    std::vector<Value> now = now_;
    if (wave) {
      const Value outer = first_in_wave + convert(item, Element::I64);
      now.resize(steps_.times.size() - 2);
      now.push_back(convert(outer, frame_.index_type()));
      now.push_back(convert(wave - outer * steps_.skew, frame_.index_type()));
    }
    for (std::size_t n = 0; n < now.size(); ++n) {
      const Value position = position_at(now[n], steps_.times[n], number, is_due);
      const int index = steps_.index_of(number, steps_.times[n]);
      if (index >= 0) site.origins[index] = position;
    }
    builder_.branch(is_due, [&] {
      const Point point(count);
      Evaluator evaluator(facts_[number], site);
      const Value value = reduces(statement)
                              ? evaluator.finalise(statement.finaliser, point, reduce(number, site))
                              : evaluator.at(statement.body, point);
      evaluator.store(statement.target, point, value);
    });
  }

  /// One thread takes all the terms of an element.
  Value reduce(int number, Site site) {
    const ir::Statement& statement = frame_.nest().riders[number];
    const Widths& widths = facts_[number].widths;
    const Accumulator accumulator(builder_, statement.reducer, widths.accumulator(),
                                  widths.position());
    const Registers total(builder_, accumulator.identity(1), 1);
    const std::vector<int> reduced = ir::members(reduced_indices(statement));
    const std::vector<ir::Affine> constraints = conditions_of(statement.filter).constraints;
    const auto take_term = [&] {
      const Point point(statement.indices.size());
      Evaluator evaluator(facts_[number], site);
      const bool is_product = takes_factors(statement, nullptr);
      Term term{evaluator.at(is_product ? statement.body->operands[0] : statement.body, point)};
      if (is_product) term.factor = evaluator.at(statement.body->operands[1], point);
      if (statement.filter) term.mask = evaluator.at(statement.filter, point);
      if (finds_position(statement.reducer))
        term.position = convert(site.origins[reduced[0]], widths.position());
      total.set(0, accumulator.add(total.get(0), {&term, 1}));
    };
    const std::function<void(std::size_t)> loop_from = [&](std::size_t depth) {
      if (depth == reduced.size()) return take_term();
      Box box;
      for (const Value origin : site.origins)
        box.push_back({convert(origin, Element::I64), convert(origin, Element::I64) + 1});
      for (const int index : std::span(reduced).subspan(depth))
        box[index] = {builder_.integer(0), builder_.parameter(statement.indices[index].extent)};
      Range range = narrowed(builder_, constraints, reduced[depth], box);
      for (const RaggedRange& ragged : ragged_ranges(statement)) {
        const ir::IndexSet inner = reduced_indices(statement) & ~(ir::only(reduced[depth]) - 1);
        if (ragged.index != reduced[depth] || (ragged.owners & inner) != 0) continue;
        range = narrowed(ragged, range, [&](const ir::ExprPtr& limit, bool) {
          return Evaluator(facts_[number], site).at(limit, Point(statement.indices.size()));
        });
      }
      repeat(convert(range.begin, frame_.index_type()), convert(range.end, frame_.index_type()),
             [&](Value at) {
               site.origins[reduced[depth]] = at;
               loop_from(depth + 1);
             });
    };
    loop_from(0);
    return accumulator.result(total.get(0));
  }

  Frame& frame_;
  loop::Builder& builder_;
  const Steps& steps_;
  Shares shares_;
  std::deque<StageFacts> facts_;
  /// The step of each time whose loop is open.
  std::vector<Value> now_;
};

}  // namespace

Plan plan_steps(const Steps& steps, const Target& target) {
  const std::vector<ir::Statement>& statements = steps.program.statements;
  const Shares shares = share_out(steps, target);
  const Nest nest = {steps.program.tensors, {{statements.back()}}, statements, shares.threads};
  Frame frame(nest, target);
  StepWriter(frame, steps, shares).write();
  if (std::ssize(frame.tensors()) > target.group.buffers) {
    fail(
        "the recurrence of {} uses {} tensors, and a kernel takes at most {}\n"
        "  stack tensors of one shape into one",
        nest.tensors[statements.back().target.tensor].name, frame.tensors().size(),
        target.group.buffers);
  }
  auto [kernel, parameters] = frame.builder().finish();
  kernel.threads = shares.threads;
  Step step = {.code = std::move(kernel),
               .buffers = frame.tensors(),
               .written = statements.back().target.tensor,
               .parameters = std::move(parameters),
               .tasks = divide_up(shares.free, shares.free_in_group)};
  std::string text = fmt::format("kernel 1: {} group{} of {} threads, {}\n", step.tasks,
                                 step.tasks == 1 ? "" : "s", shares.threads, steps.describe());
  for (const ir::Statement& statement : statements) {
    add_work(step, statement, nest.tensors);
    text += fmt::format("  {}\n", to_string(statement, nest.tensors));
  }
  return {nest.tensors, {std::move(step)}, std::move(text)};
}

}  // namespace ricci::plan::gpu
