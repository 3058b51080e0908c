// Tensors: borrowing, views, copies and DLPack.
#include <utility>

#include "capi/support.hpp"
#include "ricci/foreign.hpp"

using namespace ricci;
using namespace ricci::capi;

namespace {

/// `release` is empty once `borrow` answers for it.
Tensor borrow_array(const ricci_device* device, const ricci_array& array,
                    std::function<void()>& release) {
  const DType dtype = dtype_from(array.dtype);
  const Shape shape = shape_from(array.shape, array.ndim, "shape");
  Memory memory = {array.memory, array.byte_offset};
  if (array.byte_size != 0) memory.bytes = array.byte_size;
  BorrowOptions options = {.read_only = array.read_only != 0, .device = device_from(device)};
  if (array.strides != nullptr) options.strides = shape_from(array.strides, array.ndim, "strides");
  options.release = std::exchange(release, nullptr);
  const Tensor tensor = borrow(memory, dtype, shape, std::move(options));
  if (array.origin == nullptr) return tensor;
  return tensor.with_origin(shape_from(array.origin, array.ndim, "origin"));
}

/// Unlike Python's slices, it refuses what does not fit.
Slice slice_of(std::int64_t size, std::int64_t start, std::int64_t count, std::int64_t step) {
  if (count == 0) return {0, 0};
  std::int64_t last = 0;
  if (count < 0 || step == 0 || __builtin_mul_overflow(count - 1, step, &last) ||
      __builtin_add_overflow(last, start, &last) || std::min(start, last) < 0 ||
      std::max(start, last) >= size) {
    refuse("{} positions from {} with a step of {} do not lie in an axis of size {}", count, start,
           step, size);
  }
  if (step > 0) return {start, last + 1, step};
  return {start, last > 0 ? std::optional(last - 1) : std::nullopt, step};
}

ricci_array array_of(const Tensor& tensor, const Memory& memory) {
  return {.size = 0,
          .memory = memory.handle,
          .byte_offset = memory.byte_offset,
          .byte_size = 0,
          .dtype = code_of(tensor.dtype()),
          .ndim = tensor.ndim(),
          .shape = tensor.shape().data(),
          .strides = tensor.strides().data(),
          .origin = tensor.origin().data(),
          .read_only = tensor.read_only() ? 1 : 0};
}

DlpackOptions on_device(const ricci_device* device) {
  return {.device = device != nullptr ? std::optional(device->value) : std::nullopt};
}

}  // namespace

ricci_status ricci_tensor_borrow(const ricci_device* device, const ricci_array* array,
                                 void (*release)(void*), void* user_data, ricci_tensor** tensor) {
  // It is small enough to need no memory of its own.
  std::function<void()> pending;
  if (release != nullptr) pending = [release, user_data] { release(user_data); };
  const ricci_status status = give(__func__, tensor, [&] {
    return borrow_array(device, read_struct(&required(array, "array"), "array"), pending);
  });
  if (pending) pending();
  return status;
}

ricci_status ricci_tensor_empty(const ricci_device* device, ricci_dtype dtype, int32_t ndim,
                                const int64_t* shape, ricci_tensor** tensor) {
  return give(__func__, tensor, [&] {
    return empty(shape_from(shape, ndim, "shape"), dtype_from(dtype), device_from(device));
  });
}

void ricci_tensor_free(ricci_tensor* tensor) { delete tensor; }

ricci_status ricci_tensor_describe(const ricci_tensor* tensor, ricci_array* array) {
  return guarded(__func__, [&] {
    const Tensor& value = required(tensor, "tensor").first;
    write_struct(array, array_of(value, memory_of(value)), "array");
  });
}

ricci_status ricci_tensor_layout(const ricci_tensor* tensor, ricci_array* array) {
  return guarded(__func__, [&] {
    write_struct(array, array_of(required(tensor, "tensor").first, {}), "array");
  });
}

ricci_status ricci_tensor_device(const ricci_tensor* tensor, ricci_device** device) {
  return give(__func__, device, [&] { return tensor_from(tensor, "tensor").device(); });
}

ricci_status ricci_tensor_share(const ricci_tensor* tensor, ricci_tensor** view) {
  return give(__func__, view, [&] { return tensor_from(tensor, "tensor"); });
}

ricci_status ricci_tensor_permute(const ricci_tensor* tensor, int32_t ndim, const int32_t* axes,
                                  ricci_tensor** view) {
  return give(__func__, view, [&] {
    const std::span order = list_of(axes, ndim, "axes");
    return tensor_from(tensor, "tensor").permute({order.begin(), order.end()});
  });
}

ricci_status ricci_tensor_slice(const ricci_tensor* tensor, int32_t axis, int64_t start,
                                int64_t count, int64_t step, ricci_tensor** view) {
  return give(__func__, view, [&] {
    const Tensor& value = tensor_from(tensor, "tensor");
    return value.slice(axis, slice_of(value.size(axis), start, count, step));
  });
}

ricci_status ricci_tensor_reshape(const ricci_tensor* tensor, int32_t ndim, const int64_t* shape,
                                  ricci_tensor** view) {
  return give(__func__, view, [&] {
    return tensor_from(tensor, "tensor").reshape(shape_from(shape, ndim, "shape"));
  });
}

ricci_status ricci_tensor_with_origin(const ricci_tensor* tensor, int32_t ndim,
                                      const int64_t* origin, ricci_tensor** view) {
  return give(__func__, view, [&] {
    return tensor_from(tensor, "tensor").with_origin(shape_from(origin, ndim, "origin"));
  });
}

ricci_status ricci_tensor_copy(const ricci_tensor* tensor, const ricci_device* device,
                               ricci_tensor** copy) {
  return produce(__func__, copy, [&] {
    const Tensor& value = tensor_from(tensor, "tensor");
    const Device target = device_from(device);
    return target == value.device() && *copy == nullptr ? value.copy() : value.to(target);
  });
}

ricci_status ricci_tensor_astype(const ricci_tensor* tensor, ricci_dtype dtype,
                                 ricci_tensor** converted) {
  return produce(__func__, converted, [&] {
    const Tensor& value = tensor_from(tensor, "tensor");
    const DType type = dtype_from(dtype);
    return type == value.dtype() && *converted == nullptr ? value.copy() : value.astype(type);
  });
}

ricci_status ricci_tensor_read(const ricci_tensor* tensor, void* host, size_t bytes) {
  return guarded(__func__, [&] {
    const Tensor& value = tensor_from(tensor, "tensor");
    const auto unit = static_cast<std::size_t>(size_of(value.dtype()));
    if (bytes % unit != 0 || std::cmp_not_equal(bytes / unit, value.size())) {
      refuse("the tensor has {} elements of {} bytes, but there is room for {} bytes", value.size(),
             unit, bytes);
    }
    value.copy_to_host(host);
  });
}

ricci_status ricci_tensor_from_dlpack(const ricci_device* device, DLManagedTensor* managed,
                                      ricci_tensor** tensor) {
  return give(__func__, tensor, [&] { return from_dlpack(managed, on_device(device)); });
}

ricci_status ricci_tensor_from_dlpack_versioned(const ricci_device* device,
                                                DLManagedTensorVersioned* managed,
                                                ricci_tensor** tensor) {
  return give(__func__, tensor, [&] { return from_dlpack(managed, on_device(device)); });
}

ricci_status ricci_tensor_to_dlpack(const ricci_tensor* tensor, DLManagedTensor** managed) {
  return guarded(__func__, [&] {
    auto*& place = required(managed, "managed");
    place = to_dlpack(tensor_from(tensor, "tensor"));
  });
}

ricci_status ricci_tensor_to_dlpack_versioned(const ricci_tensor* tensor,
                                              DLManagedTensorVersioned** managed) {
  return guarded(__func__, [&] {
    auto*& place = required(managed, "managed");
    place = to_dlpack_versioned(tensor_from(tensor, "tensor"));
  });
}
