#include "ir/bind.hpp"

#include <algorithm>
#include <utility>

#include "ir/binder/recurrence.hpp"
#include "ir/binder/scope.hpp"
#include "ir/binder/statement.hpp"

namespace ricci::ir {

Program bind(const notation::Formula& formula, std::span<const ArgumentInfo> arguments,
             const BindOptions& options) {
  binder::Scope scope(formula, arguments, options);
  try {
    for (std::span rest(formula.statements); !rest.empty();) {
      const std::size_t count = count_recurrence(scope, rest);
      count > 0 ? bind_recurrence(scope, rest.first(count)) : bind_statement(scope, rest.front());
      rest = rest.subspan(std::max<std::size_t>(count, 1));
    }
  } catch (const binder::Scope::Unmeasured&) {
    return std::move(scope).incomplete_program();
  }
  return std::move(scope).complete_program();
}

}  // namespace ricci::ir
