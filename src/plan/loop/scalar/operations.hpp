// The scalar operations of the formula IR, as loop IR over any number of lanes.
#pragma once

#include <span>

#include "ir/expr.hpp"
#include "plan/loop/builder.hpp"

namespace ricci::plan {

/// Any operation from `ir::Op::Select` on. Operands have one lane, or as many as each other.
/// Integers are all I64, or all I32 where the caller knows that operands and result fit; a shift
/// must then be by 0 to 31. The operands of a power or Philox are always I64.
loop::Value emit_operation(ir::Op op, std::span<const loop::Value> operands);

/// About how many vector instructions the operation takes in `type`.
int operation_cost(ir::Op op, DType type);

/// How elements of `dtype` lie in memory: Bool as I8, BF16 as I16.
loop::Element stored_element(DType dtype);

/// How they lie in memory that only one kernel uses: as they are computed, but Bool as I8.
loop::Element decoded_element(DType dtype);

/// A stored element to Bool, F32, F64, or the narrower of I32 and I64 that holds all of `dtype`.
loop::Value decode(loop::Value stored, DType dtype);

/// A Bool, I32, I64, F32 or F64 to a stored element, by the rules of a cast.
loop::Value encode(loop::Value value, DType dtype);

/// `decode(encode(value, dtype), dtype)`, by the shortest way.
loop::Value emit_cast(loop::Value value, DType dtype);

/// A float that is cast to I64 and back, without the conversions.
loop::Value through_i64(loop::Value x);

}  // namespace ricci::plan
