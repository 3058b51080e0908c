// What is slow to make, kept for later processes in the user's cache folder.
//
// Nothing here fails. An entry that is missing, damaged or cannot be written only costs time.
#pragma once

#include <filesystem>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

namespace ricci::backend {

class CacheEntry {
 public:
  /// The parts are all that decides the contents.
  CacheEntry(std::initializer_list<std::string_view> key);

  bool is_enabled() const { return !path_.empty(); }
  std::optional<std::string> load() const;
  void store(std::string_view contents) const;

  /// Where this thread may write a file for a moment. It is cleared away if the process dies.
  std::filesystem::path draft() const;

 private:
  std::filesystem::path path_;
};

}  // namespace ricci::backend
