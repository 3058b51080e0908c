#include "api/op_formula.hpp"

#include <memory>

#include "core/check.hpp"
#include "notation/diagnostic.hpp"
#include "runtime/execute/bounded_cache.hpp"

namespace ricci {
namespace {

constexpr std::size_t kCachedFormulas = 256;

std::shared_ptr<const Formula> cached_formula(std::string_view op, const std::string& text) {
  using Cache = runtime::BoundedCache<Formula>;
  static constinit Lazy<Cache> formulas;
  Cache& cache = formulas.get([] { return Cache(kCachedFormulas); });
  try {
    return cache.get(text, [&] { return std::make_shared<Formula>(formula_by_position(text)); });
  } catch (const Error& error) {
    refuse_as(op, error);
  }
}

}  // namespace

void refuse_as(std::string_view op, const Error& error) {
  const std::string message = notation::without_echo(error.what());
  // The caller of an op cannot follow advice on its formula's subscripts.
  fail("{}: {}", op, message.substr(0, message.find("\n  to read 0 outside")));
}

Formula formula_by_position(std::string_view text) {
  return Formula(text, {.ignore_origins = true});
}

Tensor run_op(std::string_view op, const Formula& formula, std::span<const Argument> arguments) {
  try {
    return formula(arguments);
  } catch (const Error& error) {
    refuse_as(op, error);
  }
}

Tensor run_op(std::string_view op, const std::string& text, std::span<const Argument> arguments) {
  return run_op(op, *cached_formula(op, text), arguments);
}

Tensor run_op(std::string_view op, const std::string& text,
              std::initializer_list<Argument> arguments) {
  return run_op(op, text, std::span<const Argument>(arguments));
}

}  // namespace ricci
