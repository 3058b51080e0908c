// Losses.

#include "operands.hpp"

namespace ricci::python {
namespace {

namespace F = nn::functional;
using nb::handle;

using Retired = Optional<bool, to_bool>;

/// PyTorch's older flags win over `reduction` where either is given.
std::string reduction_of(Retired size_average, Retired reduce, const std::string& reduction) {
  if (!size_average.value && !reduce.value) return reduction;
  if (!reduce.value.value_or(true)) return "none";
  return size_average.value.value_or(true) ? "mean" : "sum";
}

Tensor cross_entropy(handle input, handle target, handle weight, Retired size_average,
                     Int64 ignore_index, Retired reduce, const std::string& reduction,
                     Real smoothing) {
  const Operands in = {input, target, weight};
  const WithoutGil released;
  return F::cross_entropy(
      in[0], in[1],
      {in.optional(2), ignore_index, reduction_of(size_average, reduce, reduction), smoothing});
}

Tensor nll_loss(handle input, handle target, handle weight, Retired size_average,
                Int64 ignore_index, Retired reduce, const std::string& reduction) {
  const Operands in = {input, target, weight};
  const WithoutGil released;
  return F::nll_loss(in[0], in[1],
                     {in.optional(2), ignore_index, reduction_of(size_average, reduce, reduction)});
}

Tensor ctc_loss(handle log_probs, handle targets, handle input_lengths, handle target_lengths,
                Int64 blank, const std::string& reduction, Flag zero_infinity) {
  const Operands in = {log_probs, targets, input_lengths, target_lengths};
  const WithoutGil released;
  return F::ctc_loss(in[0], in[1], in[2], in[3], {blank, reduction, zero_infinity});
}

Tensor binary_cross_entropy(handle input, handle target, handle weight, Retired size_average,
                            Retired reduce, const std::string& reduction, handle pos_weight) {
  const Operands in = {input, target, weight, pos_weight};
  const WithoutGil released;
  return F::binary_cross_entropy_with_logits(
      in[0], in[1],
      {in.optional(2), reduction_of(size_average, reduce, reduction), in.optional(3)});
}

template <auto loss, typename... Knee>
Tensor compare(handle input, handle target, const std::string& reduction, Knee... knee) {
  const Operands in = {input, target};
  const WithoutGil released;
  return loss(in[0], in[1], {reduction, knee...});
}

template <auto loss, typename... Knee>
Tensor compare_with_flags(handle input, handle target, Retired size_average, Retired reduce,
                          const std::string& reduction, Knee... knee) {
  return compare<loss>(input, target, reduction_of(size_average, reduce, reduction), knee...);
}

}  // namespace

void bind_losses(nb::module_& module) {
  const auto weight = ("weight"_a = nb::none());
  const auto size_average = ("size_average"_a = nb::none());
  const auto reduce = ("reduce"_a = nb::none());
  const auto reduction = ("reduction"_a = "mean");
  module.def("cross_entropy", cross_entropy, "input"_a, "target"_a, weight, size_average,
             "ignore_index"_a = -100, reduce, reduction, "label_smoothing"_a = 0.0,
             "The cross-entropy of logits with classes, or with their probabilities.");
  module.def("nll_loss", nll_loss, "input"_a, "target"_a, weight, size_average,
             "ignore_index"_a = -100, reduce, reduction,
             "The negated log-probability of each class.");
  module.def("ctc_loss", ctc_loss, "log_probs"_a, "targets"_a, "input_lengths"_a,
             "target_lengths"_a, "blank"_a = 0, reduction, "zero_infinity"_a = false,
             "The negated log-probability of each target, over all its alignments with the steps.");
  module.def("binary_cross_entropy_with_logits", binary_cross_entropy, "input"_a, "target"_a,
             weight, size_average, reduce, reduction, "pos_weight"_a = nb::none(),
             "The cross-entropy of sigmoid(input) with the probabilities in `target`.");
  module.def("mse_loss", compare_with_flags<F::mse_loss>, "input"_a, "target"_a, size_average,
             reduce, reduction, "The squared difference.");
  module.def("l1_loss", compare_with_flags<F::l1_loss>, "input"_a, "target"_a, size_average, reduce,
             reduction, "The absolute difference.");
  module.def("huber_loss", compare<F::huber_loss, Real>, "input"_a, "target"_a, reduction,
             "delta"_a = 1.0, "Half the squared difference up to `delta`, and then a line.");
  module.def("smooth_l1_loss", compare_with_flags<F::smooth_l1_loss, Real>, "input"_a, "target"_a,
             size_average, reduce, reduction, "beta"_a = 1.0,
             "A parabola up to a difference of `beta`, and then a line of slope 1.");
}

}  // namespace ricci::python
