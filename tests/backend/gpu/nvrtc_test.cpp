// NVIDIA's own compiler takes the kernels, and keeps the benchmark's in registers, and makes of
// them the instructions that they were written for.
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <cstdio>
#include <filesystem>
#include <fstream>
#include <optional>
#include <set>

#include "backend/cuda/nvrtc.hpp"
#include "backend/gpu/operations.hpp"
#include "backend/gpu/source.hpp"
#include "backend/gpu/workloads.hpp"
#include "ricci/error.hpp"

namespace ricci::test {
namespace {

using backend::cuda::Compiled;
using backend::cuda::Nvrtc;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

constexpr const char* kDisassembler = NVIDIA_PACKAGES "/nvidia/cu13/bin/nvdisasm";
constexpr const char* kNoSpills = " 0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads";
constexpr const char* kWideLoad = R"(LDG(STS)?[.A-Z0-9]*\.128)";

class Compiling : public testing::TestWithParam<int> {
 protected:
  void SetUp() override {
    try {
      nvrtc_ = Nvrtc::find();
    } catch (const Error& error) {
      GTEST_SKIP() << error.what();
    }
  }

  /// The log has what ptxas says of the kernel.
  Compiled compile(const loop::Kernel& kernel, int argument_bytes = 4096) const {
    const std::string text =
        print_kernel(kernel, backend::gpu::Language::Cuda, argument_bytes).text;
    std::vector<std::string> options = {"--ptxas-options=-v"};
    // A cubin from the cache comes with no report.
    if (nvrtc_->major_version() >= 13) options.emplace_back("--no-cache");
    const Compiled compiled = nvrtc_->compile(text, GetParam(), options);
    EXPECT_FALSE(compiled.image.empty());
    return compiled;
  }

  /// Of all its kernels, none of which may spill. Empty where there is no disassembler.
  std::string listing_of(const Workload& workload) const {
    std::string listing;
    for (const plan::Step& step : plan_of(workload, target).steps) {
      const auto [image, log] = compile(kernel_of(step));
      EXPECT_THAT(log, HasSubstr(kNoSpills)) << workload.name;
      if (!std::filesystem::exists(kDisassembler)) continue;
      const std::string path = testing::TempDir() + "ricci-" + std::to_string(getpid()) + ".cubin";
      std::ofstream(path, std::ios::binary) << image;
      FILE* output = popen(("'" + std::string(kDisassembler) + "' -c " + path).c_str(), "r");
      for (int letter = 0; (letter = std::fgetc(output)) != EOF;)
        listing += static_cast<char>(letter);
      EXPECT_EQ(pclose(output), 0);
      std::filesystem::remove(path);
    }
    return listing;
  }

  plan::Target target = GetParam() == 75 ? t4() : GetParam() == 80 ? a100() : h100();

 private:
  std::optional<Nvrtc> nvrtc_;
};

INSTANTIATE_TEST_SUITE_P(, Compiling, testing::Values(75, 80, 90),
                         [](const auto& test) { return "sm_" + std::to_string(test.param); });

TEST_P(Compiling, EveryOperationSucceeds) {
  for (const loop::Element element : kStoredElements) {
    loop::Builder builder(target);
    write_operations(element, true, builder.task(), 1);
    loop::Kernel kernel = builder.finish().kernel;
    kernel.threads = 32;
    compile(kernel, is_float(element) ? 4096 : 32);
  }
}

TEST_P(Compiling, TheBenchmarkSpillsNothingAndLoadsSixteenBytes) {
  for (const Workload& workload : benchmark_workloads()) {
    const std::string listing = listing_of(workload);
    if (!listing.empty()) {
      EXPECT_THAT(listing, ContainsRegex(kWideLoad)) << workload.name;
    }
  }
}

TEST_P(Compiling, ProductsConvolutionsAndAttentionOfSixteenBitsUseTensorCores) {
  const DType dtype = GetParam() == 75 ? DType::F16 : DType::BF16;
  for (const Workload& workload :
       {product_layer(dtype, 8192), convolution(dtype, false), convolution(dtype, true),
        causal_attention(dtype, {8, 16, 2048, 64}), causal_attention(dtype, {8, 16, 2048, 128})}) {
    SCOPED_TRACE(workload.name);
    const std::string listing = listing_of(workload);
    if (listing.empty()) continue;
    EXPECT_THAT(listing, HasSubstr(GetParam() == 75 ? "HMMA.1688.F32" : "HMMA.16816.F32.BF16"));
    EXPECT_THAT(listing, HasSubstr("LDSM"));
    EXPECT_THAT(listing, ContainsRegex(kWideLoad));
  }
}

TEST_P(Compiling, F32UsesThemOnlyOnRequest) {
  for (const Workload& workload : {product_layer(DType::F32, 4096), convolution(DType::F32, false),
                                   causal_attention(DType::F32, {8, 16, 2048, 64})}) {
    SCOPED_TRACE(workload.name);
    target.allows_tf32 = false;
    const std::string listing = listing_of(workload);
    EXPECT_THAT(listing, Not(HasSubstr("HMMA")));
    target.allows_tf32 = true;
    if (GetParam() >= 80 && !listing.empty()) {
      EXPECT_THAT(listing_of(workload), HasSubstr("HMMA.1688.F32.TF32"));
    }
  }
}

TEST_P(Compiling, ASampleOfTheExamplesSucceeds) {
  std::set<std::string> seen;
  for (const Workload& workload : example_workloads(GetParam() / 5 - 9)) {
    SCOPED_TRACE(workload.name);
    for (const plan::Step& step : plan_of(workload, target).steps) {
      if (seen.insert(fingerprint(kernel_of(step))).second) compile(kernel_of(step));
    }
  }
  EXPECT_GT(seen.size(), 20);
}

}  // namespace
}  // namespace ricci::test
