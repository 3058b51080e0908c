#include "core/number.hpp"

#include <fmt/format.h>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>
#include <type_traits>

#include "core/check.hpp"
#include "core/half.hpp"

namespace ricci {
namespace {

template <typename T>
T load(const void* address) {
  T element;
  std::memcpy(&element, address, sizeof element);
  return element;
}

template <typename T>
void store(void* address, T element) {
  std::memcpy(address, &element, sizeof element);
}

template <typename T>
T saturate(double value) {
  using Limits = std::numeric_limits<T>;
  if (std::isnan(value)) return 0;
  if (value <= static_cast<double>(Limits::min())) return Limits::min();
  if (value >= static_cast<double>(Limits::max())) return Limits::max();
  return static_cast<T>(value);
}

template <typename T>
T convert(Number value) {
  if constexpr (std::is_integral_v<T>) {
    if (const auto* real = std::get_if<double>(&value)) return saturate<T>(*real);
  }
  return std::visit([](auto held) { return static_cast<T>(held); }, value);
}

/// A double that rounds to a 16-bit float as `value` itself would. The low bits of a long integer
/// are gathered into one, so that they still break a tie.
double without_double_rounding(Number value) {
  const auto* integer = std::get_if<std::int64_t>(&value);
  constexpr std::int64_t kExact = std::int64_t{1} << 53;
  if (integer == nullptr || (-kExact <= *integer && *integer <= kExact)) {
    return convert<double>(value);
  }
  constexpr std::int64_t kLow = 0x7FF;
  return static_cast<double>((*integer & kLow) == 0 ? *integer : (*integer & ~kLow) | (kLow + 1));
}

}  // namespace

Number load_number(const void* address, DType dtype) {
  switch (dtype) {
    case DType::Bool:
      return load<std::uint8_t>(address) != 0;
    case DType::U8:
      return std::int64_t{load<std::uint8_t>(address)};
    case DType::U16:
      return std::int64_t{load<std::uint16_t>(address)};
    case DType::U32:
      return std::int64_t{load<std::uint32_t>(address)};
    case DType::I8:
      return std::int64_t{load<std::int8_t>(address)};
    case DType::I16:
      return std::int64_t{load<std::int16_t>(address)};
    case DType::I32:
      return std::int64_t{load<std::int32_t>(address)};
    case DType::U64:
    case DType::I64:
      return load<std::int64_t>(address);
    case DType::F16:
      return double{from_f16(load<std::uint16_t>(address))};
    case DType::BF16:
      return double{from_bf16(load<std::uint16_t>(address))};
    case DType::F32:
      return double{load<float>(address)};
    case DType::F64:
      return load<double>(address);
    case DType::C64:
    case DType::C128:
      fail("a complex number cannot be read as a real one\n  take its real, imag or abs");
  }
  broken("an element has a known type");
}

void store_number(void* address, DType dtype, Number value) {
  switch (dtype) {
    case DType::Bool:
      return store<std::uint8_t>(address, convert<double>(value) != 0 ? 1 : 0);
    case DType::U8:
      return store(address, convert<std::uint8_t>(value));
    case DType::U16:
      return store(address, convert<std::uint16_t>(value));
    case DType::U32:
      return store(address, convert<std::uint32_t>(value));
    case DType::U64:
      return store(address, convert<std::uint64_t>(value));
    case DType::I8:
      return store(address, convert<std::int8_t>(value));
    case DType::I16:
      return store(address, convert<std::int16_t>(value));
    case DType::I32:
      return store(address, convert<std::int32_t>(value));
    case DType::I64:
      return store(address, convert<std::int64_t>(value));
    case DType::F16:
      return store(address, to_f16(without_double_rounding(value)));
    case DType::BF16:
      return store(address, to_bf16(without_double_rounding(value)));
    case DType::F32:
      return store(address, convert<float>(value));
    case DType::F64:
      return store(address, convert<double>(value));
    case DType::C64:
      return store(address, std::array{convert<float>(value), 0.0F});
    case DType::C128:
      return store(address, std::array{convert<double>(value), 0.0});
  }
}

Number cast_number(Number value, DType dtype) {
  std::array<unsigned char, sizeof(double)> element{};
  store_number(element.data(), real_type(dtype), value);
  return load_number(element.data(), real_type(dtype));
}

bool can_hold(DType dtype, Number value) {
  if (dtype == DType::Bool || dtype == DType::F64) return true;
  const Number held = cast_number(value, dtype);
  const auto real = convert<double>(value);
  if (dtype == DType::U64) return real > -1 && real < 0x1p64;
  if (is_inexact(dtype)) return std::isfinite(std::get<double>(held)) || !std::isfinite(real);
  if (!std::holds_alternative<double>(value)) return held == Number(convert<std::int64_t>(value));
  return std::trunc(real) == convert<double>(held) && real < 0x1p63;
}

void require_holds(std::string_view op, DType dtype, Number value) {
  if (can_hold(dtype, value)) return;
  fail("{}: {} cannot hold {}\n  use a wider type, or astype to wrap or saturate it", op,
       to_string(dtype), to_text(value));
}

std::string to_text(Number value) {
  return std::visit([](auto number) { return fmt::to_string(number); }, value);
}

}  // namespace ricci
