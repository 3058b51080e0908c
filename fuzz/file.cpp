// Any bytes are either refused, or give tensors that survive being written and read again.
#include <cstdlib>

#include "ricci/io.hpp"

namespace {

namespace io = ricci::io;

std::vector<std::byte> encoded(const ricci::Tensor& tensor) {
  // Copying a column-major tensor would compile a kernel, which is slow and not under test.
  const io::NamedTensor named{"x", tensor.is_contiguous() ? tensor : tensor.transpose()};
  return io::encode(std::span(&named, 1), io::Format::Safetensors);
}

template <typename... Format>
void check(std::span<const std::byte> bytes, Format... format) {
  std::vector<io::NamedTensor> tensors;
  try {
    tensors = io::decode(bytes, format...);
  } catch (const ricci::Error&) {
    return;
  }
  for (const io::NamedTensor& named : tensors) {
    const std::vector<std::byte> first = encoded(named.tensor);
    if (encoded(io::decode(first).at(0).tensor) != first) std::abort();
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const auto bytes = std::as_bytes(std::span(data, size));
  check(bytes, io::Format::RICCI_FUZZ_FORMAT);
  check(bytes);
  return 0;
}
