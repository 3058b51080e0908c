#include <algorithm>

#include "core/check.hpp"
#include "io/zip.hpp"

namespace ricci::io::zip {
namespace {

constexpr std::uint64_t kVersion64 = 45;
constexpr std::uint64_t kMadeOnUnix = 3 << 8;
constexpr std::uint64_t kReadableFile = std::uint64_t{0100644} << 16;
constexpr std::uint64_t kUtf8Names = 1 << 11;
/// 1 January 1980, so that the same tensors always give the same file.
constexpr std::uint64_t kFirstDay = (1 << 5) | 1;
constexpr std::uint64_t kMost16 = 0xFFFF;

struct Field {
  std::uint64_t value;
  std::size_t width;
};

std::string packed(std::initializer_list<Field> fields) {
  std::string record;
  for (const auto& [value, width] : fields) append_integer(record, value, width);
  return record;
}

/// What a local header and an entry of the directory have in common.
std::string shared_fields(const Entry& entry, const std::string& extra) {
  return packed({{kVersion64, 2},
                 {kUtf8Names, 2},
                 {entry.method, 2},
                 {0, 2},  // time
                 {kFirstDay, 2},
                 {entry.checksum, 4},
                 {kSeeExtra, 4},  // packed length
                 {kSeeExtra, 4},  // length
                 {entry.name.size(), 2},
                 {extra.size(), 2}});
}

std::string extra_field(std::initializer_list<std::uint64_t> values) {
  std::string field = packed({{kExtra64, 2}, {8 * values.size(), 2}});
  for (const std::uint64_t value : values) append_integer(field, value, 8);
  return field;
}

std::string local_header(const Entry& entry) {
  const std::string extra = extra_field({entry.length, entry.packed_length});
  return std::string(kLocalHeader) + shared_fields(entry, extra) + entry.name + extra;
}

std::string directory_entry(const Entry& entry) {
  const std::string extra = extra_field({entry.length, entry.packed_length, entry.header_offset});
  const std::string own_fields = packed({{0, 2},  // length of the comment
                                         {0, 2},  // disk
                                         {0, 2},  // internal attributes
                                         {kReadableFile, 4},
                                         {kSeeExtra, 4}});  // offset of the local header
  return std::string(kDirectoryEntry) + packed({{kMadeOnUnix | kVersion64, 2}}) +
         shared_fields(entry, extra) + own_fields + entry.name + extra;
}

std::string end64(std::uint64_t count, Extent directory) {
  const std::string fields = packed({{kVersion64, 2},
                                     {kVersion64, 2},
                                     {0, 8},  // disks
                                     {count, 8},
                                     {count, 8},
                                     {directory.length, 8},
                                     {directory.offset, 8}});
  const std::string locator = packed({{0, 4},  // disk
                                      {directory.offset + directory.length, 8},
                                      {1, 4}});  // number of disks
  return std::string(kEnd64) + packed({{fields.size(), 8}}) + fields + std::string(kEnd64Locator) +
         locator;
}

std::string end(std::uint64_t count, Extent directory) {
  return std::string(kEnd) + packed({{0, 4},  // disks
                                     {std::min(count, kMost16), 2},
                                     {std::min(count, kMost16), 2},
                                     {std::min(directory.length, kSeeExtra), 4},
                                     {std::min(directory.offset, kSeeExtra), 4},
                                     {0, 2}});  // length of the comment
}

}  // namespace

void Writer::add(const std::string& name, std::span<const Bytes> pieces, bool compress) {
  if (name.size() > kMost16) fail("a name in a zip archive has at most {} bytes", kMost16);
  Entry entry{.name = name, .method = compress ? kDeflated : kStored, .header_offset = offset_};
  for (const Bytes piece : pieces) {
    entry.length += piece.size();
    entry.checksum = checksum(entry.checksum, piece);
  }
  if (compress) {
    const std::vector<std::byte> contents = deflated(pieces);
    entry.packed_length = contents.size();
    write(as_bytes(local_header(entry)));
    write(contents);
  } else {
    entry.packed_length = entry.length;
    write(as_bytes(local_header(entry)));
    for (const Bytes piece : pieces) write(piece);
  }
  entries_.push_back(std::move(entry));
}

void Writer::finish() {
  const std::uint64_t start = offset_;
  for (const Entry& entry : entries_) write(as_bytes(directory_entry(entry)));
  const Extent directory{start, offset_ - start};
  // Readers know an empty archive by the plain end record at its start.
  if (!entries_.empty()) write(as_bytes(end64(entries_.size(), directory)));
  write(as_bytes(end(entries_.size(), directory)));
}

void Writer::write(Bytes bytes) {
  sink_(bytes);
  offset_ += bytes.size();
}

}  // namespace ricci::io::zip
