// New tensors, and the movement of elements between the host and devices.
#include "api/transfer.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "api/formula/call.hpp"
#include "api/grad/recomputation.hpp"
#include "api/grad/trace.hpp"
#include "api/jit/recorder.hpp"
#include "api/vmap/hidden_axes.hpp"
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

/// The host reads and writes its own memory without a transfer.
void count_host_transfer(const backend::Device& device, std::int64_t bytes) {
  if (!device.has_host_memory()) runtime::counters.bytes_transferred += bytes;
}

/// Contiguous, in memory that the host may read.
Tensor downloadable(const Tensor& tensor) {
  require_values(tensor);
  const Tensor source = tape::detached(tensor);
  return source.impl().storage->is_downloadable() ? source.contiguous() : source.copy();
}

void download(void* to, const Tensor& from, std::int64_t bytes) {
  settled_backend_of(from).copy_out(to, address_of(from), bytes);
  count_host_transfer(backend_of(from), bytes);
}

/// Between two queues of one context.
Tensor copy_within_context(const Tensor& source, const Device& device) {
  require_values(source);
  const Tensor::Impl& impl = source.impl();
  settled_backend_of(source).wait();
  const auto same = std::make_shared<runtime::Storage>(device.backend(), impl.storage->lend());
  Tensor target = make_tensor(same, impl.dtype, impl.layout).copy();
  device.synchronize();
  return target;
}

Tensor copy_with_host(const Tensor& tensor, const Device& device) {
  const Tensor source = downloadable(tensor);
  Tensor target = allocate_tensor("to", source.shape(), source.dtype(), device);
  const std::int64_t bytes = target.impl().storage->bytes();
  if (backend_of(source).has_host_memory()) {
    backend_of(target).copy_in(address_of(target), host_address(source), bytes);
  } else {
    settled_backend_of(source).copy_out(host_address(target), address_of(source), bytes);
  }
  runtime::counters.bytes_transferred += bytes;
  return target;
}

Tensor moved(const Tensor& tensor, const Device& device) {
  if (const auto& axes = hidden::axes_of(tensor); !axes.empty()) {
    const runtime::Examples examples = axes.back().examples;
    return hidden::hide(moved(hidden::reveal(tape::detached(tensor), examples), device), examples);
  }
  if (capture::Recorder* recorder = capture::Recorder::current()) {
    const auto move = [device](std::span<const Operand> given) -> std::vector<Operand> {
      return {moved(std::get<Tensor>(given[0]), device)};
    };
    const capture::Form form = {tensor.dtype(), tensor.shape(), device};
    return recorder->add({.run = move}, {tensor}, {form}).front();
  }
  const bool is_near = backend_of(tensor).context_key() == device.backend()->context_key();
  if (!is_near && !backend_of(tensor).has_host_memory() && !device.has_host_memory())
    return copy_with_host(copy_with_host(tensor, Device()), device);
  return is_near ? copy_within_context(tensor, device) : copy_with_host(tensor, device);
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

Tensor allocate_tensor(std::string_view op, const Shape& shape, DType dtype, const Device& device) {
  require_type(op, dtype, device);
  const std::int64_t bytes = bytes_for(op, shape, dtype);
  return make_tensor(std::make_shared<runtime::Storage>(device.backend(), bytes), dtype,
                     dense_layout(shape));
}

Tensor new_tensor(std::string_view op, const Shape& shape, DType dtype, const Device& device) {
  require_type(op, dtype, device);
  bytes_for(op, shape, dtype);
  capture::Recorder* const recorder = capture::Recorder::current();
  Tensor tensor = recorder != nullptr ? recorder->add_memory({dtype, shape, device})
                                      : allocate_tensor(op, shape, dtype, device);
  if (tape::Recomputation* log = tape::Recomputation::current()) log->note_new(tensor);
  return tensor;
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
  Tensor tensor = allocate_tensor("a new tensor", shape, dtype, device);
  backend_of(tensor).copy_in(address_of(tensor), bytes.data(), needed);
  count_host_transfer(backend_of(tensor), needed);
  // Each call of a traced function may write to it, or return it.
  return capture::is_tracing() ? tensor.copy() : tensor;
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
  const Tensor target = moved(*this, device);
  if (tape::any_records()) {
    tape::record({this, 1}, target,
                 {"the tensor to move",
                  [home = this->device()](const Tensor& g, int) { return g.to(home); }});
  }
  return target.with_origin(origin());
}

Number read_element(const Tensor& tensor, std::int64_t distance) {
  require_values(tensor);
  const Tensor::Impl& impl = tensor.impl();
  Layout place = dense_layout({});
  place.offset = impl.layout.offset + distance;
  std::array<std::byte, size_of(DType::C128)> element = {};
  make_tensor(impl.storage, impl.dtype, std::move(place)).copy_to_host(element.data());
  return load_number(element.data(), tensor.dtype());
}

bool read_verdict(const Tensor& tensor) {
  require_values(tensor);
  std::byte element = {};
  settled_backend_of(tensor).copy_out(&element, address_of(tensor), 1);
  return element != std::byte{0};
}

bool defers_checks(const Tensor& tensor) {
  return capture::is_tracing() || runtime::defers_checks(backend_of(tensor));
}

void require_values(const Tensor& tensor, std::string_view reader) {
  if (capture::is_tracing()) capture::refuse_reading(reader);
  if (tensor.impl().storage->is_placeholder()) capture::refuse_escaped();
  if (hidden::axes_of(tensor).empty()) return;
  fail(
      "vmap: {} is not possible, since they differ among the examples\n"
      "  choose with where, or return the tensor",
      reader);
}

Number Tensor::item() const {
  const Number value = item_as(dtype());
  if (dtype() != DType::U64 || std::get<std::int64_t>(value) >= 0) return value;
  fail("item: the value is beyond the range of a Number\n  call item<std::uint64_t>()");
}

Number Tensor::item_as(DType wanted) const {
  if (size() != 1) {
    fail("item: the tensor must have one element, but its shape is {}", format_dims(shape()));
  }
  const Number value = read_element(*this, 0);
  if (wanted == dtype()) return value;
  if (dtype() != DType::U64 || !is_float(wanted)) return cast_number(value, wanted);
  const auto whole = static_cast<std::uint64_t>(std::get<std::int64_t>(value));
  return cast_number(static_cast<double>(whole), wanted);
}

void Tensor::copy_to_host(void* destination) const {
  if (size() == 0) return;
  if (destination == nullptr) fail("copy_to_host: the destination is null");
  download(destination, downloadable(*this), size() * size_of(dtype()));
}

std::byte* host_address(const Tensor& tensor) {
  require_values(tensor);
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
