#include <algorithm>

#include "core/check.hpp"
#include "io/zip.hpp"

namespace ricci::io::zip {
namespace {

constexpr std::size_t kLocalHeaderBytes = 30;
constexpr std::size_t kDirectoryEntryBytes = 46;
constexpr std::size_t kEndBytes = 22;
constexpr std::size_t kEnd64Bytes = 56;
constexpr std::size_t kLocatorBytes = 20;
constexpr std::size_t kLongestComment = 0xFFFF;

void require_signature(std::string_view record, std::string_view signature, std::string_view what) {
  if (!record.starts_with(signature)) fail("the archive is damaged: {} is missing", what);
}

/// Where the end record starts in the last bytes of a file. A comment follows it, which may
/// imitate it.
std::size_t find_end(std::string_view tail) {
  for (std::size_t length = kEndBytes; length <= tail.size(); ++length) {
    const std::string_view record = tail.substr(tail.size() - length);
    if (record.starts_with(kEnd) && kEndBytes + integer_at(record, 20, 2) <= length) {
      return tail.size() - length;
    }
  }
  fail("the archive is truncated: its directory is missing");
}

Extent find_directory(const Input& input) {
  const auto length =
      std::min<std::uint64_t>(input.size(), kLocatorBytes + kEndBytes + kLongestComment);
  const std::string tail = input.text(input.size() - length, length, "the directory");
  const std::size_t end = find_end(tail);
  if (end < kLocatorBytes || !tail.substr(end - kLocatorBytes).starts_with(kEnd64Locator)) {
    return {.offset = integer_at(tail, end + 16, 4), .length = integer_at(tail, end + 12, 4)};
  }
  const std::uint64_t offset = integer_at(tail, end - kLocatorBytes + 8, 8);
  const std::string record = input.text(offset, kEnd64Bytes, "the directory's position");
  require_signature(record, kEnd64, "the directory's position");
  return {.offset = integer_at(record, 48, 8), .length = integer_at(record, 40, 8)};
}

/// Replaces the values that 32 bits could not hold.
void widen(Entry& entry, std::string_view extras) {
  while (extras.size() >= 4 && integer_at(extras, 0, 2) != kExtra64) {
    extras.remove_prefix(std::min<std::uint64_t>(4 + integer_at(extras, 2, 2), extras.size()));
  }
  std::size_t offset = 4;
  for (std::uint64_t* field : {&entry.length, &entry.packed_length, &entry.header_offset}) {
    if (*field != kSeeExtra) continue;
    *field = integer_at(extras, offset, 8);
    offset += 8;
  }
}

Entry read_entry(Stream& directory, const std::string& record) {
  require_signature(record, kDirectoryEntry, "an entry of the directory");
  Entry entry{.name = directory.text(integer_at(record, 28, 2), "a name"),
              .method = integer_at(record, 10, 2),
              .encrypted = (integer_at(record, 8, 2) & 1) != 0,
              .checksum = static_cast<std::uint32_t>(integer_at(record, 16, 4)),
              .length = integer_at(record, 24, 4),
              .packed_length = integer_at(record, 20, 4),
              .header_offset = integer_at(record, 42, 4)};
  widen(entry, directory.text(integer_at(record, 30, 2), "an extra field"));
  directory.text(integer_at(record, 32, 2), "a comment");
  return entry;
}

/// Members that shared their bytes could make a small file fill any memory.
void require_room_for_all(const std::vector<Entry>& entries, std::uint64_t room) {
  for (const Entry& entry : entries) {
    if (entry.packed_length > room) {
      fail("the archive is damaged: its members claim more bytes than it has");
    }
    room -= entry.packed_length;
  }
}

}  // namespace

std::vector<Entry> read_directory(const Input& input) {
  const Extent extent = find_directory(input);
  input.require(extent.offset, extent.length, "the directory");
  if (extent.length == 0 && extent.offset != 0) fail("the archive is damaged: it lists nothing");
  Stream directory(input, extent);
  std::vector<Entry> entries;
  for (std::string record; !(record = directory.text_up_to(kDirectoryEntryBytes)).empty();) {
    entries.push_back(read_entry(directory, record));
  }
  require_room_for_all(entries, input.size());
  return entries;
}

Stream open(const Input& input, const Entry& entry) {
  if (entry.encrypted) fail("it is encrypted");
  if (entry.method != kStored && entry.method != kDeflated) {
    fail("it is compressed by method {}, but Ricci reads only stored and deflated members",
         entry.method);
  }
  const std::string header = input.text(entry.header_offset, kLocalHeaderBytes, "a local header");
  require_signature(header, kLocalHeader, "a local header");
  const std::uint64_t offset = entry.header_offset + kLocalHeaderBytes + integer_at(header, 26, 2) +
                               integer_at(header, 28, 2);
  return {input,
          {offset, entry.packed_length},
          entry.method == kStored ? Packing::Stored : Packing::Deflated,
          Stream::Promise{entry.length, entry.checksum}};
}

}  // namespace ricci::io::zip
