#pragma once

#include <complex>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <iosfwd>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "ricci/device.hpp"
#include "ricci/dtype.hpp"
#include "ricci/error.hpp"
#include "ricci/export.hpp"
#include "ricci/number.hpp"
#include "ricci/shape.hpp"

namespace ricci {

/// The element type that stores a C++ `T`.
template <typename T>
constexpr DType dtype_of() {
  if constexpr (std::is_same_v<std::remove_cv_t<T>, std::complex<float>>) {
    return DType::C64;
  } else if constexpr (std::is_same_v<std::remove_cv_t<T>, std::complex<double>>) {
    return DType::C128;
  } else if constexpr (!std::is_arithmetic_v<T> || sizeof(T) > 8) {
    static_assert(sizeof(T) == 0, "no element type stores this type");
  } else if constexpr (std::is_same_v<std::remove_cv_t<T>, bool>) {
    return DType::Bool;
  } else if constexpr (std::is_floating_point_v<T>) {
    return sizeof(T) == 4 ? DType::F32 : DType::F64;
  } else if constexpr (std::is_unsigned_v<T>) {
    if (sizeof(T) <= 2) return sizeof(T) == 1 ? DType::U8 : DType::U16;
    return sizeof(T) == 4 ? DType::U32 : DType::U64;
  } else {
    if (sizeof(T) <= 2) return sizeof(T) == 1 ? DType::I8 : DType::I16;
    return sizeof(T) == 4 ? DType::I32 : DType::I64;
  }
}

/// Makes any array type an argument. A specialisation has `static Tensor borrow(Array& array)`,
/// and the same for a `const Array`. `ricci/adapt/` has some.
template <typename Array>
struct ArrayTraits {};

template <typename Array>
concept Adapted =
    requires(Array& array) { ArrayTraits<std::remove_cvref_t<Array>>::borrow(array); };

/// A handle to elements on a device. Copies of the handle and views share those elements, and
/// `const` protects only the handle, as with a pointer.
class RICCI_API Tensor {
 public:
  struct Impl;

  /// An `f32` tensor of shape (0,) on the `cpu` device. So is one that has been moved from.
  Tensor() = default;
  explicit Tensor(std::shared_ptr<const Impl> impl) : impl_(std::move(impl)) {}
  /// Borrows the elements of an array. A temporary one is moved, and lives as long as they do.
  template <Adapted Array>
  Tensor(Array&& array);  // NOLINT(bugprone-forwarding-reference-overload): no Tensor is Adapted.
  const Impl& impl() const;

  DType dtype() const;
  Device device() const;
  int ndim() const;
  const Shape& shape() const;
  /// In elements; they may be negative or zero.
  const Shape& strides() const;
  /// Where each axis starts in a formula's subscripts.
  const Shape& origin() const;
  /// The number of elements.
  std::int64_t size() const;
  std::int64_t size(int axis) const;
  /// Whether the elements are row-major with no gaps.
  bool is_contiguous() const;
  bool read_only() const;

  // Views. They go by position, as in NumPy. An axis that is taken over as it stands keeps its
  // origin, and any other gets origin 0.

  /// `x.index({Slice{.step = -1}, 1, NewAxis{}})` is Python's `x[::-1, 1, None]`.
  Tensor index(std::initializer_list<Selector> selectors) const;
  Tensor index(std::span<const Selector> selectors) const;
  Tensor slice(int axis, const Slice& slice) const;
  Tensor flip(const Axes& axes = {}) const;
  /// Axis `n` of the result is axis `axes[n]` of this tensor.
  Tensor permute(const std::vector<int>& axes) const;
  /// Reverses the order of the axes.
  Tensor transpose() const;
  /// Swaps two axes.
  Tensor transpose(int first, int second) const;
  Tensor broadcast_to(const Shape& shape) const;
  /// One size may be -1. Copies only where no strides can express the new shape. Drops origins.
  Tensor reshape(const Shape& shape) const;
  /// Drops axes of size 1: by default, all that there are.
  Tensor squeeze(const Axes& axes = {}) const;
  Tensor unsqueeze(int axis) const;
  /// Replaces two axes by a last one over the elements `[i, i + offset]`.
  Tensor diagonal(std::int64_t offset = 0, int first = 0, int second = 1) const;
  /// `axis` then counts windows that start `step` apart, and a new last axis runs inside each.
  Tensor windows(int axis, std::int64_t size, std::int64_t step = 1) const;
  Tensor with_origin(const Shape& origin) const;

  // Copies. They keep the origins. All but `copy` return this tensor if it is as asked already.

  /// Contiguous and writable.
  Tensor copy() const;
  Tensor contiguous() const;
  /// Converts as a formula's cast does.
  Tensor astype(DType dtype) const;
  Tensor to(const Device& device) const;

  // Writes in place.

  /// Broadcasts `source`, which may overlap this tensor. Floats need a cast to become integers.
  void copy_from(const Tensor& source) const;
  void fill(Number value) const;

  // Values on the host.

  /// The value of a tensor with one element. A `u64` beyond `i64` needs the next function.
  Number item() const;
  /// The same, converted as by `astype`.
  template <typename T>
  T item() const {
    if constexpr (is_complex(dtype_of<T>())) {
      return reshape({}).template to_vector<T>().front();
    } else {
      return std::visit([](auto value) { return static_cast<T>(value); }, item_as(dtype_of<T>()));
    }
  }

  /// The elements in row-major order, converted as by `astype`.
  template <typename T>
  std::vector<T> to_vector() const {
    std::vector<std::conditional_t<std::is_same_v<T, bool>, std::uint8_t, T>> values;
    const Tensor source = device().supports(dtype_of<T>()) ? *this : to(Device());
    const Tensor converted = source.astype(dtype_of<T>()).contiguous();
    values.resize(static_cast<std::size_t>(size()));
    converted.copy_to_host(values.data());
    if constexpr (std::is_same_v<T, bool>) {
      return {values.begin(), values.end()};
    } else {
      return values;
    }
  }

  /// Writes the elements in row-major order to `size() * size_of(dtype())` bytes.
  void copy_to_host(void* destination) const;

  /// The address of the element at position 0 of every axis, on a device with host memory.
  void* data() const;

 private:
  Number item_as(DType dtype) const;

  std::shared_ptr<const Impl> impl_;
};

/// A header line, then the elements; long axes of a large tensor show only their ends.
RICCI_API std::string to_string(const Tensor& tensor);
RICCI_API std::ostream& operator<<(std::ostream& stream, const Tensor& tensor);

/// Uninitialised elements.
RICCI_API Tensor empty(const Shape& shape, DType dtype = DType::F32, const Device& device = {});

/// Copies row-major elements, which need not be aligned.
RICCI_API Tensor from_bytes(std::span<const std::byte> bytes, DType dtype, const Shape& shape,
                            const Device& device = {});

/// Copies row-major numbers, converted as by a cast. The default type is `bool`, `i64` or `f32`,
/// by the highest kind among them.
RICCI_API Tensor from_numbers(std::span<const Number> values, const Shape& shape,
                              std::optional<DType> dtype = {}, const Device& device = {});

/// Copies row-major values.
template <typename T>
Tensor from_vector(const std::vector<T>& values, const Shape& shape, const Device& device = {}) {
  if constexpr (std::is_same_v<T, bool>) {
    const std::vector<std::uint8_t> bytes(values.begin(), values.end());
    return from_bytes(std::as_bytes(std::span(bytes)), DType::Bool, shape, device);
  } else {
    return from_bytes(std::as_bytes(std::span(values)), dtype_of<T>(), shape, device);
  }
}

/// Copies values into one axis.
template <typename T>
Tensor from_vector(const std::vector<T>& values) {
  return from_vector(values, {static_cast<std::int64_t>(values.size())});
}

struct BorrowOptions {
  /// In elements. The default is row-major.
  std::optional<Shape> strides = {};
  bool read_only = false;
  /// Runs exactly once: when the last view is gone, or at once if `borrow` refuses.
  /// It may run on any thread, and must not throw.
  std::function<void()> release = {};
  /// Any device with host memory.
  Device device = {};
};

/// A tensor over the caller's memory; `data` is the element at position 0 of every axis.
RICCI_API Tensor borrow(void* data, DType dtype, const Shape& shape, BorrowOptions options = {});

/// The pointer gives the element type. A pointer to const gives a read-only tensor.
template <typename T>
Tensor borrow(T* data, const Shape& shape, BorrowOptions options = {}) {
  options.read_only |= std::is_const_v<T>;
  return borrow(const_cast<std::remove_const_t<T>*>(data), dtype_of<T>(), shape,
                std::move(options));
}

/// A borrowed tensor that holds `owner` until its last view is gone. Unlike `release`, that waits
/// for no queue.
[[nodiscard]] RICCI_API Tensor keep_alive(const Tensor& tensor, std::shared_ptr<const void> owner);

template <Adapted Array>
Tensor::Tensor(Array&& array) {
  using Traits = ArrayTraits<std::remove_cvref_t<Array>>;
  if constexpr (std::is_lvalue_reference_v<Array>) {
    *this = Traits::borrow(array);
  } else {
    const auto kept = std::make_shared<Array>(std::forward<Array>(array));
    *this = keep_alive(Traits::borrow(*kept), kept);
  }
}

/// `tensor` with the given type, device and origins, and no copy where none is needed.
RICCI_API Tensor asarray(const Tensor& tensor, std::optional<DType> dtype = {},
                         const std::optional<Device>& device = {},
                         const std::optional<Shape>& origin = {});

}  // namespace ricci
