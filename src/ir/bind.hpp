// Syntax to formula IR: resolves names, infers ranges and types, and refuses what is wrong.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ir/program.hpp"

namespace ricci::notation {
struct Formula;
}

namespace ricci::ir {

/// All that binding may know of an argument.
struct ArgumentInfo {
  std::string_view name;
  /// Set for a number. Only the kind of a float counts, since its value changes between launches.
  std::optional<Number> number = {};
  DType dtype = DType::F32;
  /// With offset 0.
  Layout layout = {};
  bool read_only = false;
  /// Marks a float whose 64 bits are really an integer, such as a key, whose value too may change.
  bool is_integer = false;
  int alias_group = -1;
  int alias_view = -1;
};

struct BindOptions {
  int base = 0;
  /// Never empty.
  std::span<const std::string> outputs;
  bool ignore_origins = false;
  /// The sizes that the incomplete programs before this one have measured.
  std::span<const std::int64_t> measured = {};
  /// The default float where no argument is a tensor of floats.
  bool prefers_f64 = false;
};

Program bind(const notation::Formula& formula, std::span<const ArgumentInfo> arguments,
             const BindOptions& options);

}  // namespace ricci::ir
