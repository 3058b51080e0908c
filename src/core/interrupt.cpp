#include "core/interrupt.hpp"

namespace ricci {
namespace {

thread_local int shields = 0;

}  // namespace

void poll_interrupt() {
  using Clock = std::chrono::steady_clock;
  thread_local Clock::time_point next;
  const auto check = interrupt_check.load(std::memory_order_relaxed);
  if (check == nullptr || shields > 0) return;
  const Clock::time_point now = Clock::now();
  if (now < next) return;
  next = now + kBetweenPolls;
  check();
}

bool is_uninterrupted() { return shields > 0; }

Uninterrupted::Uninterrupted() { ++shields; }
Uninterrupted::~Uninterrupted() { --shields; }

}  // namespace ricci
