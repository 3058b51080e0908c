#pragma once

#include <memory>

#include "core/layout.hpp"
#include "ricci/tensor.hpp"
#include "runtime/storage.hpp"

namespace ricci {

struct Tensor::Impl {
  std::shared_ptr<runtime::Storage> storage;
  DType dtype = DType::F32;
  Layout layout;
};

inline Tensor make_tensor(std::shared_ptr<runtime::Storage> storage, DType dtype, Layout layout) {
  return Tensor(std::make_shared<const Tensor::Impl>(
      Tensor::Impl{std::move(storage), dtype, std::move(layout)}));
}

}  // namespace ricci
