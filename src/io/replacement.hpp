#pragma once

#include <filesystem>
#include <map>

#include "io/bytes.hpp"
#include "io/descriptor.hpp"

namespace ricci::io {

/// The folders that one save writes into. It shares a lock on each, so whoever gets that lock alone
/// knows that the parts there are abandoned, and removes them.
class Folders {
 public:
  void enter(const std::filesystem::path& folder);

 private:
  std::map<std::filesystem::path, Descriptor> open_;
};

/// A new file beside an old one, which takes its place on `commit` and is otherwise removed.
class Replacement {
 public:
  Replacement(const std::filesystem::path& path, Folders& folders);
  Replacement(const Replacement&) = delete;
  Replacement& operator=(const Replacement&) = delete;
  ~Replacement();

  /// The file to be replaced, with symbolic links followed.
  const std::filesystem::path& target() const { return target_; }

  void write(Bytes bytes);
  /// Waits until the contents are on disk, so that a crash leaves the old file or the new one.
  void finish();
  void commit();

 private:
  std::filesystem::path target_;
  std::filesystem::path temporary_;
  Descriptor file_;
};

}  // namespace ricci::io
