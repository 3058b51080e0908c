// Losses. Where PyTorch has its retired `size_average`, the parameters become keywords only, so no
// positional call means something else here.

#include "operands.hpp"

namespace ricci::python {
namespace {

namespace F = nn::functional;
using nb::handle;

Tensor cross_entropy(handle input, handle target, handle weight, Int64 ignore_index,
                     const std::string& reduction, Real smoothing) {
  const Operands in = {input, target, weight};
  const WithoutGil released;
  return F::cross_entropy(in[0], in[1], {in.optional(2), ignore_index, reduction, smoothing});
}

Tensor nll_loss(handle input, handle target, handle weight, Int64 ignore_index,
                const std::string& reduction) {
  const Operands in = {input, target, weight};
  const WithoutGil released;
  return F::nll_loss(in[0], in[1], {in.optional(2), ignore_index, reduction});
}

Tensor binary_cross_entropy(handle input, handle target, handle weight,
                            const std::string& reduction, handle pos_weight) {
  const Operands in = {input, target, weight, pos_weight};
  const WithoutGil released;
  return F::binary_cross_entropy_with_logits(in[0], in[1],
                                             {in.optional(2), reduction, in.optional(3)});
}

template <auto loss, typename... Knee>
Tensor compare(handle input, handle target, const std::string& reduction, Knee... knee) {
  const Operands in = {input, target};
  const WithoutGil released;
  return loss(in[0], in[1], {reduction, knee...});
}

}  // namespace

void bind_losses(nb::module_& module) {
  const auto weight = ("weight"_a = nb::none());
  const auto reduction = ("reduction"_a = "mean");
  module.def("cross_entropy", cross_entropy, "input"_a, "target"_a, weight, nb::kw_only(),
             "ignore_index"_a = -100, reduction, "label_smoothing"_a = 0.0,
             "The cross-entropy of logits with classes, or with their probabilities.");
  module.def("nll_loss", nll_loss, "input"_a, "target"_a, weight, nb::kw_only(),
             "ignore_index"_a = -100, reduction, "The negated log-probability of each class.");
  module.def("binary_cross_entropy_with_logits", binary_cross_entropy, "input"_a, "target"_a,
             weight, nb::kw_only(), reduction, "pos_weight"_a = nb::none(),
             "The cross-entropy of sigmoid(input) with the probabilities in `target`.");
  module.def("mse_loss", compare<F::mse_loss>, "input"_a, "target"_a, nb::kw_only(), reduction,
             "The squared difference.");
  module.def("l1_loss", compare<F::l1_loss>, "input"_a, "target"_a, nb::kw_only(), reduction,
             "The absolute difference.");
  module.def("huber_loss", compare<F::huber_loss, Real>, "input"_a, "target"_a, reduction,
             "delta"_a = 1.0, "Half the squared difference up to `delta`, and then a line.");
  module.def("smooth_l1_loss", compare<F::smooth_l1_loss, Real>, "input"_a, "target"_a,
             nb::kw_only(), reduction, "beta"_a = 1.0,
             "A parabola up to a difference of `beta`, and then a line of slope 1.");
}

}  // namespace ricci::python
