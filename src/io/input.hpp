#pragma once

#include <filesystem>
#include <vector>

#include "io/bytes.hpp"
#include "io/descriptor.hpp"

namespace ricci::io {

/// A file's contents, on disk or in memory, to be read at any offset.
///
/// Files are not mapped, since a mapping kills the process when someone shortens the file.
class Input {
 public:
  /// Borrows `bytes`.
  explicit Input(Bytes bytes) : memory_(bytes), size_(bytes.size()) {}
  explicit Input(const std::filesystem::path& path);

  std::uint64_t size() const { return size_; }

  /// Refuses a range that leaves the file. `what` is the part of the format that should be there.
  void require(std::uint64_t offset, std::uint64_t length, std::string_view what) const;
  void read(std::uint64_t offset, std::span<std::byte> out, std::string_view what) const;
  std::string text(std::uint64_t offset, std::uint64_t length, std::string_view what) const;

 private:
  void drain(const Descriptor& pipe);

  Descriptor file_;
  std::vector<std::byte> drained_;
  Bytes memory_;
  std::uint64_t size_ = 0;
};

}  // namespace ricci::io
