// The arguments of a formula whose text is put together at run time.
#pragma once

#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "ops/subscripts.hpp"
#include "ricci/formula.hpp"

namespace ricci::nn {

using Words = ops::Subscripts;

/// "size2" for "size" and axis 2.
std::string numbered(std::string_view name, int axis);
/// "i0", "i1" and so on.
Words numbered_run(std::string_view name, int count);
/// The words that are not empty, with `separator` between them.
std::string joined(const Words& words, std::string_view separator);
/// " if a && b", or nothing for no conditions.
std::string filter_of(const Words& conditions);

class Script {
 public:
  explicit Script(std::string_view op) : op_(op) {}
  Script(const Script&) = delete;
  Script& operator=(const Script&) = delete;

  /// Returns the name. Sizes go here and not into the text, so that one text serves many shapes.
  const std::string& bind(std::string name, Operand value);

  /// A short size as a literal, which kernels may be specialised to, or else a name for it.
  std::string size(std::int64_t value);

  /// Passes only the arguments that `text` names.
  Tensor run(const std::string& text) const;

 private:
  std::string_view op_;
  std::deque<std::string> names_;
  std::vector<Argument> arguments_;
};

}  // namespace ricci::nn
