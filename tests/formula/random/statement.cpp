#include "formula/random/statement.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "formula/random/expressions.hpp"

namespace ricci::test {
namespace {

/// The spacing of an element type's values at 1, and the spacing of its smallest ones.
std::pair<const char*, const char*> spacing_of(DType dtype) {
  if (dtype == DType::F16) return {"0.001", "6e-8"};
  return {dtype == DType::BF16 ? "0.008" : "eps", "1e-37"};
}

class Writer {
 public:
  Writer(Draft& draft, Statement statement)
      : draft_(draft), dice_(draft.dice), statement_(std::move(statement)) {
    for (const Subscript& subscript : statement_.target) {
      repeated_ |= target_.indices & subscript.uses.indices;
      target_ = target_ | subscript.uses;
      scatters_ = scatters_ || subscript.scatters;
      if (subscript.is_affine) stands_bare_ |= subscript.uses.bare;
    }
    uses_ = body().uses | (statement_.filter ? statement_.filter->uses : Uses{});
    reduced_ = uses_.indices & ~target_.indices;
    count_ = points_of(scatters_ ? uses_.indices | target_.indices : reduced_);
  }

  Variable& write() {
    suit_reducer();
    Term value = reduced_value();
    if (dice_.percent(statement_.percent_finalised)) value = finalised(value);
    if (statement_.mask) value = masked(value);
    Variable& target = choose_target(value);
    if (assignment_ != ":=") uses_ = uses_ | target_;
    restrict_inputs(value);
    const bool inexact = store(value, target);
    const std::string written = read(target, statement_.target).text;
    if (inexact) bound_error(target, written);
    const std::string text = line(statement_.reducer, written + " " + assignment_, body().text,
                                  finaliser_, ~uses_.bare | (dice_.percent(10) ? ~0U : 0));
    draft_.result.text += (draft_.targets.empty() ? "" : "\n") + text;
    draft_.result.error_text += text + "\n";
    if (inexact) bound_rounding(target);
    draft_.targets.push_back(target.name);
    return target;
  }

 private:
  Term& body() { return statement_.body; }
  bool reduces_by(std::initializer_list<std::string_view> names) const {
    return std::ranges::count(names, statement_.reducer) > 0;
  }

  double points_of(IndexSet set) const {
    double points = 1;
    for (const Index& index : statement_.indices) {
      if ((set & index.bit) != 0) points *= static_cast<double>(index.range.extent);
    }
    return points;
  }

  void suit_reducer() {
    const bool real = body().values.kind == Kind::Float;
    const bool has_winner = std::has_single_bit(reduced_) && !scatters_ && count_ > 0;
    const bool needs_integer =
        statement_.existing && statement_.existing->values.kind != Kind::Float;
    if (reduces_by({"argmax", "argmin"}) && !has_winner) statement_.reducer.erase(0, 3);
    if (reduces_by({"argmax", "argmin", "&", "|", "*"}) && !body().is_exact()) {
      statement_.reducer = dice_.pick({"max", "min"});
    }
    if (reduces_by({"mean", "logsumexp"}) && needs_integer) statement_.reducer = "+";
    if (reduces_by({"&", "|"}) && body().values.kind != Kind::Bool) {
      body() = comparison(reduces_by({"&"}) ? "{0} < 2" : "{0} >= 2", body(), body());
    }
    if (reduces_by({"mean"}) || (reduces_by({"+"}) && body().values.bound > 1e12 && real)) {
      body() = tamed(body());
    }
    if (reduces_by({"*"}) && real && count_ > 1) {
      // Factors so close to 1 that no order of them overflows.
      const double scale = std::exp2(std::ceil(std::log2(count_)) - 1);
      body() = stepped(fmt::format("1 + clip({{0}}, -1, 1) / {:.1f}", scale), body(), body(),
                       {Kind::Float, body().values.dtype, 2, kRough});
    }
  }

  /// `_`, and in `error_reducer_` and `error_body_` how to bound its error. That bound is never
  /// less than eps times the value.
  Term reduced_value() {
    Term value{"_", body().values, {}, body().error};
    Values& values = value.values;
    const bool combines = reduced_ != 0 || scatters_;
    double roundings = 1;
    if (reduces_by({"+", "mean"})) {
      error_reducer_ = statement_.reducer;
      roundings += std::min(count_, 256.0);
      if (combines) values.kind = std::max(values.kind, Kind::Integer);
      if (reduces_by({"+"})) values.bound = std::min(values.bound * std::max(count_, 1.0), kHuge);
    } else if (reduces_by({"*"})) {
      if (combines) values.kind = std::max(values.kind, Kind::Integer);
      values.bound = std::max(values.bound, values.kind == Kind::Float ? 8 : kHuge);
    } else if (reduces_by({"argmax", "argmin"})) {
      values = {Kind::Integer, DType::I64, count_ + 8};
    } else if (reduces_by({"max", "min"}) && may_hold_identity()) {
      values.wild = values.kind == Kind::Float;
      if (values.kind == Kind::Integer) values.bound = kHuge;
    }
    if (reduces_by({"mean", "logsumexp"})) {
      values = {Kind::Float, values.dtype, values.bound + 20, kRough,
                values.wild || may_hold_identity()};
    }
    error_body_ =
        fmt::format("({} + {} * eps * {})", body().error_or_zero(), roundings, body().size());
    if (reduces_by({"logsumexp", "*", "argmax", "argmin"})) {
      error_body_ = fmt::format("(8 * {} + {} * eps)", error_body_,
                                300 + (reduces_by({"logsumexp"}) ? 0 : 8 * count_));
    }
    const bool rounds = reduces_by({"mean", "logsumexp"}) || (combines && reduces_by({"+", "*"}));
    if (values.kind == Kind::Float && rounds && !values.fit()) value.error = "_";
    return value;
  }

  bool may_hold_identity() const {
    const auto is_bare = [](const Subscript& part) {
      return part.is_affine && part.uses.bare != 0;
    };
    return statement_.filter || count_ == 0 || repeated_ != 0 ||
           !std::ranges::all_of(statement_.target, is_bare);
  }

  /// Also sets `error_finaliser_`, in which `_` is the reduced value's error.
  Term finalised(const Term& value) {
    Indices free = statement_.indices;
    std::erase_if(free, [&](const Index& x) { return (x.bit & stands_bare_ & ~repeated_) == 0; });
    const ExpressionMaker maker{draft_, free};
    const Term other = tamed(maker.exact(value.values.kind, 0));
    Term result = value;
    if (dice_.percent(55)) {
      result = dice_.percent(70) ? value + other : value * other;
      error_finaliser_ = fmt::format("2 * ({0} + eps) * (1 + {1})", error_finaliser_, other.size());
    }
    if (dice_.percent(20)) result = choice(maker.condition(0), result, other);
    if (dice_.percent(25) && result.is_exact()) {
      result = cast(result, draft_.random_dtype(std::min(draft_.usual_kind(), value.values.kind)));
    } else if (dice_.percent(40) && result.values.kind == Kind::Float) {
      result = smooth(dice_.pick({"tanh({0})", "sigmoid({0})"}), result);
      error_finaliser_ += " + 8 * eps";
    } else if (dice_.percent(60)) {
      result = piecewise(dice_.pick({"relu({0})", "-{0}"}), result);
    }
    return finalised_as(result);
  }

  Term masked(const Term& value) {
    const Term hidden = literal(-HUGE_VAL, Kind::Float);
    return finalised_as(choice(*statement_.mask, value * literal(0.25, Kind::Float), hidden));
  }

  Term finalised_as(Term result) {
    finaliser_ = result.text;
    uses_ = uses_ | result.uses;
    return result;
  }

  /// An axis whose size depends on data is of no use to later statements, so only the last makes
  /// one.
  bool can_make_axis(const Subscript& subscript) const {
    return subscript.is_affine || (!subscript.has_edges && statement_.is_last &&
                                   subscript.axis.first >= draft_.result.base);
  }

  Variable& choose_target(const Term& value) {
    const bool in_place =
        statement_.existing != nullptr || dice_.percent(statement_.percent_in_place) ||
        !std::ranges::all_of(statement_.target,
                             [&](const Subscript& part) { return can_make_axis(part); });
    if (!in_place) {
      return draft_.variables.emplace_back(
          Variable{fmt::format("T{}", draft_.variables.size()), axes_of(statement_.target)});
    }
    assignment_ = dice_.pick({"=", "=", "+=", "+=", "-="});
    if (statement_.existing != nullptr) return *statement_.existing;
    const Kind kind = std::max(value.values.kind, draft_.usual_kind());
    return draft_.add_input(draft_.random_dtype(kind), axes_of(statement_.target), true);
  }

  void restrict_inputs(const Term& value) {
    const bool regroups = uses_.multiplies && reduces_by({"+", "mean"}) && count_ != 1;
    if (regroups || (uses_.multiplies && !value.is_exact())) draft_.allows_infinity = false;
    if (uses_.multiplies && uses_.pads) draft_.allows_nan = draft_.allows_infinity = false;
  }

  /// Updates what is known of the target. Returns whether its elements may differ afterwards.
  bool store(const Term& value, Variable& target) const {
    if (target.input) target.input->written = true;
    const Term old{"old", target.values, {}, target.inexact ? "_" : ""};
    Term now = value;
    if (assignment_ != ":=") now = assignment_ == "=" ? piecewise("", old, value) : old + value;
    const DType dtype = assignment_ == ":=" ? value.values.dtype : target.values.dtype;
    const Kind kind = assignment_ == ":=" ? value.values.kind : target.values.kind;
    target.values = kind_of(dtype) == kind ? stored_as(now.values, dtype) : now.values;
    target.values.kind = kind;
    return !now.is_exact();
  }

  void bound_error(Variable& target, const std::string& written) {
    std::string& text = draft_.result.error_text;
    if (assignment_ != ":=" && !target.inexact) {
      text += fmt::format("e_{0}[...] := f64(isnan({0}[...])) * 0\n", target.name);
    }
    const char* assignment = assignment_ == ":=" ? " :=" : " +=";
    text += line(error_reducer_, "e_" + written + assignment, error_body_, error_finaliser_, ~0U);
    text += "\n";
    target.inexact = true;
  }

  void bound_rounding(const Variable& target) {
    const auto [relative, absolute] = spacing_of(target.values.dtype);
    draft_.result.error_text += fmt::format("e_{0}[...] += {1} * {2} + {3}\n", target.name,
                                            relative, Term{target.name + "[...]"}.size(), absolute);
  }

  std::string line(const std::string& reducer, const std::string& start, const std::string& body,
                   const std::string& finaliser, IndexSet stated) const {
    std::string text = (reducer == "+" ? "" : "(" + reducer + ") ") + start + " " + body;
    if (statement_.filter) text += " if " + statement_.filter->text;
    if (!finaliser.empty()) text += " |> " + finaliser;
    std::string ranges;
    for (const auto& [name, range, bit] : statement_.indices) {
      if ((bit & stated & (uses_.indices | target_.indices)) == 0) continue;
      ranges += fmt::format("{}{} in {}:{}", ranges.empty() ? "" : ", ", name, range.first,
                            range.last() + 1 - draft_.result.base);
    }
    if (!ranges.empty()) text += " (" + ranges + ")";
    return statement_.padding.empty() ? text : text + " pad=" + statement_.padding;
  }

  Draft& draft_;
  Dice& dice_;
  Statement statement_;
  /// Of the target's subscripts, and of the rest.
  Uses target_;
  Uses uses_;
  IndexSet stands_bare_ = 0;
  IndexSet repeated_ = 0;
  IndexSet reduced_ = 0;
  bool scatters_ = false;
  /// The most points that meet in one element.
  double count_ = 0;
  std::string assignment_ = ":=";
  std::string finaliser_;
  std::string error_reducer_ = "max";
  std::string error_body_;
  std::string error_finaliser_ = "(_ >= 0 ? _ : 0)";
};

}  // namespace

Variable& emit(Draft& draft, Statement statement) {
  return Writer(draft, std::move(statement)).write();
}

std::string random_reducer(Draft& draft) {
  return draft.dice.pick({"+", "+", "+", "+", "+", "*", "max", "max", "min", "min", "&", "|",
                          "mean", "logsumexp", "argmax", "argmin"});
}

}  // namespace ricci::test
