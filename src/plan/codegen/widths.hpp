// Integers mean I64, but twice as many fit a vector where I32 provably holds them, or all the
// bits that anything uses.
#pragma once

#include <span>
#include <unordered_map>
#include <unordered_set>

#include "ir/interval.hpp"
#include "ir/program.hpp"
#include "plan/loop/kernel.hpp"

namespace ricci::plan {

class Widths {
 public:
  /// `widest` stands in for F64.
  explicit Widths(const ir::Statement& statement, loop::Element widest = loop::Element::F64);

  /// What holds the value of a node of the statement.
  loop::Element of(const ir::Expr& node) const;
  /// What its integer operands are widened to.
  loop::Element of_operands(const ir::Expr& node) const;
  /// Whether its operands have only their low 32 bits, so that a shift must bring in zeros.
  bool is_wrapping(const ir::Expr& node) const { return wrapping_.contains(&node); }
  /// For an integer.
  bool may_be_negative(const ir::Expr& node) const;

  loop::Element accumulator() const { return accumulator_; }
  /// For the winner of ArgMax and ArgMin.
  loop::Element position() const { return position_; }

 private:
  bool wraps(const ir::Expr& node) const;
  /// `nodes` has the children first.
  void find_wrapping(const ir::Statement& statement, std::span<const ir::ExprPtr> nodes);

  /// The operations that are done in 32 bits, whatever their operands are.
  std::unordered_set<const ir::Expr*> wrapping_;
  std::unordered_map<const ir::Expr*, ir::Interval> integers_;
  loop::Element widest_;
  loop::Element accumulator_ = loop::Element::I64;
  loop::Element position_ = loop::Element::I64;
};

}  // namespace ricci::plan
