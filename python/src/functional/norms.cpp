// Softmax and norms.

#include "operands.hpp"

namespace ricci::python {
namespace {

namespace F = nn::functional;
using nb::handle;

/// Without `dim`, PyTorch guesses where the classes are from the rank.
template <auto softmax>
Tensor call_softmax(const TensorLike& input, Optional<int, to_int> dim, Int /*stacklevel*/,
                    Optional<DType, to_dtype> dtype) {
  const int rank = input.value.ndim();
  return softmax(input, dim.value.value_or(rank == 2 || rank > 3 ? 1 : 0), dtype.value);
}

void require_updatable(handle mean, handle var) {
  for (const handle each : {mean, var}) {
    if (!each.is_none()) to_target(each);
  }
}

Tensor layer_norm(handle input, const Shape& sizes, handle weight, handle bias, Real eps) {
  const Operands in = {input, weight, bias};
  const WithoutGil released;
  return F::layer_norm(in[0], sizes, {in.optional(1), in.optional(2), eps});
}

Tensor rms_norm(handle input, const Shape& sizes, handle weight, Optional<double, to_double> eps) {
  const Operands in = {input, weight};
  const WithoutGil released;
  return F::rms_norm(in[0], sizes, {in.optional(1), eps.value});
}

Tensor group_norm(handle input, Int64 groups, handle weight, handle bias, Real eps) {
  const Operands in = {input, weight, bias};
  const WithoutGil released;
  return F::group_norm(in[0], groups, {in.optional(1), in.optional(2), eps});
}

Tensor batch_norm(handle input, handle mean, handle var, handle weight, handle bias, Flag training,
                  Real momentum, Real eps) {
  if (training.value) require_updatable(mean, var);
  const Operands in = {input, mean, var, weight, bias};
  const WithoutGil released;
  return F::batch_norm(in[0], in.optional(1), in.optional(2),
                       {in.optional(3), in.optional(4), training, momentum, eps});
}

Tensor instance_norm(handle input, handle mean, handle var, handle weight, handle bias,
                     Flag use_input_stats, Real momentum, Real eps) {
  if (use_input_stats.value) require_updatable(mean, var);
  const Operands in = {input, mean, var, weight, bias};
  const WithoutGil released;
  return F::instance_norm(in[0], {in.optional(1), in.optional(2), in.optional(3), in.optional(4),
                                  use_input_stats, momentum, eps});
}

Tensor normalize(const TensorLike& input, Real p, const Axes& dim, Real eps) {
  return F::normalize(input, {p, dim, eps});
}

}  // namespace

void bind_norms(nb::module_& module) {
  const auto weight = ("weight"_a = nb::none());
  const auto bias = ("bias"_a = nb::none());
  const auto eps = ("eps"_a = 1e-5);
  module.def("softmax", call_softmax<F::softmax>, "input"_a, "dim"_a = nb::none(),
             "_stacklevel"_a = 3, "dtype"_a = nb::none(), ReleasesGil(),
             "exp(x) over its sum along `dim`.");
  module.def("log_softmax", call_softmax<F::log_softmax>, "input"_a, "dim"_a = nb::none(),
             "_stacklevel"_a = 3, "dtype"_a = nb::none(), ReleasesGil(),
             "x less its logsumexp along `dim`.");
  module.def("layer_norm", layer_norm, "input"_a, "normalized_shape"_a, weight, bias, eps,
             "Standardises over the last axes, whose sizes are `normalized_shape`.");
  module.def("rms_norm", rms_norm, "input"_a, "normalized_shape"_a, weight, "eps"_a = nb::none(),
             "Divides by the root mean square over the last axes.");
  module.def("group_norm", group_norm, "input"_a, "num_groups"_a, weight, bias, eps,
             "Standardises each sample over each group of its channels.");
  module.def("batch_norm", batch_norm, "input"_a, "running_mean"_a, "running_var"_a, weight, bias,
             "training"_a = false, "momentum"_a = 0.1, eps,
             "Standardises each channel. Training updates the running statistics in place.");
  module.def("instance_norm", instance_norm, "input"_a, "running_mean"_a = nb::none(),
             "running_var"_a = nb::none(), weight, bias, "use_input_stats"_a = true,
             "momentum"_a = 0.1, eps, "Standardises each channel of each sample.");
  module.def("normalize", normalize, "input"_a, "p"_a = 2.0, "dim"_a = 1, "eps"_a = 1e-12,
             ReleasesGil(), "Divides by the `p`-norm along `dim`, or by `eps` if that is greater.");
}

}  // namespace ricci::python
