// The reducers. Floats are accumulated in double, and rounded to their type at the end.
#pragma once

#include <cstdint>

#include "backend/reference/value.hpp"
#include "ir/program.hpp"

namespace ricci::backend::reference {

class Accumulator {
 public:
  /// `type` is that of the values.
  Accumulator(ir::Reducer reducer, DType type);

  /// `position` is what ArgMax and ArgMin give for the value. It must grow from call to call.
  void add(Value value, std::int64_t position);
  bool is_empty() const { return count_ == 0; }
  Value result() const;
  DType result_type() const { return finds_position() ? DType::I64 : type_; }

 private:
  bool finds_position() const;
  bool beats_best(Value value) const;
  void combine(ir::Op op, Value value);
  void add_exponential(double value);

  ir::Reducer reducer_;
  DType type_;
  /// Under LogSumExp this is the greatest value, and `scaled_sum_` the sum of exp(value - it).
  Value total_;
  double scaled_sum_ = 0;
  std::int64_t count_ = 0;
  std::int64_t best_position_ = 0;
};

}  // namespace ricci::backend::reference
