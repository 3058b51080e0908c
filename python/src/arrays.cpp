#include "arrays.hpp"
#include "ricci/foreign.hpp"
#include "type_facts.hpp"

#include <algorithm>
#include <cstddef>

namespace ricci::python {
namespace {

std::byte* gather(const IrregularArray& array, std::size_t axis, const std::byte* from,
                  std::byte* to) {
  if (axis == array.shape.size()) {
    const std::byte* end = from + size_of(array.dtype);
    if (!array.swapped) return std::copy(from, end, to);
    const std::byte* middle = from + size_of(real_type(array.dtype));
    return std::reverse_copy(middle, end, std::reverse_copy(from, middle, to));
  }
  for (std::int64_t i = 0; i < array.shape[axis]; ++i) {
    to = gather(array, axis + 1, from + i * array.byte_strides[axis], to);
  }
  return to;
}

/// NumPy exports the bfloat16 of the ml_dtypes package through neither protocol.
bool is_numpy_bfloat16(nb::handle value) {
  return nb::hasattr(value, "__array_interface__") && nb::hasattr(value, "view") &&
         nb::str(nb::getattr(value, "dtype", nb::none())).equal(nb::str("bfloat16"));
}

bool is_pyopencl_array(nb::handle value) {
  PyObject* module = PyDict_GetItemString(PyImport_GetModuleDict(), "pyopencl.array");
  return module != nullptr && nb::isinstance(value, nb::handle(module).attr("Array"));
}

}  // namespace

std::optional<Tensor> borrow_stand_in(nb::handle value, const std::optional<Device>& wanted) {
  if (type_of(value).name == "numpy.ndarray") return std::nullopt;
  nb::object other;
  try {
    other = nb::module_::import_("ricci._guises").attr("stand_in_for")(value);
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_Exception)) throw;
    throw Error(message_of(error));
  }
  if (other.is_none()) return std::nullopt;
  // A write to it would be lost.
  const Tensor copy = borrow_dlpack(other, wanted);
  return borrow(memory_of(copy), copy.dtype(), copy.shape(),
                {.strides = copy.strides(),
                 .read_only = true,
                 .release = [copy] {},
                 .device = copy.device()});
}

void require_host_memory(const Tensor& tensor) {
  if (tensor.device().has_host_memory()) return;
  throw ExportError("the tensor is on " + tensor.device().name() +
                    ", whose memory the host cannot reach\n  download it with numpy() "
                    "or to(\"cpu\")");
}

Tensor copy_irregular(const IrregularArray& array) {
  const Tensor copy = empty(array.shape, array.dtype);
  if (copy.size() > 0) {
    gather(array, 0, static_cast<const std::byte*>(array.data),
           static_cast<std::byte*>(copy.data()));
  }
  return borrow(copy.data(), array.dtype, array.shape, {.read_only = true, .release = [copy] {}});
}

std::optional<Tensor> try_borrow(nb::handle value, const std::optional<Device>& wanted) {
  // The buffer protocol comes first, because it calls no Python code.
  if (PyObject_CheckBuffer(value.ptr())) {
    if (std::optional<Tensor> tensor = borrow_stand_in(value, wanted)) return tensor;
    if (std::optional<Tensor> tensor = borrow_buffer(value)) return tensor;
    const nb::python_error failure;
    if (is_numpy_bfloat16(value)) {
      if (auto tensor = borrow_buffer(value.attr("view")("u2"), DType::BF16)) return tensor;
      PyErr_Clear();
    }
    if (!nb::hasattr(value, "__dlpack__")) {
      throw Error("the array does not share its memory: " + message_of(failure));
    }
  }
  if (PyCapsule_CheckExact(value.ptr())) return borrow_dlpack(value);
  if (nb::hasattr(value, "__dlpack__")) return borrow_dlpack(value, wanted);
  const auto borrow_by = [&](const char* module) {
    const nb::object device = wanted ? nb::cast(Device(*wanted)) : nb::none();
    return nb::cast<Tensor>(nb::module_::import_(module).attr("borrow_array")(value, device));
  };
  if (nb::hasattr(value, "__cuda_array_interface__")) return borrow_by("ricci._cuda_interface");
  if (is_pyopencl_array(value)) return borrow_by("ricci.pyopencl");
  return std::nullopt;
}

}  // namespace ricci::python
