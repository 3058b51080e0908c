// A tensor's elements as the bytes of a file.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "api/transfer.hpp"

namespace ricci::io {

/// Refuses a shape from a file's header that no tensor can have.
std::uint64_t byte_count(DType dtype, const Shape& shape);

/// Row-major and on the host, with no copy where none is needed.
inline Tensor dense_on_host(const Tensor& tensor) { return tensor.to(Device()).contiguous(); }

/// The memory of a row-major tensor on the host.
inline std::span<std::byte> bytes_of(const Tensor& dense) {
  return {host_address(dense), byte_count(dense.dtype(), dense.shape())};
}

}  // namespace ricci::io
