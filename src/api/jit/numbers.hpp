// Numbers among the arguments of a function that `jit` traces, which each call has anew.
#pragma once

#include <functional>
#include <string_view>

#include "ricci/tensor.hpp"

namespace ricci::capture {

/// Each call hands `check` its value of the number. For an argument, that is ahead of all kernels.
void check_in_each_call(const Tensor& number, std::function<void(Number)> check);

/// Refuses each call whose value of the number the type cannot hold.
void require_holds_in_each_call(std::string_view op, DType dtype, const Tensor& number);

}  // namespace ricci::capture
