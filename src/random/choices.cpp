// Choices among positions: the greatest of the logits plus Gumbel noise, and sorted random bits.
#include <fmt/format.h>

#include <utility>

#include "api/op_formula.hpp"
#include "core/axes.hpp"
#include "core/check.hpp"
#include "random/sampler.hpp"
#include "ricci/random.hpp"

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
  if (!replace) fail("categorical: replace must be true");
  return best_with_noise(kOp, key, classes_last, wanted);
}

}  // namespace ricci::random
