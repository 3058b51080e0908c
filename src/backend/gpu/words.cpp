#include "backend/gpu/words.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "backend/gpu/expression.hpp"

namespace ricci::backend::gpu {
namespace {

using loop::Element;

int count_words(loop::Type type) { return type.lanes * bits_of(type.element) / 32; }

Element integer_like(Element element) {
  return bits_of(element) == 64 ? Element::I64 : Element::I32;
}

std::string made_of(const Dialect& dialect, const std::vector<std::string>& words) {
  if (words.size() == 1) return words[0];
  return fmt::format(fmt::runtime(dialect.make_words), words.size(), fmt::join(words, ", "));
}

}  // namespace

std::string words_type(loop::Type type) {
  return count_words(type) == 1 ? "int" : fmt::format("int{}", count_words(type));
}

std::vector<std::string> lanes_in_words(const Dialect& dialect, loop::Type type,
                                        const std::string& words) {
  const auto word = [&](int n) {
    return count_words(type) == 1 ? words : fmt::format("{}.{}", words, "xyzw"[n]);
  };
  const int bits = bits_of(type.element);
  std::vector<std::string> lanes;
  for (int at = 0; at < type.lanes * bits; at += bits) {
    std::string lane = word(at / 32);
    if (bits < 32) lane = fmt::format("(i{})((u32){} >> {})", bits, lane, at % 32);
    if (bits == 64)
      lane = fmt::format("(i64)((u64)(u32){} << 32 | (u32){})", word(at / 32 + 1), lane);
    lanes.push_back(is_float(type.element) && bits > 16
                        ? bitcast(dialect, integer_like(type.element), type.element, lane)
                        : lane);
  }
  return lanes;
}

std::string words_of_lanes(const Dialect& dialect, Element element,
                           std::span<const std::string> lanes) {
  const int bits = bits_of(element);
  std::vector<std::string> words;
  int at = 0;
  for (std::string lane : lanes) {
    if (is_float(element)) lane = bitcast(dialect, element, integer_like(element), lane);
    if (bits == 64) {
      words.insert(words.end(), {"(u32)" + lane, fmt::format("(u32)((u64){} >> 32)", lane)});
    } else if (at % 32 == 0) {
      words.push_back(fmt::format("(u{}){}", bits, lane));
    } else {
      words.back() += fmt::format(" | (u32)(u{}){} << {}", bits, lane, at % 32);
    }
    at += bits;
  }
  for (std::string& word : words) word = fmt::format("(i32)({})", word);
  return made_of(dialect, words);
}

std::string zero_words(const Dialect& dialect, loop::Type type) {
  return made_of(dialect, std::vector<std::string>(count_words(type), "0"));
}

}  // namespace ricci::backend::gpu
