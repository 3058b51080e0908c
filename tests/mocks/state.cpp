#include "mocks/state.hpp"

#include <unistd.h>

#include <cstdio>
#include <cstdlib>

namespace ricci::mock {
namespace {

template <typename T>
void read_variable(const char* name, T& setting) {
  if (const char* text = std::getenv(name)) setting = static_cast<T>(std::atoll(text));
}

Control* first_control() {
  auto* made = new Control;
  read_variable("RICCI_MOCK_MEMORY", made->settings.memory_bytes);
  read_variable("RICCI_MOCK_DROPS_GROUP", made->settings.drops_last_group);
  read_variable("RICCI_MOCK_FLUSHES", made->settings.flushes_subnormals);
  read_variable("RICCI_MOCK_ARCHITECTURE", made->settings.architecture);
  read_variable("RICCI_MOCK_SYNTAX_EVERY", made->settings.syntax_every);
  return made;
}

}  // namespace

std::mutex& big_lock() {
  static std::mutex mutex;
  return mutex;
}

// Never destroyed, since buffers are freed while a process exits.
Control& control() {
  static Control* const instance = first_control();
  return *instance;
}

bool count_call(std::string_view name) {
  auto& calls = control().calls;
  const auto known = calls.find(name);
  ++(known != calls.end() ? known->second : calls[std::string(name)]);
  if (settings().failing_call != name || settings().calls_before_failure-- > 0) return false;
  settings().failing_call.clear();
  return true;
}

void report(std::string_view call, const Misuse& misuse) {
  control().misuses.push_back(std::string(call) + ": " + misuse.what);
  if (settings().lists_misuses) return;
  std::fprintf(stderr, "the mock driver was misused in %s\n", control().misuses.back().c_str());
  std::abort();
}

bool is_forked() {
  static const pid_t first = getpid();
  return getpid() != first;
}

MOCK_API Control* mock_control() { return &control(); }

}  // namespace ricci::mock
