// Integers mean I64, but twice as many fit a vector where I32 provably holds them.
#pragma once

#include <unordered_map>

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
  /// For an integer.
  bool may_be_negative(const ir::Expr& node) const;

  loop::Element accumulator() const { return accumulator_; }
  /// For the winner of ArgMax and ArgMin.
  loop::Element position() const { return position_; }

 private:
  std::unordered_map<const ir::Expr*, ir::Interval> integers_;
  loop::Element widest_;
  loop::Element accumulator_ = loop::Element::I64;
  loop::Element position_ = loop::Element::I64;
};

}  // namespace ricci::plan
