// The Tensor class: its properties, copies, values on the host, and exchange with other libraries.

#include <nanobind/stl/complex.h>
#include <span>

#include "arrays.hpp"
#include "binding.hpp"
#include "ricci/foreign.hpp"
#include "ricci/grad.hpp"
#include "ricci/ops.hpp"

namespace ricci::python {
namespace {

nb::object item(const Tensor& self) {
  if (is_complex(self.dtype()) && self.size() == 1)
    return nb::cast(without_gil([&] { return self.item<std::complex<double>>(); }));
  if (self.dtype() == DType::U64)
    return nb::cast(without_gil([&] { return self.item<std::uint64_t>(); }));
  return to_python(without_gil([&] { return self.item(); }));
}

Tensor on_host(const Tensor& self) {
  return self.device().has_host_memory() ? self : without_gil([&] { return self.to(Device()); });
}

nb::object to_index(const Tensor& self) {
  if (self.ndim() != 0 || !is_integer(self.dtype())) {
    throw ArgumentTypeError("only an integer tensor of rank 0 is an index");
  }
  return item(self);
}

template <typename T>
nb::object nest(const std::vector<T>& values, std::span<const std::int64_t> shape,
                std::size_t& next) {
  if (shape.empty()) return nb::cast(static_cast<T>(values[next++]));
  nb::list list;
  for (std::int64_t i = 0; i < shape[0]; ++i) list.append(nest(values, shape.subspan(1), next));
  return nb::object(std::move(list));
}

template <typename T>
nb::object to_list_of(const Tensor& self) {
  std::size_t next = 0;
  return nest(without_gil([&] { return self.to_vector<T>(); }), self.shape(), next);
}

nb::object to_list(const Tensor& self) {
  const Tensor near = on_host(self);
  if (is_complex(near.dtype())) return to_list_of<std::complex<double>>(near);
  if (is_float(near.dtype())) return to_list_of<double>(near);
  if (near.dtype() == DType::U64) return to_list_of<std::uint64_t>(near);
  return is_integer(near.dtype()) ? to_list_of<std::int64_t>(near) : to_list_of<bool>(near);
}

nb::object to_bytes(const Tensor& self) {
  const Tensor dense = without_gil([&] { return self.contiguous(); });
  const std::int64_t size = dense.size() * size_of(dense.dtype());
  nb::object bytes = nb::steal(PyBytes_FromStringAndSize(nullptr, size));
  if (!bytes) throw nb::python_error();
  without_gil([&, to = PyBytes_AsString(bytes.ptr())] { dense.copy_to_host(to); });
  return bytes;
}

nb::object format(const Tensor& self, const nb::str& spec) {
  if (nb::len(spec) == 0) return to_python(without_gil([&] { return to_string(self); }));
  return item(self).attr("__format__")(spec);
}

/// A function of ricci/_numpy.py, which is imported only once NumPy is wanted.
nb::object numpy_function(const char* name) {
  return nb::module_::import_("ricci._numpy").attr(name);
}

/// The same memory as `u16`, the only way for NumPy to receive `bf16`.
Tensor as_bits(const Tensor& self) {
  const std::shared_ptr<const Memory> memory = lend_memory(self);
  return borrow(static_cast<std::byte*>(memory->handle) + memory->byte_offset, DType::U16,
                self.shape(),
                {.strides = self.strides(), .read_only = self.read_only(), .release = [memory] {}});
}

nb::object to_numpy(const Tensor& self) {
  require_untraced(self, "a NumPy array");
  const Tensor near = on_host(self);
  if (near.dtype() == DType::BF16) return numpy_function("bfloat16_view")(as_bits(near));
  return numpy_function("view")(to_python(near));
}

/// Another library's queue means nothing to a later process.
std::string home_of(const Device& device) {
  return device.name().substr(0, device.name().find('@'));
}

void bind_properties(nb::class_<Tensor>& tensor) {
  tensor.def_prop_ro("dtype", &Tensor::dtype)
      .def_prop_ro("device", &Tensor::device)
      .def_prop_ro("ndim", &Tensor::ndim)
      .def_prop_ro("shape", &Tensor::shape)
      .def_prop_ro("strides", &Tensor::strides, "In elements; they may be negative or zero.")
      .def_prop_ro("origin", &Tensor::origin, "Where each axis starts in a formula's subscripts.")
      .def_prop_ro(
          "size", [](const Tensor& self) { return self.size(); }, "The number of elements.")
      .def_prop_ro(
          "itemsize", [](const Tensor& self) { return size_of(self.dtype()); }, "In bytes.")
      .def_prop_ro(
          "nbytes", [](const Tensor& self) { return self.size() * size_of(self.dtype()); },
          "Its size times its itemsize.")
      .def_prop_ro("read_only", &Tensor::read_only)
      .def("is_contiguous", &Tensor::is_contiguous, "Whether it is row-major with no gaps.");
}

void bind_copies(nb::class_<Tensor>& tensor) {
  tensor.def("copy", &Tensor::copy, ReleasesGil(), "A contiguous, writable copy.")
      .def("contiguous", &Tensor::contiguous, ReleasesGil(), "Copies unless it is contiguous.")
      .def("astype", &Tensor::astype, "dtype"_a, ReleasesGil(),
           "Converts as a formula's cast does.")
      .def("__copy__", &Tensor::copy, ReleasesGil())
      .def(
          "__deepcopy__", [](const Tensor& self, nb::handle) { return self.copy(); }, "memo"_a,
          ReleasesGil())
      .def("__reduce__", [](const Tensor& self) {
        require_untraced(self, "a pickle");
        return nb::make_tuple(nb::module_::import_("ricci").attr("_unpickle_tensor"),
                              nb::make_tuple(to_bytes(self), to_string(self.dtype()), self.shape(),
                                             home_of(self.device()), self.origin()));
      });
}

void bind_values(nb::class_<Tensor>& tensor) {
  tensor.def("item", item, "The value of a tensor with one element.")
      .def("tolist", to_list, "The elements as nested lists.")
      .def("tobytes", to_bytes, "The elements in row-major order.")
      .def("__bool__", [](const Tensor& self) { return nb::bool_(item(self)); })
      .def("__int__", [](const Tensor& self) { return nb::int_(item(self)); })
      .def("__complex__",
           [](const Tensor& self) {
             require_untraced(self, "a Python number");
             return nb::cast(without_gil([&] { return self.item<std::complex<double>>(); }));
           })
      .def("__float__",
           [](const Tensor& self) {
             require_untraced(self, "float(), or an option that takes a number");
             return nb::float_(item(self));
           })
      .def("__index__", to_index)
      .def("__format__", format, "spec"_a)
      .def("__repr__", [](const Tensor& self) { return to_string(self); }, ReleasesGil());
}

void bind_exchange(nb::class_<Tensor>& tensor) {
  tensor
      .def("numpy", to_numpy, "A NumPy array over the same memory, or a copy of a tensor on a GPU.")
      .def("__dlpack__", export_dlpack, nb::kw_only(), "stream"_a = nb::none(),
           "max_version"_a = nb::none(), "dl_device"_a = nb::none(), "copy"_a = nb::ellipsis())
      .def("__dlpack_device__", place_tuple)
      .def_prop_ro("__cuda_array_interface__",
                   [](nb::handle self) {
                     if (!nb::cast<const Tensor&>(self).device().has_host_memory())
                       require_untraced(nb::cast<const Tensor&>(self), "another library's array");
                     return nb::module_::import_("ricci._cuda_interface").attr("describe")(self);
                   })
      .def(
          "__array__",
          [](const Tensor& self, nb::handle dtype, nb::handle copy) {
            require_host_memory(self);
            return numpy_function("convert")(to_numpy(self), dtype, copy);
          },
          "dtype"_a = nb::none(), "copy"_a = nb::none());
  const auto forward = [&](const char* method, const char* function) {
    tensor.def(method, [function](const Tensor&, const nb::args& args, const nb::kwargs& kwargs) {
      return numpy_function(function)(*args, **kwargs);
    });
  };
  forward("__array_ufunc__", "call_ufunc");
  forward("__array_function__", "call_function");
}

}  // namespace

nb::class_<Tensor> bind_tensor(nb::module_& module) {
  static const PyType_Slot slots[] = {
      {Py_bf_getbuffer, reinterpret_cast<void*>(get_buffer)},
      {Py_bf_releasebuffer, reinterpret_cast<void*>(release_buffer)},
      {}};
  nb::class_<Tensor> tensor(
      module, "Tensor", nb::type_slots(slots), nb::is_final(), nb::is_weak_referenceable(),
      "Elements on a device, which its views share. Make one with asarray().");
  bind_properties(tensor);
  bind_copies(tensor);
  bind_values(tensor);
  bind_exchange(tensor);
  return tensor;
}

}  // namespace ricci::python
