// Formulas from definitions for one element, such as `max(a, b)`.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ricci/formula.hpp"

namespace ricci::ops {

inline const Tensor* tensor_in(const Operand& operand) { return std::get_if<Tensor>(&operand); }
/// Whether it is a number, plain or traced, and so takes the type of a tensor beside it.
bool is_weak(const Operand& operand);
/// Numbers and tensors of rank 0 stand in a formula without subscripts.
bool has_axes(const Operand& operand);

std::string list_shapes(std::span<const Argument> arguments);
bool shapes_differ(std::span<const Argument> arguments);
Shape common_shape(std::string_view op, std::span<const Argument> arguments);
void broadcast_together(std::string_view op, std::span<Argument> arguments);

/// Turns `t := max(a, b)` into `t[...] := max(a[...], b)` if `a` has axes and `b` has none.
std::string with_subscripts(std::string_view definition, std::span<const Argument> arguments);

/// `definition` may start with statements, each of which ends in `;` and reads every tensor.
Tensor for_each_element(std::string_view op, std::string_view definition,
                        std::vector<Argument> arguments);

/// The type of their sum.
DType common_type(const Operand& a, const Operand& b);
/// As a tensor of `dtype`, on the device of `neighbour` if that is a tensor.
Tensor as_tensor(const Operand& operand, DType dtype, const Operand& neighbour);

}  // namespace ricci::ops
