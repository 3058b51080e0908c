#include <array>

#include "adapt/checks.hpp"
#include "ricci/adapt/span.hpp"
#include "ricci/adapt/vector.hpp"

namespace ricci::test {
namespace {

using testing::ElementsAre;

static_assert(!Adapted<std::vector<Tensor>> && !Adapted<std::span<const Argument>>);

TEST(Vector, IsAnArgumentAndATarget) {
  std::vector<float> y = {10, 20};
  const std::vector<int> x = {1, 2, 3};
  EXPECT_EQ(Tensor(y).data(), y.data());
  Formula("y[i] += x[i+a]^2 (a in 0:2)")({{"y", y}, {"x", x}});
  EXPECT_THAT(y, ElementsAre(15, 33));
  EXPECT_EQ(sum(x).item<int>(), 6);
  EXPECT_THAT(values(Tensor(y) - y), ElementsAre(0, 0));
  EXPECT_THAT(Tensor(std::vector<double>()).shape(), ElementsAre(0));
}

TEST(Vector, IsReadOnlyIfConst) {
  const std::vector<float> x = {1};
  EXPECT_EQ(Tensor(x).data(), x.data());
  EXPECT_THAT([&] { Formula("x[i] += 1")({{"x", x}}); }, refuses("read-only"));
}

TEST(Vector, IsMovedAndKeptIfTemporary) {
  std::vector<float> x = {1, 2, 3};
  const float* address = x.data();
  const Tensor reversed = Tensor(std::move(x)).flip();
  x = {7, 7, 7};
  EXPECT_EQ(reversed.data(), address + 2);
  EXPECT_THAT(values(reversed), ElementsAre(3, 2, 1));
}

TEST(Vector, OfBoolsIsAReadOnlyCopy) {
  std::vector<bool> mask = {true, false, true};
  const Tensor tensor = mask;
  EXPECT_EQ(tensor.dtype(), DType::Bool);
  EXPECT_TRUE(tensor.read_only());
  EXPECT_THAT(values(tensor), ElementsAre(1, 0, 1));
}

TEST(Span, IsWritableUnlessItsElementsAreConst) {
  std::array<std::int16_t, 4> x = {1, 2, 3, 4};
  const std::span<std::int16_t, 2> middle = std::span(x).subspan<1, 2>();
  Formula("x[i] = x[end - i]")({{"x", middle}});
  EXPECT_THAT(x, ElementsAre(1, 3, 2, 4));
  const Tensor whole = std::span<const std::int16_t>(x);
  EXPECT_EQ(whole.data(), x.data());
  EXPECT_TRUE(whole.read_only());
}

TEST(Span, SharesAContiguousTensor) {
  const Tensor rows = counting(3, 2).index({Slice{.start = 1}});
  const std::span<float> span = as_span<float>(rows);
  EXPECT_THAT(span, ElementsAre(2, 3, 4, 5));
  EXPECT_EQ(Tensor(span).data(), rows.data());
}

TEST(Span, RefusesWhatItCannotShare) {
  const std::vector<float> constant = {1};
  const Tensor read_only = constant;
  const Tensor transposed = counting(2, 3).transpose();
  EXPECT_THAT([&] { as_span<float>(transposed); }, refuses("(3, 2) with strides (1, 3)"));
  EXPECT_THAT([&] { as_span<const int>(read_only); }, refuses("the view holds i32"));
  EXPECT_THAT([&] { as_span<float>(read_only); }, refuses("read-only"));
  EXPECT_EQ(as_span<const float>(read_only).data(), constant.data());
}

TEST(Operators, KeepATemporaryForTheGradient) {
  const auto product = [](const Tensors& x) {
    return Tensors{std::vector<float>{2, 3} * (x[0] * std::vector<float>{5, 7})};
  };
  const Vjp both = vjp(product, {ones({2})});
  const std::vector<std::vector<float>> successors(4, std::vector<float>(2, -1));
  EXPECT_THAT(both.pullback({ones({2})})[0].to_vector<float>(), testing::ElementsAre(10, 21));
}

}  // namespace
}  // namespace ricci::test
