// Defines a function of the API as it is declared: each parameter's type says how to convert to it.
#pragma once

#include <array>
#include <optional>
#include <tuple>
#include <type_traits>
#include <utility>

#include "binding.hpp"
#include "ricci/grad.hpp"
#include "ricci/scans.hpp"

namespace ricci::python {

template <typename T>
inline constexpr bool kIsOptional = false;
template <typename T>
inline constexpr bool kIsOptional<std::optional<T>> = true;

template <typename T>
T convert(nb::handle value, const ListOptions& options) {
  if constexpr (kIsOptional<T>) {
    if (value.is_none()) return std::nullopt;
    return convert<typename T::value_type>(value, options);
  } else if constexpr (std::is_same_v<T, Tensor>) {
    return to_tensor(value, options);
  } else if constexpr (std::is_same_v<T, Operand>) {
    return to_operand(value, options);
  } else if constexpr (std::is_same_v<T, std::vector<Tensor>>) {
    return to_tensors_together(value);
  } else if constexpr (std::is_same_v<T, bool>) {
    return to_bool(value);
  } else if constexpr (std::is_same_v<T, int>) {
    return to_int(value);
  } else if constexpr (std::is_same_v<T, std::int64_t>) {
    return to_int64(value);
  } else if constexpr (std::is_same_v<T, double>) {
    return to_double(value);
  } else if constexpr (std::is_same_v<T, std::vector<int>>) {
    return to_ints(value);
  } else if constexpr (std::is_same_v<T, Device>) {
    return to_device(value);
  } else {
    nb::detail::make_caster<T> caster;
    caster.from_python(value, 0, nullptr);
    return caster.value;
  }
}

inline const Tensor* tensor_held_by(const Tensor& tensor) { return &tensor; }
inline const Tensor* tensor_held_by(const Operand& operand) {
  return std::get_if<Tensor>(&operand);
}
template <typename T>
const Tensor* tensor_held_by(const T& value) {
  if constexpr (kIsOptional<T>) return value ? tensor_held_by(*value) : nullptr;
  return nullptr;
}

template <typename Result, typename... Arguments, std::size_t... kPlaces>
Result call_converted(Result (*function)(Arguments...),
                      const std::array<nb::handle, sizeof...(Arguments)>& given,
                      std::index_sequence<kPlaces...>) {
  std::tuple<std::decay_t<Arguments>...> values;
  convert_together(given, [&](std::size_t n, const ListOptions& options) {
    const Tensor* tensor = nullptr;
    ((n == kPlaces
          ? tensor = tensor_held_by(std::get<kPlaces>(values) =
                                        convert<std::decay_t<Arguments>>(given[n], options))
          : tensor),
     ...);
    return tensor;
  });
  const WithoutGil released;
  return std::apply(function, values);
}

/// A parameter whose default is None.
inline nb::arg_v optional(const char* name) { return nb::arg(name).none() = nb::none(); }

/// `extras` are the names of the parameters, and a description.
template <typename Result, typename... Arguments>
void define(nb::module_& module, const char* name, Result (*function)(Arguments...),
            const auto&... extras) {
  module.def(
      name,
      [function](Unconverted<std::decay_t<Arguments>>... given) {
        return call_converted(function, {given.value...}, std::index_sequence_for<Arguments...>());
      },
      extras...);
}

}  // namespace ricci::python

template <>
struct nanobind::detail::type_caster<ricci::Sorted> {
  NB_TYPE_CASTER(ricci::Sorted, const_name("ricci._sorted.Sorted"))
  static handle from_cpp(const ricci::Sorted& from, rv_policy, cleanup_list*) {
    return module_::import_("ricci._sorted").attr("Sorted")(from.values, from.indices).release();
  }
};
