#include "ricci/scans.hpp"

#include "api/rows.hpp"
#include "ops/row_axis.hpp"

namespace ricci {
namespace {

Tensor converted(const Tensor& x, std::optional<DType> dtype) {
  return dtype && *dtype != x.dtype() ? x.astype(*dtype) : x;
}

Tensor scan_along(std::string_view op, const Tensor& x, int axis, ir::Reducer reducer) {
  // The gradient needs more digits of the result than a 16-bit float has.
  if (reducer != ir::Reducer::Sum && is_float(x.dtype()) && size_of(x.dtype()) == 2)
    return scan_along(op, x.astype(DType::F32), axis, reducer).astype(x.dtype());
  const ops::RowAxis row(op, x, axis);
  return row.restore(run_scan(op, row.tensor, row.axis, reducer));
}

}  // namespace

Tensor cumsum(const Tensor& x, int axis, std::optional<DType> dtype) {
  return converted(scan_along("cumsum", converted(x, dtype), axis, ir::Reducer::Sum), dtype);
}

Tensor cumprod(const Tensor& x, int axis, std::optional<DType> dtype) {
  return converted(scan_along("cumprod", converted(x, dtype), axis, ir::Reducer::Product), dtype);
}

Tensor logcumsumexp(const Tensor& x, int axis) {
  const Tensor floats = is_float(x.dtype()) ? x : x.astype(DType::F32);
  return scan_along("logcumsumexp", floats, axis, ir::Reducer::LogSumExp);
}

}  // namespace ricci
