#include <gtest/gtest.h>

#include <cmath>

#include "backend/cpu/harness.hpp"
#include "core/number.hpp"
#include "plan/loop/scalar/operations.hpp"

namespace ricci::harness {
namespace {

constexpr std::array kTypes = {DType::Bool, DType::U8,   DType::U16, DType::U32,
                               DType::I8,   DType::I16,  DType::I32, DType::I64,
                               DType::F16,  DType::BF16, DType::F32, DType::F64};

void expect_casts(const Column& from, DType to, DType stored, int lanes) {
  const auto results = map_rows({from}, stored, lanes, [&](auto operands) {
    return to == stored ? operands[0] : plan::emit_cast(operands[0], to);
  });
  for (std::size_t i = 0; i < results.size(); ++i) {
    const Number expected = cast_number(cast_number(from.values[i], to), stored);
    ASSERT_TRUE(is_identical(results[i], expected))
        << to_string(from.dtype) << " to " << to_string(to) << " of "
        << testing::PrintToString(from.values[i]) << ": " << testing::PrintToString(results[i]);
  }
}

TEST(Casts, EveryTypeIsStoredAsEveryOther) {
  for (const DType from : kTypes) {
    for (const DType to : kTypes) expect_casts(special_values(from), to, to, 8);
  }
}

TEST(Casts, AValueIsRoundedWithoutBeingStored) {
  for (const DType from : {DType::Bool, DType::I32, DType::I64, DType::F32, DType::F64}) {
    for (const DType to : kTypes) {
      expect_casts(special_values(from), to, is_float(to) ? DType::F64 : DType::I64, 1);
    }
  }
}

TEST(Casts, AValueBesideATieOfHalvesIsRoundedOnce) {
  Column reals = {DType::F64, {}};
  Column integers = {DType::I64, {}};
  for (const double tie : {1 + 0x1p-8, 1 + 0x3p-8, 1 + 0x1p-11, 1 + 0x3p-11, 0x1p-25, 0x1p-134}) {
    for (const double near : {std::nextafter(tie, 0), tie, std::nextafter(tie, 2)}) {
      reals.values.insert(reals.values.end(), {near, -near});
    }
  }
  for (const int shift : {3, 20, 50, 54}) {
    for (const std::int64_t step : {-1, 0, 1}) {
      const std::int64_t near = (std::int64_t{257} << shift) + step;
      integers.values.insert(integers.values.end(), {near, -near});
    }
  }
  for (const DType to : {DType::F16, DType::BF16}) {
    expect_casts(reals, to, to, 4);
    expect_casts(integers, to, to, 4);
  }
}

TEST(Casts, AnyByteButZeroIsTrue) {
  std::array<std::uint8_t, 4> bytes = {0, 1, 2, 128};
  loop::Builder builder(host_target());
  const loop::Value stored = builder.load(0, {loop::Element::I8, 4}, builder.integer(0));
  builder.store(0, builder.integer(0), plan::encode(plan::decode(stored, DType::Bool), DType::U8));
  run(builder, {bytes.data()});
  EXPECT_EQ(bytes, (std::array<std::uint8_t, 4>{0, 1, 1, 1}));
}

}  // namespace
}  // namespace ricci::harness
