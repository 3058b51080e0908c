#pragma once

#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "ricci/ricci.hpp"

namespace ricci::test {

inline std::vector<double> values(const Tensor& tensor) { return tensor.to_vector<double>(); }

inline auto refuses(const std::string& part) {
  return testing::ThrowsMessage<Error>(testing::HasSubstr(part));
}

/// 0, 1, 2, ... as `f32`.
inline Tensor counting(std::int64_t rows, std::int64_t columns) {
  return Formula("y[i,j] := f32(n*i + j) (i in 0:m, j in 0:n)")({{"m", rows}, {"n", columns}});
}

}  // namespace ricci::test
