// The axes of a tensor of matrices that come before the last two.
#pragma once

#include "ricci/tensor.hpp"

namespace ricci {

inline Shape batch_of(const Tensor& matrices) {
  return {matrices.shape().begin(), matrices.shape().end() - 2};
}

inline Tensor with_batch(const Tensor& matrices, Shape batch) {
  batch.insert(batch.end(), matrices.shape().end() - 2, matrices.shape().end());
  return matrices.broadcast_to(batch);
}

}  // namespace ricci
