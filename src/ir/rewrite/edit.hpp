// Building blocks for whatever makes new statements.
#pragma once

#include <string>
#include <vector>

#include "ir/interval.hpp"
#include "ir/program.hpp"
#include "ir/rewrite/walk.hpp"

namespace ricci::ir {

int add_tensor(std::vector<TensorInfo>& tensors, std::string name, DType dtype, Dims shape);

/// Drops the indices outside `used`, which nothing may name, and renumbers the rest.
Statement with_indices(Statement statement, IndexSet used);

/// What the reducer gives for no points.
ExprPtr identity_of(Reducer reducer, DType type);

/// The element that `access` addresses; 0 outside a padded axis.
ExprPtr element_at(const std::vector<TensorInfo>& tensors, const Access& access);

/// The indices with more than one value.
IndexSet looped_indices(const Statement& statement);

/// Whether each element of the target takes more than the body's value at one point.
bool reduces(const Statement& statement);

/// Whether each axis of the target has an index of its own, which runs over all of it.
bool makes_whole_target(const Statement& statement, const TensorInfo& target);

/// A statement with no body yet, which has an index for each axis of `tensor`.
Statement over_whole(const std::vector<TensorInfo>& tensors, int tensor);

/// Over the statement's domain.
Interval bounds_in(const Statement& statement, const Affine& affine);
bool stays_inside(const Statement& statement, const Affine& affine, std::int64_t size);

/// For a statement whose domain has grown: pads each subscript of a read that may now leave its
/// axis.
Statement pad_reads(const std::vector<TensorInfo>& tensors, const Statement& statement);

/// The value of a subscript, before its edge applies.
ExprPtr position_of(const Subscript& subscript);
/// After it. That lies outside the axis only under None and Pad.
ExprPtr position_on(const Subscript& subscript, std::int64_t size);

// Conditions. Null stands for one that always holds.

/// Whether the position lies on an axis of `size`.
ExprPtr is_inside(const Statement& statement, const Subscript& subscript, std::int64_t size);
/// Whether all the padded subscripts do.
ExprPtr is_inside(const std::vector<TensorInfo>& tensors, const Statement& statement,
                  const Access& access);
ExprPtr both(const ExprPtr& a, const ExprPtr& b);

bool is_constant(const ExprPtr& expr, double value);

/// Drops the statements that nothing needs.
Program drop_unused(Program program);

}  // namespace ricci::ir
