// Random formulas, layouts and sizes: a device must agree with `reference`, and with itself on any
// number of threads. Their gradients must also agree with finite differences.
//
// RICCI_TEST_CASES sets how many cases run in all, and RICCI_TEST_SEED the first seed of each
// family. RICCI_TEST_SHOW=1 prints each case before it runs.
#include <fmt/core.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <exception>

#include "devices/choice.hpp"
#include "formula/random/derivatives.hpp"
#include "formula/random/families.hpp"

namespace ricci::test {
namespace {

constexpr std::uint64_t kDefaultCases = 221;
constexpr int kMostFailures = 3;

std::uint64_t setting(const char* name, std::uint64_t otherwise) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::strtoull(text, nullptr, 10) : otherwise;
}

/// Prints `report` should a kernel touch a guard page, or the process die in another way.
class LastWords {
 public:
  explicit LastWords(const std::string& report) {
    report_ = report;
    for (const int signal : kSignals) std::signal(signal, say);
  }
  ~LastWords() {
    for (const int signal : kSignals) std::signal(signal, SIG_DFL);
  }
  LastWords(const LastWords&) = delete;
  LastWords& operator=(const LastWords&) = delete;

 private:
  static void say(int signal) {
    [[maybe_unused]] const auto written = write(STDERR_FILENO, report_.data(), report_.size());
    std::signal(signal, SIG_DFL);
    std::raise(signal);
  }

  static constexpr int kSignals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTERM};
  static inline std::string_view report_;
};

std::string test_name(const std::string& device, const Family& family) {
  return as_test_name(device + "_" + family.name);
}

std::string how_to_rerun(const std::string& device, const Family& family, std::uint64_t seed) {
  std::string command = fmt::format("RICCI_TEST_DEVICES={} ", device);
  for (const char* name : {"RICCI_CPU", "RICCI_TINY_CACHES", "RICCI_CUDA_LIBRARY",
                           "RICCI_NVRTC_LIBRARY", "RICCI_METAL_LIBRARY", "RICCI_OBJC_LIBRARY"}) {
    if (const char* value = std::getenv(name)) command += fmt::format("{}={} ", name, value);
  }
  return fmt::format("{}RICCI_TEST_SEED={} RICCI_TEST_CASES=1 property_test --gtest_filter='*/{}'",
                     command, seed, test_name(device, family));
}

using Check = std::string (*)(const Case&, const Device&);

std::string fault_in(const Case& example, const Device& device, Check check) {
  try {
    return check(example, device);
  } catch (const std::exception& error) {
    return error.what();
  }
}

/// A device, and the number of a family.
using Choice = std::tuple<std::string, std::size_t>;

/// Runs one in `thinning` of the cases.
void run_family(const Choice& choice, Check check, std::uint64_t thinning) {
  const auto& [name, number] = choice;
  const Device device(name);
  const Family& family = families()[number];
  const std::uint64_t first = setting("RICCI_TEST_SEED", 1);
  const std::uint64_t count = std::max<std::uint64_t>(
      setting("RICCI_TEST_CASES", kDefaultCases) / families().size() / thinning, 1);
  int failures = 0;
  for (std::uint64_t seed = first; seed - first < count && failures < kMostFailures; ++seed) {
    const Case example = generate(family, seed, device.supports(DType::F64));
    const std::string report =
        fmt::format("\n{}\n  rerun: {}\n", describe(example), how_to_rerun(name, family, seed));
    if (setting("RICCI_TEST_SHOW", 0) != 0) fmt::print(stderr, "{}", report);
    const LastWords last_words(report);
    const std::string fault = fault_in(example, device, check);
    EXPECT_TRUE(fault.empty()) << fault << report;
    if (!fault.empty()) ++failures;
  }
}

class RandomFormulas : public testing::TestWithParam<Choice> {};
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(RandomFormulas);

TEST_P(RandomFormulas, AgreeWithTheReference) { run_family(GetParam(), compare_devices, 1); }

TEST_P(RandomFormulas, HaveTheRightDerivatives) { run_family(GetParam(), check_derivatives, 4); }

INSTANTIATE_TEST_SUITE_P(, RandomFormulas,
                         testing::Combine(testing::ValuesIn(planned_devices()),
                                          testing::Range<std::size_t>(0, families().size())),
                         [](const auto& test) {
                           return test_name(std::get<0>(test.param),
                                            families()[std::get<1>(test.param)]);
                         });

}  // namespace
}  // namespace ricci::test
