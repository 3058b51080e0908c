// What all the code of one kernel shares: its arguments, and where each tensor lies.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "plan/codegen/arguments.hpp"
#include "plan/codegen/bounds.hpp"
#include "plan/cpu/nest.hpp"

namespace ricci::plan {

/// An element lies at `offset` plus its position times `strides`.
struct Place {
  int buffer = loop::kScratch;
  loop::Element element = loop::Element::F32;
  Value offset = {};
  std::vector<Value> strides = {};
  /// Whether elements are kept as they are computed, not as their type is stored.
  bool is_decoded = false;
  bool is_empty = false;
  /// What holds any offset into it.
  loop::Element offset_type = loop::Element::I64;
};

class Frame : public Arguments {
 public:
  Frame(const Nest& nest, const Target& target) : Arguments(target), nest_(nest) {}

  const Nest& nest() const { return nest_; }

  const Place& place(int tensor);
  /// Gives the stage's tensor scratch memory for `box`, until the current block of code ends.
  void hold(const Stage& stage, const Box& box);
  /// The same for a pack that is prepared, and so has its memory already.
  void find_panel(const Stage& pack, const Box& box);
  /// Scratch memory for so many elements. Gives the offset of the first.
  Value reserve(std::int64_t count, loop::Element element);

  /// For each buffer of the kernel, the program's.
  const std::vector<int>& buffers() const { return buffers_; }
  std::int64_t scratch_bytes() const { return scratch_bytes_; }

 private:
  const Nest& nest_;
  std::map<int, Place> places_;
  std::vector<int> buffers_;
  std::int64_t scratch_bytes_ = 0;
};

}  // namespace ricci::plan
