#include "io/input.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>

#include "core/check.hpp"

namespace ricci::io {

Input::Input(const std::filesystem::path& path) {
  Descriptor file(retried([&] { return ::open(path.c_str(), O_RDONLY | O_CLOEXEC); }));
  struct stat status = {};
  checked(::fstat(file.number(), &status));
  if (S_ISREG(status.st_mode)) {
    file_ = std::move(file);
    size_ = status.st_size;
  } else if (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode)) {
    drain(file);
  } else {
    fail("it is a {}, not a file", S_ISDIR(status.st_mode) ? "folder" : "device");
  }
}

void Input::drain(const Descriptor& pipe) {
  std::vector<std::byte> piece(std::size_t{1} << 16);
  const auto read_piece = [&] { return ::read(pipe.number(), piece.data(), piece.size()); };
  while (const ssize_t count = retried(read_piece)) {
    drained_.insert(drained_.end(), piece.begin(), piece.begin() + count);
  }
  memory_ = drained_;
  size_ = drained_.size();
}

void Input::require(std::uint64_t offset, std::uint64_t length, std::string_view what) const {
  if (offset > size_ || length > size_ - offset) {
    fail("the file is truncated: {} needs {} bytes at offset {}, but the file has {} in all", what,
         length, offset, size_);
  }
}

void Input::read(std::uint64_t offset, std::span<std::byte> out, std::string_view what) const {
  require(offset, out.size(), what);
  if (!file_.is_open()) {
    std::ranges::copy(memory_.subspan(offset, out.size()), out.begin());
    return;
  }
  while (!out.empty()) {
    const std::size_t wanted = std::min(out.size(), kLongestTransfer);
    const ssize_t count = retried(
        [&] { return ::pread(file_.number(), out.data(), wanted, static_cast<off_t>(offset)); });
    if (count == 0) fail("the file was truncated while it was being read");
    out = out.subspan(count);
    offset += count;
  }
}

std::string Input::text(std::uint64_t offset, std::uint64_t length, std::string_view what) const {
  require(offset, length, what);
  std::string text(length, '\0');
  read(offset, std::as_writable_bytes(std::span(text)), what);
  return text;
}

}  // namespace ricci::io
