#pragma once

#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <utility>

#include "ricci/error.hpp"

namespace ricci::io {

/// Gives a system call's result back, or refuses with the system's reason.
template <typename Result>
Result checked(Result result) {
  if (result < 0) throw Error(std::generic_category().message(errno));
  return result;
}

/// `checked` for a call that a signal may interrupt.
template <typename Call>
auto retried(const Call& call) {
  auto result = call();
  while (result < 0 && errno == EINTR) result = call();
  return checked(result);
}

/// Some systems refuse to read or write 2 GiB in one call.
constexpr std::size_t kLongestTransfer = std::size_t{1} << 30;

/// An open file, or none.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() {
    if (is_open()) ::close(number_);
  }

  bool is_open() const { return number_ >= 0; }
  int number() const { return number_; }

 private:
  int number_;
};

}  // namespace ricci::io
