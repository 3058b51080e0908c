// Each constructor makes room on the device, and fills it there with a formula.
#include <algorithm>
#include <cmath>
#include <limits>
#include <type_traits>

#include "api/op_formula.hpp"
#include "api/transfer.hpp"
#include "core/check.hpp"
#include "core/number.hpp"
#include "ops/progression.hpp"
#include "ricci/ops.hpp"

namespace ricci {
namespace {

bool is_real(Number number) { return std::holds_alternative<double>(number); }

double to_real(Number number) { return std::get<double>(cast_number(number, DType::F64)); }

std::int64_t to_integer(Number number) {
  return std::get<std::int64_t>(cast_number(number, DType::I64));
}

DType default_dtype(Number number) {
  if (std::holds_alternative<bool>(number)) return DType::Bool;
  return is_real(number) ? DType::F32 : DType::I64;
}

std::int64_t count_steps(std::int64_t start, std::int64_t stop, std::int64_t step) {
  if (step > 0 ? stop <= start : stop >= start) return 0;
  // The distance between two 64-bit integers fits only an unsigned one.
  const auto distance = [](std::int64_t a, std::int64_t b) {
    return static_cast<std::uint64_t>(std::max(a, b)) - static_cast<std::uint64_t>(std::min(a, b));
  };
  const std::uint64_t last = (distance(start, stop) - 1) / distance(step, 0);
  if (last >= std::numeric_limits<std::int64_t>::max()) {
    fail("arange: the number of values from {} to {} overflows 64 bits", start, stop);
  }
  return static_cast<std::int64_t>(last) + 1;
}

std::int64_t count_steps(double start, double stop, double step) {
  if (!std::isfinite(start) || !std::isfinite(stop) || !std::isfinite(step)) {
    fail("arange: start, stop and step must be finite, but are {}, {} and {}", start, stop, step);
  }
  if (step > 0 ? stop <= start : stop >= start) return 0;
  const double count = std::max(std::ceil((stop - start) / step), 1.0);
  if (count >= 0x1p63) {
    fail("arange: the number of values from {} to {} by {} overflows 64 bits", start, stop, step);
  }
  return static_cast<std::int64_t>(count);
}

template <typename T>
Tensor room_for_steps(T start, T stop, T step, DType dtype, const Device& device) {
  if (step == 0) fail("arange: the step must not be 0");
  const std::int64_t count = count_steps(start, stop, step);
  if (count > 0) {
    // The last value lies between the ends, though the product may wrap.
    using Wrapping = std::conditional_t<std::is_integral_v<T>, std::uint64_t, double>;
    const auto way = static_cast<Wrapping>(step) * static_cast<Wrapping>(count - 1);
    require_holds("arange", dtype, start);
    require_holds("arange", dtype, static_cast<T>(static_cast<Wrapping>(start) + way));
  }
  return new_tensor("arange", {count}, dtype, device);
}

Tensor filled(std::string_view op, const Shape& shape, Number value, DType dtype,
              const Device& device) {
  require_holds(op, dtype, value);
  Tensor result = new_tensor(op, shape, dtype, device);
  result.fill(cast_number(value, dtype));
  return result;
}

}  // namespace

Tensor full(const Shape& shape, Number value, std::optional<DType> dtype, const Device& device) {
  return filled("full", shape, value, dtype.value_or(default_dtype(value)), device);
}

Tensor zeros(const Shape& shape, DType dtype, const Device& device) {
  return filled("zeros", shape, false, dtype, device);
}

Tensor ones(const Shape& shape, DType dtype, const Device& device) {
  return filled("ones", shape, true, dtype, device);
}

Tensor empty_like(const Tensor& x, std::optional<DType> dtype,
                  const std::optional<Device>& device) {
  return empty(x.shape(), dtype.value_or(x.dtype()), device.value_or(x.device()));
}

Tensor full_like(const Tensor& x, Number value, std::optional<DType> dtype,
                 const std::optional<Device>& device) {
  return full(x.shape(), value, dtype.value_or(x.dtype()), device.value_or(x.device()));
}

Tensor zeros_like(const Tensor& x, std::optional<DType> dtype,
                  const std::optional<Device>& device) {
  return full_like(x, false, dtype, device);
}

Tensor ones_like(const Tensor& x, std::optional<DType> dtype, const std::optional<Device>& device) {
  return full_like(x, true, dtype, device);
}

Tensor arange(Number start, Number stop, Number step, std::optional<DType> dtype,
              const Device& device) {
  if (is_real(start) || is_real(stop) || is_real(step)) {
    const Tensor y = room_for_steps(to_real(start), to_real(stop), to_real(step),
                                    dtype.value_or(DType::F32), device);
    return ops::fill_progression("arange", y, {.start = to_real(start), .step = to_real(step)});
  }
  const Tensor y = room_for_steps(to_integer(start), to_integer(stop), to_integer(step),
                                  dtype.value_or(DType::I64), device);
  const std::string text =
      fmt::format("y[i] = {}(i64(start) + i64(step) * i64(i))", to_string(y.dtype()));
  return run_op("arange", text,
                {{"y", y}, {"start", to_integer(start)}, {"step", to_integer(step)}});
}

Tensor arange(Number stop, std::optional<DType> dtype, const Device& device) {
  return arange(std::int64_t{0}, stop, std::int64_t{1}, dtype, device);
}

Tensor linspace(double start, double stop, std::int64_t num, bool endpoint, DType dtype,
                const Device& device) {
  if (num < 0) fail("linspace: the number of values must not be negative, but is {}", num);
  const std::int64_t steps = std::max<std::int64_t>(endpoint ? num - 1 : num, 1);
  const double last = endpoint ? stop : stop - (stop - start) / static_cast<double>(steps);
  for (const double end : {start, num > 1 ? last : start})
    require_holds("linspace", dtype, is_integer(dtype) ? std::floor(end) : end);
  // As in NumPy, the last value is exact, and integers round down.
  return ops::fill_progression("linspace", new_tensor("linspace", {num}, dtype, device),
                               {.start = start,
                                .step = (stop - start) / static_cast<double>(steps),
                                .stop = stop,
                                .stop_at = steps,
                                .floors = is_integer(dtype)});
}

Tensor eye(std::int64_t rows, std::optional<std::int64_t> columns, std::int64_t k, DType dtype,
           const Device& device) {
  static constinit OpFormula formula("eye", "y[i, j] = j - i == k");
  const Tensor y = new_tensor("eye", {rows, columns.value_or(rows)}, dtype, device);
  return formula({{"y", y}, {"k", k}});
}

}  // namespace ricci
