// What the files that define the module share: nanobind's casters for the API's types.
#pragma once

#include <nanobind/nanobind.h>

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "convert.hpp"
#include "gil.hpp"

namespace ricci::python {

/// A named parameter. It lets `None` through, to be refused by a converter as anything else is.
inline auto operator""_a(const char* name, std::size_t) { return nb::arg(name).none(); }

/// For a class that users construct. nanobind's own way to make an instance goes past `__init__`,
/// and so past its errors and keywords.
inline nb::type_slots through_init() {
  constexpr int kVectorcall = 82;
  static constexpr std::array<PyType_Slot, 2> kSlots = {{{kVectorcall, nullptr}, {}}};
  return {kSlots.data()};
}

/// Arguments are converted before the lock is given up, and dropped after it is back.
using ReleasesGil = nb::call_guard<WithoutGil>;

/// A parameter that takes whatever `Convert` turns into a `T`.
template <typename T, T (*Convert)(nb::handle)>
struct Parameter {
  T value{};
  operator const T&() const { return value; }
};

/// A parameter that its function converts to a `T` itself.
template <typename T>
struct Unconverted {
  nb::handle value;
  operator nb::handle() const { return value; }
};

/// What the stubs call the values that convert to a `T`. ricci/_typing.py defines the names.
template <typename T>
inline constexpr auto kTypeName = nb::detail::const_name("object");
template <typename T>
inline constexpr auto kTypeName<std::optional<T>> =
    kTypeName<T> + nb::detail::const_name(" | None");
#define RICCI_NAME(Type, name) \
  template <>                  \
  inline constexpr auto kTypeName<Type> = nb::detail::const_name(name);
RICCI_NAME(Axes, "ricci._typing.Ints | None")
RICCI_NAME(bool, "bool")
RICCI_NAME(Device, "ricci._typing.DeviceLike")
RICCI_NAME(double, "ricci._typing.Number")
RICCI_NAME(DType, "ricci._typing.DTypeLike")
RICCI_NAME(int, "typing.SupportsIndex")
RICCI_NAME(Number, "ricci._typing.Number")
RICCI_NAME(Operand, "ricci._typing.TensorLike")
RICCI_NAME(Shape, "ricci._typing.Ints")
RICCI_NAME(std::int64_t, "typing.SupportsIndex")
RICCI_NAME(std::string, "str")
RICCI_NAME(std::string_view, "str")
RICCI_NAME(std::vector<int>, "ricci._typing.Ints")
RICCI_NAME(std::vector<Tensor>, "collections.abc.Iterable[ricci._typing.TensorLike]")
RICCI_NAME(Tensor, "ricci._typing.TensorLike")
#undef RICCI_NAME

inline Tensor to_any_tensor(nb::handle value) { return to_tensor(value); }

using TensorLike = Parameter<Tensor, to_any_tensor>;
using Target = Parameter<Tensor, to_target>;
using Targets = Parameter<std::vector<Tensor>, to_targets>;
using DeviceLike = Parameter<Device, to_device>;
using Bytes = Parameter<nb::object, to_bytes_object>;
using Flag = Parameter<bool, to_bool>;
using Int = Parameter<int, to_int>;
using Int64 = Parameter<std::int64_t, to_int64>;
using Real = Parameter<double, to_double>;

template <typename T, T (*Convert)(nb::handle)>
std::optional<T> unless_none(nb::handle value) {
  return value.is_none() ? std::nullopt : std::optional<T>(Convert(value));
}

template <typename T, T (*Convert)(nb::handle)>
using Optional = Parameter<std::optional<T>, unless_none<T, Convert>>;

void bind_arrays(nb::module_& module, nb::module_& native);
void bind_linalg(nb::module_& module, nb::module_& native);
void bind_device(nb::module_& module);
void bind_foreign(nb::module_& module);
void bind_formula(nb::module_& module);
void bind_grad(nb::module_& module);
void bind_hosts(nb::module_& module);
void bind_io(nb::module_& module);
void bind_nn(nb::module_& module);
void bind_profiler(nb::module_& module);
void bind_random(nb::module_& module);
void bind_training(nb::module_& native);
void bind_transforms(nb::module_& module);
void bind_trees(nb::module_& module);
void bind_constructors(nb::module_& module);
nb::class_<Tensor> bind_tensor(nb::module_& module);
void bind_views(nb::class_<Tensor>& tensor);
void bind_operators(nb::class_<Tensor>& tensor);
void bind_ops(nb::module_& module);
void bind_small_torch_calls(nb::module_& module);
void bind_scans(nb::module_& module);

}  // namespace ricci::python

// These casters throw ricci::Error, which says more than nanobind's list of signatures.
namespace nanobind::detail {

// `name` is the type of such a result.
#define RICCI_CASTER(Type, name, convert)                                                       \
  template <>                                                                                   \
  struct type_caster<Type> {                                                                    \
    NB_TYPE_CASTER(Type,                                                                        \
                   const_name("@") + ricci::python::kTypeName<Type> + const_name("@" name "@")) \
    bool from_python(handle source, uint8_t, cleanup_list*) {                                   \
      value = ricci::python::convert(source);                                                   \
      return true;                                                                              \
    }                                                                                           \
    template <typename T>                                                                       \
    static handle from_cpp(const T& from, rv_policy, cleanup_list*)                             \
      requires(!std::is_pointer_v<T>)                                                           \
    {                                                                                           \
      return ricci::python::to_python(from).release();                                          \
    }                                                                                           \
  };
RICCI_CASTER(ricci::Axes, "object", to_axes)
RICCI_CASTER(ricci::DType, "ricci._dtype.DType", to_dtype)
RICCI_CASTER(ricci::Number, "float", to_number)
RICCI_CASTER(ricci::Operand, "object", to_operand)
RICCI_CASTER(ricci::Shape, "tuple[int, ...]", to_shape)
RICCI_CASTER(std::string_view, "str", to_text)
RICCI_CASTER(std::string, "str", to_text)
RICCI_CASTER(std::vector<ricci::Tensor>, "list[ricci._core.Tensor]", to_tensors)
#undef RICCI_CASTER

template <typename T, T (*Convert)(handle)>
struct type_caster<ricci::python::Parameter<T, Convert>> {
  using Parameter = ricci::python::Parameter<T, Convert>;
  NB_TYPE_CASTER(Parameter, ricci::python::kTypeName<T>)
  bool from_python(handle source, uint8_t, cleanup_list*) {
    value.value = Convert(source);
    return true;
  }
};

template <typename T>
struct type_caster<ricci::python::Unconverted<T>> {
  NB_TYPE_CASTER(ricci::python::Unconverted<T>, ricci::python::kTypeName<T>)
  bool from_python(handle source, uint8_t, cleanup_list*) {
    value.value = source;
    return true;
  }
};

}  // namespace nanobind::detail
