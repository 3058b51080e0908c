// A layer's present parameters, and what it computes for states of (batch, sites, classes).
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "rbm/kinds.hpp"
#include "rbm/text.hpp"
#include "ricci/rbm.hpp"

namespace ricci::rbm {

/// What drives the units: `x` itself, or its product with a `w` of (its sites, its classes, sites,
/// classes).
struct Field {
  Tensor x;
  std::optional<Tensor> w = {};
  /// Multiplies the field alone, and the field with the units' own energy.
  double gain = 1;
  double beta = 1;
};

/// Units that keep their old values.
struct Held {
  Tensor fixed;
  Tensor old;
};

/// A batch in the form of the formulas, and the leading axes that it came with.
struct Batch {
  Tensor x;
  Shape leading;
};

/// A layer's own parameters, each of (sites, classes).
Tensors parameters_of(const Layer& layer);
/// Overwrites a tensor with as many values.
void put(const Tensor& target, const Tensor& values);
/// The first of a layer's parameters that is out of its range, in words.
std::optional<std::string> flaw_of(const Layer& layer);

struct Units {
  explicit Units(const Layer& layer);

  std::int64_t size() const { return sites * classes; }

  /// Checks the shape and the device of what the user calls `name`.
  Batch take_inputs(std::string_view op, std::string_view name, const Tensor& x) const;
  /// Checks its values too, in one launch.
  Batch take(std::string_view op, std::string_view name, const Tensor& x) const;
  /// Back to the layer's shape.
  Tensor give(const Tensor& x, Shape leading) const;
  /// A view of zeros.
  Tensor no_field(std::int64_t count) const;

  /// By member of the batch.
  Tensor energy(const Tensor& x) const;
  Tensor cgf(const Field& field) const;

  Tensor compute(Quantity quantity, const Field& field) const;
  Tensor sample(const Tensor& key, const Field& field, const std::optional<Held>& held = {},
                const std::optional<Tensor>& into = {}) const;

  const Kind& kind;
  Shape shape;
  std::int64_t sites = 0;
  std::int64_t classes = 1;
  /// Each of (sites, classes): those of theta, and then as many of gamma, if any.
  Tensors parameters;
  DType dtype;
  Device device;
};

/// Where the first element is at which `condition` fails for `x@`, if any. It moves no data if none
/// is.
std::optional<std::int64_t> first_failure(std::string_view steps, std::string_view condition,
                                          const Tensor& x);

bool is_finite(const Tensor& tensor);

/// For what gives a plain number, which a gradient would take for a constant.
void require_constant(std::string_view op, const RBM& machine);
void require_key(std::string_view op, const Tensor& key, const Device& device);
void require_at_least(std::string_view op, std::string_view name, std::int64_t value,
                      std::int64_t least);
/// Finite, and at least 0.
void require_size(std::string_view op, std::string_view name, double value);

}  // namespace ricci::rbm
