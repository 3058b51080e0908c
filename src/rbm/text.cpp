#include "rbm/text.hpp"

#include <fmt/ranges.h>
#include <algorithm>
#include <cctype>
#include <set>
#include <sstream>
#include <unordered_map>

namespace ricci::rbm {
namespace {

struct Parsed {
  Formula formula;
  std::set<std::string, std::less<>> words;
};

Parsed parse(const std::string& brief) {
  std::string text;
  for (const char letter : brief) letter == '@' ? text += "[b,s,c]" : text += letter;
  Parsed parsed = {Formula(text, {.ignore_origins = true}), {}};
  std::ranges::replace_if(
      text, [](unsigned char letter) { return std::isalnum(letter) == 0; }, ' ');
  std::istringstream words(text);
  for (std::string word; words >> word;) parsed.words.insert(word);
  return parsed;
}

}  // namespace

Tensor run(const std::string& text, const Arguments& offered) {
  // One for each thread needs no lock, which a fork could leave taken.
  thread_local std::unordered_map<std::string, Parsed> known;
  auto found = known.find(text);
  if (found == known.end()) found = known.emplace(text, parse(text)).first;
  Arguments used = offered;
  std::erase_if(used,
                [&](const Argument& each) { return !found->second.words.contains(each.name); });
  return found->second.formula(used);
}

std::string spelled(const Shape& shape) {
  return fmt::format("({}{})", fmt::join(shape, ", "), shape.size() == 1 ? "," : "");
}

}  // namespace ricci::rbm
