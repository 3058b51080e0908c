#include "ops/built_formula.hpp"

#include <fmt/format.h>

#include <fmt/ranges.h>
#include <cctype>
#include <set>
#include <utility>

#include "api/op_formula.hpp"
#include "core/lazy.hpp"
#include "runtime/execute/bounded_cache.hpp"

namespace ricci {
namespace {

constexpr std::size_t kCachedFormulas = 256;

using Words = std::set<std::string, std::less<>>;

Words words_of(const std::string& text) {
  Words words;
  std::string word;
  for (const char letter : text + ' ') {
    if (std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_') {
      word += letter;
    } else {
      words.insert(std::exchange(word, {}));
    }
  }
  return words;
}

}  // namespace

struct BuiltFormula::Parsed {
  Formula formula;
  Words words;
};

BuiltFormula::BuiltFormula(std::string_view op, const std::string& text,
                           const std::vector<std::string>& outputs)
    : op_(op) {
  using Cache = runtime::BoundedCache<Parsed>;
  static constinit Lazy<Cache> cache;
  std::string key = text;
  for (const std::string& output : outputs) key.append("#").append(output);
  parsed_ = cache.get([] { return Cache(kCachedFormulas); }).get(key, [&] {
    const Formula formula(text, {.outputs = outputs, .ignore_origins = true});
    return std::make_shared<Parsed>(Parsed{formula, words_of(text)});
  });
}

Tensors BuiltFormula::run(std::span<const Argument> offered) const {
  std::vector<Argument> arguments;
  arguments.reserve(offered.size());
  for (const Argument& argument : offered) {
    if (parsed_->words.contains(argument.name)) arguments.push_back(argument);
  }
  try {
    return parsed_->formula.run(arguments);
  } catch (const Error& error) {
    refuse_as(op_, error);
  }
}

std::string cast(DType dtype, std::string_view value) {
  return fmt::format("{}({})", to_string(dtype), value);
}

std::string listed(const Subscripts& subscripts) {
  return fmt::format("{}", fmt::join(subscripts, ","));
}

Subscripts indices_for(int rank) {
  Subscripts indices;
  for (int axis = 0; axis < rank; ++axis) indices.push_back(ops::index_name(axis));
  return indices;
}

}  // namespace ricci
