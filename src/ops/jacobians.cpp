// A Jacobian is a pullback, or its transpose, mapped over the unit vectors.
#include <utility>

#include "core/check.hpp"
#include "ricci/ops.hpp"
#include "ricci/transforms.hpp"

namespace ricci {
namespace {

Shape joined(Shape first, const Shape& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

/// The images under `linear` of the unit vectors of one of its inputs, along `axis` of each.
Tensors images(const Function& linear, const Tensors& models, std::size_t chosen, int axis) {
  const Tensor& model = models[chosen];
  const Tensor units = eye(model.size(), {}, 0, model.dtype(), model.device());
  Tensors inputs;
  for (const Tensor& other : models)
    inputs.push_back(zeros({}, other.dtype(), other.device()).broadcast_to(other.shape()));
  const Function of_unit = [&](const Tensors& unit) {
    inputs[chosen] = unit[0];
    return linear(inputs);
  };
  return vmap(of_unit, {0}, {axis})({units.reshape(joined({model.size()}, model.shape()))});
}

Vjp linearised(std::string_view op, const Function& function, const Tensors& inputs) {
  Vjp both = vjp(function, inputs);
  for (std::size_t n = 0; n < both.outputs.size(); ++n) {
    if (is_float(both.outputs[n].dtype())) continue;
    fail("{}: output {} is {}, and only a real float tensor has a Jacobian", op, n,
         to_string(both.outputs[n].dtype()));
  }
  return both;
}

}  // namespace

Function jacrev(Function function) {
  return [function = std::move(function)](const Tensors& inputs) {
    const auto [outputs, pullback] = linearised("jacrev", function, inputs);
    Tensors blocks;
    for (std::size_t out = 0; out < outputs.size(); ++out) {
      const Tensors rows = images(pullback, outputs, out, 0);
      for (std::size_t in = 0; in < inputs.size(); ++in)
        blocks.push_back(rows[in].reshape(joined(outputs[out].shape(), inputs[in].shape())));
    }
    return blocks;
  };
}

Function jacfwd(Function function) {
  return [function = std::move(function)](const Tensors& inputs) {
    for (std::size_t in = 0; in < inputs.size(); ++in) {
      if (!is_complex(inputs[in].dtype())) continue;
      fail("jacfwd: input {} is complex, so it has two directions for each element\n  use jacrev",
           in);
    }
    const auto [outputs, pullback] = linearised("jacfwd", function, inputs);
    Tensors anywhere;
    for (const Tensor& output : outputs) anywhere.push_back(ones_like(output));
    const Function push = vjp(pullback, anywhere).pullback;
    Tensors blocks(outputs.size() * inputs.size());
    for (std::size_t in = 0; in < inputs.size(); ++in) {
      const Tensors columns = images(push, inputs, in, -1);
      for (std::size_t out = 0; out < outputs.size(); ++out) {
        blocks[out * inputs.size() + in] =
            columns[out].reshape(joined(outputs[out].shape(), inputs[in].shape()));
      }
    }
    return blocks;
  };
}

Function hessian(Function function) { return jacfwd(jacrev(std::move(function))); }

}  // namespace ricci
