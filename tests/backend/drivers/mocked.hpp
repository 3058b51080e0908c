// A test that runs on a mock driver, and can steer it.
#pragma once

#include <dlfcn.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <string>

#include "mocks/control.hpp"
#include "ricci/error.hpp"

namespace ricci::test {

/// Points the variables at the mock of "cuda" or "metal".
inline mock::Control& select_mock(const std::string& kind) {
  const std::string path = MOCK_FOLDER "/libmock_" + kind + ".so";
  setenv(kind == "cuda" ? "RICCI_CUDA_LIBRARY" : "RICCI_METAL_LIBRARY", path.c_str(), 1);
  setenv(kind == "cuda" ? "RICCI_NVRTC_LIBRARY" : "RICCI_OBJC_LIBRARY", path.c_str(), 1);
  if (kind == "cuda") setenv("RICCI_CUBLAS_LIBRARY", path.c_str(), 1);
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) throw std::runtime_error(dlerror());
  return *reinterpret_cast<mock::GetControl*>(dlsym(library, mock::kControlSymbol))();
}

class Mocked : public testing::Test {
 protected:
  explicit Mocked(const std::string& mocked) : kind(mocked), control(select_mock(mocked)) {
    settings = {.lists_misuses = true, .syntax_every = 1};
    control.calls.clear();
    control.misuses.clear();
    control.waits = 0;
    control.kernels_run = 0;
  }

  ~Mocked() override { EXPECT_THAT(control.misuses, testing::IsEmpty()); }

  /// The misuses so far, which then count as expected.
  std::string take_misuses() { return testing::PrintToString(std::exchange(control.misuses, {})); }

  const std::string kind;
  mock::Control& control;
  mock::Settings& settings = control.settings;
};

/// Matches a call that throws an Error with all of these in its message.
template <typename... Parts>
auto Refuses(const Parts&... parts) {
  return testing::ThrowsMessage<Error>(testing::AllOf(testing::HasSubstr(parts)...));
}

}  // namespace ricci::test

/// Declares a suite whose tests run on each mock.
#define SUITE_ON_EACH_MOCK(suite, base)                                        \
  class suite : public testing::WithParamInterface<std::string>, public base { \
   protected:                                                                  \
    suite() : base(GetParam()) {}                                              \
  };                                                                           \
  INSTANTIATE_TEST_SUITE_P(, suite, testing::Values("cuda", "metal"),          \
                           [](const auto& mocked) { return mocked.param; })
