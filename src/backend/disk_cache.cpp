#include "backend/disk_cache.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <llvm-c/blake3.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <random>
#include <vector>

namespace ricci::backend {
namespace {

namespace fs = std::filesystem;

/// Each of 16 folders has its share of the 512 MiB, so that a write looks at a sixteenth of the
/// files.
constexpr std::uintmax_t kFolderBytes = 32 << 20;
/// The least that a file takes on most disks.
constexpr std::uintmax_t kBlockBytes = 4096;
constexpr std::size_t kDigestLength = 2 * std::size_t{LLVM_BLAKE3_OUT_LEN};

std::string digest_of(std::initializer_list<std::string_view> parts) {
  llvm_blake3_hasher hasher;
  llvm_blake3_hasher_init(&hasher);
  for (const std::string_view part : parts) {
    const std::uint64_t size = part.size();
    llvm_blake3_hasher_update(&hasher, &size, sizeof(size));
    llvm_blake3_hasher_update(&hasher, part.data(), part.size());
  }
  std::array<std::uint8_t, LLVM_BLAKE3_OUT_LEN> bytes = {};
  llvm_blake3_hasher_finalize(&hasher, bytes.data(), bytes.size());
  return fmt::format("{:02x}", fmt::join(bytes, ""));
}

/// Empty if there is to be none.
fs::path cache_folder() {
  if (const char* chosen = std::getenv("RICCI_CACHE_DIR")) return chosen;
  const char* caches = std::getenv("XDG_CACHE_HOME");
  if (caches != nullptr && *caches == '/') return fs::path(caches) / "ricci";
  const char* home = std::getenv("HOME");
  if (home == nullptr || *home != '/') return {};
#ifdef __APPLE__
  return fs::path(home) / "Library/Caches/ricci";
#else
  return fs::path(home) / ".cache/ricci";
#endif
}

/// An entry is code that will run, so nobody else may have written it.
bool is_own_file(const fs::path& path) {
  struct stat facts = {};
  return lstat(path.c_str(), &facts) == 0 && S_ISREG(facts.st_mode) && facts.st_uid == geteuid() &&
         (facts.st_mode & (S_IWGRP | S_IWOTH)) == 0 &&
         static_cast<std::uintmax_t>(facts.st_size) <= kFolderBytes;
}

/// Drops the entries and drafts that were used longest ago, and no file of another name.
void trim(const fs::path& folder) {
  struct File {
    fs::file_time_type used;
    std::uintmax_t bytes;
    fs::path path;
  };
  std::vector<File> files;
  std::uintmax_t total = 0;
  std::error_code error;
  for (fs::directory_iterator next(folder, error), end; !error && next != end;
       next.increment(error)) {
    const std::string stem = next->path().stem();
    struct stat facts = {};
    if (stem.size() != kDigestLength ||
        stem.find_first_not_of("0123456789abcdef") != std::string::npos ||
        lstat(next->path().c_str(), &facts) != 0) {
      continue;
    }
    total += files
                 .emplace_back(
                     File{{}, std::max<std::uintmax_t>(facts.st_size, kBlockBytes), next->path()})
                 .bytes;
  }
  if (total <= kFolderBytes) return;
  for (File& file : files) file.used = fs::last_write_time(file.path, error);
  std::ranges::sort(files, {}, &File::used);
  for (auto file = files.begin(); total > kFolderBytes / 4 * 3; ++file) {
    fs::remove(file->path, error);
    total -= file->bytes;
  }
}

}  // namespace

CacheEntry::CacheEntry(std::initializer_list<std::string_view> key) : path_(cache_folder()) {
  if (path_.empty()) return;
  const std::string name = digest_of(key);
  path_ = path_ / "kernels" / name.substr(0, 1) / name;
}

std::optional<std::string> CacheEntry::load() const {
  if (!is_enabled() || !is_own_file(path_)) return {};
  std::error_code error;
  const std::uintmax_t size = fs::file_size(path_, error);
  if (error || size < kDigestLength) return {};
  std::string digest(kDigestLength, '\0');
  std::string contents(size - kDigestLength, '\0');
  std::ifstream(path_, std::ios::binary)
      .read(digest.data(), std::ssize(digest))
      .read(contents.data(), std::ssize(contents));
  if (digest != digest_of({path_.filename().native(), contents})) return {};
  fs::last_write_time(path_, fs::file_time_type::clock::now(), error);
  return contents;
}

fs::path CacheEntry::draft() const {
  std::error_code error;
  fs::create_directories(path_.parent_path(), error);
  return fmt::format("{}.{}-{:x}", path_.native(), getpid(), std::random_device()());
}

void CacheEntry::store(std::string_view contents) const {
  if (!is_enabled()) return;
  const fs::path part = draft();
  std::ofstream file(part, std::ios::binary);
  file << digest_of({path_.filename().native(), contents}) << contents;
  file.close();
  std::error_code error;
  fs::permissions(part, fs::perms::owner_read | fs::perms::owner_write, error);
  if (file && !error) fs::rename(part, path_, error);
  if (!file || error) fs::remove(part, error);
  trim(path_.parent_path());
}

}  // namespace ricci::backend
