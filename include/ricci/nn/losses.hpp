// Losses. A `reduction` is "mean", "sum" or "none".
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "ricci/export.hpp"
#include "ricci/tensor.hpp"

namespace ricci::nn::functional {

struct CrossEntropyOptions {
  /// One for each class.
  std::optional<Tensor> weight = {};
  /// A target of this class adds nothing, and does not count in a mean.
  std::int64_t ignore_index = -100;
  std::string reduction = "mean";
  double label_smoothing = 0;
};

/// `input` holds logits, with the axes (classes) or (batch, classes, ...). `target` holds either
/// classes, and lacks that axis, or their probabilities.
RICCI_API Tensor cross_entropy(const Tensor& input, const Tensor& target,
                               const CrossEntropyOptions& options = {});

struct NllLossOptions {
  std::optional<Tensor> weight = {};
  std::int64_t ignore_index = -100;
  std::string reduction = "mean";
};

/// As `cross_entropy` with classes, for an `input` of log-probabilities.
RICCI_API Tensor nll_loss(const Tensor& input, const Tensor& target,
                          const NllLossOptions& options = {});

struct CtcLossOptions {
  std::int64_t blank = 0;
  /// A mean first divides each loss by the length of its target.
  std::string reduction = "mean";
  /// Whether a target that no alignment gives has the loss 0, and not infinity.
  bool zero_infinity = false;
};

/// Connectionist temporal classification. `log_probs` has the axes (steps, batch, classes), and
/// `targets` either (batch, longest) or one axis with all the targets end to end. The lengths have
/// one integer for each sequence. All four may lack the batch together.
RICCI_API Tensor ctc_loss(const Tensor& log_probs, const Tensor& targets,
                          const Tensor& input_lengths, const Tensor& target_lengths,
                          const CtcLossOptions& options = {});

struct BinaryCrossEntropyOptions {
  /// Both broadcast to the shape of `input`. `pos_weight` scales the positive class alone.
  std::optional<Tensor> weight = {};
  std::string reduction = "mean";
  std::optional<Tensor> pos_weight = {};
};

RICCI_API Tensor binary_cross_entropy_with_logits(const Tensor& input, const Tensor& target,
                                                  const BinaryCrossEntropyOptions& options = {});

// In the rest, `input` and `target` broadcast.

struct LossOptions {
  std::string reduction = "mean";
};

RICCI_API Tensor mse_loss(const Tensor& input, const Tensor& target,
                          const LossOptions& options = {});
RICCI_API Tensor l1_loss(const Tensor& input, const Tensor& target,
                         const LossOptions& options = {});

struct HuberLossOptions {
  std::string reduction = "mean";
  double delta = 1;
};

/// Half the squared difference up to `delta`, and from there a line of slope `delta`.
RICCI_API Tensor huber_loss(const Tensor& input, const Tensor& target,
                            const HuberLossOptions& options = {});

struct SmoothL1LossOptions {
  std::string reduction = "mean";
  double beta = 1;
};

/// A parabola up to a difference of `beta`, and from there a line of slope 1.
RICCI_API Tensor smooth_l1_loss(const Tensor& input, const Tensor& target,
                                const SmoothL1LossOptions& options = {});

struct WeightedLossOptions {
  std::optional<Tensor> weight = {};
  std::string reduction = "mean";
};

/// For an `input` of probabilities. Each logarithm stays above -100.
RICCI_API Tensor binary_cross_entropy(const Tensor& input, const Tensor& target,
                                      const WeightedLossOptions& options = {});
/// The mean over the last axis of the cross-entropy of logits with labels of 0 or 1.
RICCI_API Tensor multilabel_soft_margin_loss(const Tensor& input, const Tensor& target,
                                             const WeightedLossOptions& options = {});
/// `log(1 + exp(-target * input))`.
RICCI_API Tensor soft_margin_loss(const Tensor& input, const Tensor& target,
                                  const LossOptions& options = {});

struct KlDivOptions {
  /// It may be "batchmean" too, the sum over the size of the first axis.
  std::string reduction = "mean";
  bool log_target = false;
};

/// For an `input` of log-probabilities.
RICCI_API Tensor kl_div(const Tensor& input, const Tensor& target,
                        const KlDivOptions& options = {});

struct PoissonNllOptions {
  bool log_input = true;
  /// Adds Stirling's approximation of the logarithm of the target's factorial.
  bool full = false;
  double eps = 1e-8;
  std::string reduction = "mean";
};

RICCI_API Tensor poisson_nll_loss(const Tensor& input, const Tensor& target,
                                  const PoissonNllOptions& options = {});

struct GaussianNllOptions {
  /// Adds the constant term.
  bool full = false;
  /// The least variance.
  double eps = 1e-6;
  std::string reduction = "mean";
};

/// `var` broadcasts to the shape of `input`, or lacks only its last axis.
RICCI_API Tensor gaussian_nll_loss(const Tensor& input, const Tensor& target, const Tensor& var,
                                   const GaussianNllOptions& options = {});

// In the next three, `target` is 1 or -1.

struct MarginOptions {
  /// The default is 1 for `hinge_embedding_loss`, and otherwise 0.
  std::optional<double> margin = {};
  std::string reduction = "mean";
};

RICCI_API Tensor hinge_embedding_loss(const Tensor& input, const Tensor& target,
                                      const MarginOptions& options = {});
RICCI_API Tensor margin_ranking_loss(const Tensor& input1, const Tensor& input2,
                                     const Tensor& target, const MarginOptions& options = {});
RICCI_API Tensor cosine_embedding_loss(const Tensor& input1, const Tensor& input2,
                                       const Tensor& target, const MarginOptions& options = {});

struct MultiMarginOptions {
  /// 1 or 2.
  std::int64_t p = 1;
  double margin = 1;
  /// One for each class.
  std::optional<Tensor> weight = {};
  std::string reduction = "mean";
};

/// The hinge loss of scores, with the axes ([batch,] classes), for one class each.
RICCI_API Tensor multi_margin_loss(const Tensor& input, const Tensor& target,
                                   const MultiMarginOptions& options = {});
/// The same for several. Each row of `target` lists its classes, up to the first -1.
RICCI_API Tensor multilabel_margin_loss(const Tensor& input, const Tensor& target,
                                        const LossOptions& options = {});

struct TripletOptions {
  double margin = 1;
  double p = 2;
  double eps = 1e-6;
  /// Lets the positive stand in for the anchor where it is nearer to the negative.
  bool swap = false;
  std::string reduction = "mean";
  /// The default is `pairwise_distance` with `p` and `eps`.
  std::function<Tensor(const Tensor&, const Tensor&)> distance = {};
};

RICCI_API Tensor triplet_margin_loss(const Tensor& anchor, const Tensor& positive,
                                     const Tensor& negative, const TripletOptions& options = {});

/// Along `dim`, once the two are broadcast. Each norm counts as `eps` at least.
RICCI_API Tensor cosine_similarity(const Tensor& x1, const Tensor& x2, int dim = 1,
                                   double eps = 1e-8);
/// The norm of `x1 - x2 + eps` along the last axis.
RICCI_API Tensor pairwise_distance(const Tensor& x1, const Tensor& x2, double p = 2,
                                   double eps = 1e-6, bool keepdim = false);

}  // namespace ricci::nn::functional
