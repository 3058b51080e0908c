// Any formula over any arguments is either refused, or parses, binds and prints.
// The first line holds the base and the arguments, and the rest is the formula:
//
//   0; A f32 3 0 4 -1; n int 2; s float 0; k key 0
//   y[i] := A[i,j] * s |> _ + n * uniform(k)
//
// A tensor has a size and an origin for each axis.
#include <deque>
#include <sstream>

#include "core/views.hpp"
#include "ir/bind.hpp"
#include "ir/print.hpp"
#include "notation/parse.hpp"
#include "ricci/error.hpp"

namespace ricci {
namespace {

Layout read_layout(std::istream& words) {
  Dims shape;
  Dims origin;
  for (std::int64_t size = 0, first = 0; words >> size >> first;) {
    shape.push_back(size);
    origin.push_back(first);
  }
  return views::with_origin(dense_layout(shape), origin);
}

ir::ArgumentInfo read_argument(std::istream& words, std::string& name) {
  std::string type;
  words >> name >> type;
  if (type != "int" && type != "float" && type != "key") {
    return {.name = name, .dtype = parse_dtype(type), .layout = read_layout(words)};
  }
  std::int64_t value = 0;
  words >> value;
  return {.name = name,
          .number = type == "int" ? Number(value) : static_cast<double>(value),
          .is_integer = type == "key"};
}

void bind(const std::string& header, std::string_view text) {
  const auto formula = notation::parse(text);
  const std::string output = notation::target_names(*formula).back();

  std::istringstream parts(header);
  std::string part;
  std::getline(parts, part, ';');
  const int base = part == "1" ? 1 : 0;
  std::deque<std::string> names;
  std::vector<ir::ArgumentInfo> arguments;
  while (std::getline(parts, part, ';')) {
    std::istringstream words(part);
    arguments.push_back(read_argument(words, names.emplace_back()));
  }
  ir::describe(ir::bind(*formula, arguments, {.base = base, .outputs = {&output, 1}}));
}

}  // namespace
}  // namespace ricci

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view input(reinterpret_cast<const char*>(data), size);
  const std::size_t line_end = input.find('\n');
  if (line_end == input.npos) return -1;
  try {
    ricci::bind(std::string(input.substr(0, line_end)), input.substr(line_end + 1));
  } catch (const ricci::Error&) {
    // A refusal is a right answer.
  }
  return 0;
}
