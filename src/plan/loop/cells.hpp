// Holds the elements of a small memory in variables, and so in registers. A value then reaches its
// next reader at once, where a store and a load would take longer than the arithmetic around them.
#pragma once

#include <cstdint>
#include <map>
#include <optional>

#include "plan/loop/transcribe.hpp"

namespace ricci::loop {

class Cells {
 public:
  explicit Cells(std::int64_t bytes) : bytes_(bytes) {}

  /// To be shown every transfer of the memory, in a first writing of the kernel.
  void survey(const Transfer& transfer);
  /// Whether they are few, and every transfer names its own by constants.
  bool can_hold() const { return is_possible_; }

  /// Makes the variables, with the content of `buffer` if there is one.
  void open(Builder& builder, std::optional<int> buffer);
  /// In the place of `write`.
  Value write(const Transfer& transfer) const;
  /// Stores those that some transfer sets.
  void close(Builder& builder, int buffer) const;

 private:
  struct Cell {
    bool is_written = false;
    Value variable;
  };

  std::int64_t bytes_;
  Element element_ = Element::F32;
  /// By offset.
  std::map<std::int64_t, Cell> cells_;
  bool is_possible_ = true;
};

}  // namespace ricci::loop
