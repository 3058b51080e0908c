// The exact operations, beside the reference device's.
#include "plan/loop/scalar/operations.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <limits>
#include <random>

#include "backend/cpu/harness.hpp"
#include "backend/reference/functions.hpp"
#include "core/number.hpp"
#include "ir/integer.hpp"

namespace ricci::harness {
namespace {

using ir::Op;
using loop::Value;

Number expected_result(Op op, DType dtype, const Number& a, const Number& b) {
  if (is_float(dtype)) {
    return backend::reference::evaluate_float(op, dtype, get<double>(a), get<double>(b));
  }
  const auto result = ir::evaluate_integer(op, get<std::int64_t>(a), get<std::int64_t>(b));
  return cast_number(result.value, dtype);
}

void expect_results(Op op, const std::vector<Column>& columns, int lanes, const Map& map) {
  const DType dtype = columns[0].dtype;
  const auto results = map_rows(columns, dtype, lanes, map);
  for (std::size_t i = 0; i < results.size(); ++i) {
    const Number a = columns.front().values[i];
    const Number b = columns.back().values[i];
    ASSERT_TRUE(is_identical(results[i], expected_result(op, dtype, a, b)))
        << "operation " << static_cast<int>(op) << " in " << to_string(dtype) << " of "
        << testing::PrintToString(std::tuple(a, b)) << ": " << testing::PrintToString(results[i]);
  }
}

void expect_operations(std::initializer_list<Op> ops, const std::vector<Column>& columns) {
  for (const Op op : ops) {
    for (const int lanes : {1, 8}) {
      expect_results(op, columns, lanes, [op](auto x) { return plan::emit_operation(op, x); });
    }
  }
}

void expect_with_constant(Op op, DType dtype, Number constant) {
  const Column values = special_values(dtype);
  const Column constants = {dtype, std::vector(values.values.size(), constant)};
  expect_results(op, {values, constants}, 4, [&](auto x) {
    const Value known = std::visit([&](auto number) { return like(x[0], number); }, constant);
    return plan::emit_operation(op, std::array{x[0], known});
  });
}

TEST(Operations, IntegersWrapAndNeverTrap) {
  for (const DType dtype : {DType::I32, DType::I64}) {
    expect_operations({Op::Neg, Op::Abs, Op::Sign, Op::Relu}, {special_values(dtype)});
    expect_operations({Op::Add, Op::Sub, Op::Mul, Op::FloorDiv, Op::Mod, Op::Min, Op::Max,
                       Op::BitAnd, Op::BitOr, Op::BitXor},
                      all_pairs(special_values(dtype)));
  }
  expect_operations({Op::Pow, Op::Philox, Op::Shl, Op::Shr}, all_pairs(special_values(DType::I64)));
}

TEST(Operations, FloatsKeepNansAndTheSignsOfZeros) {
  for (const DType dtype : {DType::F32, DType::F64}) {
    expect_operations({Op::Neg, Op::Abs, Op::Sign, Op::Relu, Op::StopGradient, Op::Floor, Op::Ceil,
                       Op::Round, Op::Trunc, Op::Sqrt, Op::Binade},
                      {special_values(dtype)});
    expect_operations({Op::Add, Op::Sub, Op::Mul, Op::Div, Op::Min, Op::Max, Op::FloorDiv, Op::Mod},
                      all_pairs(special_values(dtype)));
  }
}

TEST(Operations, AFloatDivisionRoundsDownBesideAMultiple) {
  std::mt19937_64 random(1);
  for (const DType dtype : {DType::F32, DType::F64}) {
    std::vector<Column> columns(2, {dtype, {}});
    for (int i = 0; i < 4000; ++i) {
      const double divisor = std::uniform_real_distribution(-4.0, 4.0)(random);
      const auto multiple = static_cast<std::int64_t>(random()) >> (8 + i % 55);
      columns[0].values.push_back(cast_number(divisor * static_cast<double>(multiple), dtype));
      columns[1].values.push_back(cast_number(divisor, dtype));
    }
    expect_operations({Op::FloorDiv, Op::Mod}, columns);
  }
}

TEST(Operations, AConstantOperandChangesNoResult) {
  for (const std::int64_t constant : {-3, -1, 0, 1, 7, 64}) {
    for (const Op op : {Op::FloorDiv, Op::Mod, Op::Pow, Op::Shl, Op::Shr}) {
      expect_with_constant(op, DType::I64, constant);
    }
  }
  for (const double constant : {-0.0, 0.0, 2.0, std::numeric_limits<double>::quiet_NaN()}) {
    for (const Op op : {Op::Min, Op::Max, Op::Mod}) expect_with_constant(op, DType::F32, constant);
  }
}

TEST(Operations, PredicatesFollowIeee) {
  const auto pairs = all_pairs(special_values(DType::F32));
  const auto expect = [&](Op op, int operands, bool (*holds)(double, double)) {
    const auto results = map_rows(
        pairs, DType::Bool, 8, [&](auto x) { return plan::emit_operation(op, x.first(operands)); });
    for (std::size_t i = 0; i < results.size(); ++i) {
      ASSERT_EQ(get<bool>(results[i]),
                holds(get<double>(pairs[0].values[i]), get<double>(pairs[1].values[i])));
    }
  };
  expect(Op::Equal, 2, [](double a, double b) { return a == b; });
  expect(Op::NotEqual, 2, [](double a, double b) { return a != b; });
  expect(Op::Less, 2, [](double a, double b) { return a < b; });
  expect(Op::LessEqual, 2, [](double a, double b) { return a <= b; });
  expect(Op::IsNan, 1, [](double a, double) { return std::isnan(a); });
  expect(Op::IsInf, 1, [](double a, double) { return std::isinf(a); });
  expect(Op::IsFinite, 1, [](double a, double) { return std::isfinite(a); });
}

TEST(Operations, AFunctionCostsMoreThanASum) {
  EXPECT_EQ(plan::operation_cost(Op::Constant, DType::F32), 0);
  EXPECT_EQ(plan::operation_cost(Op::Add, DType::F32), 1);
  EXPECT_GT(plan::operation_cost(Op::Exp, DType::F32), 8);
  EXPECT_GT(plan::operation_cost(Op::Exp, DType::F64), plan::operation_cost(Op::Exp, DType::F32));
}

}  // namespace
}  // namespace ricci::harness
