// New tensors, and the movement of elements between the host and devices.
#include "api/transfer.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "api/grad/trace.hpp"
#include "core/check.hpp"
#include "core/number.hpp"
#include "runtime/checks.hpp"
#include "runtime/counters.hpp"

namespace ricci {
namespace {

std::int64_t bytes_for(std::string_view op, const Shape& shape, DType dtype) {
  require_valid_shape(op, shape);
  std::int64_t bytes = size_of(dtype);
  if (std::find(shape.begin(), shape.end(), 0) != shape.end()) return 0;
  for (const std::int64_t size : shape) {
    if (__builtin_mul_overflow(bytes, size, &bytes)) {
      fail("{}: shape {} of {} is too large: its size in bytes overflows 64 bits", op,
           format_dims(shape), to_string(dtype));
    }
  }
  return bytes;
}

backend::Device& backend_of(const Tensor& tensor) { return *tensor.impl().storage->device(); }

/// Nothing leaves a device while a check of what it came from may yet fail.
backend::Device& settled_backend_of(const Tensor& tensor) {
  runtime::settle_checks(backend_of(tensor));
  return backend_of(tensor);
}

backend::Address address_of(const Tensor& tensor) {
  const Tensor::Impl& impl = tensor.impl();
  return {impl.storage->buffer(), impl.layout.offset * size_of(impl.dtype)};
}

/// The host reads and writes its own memory without a transfer.
void count_host_transfer(const backend::Device& device, std::int64_t bytes) {
  if (!device.has_host_memory()) runtime::counters.bytes_transferred += bytes;
}

/// Contiguous, in memory that the host may read.
Tensor downloadable(const Tensor& tensor) {
  const Tensor source = tape::detached(tensor);
  return source.impl().storage->is_downloadable() ? source.contiguous() : source.copy();
}

void download(void* to, const Tensor& from, std::int64_t bytes) {
  settled_backend_of(from).copy_out(to, address_of(from), bytes);
  count_host_transfer(backend_of(from), bytes);
}

/// Between two queues of one context.
Tensor copy_within_context(const Tensor& source, const Device& device) {
  const Tensor::Impl& impl = source.impl();
  settled_backend_of(source).wait();
  const auto same = std::make_shared<runtime::Storage>(device.backend(), impl.storage->lend());
  Tensor target = make_tensor(same, impl.dtype, impl.layout).copy();
  device.synchronize();
  return target;
}

Tensor copy_with_host(const Tensor& tensor, const Device& device) {
  const Tensor source = downloadable(tensor);
  Tensor target = empty(source.shape(), source.dtype(), device);
  const std::int64_t bytes = target.impl().storage->bytes();
  if (backend_of(source).has_host_memory()) {
    backend_of(target).copy_in(address_of(target), host_address(source), bytes);
  } else {
    settled_backend_of(source).copy_out(host_address(target), address_of(source), bytes);
  }
  runtime::counters.bytes_transferred += bytes;
  return target;
}

DType default_dtype(std::span<const Number> values) {
  constexpr std::array kByKind = {DType::Bool, DType::I64, DType::F32};
  if (values.empty()) return DType::F32;
  std::size_t kind = 0;
  for (const Number& value : values) kind = std::max(kind, value.index());
  return kByKind.at(kind);
}

}  // namespace

void require_type(std::string_view op, DType dtype, const Device& device) {
  if (device.supports(dtype)) return;
  fail("{}: device {} has no {}\n  use f32, as astype gives it, or another device", op,
       device.name(), to_string(dtype));
}

Tensor new_tensor(std::string_view op, const Shape& shape, DType dtype, const Device& device) {
  require_type(op, dtype, device);
  const std::int64_t bytes = bytes_for(op, shape, dtype);
  return make_tensor(std::make_shared<runtime::Storage>(device.backend(), bytes), dtype,
                     dense_layout(shape));
}

Tensor empty(const Shape& shape, DType dtype, const Device& device) {
  return new_tensor("empty", shape, dtype, device);
}

Tensor from_bytes(std::span<const std::byte> bytes, DType dtype, const Shape& shape,
                  const Device& device) {
  const std::int64_t needed = bytes_for("a new tensor", shape, dtype);
  if (std::ssize(bytes) != needed) {
    fail("shape {} of {} holds {} values in {} bytes, but {} bytes were given", format_dims(shape),
         to_string(dtype), needed / size_of(dtype), needed, bytes.size());
  }
  Tensor tensor = new_tensor("a new tensor", shape, dtype, device);
  backend_of(tensor).copy_in(address_of(tensor), bytes.data(), needed);
  count_host_transfer(backend_of(tensor), needed);
  return tensor;
}

Tensor from_numbers(std::span<const Number> values, const Shape& shape, std::optional<DType> dtype,
                    const Device& device) {
  const DType type = dtype ? *dtype : default_dtype(values);
  const std::int64_t count = bytes_for("a new tensor", shape, type) / size_of(type);
  if (std::ssize(values) != count) {
    fail("shape {} holds {} values, but {} were given", format_dims(shape), count, values.size());
  }
  std::vector<std::byte> bytes(values.size() * size_of(type));
  for (std::size_t n = 0; n < values.size(); ++n) {
    require_holds("a new tensor", type, values[n]);
    store_number(&bytes[n * size_of(type)], type, values[n]);
  }
  return from_bytes(bytes, type, shape, device);
}

Tensor Tensor::to(const Device& device) const {
  if (device.backend() == impl().storage->device()) return *this;
  require_type("to", dtype(), device);
  const bool is_near = backend_of(*this).context_key() == device.backend()->context_key();
  if (!is_near && !backend_of(*this).has_host_memory() && !device.has_host_memory()) {
    return to(Device()).to(device);
  }
  const Tensor target =
      is_near ? copy_within_context(*this, device) : copy_with_host(*this, device);
  if (tape::any_records()) {
    tape::record({this, 1}, target,
                 {"the tensor to move",
                  [home = this->device()](const Tensor& g, int) { return g.to(home); }});
  }
  return target.with_origin(origin());
}

Number read_element(const Tensor& tensor, std::int64_t distance) {
  const Tensor::Impl& impl = tensor.impl();
  Layout place = dense_layout({});
  place.offset = impl.layout.offset + distance;
  std::array<std::byte, sizeof(double)> element = {};
  make_tensor(impl.storage, impl.dtype, std::move(place)).copy_to_host(element.data());
  return load_number(element.data(), tensor.dtype());
}

bool read_verdict(const Tensor& tensor) {
  std::byte element = {};
  settled_backend_of(tensor).copy_out(&element, address_of(tensor), 1);
  return element != std::byte{0};
}

bool defers_checks(const Tensor& tensor) { return runtime::defers_checks(backend_of(tensor)); }

void require_zero(const Tensor& words, std::string name,
                  std::function<std::string(std::array<std::int64_t, 2>)> describe) {
  backend::Device& device = backend_of(words);
  if (runtime::defers_checks(device))
    return runtime::defer_check(device,
                                {address_of(words), 2, 0, 0, std::move(name), std::move(describe)});
  std::array<std::int64_t, 2> found = {};
  device.copy_out(found.data(), address_of(words), sizeof(found));
  if (found[0] != 0) fail("{}", describe(found));
}

Number Tensor::item() const {
  if (size() != 1) {
    fail("item: the tensor must have one element, but its shape is {}", format_dims(shape()));
  }
  return read_element(*this, 0);
}

Number Tensor::item_as(DType dtype) const { return cast_number(item(), dtype); }

void Tensor::copy_to_host(void* destination) const {
  if (size() == 0) return;
  if (destination == nullptr) fail("copy_to_host: the destination is null");
  download(destination, downloadable(*this), size() * size_of(dtype()));
}

std::byte* host_address(const Tensor& tensor) {
  backend::Device& device = backend_of(tensor);
  if (!device.has_host_memory()) {
    fail("data: the host cannot address device {}\n  call to(\"cpu\") first", device.name());
  }
  device.wait();
  const auto [buffer, byte_offset] = address_of(tensor);
  return static_cast<std::byte*>(buffer.handle) + byte_offset;
}

void* Tensor::data() const {
  std::byte* const address = host_address(*this);
  tape::expose(*this);
  return address;
}

}  // namespace ricci
