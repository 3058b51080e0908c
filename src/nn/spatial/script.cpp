#include "nn/spatial/script.hpp"

#include <utility>

#include "ops/built_formula.hpp"

namespace ricci::nn {
std::string numbered(std::string_view name, int axis) {
  return std::string(name) + std::to_string(axis);
}

Words numbered_run(std::string_view name, int count) {
  Words words;
  for (int axis = 0; axis < count; ++axis) words.push_back(numbered(name, axis));
  return words;
}

std::string joined(const Words& words, std::string_view separator) {
  std::string text;
  for (const std::string& word : words) {
    if (!word.empty()) text.append(text.empty() ? "" : separator).append(word);
  }
  return text;
}

std::string filter_of(const Words& conditions) {
  const std::string all = joined(conditions, " && ");
  return all.empty() ? all : " if " + all;
}

const std::string& Script::bind(std::string name, Operand value) {
  arguments_.push_back({names_.emplace_back(std::move(name)), std::move(value)});
  return names_.back();
}

std::string Script::size(std::int64_t value) {
  constexpr std::int64_t kLongestLiteral = 16;
  if (value <= kLongestLiteral) return std::to_string(value);
  return bind(numbered("count", static_cast<int>(arguments_.size())), value);
}

Tensor Script::run(const std::string& text) const {
  return BuiltFormula(op_, text).run(arguments_).front();
}

}  // namespace ricci::nn
