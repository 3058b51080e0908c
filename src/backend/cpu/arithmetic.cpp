#include "backend/cpu/arithmetic.hpp"

#include <algorithm>
#include <bit>
#include <numeric>
#include <vector>

#include "core/check.hpp"
#include "core/half.hpp"

namespace ricci::backend::cpu {
namespace {

using loop::Element;
using loop::Op;
using loop::Type;

LLVMValueRef constant(const Emitter& out, Type type, std::int64_t immediate) {
  const auto real = std::bit_cast<double>(immediate);
  LLVMValueRef lane = type.element == Element::F16 ? out.integer(to_f16(real), type.element)
                      : is_float(type.element)     ? LLVMConstReal(out.type(type.element), real)
                                                   : out.integer(immediate, type.element);
  return out.broadcast(lane, type.lanes);
}

LLVMValueRef iota(const Emitter& out, Type type) {
  std::vector<LLVMValueRef> lanes(type.lanes);
  for (int i = 0; i < type.lanes; ++i) {
    lanes[i] = is_float(type.element) ? LLVMConstReal(out.type(type.element), i)
                                      : out.integer(i, type.element);
  }
  return LLVMConstVector(lanes.data(), type.lanes);
}

/// An intrinsic that is overloaded on the type of its first argument.
LLVMValueRef intrinsic(const Emitter& out, std::string_view name,
                       std::initializer_list<LLVMValueRef> arguments) {
  return out.call(out.declare_intrinsic(name, {LLVMTypeOf(*arguments.begin())}), arguments);
}

/// Values go through the stack, so that any number of lanes takes one call.
LLVMValueRef call_by_lane(const Emitter& out, const char* name, Type result, LLVMValueRef a,
                          LLVMValueRef b = nullptr) {
  const auto on_stack = [&](LLVMValueRef value) {
    LLVMValueRef slot = out.stack_slot(LLVMTypeOf(value));
    LLVMBuildStore(out.builder(), value, slot);
    return slot;
  };
  LLVMValueRef results = out.stack_slot(out.type(result));
  LLVMValueRef first = on_stack(a);
  out.call_external(
      name, {results, first, b != nullptr ? on_stack(b) : first, out.integer(result.lanes)});
  return LLVMBuildLoad2(out.builder(), out.type(result), results, "");
}

const char* library_name(loop::Function function, Element element) {
  constexpr std::array kSingle = {"sin_f32", "cos_f32", "tan_f32", "fmod_f32"};
  constexpr std::array kDouble = {"sin_f64", "cos_f64", "tan_f64", "fmod_f64"};
  return (element == Element::F32 ? kSingle : kDouble)[static_cast<int>(function)];
}

/// `count` lanes from `first` on; past the end, the last lane repeats.
LLVMValueRef slice(const Emitter& out, LLVMValueRef value, int first, int count) {
  std::vector<int> pattern(count);
  for (int i = 0; i < count; ++i) pattern[i] = std::min(first + i, lanes_of(value) - 1);
  return out.shuffle(value, nullptr, pattern);
}

/// For AArch64, LLVM 19 narrows a load to the lane that a shuffle takes, and may then crash as it
/// selects instructions.
LLVMValueRef kept_whole(const Emitter& out, LLVMValueRef value) {
  if (out.host().is_x86 || value == nullptr || LLVMIsALoadInst(value) == nullptr) return value;
  return LLVMBuildFreeze(out.builder(), value, "");
}

/// LLVM makes one instruction of this where the processor has it.
LLVMValueRef permute(const Emitter& out, Type type, LLVMValueRef value, LLVMValueRef picks) {
  const int lanes = type.lanes;
  if (bits_of(type.element) < 32) {
    const Type wide = {Element::I32, lanes};
    value = permute(out, wide, LLVMBuildZExt(out.builder(), value, out.type(wide), ""), picks);
    // Or LLVM would truncate lane by lane.
    return LLVMBuildTrunc(out.builder(), LLVMBuildFreeze(out.builder(), value, ""), out.type(type),
                          "");
  }
  picks = LLVMBuildAnd(out.builder(), picks, constant(out, {Element::I32, lanes}, lanes - 1), "");
  LLVMValueRef result = LLVMGetPoison(LLVMTypeOf(value));
  for (int lane = 0; lane < lanes; ++lane) {
    result = out.insert(
        result, lane, LLVMBuildExtractElement(out.builder(), value, out.extract(picks, lane), ""));
  }
  return result;
}

/// The instruction comes in three widths; other vectors are padded or halved.
LLVMValueRef scale(const Emitter& out, Element element, LLVMValueRef a, LLVMValueRef b) {
  const int lanes = lanes_of(a);
  const int fitting = std::max<int>(std::bit_ceil<unsigned>(lanes), 128 / bits_of(element));
  const auto part = [&](int first, int count) {
    return scale(out, element, slice(out, a, first, count), slice(out, b, first, count));
  };
  if (lanes != fitting) return slice(out, part(0, fitting), 0, lanes);
  const int bits = lanes * bits_of(element);
  if (bits > 512) {
    std::vector<int> joined(lanes);
    std::iota(joined.begin(), joined.end(), 0);
    LLVMValueRef low = part(0, lanes / 2);
    return out.shuffle(low, part(lanes / 2, lanes / 2), joined);
  }
  const std::string name =
      fmt::format("llvm.x86.avx512.mask.scalef.{}.{}", element == Element::F32 ? "ps" : "pd", bits);
  constexpr int kCurrentRounding = 4;
  const std::array arguments = {a, b, LLVMConstNull(LLVMTypeOf(a)),
                                out.integer(-1, lanes == 16 ? Element::I16 : Element::I8),
                                out.integer(kCurrentRounding, Element::I32)};
  return out.call(out.declare_intrinsic(name, {}), std::span(arguments).first(bits == 512 ? 5 : 4));
}

/// The vectors fill a register, or half or a quarter of one.
LLVMValueRef dot_product(const Emitter& out, plan::Factor factor, Type type,
                         const std::array<LLVMValueRef, 3>& operands) {
  using enum plan::Factor;
  const auto [left, right, sums] = operands;
  const auto call = [&](LLVMValueRef function, std::vector<LLVMValueRef> arguments) {
    // The types in which these take their words differ among LLVM's versions.
    for (unsigned n = 0; n < arguments.size(); ++n) {
      arguments[n] =
          LLVMBuildBitCast(out.builder(), arguments[n], LLVMTypeOf(LLVMGetParam(function, n)), "");
    }
    return out.call(function, arguments);
  };
  if (!out.host().is_x86) {
    LLVMTypeRef factors = factor == BF16 ? LLVMVectorType(LLVMBFloatTypeInContext(out.context()), 8)
                                         : out.type({Element::I8, 16});
    const char* name = factor == BF16 ? "bfdot" : factor == I8 ? "sdot" : "usdot";
    return call(
        out.declare_intrinsic(fmt::format("llvm.aarch64.neon.{}", name), {out.type(type), factors}),
        {sums, left, right});
  }
  const int bits = 32 * type.lanes;
  if (factor != I16) {
    const char* name = factor == BF16 ? "avx512bf16.dpbf16ps" : "avx512.vpdpbusd";
    return call(out.declare_intrinsic(fmt::format("llvm.x86.{}.{}", name, bits), {}),
                {sums, left, right});
  }
  // With VNNI, LLVM makes one instruction of this and the addition.
  const char* name = bits == 128   ? "llvm.x86.sse2.pmadd.wd"
                     : bits == 256 ? "llvm.x86.avx2.pmadd.wd"
                                   : "llvm.x86.avx512.pmaddw.d.512";
  return LLVMBuildAdd(out.builder(), sums, call(out.declare_intrinsic(name, {}), {left, right}),
                      "");
}

LLVMValueRef float_operation(const Emitter& out, Op op, Element element,
                             const std::array<LLVMValueRef, 3>& operands) {
  const auto [a, b, c] = operands;
  LLVMBuilderRef builder = out.builder();
  const auto compare = [&, a = a, b = b](LLVMRealPredicate predicate) {
    return LLVMBuildFCmp(builder, predicate, a, b, "");
  };
  // clang-format off
  switch (op) {
    case Op::Add: return LLVMBuildFAdd(builder, a, b, "");
    case Op::Sub: return LLVMBuildFSub(builder, a, b, "");
    case Op::Mul: return LLVMBuildFMul(builder, a, b, "");
    case Op::Div: return LLVMBuildFDiv(builder, a, b, "");
    case Op::Neg: return LLVMBuildFNeg(builder, a, "");
    case Op::Abs: return intrinsic(out, "llvm.fabs", {a});
    case Op::Min: return LLVMBuildSelect(builder, compare(LLVMRealOLT), a, b, "");
    case Op::Max: return LLVMBuildSelect(builder, compare(LLVMRealOGT), a, b, "");
    case Op::Fma: return intrinsic(out, "llvm.fma", {a, b, c});
    case Op::Sqrt: return intrinsic(out, "llvm.sqrt", {a});
    case Op::Floor: return intrinsic(out, "llvm.floor", {a});
    case Op::Ceil: return intrinsic(out, "llvm.ceil", {a});
    case Op::Trunc: return intrinsic(out, "llvm.trunc", {a});
    case Op::Round: return intrinsic(out, "llvm.nearbyint", {a});
    case Op::CopySign: return intrinsic(out, "llvm.copysign", {a, b});
    case Op::Scale: return scale(out, element, a, b);
    case Op::Equal: return compare(LLVMRealOEQ);
    case Op::NotEqual: return compare(LLVMRealUNE);
    case Op::Less: return compare(LLVMRealOLT);
    case Op::LessEqual: return compare(LLVMRealOLE);
    case Op::Unordered: return compare(LLVMRealUNO);
    default: broken("not an operation on floats");
  }
  // clang-format on
}

LLVMValueRef integer_operation(const Emitter& out, Op op, LLVMValueRef a, LLVMValueRef b) {
  LLVMBuilderRef builder = out.builder();
  // clang-format off
  switch (op) {
    case Op::Add: return LLVMBuildAdd(builder, a, b, "");
    case Op::Sub: return LLVMBuildSub(builder, a, b, "");
    case Op::Mul: return LLVMBuildMul(builder, a, b, "");
    case Op::Div: return LLVMBuildSDiv(builder, a, b, "");
    case Op::Rem: return LLVMBuildSRem(builder, a, b, "");
    case Op::Neg: return LLVMBuildNeg(builder, a, "");
    case Op::Abs: return intrinsic(out, "llvm.abs", {a, out.integer(0, Element::Bool)});
    case Op::Min: return intrinsic(out, "llvm.smin", {a, b});
    case Op::Max: return intrinsic(out, "llvm.smax", {a, b});
    case Op::And: return LLVMBuildAnd(builder, a, b, "");
    case Op::Or: return LLVMBuildOr(builder, a, b, "");
    case Op::Xor: return LLVMBuildXor(builder, a, b, "");
    case Op::Not: return LLVMBuildNot(builder, a, "");
    case Op::Shl: return LLVMBuildShl(builder, a, b, "");
    case Op::ShrSigned: return LLVMBuildAShr(builder, a, b, "");
    case Op::ShrUnsigned: return LLVMBuildLShr(builder, a, b, "");
    case Op::Equal: return LLVMBuildICmp(builder, LLVMIntEQ, a, b, "");
    case Op::NotEqual: return LLVMBuildICmp(builder, LLVMIntNE, a, b, "");
    case Op::Less: return LLVMBuildICmp(builder, LLVMIntSLT, a, b, "");
    case Op::LessEqual: return LLVMBuildICmp(builder, LLVMIntSLE, a, b, "");
    case Op::LessUnsigned: return LLVMBuildICmp(builder, LLVMIntULT, a, b, "");
    case Op::Any: return out.any(a);
    case Op::All: return out.all(a);
    default: broken("not an operation on integers");
  }
  // clang-format on
}

LLVMTypeRef half_type(const Emitter& out, int lanes) {
  LLVMTypeRef lane = LLVMHalfTypeInContext(out.context());
  return lanes == 1 ? lane : LLVMVectorType(lane, lanes);
}

// Without an instruction LLVM would call the compiler's run-time library, whose way of passing a
// half varies. These two call functions that pass its bits.
LLVMValueRef widen_f16(const Emitter& out, LLVMValueRef bits, int lanes) {
  LLVMBuilderRef builder = out.builder();
  const Type single = {Element::F32, lanes};
  if (out.host().converts_f16) {
    LLVMValueRef half = LLVMBuildBitCast(builder, bits, half_type(out, lanes), "");
    return LLVMBuildFPExt(builder, half, out.type(single), "");
  }
  return call_by_lane(out, "from_f16", single, bits);
}

LLVMValueRef round_to_f16(const Emitter& out, LLVMValueRef value, Type from) {
  LLVMBuilderRef builder = out.builder();
  LLVMTypeRef bits = out.type({Element::F16, from.lanes});
  if (out.host().converts_f16 && from.element == Element::F32) {
    LLVMValueRef half = LLVMBuildFPTrunc(builder, value, half_type(out, from.lanes), "");
    return LLVMBuildBitCast(builder, half, bits, "");
  }
  LLVMValueRef wide = LLVMBuildFPCast(builder, value, out.type({Element::F64, from.lanes}), "");
  return call_by_lane(out, "to_f16", {Element::F16, from.lanes}, wide);
}

LLVMValueRef convert(const Emitter& out, LLVMValueRef value, Type from, Type to) {
  LLVMBuilderRef builder = out.builder();
  LLVMTypeRef type = out.type(to);
  if (to.element == Element::F16) return round_to_f16(out, value, from);
  if (from.element == Element::F16) value = widen_f16(out, value, from.lanes);
  if (is_float(from.element)) {
    if (is_float(to.element)) return LLVMBuildFPCast(builder, value, type, "");
    // A lane that does not fit may yet be masked off, and must not poison the others' results.
    return LLVMBuildFreeze(builder, LLVMBuildFPToSI(builder, value, type, ""), "");
  }
  const bool is_signed = from.element != Element::Bool;
  if (!is_float(to.element)) return LLVMBuildIntCast2(builder, value, type, is_signed ? 1 : 0, "");
  if (is_signed) return LLVMBuildSIToFP(builder, value, type, "");
  return LLVMBuildSelect(builder, value, constant(out, to, std::bit_cast<std::int64_t>(1.0)),
                         LLVMConstNull(type), "");
}

}  // namespace

LLVMValueRef emit_arithmetic(const Emitter& out, const loop::Kernel& kernel,
                             const loop::Instruction& instruction,
                             const std::array<LLVMValueRef, 3>& operands) {
  const auto [op, type, ids, immediate] = instruction;
  const auto [a, b, c] = operands;
  const Type from = ids[0] >= 0 ? kernel.code[ids[0]].type : type;
  switch (op) {
    case Op::Constant:
      return constant(out, type, immediate);
    case Op::Iota:
      return iota(out, type);
    case Op::Broadcast:
      return out.broadcast(a, type.lanes);
    case Op::Shuffle:
      return out.shuffle(kept_whole(out, a), kept_whole(out, b), kernel.patterns[immediate]);
    case Op::Extract:
      return out.extract(a, static_cast<int>(immediate));
    case Op::Permute:
      return permute(out, type, kept_whole(out, a), b);
    case Op::Select:
      return LLVMBuildSelect(out.builder(), a, b, c, "");
    case Op::Convert:
      return convert(out, a, from, type);
    case Op::ZeroExtend:
      return LLVMBuildZExt(out.builder(), a, out.type(type), "");
    case Op::Bitcast:
      return LLVMBuildBitCast(out.builder(), a, out.type(type), "");
    case Op::MatrixProduct:
      return dot_product(out, static_cast<plan::Factor>(immediate), type, operands);
    case Op::Call:
      return call_by_lane(out, library_name(static_cast<loop::Function>(immediate), type.element),
                          type, a, b);
    default:
      return is_float(from.element) ? float_operation(out, op, from.element, operands)
                                    : integer_operation(out, op, a, b);
  }
}

}  // namespace ricci::backend::cpu
