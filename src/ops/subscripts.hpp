// Pieces of formula text, for ops whose subscripts depend on their arguments.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace ricci::ops {

using Subscripts = std::vector<std::string>;

/// The index of an axis: "i0", "i1" and so on.
inline std::string index_name(int axis) { return 'i' + std::to_string(axis); }

/// "x[i,j]", or "x" for no subscripts.
inline std::string access(std::string_view tensor, const Subscripts& subscripts) {
  std::string text(tensor);
  if (subscripts.empty()) return text;
  text += '[';
  for (const std::string& subscript : subscripts) text.append(subscript).push_back(',');
  text.back() = ']';
  return text;
}

}  // namespace ricci::ops
