// Python values to the API's types and back. A value that does not convert is a ricci::Error.
#pragma once

#include <nanobind/nanobind.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "errors.hpp"
#include "ricci/formula.hpp"
#include "ricci/tensor.hpp"

namespace ricci::python {

std::int64_t to_int64(nb::handle value);
int to_int(nb::handle value);
double to_double(nb::handle value);
/// Python's truth value.
bool to_bool(nb::handle value);
/// Anything with the buffer protocol; only `bytes` itself is not copied.
nb::object to_bytes_object(nb::handle value);
std::span<const std::byte> bytes_in(nb::handle bytes);
/// The view lives as long as `value`.
std::string_view to_text(nb::handle value);

/// Python's numbers and NumPy's scalars, but for those that only a tensor can hold.
std::optional<Number> try_number(nb::handle value);
Number to_number(nb::handle value);
/// Whether it is a complex number, or an integer that only `u64` holds.
bool is_tensor_only_number(nb::handle value);

/// What stands for a number among the arguments of a function that `jit` traces, if `value` is one.
std::optional<Tensor> traced_number_in(nb::handle value);

/// Whether `value` is a list, a tuple or a range.
bool is_sequence(nb::handle value);
/// Whether it is one of those or such a number. They become tensors like the ones that they
/// meet.
bool is_literal(nb::handle value);

/// A literal, or any number.
bool is_adaptable(nb::handle value);

/// An integer, or a sequence of them.
Shape to_shape(nb::handle value);
std::vector<int> to_ints(nb::handle value);
/// `None` means all axes.
Axes to_axes(nb::handle value);

/// Also takes NumPy's and PyTorch's types and their names.
DType to_dtype(nb::handle value);
Device to_device(nb::handle value);

struct ListOptions {
  /// The type of the numbers. Without it, they give `bool`, `i64` or `default_float`.
  std::optional<DType> dtype = {};
  DType default_float = DType::F32;
  std::optional<Device> device = {};

  /// A list has no device or precision of its own, so it takes those of the tensors that it meets.
  void adapt_to(const Tensor& neighbour);
};

/// That of the first tensor in a sequence, if there is one.
std::optional<Device> device_among(nb::handle values);

/// Converts the operands of one call by `convert(n, options)`, which returns the tensor that it
/// made of `values[n]`, if any. Lists and numbers come last, with options that are adapted to those
/// tensors.
template <typename Values, typename Convert>
void convert_together(const Values& values, const Convert& convert) {
  ListOptions options;
  for (std::size_t n = 0; n < values.size(); ++n) {
    if (is_adaptable(values[n])) continue;
    const Tensor* tensor = convert(n, ListOptions());
    if (tensor != nullptr) options.adapt_to(*tensor);
  }
  for (std::size_t n = 0; n < values.size(); ++n) {
    if (is_adaptable(values[n])) convert(n, options);
  }
}

/// A tensor, an array that it borrows, a number or a nested list.
Tensor to_tensor(nb::handle value, const ListOptions& options = {});
std::vector<Tensor> to_tensors(nb::handle values);
/// For what is written in place. They refuse lists and numbers.
Tensor to_target(nb::handle value);
std::vector<Tensor> to_targets(nb::handle values);
/// For what a function returns whose gradient is being taken. It refuses floats of other kinds.
Tensor to_traced_result(nb::handle value);
/// Like `to_tensors`, for the operands of one call.
std::vector<Tensor> to_tensors_together(nb::handle values);

/// Like `to_tensor`, but a number stays one. Has no value for a type that means nothing here.
std::optional<Operand> try_operand(nb::handle value, const ListOptions& options = {});
Operand to_operand(nb::handle value, const ListOptions& options = {});

nb::object to_python(Tensor tensor);
nb::list to_python(const std::vector<Tensor>& tensors);
nb::object to_python(const Number& number);
nb::object to_python(DType dtype);
nb::object to_python(const Shape& shape);
nb::object to_python(std::string_view text);

/// The tensor inside `value`, if it is one or a `Parameter`.
const Tensor* tensor_in(nb::handle value);

}  // namespace ricci::python
