#include "convert.hpp"

#include <algorithm>
#include <array>
#include <string>
#include <utility>

#include "arrays.hpp"
#include "gil.hpp"
#include "ricci/grad.hpp"
#include "ricci/nn/module.hpp"
#include "ricci/ops.hpp"
#include "ricci/transforms.hpp"
#include "type_facts.hpp"

namespace ricci::python {
namespace {

constexpr std::string_view kTensorLike = "a tensor, an array, a number or a nested list";

bool is_complex_number(nb::handle value) {
  return PyComplex_Check(value.ptr()) || type_of(value).name == "numpy.complex64";
}

/// The bits of an integer from 2^63 to below 2^64.
std::optional<std::int64_t> try_beyond_i64(nb::handle value) {
  if (!PyLong_Check(value.ptr()) && type_of(value).name != "numpy.uint64") return std::nullopt;
  const nb::int_ integer(value);
  int overflow = 0;
  PyLong_AsLongLongAndOverflow(integer.ptr(), &overflow);
  if (overflow <= 0) return std::nullopt;
  const std::uint64_t bits = PyLong_AsUnsignedLongLong(integer.ptr());
  if (PyErr_Occurred() == nullptr) return static_cast<std::int64_t>(bits);
  PyErr_Clear();
  return std::nullopt;
}

std::optional<Number> try_numpy_scalar(nb::handle value) {
  switch (type_of(value).scalar) {
    case TypeFacts::Scalar::Bool:
      return PyObject_IsTrue(value.ptr()) == 1;
    case TypeFacts::Scalar::Integer:
      return to_int64(value);
    case TypeFacts::Scalar::Float:
      return PyFloat_AsDouble(value.ptr());
    default:
      return std::nullopt;
  }
}

std::string dtype_name(nb::handle value) {
  if (PyUnicode_Check(value.ptr())) return std::string(to_text(value));
  if (value.is_type()) return std::string(to_text(value.attr("__name__")));
  const std::string name = nb::str(value).c_str();
  return name.starts_with("torch.") ? name.substr(name.find('.') + 1) : name;
}

/// Reads nested lists, whose first elements set the shape.
class ListReader {
 public:
  explicit ListReader(const ListOptions& options) : options_(options) {}

  Tensor read(nb::handle list) {
    if (!gather(list, 0)) return read_parts(list);
    if (!imaginary_.empty()) return read_complex();
    if (!beyond_i64_.empty()) return read_beyond_i64();
    std::optional<DType> dtype = options_.dtype;
    const auto is_double = [](const Number& n) { return std::holds_alternative<double>(n); };
    if (!dtype && std::ranges::any_of(numbers_, is_double)) dtype = options_.default_float;
    const Device device = options_.device.value_or(Device());
    return without_gil([&] { return from_numbers(numbers_, shape_, dtype, device); });
  }

 private:
  // Well past any rank that tensors can have. It ends the descent into a list that holds itself.
  static constexpr std::size_t kDeepest = 64;

  /// Returns false at an element that is neither a number nor a list.
  bool gather(nb::handle value, std::size_t depth) {
    if (!is_sequence(value)) {
      const bool is_rounded =
          PyLong_Check(value.ptr()) && is_inexact(options_.dtype.value_or(DType::I64));
      std::optional<Number> number = is_rounded ? to_double(value) : try_number(value);
      if (const std::optional<std::int64_t> bits = number ? std::nullopt : try_beyond_i64(value)) {
        number = static_cast<double>(static_cast<std::uint64_t>(*bits));
        beyond_i64_.emplace_back(numbers_.size(), *bits);
      }
      if (is_complex_number(value)) {
        number = nb::cast<double>(nb::float_(value.attr("real")));
        imaginary_.resize(numbers_.size(), 0.0);
        imaginary_.emplace_back(nb::cast<double>(nb::float_(value.attr("imag"))));
      }
      if (!number) return false;
      if (depth != shape_.size()) refuse_ragged(depth);
      numbers_.push_back(*number);
      return true;
    }
    if (depth == kDeepest) throw Error("the lists are nested deeper than a tensor has axes");
    const nb::tuple items(value);
    const auto size = static_cast<std::int64_t>(items.size());
    if (depth == shape_.size() && numbers_.empty()) shape_.push_back(size);
    if (depth == shape_.size() || shape_[depth] != size) refuse_ragged(depth);
    for (const nb::handle item : items) {
      if (!gather(item, depth + 1)) return false;
    }
    return true;
  }

  Tensor read_beyond_i64() const {
    const auto floats = std::ranges::count_if(
        numbers_, [](const Number& n) { return std::holds_alternative<double>(n); });
    const DType dtype = options_.dtype.value_or(
        floats > std::ssize(beyond_i64_) ? options_.default_float : DType::U64);
    const Device device = options_.device.value_or(Device());
    if (dtype != DType::U64) return from_numbers(numbers_, shape_, dtype, device);
    std::vector<Number> others = numbers_;
    for (const auto& [place, bits] : beyond_i64_) others[place] = false;
    std::vector<std::uint64_t> all;
    for (const Number& number : others) {
      const bool fits = std::visit(
          [](auto value) {
            return static_cast<double>(value) > -1 && static_cast<double>(value) < 0x1p64;
          },
          number);
      if (!fits) throw Error("no integer type holds both a negative number and one beyond i64");
      all.push_back(
          std::visit([](auto value) { return static_cast<std::uint64_t>(value); }, number));
    }
    for (const auto& [place, bits] : beyond_i64_) all[place] = bits;
    return from_vector(all, shape_, device);
  }

  Tensor read_complex() {
    const DType dtype = options_.dtype.value_or(complex_type(options_.default_float));
    imaginary_.resize(numbers_.size(), 0.0);
    return without_gil([&] {
      const DType part = real_type(complex_type(dtype));
      const Device device = options_.device.value_or(Device());
      return complex(from_numbers(numbers_, shape_, part, device),
                     from_numbers(imaginary_, shape_, part, device))
          .astype(dtype);
    });
  }

  Tensor read_parts(nb::handle list) const {
    if (Py_EnterRecursiveCall(" while reading a nested list") != 0) throw nb::python_error();
    struct Leave {
      ~Leave() { Py_LeaveRecursiveCall(); }
    } const leave;
    std::vector<Tensor> parts;
    ListOptions options = options_;
    if (!options.device) options.device = device_among(list);
    for (const nb::handle item : list) parts.push_back(to_tensor(item, options));
    return without_gil([&] { return stack(parts); });
  }

  [[noreturn]] static void refuse_ragged(std::size_t depth) {
    throw Error("the nested list is ragged: its items at depth " + std::to_string(depth) +
                " are neither all numbers nor all lists of one length");
  }

  const ListOptions& options_;
  Shape shape_;
  std::vector<Number> numbers_;
  /// Up to the last complex number.
  std::vector<Number> imaginary_;
  /// The places and the bits of integers that `numbers_` has only as floats.
  std::vector<std::pair<std::size_t, std::int64_t>> beyond_i64_;
};

}  // namespace

std::int64_t to_int64(nb::handle value) {
  const nb::object integer = nb::steal(PyNumber_Index(value.ptr()));
  if (!integer) {
    PyErr_Clear();
    refuse_type("an integer", value);
  }
  int overflow = 0;
  const std::int64_t result = PyLong_AsLongLongAndOverflow(integer.ptr(), &overflow);
  if (overflow != 0) throw Error("the integer does not fit in i64");
  return result;
}

int to_int(nb::handle value) {
  const std::int64_t wide = to_int64(value);
  if (!std::in_range<int>(wide)) throw Error(std::to_string(wide) + " is out of range");
  return static_cast<int>(wide);
}

double to_double(nb::handle value) {
  if (PyLong_Check(value.ptr())) return nb::cast<double>(nb::float_(value));
  return std::visit([](auto number) { return static_cast<double>(number); }, to_number(value));
}

bool to_bool(nb::handle value) { return static_cast<bool>(nb::bool_(value)); }

nb::object to_bytes_object(nb::handle value) {
  if (!PyObject_CheckBuffer(value.ptr())) refuse_type("bytes", value);
  return nb::bytes(value);
}

std::span<const std::byte> bytes_in(nb::handle bytes) {
  return std::as_bytes(std::span(PyBytes_AsString(bytes.ptr()), PyBytes_Size(bytes.ptr())));
}

std::string_view to_text(nb::handle value) {
  if (!PyUnicode_Check(value.ptr())) refuse_type("a string", value);
  Py_ssize_t size = 0;
  const char* text = PyUnicode_AsUTF8AndSize(value.ptr(), &size);
  if (text == nullptr) throw Error("the text is not Unicode: " + message_of(nb::python_error()));
  return {text, static_cast<std::size_t>(size)};
}

std::optional<Number> try_number(nb::handle value) {
  if (PyBool_Check(value.ptr())) return value.is(Py_True);
  if (PyFloat_Check(value.ptr())) return PyFloat_AsDouble(value.ptr());
  if (try_beyond_i64(value)) return std::nullopt;
  if (PyLong_Check(value.ptr())) return to_int64(value);
  return try_numpy_scalar(value);
}

Number to_number(nb::handle value) {
  if (const std::optional<Number> number = try_number(value)) return *number;
  if (try_beyond_i64(value)) return to_int64(value);
  if (const Tensor* tensor = tensor_in(value))
    require_untraced(*tensor, "an option that takes a number");
  refuse_type("a number", value);
}

bool is_tensor_only_number(nb::handle value) {
  return is_complex_number(value) || try_beyond_i64(value);
}

bool is_sequence(nb::handle value) {
  return PyList_Check(value.ptr()) || PyTuple_Check(value.ptr()) || PyRange_Check(value.ptr());
}

bool is_literal(nb::handle value) { return is_sequence(value) || is_tensor_only_number(value); }

bool is_adaptable(nb::handle value) {
  if (tensor_in(value) != nullptr) return false;
  return PyLong_Check(value.ptr()) || is_literal(value) || try_number(value) ||
         traced_number_in(value);
}

Shape to_shape(nb::handle value) {
  const bool is_vector = !PyLong_Check(value.ptr()) && !is_sequence(value) &&
                         nb::getattr(value, "ndim", nb::none()).equal(nb::int_(1));
  if (!is_vector && !is_sequence(value)) return {to_int64(value)};
  Shape shape;
  for (const nb::handle item : value) shape.push_back(to_int64(item));
  return shape;
}

std::vector<int> to_ints(nb::handle value) {
  std::vector<int> axes;
  for (const nb::handle axis : to_python(to_shape(value))) axes.push_back(to_int(axis));
  return axes;
}

Axes to_axes(nb::handle value) {
  if (value.is_none()) return {};
  // In these places PyTorch takes a second tensor or a flag, which must not pass for an axis.
  if (PyBool_Check(value.ptr()) || tensor_in(value) != nullptr)
    refuse_type("an axis, several or None", value);
  return to_ints(value);
}

DType to_dtype(nb::handle value) {
  using enum DType;
  static constexpr auto kForeignNames = std::to_array<std::pair<std::string_view, DType>>({
      {"bool_", Bool},
      {"uint8", U8},
      {"uint16", U16},
      {"uint32", U32},
      {"uint64", U64},
      {"int8", I8},
      {"int16", I16},
      {"int32", I32},
      {"int64", I64},
      {"int", I64},
      {"float16", F16},
      {"bfloat16", BF16},
      {"float32", F32},
      {"float64", F64},
      {"float", F64},
      {"complex64", C64},
      {"complex128", C128},
      {"complex", C128},
  });
  if (PyLong_Check(value.ptr())) refuse_type("an element type", value);
  const std::string name = dtype_name(value);
  for (const auto& [foreign, dtype] : kForeignNames) {
    if (name == foreign) return dtype;
  }
  return parse_dtype(name);
}

Device to_device(nb::handle value) {
  if (nb::isinstance<Device>(value)) return nb::cast<Device>(value);
  if (!PyUnicode_Check(value.ptr())) refuse_type("a device or its name", value);
  return without_gil([name = to_text(value)] { return Device(name); });
}

const Tensor* tensor_in(nb::handle value) {
  static const nb::handle type = nb::type<Tensor>();
  if (value.type().is(type)) return nb::inst_ready(value) ? nb::inst_ptr<Tensor>(value) : nullptr;
  static const nb::handle parameter = nb::type<nn::Parameter>();
  if (!value.type().is(parameter) || !nb::inst_ready(value)) return nullptr;
  return &nb::inst_ptr<nn::Parameter>(value)->value();
}

std::optional<Tensor> traced_number_in(nb::handle value) {
  if (type_of(value).name != "TracedNumber") return std::nullopt;
  return nb::cast<Tensor>(value.attr("stand_in"));
}

std::optional<Device> device_among(nb::handle values) {
  for (const nb::handle value : values) {
    if (const Tensor* tensor = tensor_in(value)) return tensor->device();
  }
  return std::nullopt;
}

void ListOptions::adapt_to(const Tensor& neighbour) {
  if (real_type(neighbour.dtype()) == DType::F64) default_float = DType::F64;
  // A key on `cpu` goes with tensors of any device.
  if (!device || *device == Device()) device = neighbour.device();
}

Tensor to_target(nb::handle value) {
  if (!is_literal(value) && !try_number(value)) return to_tensor(value);
  throw ArgumentTypeError(std::string("a ") + type_of(value).name +
                          " cannot be written in place, since only a copy of it would change\n"
                          "  pass a tensor or an array, such as asarray gives");
}

std::vector<Tensor> to_targets(nb::handle values) {
  if (!nb::isinstance<nb::iterable>(values)) refuse_type("a sequence of tensors", values);
  std::vector<Tensor> tensors;
  for (const nb::handle item : values) tensors.push_back(to_target(item));
  return tensors;
}

Tensor to_traced_result(nb::handle value) {
  const Tensor tensor = to_tensor(value);
  if (tensor_in(value) != nullptr || !is_inexact(tensor.dtype())) return tensor;
  throw Error(std::string("the function returns a ") + type_of(value).name +
              ", through which no gradient passes\n"
              "  return a tensor: leave out item(), or call asarray on a constant");
}

Tensor to_tensor(nb::handle value, const ListOptions& options) {
  if (const Tensor* tensor = tensor_in(value)) return *tensor;
  if (const std::optional<Tensor> number = traced_number_in(value)) {
    const DType usual = is_float(number->dtype()) ? options.default_float : DType::I64;
    return in_memory(*number, options.dtype.value_or(usual), options.device.value_or(Device()));
  }
  if (PyComplex_CheckExact(value.ptr()) || PyLong_Check(value.ptr()))
    return ListReader(options).read(value);
  if (std::optional<Tensor> array = try_borrow(value)) return *std::move(array);
  if (!is_sequence(value) && !try_number(value)) refuse_type(kTensorLike, value);
  return ListReader(options).read(value);
}

std::vector<Tensor> to_tensors(nb::handle values) {
  if (!nb::isinstance<nb::iterable>(values)) refuse_type("a sequence of tensors", values);
  const nb::tuple items(values);
  const ListOptions options = {.device = device_among(items)};
  std::vector<Tensor> tensors;
  for (const nb::handle item : items) tensors.push_back(to_tensor(item, options));
  return tensors;
}

std::vector<Tensor> to_tensors_together(nb::handle values) {
  if (!nb::isinstance<nb::iterable>(values)) refuse_type("a sequence of tensors", values);
  const nb::tuple items(values);
  std::vector<Tensor> tensors(items.size());
  convert_together(items, [&, device = device_among(items)](std::size_t n, ListOptions options) {
    if (device) options.device = device;
    tensors[n] = to_tensor(items[n], options);
    return &tensors[n];
  });
  return tensors;
}

std::optional<Operand> try_operand(nb::handle value, const ListOptions& options) {
  if (const Tensor* tensor = tensor_in(value)) return *tensor;
  if (const std::optional<Number> number = try_number(value)) {
    return std::visit([](auto n) { return Operand(n); }, *number);
  }
  if (std::optional<Tensor> number = traced_number_in(value)) return *std::move(number);
  if (is_literal(value)) return ListReader(options).read(value);
  if (std::optional<Tensor> array = try_borrow(value)) return *std::move(array);
  return std::nullopt;
}

Operand to_operand(nb::handle value, const ListOptions& options) {
  if (std::optional<Operand> operand = try_operand(value, options)) return *std::move(operand);
  refuse_type(kTensorLike, value);
}

nb::object to_python(Tensor tensor) {
  static const nb::handle type = nb::type<Tensor>();
  nb::object object = nb::inst_alloc(type);
  new (nb::inst_ptr<Tensor>(object)) Tensor(std::move(tensor));
  nb::inst_mark_ready(object);
  return object;
}

nb::list to_python(const std::vector<Tensor>& tensors) {
  nb::list items;
  for (const Tensor& tensor : tensors) items.append(to_python(tensor));
  return items;
}

nb::object to_python(const Number& number) {
  return std::visit([](auto value) { return nb::cast(value); }, number);
}

nb::object to_python(DType dtype) {
  return nb::module_::import_("ricci._dtype").attr("DType")[to_python(to_string(dtype))];
}

nb::object to_python(const Shape& shape) {
  nb::list sizes;
  for (const std::int64_t size : shape) sizes.append(size);
  return nb::tuple(sizes);
}

nb::object to_python(std::string_view text) {
  const auto size = static_cast<Py_ssize_t>(text.size());
  PyObject* decoded = PyUnicode_DecodeUTF8(text.data(), size, "backslashreplace");
  if (decoded == nullptr) throw nb::python_error();
  return nb::steal(decoded);
}

}  // namespace ricci::python
