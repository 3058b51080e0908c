// Memory shared with other libraries, through the buffer protocol, DLPack and their kin.
#pragma once

#include <nanobind/nanobind.h>

#include <optional>

#include "errors.hpp"
#include "ricci/tensor.hpp"

namespace ricci::python {

/// A tensor over the memory of `value`, if it is an array. One on a GPU goes on `wanted`, if that
/// is a queue of the same GPU.
std::optional<Tensor> try_borrow(nb::handle value, const std::optional<Device>& wanted = {});

/// Refuses a tensor on a GPU, whose memory the host could only get by a silent copy.
void require_host_memory(const Tensor& tensor);

/// Elements that no strides can address: misaligned, oddly spaced or in the other byte order.
struct IrregularArray {
  const void* data;
  DType dtype;
  Shape shape;
  Shape byte_strides;
  bool swapped = false;
};

/// The copy is read-only, since a write to it would never reach the array.
Tensor copy_irregular(const IrregularArray& array);

/// Has no value, and leaves Python's error set, if `value` does not give a buffer. With `dtype`,
/// the elements count as that type of the same size.
std::optional<Tensor> borrow_buffer(nb::handle value, std::optional<DType> dtype = {});
int get_buffer(PyObject* self, Py_buffer* view, int flags) noexcept;
void release_buffer(PyObject* self, Py_buffer* view) noexcept;

/// `value` is a capsule, or has `__dlpack__`.
Tensor borrow_dlpack(nb::handle value, const std::optional<Device>& wanted = {});
/// `copy` is `...` where it was left out.
nb::object export_dlpack(const Tensor& tensor, nb::handle stream, nb::handle max_version,
                         nb::handle dl_device, nb::handle copy);
nb::tuple place_tuple(const Tensor& tensor);

/// Absent for an array that means just what its bytes say. Any other is refused, or copied.
std::optional<Tensor> borrow_stand_in(nb::handle value, const std::optional<Device>& wanted);

}  // namespace ricci::python
