#include "nn/rows.hpp"

#include "core/check.hpp"
#include "nn/built_formula.hpp"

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
  return fmt::format(
      fmt::runtime(text), fmt::arg("x", wide == input.dtype() ? read : cast(wide, read)),
      fmt::arg("all", all), fmt::arg("row", indices(~reduced)),
      fmt::arg("along", indices(parameters)), fmt::arg("type", to_string(input.dtype())));
}

AxisSet axes_between(int first, int last) {
  AxisSet axes;
  for (int axis = first; axis < last; ++axis) axes.set(axis);
  return axes;
}

}  // namespace ricci::nn
