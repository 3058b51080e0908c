// What the files that define the module share: nanobind's casters for the API's types.
#pragma once

#include <nanobind/nanobind.h>

#include <optional>
#include <string>

#include "convert.hpp"
#include "gil.hpp"

namespace ricci::python {

/// A named parameter. It lets `None` through, to be refused by a converter as anything else is.
inline auto operator""_a(const char* name, std::size_t) { return nb::arg(name).none(); }

/// Arguments are converted before the lock is given up, and dropped after it is back.
using ReleasesGil = nb::call_guard<WithoutGil>;

/// A parameter that takes whatever `Convert` turns into a `T`.
template <typename T, T (*Convert)(nb::handle)>
struct Parameter {
  T value{};
  operator const T&() const { return value; }
};

inline Tensor to_any_tensor(nb::handle value) { return to_tensor(value); }

using TensorLike = Parameter<Tensor, to_any_tensor>;
using Target = Parameter<Tensor, to_target>;
using Targets = Parameter<std::vector<Tensor>, to_targets>;
using DeviceLike = Parameter<Device, to_device>;
using Bytes = Parameter<nb::object, to_bytes_object>;
using Flag = Parameter<bool, to_bool>;
using Int = Parameter<int, to_int>;
using Int64 = Parameter<std::int64_t, to_int64>;

template <typename T, T (*Convert)(nb::handle)>
std::optional<T> unless_none(nb::handle value) {
  return value.is_none() ? std::nullopt : std::optional<T>(Convert(value));
}

template <typename T, T (*Convert)(nb::handle)>
using Optional = Parameter<std::optional<T>, unless_none<T, Convert>>;

void bind_device(nb::module_& module);
void bind_foreign(nb::module_& module);
void bind_formula(nb::module_& module);
void bind_grad(nb::module_& module);
void bind_io(nb::module_& module);
void bind_nn(nb::module_& module);
void bind_profiler(nb::module_& module);
void bind_random(nb::module_& module);
void bind_training(nb::module_& module);
void bind_transforms(nb::module_& module);
void bind_constructors(nb::module_& module);
nb::class_<Tensor> bind_tensor(nb::module_& module);
void bind_views(nb::class_<Tensor>& tensor);
void bind_operators(nb::class_<Tensor>& tensor);
void bind_ops(nb::module_& module, nb::class_<Tensor>& tensor);
void bind_scans(nb::module_& module, nb::class_<Tensor>& tensor);

}  // namespace ricci::python

// These casters throw ricci::Error, which says more than nanobind's list of signatures.
namespace nanobind::detail {

#define RICCI_CASTER(Type, name, convert)                           \
  template <>                                                       \
  struct type_caster<Type> {                                        \
    NB_TYPE_CASTER(Type, const_name(name))                          \
    bool from_python(handle source, uint8_t, cleanup_list*) {       \
      value = ricci::python::convert(source);                       \
      return true;                                                  \
    }                                                               \
    template <typename T>                                           \
    static handle from_cpp(const T& from, rv_policy, cleanup_list*) \
      requires(!std::is_pointer_v<T>)                               \
    {                                                               \
      return ricci::python::to_python(from).release();              \
    }                                                               \
  };
RICCI_CASTER(ricci::Axes, "Ints | None", to_axes)
RICCI_CASTER(ricci::DType, "DType", to_dtype)
RICCI_CASTER(ricci::Number, "Number", to_number)
RICCI_CASTER(ricci::Operand, "TensorLike", to_operand)
RICCI_CASTER(ricci::Shape, "Ints", to_shape)
RICCI_CASTER(std::string_view, "str", to_text)
RICCI_CASTER(std::string, "str", to_text)
RICCI_CASTER(std::vector<ricci::Tensor>, "Iterable[TensorLike]", to_tensors)
#undef RICCI_CASTER

template <typename T, T (*Convert)(handle)>
struct type_caster<ricci::python::Parameter<T, Convert>> {
  using Parameter = ricci::python::Parameter<T, Convert>;
  NB_TYPE_CASTER(Parameter, const_name("object"))
  bool from_python(handle source, uint8_t, cleanup_list*) {
    value.value = Convert(source);
    return true;
  }
};

}  // namespace nanobind::detail
