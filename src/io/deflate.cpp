#include "io/deflate.hpp"

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <new>

#include "core/check.hpp"

namespace ricci::io {
namespace {

constexpr std::size_t kBufferBytes = std::size_t{1} << 16;
// zlib takes the wrapper around the data as an offset to the window size.
constexpr int kRawWindow = -MAX_WBITS;
constexpr int kGzipWindow = MAX_WBITS + 16;

void give(z_stream& stream, Bytes bytes) {
  stream.next_in = reinterpret_cast<const Bytef*>(bytes.data());
  stream.avail_in = static_cast<uInt>(bytes.size());
}

void aim(z_stream& stream, std::span<std::byte> out) {
  stream.next_out = reinterpret_cast<Bytef*>(out.data());
  stream.avail_out = static_cast<uInt>(out.size());
}

}  // namespace

Inflater::Inflater(const Input& input, Extent extent, Packing packing)
    : input_(input),
      unread_(extent),
      packing_(packing),
      buffer_(std::min<std::uint64_t>(extent.length, kBufferBytes)),
      stream_(std::make_unique<z_stream>()) {
  const int window = packing == Packing::Gzipped ? kGzipWindow : kRawWindow;
  if (inflateInit2(stream_.get(), window) != Z_OK) throw std::bad_alloc();
}

Inflater::~Inflater() { inflateEnd(stream_.get()); }

void Inflater::refill() {
  const auto piece =
      std::span(buffer_).first(std::min<std::uint64_t>(unread_.length, kBufferBytes));
  input_.read(unread_.offset, piece, "the compressed data");
  unread_ = {unread_.offset + piece.size(), unread_.length - piece.size()};
  give(*stream_, piece);
}

std::size_t Inflater::read(std::span<std::byte> out) {
  z_stream& stream = *stream_;
  std::size_t written = 0;
  while (written < out.size() && !ended_) {
    if (stream.avail_in == 0) refill();
    const std::size_t room = std::min(out.size() - written, kLongestTransfer);
    aim(stream, out.subspan(written, room));
    const int status = inflate(&stream, Z_NO_FLUSH);
    written += room - stream.avail_out;

    if (status == Z_MEM_ERROR) throw std::bad_alloc();
    if (status == Z_BUF_ERROR) fail("the compressed data are truncated");
    if (status == Z_STREAM_END) {
      // Gzipped files that were joined are one gzipped file.
      ended_ = packing_ != Packing::Gzipped || (stream.avail_in == 0 && unread_.length == 0);
      inflateReset(&stream);
    } else if (status != Z_OK) {
      fail("the compressed data are damaged: {}", stream.msg ? stream.msg : zError(status));
    }
  }
  return written;
}

std::vector<std::byte> deflated(std::span<const Bytes> pieces) {
  constexpr int kDefaultMemoryLevel = 8;
  z_stream stream = {};
  if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, kRawWindow, kDefaultMemoryLevel,
                   Z_DEFAULT_STRATEGY) != Z_OK) {
    throw std::bad_alloc();
  }
  const std::unique_ptr<z_stream, decltype(&deflateEnd)> owner(&stream, deflateEnd);

  std::vector<std::byte> packed;
  const auto compress = [&](Bytes bytes, int flush) {
    give(stream, bytes);
    do {
      packed.resize(packed.size() + kBufferBytes);
      aim(stream, std::span(packed).last(kBufferBytes));
      deflate(&stream, flush);
      packed.resize(packed.size() - stream.avail_out);
    } while (stream.avail_out == 0);
  };
  for (const Bytes piece : pieces) {
    for (std::size_t at = 0; at < piece.size(); at += kLongestTransfer) {
      compress(piece.subspan(at, std::min(piece.size() - at, kLongestTransfer)), Z_NO_FLUSH);
    }
  }
  compress({}, Z_FINISH);
  return packed;
}

std::uint32_t checksum(std::uint32_t so_far, Bytes bytes) {
  // zlib takes a null pointer as a request to start over.
  if (bytes.empty()) return so_far;
  return crc32_z(so_far, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

}  // namespace ricci::io
