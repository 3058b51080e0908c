// Copies, casts and writes in place. Each is a formula.
#include <string>

#include "api/grad/saved.hpp"
#include "api/grad/tape.hpp"
#include "api/op_formula.hpp"
#include "api/tensor_impl.hpp"
#include "core/axes.hpp"
#include "core/check.hpp"
#include "core/number.hpp"
#include "ricci/tensor.hpp"

namespace ricci {
namespace {

/// `source` in the shape of `target`. As in NumPy, it may have further leading axes of size 1.
Tensor spread_over(const Tensor& target, const Tensor& source) {
  if (source.shape() == target.shape()) return source;
  Tensor trimmed = source;
  while (trimmed.ndim() > target.ndim() && trimmed.size(0) == 1) trimmed = trimmed.squeeze(0);
  if (broadcast_shape(trimmed.shape(), target.shape()) != target.shape()) {
    fail("copy_from: the source's shape {} does not broadcast to the target's shape {}",
         format_dims(source.shape()), format_dims(target.shape()));
  }
  return trimmed.broadcast_to(target.shape());
}

/// Whether the write would change neither values nor gradients. Python's `x[k] += y` ends in one.
bool is_written_over_itself(const Tensor& target, const Tensor& source) {
  const Tensor::Impl& to = target.impl();
  const Tensor::Impl& from = source.impl();
  if (to.storage != from.storage || to.dtype != from.dtype || to.layout != from.layout ||
      to.hidden != from.hidden || target.read_only() || overlaps_itself(to.layout)) {
    return false;
  }
  return !tape::any_records() || (to.derivation && from.derivation &&
                                  &to.derivation->base.impl() == &from.derivation->base.impl());
}

}  // namespace

Tensor Tensor::copy() const {
  static constinit OpFormula formula("copy", "y[...] := x[...]");
  return formula({{"x", *this}}).with_origin(origin());
}

Tensor Tensor::contiguous() const { return is_contiguous() ? *this : copy(); }

Tensor Tensor::astype(DType dtype) const {
  if (dtype == this->dtype()) return *this;
  const std::string text = fmt::format("y[...] := {}(x[...])", to_string(dtype));
  return run_op("astype", text, {{"x", *this}}).with_origin(origin());
}

void Tensor::copy_from(const Tensor& source) const {
  if (is_inexact(source.dtype()) && !is_inexact(dtype())) {
    fail("copy_from: writing {} into a tensor of {} needs a cast\n  call astype on the source",
         to_string(source.dtype()), to_string(dtype()));
  }
  if (is_written_over_itself(*this, source)) {
    // As any write through a view does, which lets later writes pass too.
    if (tape::any_records()) tape::keep_old_values(*this);
    return;
  }
  static constinit OpFormula formula("copy_from", "target[...] = source[...]");
  formula({{"target", *this}, {"source", spread_over(*this, source)}});
}

void Tensor::fill(Number value) const {
  if (std::holds_alternative<double>(value) && !is_inexact(dtype())) {
    fail("fill: writing the float {} into a tensor of {} needs a cast\n  give an integer",
         std::get<double>(value), to_string(dtype()));
  }
  require_holds("fill", dtype(), value);
  static constinit OpFormula formula("fill", "target[...] = value");
  formula({{"target", *this}, {"value", to_operand(cast_number(value, dtype()))}});
}

Tensor asarray(const Tensor& tensor, std::optional<DType> dtype,
               const std::optional<Device>& device, const std::optional<Shape>& origin) {
  const Tensor placed = origin ? tensor.with_origin(*origin) : tensor;
  if (dtype && device && !tensor.device().supports(*dtype))
    return placed.to(*device).astype(*dtype);
  const Tensor converted = dtype ? placed.astype(*dtype) : placed;
  return device ? converted.to(*device) : converted;
}

}  // namespace ricci
