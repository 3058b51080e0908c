#include "backend/reference/accumulator.hpp"

#include <cmath>
#include <limits>

#include "backend/reference/functions.hpp"
#include "ir/integer.hpp"

namespace ricci::backend::reference {
namespace {

using ir::Op;
using ir::Reducer;

/// For values of any type.
Value identity_of(Reducer reducer) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  switch (reducer) {
    case Reducer::Product:
    case Reducer::All:
      return {1, 1};
    case Reducer::Max:
    case Reducer::ArgMax:
    case Reducer::LogSumExp:
      return {std::numeric_limits<std::int64_t>::min(), -kInfinity};
    case Reducer::Min:
    case Reducer::ArgMin:
      return {std::numeric_limits<std::int64_t>::max(), kInfinity};
    default:
      return {0, 0};
  }
}

}  // namespace

Accumulator::Accumulator(Reducer reducer, DType type)
    : reducer_(reducer), type_(type), total_(identity_of(reducer)) {}

void Accumulator::add(Value value, std::int64_t position) {
  ++count_;
  switch (reducer_) {
    case Reducer::Sum:
    case Reducer::Mean:
      return combine(Op::Add, value);
    case Reducer::Product:
      return combine(Op::Mul, value);
    case Reducer::Max:
    case Reducer::Any:
      return combine(Op::Max, value);
    case Reducer::Min:
    case Reducer::All:
      return combine(Op::Min, value);
    case Reducer::LogSumExp:
      return add_exponential(value.real);
    case Reducer::ArgMax:
    case Reducer::ArgMin:
      if (!beats_best(value)) return;
      total_ = value;
      best_position_ = position;
  }
}

Value Accumulator::result() const {
  if (finds_position()) return {.integer = best_position_};
  if (!is_float(type_)) return total_;
  double real = total_.real;
  if (reducer_ == Reducer::Mean) real /= static_cast<double>(count_);
  if (reducer_ == Reducer::LogSumExp && count_ > 1) real += std::log(scaled_sum_);
  return value_of(cast_number(real, type_));
}

bool Accumulator::finds_position() const {
  return reducer_ == Reducer::ArgMax || reducer_ == Reducer::ArgMin;
}

bool Accumulator::beats_best(Value value) const {
  const auto beats = [&](auto a, auto b) { return reducer_ == Reducer::ArgMax ? a > b : a < b; };
  if (!is_float(type_)) return beats(value.integer, total_.integer);
  return std::isnan(value.real) ? !std::isnan(total_.real) : beats(value.real, total_.real);
}

void Accumulator::combine(Op op, Value value) {
  if (count_ == 1) {
    // Adding it to the identity would turn -0 into 0.
    total_ = value;
  } else if (is_float(type_)) {
    total_.real = evaluate_float(op, DType::F64, total_.real, value.real);
  } else {
    total_.integer = ir::evaluate_integer(op, total_.integer, value.integer).value;
  }
}

void Accumulator::add_exponential(double value) {
  const double greatest = evaluate_float(Op::Max, DType::F64, total_.real, value);
  // Equal infinities have no difference.
  const auto weight = [&](double x) { return x == greatest ? 1 : std::exp(x - greatest); };
  scaled_sum_ = scaled_sum_ * weight(total_.real) + weight(value);
  total_.real = greatest;
}

}  // namespace ricci::backend::reference
