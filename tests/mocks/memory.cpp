#include "mocks/memory.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "mocks/state.hpp"

namespace ricci::mock {
namespace {

constexpr std::size_t kAlignment = 64;
constexpr std::size_t kFrontMargin = 256;
constexpr char kPattern = '\xfe';

std::size_t page_bytes() { return sysconf(_SC_PAGESIZE); }

std::size_t round_up(std::size_t bytes, std::size_t unit) {
  return (bytes + unit - 1) / unit * unit;
}

}  // namespace

GuardedPages::GuardedPages(std::size_t bytes) : size_(round_up(bytes, page_bytes())) {
  void* all = mmap(nullptr, size_ + 2 * page_bytes(), PROT_NONE,
                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  require(all != MAP_FAILED, "the host has no room for the mock");
  begin_ = static_cast<char*>(all) + page_bytes();
  require(mprotect(begin_, size_, PROT_READ | PROT_WRITE) == 0, "the host has too many mappings");
}

GuardedPages::~GuardedPages() { munmap(begin_ - page_bytes(), size_ + 2 * page_bytes()); }

std::shared_ptr<Memory> Memory::allocate(int device, std::size_t bytes) {
  const std::int64_t room = settings().memory_bytes - control().used_bytes[device];
  if (room < 0 || bytes > static_cast<std::size_t>(room)) return nullptr;
  return std::make_shared<Memory>(device, bytes);
}

Memory::Memory(int device, std::size_t bytes)
    : device_(device),
      size_(bytes),
      pages_(kFrontMargin + round_up(bytes, kAlignment)),
      data_(pages_.end() - round_up(bytes, kAlignment)) {
  std::fill(pages_.begin(), data_, kPattern);
  if (!settings().is_dry) std::memset(data_, kPoison, size_);
  std::fill(data_ + size_, pages_.end(), kPattern);
  control().used_bytes[device_] += static_cast<std::int64_t>(size_);
}

Memory::~Memory() { control().used_bytes[device_] -= static_cast<std::int64_t>(size_); }

char* Memory::range(std::size_t offset, std::size_t bytes) const {
  require(offset <= size_ && bytes <= size_ - offset, "a range goes past the end of its buffer");
  return data_ + offset;
}

void Memory::check_margins() const {
  const auto is_whole = [](const char* begin, const char* end) {
    return std::count(begin, end, kPattern) == end - begin;
  };
  require(is_whole(data_ - kFrontMargin, data_) && is_whole(data_ + size_, pages_.end()),
          "a kernel wrote outside a buffer");
}

}  // namespace ricci::mock
