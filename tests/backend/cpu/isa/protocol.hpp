// What a test and its AArch64 runner say to each other over a socket.
//
//   runner: the address of each of `runtime_symbols()`, once
//   test:   a Call
//   runner: the address of a page that the kernel touches    } any number of times
//   test:   that page                                        }
//   runner: 0, and then those pages as the kernel left them
//
// So a kernel and its buffers stay where the test has them, with their aliases and guard pages.
#pragma once

#include <sys/socket.h>

#include <array>
#include <cstddef>
#include <cstdint>

namespace ricci::test {

using Page = std::array<std::byte, 4096>;

/// From an address of the test's to the runner's, and back. The emulator itself lies at the former.
constexpr std::uint64_t mirror(std::uint64_t address) { return address ^ (std::uint64_t{1} << 46); }

struct Call {
  std::uint64_t function, buffers, parameters, scalars, scratch;
  std::int64_t tasks;
};

/// Both fail once the other side has gone.
inline bool send_all(int socket, const auto& value) {
  return send(socket, &value, sizeof(value), MSG_NOSIGNAL) == sizeof(value);
}
inline bool receive_all(int socket, auto& value) {
  return recv(socket, &value, sizeof(value), MSG_WAITALL) == sizeof(value);
}

}  // namespace ricci::test
