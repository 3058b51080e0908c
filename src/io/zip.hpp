// The zip container, with its 64-bit extension: members, each behind a local header, then a
// directory of them, then a record that says where the directory is.
#pragma once

#include <string>
#include <vector>

#include "io/stream.hpp"

namespace ricci::io::zip {

constexpr std::string_view kLocalHeader = "PK\3\4";
constexpr std::string_view kDirectoryEntry = "PK\1\2";
constexpr std::string_view kEnd = "PK\5\6";
constexpr std::string_view kEnd64 = "PK\6\6";
constexpr std::string_view kEnd64Locator = "PK\6\7";

constexpr std::uint64_t kStored = 0;
constexpr std::uint64_t kDeflated = 8;
/// A 32-bit field with this value has its true value in the extra field `kExtra64`.
constexpr std::uint64_t kSeeExtra = 0xFFFF'FFFF;
constexpr std::uint64_t kExtra64 = 1;

struct Entry {
  std::string name;
  std::uint64_t method = kStored;
  bool encrypted = false;
  std::uint32_t checksum = 0;
  std::uint64_t length = 0;
  std::uint64_t packed_length = 0;
  std::uint64_t header_offset = 0;
};

std::vector<Entry> read_directory(const Input& input);
Stream open(const Input& input, const Entry& entry);

/// Always writes the 64-bit fields, so that small archives and huge ones share one path.
class Writer {
 public:
  explicit Writer(const Sink& sink) : sink_(sink) {}

  /// Adds a member that consists of `pieces`.
  void add(const std::string& name, std::span<const Bytes> pieces, bool compress);
  void finish();

 private:
  void write(Bytes bytes);

  const Sink& sink_;
  std::vector<Entry> entries_;
  std::uint64_t offset_ = 0;
};

}  // namespace ricci::io::zip
