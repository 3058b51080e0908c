#include <cmath>

#include "api/harness.hpp"
#include "devices/cast.hpp"

namespace ricci::test {
namespace {

SUITE_ON_EVERY_DEVICE(Copies);

TEST_P(Copies, AreContiguousAndIndependentWhateverTheLayout) {
  for (const Shape& shape : {Shape{}, Shape{0, 3}, Shape{37}, Shape{3, 17, 19}}) {
    for (const Tensor& x : layouts_of(iota(shape))) {
      const Tensor copy = x.copy();
      EXPECT_THAT(copy, Is(iota(shape)));
      EXPECT_TRUE(copy.is_contiguous());
      EXPECT_EQ(copy.origin(), x.origin());
      copy.fill(-1);
      EXPECT_THAT(x, Is(iota(shape)));
    }
  }
}

TEST_P(Copies, KeepEveryTypeExactly) {
  for (const DType dtype : all_types()) {
    const Tensor x = list({0, 1, -1.5, 100, 1e18, -kInf, 6e-8, 1e-40, kNan}, dtype).flip();
    EXPECT_THAT(x.copy(), Is(x));
  }
  EXPECT_TRUE(std::signbit(list({-0.0}).copy().item<double>()));
  const std::vector<std::int64_t> ends = {kMinInt, kMaxInt, kMaxInt - 1};
  EXPECT_EQ(from_vector(ends, {3}, device).copy().to_vector<std::int64_t>(), ends);
}

TEST_P(Copies, AreMadeOnlyWhereNeeded) {
  const Tensor x = iota({2, 3});
  for (const Tensor& same : {x.contiguous(), x.astype(F32), x.to(device), asarray(x, F32, device),
                             asarray(x, {}, {}, Shape{1, 1})}) {
    EXPECT_TRUE(start_together(same, x));
  }
  EXPECT_EQ(x.transpose().contiguous().strides(), (Shape{2, 1}));
}

TEST_P(Copies, CastBetweenEveryPairOfTypesAsSingleNumbersDo) {
  const Values samples = {0,     -0.0,   1,   -1,   0.5, -2.9, 127.5, 255,  256,   2049,
                          65520, -40000, 3e9, -3e9, 5e9, 1e19, -1e19, kInf, -kInf, kNan};
  for (const DType from : all_types()) {
    const Tensor x = list(samples, from);
    std::vector<Number> held;
    for (std::int64_t n = 0; n < x.size(); ++n) held.push_back(x.index({n}).item());
    for (const DType to : all_types()) {
      EXPECT_THAT(x.astype(to), Is(cast_numbers(held, x.shape(), to)))
          << "from " << to_string(from);
    }
  }
}

TEST_P(Copies, CastToSixteenBitsWithOneRounding) {
  if (has_f64) {
    EXPECT_THAT(list({1 + 0x1p-11 + 0x1p-40}, F64).astype(F16), Is(F16, {1}, {1 + 0x1p-10}));
    EXPECT_THAT(list({1 + 0x1p-8 + 0x1p-40}, F64).astype(BF16), Is(BF16, {1}, {1 + 0x1p-7}));
  }
  EXPECT_THAT(list({257 * 0x1p30 + 1}, I64).astype(BF16), Is(BF16, {1}, {258 * 0x1p30}));
}

TEST_P(Copies, MoveAnyViewToAnotherDeviceAndCountTheBytes) {
  for (const Tensor& x : layouts_of(iota({2, 3}))) {
    reset_stats();
    const Tensor moved = x.to(other_device);
    EXPECT_EQ(stats().bytes_transferred, 24);
    EXPECT_EQ(moved.device(), other_device);
    EXPECT_EQ(moved.origin(), x.origin());
    EXPECT_THAT(moved, Is(x));
  }
  EXPECT_REFUSED(iota({1}).to("abacus"), "abacus", "cpu, reference");
}

TEST_P(Copies, ReachTheHostInRowMajorOrder) {
  const Tensor x = make(F32, {2, 2}, {0, 1.5, -2.5, 300}).transpose();
  EXPECT_THAT(x.to_vector<float>(), testing::ElementsAre(0, -2.5, 1.5, 300));
  EXPECT_THAT(x.to_vector<std::uint8_t>(), testing::ElementsAre(0, 0, 1, 255));
  EXPECT_THAT(x.to_vector<bool>(), testing::ElementsAre(false, true, true, true));
  EXPECT_TRUE(iota({0, 2}).to_vector<float>().empty());
  EXPECT_EQ(x.index({0, 1}).item(), Number(-2.5));
  EXPECT_EQ(x.index({1, 1}).item<std::int8_t>(), 127);
  EXPECT_REFUSED(x.item(), "item", "one element", "(2, 2)");
}

TEST_P(Copies, ComeFromTheHostInTheRightNumber) {
  EXPECT_THAT(from_vector<short>({1, -2}, {2, 1}, device), Is(I16, {2, 1}, {1, -2}));
  EXPECT_THAT(from_vector<bool>({true, false}, {2}, device), Is(Bool, {2}, {1, 0}));
  const std::vector<Number> numbers = {true, 2, 2.5};
  EXPECT_THAT(from_numbers(std::span(numbers).first(1), {}), Is(Bool, {}, {1}));
  EXPECT_THAT(from_numbers(std::span(numbers).first(2), {2}), Is(I64, {2}, {1, 2}));
  EXPECT_THAT(from_numbers(numbers, {3}), Is(F32, {3}, {1, 2, 2.5}));
  EXPECT_REFUSED(from_numbers(numbers, {2, 2}), "(2, 2)", "4 values", "3 were given");
  EXPECT_REFUSED(from_vector<float>({1}, {2}, device), "(2,)", "4 bytes were given");
}

TEST_P(Copies, IntoATensorBroadcastAndConvertTheSource) {
  const Tensor x = iota({2, 3});
  x.copy_from(make(I8, {1, 1, 3}, {7, 8, 9}).with_origin({1, 2, 3}));
  EXPECT_THAT(x, Is(F32, {2, 3}, {7, 8, 9, 7, 8, 9}));
  x.index({1, 1}).copy_from(make(wide, {}, {0.5}));
  x.index({0, 0}).fill(true);
  EXPECT_THAT(x, Is(F32, {2, 3}, {1, 8, 9, 7, 0.5, 9}));
}

TEST_P(Copies, IntoATensorThatAreRefusedWriteNothing) {
  const Tensor x = iota({2, 3}, I32);
  EXPECT_REFUSED(x.copy_from(iota({2}, I32)), "copy_from", "(2,)", "(2, 3)");
  EXPECT_REFUSED(x.copy_from(iota({3})), "copy_from", "f32", "i32", "cast");
  EXPECT_REFUSED(x.fill(0.5), "fill", "cast");
  EXPECT_REFUSED(x.copy_from(x.flip().to(other_device)), "copy_from", device.name(),
                 other_device.name(), "to(");
  EXPECT_REFUSED(x.broadcast_to({2, 2, 3}).fill(1), "fill", "overlap");
  EXPECT_REFUSED(x.windows(1, 2).fill(1), "fill", "overlap");
  EXPECT_THAT(x, Is(iota({2, 3}, I32)));
}

TEST_P(Copies, FillWithEveryBitOfTheValue) {
  if (has_f64) {
    EXPECT_EQ(full({}, 0.1, F64, device).item(), Number(0.1));
  }
  EXPECT_EQ(full({}, kMaxInt, I64, device).item(), Number(kMaxInt));
  EXPECT_EQ(full({}, kMinInt, I64, device).item(), Number(kMinInt));
}

}  // namespace
}  // namespace ricci::test
