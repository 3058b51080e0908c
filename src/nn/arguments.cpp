#include "nn/arguments.hpp"

#include "api/keys.hpp"
#include "api/transfer.hpp"
#include "core/axes.hpp"
#include "core/check.hpp"
#include "nn/built_formula.hpp"
#include "ricci/ops.hpp"

namespace ricci::nn {
namespace {

Shape position_of(std::int64_t number, const Shape& shape) {
  Shape position(shape.size());
  for (std::size_t axis = shape.size(); axis-- > 0; number /= shape[axis]) {
    position[axis] = number % shape[axis];
  }
  return position;
}

}  // namespace

void require_among(std::string_view op, Named argument, const Choices& choices) {
  if (!argument.tensor) return;
  const Tensor& values = *argument.tensor;
  const auto run = [&](std::string_view target) {
    const std::string text = fmt::format("{} := (0 <= x[...] && x[...] < count){}", target,
                                         choices.ignored ? " || x[...] == ignored" : "");
    return BuiltFormula(op, text)(
        {{"x", values}, {"count", choices.count}, {"ignored", choices.ignored.value_or(0)}});
  };
  if (read_verdict(run("(&) fits"))) return;

  const auto first = argmin(run("fits[...]").astype(DType::U8)).item<std::int64_t>();
  const Shape position = position_of(first, values.shape());
  const std::vector<Selector> selectors(position.begin(), position.end());
  fail("{}: {} holds {} at {}, which is out of range\n  there are {} {}, counted from 0", op,
       argument.name, values.index(selectors).item<std::int64_t>(), format_dims(position),
       choices.count, choices.what);
}

void require_writable(std::string_view op, Named argument) {
  const auto& [name, tensor] = argument;
  if (!tensor) return;
  if (tensor->read_only()) fail("{}: {} is to be updated in place, but is read-only", op, name);
  for (int axis = 0; axis < tensor->ndim() && tensor->size() > 0; ++axis) {
    if (tensor->size(axis) == 1 || tensor->strides()[axis] != 0) continue;
    fail("{0}: {1} is to be updated in place, but is a broadcast\n  pass {1}.copy()", op, name);
  }
}

void require_broadcasts(std::string_view op, Named argument, const Shape& shape,
                        std::string_view to) {
  const auto& [name, tensor] = argument;
  if (!tensor || broadcast_shape(tensor->shape(), shape) == shape) return;
  fail("{}: {} has shape {}, which does not broadcast to {}, {}", op, name,
       format_dims(tensor->shape()), format_dims(shape), to);
}

bool check_dropout(std::string_view op, std::string_view rate_name, double rate, bool is_active,
                   Named key, Named input) {
  require_fraction(op, rate_name, rate);
  if (!is_active || rate == 0) return false;
  if (!key.tensor) {
    fail("{}: {} is {}, so it needs a random key\n  pass one from ricci.random as {}", op,
         rate_name, rate, key.name);
  }
  require_key(op, *key.tensor);
  if (key.tensor->device() != Device()) require_same_device(op, {input, key});
  return true;
}

}  // namespace ricci::nn
