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

/// The form of every function that `Op::Call` and the conversions of F16 call.
template <typename Result, typename Operand, auto kFunction>
void by_lane(Result* results, const Operand* a, const Operand* b, std::int64_t lanes) {
  for (std::int64_t i = 0; i < lanes; ++i) results[i] = kFunction(a[i], b[i]);
}

constexpr auto kSin = [](auto x, auto) { return std::sin(x); };
constexpr auto kCos = [](auto x, auto) { return std::cos(x); };
constexpr auto kTan = [](auto x, auto) { return std::tan(x); };
constexpr auto kFmod = [](auto x, auto y) { return std::fmod(x, y); };
constexpr auto kFromF16 = [](std::uint16_t bits, auto) { return from_f16(bits); };
constexpr auto kToF16 = [](double x, auto) { return to_f16(x); };

}  // namespace

std::vector<Symbol> runtime_symbols() {
  using Unary = double(double);
  return {
      symbol("from_f16", by_lane<float, std::uint16_t, kFromF16>),
      symbol("to_f16", by_lane<std::uint16_t, double, kToF16>),
      symbol("sin_f32", by_lane<float, float, kSin>),
      symbol("cos_f32", by_lane<float, float, kCos>),
      symbol("tan_f32", by_lane<float, float, kTan>),
      symbol("fmod_f32", by_lane<float, float, kFmod>),
      symbol("sin_f64", by_lane<double, double, kSin>),
      symbol("cos_f64", by_lane<double, double, kCos>),
      symbol("tan_f64", by_lane<double, double, kTan>),
      symbol("fmod_f64", by_lane<double, double, kFmod>),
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
