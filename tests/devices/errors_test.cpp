// Each of these is a clear error, after which the tensors and the device are as they were.
#include "api/harness.hpp"

namespace ricci::test {
namespace {

class ErrorTest : public OnDevice {
 protected:
  void TearDown() override {
    EXPECT_THAT(x, Is(F32, {3}, {1, 2, 3}));
    EXPECT_THAT(x + x, Is(F32, {3}, {2, 4, 6}));
  }

  const Tensor x = list({1, 2, 3});
};

SUITE_ON(tested_devices(), Errors, ErrorTest);

TEST_P(Errors, MixedDevicesAreNamedWithTheWayOut) {
  const Tensor stranger = x.to(other_device);
  reset_stats();
  EXPECT_REFUSED(Formula("x[i] += other[i]")({{"x", x}, {"other", stranger}}),
                 "other is on " + other_device.name(), "x is on " + device.name(), "to(");
  EXPECT_REFUSED(Formula("y := x[i]", {.device = other_device})({{"x", x}}), device.name(),
                 other_device.name());
  EXPECT_EQ(stats().bytes_transferred, 0);
  EXPECT_THAT(stranger, Is(x));
}

TEST_P(Errors, AnAbsentDeviceSaysWhyOrWhichThereAre) {
  for (const auto& [name, reason] : absent_devices()) {
    EXPECT_REFUSED(x.to(name), name, reason.substr(0, reason.find('\n')));
  }
  const std::string kind = device.name().substr(0, device.name().find(':'));
  EXPECT_REFUSED(x.to(kind + ":99"), kind + ":99", device.name());
}

TEST_P(Errors, ATypeIsRefusedExactlyWhereTheDeviceLacksIt) {
  const std::function<Tensor()> makers[] = {
      [&] { return x.astype(F64); },
      [&] { return x.to("cpu").astype(F64).to(device); },
      [&] { return arange(1, 4, 1, F64, device); },
      [&] { return Formula("y[i] := f64(x[i])")({{"x", x}}); },
  };
  for (const auto& maker : makers) {
    if (has_f64) {
      EXPECT_THAT(maker(), Is(F64, {3}, {1, 2, 3}));
    } else {
      EXPECT_REFUSED(maker(), "f64", device.name());
    }
  }
  if (has_f64) return;
  EXPECT_REFUSED(Formula("x[i] = f32(f64(x[i]) / 3)")({{"x", x}}), "f64", device.name());
}

TEST_P(Errors, ASubscriptThatDataSendsOutOfBoundsWritesNothing) {
  const Tensor places = zeros({5000}, I32, device);
  for (const int stray : {3, -1}) {
    places.index({4321}).fill(stray);
    const std::string subscript = "subscript " + std::to_string(stray);
    EXPECT_REFUSED(Formula("y[n] := x[k[n]]")({{"x", x}, {"k", places}}), subscript, "of x");
    EXPECT_REFUSED(Formula("x[k[n]] += 1")({{"x", x}, {"k", places}}), subscript, "of x");
  }
  places.index({4321}).fill(2);
  EXPECT_THAT(Formula("y := x[k[n]]")({{"x", x}, {"k", places}}), Is(F32, {}, {5002}));
}

TEST_P(Errors, AStepWithAStraySubscriptChangesNoOlderTensor) {
  const Tensor weights = ones({4}, F32, device);
  const Tensor places = list({0, 7, 1}, I64);
  const auto step = [&] {
    const Tensor picked = Formula("y := w[k[n]]")({{"w", weights}, {"k", places}});
    Formula("w[i] += 1 + y")({{"w", weights}, {"y", picked}});
    weights.index({0}).fill(5);
  };
  EXPECT_REFUSED(step(), "subscript 7");
  EXPECT_THAT(weights, Is(F32, {4}, {1, 1, 1, 1}));
  places.index({1}).fill(3);
  step();
  EXPECT_THAT(weights, Is(F32, {4}, {5, 5, 5, 5}));
}

TEST_P(Errors, TheFirstStraySubscriptIsRaisedOnceByAnyRead) {
  const Formula pick("y := x[k[n]]");
  const auto work = [&] {
    for (const double place : {1, 9, -4}) pick({{"x", x}, {"k", list({place}, I64)}});
    return sum(x).item<float>();
  };
  EXPECT_THAT(work, testing::ThrowsMessage<Error>(testing::HasSubstr("subscript 9")));
  EXPECT_NO_THROW(device.synchronize());
}

TEST_P(Errors, ExhaustedMemoryWritesNothing) {
  EXPECT_REFUSED(empty({1LL << 46}, F32, device), "out of memory", device.name());
  const Formula large("y[i, j] := x[i] + j (j in 0:2^44); x[i] = 0", {.outputs = {"y"}});
  EXPECT_REFUSED(large({{"x", x}}), "out of memory", device.name());
}

}  // namespace
}  // namespace ricci::test
