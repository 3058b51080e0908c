// Compression and checksums, through zlib.
#pragma once

#include <memory>
#include <vector>

#include "io/input.hpp"

struct z_stream_s;

namespace ricci::io {

/// No deflated byte stands for more than this many, which bounds what a header may claim.
constexpr std::uint64_t kGreatestInflation = 1032;

enum class Packing { Stored, Deflated, Gzipped };

/// A run of bytes in a file.
struct Extent {
  std::uint64_t offset = 0;
  std::uint64_t length = 0;
};

/// Decompresses on demand, so that it never makes more than its caller has room for.
class Inflater {
 public:
  Inflater(const Input& input, Extent extent, Packing packing);
  Inflater(const Inflater&) = delete;
  Inflater& operator=(const Inflater&) = delete;
  ~Inflater();

  /// Fills `out` unless the data end first, and tells how many bytes it wrote.
  std::size_t read(std::span<std::byte> out);

 private:
  void refill();

  const Input& input_;
  Extent unread_;
  Packing packing_;
  std::vector<std::byte> buffer_;
  std::unique_ptr<z_stream_s> stream_;
  bool ended_ = false;
};

/// The pieces as one raw deflate stream.
std::vector<std::byte> deflated(std::span<const Bytes> pieces);

/// Carries the CRC-32 `so_far`, which starts at 0, over `bytes`.
std::uint32_t checksum(std::uint32_t so_far, Bytes bytes);

}  // namespace ricci::io
