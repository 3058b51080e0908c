// What a GPU does in ways of its own for the layers of a network, against `cpu`.
#include "devices/samples.hpp"

namespace ricci::test {
namespace {

using testing::HasSubstr;

class BesideCpu : public OnDevice {
 protected:
  /// Gives the plan.
  std::string compare(const Formula& formula, std::vector<Argument> arguments) const {
    std::vector<Argument> moved = arguments;
    for (Argument& each : moved) each.value = std::get<Tensor>(each.value).to(device);
    const Tensors expected = formula.run(arguments);
    const Tensors results = formula.run(moved);
    for (std::size_t n = 0; n < expected.size(); ++n)
      EXPECT_TRUE(agree(results[n], expected[n])) << formula.outputs()[n];
    return formula.explain(moved);
  }
};
SUITE_ON(gpu_devices(), Layers, BesideCpu);

TEST_P(Layers, StatisticsThatAreResultsComeWithTheirRows) {
  const Formula rows(
      "(max) m[b,i] := x[b,i,j]; s[b,i] := (x[b,i,j] - m[b,i]); y[b,i,j] := x[b,i,j] * m[b,i] + "
      "s[b,i]",
      {.outputs = {"y", "m", "s"}});
  std::string plans;
  for (const Shape& shape : {Shape{3, 67, 264}, Shape{1, 2001, 7}, Shape{2, 2, 3001}})
    plans += compare(rows, {{"x", whole_numbers(shape, -90, 90)}});
  EXPECT_THAT(plans, HasSubstr("for each group, and stored"));
}

TEST_P(Layers, AStatisticIsWholeThoughItsFirstReaderNeedsAPart) {
  const Tensor x = whole_numbers({130, 96}, -9, 9);
  for (const char* reader : {"y[i,j] := x[i,j] - s[i] (i in 0:50)", "y[i,j] := x[2i,j] - s[2i]",
                             "y[i,j] := x[i+1,j] - s[i+1]", "y[i,j] := x[i,j] - s[0]",
                             "y[i,j] := x[i,j] - s[pad(i-1)] (i in 0:130)"}) {
    SCOPED_TRACE(reader);
    compare(Formula(std::string("s[i] := x[i,j]; ") + reader, {.outputs = {"y", "s"}}), {{"x", x}});
  }
}

TEST_P(Layers, ProductsOfTheLibraryGetTheirFinalisers) {
  if (!GetParam().starts_with("cuda")) GTEST_SKIP() << "only CUDA has such a library";
  for (const DType dtype : {F32, BF16}) {
    const Tensor x = whole_numbers({200, 2104}, -1, 2, dtype);
    const Tensor w = whole_numbers({328, 2104}, -1, 2, dtype);
    EXPECT_THAT(compare(Formula("y[i,j] := x[i,k] * w[j,k] |> f32(_)"), {{"x", x}, {"w", w}}),
                HasSubstr("by cuBLAS"));
    compare(Formula("y[j,i] := x[i,k] * w[j,k] |> relu(_ + w[j,0])"), {{"x", x}, {"w", w}});
    compare(Formula("y[i,j] += x[i,k] * w[j,k]"),
            {{"y", whole_numbers({200, 328}, -5, 5, dtype)}, {"x", x}, {"w", w}});

    x.index({Slice{}, 7}).fill(0);
    w.index({Slice{5, 300, 37}, 7}).fill(kInf);
    for (const char* finaliser : {"", " |> _ * 2 - x[i,1]"}) {
      compare(Formula(std::string("y[i,j] := times(x[i,k], w[j,k])") + finaliser),
              {{"x", x}, {"w", w}});
    }
  }
}

TEST_P(Layers, AttentionsGradientsInBf16AreCloseToThoseInF32) {
  const auto gradients = [](DType dtype, const Device& device) {
    const auto sample = [&](int seed) {
      return random::normal(random::key(seed), {1, 2, 72, 32})
          .astype(BF16)
          .astype(dtype)
          .to(device);
    };
    const auto attend = [](const Tensors& in) {
      return Tensors{
          nn::functional::scaled_dot_product_attention(in[0], in[1], in[2], {.is_causal = true})};
    };
    return vjp(attend, Tensors{sample(0), sample(1), sample(2)}).pullback({sample(3)});
  };
  const Tensors expected = gradients(F32, Device("cpu"));
  const Tensors results = gradients(BF16, device);
  for (std::size_t n = 0; n < expected.size(); ++n)
    EXPECT_TRUE(agree(results[n].astype(F32), expected[n], 0x1p-7)) << n;
}

}  // namespace
}  // namespace ricci::test
