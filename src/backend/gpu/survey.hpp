// What the printer must know of a whole kernel before it writes a line.
#pragma once

#include <map>
#include <vector>

#include "backend/gpu/source.hpp"

namespace ricci::backend::gpu {

struct BufferUse {
  /// That of its first access.
  loop::Element element = loop::Element::F32;
  bool has_other_elements = false;
  bool is_written = false;
  bool has_vectors = false;
};

struct Survey {
  std::map<int, BufferUse> buffers = {};
  int parameters = 0;
  std::vector<ScalarWord> scalars = {};
  bool has_f16 = false;
  bool has_f64 = false;
  bool exchanges = false;
  bool calls_warp_functions = false;
  /// Whether threads pass values to each other through buffers.
  bool orders_buffers = false;
  /// Per instruction: whether it is a sum or product that depends on no data and leads only to
  /// offsets. These cannot overflow where it matters, and a compiler that knows so moves their
  /// constants into the addresses.
  std::vector<char> is_addressing = {};
};

/// A kernel that no GPU can run is an InternalError.
Survey survey(const loop::Kernel& kernel);

}  // namespace ricci::backend::gpu
