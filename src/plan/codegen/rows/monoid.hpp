// The state of a scan over a stretch of a row, and how the states of two neighbours combine.
#pragma once

#include <cstdint>
#include <vector>

#include "plan/loop/builder.hpp"
#include "plan/passes/scans.hpp"

namespace ricci::plan::rows {

using State = std::vector<loop::Value>;

class Monoid {
 public:
  /// Floats accumulate in F64 on the CPU. On a GPU they keep their type: there every element is
  /// the root of a shallow tree, so little error builds up.
  Monoid(const Scan& scan, const Target& target);

  /// The type of each part of a state.
  DType dtype() const { return dtype_; }
  loop::Element element() const;
  int parts() const { return kind_ == Kind::ScaledProduct || kind_ == Kind::Recurrence ? 2 : 1; }
  bool is_product() const { return kind_ == Kind::Product; }
  bool commutes() const { return kind_ != Kind::Recurrence; }
  /// For a kernel that groups so few factors that their product needs no exponent of its own.
  Monoid unscaled() const;

  State identity(loop::Builder& builder, int lanes) const;
  /// `values` has the term, and the factor if there is one.
  State lift(State values) const;
  /// From a state of the monoid that this one came from.
  State resume(const State& carry) const;
  State combine(const State& earlier, const State& later) const;
  loop::Value result(const State& state) const;

 private:
  enum class Kind : std::uint8_t {
    Sum,
    Product,
    /// A fraction and an exponent. The product of a stretch may overflow although a 0 comes before.
    ScaledProduct,
    Max,
    Min,
    /// The total, and the product of the factors.
    Recurrence
  };

  Kind kind_ = Kind::Sum;
  DType dtype_;
};

/// `a` where `condition` holds, and `b` elsewhere.
State choose(loop::Value condition, const State& a, const State& b);

}  // namespace ricci::plan::rows
