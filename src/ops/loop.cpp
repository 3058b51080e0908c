// `scan`: a loop over the first axis that carries tensors along.
#include <algorithm>
#include <utility>

#include "api/jit/loop.hpp"
#include "core/check.hpp"
#include "core/layout.hpp"
#include "ricci/ops.hpp"
#include "ricci/transforms.hpp"

namespace ricci {
namespace {

std::int64_t count_steps(const Tensors& inputs, std::optional<std::int64_t> length) {
  if (length && *length < 0) fail("scan: length must not be negative, but is {}", *length);
  for (std::size_t n = 0; n < inputs.size(); ++n) {
    if (inputs[n].ndim() == 0) fail("scan: input {} has no axis to go along", n);
    if (!length) length = inputs[n].size(0);
    if (inputs[n].size(0) != *length)
      fail("scan: there are {} steps, but input {} has shape {}", *length, n,
           format_dims(inputs[n].shape()));
  }
  if (!length) fail("scan: without inputs, it needs a length");
  return *length;
}

void require_alike(std::string_view what, const Tensors& before, const Tensors& after) {
  if (before.size() != after.size())
    fail("scan: a step changes the number of {}s from {} to {}", what, before.size(), after.size());
  for (std::size_t n = 0; n < before.size(); ++n) {
    if (before[n].dtype() == after[n].dtype() && before[n].shape() == after[n].shape()) continue;
    fail("scan: a step changes {} {} from {} of shape {} to {} of shape {}", what, n,
         to_string(before[n].dtype()), format_dims(before[n].shape()), to_string(after[n].dtype()),
         format_dims(after[n].shape()));
  }
}

/// With no step to take, a trial on zeros tells what the outputs are like.
Tensors no_outputs(const ScanStep& step, const Tensors& init, const Tensors& inputs) {
  Tensors carry;
  for (const Tensor& each : init) carry.push_back(each.copy());
  Tensors slices;
  for (const Tensor& input : inputs) {
    slices.push_back(
        zeros({input.shape().begin() + 1, input.shape().end()}, input.dtype(), input.device()));
  }
  Tensors outputs = step(carry, slices).outputs;
  for (Tensor& output : outputs) output = output.unsqueeze(0).slice(0, {.stop = 0}).copy();
  return outputs;
}

std::optional<CarryAndOutputs> all_at_once(const ScanStep& step, const Tensors& init,
                                           const Tensors& inputs, std::int64_t steps,
                                           bool is_reversed) {
  Tensors outputs;
  const auto body = [&](const Tensors& carried, const runtime::Examples& all) {
    Tensors slices;
    for (const Tensor& input : inputs) slices.push_back(hidden::hide(input, all));
    const CarryAndOutputs next = step(carried, slices);
    require_alike("carried tensor", carried, next.carry);
    for (const Tensor& output : next.outputs) outputs.push_back(hidden::reveal(output, all).copy());
    return next.carry;
  };
  std::optional<Tensors> last = capture::try_as_one_loop(body, init, steps, is_reversed);
  if (!last) return {};
  return CarryAndOutputs{*std::move(last), std::move(outputs)};
}

CarryAndOutputs one_by_one(const ScanStep& step, const Tensors& init, const Tensors& inputs,
                           std::int64_t steps, bool is_reversed) {
  CarryAndOutputs last;
  for (const Tensor& each : init) last.carry.push_back(each.copy());
  std::vector<Tensors> columns;
  for (std::int64_t n = 0; n < steps; ++n) {
    Tensors slices;
    for (const Tensor& input : inputs)
      slices.push_back(input.index({is_reversed ? steps - 1 - n : n}));
    CarryAndOutputs next = step(last.carry, slices);
    require_alike("carried tensor", last.carry, next.carry);
    if (n > 0) require_alike("output", last.outputs, next.outputs);
    columns.resize(next.outputs.size());
    // The next step may write into what this one gave.
    for (std::size_t k = 0; k < columns.size(); ++k) columns[k].push_back(next.outputs[k].copy());
    last = std::move(next);
  }
  for (std::size_t k = 0; k < columns.size(); ++k) {
    if (is_reversed) std::ranges::reverse(columns[k]);
    last.outputs[k] = stack(std::exchange(columns[k], {}));
  }
  return last;
}

}  // namespace

CarryAndOutputs scan(const ScanStep& step, const Tensors& init, const Tensors& inputs,
                     const ScanOptions& options) {
  const std::int64_t steps = count_steps(inputs, options.length);
  if (steps == 0) return {init, no_outputs(step, init, inputs)};
  if (steps > 1) {
    if (auto whole = all_at_once(step, init, inputs, steps, options.reverse))
      return *std::move(whole);
  }
  return one_by_one(step, init, inputs, steps, options.reverse);
}

}  // namespace ricci
