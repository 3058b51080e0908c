#include "ir/bind.hpp"

#include <utility>

#include "ir/binder/scope.hpp"
#include "ir/binder/statement.hpp"

namespace ricci::ir {

Program bind(const notation::Formula& formula, std::span<const ArgumentInfo> arguments,
             const BindOptions& options) {
  binder::Scope scope(formula, arguments, options);
  try {
    for (const notation::Statement& statement : formula.statements) {
      binder::bind_statement(scope, statement);
    }
  } catch (const binder::Scope::Unmeasured&) {
    return std::move(scope).incomplete_program();
  }
  return std::move(scope).complete_program();
}

}  // namespace ricci::ir
