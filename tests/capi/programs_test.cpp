// Whole functions, scans and sorts through the C interface.
#include <array>

#include "capi/harness.hpp"

namespace ricci::test {
namespace {

/// The running sum of `x` times a number.
struct ScaledSum {
  ScaledSum() { EXPECT_OK(ricci_formula_new("y[i] := s * x[i]", nullptr, &scale)); }
  ~ScaledSum() {
    ricci_tensor_free(output);
    ricci_formula_free(scale);
  }
  ScaledSum(const ScaledSum&) = delete;
  ScaledSum& operator=(const ScaledSum&) = delete;

  static ricci_status body(void* user_data, ricci_tensor* const* inputs,
                           ricci_tensor* const** outputs, int32_t* count) {
    auto& self = *static_cast<ScaledSum*>(user_data);
    ++self.runs;
    auto form = sized<ricci_array>();
    EXPECT_OK(ricci_tensor_layout(inputs[0], &form));
    if (form.ndim != 1) return RICCI_REFUSED;
    const std::array<ricci_argument, 2> arguments = {
        {{"x", inputs[0], 0, 0, 0}, {"s", inputs[1], 0, 0, 0}}};
    ricci_tensor* scaled = nullptr;
    EXPECT_OK(ricci_formula_run(self.scale, arguments.data(), 2, &scaled, 1));
    EXPECT_OK(ricci_cumsum(scaled, 0, &self.output));
    ricci_tensor_free(scaled);
    *outputs = &self.output;
    *count = 1;
    return RICCI_OK;
  }

  ricci_formula* scale = nullptr;
  ricci_tensor* output = nullptr;
  int runs = 0;
};

TEST_F(CInterface, JitTracesItsBodyOnceAndReadsNewValues) {
  ricci_jit* jit = nullptr;
  EXPECT_OK(ricci_jit_new(&jit));
  ScaledSum function;
  ricci_tensor* const* results = nullptr;
  int32_t count = 0;
  const auto call = [&](const Tensor& x, double factor) {
    const std::array<ricci_argument, 2> inputs = {
        {{nullptr, handle_of(x), 0, 0, 0}, {nullptr, nullptr, RICCI_F64, 0, factor}}};
    return ricci_jit_call(jit, ScaledSum::body, &function, inputs.data(), 2, &results, &count);
  };
  for (const double factor : {2.0, -3.0}) {
    const Tensor x = noise({5});
    ASSERT_EQ(refusal(call(x, factor)), "");
    ASSERT_EQ(count, 1);
    expect_same(*place() = results[0], cumsum(x * factor, 0));
  }
  EXPECT_EQ(function.runs, 1);
  EXPECT_REFUSED(call(noise({2, 2}), 1), "the body failed");
  EXPECT_REFUSED(ricci_jit_call(jit, nullptr, nullptr, nullptr, 0, &results, &count), "null");
  ricci_jit_free(jit);
}

TEST_F(CInterface, ScansAndSortsAreThoseOfCpp) {
  const Tensor x = noise({3, 4});
  ricci_tensor** products = place();
  EXPECT_OK(ricci_cumprod(handle_of(x), 1, products));
  expect_same(*products, cumprod(x, 1));
  ricci_tensor** indices = place();
  EXPECT_OK(ricci_sort(handle_of(x), 0, 1, nullptr, indices));
  expect_same(*indices, argsort(x, 0, true));
  EXPECT_REFUSED(ricci_cumsum(handle_of(x), 2, place()), "axis");
}

}  // namespace
}  // namespace ricci::test
