#include <gtest/gtest.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <numeric>

#include "backend/cpu/harness.hpp"

namespace ricci::harness {
namespace {

using loop::Builder;
using loop::Element;
using loop::Type;
using loop::Value;
using Bytes = std::vector<std::uint8_t>;

/// Bytes that count up from 1, and end where any access would fault.
class Cliff {
 public:
  explicit Cliff(std::size_t size) : size_(size) {
    mprotect(start_ + page_, page_, PROT_NONE);
    std::iota(data(), data() + size, 1);
  }
  ~Cliff() { munmap(start_, 2 * page_); }
  Cliff(const Cliff&) = delete;
  Cliff& operator=(const Cliff&) = delete;

  std::uint8_t* data() const { return start_ + page_ - size_; }
  Bytes bytes() const { return {data(), data() + size_}; }

 private:
  std::size_t size_;
  std::size_t page_ = sysconf(_SC_PAGESIZE);
  std::uint8_t* start_ = static_cast<std::uint8_t*>(
      mmap(nullptr, 2 * page_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0));
};

class Access : public testing::TestWithParam<std::tuple<Element, int>> {
 protected:
  Value lanes_below(Value count) {
    return builder.iota({Element::I32, type.lanes}) < convert(count, Element::I32);
  }

  Type type = {get<0>(GetParam()), get<1>(GetParam())};
  std::size_t width = bits_of(type.element) / 8;
  Builder builder{host_target()};
};

TEST_P(Access, AMaskedLaneTouchesNothingAndLoadsZero) {
  const int count = 2 * type.lanes + type.lanes / 2;
  const Cliff from(count * width);
  const Cliff to(count * width);
  std::fill_n(to.data(), count * width, 0);
  Bytes loaded(width * 4 * type.lanes, 0xEE);
  repeat(builder, 4, [&](Value step) {
    const Value at = step * type.lanes;
    const Value mask = lanes_below(builder.parameter(count) - at);
    const Value value = builder.load(0, type, at, mask);
    builder.store(1, at, value, mask);
    builder.store(2, at, value);
  });
  run(builder, {from.data(), to.data(), loaded.data()});
  Bytes expected = from.bytes();
  EXPECT_EQ(to.bytes(), expected);
  expected.resize(loaded.size());
  EXPECT_EQ(loaded, expected);
}

TEST_P(Access, GathersAndScattersTakeNegativeOffsetsAndMasks) {
  const int count = std::max(type.lanes - 1, 1);
  const Cliff from(count * width);
  Bytes to(width * 2 * type.lanes);
  const Value mask = lanes_below(builder.parameter(count));
  const Value gathered =
      builder.load(0, type, builder.iota({Element::I32, type.lanes}) - count, mask);
  const Value places = builder.iota({Element::I64, type.lanes}) * builder.parameter(-2);
  builder.store(1, places + (2 * type.lanes - 1), gathered, mask);
  run(builder, {from.data() + count * width, to.data()});
  Bytes expected(to.size());
  for (int lane = 0; lane < count; ++lane) {
    std::copy_n(from.data() + lane * width, width, &expected[to.size() - (2 * lane + 1) * width]);
  }
  EXPECT_EQ(to, expected);
}

TEST_P(Access, AStreamedStoreTakesAnyAlignment) {
  const std::size_t stride = type.lanes + 1;
  const int count = 2 * type.lanes;
  const Cliff from(type.lanes * width);
  Bytes to(count * stride * width);
  const Value value = builder.load(0, type, builder.integer(0));
  repeat(builder, count, [&](Value step) {
    builder.prefetch(0, type.element, step * 4096);
    builder.stream_store(1, step * stride, value);
  });
  run(builder, {from.data(), to.data()});
  Bytes expected(to.size());
  for (int i = 0; i < count; ++i) std::ranges::copy(from.bytes(), &expected[i * stride * width]);
  EXPECT_EQ(to, expected);
}

TEST_P(Access, AShufflePicksLanesOfTwoValues) {
  const int count = 2 * type.lanes;
  const Cliff from(count * width);
  std::vector<int> pattern(type.lanes + 2);
  Bytes expected;
  for (int i = 0; i < std::ssize(pattern); ++i) {
    pattern[i] = (7 * i + 1) % count;
    std::copy_n(from.data() + pattern[i] * width, width, std::back_inserter(expected));
  }
  Bytes to(expected.size());
  const Value first = builder.load(0, type, builder.integer(0));
  const Value second = builder.load(0, type, builder.integer(type.lanes));
  builder.store(1, builder.integer(0), builder.shuffle(first, second, pattern));
  run(builder, {from.data(), to.data()});
  EXPECT_EQ(to, expected);
}

INSTANTIATE_TEST_SUITE_P(, Access,
                         testing::Combine(testing::Values(Element::I8, Element::F16, Element::F32,
                                                          Element::I64),
                                          testing::Values(1, 3, 8, 16)));

}  // namespace
}  // namespace ricci::harness
