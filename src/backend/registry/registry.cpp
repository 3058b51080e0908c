#include "backend/registry/registry.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <fmt/ranges.h>
#include <array>
#include <atomic>
#include <charconv>
#include <map>
#include <mutex>
#include <optional>

#include "backend/gpu/device.hpp"
#include "core/check.hpp"
#include "core/lazy.hpp"

namespace ricci::backend {
namespace {

/// The devices of one kind.
class Driver {
 public:
  constexpr Driver(std::string_view kind, gpu::Discovery (*discover)())
      : kind_(kind), discover_(discover) {}

  std::string_view kind() const { return kind_; }
  std::size_t count() const { return discovery().devices.size(); }
  const std::string& absence() const { return discovery().absence; }

  std::vector<std::string> names() const {
    std::vector<std::string> names;
    for (std::size_t number = 0; number < count(); ++number) names.push_back(name_of(number));
    return names;
  }

  std::shared_ptr<Device> open(std::size_t number) const {
    const gpu::Discovery::Entry& entry = discovery().devices[number];
    if (!is_own()) gpu::refuse_forked(name_of(number));
    const std::scoped_lock lock(state().mutex);
    std::shared_ptr<Device>& device = state().opened[number];
    if (!device) device = entry.open(name_of(number));
    return device;
  }

  /// Null where nobody has opened it.
  std::shared_ptr<Device> opened(std::size_t number) const {
    if (!is_own()) gpu::refuse_forked(name_of(number));
    const std::scoped_lock lock(state().mutex);
    return state().opened[number];
  }

 private:
  /// Only the process that came first takes the mutex, so no child finds it held. A driver may
  /// itself fork, which rules out a ForkSafeMutex.
  struct State {
    int process = getpid();
    std::mutex mutex = {};
    std::atomic<bool> is_discovered = false;
    gpu::Discovery discovery = {};
    const gpu::Discovery interrupted = {
        .absence = "this process was forked while the driver was loading; start a new one"};
    std::map<std::size_t, std::shared_ptr<Device>> opened = {};
  };

  State& state() const {
    return state_.get([] { return State(); });
  }
  bool is_own() const { return state().process == getpid(); }
  std::string name_of(std::size_t number) const { return fmt::format("{}:{}", kind_, number); }

  const gpu::Discovery& discovery() const {
    State& own = state();
    if (own.is_discovered) return own.discovery;
    if (!is_own()) return own.interrupted;
    const std::scoped_lock lock(own.mutex);
    if (!own.is_discovered) own.discovery = discover_();
    own.is_discovered = true;
    return own.discovery;
  }

  std::string_view kind_;
  gpu::Discovery (*discover_)();
  Lazy<State> state_;
};

constinit const std::array kDrivers = {
    Driver("opencl", gpu::discover_opencl),
    Driver("cuda", gpu::discover_cuda),
    Driver("metal", gpu::discover_metal),
};

/// The number in "kind:number", which is 0 in "kind" alone; nothing for any other name.
std::optional<std::size_t> number_in(std::string_view name, std::string_view kind) {
  if (name == kind) return 0;
  if (!name.starts_with(kind) || name[kind.size()] != ':') return std::nullopt;
  const std::string_view digits = name.substr(kind.size() + 1);
  const char* last = digits.data() + digits.size();
  std::size_t number = 0;
  const auto [end, error] = std::from_chars(digits.data(), last, number);
  return error == std::errc() && end == last ? std::optional(number) : std::nullopt;
}

}  // namespace

std::shared_ptr<Device> open_device(std::string_view name) {
  if (name == "cpu") return cpu_device();
  if (name == "reference") return reference_device();
  for (const Driver& driver : kDrivers) {
    const std::optional<std::size_t> number = number_in(name, driver.kind());
    if (!number) continue;
    if (driver.count() == 0) fail("{} is absent: {}", driver.kind(), driver.absence());
    if (*number < driver.count()) return driver.open(*number);
    fail("there is no device '{}'\n  {} has {}", name, driver.kind(),
         fmt::join(driver.names(), ", "));
  }
  fail("there is no device '{}'\n  the devices are {}", name, fmt::join(device_names(), ", "));
}

std::shared_ptr<Device> opened_device(std::string_view name) {
  for (const Driver& driver : kDrivers) {
    if (const auto number = number_in(name, driver.kind())) return driver.opened(*number);
  }
  return nullptr;
}

std::vector<std::string> device_names() {
  std::vector<std::string> names = {"cpu", "reference"};
  for (const Driver& driver : kDrivers) {
    for (std::string& name : driver.names()) names.push_back(std::move(name));
  }
  return names;
}

std::vector<std::pair<std::string, std::string>> absent_drivers() {
  std::vector<std::pair<std::string, std::string>> absent;
  for (const Driver& driver : kDrivers) {
    if (driver.count() == 0) absent.emplace_back(driver.kind(), driver.absence());
  }
  return absent;
}

}  // namespace ricci::backend
