#include "api/jit/numbers.hpp"

#include <fmt/format.h>

#include <string>
#include <utility>

#include "api/jit/recorder.hpp"
#include "api/op_formula.hpp"
#include "api/tensor_impl.hpp"
#include "core/number.hpp"
#include "ricci/transforms.hpp"

namespace ricci {
namespace capture {

void check_in_each_call(const Tensor& number, std::function<void(Number)> check) {
  if (!is_tracing()) refuse_escaped();
  const auto run = [check = std::move(check)](std::span<const Operand> given) {
    check(number_of(given[0]));
    return std::vector<Operand>();
  };
  Recorder::current()->add({.run = run, .is_pure = true}, {number}, {});
}

void require_holds_in_each_call(std::string_view op, DType dtype, const Tensor& number) {
  check_in_each_call(number,
                     [=, op = std::string(op)](Number value) { require_holds(op, dtype, value); });
}

}  // namespace capture

Tensor derive_number(const Tensors& numbers, DType dtype,
                     std::function<Number(std::span<const Number>)> compute) {
  if (!capture::is_tracing()) capture::refuse_escaped();
  const auto run = [compute = std::move(compute)](std::span<const Operand> given) {
    std::vector<Number> values;
    for (const Operand& each : given) values.push_back(capture::number_of(each));
    return std::vector{to_operand(compute(values))};
  };
  return capture::Recorder::current()
      ->add({.run = run, .is_pure = true}, numbers, {{.dtype = dtype, .is_number = true}})
      .front();
}

Tensor in_memory(const Tensor& number, DType dtype, const Device& device) {
  if (!number.impl().is_number) return number.astype(dtype);
  capture::require_holds_in_each_call("a new tensor", dtype, number);
  return run_op("asarray", fmt::format("y = {}(x)", to_string(dtype)),
                {{"y", empty({}, dtype, device)}, {"x", number}});
}

}  // namespace ricci
