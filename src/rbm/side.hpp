// One layer of a machine, with what joins it to the other. It reads and writes the machine's own
// tensors, where a `Pair` has those of the plain machine.
#pragma once

#include <optional>

#include "rbm/pair.hpp"

namespace ricci::rbm {

struct Side {
  Side(const RBM& machine, bool is_visible);

  Side other() const { return {machine, !is_visible}; }

  /// Each of (sites, classes). They are 0 and 1 where the machine has none.
  Tensor offset() const;
  Tensor scale() const;
  /// With this layer's axes first.
  Tensor w() const;

  void put_w(const Tensor& values) const;
  void shift_thetas(const Tensor& amount) const;
  /// Changes the offsets, the scales or both, and makes up for it in the other layer and in `w`.
  void move_to(const std::optional<Tensor>& offsets, const std::optional<Tensor>& scales) const;

  const RBM& machine;
  bool is_visible;
  const Layer& layer;
  const Kind& kind;
  /// (sites, classes).
  Shape shape;
  std::optional<Tensor> own_offset;
  std::optional<Tensor> own_scale;
};

/// Moves the offsets and any scales towards the moments under checked samples and their weights.
void follow_visible(const RBM& machine, const Tensor& x, const Tensor& weights, double epsilon);
void follow_hidden(const RBM& machine, const Tensor& x, const Tensor& weights, double damping,
                   double epsilon);
void check_following(std::string_view op, double damping, double epsilon_v, double epsilon_h);

/// What `TrainOptions::rescale` does.
void normalize_hidden(const RBM& machine);

}  // namespace ricci::rbm
