#include "backend/available_memory.hpp"

#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <optional>
#include <string_view>

namespace ricci::backend {
namespace {

/// The number after the word `key` in a file, or without a key, at its start.
std::optional<std::int64_t> number_in(const std::string& path, std::string_view key = {}) {
  std::ifstream file(path);
  std::string word;
  while (word != key && file >> word) continue;
  std::int64_t number = 0;
  return file >> number ? std::optional(number) : std::nullopt;
}

/// A control group's limit, less what it holds that is no mere cache of a file.
std::optional<std::int64_t> room_in_group(const std::string& folder, const char* limit_file,
                                          std::string_view used_key) {
  const auto limit = number_in(folder + limit_file);
  if (!limit) return std::nullopt;
  return *limit - number_in(folder + "memory.stat", used_key).value_or(0);
}

}  // namespace

std::int64_t available_memory(const std::string& root) {
  constexpr std::int64_t kKibibyte = 1024;
  const std::string system = root + "/proc/meminfo";
  const auto unused = number_in(system, "MemAvailable:");
  std::int64_t room =
      unused ? *unused * kKibibyte : sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  const std::string groups = root + "/sys/fs/cgroup/";
  for (const auto in_group :
       {room_in_group(groups, "memory.max", "anon"),
        room_in_group(groups + "memory/", "memory.limit_in_bytes", "total_rss")}) {
    room = std::min(room, in_group.value_or(room));
  }
  return room + number_in(system, "SwapFree:").value_or(0) * kKibibyte;
}

}  // namespace ricci::backend
