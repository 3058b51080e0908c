// Where keys and their draws live, and what a new key costs.
#include "api/harness.hpp"

namespace ricci::test {
namespace {

using Integers = std::vector<std::int64_t>;
using Sampler = std::function<Tensor(const Tensor& key, const std::optional<Device>& device)>;

SUITE_ON_EVERY_DEVICE(Keys);

std::vector<Sampler> samplers() {
  return {
      [](const auto& key, const auto& on) {
        return random::uniform(key, {5, 7}, F32, -2.5, 0.1, on);
      },
      [](const auto& key, const auto& on) { return random::uniform(key, {35}, F16, 0.0, 1.0, on); },
      [](const auto& key, const auto& on) { return random::bernoulli(key, 0.3, Shape{35}, on); },
      [](const auto& key, const auto& on) { return random::bits(key, {35}, U32, on); },
      [](const auto& key, const auto& on) { return random::randint(key, {35}, -5, 1000, I32, on); },
      [](const auto& key, const auto& on) {
        return random::randint(key, {35}, kMinInt, kMaxInt / 2, I64, on);
      },
  };
}

std::vector<Sampler> rounded_samplers() {
  return {
      [](const auto& key, const auto& on) { return random::normal(key, {35}, F32, on); },
      [](const auto& key, const auto& on) { return random::gumbel(key, {35}, F32, on); },
      [](const auto& key, const auto& on) { return random::exponential(key, {35}, F32, on); },
      [](const auto& key, const auto& on) {
        return random::truncated_normal(key, -1, 0.5, Shape{35}, F32, on);
      },
      [](const auto& key, const auto& on) {
        return random::truncated_normal(key, -kInf, -7, Shape{35}, F32, on);
      },
  };
}

TEST_P(Keys, GiveTheSameValuesOnEveryDeviceWithNoTransfer) {
  const Tensor key = random::key(7);
  for (const auto& [all, tolerance] : {std::pair(samplers(), 0.0), {rounded_samplers(), 2e-6}}) {
    for (const Sampler& sample : all) {
      reset_stats();
      const Tensor values = sample(key, device);
      EXPECT_EQ(stats().bytes_transferred, 0);
      EXPECT_EQ(values.device(), device);
      EXPECT_THAT(values, Is(sample(key, "reference"), tolerance));
    }
  }
}

TEST_P(Keys, OnADeviceStayThereAndDrawThere) {
  const Tensor on_host = random::fold_in(random::split(random::key(-3), {2, 3}).index({1, 2}), 9);
  reset_stats();
  const Tensor key =
      random::fold_in(random::split(random::key(-3, device), {2, 3}).index({1, 2}), 9);
  const Tensor values = random::uniform(key, {9});
  EXPECT_EQ(stats().bytes_transferred, 0);
  EXPECT_EQ(values.device(), device);
  EXPECT_EQ(key.item<std::int64_t>(), on_host.item<std::int64_t>());
  EXPECT_THAT(values, Is(random::uniform(on_host, {9})));
}

TEST_P(Keys, ThatAreNewCompileNothing) {
  const Formula dropout("y[i] := uniform(key) < 0.5 ? 0 : x[i]");
  const Tensor x = iota({40});
  for (Tensor key : {random::key(0), random::key(0, device)}) {
    for (int step = 0; step < 4; ++step) {
      if (step == 1) reset_stats();
      key = random::fold_in(random::split(key).index({0}), step * 1000003);
      grad([&](const Tensors& in) { return sum(dropout({{"x", in[0]}, {"key", key}})); })({x});
    }
    EXPECT_EQ(stats().kernels_compiled, 0);
    EXPECT_EQ(stats().bytes_transferred, 0);
  }
  EXPECT_EQ(dropout.explain({{"x", x}, {"key", 1}}),
            dropout.explain({{"x", x}, {"key", random::key(2)}}));
}

TEST_P(Keys, KeepEveryBitOnTheWayToAKernel) {
  // As floats, these are -0, infinity, a signalling and a quiet NaN, and a subnormal.
  const Formula formula("y := philox(key, 0) * 0 + key", {.device = device});
  for (const std::int64_t seed : Integers{kMinInt, 0x7FF0000000000000, 0x7FF0000000000001, -1, 1}) {
    EXPECT_EQ(formula({{"key", random::key(seed)}}).item<std::int64_t>(), seed);
    EXPECT_EQ(formula({{"key", seed}}).item<std::int64_t>(), seed);
  }
}

TEST_P(Keys, MayBeReadFromABatchOrChangedInPlace) {
  const Tensor keys = random::split(random::key(5, device), 2);
  const Tensor rows = Formula("y[b,i] := uniform(keys[b]) (i in 0:3)")({{"keys", keys}});
  EXPECT_THAT(rows.index({1}), Is(random::uniform(keys.index({1}), {2, 3}).index({1})));

  const Tensor key = random::key(5, device);
  const Tensor drawn = Formula("key = philox(key, -1); y := uniform(key)")({{"key", key}});
  EXPECT_EQ(key.item<std::int64_t>(), keys.index({0}).item<std::int64_t>());
  EXPECT_THAT(drawn, Is(random::uniform(key)));
}

TEST_P(Keys, OnAnotherDeviceThanCpuMoveOnlyWhenAsked) {
  if (device == Device()) return;
  const Tensor key = random::key(0, device);
  EXPECT_REFUSED(random::normal(key, {2}, F32, "cpu"), "normal: key is on " + device.name(),
                 "key.to(\"cpu\")");
  EXPECT_REFUSED(Formula("y[i] := x[i] * uniform(key)")({{"x", ones({2})}, {"key", key}}),
                 "key.to(\"cpu\")");
  EXPECT_REFUSED(random::bernoulli(random::key(0), iota({2}), {}, "cpu"), "bernoulli: p is on",
                 "p.to(\"cpu\")");
}

TEST(HostKeys, SplitAndFoldInWithNoLaunch) {
  reset_stats();
  const Tensor key = random::fold_in(random::split(random::key(1), 1000).index({999}), 3);
  EXPECT_EQ(stats().launches, 0);
  EXPECT_EQ(key.shape(), Shape{});
}

TEST(ManyDraws, StayBelowOneAndFinite) {
  const Formula ends(
      "u[i] := uniform(key) (i in 0:10^8); z[i] := abs(normal(key)) (i in 0:10^8)\n"
      "(max) greatest := u[i]; (max) farthest := z[i]",
      {.outputs = {"greatest", "farthest"}});
  const Tensors found = ends.run({{"key", random::key(0)}});
  // The extreme draws do occur among so many.
  EXPECT_EQ(found[0].item<double>(), 1 - 0x1p-24);
  EXPECT_NEAR(found[1].item<double>(), 5.41998, 1e-4);
}

}  // namespace
}  // namespace ricci::test
