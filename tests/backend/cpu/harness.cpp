#include "backend/cpu/harness.hpp"

#include <cmath>
#include <limits>

#include "core/number.hpp"
#include "plan/loop/scalar/operations.hpp"

namespace ricci::harness {
namespace {

using loop::Value;

void launch(loop::Builder& builder, std::span<void* const> buffers) {
  std::vector<backend::Address> addresses;
  for (void* buffer : buffers) addresses.push_back({{buffer}});
  const auto [kernel, parameters] = builder.finish();
  backend::Device& device = *backend::cpu_device();
  device.launch(device.compile(kernel), {addresses, parameters, {}});
}

}  // namespace

const plan::Target& host_target() { return backend::cpu_device()->target(); }

void run(loop::Builder& builder, std::initializer_list<void*> buffers) { launch(builder, buffers); }

void repeat(loop::Builder& builder, std::int64_t count, const std::function<void(Value)>& body) {
  builder.loop(builder.integer(0), builder.parameter(count), builder.integer(1), body);
}

std::vector<Number> map_rows(const std::vector<Column>& columns, DType result, int lanes,
                             const Map& map) {
  const auto rows = std::ssize(columns[0].values);
  const int inputs = static_cast<int>(columns.size());
  std::vector<std::vector<double>> memory(inputs + 1, std::vector<double>(rows + lanes));
  std::vector<void*> buffers(memory.size());
  for (int i = 0; i <= inputs; ++i) buffers[i] = memory[i].data();
  const auto element = [&](int buffer, DType dtype, std::int64_t row) {
    return static_cast<char*>(buffers[buffer]) + row * size_of(dtype);
  };
  for (int i = 0; i < inputs; ++i) {
    const auto& [dtype, values] = columns[i];
    for (std::int64_t row = 0; row < rows; ++row) {
      store_number(element(i, dtype, row), dtype, values[row]);
    }
  }

  loop::Builder builder(host_target());
  repeat(builder, (rows + lanes - 1) / lanes, [&](Value step) {
    std::vector<Value> operands;
    for (int i = 0; i < inputs; ++i) {
      const loop::Type type = {plan::stored_element(columns[i].dtype), lanes};
      operands.push_back(plan::decode(builder.load(i, type, step * lanes), columns[i].dtype));
    }
    const Value value = builder.broadcast(map(operands), lanes);
    builder.store(inputs, step * lanes, plan::encode(value, result));
  });
  launch(builder, buffers);

  std::vector<Number> results(rows);
  for (std::int64_t row = 0; row < rows; ++row) {
    results[row] = load_number(element(inputs, result, row), result);
  }
  return results;
}

std::vector<Column> all_pairs(const Column& values) {
  std::vector<Column> pairs(2, {values.dtype, {}});
  for (const Number& first : values.values) {
    for (const Number& second : values.values) {
      pairs[0].values.push_back(first);
      pairs[1].values.push_back(second);
    }
  }
  return pairs;
}

bool is_identical(const Number& a, const Number& b) {
  const auto* x = std::get_if<double>(&a);
  const auto* y = std::get_if<double>(&b);
  if (x == nullptr || y == nullptr) return a == b;
  return std::isnan(*x) ? std::isnan(*y) : *x == *y && std::signbit(*x) == std::signbit(*y);
}

Column special_values(DType dtype) {
  Column column = {dtype, {}};
  const auto add = [&](Number value) { column.values.push_back(cast_number(value, dtype)); };
  for (const int bits : {1, 2, 6, 7, 8, 15, 16, 24, 31, 32, 53, 63}) {
    const std::uint64_t power = std::uint64_t{1} << bits;
    for (const std::uint64_t near : {power - 1, power, power + 1}) {
      add(static_cast<std::int64_t>(near));
      add(static_cast<std::int64_t>(0 - near));
    }
  }
  add(std::int64_t{0});
  if (!is_float(dtype)) return column;
  using Wide = std::numeric_limits<double>;
  using Single = std::numeric_limits<float>;
  for (const double size : std::initializer_list<double>{
           0, 0.1, 0.5, 1.5, 2.5, 255.9, 65519.9, 65520, 1e-20, 1e30, Single::denorm_min(),
           Single::min(), Single::max(), Wide::denorm_min(), Wide::min(), Wide::max(),
           Wide::infinity(), Wide::quiet_NaN()}) {
    add(size);
    add(-size);
  }
  return column;
}

}  // namespace ricci::harness
