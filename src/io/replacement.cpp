#include "io/replacement.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <sys/file.h>
#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <optional>
#include <random>
#include <thread>

#include "core/check.hpp"

namespace ricci::io {
namespace {

namespace fs = std::filesystem;

/// A link is written through, even one that leads to no file yet.
fs::path follow_links(fs::path path) {
  constexpr int kMostLinks = 40;
  std::error_code error;
  for (int n = 0; n < kMostLinks && fs::is_symlink(path, error); ++n) {
    path = path.parent_path() / fs::read_symlink(path, error);
  }
  path = fs::weakly_canonical(fs::absolute(path, error), error);
  if (error) throw Error(error.message());
  return path;
}

/// The permissions of the file at `path`, if there is one. Refuses one that must not be replaced.
std::optional<mode_t> permissions_to_keep(const fs::path& path) {
  struct stat status = {};
  const int result = ::stat(path.c_str(), &status);
  if (result < 0 && errno == ENOENT) return {};
  checked(result);
  if (!S_ISREG(status.st_mode)) fail("it exists, and is no regular file");
  checked(::access(path.c_str(), W_OK));
  return status.st_mode & 0777;
}

constexpr std::string_view kPrefix = ".ricci-";
constexpr std::size_t kRandomDigits = 16;

/// Ends the names of this machine's parts, since a lock may not reach other machines.
std::string mark_of_host() {
  std::array<char, 256> name = {};
  ::gethostname(name.data(), name.size() - 1);
  return fmt::format("-{:x}", std::hash<std::string_view>()(name.data()));
}

bool is_abandoned(const fs::directory_entry& entry) {
  const std::string name = entry.path().filename();
  const std::size_t end =
      std::min(name.find_first_not_of("0123456789abcdef", kPrefix.size()), name.size());
  if (!name.starts_with(kPrefix) || end != kPrefix.size() + kRandomDigits) return false;
  if (end == name.size() || name.substr(end) == mark_of_host()) return true;
  std::error_code error;
  const fs::file_time_type written = entry.last_write_time(error);
  return !error && name[end] == '-' &&
         written + std::chrono::hours(1) < fs::file_time_type::clock::now();
}

/// Removes the parts that killed saves have left. A loop of saves into a crowded folder spends a
/// tenth of its time here at most.
void sweep(const fs::path& folder) {
  using Clock = std::chrono::steady_clock;
  constexpr int kCrowd = 1000;
  thread_local std::pair<fs::path, Clock::time_point> resting;
  const Clock::time_point start = Clock::now();
  if (resting.first == folder && start < resting.second) return;
  std::error_code error;
  std::error_code ignored;
  int count = 0;
  for (fs::directory_iterator next(folder, error), end; !error && next != end;
       next.increment(error)) {
    if (is_abandoned(*next)) fs::remove(next->path(), ignored);
    ++count;
  }
  if (count > kCrowd) resting = {folder, start + 10 * (Clock::now() - start)};
}

}  // namespace

void Folders::enter(const fs::path& folder) {
  const auto [entry, is_new] = open_.try_emplace(folder);
  if (!is_new) return;
  entry->second = Descriptor(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (::flock(entry->second.number(), LOCK_EX | LOCK_NB) == 0) sweep(folder);
  // Another save's sweep is short. A stranger's lock may last, but then nobody can sweep.
  for (int tries = 0; tries < 100 && ::flock(entry->second.number(), LOCK_SH | LOCK_NB) != 0 &&
                      errno == EWOULDBLOCK;
       ++tries)
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
}

Replacement::Replacement(const fs::path& path, Folders& folders) : target_(follow_links(path)) {
  folders.enter(target_.parent_path());
  const std::optional<mode_t> permissions = permissions_to_keep(target_);
  std::random_device random;
  temporary_ = target_.parent_path() /
               fmt::format("{}{:08x}{:08x}{}", kPrefix, random(), random(), mark_of_host());
  file_ = Descriptor(retried([&] {
    return ::open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                  permissions.value_or(0666));
  }));
  // This undoes the umask. A file system without permissions refuses, which does no harm.
  if (permissions) ::fchmod(file_.number(), *permissions);
}

Replacement::~Replacement() {
  if (!temporary_.empty()) ::unlink(temporary_.c_str());
}

void Replacement::write(Bytes bytes) {
  while (!bytes.empty()) {
    const std::size_t length = std::min(bytes.size(), kLongestTransfer);
    bytes = bytes.subspan(retried([&] { return ::write(file_.number(), bytes.data(), length); }));
  }
}

void Replacement::finish() {
  retried([&] { return ::fsync(file_.number()); });
  file_ = Descriptor();
}

void Replacement::commit() {
  checked(std::rename(temporary_.c_str(), target_.c_str()));
  temporary_.clear();
}

}  // namespace ricci::io
