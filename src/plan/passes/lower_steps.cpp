#include "plan/passes/lower_steps.hpp"

#include <fmt/format.h>

#include <utility>

#include "ir/rewrite/edit.hpp"
#include "ir/rewrite/rewrite.hpp"
#include "plan/passes/targets.hpp"

namespace ricci::plan {
namespace {

/// The count keeps the filter and the axes, so that it has a place in the order.
ir::Statement count_for(std::vector<ir::TensorInfo>& tensors, ir::Statement& mean) {
  const ir::TensorInfo model = tensors[mean.target.tensor];
  const DType type = mean.body->type;
  ir::Statement count = mean;
  count.target.tensor = add_tensor(tensors, model.name + ".count", type, model.layout.shape);
  count.body = ir::constant(1.0, type);
  count.finaliser = nullptr;
  count.reducer = mean.reducer = ir::Reducer::Sum;
  mean.finaliser =
      ir::finalise(mean.finaliser,
                   ir::apply(ir::Op::Div, {ir::reduced(type), element_at(tensors, count.target)}));
  return count;
}

ir::Dimension in_sequence(const ir::Dimension& dimension, const std::vector<int>& sequence) {
  ir::Dimension sorted = {.steps = dimension.steps, .is_reversed = dimension.is_reversed};
  for (const int statement : sequence) {
    sorted.axes.push_back(dimension.axes[statement]);
    sorted.extents.push_back(dimension.extents[statement]);
    sorted.delays.push_back(dimension.delays[statement]);
  }
  return sorted;
}

}  // namespace

int Steps::index_of(int statement, const ir::Dimension& dimension) const {
  return index_on(program.statements[statement].target, dimension.axes[statement]);
}

std::string Steps::describe() const {
  std::string text;
  const auto name_of = [&](const ir::Dimension& dimension) {
    const int index = index_of(0, dimension);
    return index < 0 ? "an axis" : program.statements[0].indices[index].name;
  };
  for (const ir::Dimension& time : times) {
    text += fmt::format("{} {} steps {} along {}", text.empty() ? "takes" : ", each of", time.steps,
                        time.is_reversed ? "back" : "forward", name_of(time));
  }
  if (times.size() > 1) text += ", in waves";
  for (const ir::Dimension& dimension : free) text += ", for each " + name_of(dimension);
  return text;
}

Steps lower_steps(ir::Program loop, const Target& target) {
  std::vector<ir::Statement> statements = std::exchange(loop.statements, {});
  for (std::size_t n = 0; n < statements.size(); ++n) {
    if (statements[n].reducer == ir::Reducer::Mean && statements[n].filter)
      statements.push_back(count_for(loop.tensors, statements[n]));
  }
  const ir::Order order = order_of(statements);
  Steps steps = {.program = std::move(loop), .skew = order.skew};
  for (const int statement : order.sequence) {
    lower_write(steps.program, statements[statement], target);
    steps.program.statements.back() = share_common(steps.program.statements.back());
  }
  for (const ir::Dimension& time : order.times)
    steps.times.push_back(in_sequence(time, order.sequence));
  for (const ir::Dimension& free : order.free)
    steps.free.push_back(in_sequence(free, order.sequence));
  return steps;
}

}  // namespace ricci::plan
