// Independent units that resemble some data.
#pragma once

#include <optional>

#include "rbm/units.hpp"

namespace ricci::rbm {

/// Refuses data without a sample.
Tensor take_samples(std::string_view op, const Units& units, const Tensor& data);

/// A vector of mean 1, for the samples of `data`.
Tensor take_weights(std::string_view op, const Units& units, const Tensor& data,
                    const std::optional<Tensor>& weights);

/// The layer's own parameters, each of (sites, classes). `initialize` says what `epsilon` does.
Tensors fitted(const Units& units, const Tensor& x, const Tensor& weights,
               std::optional<double> epsilon = {});

}  // namespace ricci::rbm
