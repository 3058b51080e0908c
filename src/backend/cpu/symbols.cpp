#include "backend/cpu/symbols.hpp"

#include <cmath>
#include <cstring>

#include "core/half.hpp"

namespace ricci::backend::cpu {
namespace {

template <typename Function>
Symbol symbol(const char* name, Function* function) {
  return {name, reinterpret_cast<std::uintptr_t>(function)};
}

float widen_f16(std::uint32_t bits) { return from_f16(static_cast<std::uint16_t>(bits)); }
std::uint32_t round_to_f16(double value) { return to_f16(value); }

}  // namespace

std::vector<Symbol> runtime_symbols() {
  using Unary = double(double);
  return {
      symbol("ricci_from_f16", widen_f16),
      symbol("ricci_to_f16", round_to_f16),
      symbol("sinf", ::sinf),
      symbol("cosf", ::cosf),
      symbol("tanf", ::tanf),
      symbol("fmodf", ::fmodf),
      symbol<Unary>("sin", ::sin),
      symbol<Unary>("cos", ::cos),
      symbol<Unary>("tan", ::tan),
      symbol<double(double, double)>("fmod", ::fmod),
      // LLVM calls these where the processor lacks an instruction.
      symbol("fmaf", ::fmaf),
      symbol("floorf", ::floorf),
      symbol("ceilf", ::ceilf),
      symbol("truncf", ::truncf),
      symbol("nearbyintf", ::nearbyintf),
      symbol<double(double, double, double)>("fma", ::fma),
      symbol<Unary>("floor", ::floor),
      symbol<Unary>("ceil", ::ceil),
      symbol<Unary>("trunc", ::trunc),
      symbol<Unary>("nearbyint", ::nearbyint),
      symbol("memcpy", ::memcpy),
      symbol("memmove", ::memmove),
      symbol("memset", ::memset),
  };
}

}  // namespace ricci::backend::cpu
