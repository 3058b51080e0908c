// All that differs between the three languages. A `{}` stands for an operand.
#pragma once

#include <cstdint>
#include <limits>
#include <string_view>

#include "backend/gpu/source.hpp"

namespace ricci::backend::gpu {

struct Dialect {
  std::string_view header;
  /// Defines `from_f16` and `f16_from_f32`, which take and give the bits of a half.
  std::string_view f16_functions;
  /// These two come only in a kernel with doubles. The second defines `f16_from_f64`.
  std::string_view f64_header = {};
  std::string_view f16_from_f64 = {};

  /// What precedes the kernel's name, for `{}` threads.
  std::string_view entry;
  /// What follows that number in a kernel that wants registers for `{}` groups.
  std::string_view resident_groups = {};
  /// What follows argument number `{}`.
  std::string_view binding = {};
  std::string_view words_by_value;
  std::string_view words_in_buffer;
  /// What follows the name of the words where they are in a buffer.
  std::string_view member_in_buffer = "->";
  std::string_view further_arguments = {};

  std::string_view global_space;
  std::string_view shared_space;
  std::string_view shared_pointer_space = shared_space;
  std::string_view no_alias;
  /// Whether its compiler takes it for granted that no two arguments overlap.
  bool assumes_no_aliases = false;

  std::string_view group;
  std::string_view thread;
  std::string_view shared_barrier;
  std::string_view full_barrier;
  /// Whether a block that holds a barrier is followed by one. Otherwise LLVM may lead the path that
  /// skips the block into a later branch that divides the threads, which PoCL 3 compiles wrongly.
  bool waits_after_blocks = false;

  /// A vector of `{}` integers of 32 bits, which are the `{}`.
  std::string_view make_words;
  /// Above so many bytes, shared arrays are parts of one whose size the launch gives.
  std::int64_t most_declared_bytes = std::numeric_limits<std::int64_t>::max();

  /// The integer `{}` of the lane at distance `{}`.
  std::string_view exchange = {};
  /// In a kernel that exchanges, these follow the arguments and take the place of `thread`.
  std::string_view warp_arguments = {};
  std::string_view thread_by_warp = {};
  /// Defines what the instructions for matrices and for copying ahead call.
  std::string_view warp_functions = {};

  /// Of the C library's functions on floats.
  std::string_view single_suffix = {};
  std::string_view f32_to_bits;
  std::string_view f32_from_bits;
  std::string_view f64_to_bits = {};
  std::string_view f64_from_bits = {};

  bool has_f64() const { return !f64_to_bits.empty(); }
};

const Dialect& dialect_of(Language language);

}  // namespace ricci::backend::gpu
