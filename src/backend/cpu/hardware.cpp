#include "backend/cpu/hardware.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <string>

#if defined(__APPLE__)
#include <sys/sysctl.h>
#else
#include <sched.h>
#endif

namespace ricci::backend::cpu {

int installed_cpus() { return static_cast<int>(std::max(sysconf(_SC_NPROCESSORS_ONLN), 1L)); }

#if defined(__APPLE__)

namespace {

std::int64_t system_number(const char* name) {
  std::int64_t value = 0;
  std::size_t size = sizeof(value);
  return sysctlbyname(name, &value, &size, nullptr, 0) == 0 ? value : 0;
}

}  // namespace

int usable_cpus() { return installed_cpus(); }

std::int64_t cache_bytes(int level) {
  if (level == 1) return system_number("hw.l1dcachesize");
  if (level == 3) return system_number("hw.l3cachesize");
  // A cluster of cores shares its second level.
  const std::int64_t sharers = system_number("hw.perflevel0.cpusperl2");
  if (sharers == 0) return system_number("hw.l2cachesize");
  return system_number("hw.perflevel0.l2cachesize") / sharers;
}

#else

namespace {

/// Empty where the file cannot be read.
std::string first_line(const std::string& path) {
  std::FILE* file = std::fopen(path.c_str(), "re");
  if (file == nullptr) return "";
  std::array<char, 64> line = {};
  const bool was_read = std::fgets(line.data(), line.size(), file) != nullptr;
  std::fclose(file);
  return was_read ? line.data() : "";
}

/// The control group's "quota period", in whole CPUs; 0 where there is no limit.
long cpu_quota() {
  const std::string line = first_line("/sys/fs/cgroup/cpu.max");
  char* rest = nullptr;
  const long quota = std::strtol(line.c_str(), &rest, 10);
  const long period = std::strtol(rest, nullptr, 10);
  return quota > 0 && period > 0 ? (quota + period - 1) / period : 0;
}

}  // namespace

int usable_cpus() {
  cpu_set_t mask;
  const bool has_mask = sched_getaffinity(0, sizeof(mask), &mask) == 0;
  const int allowed = has_mask ? CPU_COUNT(&mask) : installed_cpus();
  const long quota = cpu_quota();
  return quota > 0 && quota < allowed ? static_cast<int>(quota) : allowed;
}

std::int64_t cache_bytes(int level) {
  for (int index = 0;; ++index) {
    const auto entry = [index](const char* name) {
      return first_line(fmt::format("/sys/devices/system/cpu/cpu0/cache/index{}/{}", index, name));
    };
    const long found = std::strtol(entry("level").c_str(), nullptr, 10);
    if (found == 0) break;
    if (found == level && !entry("type").starts_with("Instruction")) {
      return std::strtoll(entry("size").c_str(), nullptr, 10) << 10;
    }
  }
#if defined(_SC_LEVEL1_DCACHE_SIZE)
  constexpr std::array kNames = {_SC_LEVEL1_DCACHE_SIZE, _SC_LEVEL2_CACHE_SIZE,
                                 _SC_LEVEL3_CACHE_SIZE};
  return std::max(sysconf(kNames[level - 1]), 0L);
#else
  return 0;
#endif
}

#endif

}  // namespace ricci::backend::cpu
