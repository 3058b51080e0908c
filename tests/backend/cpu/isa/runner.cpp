// Runs kernels under qemu-aarch64, for the test at the other end of its standard input.
#include <sys/mman.h>
#include <unistd.h>

#include <csignal>
#include <vector>

#include "backend/cpu/isa/protocol.hpp"
#include "backend/cpu/symbols.hpp"

namespace ricci::test {
namespace {

std::vector<Page*> pages;

void require(bool holds) {
  if (!holds) _exit(1);
}

template <typename T>
T* at(std::uint64_t address) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): addresses arrive as numbers.
  return reinterpret_cast<T*>(address);
}

/// Only kernels and the functions that they call fault, and none of those allocates.
void fetch_page(int /*signal*/, siginfo_t* fault, void* /*context*/) {
  const std::uint64_t address = reinterpret_cast<std::uint64_t>(fault->si_addr) & -sizeof(Page);
  Page* page = at<Page>(address);
  require(mmap(page, sizeof(Page), PROT_READ | PROT_WRITE | PROT_EXEC,
               MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == page);
  require(send_all(STDIN_FILENO, address) && receive_all(STDIN_FILENO, *page));
  pages.push_back(page);
}

void run(const Call& call) {
  using Function = void(std::uint64_t, std::uint64_t, std::uint64_t, std::uint64_t, std::int64_t);
  for (std::int64_t task = 0; task < call.tasks; ++task) {
    at<Function>(call.function)(call.buffers, call.parameters, call.scalars, call.scratch, task);
  }
  require(send_all(STDIN_FILENO, std::uint64_t{0}));
  for (Page* page : pages) {
    require(send_all(STDIN_FILENO, *page));
    munmap(page, sizeof(Page));
  }
  pages.clear();
}

}  // namespace
}  // namespace ricci::test

int main() {
  using namespace ricci::test;
  struct sigaction action = {};
  action.sa_sigaction = fetch_page;
  action.sa_flags = SA_SIGINFO;
  sigaction(SIGSEGV, &action, nullptr);
  for (const auto& symbol : ricci::backend::cpu::runtime_symbols()) {
    require(send_all(STDIN_FILENO, symbol.address));
  }
  for (Call call = {}; receive_all(STDIN_FILENO, call);) run(call);
}
