// First values for weights. A weight has the axes (outputs, inputs, kernel...).
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "ricci/export.hpp"
#include "ricci/tensor.hpp"

namespace ricci::nn {

/// Restarts the one sequence of keys from which new modules and the initialisers draw. A process
/// starts with seed 0.
RICCI_API void manual_seed(std::int64_t seed);

namespace init {

/// Takes a key from that sequence.
RICCI_API Tensor next_key();

/// The factor that keeps a variance through "linear", "sigmoid", "tanh", "relu", "selu", or
/// "leaky_relu" with the slope `param`.
RICCI_API double calculate_gain(std::string_view nonlinearity, std::optional<double> param = {});

// Each fills `tensor` in place and returns it. Without a key it takes the next.

RICCI_API Tensor uniform_(const Tensor& tensor, double a = 0, double b = 1,
                          const std::optional<Tensor>& key = {});
RICCI_API Tensor normal_(const Tensor& tensor, double mean = 0, double std = 1,
                         const std::optional<Tensor>& key = {});

/// With the variance `2 gain² / (fan_in + fan_out)`.
RICCI_API Tensor xavier_uniform_(const Tensor& tensor, double gain = 1,
                                 const std::optional<Tensor>& key = {});
RICCI_API Tensor xavier_normal_(const Tensor& tensor, double gain = 1,
                                const std::optional<Tensor>& key = {});

struct KaimingOptions {
  /// The slope of a leaky rectifier.
  double a = 0;
  /// "fan_in" or "fan_out".
  std::string mode = "fan_in";
  std::string nonlinearity = "leaky_relu";
  std::optional<Tensor> key = {};
};

/// With the variance `gain² / fan`.
RICCI_API Tensor kaiming_uniform_(const Tensor& tensor, const KaimingOptions& options = {});
RICCI_API Tensor kaiming_normal_(const Tensor& tensor, const KaimingOptions& options = {});

}  // namespace init
}  // namespace ricci::nn
