// Python's operators on a Tensor.

#include <string>

#include "binding.hpp"
#include "ricci/ops.hpp"

namespace ricci::python {
namespace {

using Binary = Tensor (*)(const Operand&, const Operand&);
using InPlace = void (*)(const Tensor&, const Operand&);

std::optional<Operand> try_other(const Tensor& self, nb::handle other) {
  ListOptions options;
  options.adapt_to(self);
  return try_operand(other, options);
}

const Tensor& matrix_in(const Operand& operand) {
  if (const auto* tensor = std::get_if<Tensor>(&operand)) return *tensor;
  throw Error("@ takes two tensors, not a number\n  to scale a tensor, use *");
}

Tensor matmul_operands(const Operand& a, const Operand& b) {
  return matmul(matrix_in(a), matrix_in(b));
}

void matmul_in_place(const Tensor& a, const Operand& b) {
  const Tensor product = matmul(a, matrix_in(b));
  if (product.shape() != a.shape()) throw Error("@= cannot change the shape of its target");
  a.copy_from(product);
}

bool contains(const Tensor& self, nb::handle value) {
  const std::optional<Operand> operand = try_other(self, value);
  return operand && without_gil([&] { return any(equal(self, *operand)).item<bool>(); });
}

void bind_binary(nb::class_<Tensor>& tensor, const std::string& name, Binary function,
                 bool reflected = false) {
  const auto apply = [=](const Tensor& self, nb::handle other) {
    const std::optional<Operand> operand = try_other(self, other);
    if (!operand) return nb::borrow(Py_NotImplemented);
    return to_python(without_gil(
        [&] { return reflected ? function(*operand, self) : function(self, *operand); }));
  };
  tensor.def(name.c_str(), apply, nb::is_operator());
}

void bind_arithmetic(nb::class_<Tensor>& tensor, const std::string& name, Binary function,
                     InPlace in_place) {
  bind_binary(tensor, "__" + name + "__", function);
  bind_binary(tensor, "__r" + name + "__", function, true);
  const auto update = [=](nb::pointer_and_handle<Tensor> self, nb::handle other) {
    const std::optional<Operand> operand = try_other(*self.p, other);
    if (!operand) return nb::borrow(Py_NotImplemented);
    without_gil([&] { in_place(*self.p, *operand); });
    return nb::borrow(self.h);
  };
  tensor.def(("__i" + name + "__").c_str(), update, nb::is_operator());
}

}  // namespace

void bind_operators(nb::class_<Tensor>& tensor) {
  bind_arithmetic(tensor, "add", add, add_in_place);
  bind_arithmetic(tensor, "sub", subtract, subtract_in_place);
  bind_arithmetic(tensor, "mul", multiply, multiply_in_place);
  bind_arithmetic(tensor, "truediv", divide, divide_in_place);
  bind_arithmetic(tensor, "floordiv", floor_divide, floor_divide_in_place);
  bind_arithmetic(tensor, "mod", ricci::remainder, remainder_in_place);
  bind_arithmetic(tensor, "pow", ricci::pow, pow_in_place);
  bind_arithmetic(tensor, "lshift", left_shift, left_shift_in_place);
  bind_arithmetic(tensor, "rshift", right_shift, right_shift_in_place);
  bind_arithmetic(tensor, "and", bitwise_and, bitwise_and_in_place);
  bind_arithmetic(tensor, "or", bitwise_or, bitwise_or_in_place);
  bind_arithmetic(tensor, "xor", bitwise_xor, bitwise_xor_in_place);
  bind_arithmetic(tensor, "matmul", matmul_operands, matmul_in_place);

  bind_binary(tensor, "__eq__", equal);
  bind_binary(tensor, "__ne__", not_equal);
  bind_binary(tensor, "__lt__", less);
  bind_binary(tensor, "__le__", less_equal);
  bind_binary(tensor, "__gt__", greater);
  bind_binary(tensor, "__ge__", greater_equal);
  tensor.def("__contains__", contains, "value"_a);
  tensor.attr("__hash__") = nb::none();

  tensor.def("__neg__", negative, ReleasesGil())
      .def("__pos__", positive, ReleasesGil())
      .def("__abs__", ricci::abs, ReleasesGil())
      .def("__invert__", bitwise_not, ReleasesGil());
}

}  // namespace ricci::python
