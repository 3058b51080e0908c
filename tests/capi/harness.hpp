// Handles of the C interface that free themselves, beside the tensors of C++.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <deque>
#include <ricci/ricci.hpp>
#include <string>

#include "ricci.h"

namespace ricci::test {

/// The message, or "" where all is well.
inline std::string refusal(ricci_status status) {
  EXPECT_TRUE(status == RICCI_OK || status == RICCI_REFUSED) << ricci_last_error();
  return status == RICCI_OK ? "" : ricci_last_error();
}

#define EXPECT_OK(call) EXPECT_EQ(refusal(call), "")
#define EXPECT_REFUSED(call, part) EXPECT_THAT(refusal(call), testing::HasSubstr(part))

class CInterface : public testing::Test {
 protected:
  ~CInterface() override {
    for (ricci_tensor* handle : handles_) ricci_tensor_free(handle);
  }

  /// Holds null.
  ricci_tensor** place() { return &handles_.emplace_back(); }

  ricci_tensor* handle_of(const Tensor& tensor) {
    ricci_tensor** made = place();
    EXPECT_OK(ricci_tensor_from_dlpack_versioned(nullptr, to_dlpack_versioned(tensor), made));
    return *made;
  }

  std::vector<ricci_tensor*> handles_of(const Tensors& tensors) {
    std::vector<ricci_tensor*> all;
    for (const Tensor& tensor : tensors) all.push_back(handle_of(tensor));
    return all;
  }

  static Tensor tensor_of(const ricci_tensor* handle) {
    DLManagedTensorVersioned* managed = nullptr;
    EXPECT_OK(ricci_tensor_to_dlpack_versioned(handle, &managed));
    return from_dlpack(managed);
  }

  static void expect_same(const ricci_tensor* handle, const Tensor& expected) {
    const Tensor actual = tensor_of(handle);
    EXPECT_EQ(actual.shape(), expected.shape());
    EXPECT_EQ(actual.dtype(), expected.dtype());
    EXPECT_THAT(actual.to_vector<double>(),
                testing::Pointwise(testing::DoubleNear(1e-12), expected.to_vector<double>()));
  }

  Tensor noise(const Shape& shape) {
    return random::normal(random::key(++seed_), shape, DType::F64);
  }

 private:
  std::deque<ricci_tensor*> handles_;
  std::int64_t seed_ = 0;
};

template <typename Struct>
Struct sized() {
  Struct zeros = {};
  zeros.size = sizeof(Struct);
  return zeros;
}

}  // namespace ricci::test
