#include "nn/arguments.hpp"

#include <cmath>

#include "api/grad/trace.hpp"
#include "api/keys.hpp"
#include "api/require_zero.hpp"
#include "api/tensor_impl.hpp"
#include "api/transfer.hpp"
#include "api/vmap/hidden_axes.hpp"
#include "core/axes.hpp"
#include "core/check.hpp"
#include "core/number.hpp"
#include "ops/built_formula.hpp"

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
  Tensor all = hidden::with_all_axes(tape::detached(*argument.tensor));
  for (int axis = 0; axis < all.ndim(); ++axis) {
    if (all.strides()[axis] == 0) all = all.slice(axis, {.stop = 1});
  }
  if (all.size() == 0) return;
  // How far the first stray lies from the end, and its value.
  const std::string text = fmt::format(R"(
    (max) left := where((0 <= x[n] && x[n] < count){}, 0, total - n)
    found[w] := where(w == 0, left, i64(x[clamp(total - left)])) (w in 0:2))",
                                       choices.ignored ? " || x[n] == ignored" : "");
  const Shape& shape = all.shape();
  const std::int64_t total = all.size();
  const Tensor found = BuiltFormula(op, text)({{"x", all.reshape({total})},
                                               {"count", choices.count},
                                               {"ignored", choices.ignored.value_or(0)},
                                               {"total", total}});
  const std::string before = fmt::format("{}: {} holds", op, argument.name);
  const std::string after = fmt::format("which is out of range\n  there are {} {}, counted from 0",
                                        choices.count, choices.what);
  require_zero(found, before + after + format_dims(shape), [=](std::array<std::int64_t, 2> words) {
    return fmt::format("{} {} at {}, {}", before, words[1],
                       format_dims(position_of(total - words[0], shape)), after);
  });
}

void require_writable(std::string_view op, Named argument) {
  const auto& [name, tensor] = argument;
  if (!tensor) return;
  if (tensor->read_only()) fail("{}: {} is to be updated in place, but is read-only", op, name);
  if (overlaps_itself(tensor->impl().layout)) {
    fail(
        "{0}: {1} is to be updated in place, but its elements overlap, as in a broadcast\n"
        "  pass {1}.copy()",
        op, name);
  }
}

void require_fits(std::string_view op, std::string_view name, Number value, DType dtype) {
  if (can_hold(dtype, value)) return;
  fail("{}: {} is {}, which {} cannot hold", op, name, to_text(value), to_string(dtype));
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
