// Random subscripts, and the reads that they make up.
#pragma once

#include <string>
#include <vector>

#include "formula/random/draft.hpp"

namespace ricci::test {

struct Subscript {
  std::string text;
  /// An axis that it may stand on. If it is affine, the least such axis.
  Range axis = {};
  Uses uses = {};
  /// Whether points may collide in it or fall outside, as a target's subscript.
  bool scatters = false;
  /// Whether a new tensor would get `axis` from it.
  bool is_affine = true;
  bool has_edges = false;
};
using Subscripts = std::vector<Subscript>;

struct Scaled {
  std::int64_t coefficient = 1;
  Index index;
};

Subscript bare(const Index& index);
Subscripts bare(const Indices& indices);
Subscript affine(const std::vector<Scaled>& terms, std::int64_t constant);
/// `inner` in one of the four wrappers, on `axis`.
Subscript wrapped(Draft& draft, Subscript inner, Range axis);
/// `inner` in a wrapper, on an axis that it passes at one end or both.
Subscript with_edges(Draft& draft, const Subscript& inner);
/// A read of a new index tensor over `indices`, whose values lie on `axis`.
Subscript gathered(Draft& draft, const Indices& indices, Range axis);

/// Of any form that holds `index`, and perhaps some of `others`.
Subscript random_subscript(Draft& draft, const Index& index, const Indices& others);
/// Mostly bare; each of `indices` stands in one of them.
Subscripts random_subscripts(Draft& draft, const Indices& indices, int percent_odd);
/// For a tensor that exists.
Subscripts fitted(Draft& draft, const Variable& variable, const Indices& indices, int percent_odd);

std::vector<Range> axes_of(const Subscripts& subscripts);
Term read(const Variable& variable, const Subscripts& subscripts);
/// Reads a new input that has the subscripts' axes.
Term read_new(Draft& draft, Kind kind, const Subscripts& subscripts);

}  // namespace ricci::test
