// New expressions and statements from old ones. Nodes that were shared stay shared.
#pragma once

#include <functional>
#include <vector>

#include "ir/program.hpp"

namespace ricci::ir {

/// Gets a node as it was, and the same over rewritten children. Gives what stands in its place.
using Rule = std::function<ExprPtr(const ExprPtr& original, const ExprPtr& node)>;

/// Applies `rule` to every node, children first. A null expression stays null.
ExprPtr rewrite(const ExprPtr& expr, const Rule& rule);
Statement rewrite(Statement statement, const Rule& rule);

/// Applies `rule` to each read, and then to the target.
Statement rewrite_accesses(Statement statement, const std::function<Access(const Access&)>& rule);
ExprPtr with_access(Expr read, Access access);

/// What each index becomes.
using Substitution = std::vector<Affine>;

/// Leaves each of `count` indices as it is.
Substitution keep_indices(std::size_t count);

Affine substitute(const Affine& affine, const Substitution& substitution);
ExprPtr substitute(const ExprPtr& expr, const Substitution& substitution);
/// Leaves the list of indices to the caller.
Statement substitute(Statement statement, const Substitution& substitution);

/// Whether it has `_`, and so may differ along every kept index. It may be null.
bool uses_reduced(const ExprPtr& expr);

/// Puts `value` in the place of `_`. A null finaliser gives `value` itself.
ExprPtr finalise(const ExprPtr& finaliser, const ExprPtr& value);

/// Makes nodes that are alike one node, so that comparing pointers compares expressions.
Statement share_common(Statement statement);
/// Whether `share_common` would make them one node.
bool are_alike(const ExprPtr& a, const ExprPtr& b);

}  // namespace ricci::ir
