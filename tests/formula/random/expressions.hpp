// Random expressions over given indices.
#pragma once

#include "formula/random/draft.hpp"

namespace ricci::test {

struct ExpressionMaker {
  Draft& draft;
  Indices indices;
  /// The chance of a subscript that is not bare, and of a read of a tensor from the pool.
  int percent_odd = 15;
  int percent_reused = 35;

  /// Of `kind` or a lower one. It may leave out some of the indices.
  Term any(Kind kind, int depth) const;
  Term exact(Kind kind, int depth) const;
  /// A Bool: affine in the indices, or of data.
  Term condition(int depth) const;
  /// `term`, combined with a read if it lacks some of the indices.
  Term completed(const Term& term) const;
  /// An elementwise function of `term` alone.
  Term function_of(const Term& term) const;

 private:
  Term leaf(Kind kind) const;
  Term integer_operation(int depth) const;
  Term step(Kind kind, int depth) const;
};

}  // namespace ricci::test
