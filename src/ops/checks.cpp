#include "ops/checks.hpp"

#include "api/op_formula.hpp"
#include "api/require_zero.hpp"
#include "api/vmap/hidden_axes.hpp"
#include "core/check.hpp"
#include "core/layout.hpp"

namespace ricci {

void require_same_device(std::string_view op, std::initializer_list<Named> arguments) {
  const Named& first = *arguments.begin();
  const Device device = first.tensor->device();
  for (const auto& [name, tensor] : arguments) {
    if (!tensor || tensor->device() == device) continue;
    fail("{0}: {1} is on {2}, but {3} is on {4}\n  move it with {1}.to(\"{4}\")", op, name,
         tensor->device().name(), first.name, device.name());
  }
}

void require_float(std::string_view op, std::initializer_list<Named> arguments) {
  for (const auto& [name, tensor] : arguments) {
    if (!tensor || is_float(tensor->dtype())) continue;
    fail("{0}: {1} must hold floats, but its type is {2}\n  convert it with {1}.astype(f32)", op,
         name, to_string(tensor->dtype()));
  }
}

void require_integer(std::string_view op, Named argument) {
  const auto& [name, tensor] = argument;
  if (!tensor || is_integer(tensor->dtype())) return;
  fail("{0}: {1} must hold integers, but its type is {2}\n  convert it with {1}.astype(i64)", op,
       name, to_string(tensor->dtype()));
}

void require_rank(std::string_view op, Named argument, int least, int most, std::string_view axes) {
  const auto& [name, tensor] = argument;
  if (!tensor || (least <= tensor->ndim() && tensor->ndim() <= most)) return;
  fail("{}: {} must have the axes {}, but its shape is {}", op, name, axes,
       format_dims(tensor->shape()));
}

void require_shape(std::string_view op, Named argument, const Shape& shape,
                   std::string_view reason) {
  const auto& [name, tensor] = argument;
  if (!tensor || tensor->shape() == shape) return;
  fail("{}: {} has shape {}, but must have {}: {}", op, name, format_dims(tensor->shape()),
       format_dims(shape), reason);
}

void require_same_size(std::string_view op, NamedAxis a, NamedAxis b) {
  if (!a.tensor || !b.tensor || a.tensor->size(a.axis) == b.tensor->size(b.axis)) return;
  const auto from_front = [](const NamedAxis& x) {
    return x.axis < 0 ? x.axis + x.tensor->ndim() : x.axis;
  };
  fail("{}: axis {} of {} has size {}, but axis {} of {} has size {}\n  their shapes are {} and {}",
       op, from_front(a), a.name, a.tensor->size(a.axis), from_front(b), b.name,
       b.tensor->size(b.axis), format_dims(a.tensor->shape()), format_dims(b.tensor->shape()));
}

void require_at_least(std::string_view op, std::string_view name, std::int64_t value,
                      std::int64_t least) {
  if (value < least) fail("{}: {} must be at least {}, but is {}", op, name, least, value);
}

void require_all(const Tensor& holds, const std::string& message) {
  static constinit OpFormula formula("a check",
                                     "(max) fails[w] := i64(w == 0 && !holds[...]) (w in 0:2)");
  if (holds.size() == 0) return;
  require_zero(formula({{"holds", hidden::with_all_axes(holds)}}), message,
               [message](std::array<std::int64_t, 2>) { return message; });
}

void require_fraction(std::string_view op, std::string_view name, double value) {
  if (!(value >= 0 && value <= 1)) fail("{}: {} must be from 0 to 1, but is {}", op, name, value);
}

}  // namespace ricci
