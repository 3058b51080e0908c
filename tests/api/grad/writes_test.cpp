// A write in place gives the right gradient or an error, and never a wrong number.
#include "api/harness.hpp"

namespace ricci::test {
namespace {

SUITE_ON_EVERY_DEVICE(Writes);

TEST_P(Writes, ToWhatAGradientNeedsAreRefusedByName) {
  const Formula product("y := x[i] * weight[i]");
  const Tensor weight = list({1, 2});
  const auto [outputs, pullback] =
      vjp([&](const Tensors& in) { return product.run({{"x", in[0]}, {"weight", weight}}); },
          {list({3, 4})});
  weight.flip().fill(0.0);
  EXPECT_REFUSED(pullback(outputs), "weight in `y := x[i] * weight[i]`", "overwritten");
}

SUITE_ON(host_devices(), BorrowedWrites, OnDevice);

TEST_P(BorrowedWrites, ThroughAnotherBorrowOfTheSameMemoryAreSeen) {
  std::vector<float> memory = {1, 2};
  const auto lend = [&] { return borrow(memory.data(), {std::ssize(memory)}, {.device = device}); };
  const auto loss = [&](const Tensor& x) {
    Tensor y = sum(x * lend());
    lend().fill(0.0);
    return y;
  };
  EXPECT_THAT(grad(loss)(list({3, 4})), Is(F32, {2}, {1, 2}));
  memory.assign(100000, 2);
  EXPECT_THAT(sum(grad(loss)(ones({100000}, F32, device))), Is(F32, {}, {200000}));
}

TEST_P(Writes, ToWhatNoGradientNeedsAreFree) {
  const auto loss = [](const Tensor& x) {
    const Tensor y = x * 2;
    Tensor total = sum(y);
    y.fill(0.0);
    return total + sum(y);
  };
  EXPECT_THAT(grad(loss)(list({3, 4})), Is(F32, {2}, {2, 2}));
}

TEST_P(Writes, ToATracedTensorKeepTheOldValuesThatTheyNeed) {
  const auto repeated = [](const Tensors& in) {
    for (int n = 0; n < 3; ++n) Formula("h[i] = sin(h[i]) * h[mod(i+1)]")({{"h", in[0]}});
    multiply_in_place(in[0], in[0]);
    add_in_place(in[0], in[0].flip());
    return in;
  };
  EXPECT_NO_THROW(check_gradients(repeated, {list({1, 2, 0.5}, wide)}, {.order = 2}));
}

TEST_P(Writes, OfTracedValuesMakeTheirTargetTraced) {
  const auto loss = [&](const Tensor& x) {
    const Tensor total = list({0, 0});
    for (int n = 0; n < 3; ++n) add_in_place(total, x * x);
    return sum(total.flip());
  };
  EXPECT_THAT(grad(loss)(list({1, 2})), Is(F32, {2}, {6, 12}));
}

TEST_P(Writes, ThroughViewsAreFollowed) {
  const auto slope = [&](const std::function<Tensor(const Tensor&)>& write) {
    return grad([&](const Tensor& x) { return sum(abs2(write(x))); })(list({1, 2}));
  };
  EXPECT_THAT(slope([](const Tensor& x) { return x.index({0}).fill(5.0), x; }),
              Is(F32, {2}, {0, 4}));
  const auto through_the_whole = [](const Tensor& x) {
    Tensor early = x.flip();
    add_in_place(x, 1.0);
    return early;
  };
  EXPECT_THAT(slope(through_the_whole), Is(F32, {2}, {4, 6}));
  const auto into_a_constant = [&](const Tensor& x) {
    Tensor rows = iota({2, 2});
    rows.index({0}).copy_from(x);
    return rows;
  };
  EXPECT_THAT(slope(into_a_constant), Is(F32, {2}, {2, 4}));
  const auto overlapping = [](const Tensor& x) {
    return Formula("a[i] = a[i] * 2; y[i] := b[i] * a[i]")({{"a", x}, {"b", x.flip()}});
  };
  EXPECT_REFUSED(slope(overlapping), "overlaps");
}

TEST_P(Writes, ThatAreRefusedLeaveTheGradientAsItWas) {
  const auto loss = [&](const Tensor& x) {
    Tensor y = sum(x * x);
    const Formula late("x[i] = 0; k[i] = k[i] + 5; z[i] := x[k[i]]");
    EXPECT_REFUSED(late({{"x", x}, {"k", list({0, 0}, I64)}}), "5");
    return y + sum(x);
  };
  EXPECT_THAT(grad(loss)(list({1, 2})), Is(F32, {2}, {3, 5}));
}

}  // namespace
}  // namespace ricci::test
