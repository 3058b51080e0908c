// The numbers that a launch supplies, so that one kernel serves many sizes.
#pragma once

#include <cstdint>
#include <map>

#include "plan/loop/builder.hpp"

namespace ricci::plan {

using loop::Value;

class Arguments {
 public:
  explicit Arguments(const Target& target) : builder_(target) {}

  loop::Builder& builder() { return builder_; }

  /// A constant if it is small, and else an argument. `source` is where the value is kept: asking
  /// again for the same gives the same argument.
  Value number(const std::int64_t& source);
  Value number(std::int64_t&&) = delete;
  /// An argument whatever its value.
  Value argument(const void* source, std::int64_t value);

 private:
  loop::Builder builder_;
  std::map<const void*, Value> arguments_;
};

}  // namespace ricci::plan
