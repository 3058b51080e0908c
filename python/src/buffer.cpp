// Python's buffer protocol, in both directions.

#include <bit>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "arrays.hpp"
#include "convert.hpp"
#include "gil.hpp"
#include "ricci/foreign.hpp"
#include "ricci/grad.hpp"

namespace ricci::python {
namespace {

struct ReleaseView {
  void operator()(Py_buffer* view) const {
    PyBuffer_Release(view);
    delete view;
  }
};

std::optional<DType> dtype_for(char code, Py_ssize_t size) {
  using enum DType;
  const auto of_size = [size](std::initializer_list<DType> dtypes) -> std::optional<DType> {
    for (const DType dtype : dtypes) {
      if (size_of(dtype) == size) return dtype;
    }
    return std::nullopt;
  };
  const auto is_among = [code](std::string_view codes) { return codes.find(code) != codes.npos; };
  if (code == 'Z') return of_size({C64, C128});
  if (is_among("fde")) return of_size({F32, F64, F16});
  if (is_among("bhilqn")) return of_size({I8, I16, I32, I64});
  if (is_among("BHILQN")) return of_size({U8, U16, U32, U64});
  return code == '?' ? of_size({Bool}) : std::nullopt;
}

struct Format {
  DType dtype;
  bool swapped;
};

Format parse_format(const Py_buffer& view) {
  const std::string_view format = view.format != nullptr ? view.format : "B";
  const std::size_t code = format.find_first_not_of("@=<>!");
  const auto dtype = code <= 1 && code + (format[code] == 'Z' ? 2 : 1) == format.size()
                         ? dtype_for(format[code], view.itemsize)
                         : std::nullopt;
  if (!dtype) {
    throw Error("no element type holds the array's " + std::to_string(view.itemsize) +
                "-byte elements of format '" + std::string(format) +
                "'\n  convert it to bools, floats, complex numbers or integers of up to 64 bits");
  }
  const bool swapped = std::endian::native == std::endian::little
                           ? format[0] == '>' || format[0] == '!'
                           : format[0] == '<';
  return {*dtype, swapped && view.itemsize > 1};
}

Shape byte_strides_of(const Py_buffer& view) {
  if (view.strides != nullptr) return {view.strides, view.strides + view.ndim};
  Shape strides(view.ndim, view.itemsize);
  for (int axis = view.ndim - 1; axis > 0; --axis) {
    strides[axis - 1] = strides[axis] * view.shape[axis];
  }
  return strides;
}

bool is_aligned(const Py_buffer& view, const Shape& byte_strides) {
  auto bits = reinterpret_cast<std::uintptr_t>(view.buf);
  for (int axis = 0; axis < view.ndim; ++axis) {
    if (view.shape[axis] > 1) bits |= static_cast<std::uintptr_t>(byte_strides[axis]);
  }
  return (bits & (view.itemsize - 1)) == 0;
}

const char* format_of(DType dtype) {
  switch (dtype) {
    case DType::Bool:
      return "?";
    case DType::U8:
      return "B";
    case DType::U16:
      return "H";
    case DType::U32:
      return "I";
    case DType::U64:
      return sizeof(long) == 8 ? "L" : "Q";
    case DType::I8:
      return "b";
    case DType::I16:
      return "h";
    case DType::I32:
      return "i";
    case DType::I64:
      return sizeof(long) == 8 ? "l" : "q";
    case DType::F16:
      return "e";
    case DType::F32:
      return "f";
    case DType::F64:
      return "d";
    case DType::C64:
      return "Zf";
    case DType::C128:
      return "Zd";
    case DType::BF16:
      break;
  }
  throw ExportError("the buffer protocol has no bf16\n  use DLPack, or astype(\"f32\")");
}

bool asks(int flags, int wanted) { return (flags & wanted) == wanted; }

void require_order(const Py_buffer& view, int flags) {
  const bool row_major = asks(flags, PyBUF_C_CONTIGUOUS) || !asks(flags, PyBUF_STRIDES);
  if ((row_major && !PyBuffer_IsContiguous(&view, 'C')) ||
      (asks(flags, PyBUF_F_CONTIGUOUS) && !PyBuffer_IsContiguous(&view, 'F')) ||
      (asks(flags, PyBUF_ANY_CONTIGUOUS) && !PyBuffer_IsContiguous(&view, 'A'))) {
    throw ExportError("the tensor's elements are not in the order asked for\n  use contiguous()");
  }
}

struct Export {
  std::vector<Py_ssize_t> axes;
  std::shared_ptr<const Memory> memory;
};

void fill_view(const Tensor& tensor, Py_buffer& view, int flags) {
  require_untraced(tensor, "another library's array");
  require_host_memory(tensor);
  if (asks(flags, PyBUF_WRITABLE) && tensor.read_only()) {
    throw ExportError("the tensor is read-only\n  use copy()");
  }
  const int item = size_of(tensor.dtype());
  if (tensor.size() > PY_SSIZE_T_MAX / item) throw ExportError("a buffer cannot be so long");
  const char* format = format_of(tensor.dtype());
  const Shape& shape = tensor.shape();
  auto held = std::make_unique<Export>(Export{{shape.begin(), shape.end()}, lend_memory(tensor)});
  std::vector<Py_ssize_t>* axes = &held->axes;
  for (const std::int64_t stride : tensor.strides()) axes->push_back(stride * item);
  view = {};
  view.buf = static_cast<std::byte*>(held->memory->handle) + held->memory->byte_offset;
  view.len = tensor.size() * item;
  view.itemsize = item;
  view.readonly = tensor.read_only();
  view.ndim = tensor.ndim();
  view.shape = axes->data();
  view.strides = axes->data() + view.ndim;
  require_order(view, flags);
  if (asks(flags, PyBUF_FORMAT)) view.format = const_cast<char*>(format);
  if (!asks(flags, PyBUF_STRIDES)) view.strides = nullptr;
  if (!asks(flags, PyBUF_ND)) {
    view.shape = nullptr;
    view.ndim = 1;
  }
  view.internal = held.release();
}

}  // namespace

std::optional<Tensor> borrow_buffer(nb::handle value, std::optional<DType> dtype) {
  std::unique_ptr<Py_buffer, ReleaseView> view(new Py_buffer{});
  if (PyObject_GetBuffer(value.ptr(), view.get(), PyBUF_RECORDS_RO) != 0) return std::nullopt;
  Format format = parse_format(*view);
  format.dtype = dtype.value_or(format.dtype);
  const Shape shape(view->shape, view->shape + view->ndim);
  Shape strides = byte_strides_of(*view);
  if (format.swapped || !is_aligned(*view, strides)) {
    return copy_irregular({view->buf, format.dtype, shape, strides, format.swapped});
  }
  const int shift = std::countr_zero(static_cast<unsigned>(view->itemsize));
  for (std::int64_t& stride : strides) stride >>= shift;
  Py_buffer* held = view.release();
  return borrow(held->buf, format.dtype, shape,
                {.strides = std::move(strides),
                 .read_only = held->readonly != 0,
                 .release = [held] { release_with_gil([held] { ReleaseView()(held); }); }});
}

int get_buffer(PyObject* self, Py_buffer* view, int flags) noexcept {
  view->obj = guarded([&] {
    const Tensor* tensor = tensor_in(self);
    if (tensor == nullptr) throw ExportError("the tensor is not initialised");
    fill_view(*tensor, *view, flags);
    return nb::borrow(self);
  });
  return view->obj != nullptr ? 0 : -1;
}

void release_buffer(PyObject*, Py_buffer* view) noexcept {
  delete static_cast<Export*>(view->internal);
}

}  // namespace ricci::python
