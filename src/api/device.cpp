#include "ricci/device.hpp"

#include <utility>

#include "backend/cpu/threads.hpp"
#include "backend/device.hpp"
#include "backend/registry/registry.hpp"
#include "core/interrupt.hpp"
#include "ricci/error.hpp"
#include "ricci/foreign.hpp"
#include "runtime/adopted.hpp"
#include "runtime/checks.hpp"
#include "runtime/counters.hpp"
#include "runtime/execute/planning.hpp"
#include "runtime/memory_pool.hpp"

namespace ricci {

Device::Device() : backend_(backend::cpu_device()) {}

Device::Device(std::string_view name)
    : backend_(name.find('@') != std::string_view::npos ? runtime::adopted_device(name)
                                                        : backend::open_device(name)) {}

const std::string& Device::name() const { return backend_->name(); }

std::string Device::description() const { return backend_->description(); }

bool Device::supports(DType dtype) const {
  return real_type(dtype) != DType::F64 || backend_->target().has_f64;
}

bool Device::has_host_memory() const { return backend_->has_host_memory(); }

void Device::synchronize() const {
  runtime::settle_checks(*backend_);
  backend_->wait();
}

std::vector<std::string> devices() { return backend::device_names(); }

std::vector<AbsentDevice> absent_devices() {
  std::vector<AbsentDevice> absent;
  for (auto& [name, reason] : backend::absent_drivers()) {
    absent.push_back({std::move(name), std::move(reason)});
  }
  return absent;
}

void set_num_threads(int count) { backend::cpu::set_thread_count(count); }

void with_host_threads(int count, void* gomp_parallel, const std::function<void()>& calls) {
  using backend::cpu::Team;
  if (count < 1) throw Error("with_host_threads: the count must be at least 1");
  const struct Loan {
    Team outer;
    ~Loan() { exchange_team(outer); }
  } loan{exchange_team(Team{count, reinterpret_cast<decltype(Team::parallel)>(gomp_parallel)})};
  calls();
}

int num_threads() { return backend::cpu::thread_count(); }

void set_interrupt_check(void (*check)()) { interrupt_check = check; }

void set_tf32(bool is_allowed) { runtime::allows_tf32() = is_allowed; }

bool tf32() { return runtime::allows_tf32(); }

Stats stats() {
  const runtime::Counters& counters = runtime::counters;
  return {.kernels_compiled = counters.kernels_compiled,
          .launches = counters.launches,
          .bytes_transferred = counters.bytes_transferred,
          .peak_bytes = counters.peak_bytes};
}

void reset_stats() {
  runtime::Counters& counters = runtime::counters;
  counters.kernels_compiled = 0;
  counters.launches = 0;
  counters.bytes_transferred = 0;
  counters.peak_bytes = counters.live_bytes.load();
}

void release_cached_memory() { runtime::MemoryPool::release_all(); }

}  // namespace ricci
