// Queues and memory of other libraries, by their handles.
#include "ricci/foreign.hpp"

#include <memory>

#include "binding.hpp"

namespace ricci::python {
namespace {

/// An integer, None, or an object of PyOpenCL.
void* to_handle(nb::handle value) {
  if (value.is_none()) return nullptr;
  const nb::object number = nb::getattr(value, "int_ptr", value);
  if (!PyIndex_Check(number.ptr())) refuse_type("a handle, as an integer", value);
  void* handle = PyLong_AsVoidPtr(nb::int_(number).ptr());
  if (PyErr_Occurred() != nullptr) throw Error("no handle: " + message_of(nb::python_error()));
  return handle;
}

using Handle = Parameter<void*, to_handle>;

std::uintptr_t number_of(const void* handle) { return reinterpret_cast<std::uintptr_t>(handle); }

/// A reference that any thread may drop.
std::shared_ptr<PyObject> hold(nb::handle object) {
  return {object.inc_ref().ptr(),
          [](PyObject* held) { release_with_gil([held] { Py_DECREF(held); }); }};
}

void call_release(PyObject* release) {
  release_with_gil([release] {
    const nb::error_scope pending;
    if (!nb::steal(PyObject_CallNoArgs(release))) PyErr_WriteUnraisable(release);
  });
}

Tensor borrow_handle(Handle handle, DType dtype, const Shape& shape,
                     const Optional<Shape, to_shape>& strides, Int64 byte_offset,
                     Optional<std::int64_t, to_int64> bytes, Flag read_only,
                     const DeviceLike& device, nb::handle owner, nb::handle release) {
  BorrowOptions options = {
      .strides = strides.value, .read_only = read_only, .device = device.value};
  if (!release.is_none()) {
    if (!PyCallable_Check(release.ptr())) refuse_type("a function", release);
    options.release = [held = hold(release)] { call_release(held.get()); };
  }
  const Tensor tensor =
      borrow(Memory{handle, byte_offset, bytes.value}, dtype, shape, std::move(options));
  return owner.is_none() ? tensor : keep_alive(tensor, hold(owner));
}

}  // namespace

void bind_foreign(nb::module_& module) {
  module.def(
      "opencl_device", [](Handle context, Handle queue) { return opencl_device(context, queue); },
      "context"_a, "queue"_a, ReleasesGil(),
      "The device whose work goes into this cl_command_queue.");
  module.def(
      "cuda_device", [](Handle stream, Int ordinal) { return cuda_device(stream, ordinal); },
      "stream"_a, "ordinal"_a = 0, ReleasesGil(),
      "The device whose work goes into this stream, which must outlive it.");
  module.def(
      "metal_device", [](Handle queue) { return metal_device(queue); }, "queue"_a, ReleasesGil(),
      "The device whose work goes into this MTLCommandQueue.");
  module.def(
      "native_queue",
      [](const DeviceLike& device) {
        const NativeQueue native = without_gil([&] { return native_queue(device); });
        return nb::make_tuple(number_of(native.context), number_of(native.queue));
      },
      "device"_a, "The handles of a device's context and queue.");
  module.def("borrow", borrow_handle, "handle"_a, "dtype"_a, "shape"_a, nb::kw_only(),
             "strides"_a = nb::none(), "byte_offset"_a = 0, "bytes"_a = nb::none(),
             "read_only"_a = false, "device"_a = "cpu", "owner"_a = nb::none(),
             "release"_a = nb::none(),
             "A tensor over a host address, a cl_mem, a CUDA pointer or an MTLBuffer.\n\n"
             "It holds `owner` while it lives. `release` runs once, after its queued work.");
  module.def(
      "memory_of",
      [](const TensorLike& tensor) {
        const Memory memory = memory_of(tensor);
        return nb::make_tuple(number_of(memory.handle), memory.byte_offset);
      },
      "tensor"_a,
      "The handle of a tensor's memory, and the bytes from there to its first element.");
  module.def(
      "cuda_device_of", [](Handle pointer) { return cuda_device_of(pointer); }, "pointer"_a,
      ReleasesGil(), "The cuda device that holds a pointer.");
  module.def(
      "wait_for_stream",
      [](const DeviceLike& device, Handle stream) { wait_for_stream(device, stream); }, "device"_a,
      "stream"_a, ReleasesGil(), "Makes later work of a cuda device wait for a stream's.");
  module.def(
      "lend_to_stream",
      [](const TensorLike& tensor, Handle stream) { return lend_to_stream(tensor, stream); },
      "tensor"_a, "stream"_a, ReleasesGil(),
      "Makes a CUDA stream wait for the tensor, and gives a view for that stream to use.");
}

}  // namespace ricci::python
