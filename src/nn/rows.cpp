#include "nn/rows.hpp"

#include "core/check.hpp"
#include "ops/built_formula.hpp"
#include "ops/scaling.hpp"

namespace ricci::nn {

std::string fill_rows(std::string_view text, const Tensor& input, AxisSet reduced,
                      AxisSet parameters) {
  const auto indices = [&](AxisSet axes) {
    Subscripts chosen;
    for (int axis = 0; axis < input.ndim(); ++axis) {
      if (axes[axis]) chosen.push_back(ops::index_name(axis));
    }
    return listed(chosen);
  };
  const std::string all = indices(~AxisSet());
  const DType wide = working_type(input.dtype());
  const std::string read = fmt::format("x[{}]", all);
  Subscripts first = indices_for(input.ndim());
  for (int axis = 0; axis < input.ndim(); ++axis) {
    if (reduced[axis]) first[axis] = "0";
  }
  const std::string start = "stop_gradient(" + cast(wide, access("x", first)) + ")";
  const std::string x = wide == input.dtype() ? read : cast(wide, read);
  return fmt::format(fmt::runtime(text), fmt::arg("x", x), fmt::arg("first", start),

                     fmt::arg("unit", ops::unit_for("_", input.size() > 0 ? start : "0", wide)),
                     fmt::arg("all", all), fmt::arg("row", indices(~reduced)),
                     fmt::arg("along", indices(parameters)),
                     fmt::arg("type", to_string(input.dtype())));
}

AxisSet axes_between(int first, int last) {
  AxisSet axes;
  for (int axis = first; axis < last; ++axis) axes.set(axis);
  return axes;
}

}  // namespace ricci::nn
