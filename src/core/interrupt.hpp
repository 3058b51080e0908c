// Lets the program around Ricci end a long call, as Python does on Ctrl-C.
#pragma once

#include <atomic>
#include <chrono>

namespace ricci {

/// May throw anything, which ends the call.
inline std::atomic<void (*)()> interrupt_check = nullptr;

constexpr std::chrono::milliseconds kBetweenPolls{50};

/// Runs the check, unless this thread did so just now, or is within an `Uninterrupted`.
void poll_interrupt();

bool is_uninterrupted();

/// Around changes that belong together.
class Uninterrupted {
 public:
  Uninterrupted();
  ~Uninterrupted();
  Uninterrupted(const Uninterrupted&) = delete;
  Uninterrupted& operator=(const Uninterrupted&) = delete;
};

}  // namespace ricci
