// Roots of unity, and other tables that depend on a length alone.
#pragma once

#include <functional>
#include <string_view>

#include "ricci/tensor.hpp"

namespace ricci::fft {

/// What `make` gives on the CPU, in the type and on the device of `like`. Recent tables are kept.
Tensor table(std::string_view name, const Shape& sizes, const Tensor& like,
             const std::function<Tensor()>& make);

/// `exp(-2πi·j·k / length)` at `[k, j]`, as `c128`.
Tensor roots(std::int64_t rows, std::int64_t columns, std::int64_t length);

}  // namespace ricci::fft
