// The copy of a box of a stored tensor into shared memory.
#pragma once

#include "plan/gpu/emit/thread_values.hpp"

namespace ricci::plan::gpu {

/// The threads take the elements in turn, whatever the shape of the box, so that none idles.
void emit_window(const StageFacts& facts);

}  // namespace ricci::plan::gpu
