// A machine's present parameters, as the formulas take them.
#pragma once

#include <array>
#include <optional>
#include <string>

#include "rbm/units.hpp"

namespace ricci::rbm {

/// One of the four members of a `Standardization`.
struct Statistic {
  std::string_view name;
  std::optional<Tensor> Standardization::* member;
  bool is_visible;
  bool is_scale;
};

inline constexpr std::array<Statistic, 4> kStatistics = {
    {{"offset_v", &Standardization::offset_v, true, false},
     {"offset_h", &Standardization::offset_h, false, false},
     {"scale_v", &Standardization::scale_v, true, true},
     {"scale_h", &Standardization::scale_h, false, true}}};

/// Refuses a tensor that has not the shape and the device of the layer.
void require_one_for_each_unit(std::string_view op, std::string_view name, const Tensor& x,
                               const Layer& layer);
/// Refuses layers, weights, offsets and scales that do not fit each other.
void require_fit(const RBM& machine);
/// The first tensor that is out of its range, in words.
std::optional<std::string> flaw_of(const Standardization& standardization);
std::optional<std::string> flaw_of(const RBM& machine);

/// What offsets add to the thetas of each layer, and to the energy.
struct Shifts {
  Tensor visible;
  Tensor hidden;
  Tensor energy;
};

/// Both layers of the equivalent plain machine, and its `w` as a field for each.
struct Pair {
  explicit Pair(const RBM& machine);

  Field from_visible(const Tensor& v, double beta = 1) const { return {v, w, 1, beta}; }
  Field from_hidden(const Tensor& h, double beta = 1) const {
    return {h, w.permute({2, 3, 0, 1}), 1, beta};
  }

  /// The field itself, for several uses.
  Tensor inputs_of_hidden(const Tensor& v) const;
  Tensor inputs_of_visible(const Tensor& h) const;
  /// That of the machine itself, with the constant of its offsets.
  Tensor free_energy(const Tensor& v, double beta = 1) const;
  Tensor sweep(const Tensor& key, Tensor v, std::int64_t steps, double beta = 1,
               const std::optional<Held>& held = {}) const;

  Units visible;
  Units hidden;
  Tensor w;
  std::optional<Shifts> shifts;
};

}  // namespace ricci::rbm
