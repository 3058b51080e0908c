// One plan for many lengths. A kernel takes its sizes as arguments, so the plan of a long program
// serves shorter ones too, down to the length that its tiles and pieces need. Planning three
// lengths in a row shows how each argument follows the length.
#pragma once

#include <memory>
#include <string>

#include "runtime/execute/building.hpp"

namespace ricci::runtime {

/// Null until programs of this `form` have come with a few lengths, and for most that are not
/// `ir::is_uniform`. Only the CPU's plans are shared.
std::shared_ptr<const BuiltPlan> plan_of_any_length(const ir::Program& program,
                                                    const std::string& form, const Dims& sizes,
                                                    backend::Device& device);

}  // namespace ricci::runtime
