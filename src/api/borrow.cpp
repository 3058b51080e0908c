// Tensors over memory that someone else owns.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "api/grad/saved.hpp"
#include "api/tensor_impl.hpp"
#include "api/transfer.hpp"
#include "core/check.hpp"
#include "ricci/foreign.hpp"
#include "ricci/grad.hpp"
#include "runtime/checks.hpp"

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

void require_aligned(std::uintptr_t address, DType dtype) {
  if (address % size_of(dtype) == 0) return;
  fail("borrow: {} elements must be aligned to {} bytes, but the address is {:#x}\n  copy them",
       to_string(dtype), size_of(dtype), address);
}

/// `reach` is in bytes from the handle.
void require_inside(Span reach, const std::optional<std::int64_t>& bytes) {
  if (!bytes || (reach.begin >= 0 && reach.end <= *bytes)) return;
  fail("borrow: the shape, strides and offset reach bytes {}:{}, but the buffer has bytes 0:{}",
       reach.begin, reach.end, *bytes);
}

/// The loan starts at the lowest element, so that no offset into it is negative.
runtime::Loan host_loan(const Memory& memory, DType dtype, Span reach) {
  const auto address = reinterpret_cast<std::uintptr_t>(memory.handle);
  require_aligned(address + memory.byte_offset, dtype);
  if (std::cmp_less_equal(address, -reach.begin)) {
    fail("borrow: the strides reach {} bytes back from address {:#x}", -reach.begin, address);
  }
  return {{{static_cast<std::byte*>(memory.handle) + reach.begin}}, reach.end - reach.begin};
}

runtime::Loan device_loan(const Memory& memory, DType dtype, Span reach,
                          const std::shared_ptr<backend::Device>& device) {
  const backend::Wrapped wrapped = device->wrap(memory.handle);
  const auto [buffer, start] = wrapped.start;
  const std::shared_ptr<const void> owner(buffer.handle,
                                          [device](void* handle) { device->unwrap({handle}); });
  require_aligned(start + memory.byte_offset, dtype);
  if (wrapped.bytes && device->has_pointers()) {
    // A pointer may be anywhere in its allocation.
    require_inside({start + reach.begin, start + reach.end}, start + *wrapped.bytes);
  } else {
    require_inside(reach, wrapped.bytes);
  }
  return {{buffer, start + reach.begin},
          reach.end - reach.begin,
          wrapped.read_only,
          wrapped.is_downloadable,
          owner};
}

/// Sets the layout's offset.
runtime::Loan loan_for(const Memory& memory, DType dtype, Layout& layout, const Device& device) {
  if (layout.size() == 0) {
    if (device.has_host_memory()) return {{{memory.handle}}};
    // Kernels are handed even a buffer that they never touch.
    const auto none = std::make_shared<runtime::Storage>(device.backend(), 0);
    return {.start = {none->buffer()}, .owner = none};
  }
  if (memory.handle == nullptr) fail("borrow: the data pointer is null");
  if (memory.byte_offset < -kLongestReach || memory.byte_offset > kLongestReach) {
    fail("borrow: the offset of {} bytes overflows the address space", memory.byte_offset);
  }
  const Span span = span_of(layout);
  const Span reach = {memory.byte_offset + span.begin * size_of(dtype),
                      memory.byte_offset + span.end * size_of(dtype)};
  require_inside(reach, memory.bytes);
  runtime::Loan loan = device.has_host_memory()
                           ? host_loan(memory, dtype, reach)
                           : device_loan(memory, dtype, reach, device.backend());
  layout.offset = loan.start.byte_offset / size_of(dtype) - span.begin;
  return loan;
}

}  // namespace

Tensor borrow(const Memory& memory, DType dtype, const Shape& shape, BorrowOptions options) {
  Layout layout;
  runtime::Loan loan;
  try {
    require_type("borrow", dtype, options.device);
    layout = borrowed_layout(dtype, shape, options.strides);
    loan = loan_for(memory, dtype, layout, options.device);
  } catch (...) {
    if (options.release) options.release();
    throw;
  }
  loan.read_only = loan.read_only || options.read_only;
  loan.release = std::move(options.release);
  return make_tensor(std::make_shared<runtime::Storage>(options.device.backend(), std::move(loan)),
                     dtype, std::move(layout));
}

Tensor borrow(void* data, DType dtype, const Shape& shape, BorrowOptions options) {
  if (options.device.has_host_memory())
    return borrow(Memory{data}, dtype, shape, std::move(options));
  if (options.release) options.release();
  fail("borrow: device {} cannot use host memory\n  borrow on cpu, then call to(...)",
       options.device.name());
}

Tensor holding(const Tensor& tensor, std::shared_ptr<const void> owner) {
  const Tensor::Impl& impl = tensor.impl();
  runtime::Loan loan = impl.storage->lend();
  // The owner goes last.
  using Both = std::pair<std::shared_ptr<const void>, std::shared_ptr<runtime::Storage>>;
  loan.owner = std::make_shared<Both>(std::move(owner), impl.storage);
  return make_tensor(std::make_shared<runtime::Storage>(impl.storage->device(), std::move(loan)),
                     impl.dtype, impl.layout);
}

Tensor keep_alive(const Tensor& tensor, std::shared_ptr<const void> owner) {
  // Such tensors were there before the owner, and do not need it.
  const Tensor::Impl& impl = tensor.impl();
  if (!impl.storage->is_borrowed() || !impl.hidden.empty() || is_traced(tensor)) return tensor;
  return holding(tensor, std::move(owner));
}

void set_release_wait(void (*run)(const std::function<void()>&)) {
  runtime::around_release_wait = run;
}

Memory memory_of(const Tensor& tensor) {
  const Tensor::Impl& impl = tensor.impl();
  require_values(tensor);
  tape::expose(tensor);
  // Whoever takes the memory may never wait through Ricci.
  runtime::settle_checks(*impl.storage->device());
  return {impl.storage->native(), impl.layout.offset * size_of(impl.dtype)};
}

std::shared_ptr<const Memory> lend_memory(const Tensor& tensor) {
  return {new Memory(memory_of(tensor)), [storage = tensor.impl().storage](const Memory* memory) {
            storage->end_exposure();
            delete memory;
          }};
}

}  // namespace ricci
