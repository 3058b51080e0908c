// A loop whose body runs once, for all steps together, on tensors with a hidden axis of the steps.
//
// What each step starts with is read before it has been computed, which is sound because the calls
// are only noted. The gradient is such a loop too, which goes the other way through the same nodes
// of the tape.
#pragma once

#include <functional>
#include <optional>

#include "api/vmap/hidden_axes.hpp"

namespace ricci::capture {

/// From what each step starts with to what it leaves. `steps` is the hidden axis.
using LoopBody = std::function<Tensors(const Tensors& carried, const runtime::Examples& steps)>;

/// Gives what the last step leaves. Absent, and nothing has happened, if the body does what only a
/// real loop can, such as reading values or changing state.
std::optional<Tensors> try_as_one_loop(const LoopBody& body, const Tensors& init,
                                       std::int64_t steps, bool is_reversed);

}  // namespace ricci::capture
