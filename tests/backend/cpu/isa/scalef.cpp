#include "backend/cpu/isa/scalef.hpp"

#include <algorithm>
#include <cmath>
#include <string_view>

#include "backend/cpu/emitter.hpp"

namespace ricci::test {
namespace {

/// a × 2^floor(b), rounded once.
template <typename T>
void scalef(T* a, const T* b, const T* unmasked, std::int64_t mask, std::int64_t lanes) {
  constexpr T kBeyondAll = 5000;
  for (std::int64_t i = 0; i < lanes; ++i) {
    if ((mask >> i & 1) == 0) {
      a[i] = unmasked[i];
    } else if (std::isfinite(b[i])) {
      a[i] =
          std::ldexp(a[i], static_cast<int>(std::clamp(std::floor(b[i]), -kBeyondAll, kBeyondAll)));
    } else {
      // An infinite power of two overrides even a NaN.
      a[i] = (std::isnan(a[i]) ? 1 : a[i]) * std::exp2(b[i]);
    }
  }
}

LLVMValueRef define_stand_in(LLVMModuleRef module, LLVMTypeRef type) {
  LLVMValueRef function = LLVMAddFunction(module, "stand_in", type);
  LLVMSetLinkage(function, LLVMInternalLinkage);
  const backend::cpu::Host host;
  const backend::cpu::Emitter out(host, function);
  out.add_attribute(function, "nounwind");
  LLVMTypeRef vector = LLVMGetReturnType(type);
  const auto on_stack = [&](int parameter) {
    LLVMValueRef slot = out.stack_slot(vector);
    LLVMBuildStore(out.builder(), LLVMGetParam(function, parameter), slot);
    return slot;
  };
  LLVMValueRef a = on_stack(0);
  const bool is_single = LLVMGetTypeKind(LLVMGetElementType(vector)) == LLVMFloatTypeKind;
  out.call_external(
      is_single ? "scalef_f32" : "scalef_f64",
      {a, on_stack(1), on_stack(2),
       LLVMBuildZExt(out.builder(), LLVMGetParam(function, 3), out.type(loop::Element::I64), ""),
       out.integer(LLVMGetVectorSize(vector))});
  LLVMBuildRet(out.builder(), LLVMBuildLoad2(out.builder(), vector, a, ""));
  return function;
}

}  // namespace

void replace_scalef(LLVMModuleRef module) {
  for (LLVMValueRef each = LLVMGetFirstFunction(module); each != nullptr;
       each = LLVMGetNextFunction(each)) {
    std::size_t length = 0;
    if (std::string_view(LLVMGetValueName2(each, &length))
            .starts_with("llvm.x86.avx512.mask.scalef")) {
      LLVMReplaceAllUsesWith(each, define_stand_in(module, LLVMGlobalGetValueType(each)));
    }
  }
}

std::vector<backend::cpu::Symbol> symbols_with_scalef() {
  std::vector<backend::cpu::Symbol> symbols = backend::cpu::runtime_symbols();
  symbols.push_back({"scalef_f32", reinterpret_cast<std::uintptr_t>(&scalef<float>)});
  symbols.push_back({"scalef_f64", reinterpret_cast<std::uintptr_t>(&scalef<double>)});
  return symbols;
}

}  // namespace ricci::test
