#include "io/replacement.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdio>
#include <optional>
#include <random>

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

}  // namespace

Replacement::Replacement(const fs::path& path) : target_(follow_links(path)) {
  const std::optional<mode_t> permissions = permissions_to_keep(target_);
  std::random_device random;
  temporary_ = target_.parent_path() / fmt::format(".ricci-{:08x}{:08x}", random(), random());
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
