// Spares a formula its binding where only a length is new, as when a cache grows token by token.
#pragma once

#include <functional>
#include <span>
#include <string>

#include "ir/program.hpp"
#include "ricci/formula.hpp"
#include "runtime/execute/lines.hpp"

namespace ricci {

/// For a formula that writes no argument, and whose text never asks for a size.
class BindingsByLength {
 public:
  /// `form` tells calls apart by all but the shapes and strides of their arguments.
  ir::Program get(const std::string& form, std::span<const Argument> arguments,
                  const std::function<ir::Program()>& bind) const;

 private:
  /// What three bindings have shown of how the program follows the length.
  struct Learnt {
    int bindings = 0;
    bool has_failed = false;
    std::int64_t first_length = 0;
    std::int64_t length = 0;
    ir::Program program = {};
    std::optional<runtime::Line> sizes = {};

    void learn(const ir::Program& bound, std::int64_t at);
  };

  mutable runtime::BoundedCache<runtime::Lines<Learnt>> forms_{16};
};

}  // namespace ricci
