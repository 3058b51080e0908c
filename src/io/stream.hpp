#pragma once

#include <optional>

#include "io/deflate.hpp"
#include "ricci/tensor.hpp"

namespace ricci::io {

/// Reads part of a file from start to end, and decompresses it on the way.
/// Each `what` is the part of the format that is being read, for messages.
class Stream {
 public:
  /// What an archive's directory says of the unpacked bytes.
  struct Promise {
    std::uint64_t length = 0;
    std::uint32_t checksum = 0;
  };

  Stream(const Input& input, Extent extent, Packing packing = Packing::Stored,
         std::optional<Promise> promise = {});

  /// Refuses a length that cannot be there, before anyone allocates room for it.
  void require(std::uint64_t length, std::string_view what) const;
  void read(std::span<std::byte> out, std::string_view what);
  std::string text(std::uint64_t length, std::string_view what);
  /// The next bytes, or fewer where the stream ends.
  std::string text_up_to(std::uint64_t length);

  /// Reads row-major elements, which must be all that is left.
  Tensor elements(DType dtype, const Shape& shape, std::endian order = std::endian::little);

 private:
  std::size_t read_some(std::span<std::byte> out);
  void finish(std::string_view what);

  const Input& input_;
  Extent extent_;
  std::optional<Inflater> inflater_;
  std::optional<Promise> promise_;
  /// The most bytes that there can be in all.
  std::uint64_t limit_;
  std::uint64_t position_ = 0;
  std::uint32_t checksum_ = 0;
};

}  // namespace ricci::io
