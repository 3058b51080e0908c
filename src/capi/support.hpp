// What the functions of ricci.h share: their handles, and the way in and out.
#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "ricci.h"
#include "ricci/formula.hpp"
#include "ricci/grad.hpp"
#include "ricci/tensor.hpp"

struct ricci_device {
  ricci::Device value;
};

struct ricci_tensor {
  ricci::Tensor value;
  /// What `value` was at first. The caller may still have pointers into its layout.
  ricci::Tensor first = value;
};

namespace ricci::capi {

template <typename... Values>
[[noreturn]] void refuse(fmt::format_string<Values...> message, Values&&... values) {
  throw Error(fmt::format(message, std::forward<Values>(values)...));
}

/// Keeps the message of the exception that is being handled.
ricci_status note_failure(const char* function) noexcept;

/// Runs the body of a function, which may throw.
template <typename Body>
ricci_status guarded(const char* function, const Body& body) noexcept {
  try {
    body();
    return RICCI_OK;
  } catch (...) {
    return note_failure(function);
  }
}

template <typename T>
T& required(T* pointer, std::string_view name) {
  if (pointer == nullptr) refuse("{} is null", name);
  return *pointer;
}

/// Sets `*place` to a new handle for what `make` gives.
template <typename Handle, typename Make>
ricci_status give(const char* function, Handle** place, const Make& make) noexcept {
  return guarded(function, [&] {
    Handle*& handle = required(place, "the place for the new handle");
    handle = new Handle{make()};
  });
}

template <typename T>
std::span<T> list_of(T* first, std::int32_t count, std::string_view name) {
  if (count < 0) refuse("{} has a count of {}", name, count);
  if (count > 0) required(first, name);
  return {first, static_cast<std::size_t>(count)};
}

/// Refuses a `size` that the caller forgot to set.
void require_size(std::size_t size, std::size_t first_size, std::string_view name);
/// Refuses fields of a later release, unless they are left at zero.
void require_zeros(const void* given, std::size_t from, std::size_t size, std::string_view name);

/// A struct of any release, as one of this. Null gives the defaults. A field that is added must
/// start at the former size, and `first_size` must then be given.
template <typename Struct>
Struct read_struct(const Struct* given, std::string_view name,
                   std::size_t first_size = sizeof(Struct)) {
  Struct own = {};
  if (given == nullptr) return own;
  require_size(given->size, first_size, name);
  require_zeros(given, sizeof(Struct), given->size, name);
  std::memcpy(&own, given, std::min(given->size, sizeof(Struct)));
  return own;
}

template <typename Struct>
void write_struct(Struct* place, Struct own, std::string_view name,
                  std::size_t first_size = sizeof(Struct)) {
  own.size = required(place, name).size;
  require_size(own.size, first_size, name);
  std::memset(place, 0, own.size);
  std::memcpy(place, &own, std::min(own.size, sizeof(Struct)));
}

DType dtype_from(ricci_dtype dtype);
ricci_dtype code_of(DType dtype);
Shape shape_from(const std::int64_t* sizes, std::int32_t ndim, std::string_view name);
Device device_from(const ricci_device* device);
const Tensor& tensor_from(const ricci_tensor* tensor, std::string_view name);
std::optional<Tensor> optional_from(const ricci_tensor* tensor);
Tensors tensors_from(ricci_tensor* const* tensors, std::int32_t count, std::string_view name);
Operand operand_from(const ricci_argument& argument);

struct Result {
  std::string name;
  /// Null leaves the result out.
  ricci_tensor** place = nullptr;
  Tensor value;
};

/// Makes a handle for each empty place, and writes into the others once all of them fit.
void deliver(std::vector<Result> results);

/// For a function with one result.
template <typename Compute>
ricci_status produce(const char* function, ricci_tensor** place, const Compute& compute) noexcept {
  return guarded(function, [&] {
    required(place, "the place for the result");
    deliver({{"the result", place, compute()}});
  });
}

}  // namespace ricci::capi
