#include <algorithm>
#include <utility>

#include "api/vmap/hidden_axes.hpp"
#include "core/axes.hpp"
#include "core/check.hpp"
#include "ricci/transforms.hpp"

namespace ricci {
namespace {

Tensor move_axis(const Tensor& tensor, int from, int to) {
  if (from == to) return tensor;
  std::vector<int> order;
  for (int axis = 0; axis < tensor.ndim(); ++axis) {
    if (axis != from) order.push_back(axis);
  }
  order.insert(order.begin() + to, from);
  return tensor.permute(order);
}

MappedAxes for_each(const MappedAxes& axes, std::size_t count, std::string_view name,
                    std::string_view things) {
  if (axes.size() == 1) return MappedAxes(count, axes[0]);
  if (axes.size() != count)
    fail("vmap: {} has {} entries, but there are {} {}", name, axes.size(), count, things);
  return axes;
}

/// Resolves the axes that count from the end.
std::int64_t count_examples(const Tensors& inputs, MappedAxes& axes) {
  std::optional<std::size_t> first;
  for (std::size_t n = 0; n < inputs.size(); ++n) {
    std::optional<int>& axis = axes[n];
    if (!axis) continue;
    axis = resolve_axis(fmt::format("vmap: input {}", n), *axis, inputs[n].shape());
    if (!first) first = n;
    const int first_axis = axes[*first].value_or(0);
    if (inputs[n].size(*axis) == inputs[*first].size(first_axis)) continue;
    fail("vmap: axis {} of input {} has size {}, but axis {} of input {} has size {}", *axis, n,
         inputs[n].size(*axis), first_axis, *first, inputs[*first].size(first_axis));
  }
  if (!first) fail("vmap: no input is mapped, so the number of examples is unknown");
  return inputs[*first].size(axes[*first].value_or(0));
}

Tensor gathered(const Tensor& output, std::size_t number, std::optional<int> axis,
                const hidden::Examples& examples) {
  const bool differs =
      std::ranges::count(hidden::axes_of(output), examples, &HiddenAxis::examples) > 0;
  if (!axis && differs)
    fail("vmap: output {} differs among the examples, but out_axes gives it no axis", number);
  if (!axis) return output;
  Tensor all = hidden::reveal(output, examples);
  // The caller may write to it.
  if (all.strides()[0] == 0 && examples.count > 1) all = all.copy();
  return move_axis(all, 0,
                   resolve_axis(fmt::format("vmap: output {}", number), *axis, all.shape()));
}

}  // namespace

Function vmap(Function function, MappedAxes in_axes, MappedAxes out_axes) {
  return vmap(std::move(function), std::move(in_axes),
              [out_axes = std::move(out_axes)] { return out_axes; });
}

Function vmap(Function function, MappedAxes in_axes, std::function<MappedAxes()> out_axes) {
  return [function = std::move(function), in_axes = std::move(in_axes),
          out_axes = std::move(out_axes)](Tensors inputs) {
    MappedAxes axes = for_each(in_axes, inputs.size(), "in_axes", "inputs");
    const hidden::Scope scope(count_examples(inputs, axes));
    for (std::size_t n = 0; n < inputs.size(); ++n) {
      if (const std::optional<int> axis = axes[n])
        inputs[n] = hidden::hide(move_axis(inputs[n], *axis, 0), scope.examples());
    }
    Tensors outputs = function(inputs);
    axes = for_each(out_axes(), outputs.size(), "out_axes", "outputs");
    for (std::size_t n = 0; n < outputs.size(); ++n)
      outputs[n] = gathered(outputs[n], n, axes[n], scope.examples());
    return outputs;
  };
}

}  // namespace ricci
