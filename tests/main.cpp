#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>

int main(int argc, char** argv) {
  // Tests count the kernels that they compile, and leave nothing in the user's cache.
  setenv("RICCI_CACHE_DIR", "", 0);
  testing::InitGoogleMock(&argc, argv);
  return RUN_ALL_TESTS();
}
