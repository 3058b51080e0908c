#include "backend/cpu/isa/qemu.hpp"

#include <spawn.h>
#include <unistd.h>

#include <deque>
#include <string>

#include "backend/cpu/isa/protocol.hpp"
#include "core/check.hpp"

namespace ricci::test {
namespace {

std::uint64_t mirrored(const void* pointer, std::int64_t byte_offset = 0) {
  return mirror(reinterpret_cast<std::uint64_t>(pointer) + byte_offset);
}

/// A page that the runner has, and what it held when it was sent.
struct Lent {
  Page* place;
  Page before;
};

/// The rest of the page may be the heap or the stack, which have moved on.
void take_changes(const Lent& lent, const Page& after) {
  if (after == lent.before) return;
  for (std::size_t i = 0; i < after.size(); ++i) {
    if (after[i] != lent.before[i]) (*lent.place)[i] = after[i];
  }
}

void require(bool was_answered) { ensure(was_answered, "the runner under qemu-aarch64 has died"); }

}  // namespace

Qemu::Qemu(bool has_sve) {
  std::array<int, 2> ends = {};
  ensure(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) == 0, "no socket");
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
  std::array<std::string, 4> words = {"qemu-aarch64", "-cpu",
                                      has_sve ? "max,sve128=on,sme=off" : "max,sve=off,sme=off",
                                      RICCI_ARM_RUNNER};
  std::array<char*, 5> arguments = {};
  for (std::size_t i = 0; i < words.size(); ++i) arguments[i] = words[i].data();
  // The test's own would preload its library.
  const std::array<char*, 1> environment = {};
  const int error =
      posix_spawnp(nullptr, arguments[0], &actions, nullptr, arguments.data(), environment.data());
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  socket_ = ends[0];
  if (error != 0) fail("qemu-aarch64 does not start; `make test-isa` installs it");
  for (backend::cpu::Symbol& symbol : symbols_) require(receive_all(socket_, symbol.address));
}

void Qemu::run(backend::cpu::KernelFunction function, const backend::Launch& launch) {
  std::vector<std::array<std::uint64_t, 2>> buffers;
  static_assert(sizeof(buffers[0]) == sizeof(backend::Address));
  for (const auto& [buffer, byte_offset] : launch.buffers) {
    buffers.push_back({mirrored(buffer.handle), static_cast<std::uint64_t>(byte_offset)});
  }
  const Call call = {mirrored(reinterpret_cast<const void*>(function)),
                     mirrored(buffers.data()),
                     mirrored(launch.parameters.data()),
                     mirrored(launch.scalars.data()),
                     mirrored(launch.scratch.buffer.handle, launch.scratch.byte_offset),
                     launch.tasks};
  const std::lock_guard lock(mutex_);
  require(send_all(socket_, call));
  std::deque<Lent> pages;
  for (std::uint64_t address = 0; require(receive_all(socket_, address)), address != 0;) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): addresses arrive as numbers.
    auto* place = reinterpret_cast<Page*>(mirror(address));
    // A guard page faults here, as it would in a kernel of this machine's.
    pages.push_back({place, *place});
    require(send_all(socket_, pages.back().before));
  }
  Page after;
  for (const Lent& lent : pages) {
    require(receive_all(socket_, after));
    take_changes(lent, after);
  }
}

}  // namespace ricci::test
