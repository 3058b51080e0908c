// The formulas behind the library's own ops. They all go by position.
#pragma once

#include <initializer_list>
#include <span>
#include <string>
#include <string_view>

#include "core/lazy.hpp"
#include "ricci/error.hpp"
#include "ricci/formula.hpp"

namespace ricci {

Formula formula_by_position(std::string_view text);

/// Passes on a formula's refusal in the name of `op`, whose caller has never seen the formula.
[[noreturn]] void refuse_as(std::string_view op, const Error& error);

/// Calls `formula`, and refuses as `op`.
Tensor run_op(std::string_view op, const Formula& formula, std::span<const Argument> arguments);

/// As above, for text that is put together at run time. The last few hundred stay parsed.
Tensor run_op(std::string_view op, const std::string& text, std::span<const Argument> arguments);
Tensor run_op(std::string_view op, const std::string& text,
              std::initializer_list<Argument> arguments);

/// A formula with fixed text, parsed on its first call. Declare it `static constinit`.
class OpFormula {
 public:
  constexpr OpFormula(std::string_view op, std::string_view text) : op_(op), text_(text) {}

  Tensor operator()(std::initializer_list<Argument> arguments) const {
    return run_op(op_, formula_.get([this] { return formula_by_position(text_); }), arguments);
  }

 private:
  std::string_view op_;
  std::string_view text_;
  Lazy<const Formula> formula_;
};

inline Operand to_operand(Number number) {
  return std::visit([](auto value) { return Operand(value); }, number);
}

}  // namespace ricci
