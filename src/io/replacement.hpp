#pragma once

#include <filesystem>

#include "io/bytes.hpp"
#include "io/descriptor.hpp"

namespace ricci::io {

/// A new file beside an old one, which takes its place on `commit` and is otherwise removed.
class Replacement {
 public:
  explicit Replacement(const std::filesystem::path& path);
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
