#include "api/op_formula.hpp"

#include <list>
#include <mutex>
#include <optional>
#include <unordered_map>

#include "core/check.hpp"
#include "core/fork_safe_mutex.hpp"

namespace ricci {
namespace {

/// Formulas by their text. The one that has gone unused the longest makes room.
class FormulaCache {
 public:
  Formula get(const std::string& text) {
    if (std::optional<Formula> found = find(text)) return *std::move(found);
    Formula formula = formula_by_position(text);
    insert(text, formula);
    return formula;
  }

 private:
  struct Entry {
    std::string text;
    Formula formula;
  };

  static constexpr std::size_t kCapacity = 256;

  std::optional<Formula> find(const std::string& text) {
    const std::lock_guard lock(mutex_);
    const auto found = by_text_.find(text);
    if (found == by_text_.end()) return std::nullopt;
    entries_.splice(entries_.begin(), entries_, found->second);
    return found->second->formula;
  }

  void insert(const std::string& text, const Formula& formula) {
    // Destroying a formula frees its kernels, so what is left here goes after the lock does.
    std::list<Entry> outside = {{text, formula}};
    const std::lock_guard lock(mutex_);
    if (!by_text_.emplace(outside.front().text, outside.begin()).second) return;
    entries_.splice(entries_.begin(), outside);
    if (entries_.size() <= kCapacity) return;
    by_text_.erase(entries_.back().text);
    outside.splice(outside.begin(), entries_, std::prev(entries_.end()));
  }

  ForkSafeMutex mutex_;
  /// The most recently used comes first.
  std::list<Entry> entries_;
  std::unordered_map<std::string_view, std::list<Entry>::iterator> by_text_;
};

Formula cached_formula(std::string_view op, const std::string& text) {
  static constinit Lazy<FormulaCache> cache;
  try {
    return cache.get([] { return FormulaCache(); }).get(text);
  } catch (const Error& error) {
    fail("{}: {}", op, error.what());
  }
}

}  // namespace

Formula formula_by_position(std::string_view text) {
  return Formula(text, {.ignore_origins = true});
}

Tensor run_op(std::string_view op, const Formula& formula, std::span<const Argument> arguments) {
  try {
    return formula(arguments);
  } catch (const Error& error) {
    fail("{}: {}", op, error.what());
  }
}

Tensor run_op(std::string_view op, const std::string& text, std::span<const Argument> arguments) {
  return run_op(op, cached_formula(op, text), arguments);
}

Tensor run_op(std::string_view op, const std::string& text,
              std::initializer_list<Argument> arguments) {
  return run_op(op, text, std::span<const Argument>(arguments));
}

}  // namespace ricci
