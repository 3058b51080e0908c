// Reads the machine code that RICCI_DEBUG=4 prints.
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <sstream>

#include "backend/cpu/harness.hpp"

namespace ricci::harness {
namespace {

using loop::Element;
using loop::Value;

constexpr int kRows = 6;

/// Sums of products, in as many registers as the target has, with strides that are parameters.
loop::Kernel tile(int columns) {
  loop::Builder builder(host_target());
  const loop::Type vector = {Element::F32, host_target().vector_bytes / 4};
  const Value a_stride = builder.parameter(0);
  const Value b_stride = builder.parameter(0);
  std::vector<Value> sums(static_cast<std::size_t>(kRows) * columns);
  for (Value& sum : sums) sum = builder.variable(builder.real(0, vector));
  repeat(builder, 0, [&](Value k) {
    std::vector<Value> b(columns);
    for (int j = 0; j < columns; ++j)
      b[j] = builder.load(1, vector, k * b_stride + j * vector.lanes);
    for (int i = 0; i < kRows; ++i) {
      const Value a = builder.load(0, {Element::F32, 1}, a_stride * i + k);
      for (int j = 0; j < columns; ++j) {
        const Value sum = sums[i * columns + j];
        builder.set(sum, fma(a, b[j], builder.get(sum)));
      }
    }
  });
  for (int i = 0; i < std::ssize(sums); ++i) {
    builder.store(2, builder.integer(i) * vector.lanes, builder.get(sums[i]));
  }
  return builder.finish().kernel;
}

/// The instructions from the label before the first multiply-add to the jump after it.
std::vector<std::string> hot_loop(const loop::Kernel& kernel) {
  setenv("RICCI_DEBUG", "4", 1);
  testing::internal::CaptureStderr();
  backend::cpu_device()->compile(kernel);
  std::istringstream text(testing::internal::GetCapturedStderr());
  unsetenv("RICCI_DEBUG");

  std::vector<std::string> lines;
  bool is_hot = false;
  for (std::string line; std::getline(text, line);) {
    if (!line.starts_with("\t#")) lines.push_back(line);
    if (line.ends_with(':')) lines.clear();
    is_hot = is_hot || line.starts_with("\tvfmadd");
    if (is_hot && line.starts_with("\tj")) break;
  }
  return lines;
}

TEST(Assembly, ATilesLoopHoldsOnlyItsLoadsAndMultiplyAdds) {
  if (host_target().vector_bytes < 32 || !host_target().has_fma) GTEST_SKIP() << "needs x86's FMA";
  const int columns = host_target().vector_registers == 32 ? 4 : 2;
  const std::vector<std::string> lines = hot_loop(tile(columns));
  const auto count = [&](const char* word) {
    return std::ranges::count_if(lines,
                                 [&](const auto& line) { return line.find(word) != line.npos; });
  };
  SCOPED_TRACE(testing::PrintToString(lines));
  EXPECT_EQ(count("vfmadd"), kRows * columns);
  EXPECT_EQ(count("%rsp"), 0);
  // Two additions, a comparison and a jump keep the loop going.
  EXPECT_LE(std::ssize(lines), kRows * columns + kRows + columns + 4);
}

}  // namespace
}  // namespace ricci::harness
