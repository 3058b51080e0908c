// Losses. A `reduction` is "mean", "sum" or "none".
#pragma once

#include <cstdint>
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

}  // namespace ricci::nn::functional
