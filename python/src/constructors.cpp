// The functions that make tensors.

#include "arrays.hpp"
#include "binding.hpp"
#include "ricci/ops.hpp"

namespace ricci::python {
namespace {

DType dtype_or_f32(nb::handle value) { return value.is_none() ? DType::F32 : to_dtype(value); }
Device device_or_cpu(nb::handle value) { return value.is_none() ? Device() : to_device(value); }

using DTypeOrF32 = Parameter<DType, dtype_or_f32>;
using DeviceOrCpu = Parameter<Device, device_or_cpu>;
using MaybeDType = Optional<DType, to_dtype>;
using MaybeDevice = Optional<Device, to_device>;

nb::object as_array(nb::handle x, MaybeDType dtype, const MaybeDevice& device,
                    const Optional<Shape, to_shape>& origin) {
  if (nb::isinstance<Tensor>(x) && !dtype.value && !device.value && !origin.value)
    return nb::borrow(x);
  if (traced_number_in(x))
    return to_python(to_tensor(x, {.dtype = dtype.value, .device = device.value}));
  const std::optional<Tensor> array = tensor_in(x) ? std::nullopt : try_borrow(x, device.value);
  const Tensor source = array ? *array : to_tensor(x, {.dtype = dtype.value});
  return to_python(
      without_gil([&] { return asarray(source, dtype.value, device.value, origin.value); }));
}

Tensor call_arange(Number start, const Optional<Number, to_number>& stop, Number step,
                   MaybeDType dtype, const DeviceOrCpu& device) {
  if (!stop.value) return arange(std::int64_t{0}, start, step, dtype.value, device.value);
  return arange(start, *stop.value, step, dtype.value, device.value);
}

/// Anything else goes through a tensor.
bool is_plain_number(nb::handle value) {
  return !is_tensor_only_number(value) && !traced_number_in(value);
}

Tensor call_full(const Shape& shape, nb::handle value, MaybeDType dtype,
                 const DeviceOrCpu& device) {
  if (!is_plain_number(value)) {
    const Tensor element = to_tensor(value, {.dtype = dtype.value, .device = device.value});
    return without_gil([&] { return element.broadcast_to(shape).copy(); });
  }
  return without_gil(
      [&, number = to_number(value)] { return full(shape, number, dtype.value, device.value); });
}

Tensor call_full_like(const TensorLike& x, nb::handle value, MaybeDType dtype,
                      const MaybeDevice& device) {
  if (!is_plain_number(value)) {
    const Tensor result = empty_like(x, dtype.value, device.value);
    const Tensor element = to_tensor(value, {.dtype = result.dtype(), .device = result.device()});
    without_gil([&] { result.copy_from(element); });
    return result;
  }
  return without_gil(
      [&, number = to_number(value)] { return full_like(x, number, dtype.value, device.value); });
}

Tensor call_from_bytes(const Bytes& bytes, DType dtype, const Shape& shape,
                       const DeviceOrCpu& device) {
  const std::span data = bytes_in(bytes.value);
  return without_gil([&] { return from_bytes(data, dtype, shape, device.value); });
}

/// Defines a function whose last parameters are `dtype` and `device`.
template <typename Function, typename... Leading>
void define(nb::module_& module, const char* name, Function function, const Leading&... leading) {
  module.def(name, function, leading..., "dtype"_a = nb::none(), "device"_a = nb::none(),
             ReleasesGil());
}

void bind_by_shape(nb::module_& module, const char* name,
                   Tensor (*make)(const Shape&, DType, const Device&)) {
  const auto function = [make](const Shape& shape, DTypeOrF32 dtype, const DeviceOrCpu& device) {
    return make(shape, dtype, device.value);
  };
  define(module, name, function, "shape"_a);
}

void bind_by_model(nb::module_& module, const char* name,
                   Tensor (*make)(const Tensor&, std::optional<DType>,
                                  const std::optional<Device>&)) {
  const auto function = [make](const TensorLike& x, MaybeDType dtype, const MaybeDevice& device) {
    return make(x, dtype.value, device.value);
  };
  define(module, name, function, "x"_a);
}

}  // namespace

void bind_constructors(nb::module_& module) {
  module.def("asarray", as_array, "x"_a, "dtype"_a = nb::none(), "device"_a = nb::none(),
             "origin"_a = nb::none(),
             "A tensor from a tensor, an array, a number or a nested list.\n\n"
             "It shares an array's memory, unless the type or the device has to change.");
  module.def(
      "from_dlpack",
      [](nb::handle x, const MaybeDevice& device) {
        const Tensor tensor = borrow_dlpack(x, device.value);
        return without_gil([&] { return asarray(tensor, {}, device.value); });
      },
      "x"_a, "device"_a = nb::none(),
      "A tensor over the memory of a DLPack producer, or a copy if `device` cannot reach that.");
  module.def("from_bytes", call_from_bytes, "data"_a, "dtype"_a, "shape"_a, "device"_a = nb::none(),
             "Copies row-major elements.");

  bind_by_shape(module, "empty", empty);
  bind_by_shape(module, "zeros", zeros);
  bind_by_shape(module, "ones", ones);
  bind_by_model(module, "empty_like", empty_like);
  bind_by_model(module, "zeros_like", zeros_like);
  bind_by_model(module, "ones_like", ones_like);
  module.def("full", call_full, "shape"_a, "value"_a, "dtype"_a = nb::none(),
             "device"_a = nb::none());
  module.def("full_like", call_full_like, "x"_a, "value"_a, "dtype"_a = nb::none(),
             "device"_a = nb::none());
  define(module, "arange", call_arange, "start"_a, "stop"_a = nb::none(), "step"_a = 1);
  define(
      module, "linspace",
      [](Real start, Real stop, Int64 num, Flag endpoint, DTypeOrF32 dtype,
         const DeviceOrCpu& device) {
        return linspace(start, stop, num, endpoint, dtype, device.value);
      },
      "start"_a, "stop"_a, "num"_a = 50, "endpoint"_a = true);
  define(
      module, "eye",
      [](Int64 rows, Optional<std::int64_t, to_int64> columns, Int64 k, DTypeOrF32 dtype,
         const DeviceOrCpu& device) { return eye(rows, columns.value, k, dtype, device.value); },
      "rows"_a, "columns"_a = nb::none(), "k"_a = 0);
}

}  // namespace ricci::python
