// Tensors over memory that someone else owns.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "api/tensor_impl.hpp"
#include "core/check.hpp"

namespace ricci {
namespace {

/// More bytes than any address space has, with room left to add and scale offsets.
constexpr std::int64_t kLongestReach = std::int64_t{1} << 58;

/// Refuses strides that no memory could hold. Those that are never followed cannot be wrong, so
/// any that are absurd among them are replaced.
Layout borrowed_layout(DType dtype, const Shape& shape, const std::optional<Shape>& strides) {
  require_valid_shape("borrow", shape);
  Layout layout = dense_layout(shape);
  if (strides && strides->size() != shape.size()) {
    fail("borrow: strides {} must have one number for each axis of shape {}", format_dims(*strides),
         format_dims(shape));
  }
  if (layout.size() == 0) return layout;
  if (strides) layout.strides = *strides;

  const std::int64_t longest = kLongestReach / size_of(dtype);
  for (int axis = 0; axis < layout.rank(); ++axis) {
    const std::int64_t most = longest / std::max<std::int64_t>(shape[axis] - 1, 1);
    if (layout.strides[axis] >= -most && layout.strides[axis] <= most) continue;
    if (shape[axis] > 1) {
      fail("borrow: shape {} with strides {} is too large: it overflows the address space",
           format_dims(shape), format_dims(layout.strides));
    }
    layout.strides[axis] = 0;
  }
  return layout;
}

void require_usable(const void* data, DType dtype, std::int64_t bytes_before) {
  const auto address = reinterpret_cast<std::uintptr_t>(data);
  if (data == nullptr) fail("borrow: the data pointer is null");
  if (address % size_of(dtype) != 0) {
    fail("borrow: {} elements must be aligned to {} bytes, but the address is {:#x}\n  copy them",
         to_string(dtype), size_of(dtype), address);
  }
  if (std::cmp_less_equal(address, bytes_before)) {
    fail("borrow: the strides reach {} bytes back from address {:#x}", bytes_before, address);
  }
}

/// The storage starts at the lowest element, so that no offset into it is negative.
std::shared_ptr<runtime::Storage> wrap(void* data, DType dtype, Span span, BorrowOptions& options) {
  if (!options.device.backend()->has_host_memory()) {
    fail("borrow: device {} cannot use host memory\n  borrow on cpu, then call to(...)",
         options.device.name());
  }
  const std::int64_t bytes = (span.end - span.begin) * size_of(dtype);
  const std::int64_t bytes_before = -span.begin * size_of(dtype);
  if (bytes > 0) require_usable(data, dtype, bytes_before);
  const backend::Buffer buffer{static_cast<std::byte*>(data) - bytes_before};
  return std::make_shared<runtime::Storage>(options.device.backend(), buffer, bytes,
                                            options.read_only, std::move(options.release));
}

}  // namespace

Tensor borrow(void* data, DType dtype, const Shape& shape, BorrowOptions options) {
  Layout layout;
  std::shared_ptr<runtime::Storage> storage;
  try {
    layout = borrowed_layout(dtype, shape, options.strides);
    const Span span = span_of(layout);
    layout.offset = -span.begin;
    storage = wrap(data, dtype, span, options);
  } catch (...) {
    if (options.release) options.release();
    throw;
  }
  return make_tensor(std::move(storage), dtype, std::move(layout));
}

}  // namespace ricci
