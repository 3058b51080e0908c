// Choices among positions: by logits plus Gumbel noise, by a running sum, and by sorted random
// bits.
#include <fmt/format.h>

#include <fmt/ranges.h>
#include <bit>
#include <cmath>
#include <numeric>
#include <utility>

#include "api/op_formula.hpp"
#include "core/axes.hpp"
#include "core/check.hpp"
#include "random/sampler.hpp"
#include "ricci/elementwise.hpp"
#include "ricci/random.hpp"
#include "ricci/scans.hpp"

namespace ricci::random {
namespace {

/// A view with `axis` moved to the end.
Tensor with_axis_last(const Tensor& x, int axis) {
  std::vector<int> order;
  for (int n = 0; n < x.ndim(); ++n) {
    if (n != axis) order.push_back(n);
  }
  order.push_back(axis);
  return x.permute(order);
}

/// The best class for each element of `shape`, with noise from the position among them all.
Tensor best_with_noise(std::string_view op, const Tensor& key, const Tensor& logits, Shape shape) {
  std::vector<std::string> indices;
  std::string position = "0";
  for (int axis = 0; axis <= std::ssize(shape); ++axis) {
    indices.push_back(fmt::format("i{}", axis));
    position = axis == 0 ? "i0" : fmt::format("({0} * size(logits, {1}) + i{1})", position, axis);
  }
  const std::string noise =
      exponential_of("philox(key, " + position + ")", draw_type(logits.dtype()));
  const std::string text = fmt::format("(argmax) y[{}] := logits[{}] - log{}",
                                       fmt::join(indices.begin(), indices.end() - 1, ","),
                                       fmt::join(indices, ","), noise);
  shape.push_back(logits.size(-1));
  return run_op(op, text, {{"logits", logits.broadcast_to(shape)}, {"key", key}});
}

/// The best few classes, as many as the axes that `shape` has in front of those of `logits` hold.
Tensor distinct_with_noise(std::string_view op, const Tensor& key, const Tensor& logits,
                           const Shape& shape) {
  const auto batch = shape.end() - (logits.ndim() - 1);
  const std::int64_t count = dense_layout(Shape(shape.begin(), batch)).size();
  if (count > logits.size(-1)) {
    fail("{}: without replacement there are {} to take, but shape {} asks for {}", op,
         logits.size(-1), format_dims(shape), count);
  }
  Shape classes(batch, shape.end());
  classes.push_back(logits.size(-1));
  const Tensor noisy = logits + gumbel(key, classes, draw_type(logits.dtype()), logits.device());
  std::vector<int> samples_first(classes.size());
  std::iota(samples_first.begin(), samples_first.end(), -1);
  return topk(noisy, count).indices.permute(samples_first).reshape(shape).contiguous();
}

Tensor choose_by_logits(std::string_view op, const Tensor& key, const Tensor& logits,
                        const Shape& shape, bool replace) {
  // Large logits would swallow the noise.
  const Tensor levelled =
      run_op(op,
             fmt::format("(max) top[...] := x[..., k]; y[..., k] := {0}(x[..., k]) - {0}(top[...])",
                         to_string(draw_type(logits.dtype()))),
             {{"x", logits}});
  return replace ? best_with_noise(op, key, levelled, shape)
                 : distinct_with_noise(op, key, levelled, shape);
}

/// Searches the running sum of the weights. As integers they add up exactly in any order, so it
/// never falls, and a weight of 0 has no chance.
Tensor choose_by_weights(std::string_view op, const Tensor& key, const Tensor& p,
                         std::int64_t count) {
  const int levels = static_cast<int>(std::bit_width(static_cast<std::uint64_t>(p.size())));
  const Tensor sums = cumsum(
      run_op(op,
             fmt::format(
                 "(max) top := p[k] if p[k] > 0; w[k] := max(i64({0}(p[k]) / {0}(top) * unit), 0)",
                 to_string(draw_type(p.dtype()))),
             {{"p", p}, {"unit", std::ldexp(1.0, 62 - levels)}}),
      0);
  const Tensor goals =
      randint(key, {count}, 0, sums.index({std::int64_t{-1}}), DType::I64, p.device());
  std::string text = fmt::format("at{}[n] := 0 (n in axes(goals, 0))\n", levels);
  for (int level = levels; level-- > 0;) {
    text += fmt::format(
        "at{0}[n] := at{1}[n] + where(sums[clamp(at{1}[n] + {2} - 1)] <= goals[n], {2}, 0)\n",
        level, level + 1, std::int64_t{1} << level);
  }
  return run_op(op, text + "y[n] := min(at0[n], size(sums, 0) - 1)",
                {{"sums", sums}, {"goals", goals}});
}

/// Among 64 bits, ties are too rare to favour any order.
Tensor random_order(const Tensor& key, const Shape& shape, int axis, const Device& device) {
  return argsort(bits(key, shape, DType::I64, device), axis);
}

/// The elements at `positions` along `axis`. Those are a vector, or have the shape of `x`.
Tensor take(std::string_view op, const Tensor& x, const Tensor& positions, int axis) {
  std::vector<std::string> indices(x.ndim());
  for (int n = 0; n < x.ndim(); ++n) indices[n] = fmt::format("i{}", n);
  const std::string all = fmt::format("{}", fmt::join(indices, ","));
  // They are known to lie inside, and `clamp` spares the check.
  indices[axis] = fmt::format("clamp(positions[{}])", positions.ndim() == 1 ? indices[axis] : all);
  return run_op(op, fmt::format("y[{}] := x[{}]", all, fmt::join(indices, ",")),
                {{"x", x}, {"positions", positions}});
}

/// What is shuffled or chosen from: the slices of a tensor along an axis, or the first integers.
struct Population {
  Population(std::string_view op, std::string_view name, const Operand& given, int chosen_axis)
      : tensor(std::get_if<Tensor>(&given)) {
    const auto* count = std::get_if<std::int64_t>(&given);
    if (tensor != nullptr ? tensor->ndim() == 0 : count == nullptr || *count < 0) {
      fail("{}: {} must be a count from 0 up, or a tensor with at least one axis", op, name);
    }
    axis = resolve_axis(op, chosen_axis, tensor != nullptr ? tensor->shape() : Shape{*count});
    size = tensor != nullptr ? tensor->size(axis) : *count;
  }

  const Tensor* tensor;
  int axis = 0;
  std::int64_t size = 0;
};

}  // namespace

Tensor categorical(const Tensor& key, const Tensor& logits, int axis,
                   const std::optional<Shape>& shape, bool replace,
                   const std::optional<Device>& device) {
  constexpr std::string_view kOp = "categorical";
  device_for(kOp, key, device, {{"logits", logits}});
  const Tensor classes_last = with_axis_last(logits, resolve_axis(kOp, axis, logits.shape()));
  const Shape batch(classes_last.shape().begin(), classes_last.shape().end() - 1);
  const Shape wanted = shape.value_or(batch);
  require_valid_shape(kOp, wanted);
  if (broadcast_shape(batch, wanted) != wanted) {
    fail(
        "categorical: the other axes of logits have shape {}, which does not broadcast to the "
        "shape {}",
        format_dims(batch), format_dims(wanted));
  }
  if (classes_last.size(-1) == 0)
    fail("categorical: axis {} of logits is empty, so there is no class", axis);
  return choose_by_logits(kOp, key, classes_last, wanted, replace);
}

Tensor permutation(const Tensor& key, const Operand& x, int axis, bool independent,
                   const std::optional<Device>& device) {
  constexpr std::string_view kOp = "permutation";
  const Device place = device_for(kOp, key, device, {{"x", x}});
  const Population all(kOp, "x", x, axis);
  if (all.tensor == nullptr) return random_order(key, {all.size}, 0, place);
  const Tensor order = independent ? random_order(key, all.tensor->shape(), all.axis, place)
                                   : random_order(key, {all.size}, 0, place);
  return take(kOp, *all.tensor, order, all.axis);
}

Tensor choice(const Tensor& key, const Operand& a, const Shape& shape, bool replace,
              const std::optional<Tensor>& p, int axis, const std::optional<Device>& device) {
  constexpr std::string_view kOp = "choice";
  const Device place =
      device_for(kOp, key, device, {{"a", a}, {"p", p ? Operand(*p) : Operand(false)}});
  const Population all(kOp, "a", a, axis);
  require_valid_shape(kOp, shape);
  const std::int64_t count = dense_layout(shape).size();
  if (p && p->shape() != Shape{all.size}) {
    fail("choice: p has shape {}, but needs one weight for each of the {} choices",
         format_dims(p->shape()), all.size);
  }
  if (count > all.size && (all.size == 0 || !replace)) {
    fail("choice: {}there are {} to take, but shape {} asks for {}",
         replace ? "" : "without replacement ", all.size, format_dims(shape), count);
  }

  Tensor picks;
  if (count == 0) {
    picks = empty({0}, DType::I64, place);
  } else if (p && replace) {
    picks = choose_by_weights(kOp, key, *p, count);
  } else if (p) {
    picks = choose_by_logits(kOp, key, log(p->astype(draw_type(p->dtype()))), {count}, false);
  } else if (replace) {
    picks = randint(key, {count}, 0, all.size, DType::I64, place);
  } else {
    picks = topk(bits(key, {all.size}, DType::I64, place), count, 0, false).indices;
  }
  if (all.tensor == nullptr) return picks.reshape(shape);
  Shape sizes = all.tensor->shape();
  sizes.insert(sizes.erase(sizes.begin() + all.axis), shape.begin(), shape.end());
  return take(kOp, *all.tensor, picks, all.axis).reshape(sizes);
}

}  // namespace ricci::random
