#include "api/formula/call.hpp"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstdlib>
#include <cstring>

#include "api/tensor_impl.hpp"
#include "core/check.hpp"

namespace ricci {
namespace {

/// Two storages may borrow the same host memory, so this compares addresses where there are any.
std::int64_t first_byte(const Tensor& tensor) {
  const backend::Address address = address_of(tensor);
  const bool has_address = tensor.impl().storage->device()->has_host_memory();
  return address.byte_offset +
         (has_address ? std::bit_cast<std::intptr_t>(address.buffer.handle) : 0);
}

/// Without the axes that step by whole multiples of `period` bytes, if there is one.
Span bytes_of(const Tensor& tensor, std::int64_t period = 0) {
  const std::int64_t size = size_of(tensor.dtype());
  const std::int64_t first = first_byte(tensor);
  if (tensor.size() == 0) return {first, first};
  Span span = {first, first + size};
  for (int axis = 0; axis < tensor.ndim(); ++axis) {
    const std::int64_t step = tensor.shape()[axis] > 1 ? tensor.strides()[axis] * size : 0;
    if (period == 0 || step % period != 0)
      (step < 0 ? span.begin : span.end) += (tensor.shape()[axis] - 1) * step;
  }
  return span;
}

/// Whether each keeps to a part of its own in every `period` bytes.
bool take_turns(const Tensor& a, const Tensor& b, std::int64_t period) {
  const Span x = bytes_of(a, period);
  const Span y = bytes_of(b, period);
  const std::int64_t distance = ((y.begin - x.begin) % period + period) % period;
  return x.end - x.begin <= distance && distance + y.end - y.begin <= period;
}

bool may_overlap(const Tensor& a, const Tensor& b) {
  const runtime::Storage& storage = *a.impl().storage;
  if (storage.is_placeholder() || b.impl().storage->is_placeholder()) {
    if (&storage != b.impl().storage.get()) return false;
  } else if (!storage.device()->has_host_memory() &&
             storage.native() != b.impl().storage->native()) {
    return false;
  }
  const Span x = bytes_of(a);
  const Span y = bytes_of(b);
  if (x.end <= y.begin || y.end <= x.begin) return false;
  // Two blocks of one matrix may take turns in memory and never meet.
  return std::ranges::none_of(a.strides(), [&](std::int64_t stride) {
    return stride != 0 && take_turns(a, b, std::abs(stride) * size_of(a.dtype()));
  });
}

bool is_same_view(const Tensor& a, const Tensor& b) {
  return first_byte(a) == first_byte(b) && a.dtype() == b.dtype() && a.shape() == b.shape() &&
         a.strides() == b.strides();
}

void join_groups(std::vector<Alias>& aliases, int a, int b) {
  if (aliases[a].group < 0) aliases[a] = {a, a};
  if (aliases[b].group < 0) aliases[b] = {b, b};
  const int old = aliases[b].group;
  for (Alias& alias : aliases) {
    if (alias.group == old) alias.group = aliases[a].group;
  }
}

/// The part of an argument's key that has a fixed size, with no padding between its fields.
struct KeyHeader {
  std::int64_t integer = 0;
  std::int64_t name_length = 0;
  Alias alias = {};
  std::int16_t kind = 0;
  std::int16_t dtype = 0;
  std::int16_t rank = 0;
  std::int16_t read_only = 0;
};

char* put(char* to, const void* from, std::size_t bytes) {
  if (bytes > 0) std::memcpy(to, from, bytes);
  return to + bytes;
}

}  // namespace

const Tensor* tensor_in(const Argument& argument) {
  const auto* tensor = std::get_if<Tensor>(&argument.value);
  return tensor != nullptr && !tensor->impl().is_number ? tensor : nullptr;
}

const std::shared_ptr<backend::Device>& device_of(std::span<const Argument> arguments,
                                                  const std::optional<Device>& chosen) {
  const std::shared_ptr<backend::Device>* device = chosen ? &chosen->backend() : nullptr;
  std::string_view first = "the formula";
  for (const Argument& argument : arguments) {
    const Tensor* tensor = tensor_in(argument);
    if (tensor == nullptr) continue;
    const std::shared_ptr<backend::Device>& own = tensor->impl().storage->device();
    if (device == nullptr) {
      device = &own;
      first = argument.name;
    } else if (own != *device) {
      fail("{0} is on {1}, but {2} is on {3}\n  nothing moves in silence: pass {0}.to(\"{3}\")",
           argument.name, own->name(), first, (*device)->name());
    }
  }
  return device != nullptr ? *device : backend::cpu_device();
}

backend::Address address_of(const Tensor& tensor) {
  const Tensor::Impl& impl = tensor.impl();
  return {impl.storage->buffer(), impl.layout.offset * size_of(impl.dtype)};
}

void find_aliases(std::span<const Argument> arguments, std::span<const int> written,
                  std::vector<Alias>& aliases) {
  aliases.assign(arguments.size(), {});
  for (const int target : written) {
    const Tensor& changed = *tensor_in(arguments[target]);
    for (int n = 0; n < std::ssize(arguments); ++n) {
      const Tensor* other = tensor_in(arguments[n]);
      if (n == target || other == nullptr || !may_overlap(changed, *other)) continue;
      join_groups(aliases, target, n);
      if (is_same_view(changed, *other)) aliases[n].view = aliases[target].view;
    }
  }
}

void append_key(std::string& key, std::span<const Argument> arguments,
                std::span<const Alias> aliases, Sizes sizes) {
  for (std::size_t n = 0; n < arguments.size(); ++n) {
    const auto& [name, value] = arguments[n];
    KeyHeader header = {0, std::ssize(name), aliases[n], static_cast<std::int16_t>(value.index())};
    if (const auto* integer = std::get_if<std::int64_t>(&value)) header.integer = *integer;
    if (const auto* flag = std::get_if<bool>(&value)) header.integer = *flag ? 1 : 0;
    const auto* tensor = std::get_if<Tensor>(&value);
    const Tensor::Impl* impl = tensor != nullptr ? &tensor->impl() : nullptr;
    if (impl != nullptr) {
      header.integer = impl->is_number ? 1 : 0;
      header.dtype = static_cast<std::int16_t>(impl->dtype);
      header.rank = static_cast<std::int16_t>(impl->layout.rank());
      header.read_only = impl->storage->read_only() ? 1 : 0;
    }
    const std::size_t dims_bytes = header.rank * sizeof(std::int64_t);
    const std::size_t start = key.size();
    key.resize(start + sizeof(header) + name.size() + 3 * dims_bytes);
    char* end = put(put(&key[start], &header, sizeof(header)), name.data(), name.size());
    if (impl == nullptr) continue;
    end = put(end, impl->layout.origin.data(), dims_bytes);
    if (sizes == Sizes::Without) continue;
    put(put(end, impl->layout.shape.data(), dims_bytes), impl->layout.strides.data(), dims_bytes);
  }
}

std::vector<ir::ArgumentInfo> describe_arguments(std::span<const Argument> arguments,
                                                 std::span<const Alias> aliases) {
  std::vector<ir::ArgumentInfo> infos(arguments.size());
  for (std::size_t n = 0; n < arguments.size(); ++n) {
    ir::ArgumentInfo& info = infos[n];
    info.name = arguments[n].name;
    info.alias_group = aliases[n].group;
    info.alias_view = aliases[n].view;
    std::visit(
        [&]<typename T>(const T& value) {
          if constexpr (std::is_same_v<T, Tensor>) {
            info.dtype = value.dtype();
            info.layout = value.impl().layout;
            info.layout.offset = 0;
            info.read_only = value.read_only();
            if (value.impl().is_number) info.number = 0.0;
            info.is_integer = value.impl().is_number && value.dtype() == DType::I64;
          } else {
            info.number = value;
          }
        },
        arguments[n].value);
  }
  return infos;
}

}  // namespace ricci
