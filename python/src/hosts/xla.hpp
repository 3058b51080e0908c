// The handler that runs a step for XLA's foreign function interface.
#pragma once

namespace ricci::python {

/// Each takes XLA's call frame, whose one attribute is the step's recipe, and gives an error or
/// null.
void* run_for_xla_on_cpu(void* frame) noexcept;
void* run_for_xla_on_cuda(void* frame) noexcept;

}  // namespace ricci::python
