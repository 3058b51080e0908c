// Indexing, assignment and the other views of a Tensor.

#include <algorithm>

#include "binding.hpp"
#include "ricci/indexing.hpp"
#include "type_facts.hpp"

namespace ricci::python {
namespace {

/// As in Python, a bound too large for any axis means its end.
std::optional<std::int64_t> to_bound(nb::handle bound) {
  if (bound.is_none()) return std::nullopt;
  const Py_ssize_t value = PyNumber_AsSsize_t(bound.ptr(), nullptr);
  if (value == -1 && PyErr_Occurred() != nullptr) {
    PyErr_Clear();
    refuse_type("an integer in a slice", bound);
  }
  return std::max(value, -PY_SSIZE_T_MAX);
}

Slice to_slice(nb::handle start, nb::handle stop, nb::handle step) {
  return {to_bound(start), to_bound(stop), to_bound(step).value_or(1)};
}

/// A traced number only serves a write, since what it would read is no view.
Key to_key(const Tensor& self, nb::handle key, bool is_write) {
  if (key.is_none()) return NewAxis{};
  if (key.is(Py_Ellipsis)) return Ellipsis{};
  if (PySlice_Check(key.ptr())) {
    return to_slice(key.attr("start"), key.attr("stop"), key.attr("step"));
  }
  if (const Tensor* tensor = tensor_in(key)) {
    if (tensor->device() == self.device() || tensor->ndim() > 0) return *tensor;
  }
  if (const nb::object integer =
          nb::steal(PyBool_Check(key.ptr()) ? nullptr : PyNumber_Index(key.ptr()))) {
    // PyTorch takes any tensor with one element for an integer.
    if (PyLong_Check(key.ptr()) || nb::getattr(key, "ndim", nb::int_(0)).equal(nb::int_(0)))
      return to_int64(integer);
  }
  PyErr_Clear();
  if (traced_number_in(key) && !is_write) refuse_type("an index", key);
  if (!PyFloat_Check(key.ptr()) && try_operand(key)) {
    Tensor tensor = to_tensor(key, {.device = self.device()});
    // As in PyTorch, indices may come from the host, like those of a list.
    if (tensor.device() == Device()) tensor = without_gil([&] { return tensor.to(self.device()); });
    return is_sequence(key) && tensor.size() == 0 ? tensor.astype(DType::I64) : tensor;
  }
  throw Error(std::string("an index is an integer, a slice, None, ..., or an array of integers or "
                          "bools, but this one has type ") +
              type_of(key).name);
}

/// Python's protocols expect an IndexError.
template <typename Use>
auto with_keys(const Tensor& self, nb::handle key, bool is_write, const Use& use) {
  try {
    std::vector<Key> keys;
    if (!PyTuple_Check(key.ptr())) {
      keys.push_back(to_key(self, key, is_write));
    } else {
      for (const nb::handle part : key) keys.push_back(to_key(self, part, is_write));
    }
    return use(keys);
  } catch (const Error& error) {
    throw IndexingError(error.what());
  }
}

bool has_tensor(const std::vector<Key>& keys) {
  return std::ranges::any_of(keys,
                             [](const Key& key) { return std::holds_alternative<Tensor>(key); });
}

Tensor get_item(const Tensor& self, nb::handle key) {
  return with_keys(self, key, false, [&](const std::vector<Key>& keys) {
    return has_tensor(keys) ? without_gil([&] { return take_at(self, keys); })
                            : take_at(self, keys);
  });
}

Operand to_source(const Tensor& self, nb::handle value) {
  if (try_number(value) || traced_number_in(value)) return to_operand(value);
  // The floats of a list must be rounded once, to the target's type.
  const DType real = is_inexact(self.dtype()) ? real_type(self.dtype()) : DType::F32;
  const Tensor source = to_tensor(value, {.default_float = real, .device = self.device()});
  // So that a list's integers are refused where a single one would be.
  if (is_literal(value) && is_integer(source.dtype()) && source.dtype() != self.dtype())
    to_tensor(value, {.dtype = self.dtype()});
  return source;
}

void assign(const Tensor& self, nb::handle value) {
  if (const std::optional<Number> number = try_number(value)) {
    return without_gil([&] { self.fill(*number); });
  }
  const Operand source = to_source(self, value);
  if (traced_number_in(value)) return without_gil([&] { put_at(self, {}, source); });
  without_gil([&] { self.copy_from(std::get<Tensor>(source)); });
}

template <auto write>
void write_at(const Tensor& self, nb::handle key, nb::handle value) {
  const Operand source = to_source(self, value);
  with_keys(self, key, true,
            [&](const std::vector<Key>& keys) { without_gil([&] { write(self, keys, source); }); });
}

void set_item(const Tensor& self, nb::handle key, nb::handle value) {
  const std::optional<Tensor> view = with_keys(self, key, true, [&](const std::vector<Key>& keys) {
    return has_tensor(keys) ? std::nullopt : std::optional(take_at(self, keys));
  });
  view ? assign(*view, value) : write_at<put_at>(self, key, value);
}

void fill(const Tensor& self, nb::handle value) {
  if (traced_number_in(value) || is_tensor_only_number(value)) return assign(self, value);
  without_gil([&, number = to_number(value)] { self.fill(number); });
}

std::int64_t length(const Tensor& self) {
  if (self.ndim() == 0) throw ArgumentTypeError("a tensor of rank 0 has no length\n  use item()");
  return self.size(0);
}

nb::object iterate(nb::pointer_and_handle<Tensor> self) {
  length(*self.p);
  return nb::steal(PySeqIter_New(self.h.ptr()));
}

/// `f(2, 3)` and `f((2, 3))` mean the same.
nb::object unpacked(const nb::args& args) {
  return args.size() == 1 ? nb::object(args[0]) : nb::object(args);
}

Tensor reshape(const Tensor& self, const nb::args& sizes) {
  const Shape shape = to_shape(unpacked(sizes));
  return without_gil([&] { return self.reshape(shape); });
}

Tensor transpose(const Tensor& self, const nb::args& axes) {
  if (axes.empty()) return self.transpose();
  if (axes.size() == 2) return self.transpose(to_int(axes[0]), to_int(axes[1]));
  return self.permute(to_ints(unpacked(axes)));
}

}  // namespace

void bind_views(nb::class_<Tensor>& tensor) {
  tensor.def("__getitem__", get_item, "key"_a)
      .def("__setitem__", set_item, "key"_a, "value"_a)
      .def("add_at", write_at<add_at>, "key"_a, "value"_a,
           "Like `x[key] += value`, but an element that is named several times gets each value.")
      .def("__len__", length)
      .def("__iter__", iterate)
      .def("copy_from", assign, "source"_a, "Writes `source`, broadcast, over the elements.")
      .def("fill", fill, "value"_a)
      .def("reshape", reshape, "shape"_a,
           "One size may be -1. Copies only where no strides can express the shape.")
      .def(
          "permute",
          [](const Tensor& self, const nb::args& axes) {
            return self.permute(to_ints(unpacked(axes)));
          },
          "axes"_a, "Axis n of the result is axis axes[n] of this tensor.")
      .def("transpose", transpose, "axes"_a,
           "Reverses all axes, or swaps the two that are given. A sequence permutes them.")
      .def_prop_ro("T", [](const Tensor& self) { return self.transpose(); })
      .def_prop_ro("mT", [](const Tensor& self) { return self.transpose(-2, -1); })
      .def(
          "broadcast_to",
          [](const Tensor& self, const nb::args& shape) {
            return self.broadcast_to(to_shape(unpacked(shape)));
          },
          "shape"_a)
      .def(
          "with_origin",
          [](const Tensor& self, const nb::args& origin) {
            return self.with_origin(to_shape(unpacked(origin)));
          },
          "origin"_a)
      .def(
          "slice",
          [](const Tensor& self, Int axis, nb::handle start, nb::handle stop, nb::handle step) {
            return self.slice(axis, to_slice(start, stop, step));
          },
          "axis"_a, "start"_a = nb::none(), "stop"_a = nb::none(), "step"_a = nb::none())
      .def("flip", &Tensor::flip, "axis"_a = nb::none())
      .def("squeeze", &Tensor::squeeze, "axis"_a = nb::none())
      .def(
          "unsqueeze", [](const Tensor& self, Int axis) { return self.unsqueeze(axis); }, "axis"_a)
      .def(
          "diagonal",
          [](const Tensor& self, Int64 offset, Int axis1, Int axis2) {
            return self.diagonal(offset, axis1, axis2);
          },
          "offset"_a = 0, "axis1"_a = 0, "axis2"_a = 1)
      .def(
          "windows",
          [](const Tensor& self, Int axis, Int64 size, Int64 step) {
            return self.windows(axis, size, step);
          },
          "axis"_a, "size"_a, "step"_a = 1,
          "`axis` then counts sliding windows, and a new last axis runs inside each.");
}

}  // namespace ricci::python
