// Losses, and the distances that some of them use.

#include "define.hpp"
#include "functional.hpp"

namespace ricci::python {
namespace {

namespace F = nn::functional;
using In = const Tensor&;
using MaybeTensor = const std::optional<Tensor>&;
using Name = const std::string&;
using Retired = std::optional<bool>;

/// PyTorch's older flags win over `reduction` where either is given.
std::string reduction_of(Retired size_average, Retired reduce, Name reduction) {
  if (!size_average && !reduce) return reduction;
  if (!reduce.value_or(true)) return "none";
  return size_average.value_or(true) ? "mean" : "sum";
}

Tensor cross_entropy(In input, In target, MaybeTensor weight, Retired average, std::int64_t ignored,
                     Retired reduce, Name reduction, double smoothing) {
  return F::cross_entropy(input, target,
                          {weight, ignored, reduction_of(average, reduce, reduction), smoothing});
}

Tensor nll_loss(In input, In target, MaybeTensor weight, Retired average, std::int64_t ignored,
                Retired reduce, Name reduction) {
  return F::nll_loss(input, target, {weight, ignored, reduction_of(average, reduce, reduction)});
}

Tensor ctc_loss(In log_probs, In targets, In input_lengths, In target_lengths, std::int64_t blank,
                Name reduction, bool zero_infinity) {
  return F::ctc_loss(log_probs, targets, input_lengths, target_lengths,
                     {blank, reduction, zero_infinity});
}

Tensor huber_loss(In input, In target, Name reduction, double delta) {
  return F::huber_loss(input, target, {reduction, delta});
}

template <auto loss, typename... Later>
Tensor plain(In input, In target, Retired average, Retired reduce, Name reduction, Later... later) {
  return loss(input, target, {reduction_of(average, reduce, reduction), later...});
}

template <auto loss, typename... Later>
Tensor weighted(In input, In target, MaybeTensor weight, Retired average, Retired reduce,
                Name reduction, Later... later) {
  return loss(input, target, {weight, reduction_of(average, reduce, reduction), later...});
}

template <auto loss, typename... Inputs>
Tensor with_margin(Inputs... inputs, double margin, Retired average, Retired reduce,
                   Name reduction) {
  return loss(inputs..., {margin, reduction_of(average, reduce, reduction)});
}

Tensor poisson_nll_loss(In input, In target, bool log_input, bool full, Retired average, double eps,
                        Retired reduce, Name reduction) {
  return F::poisson_nll_loss(input, target,
                             {log_input, full, eps, reduction_of(average, reduce, reduction)});
}

Tensor gaussian_nll_loss(In input, In target, In var, bool full, double eps, Name reduction) {
  return F::gaussian_nll_loss(input, target, var, {full, eps, reduction});
}

Tensor multi_margin_loss(In input, In target, std::int64_t p, double margin, MaybeTensor weight,
                         Retired average, Retired reduce, Name reduction) {
  return F::multi_margin_loss(input, target,
                              {p, margin, weight, reduction_of(average, reduce, reduction)});
}

Tensor triplet_loss(In anchor, In positive, In negative, double margin, double p, double eps,
                    bool swap, Retired average, Retired reduce, Name reduction) {
  return F::triplet_margin_loss(anchor, positive, negative,
                                {margin, p, eps, swap, reduction_of(average, reduce, reduction)});
}

Tensor triplet_loss_by(const TensorLike& anchor, const TensorLike& positive,
                       const TensorLike& negative, nb::handle distance, Real margin, Flag swap,
                       Name reduction) {
  F::TripletOptions options = {.margin = margin, .swap = swap, .reduction = reduction};
  if (!distance.is_none())
    options.distance = [distance](In a, In b) { return to_tensor(distance(a, b)); };
  return F::triplet_margin_loss(anchor, positive, negative, options);
}

void bind_margins(nb::module_& module) {
  const auto size_average = optional("size_average");
  const auto reduce = optional("reduce");
  const auto reduction = ("reduction"_a = "mean");
  define(module, "hinge_embedding_loss", with_margin<F::hinge_embedding_loss, In, In>, "input"_a,
         "target"_a, "margin"_a = 1.0, size_average, reduce, reduction,
         "`input` where the target is 1, and what it lacks of the margin where that is -1.");
  define(module, "margin_ranking_loss", with_margin<F::margin_ranking_loss, In, In, In>, "input1"_a,
         "input2"_a, "target"_a, "margin"_a = 0.0, size_average, reduce, reduction,
         "`relu(margin - target * (input1 - input2))`.");
  define(
      module, "cosine_embedding_loss", with_margin<F::cosine_embedding_loss, In, In, In>,
      "input1"_a, "input2"_a, "target"_a, "margin"_a = 0.0, size_average, reduce, reduction,
      "1 less the cosine where the target is 1, and its excess over the margin where that is -1.");
  define(module, "multi_margin_loss", multi_margin_loss, "input"_a, "target"_a, "p"_a = 1,
         "margin"_a = 1.0, optional("weight"), size_average, reduce, reduction,
         "The hinge loss of scores, for one class each.");
  define(module, "multilabel_margin_loss", plain<F::multilabel_margin_loss>, "input"_a, "target"_a,
         size_average, reduce, reduction,
         "The hinge loss of scores, for the classes that each row lists before a -1.");
  define(
      module, "triplet_margin_loss", triplet_loss, "anchor"_a, "positive"_a, "negative"_a,
      "margin"_a = 1.0, "p"_a = 2, "eps"_a = 1e-6, "swap"_a = false, size_average, reduce,
      reduction,
      "By how much the negative fails to lie a margin further from the anchor than the positive.");
  module.def("triplet_margin_with_distance_loss", triplet_loss_by, "anchor"_a, "positive"_a,
             "negative"_a, nb::kw_only(), optional("distance_function"), "margin"_a = 1.0,
             "swap"_a = false, reduction, "`triplet_margin_loss` with any distance.");
  define(module, "cosine_similarity", F::cosine_similarity, "x1"_a, "x2"_a, "dim"_a = 1,
         "eps"_a = 1e-8, "The cosine of the angle between vectors along `dim`.");
  define(module, "pairwise_distance", F::pairwise_distance, "x1"_a, "x2"_a, "p"_a = 2.0,
         "eps"_a = 1e-6, "keepdim"_a = false, "The norm of `x1 - x2 + eps` along the last axis.");
}

}  // namespace

void bind_losses(nb::module_& module) {
  const auto weight = optional("weight");
  const auto size_average = optional("size_average");
  const auto reduce = optional("reduce");
  const auto reduction = ("reduction"_a = "mean");
  const auto loss = [&](const char* name, auto* function, const auto&... rest) {
    define(module, name, function, "input"_a, "target"_a, rest...);
  };
  loss("cross_entropy", cross_entropy, weight, size_average, "ignore_index"_a = -100, reduce,
       reduction, "label_smoothing"_a = 0.0,
       "The cross-entropy of logits with classes, or with their probabilities.");
  loss("nll_loss", nll_loss, weight, size_average, "ignore_index"_a = -100, reduce, reduction,
       "The negated log-probability of each class.");
  define(module, "ctc_loss", ctc_loss, "log_probs"_a, "targets"_a, "input_lengths"_a,
         "target_lengths"_a, "blank"_a = 0, reduction, "zero_infinity"_a = false,
         "The negated log-probability of each target, over all its alignments with the steps.");
  loss("binary_cross_entropy_with_logits",
       weighted<F::binary_cross_entropy_with_logits, MaybeTensor>, weight, size_average, reduce,
       reduction, optional("pos_weight"),
       "The cross-entropy of sigmoid(input) with the probabilities in `target`.");
  loss("binary_cross_entropy", weighted<F::binary_cross_entropy>, weight, size_average, reduce,
       reduction, "The cross-entropy of two tensors of probabilities.");
  loss("multilabel_soft_margin_loss", weighted<F::multilabel_soft_margin_loss>, weight,
       size_average, reduce, reduction,
       "The mean over the last axis of the cross-entropy of logits with labels.");
  loss("mse_loss", plain<F::mse_loss>, size_average, reduce, reduction, "The squared difference.");
  loss("l1_loss", plain<F::l1_loss>, size_average, reduce, reduction, "The absolute difference.");
  loss("soft_margin_loss", plain<F::soft_margin_loss>, size_average, reduce, reduction,
       "`softplus(-target * input)`.");
  loss("huber_loss", huber_loss, reduction, "delta"_a = 1.0,
       "Half the squared difference up to `delta`, and then a line.");
  loss("smooth_l1_loss", plain<F::smooth_l1_loss, double>, size_average, reduce, reduction,
       "beta"_a = 1.0, "A parabola up to a difference of `beta`, and then a line of slope 1.");
  loss("kl_div", plain<F::kl_div, bool>, size_average, reduce, reduction, "log_target"_a = false,
       "The divergence of the target from the log-probabilities in `input`.");
  loss("poisson_nll_loss", poisson_nll_loss, "log_input"_a = true, "full"_a = false, size_average,
       "eps"_a = 1e-8, reduce, reduction,
       "The negated log-probability of counts under Poisson's law.");
  loss("gaussian_nll_loss", gaussian_nll_loss, "var"_a, "full"_a = false, "eps"_a = 1e-6, reduction,
       "The negated log-density of the target under a normal law.");
  bind_margins(module);
}

}  // namespace ricci::python
