// The devices that the one body of tests runs on.
#pragma once

#include <gtest/gtest.h>

#include <string>
#include <vector>

namespace ricci::test {

/// Those that RICCI_TEST_DEVICES lists, with commas. The default is `cpu` and `reference`.
std::vector<std::string> tested_devices();
/// Of those, all but `reference`.
std::vector<std::string> planned_devices();
/// Of those, the ones whose memory is the host's, and the others.
std::vector<std::string> host_devices();
std::vector<std::string> gpu_devices();

/// As a part of a test's name, which may hold only letters, digits and `_`.
std::string as_test_name(std::string text);

/// In tests/data, or in the folder that RICCI_TEST_DATA names.
std::string data_file(const std::string& name);

}  // namespace ricci::test

/// Declares a suite whose tests run once on each of `devices`.
#define SUITE_ON(devices, suite, Fixture)                       \
  class suite : public Fixture {};                              \
  GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(suite);         \
  INSTANTIATE_TEST_SUITE_P(, suite, testing::ValuesIn(devices), \
                           [](const auto& test) { return ricci::test::as_test_name(test.param); })
