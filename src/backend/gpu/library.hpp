// A driver's shared library, loaded at run time so that Ricci starts without it.
#pragma once

#include <string>
#include <vector>

namespace ricci::backend::gpu {

/// Of the library or program that holds an address; empty if none does.
std::string folder_of(const void* address);

/// It stays loaded for the life of the process.
class Library {
 public:
  /// Takes the path in the environment variable if that is set, and else the first of `names` that
  /// loads. Refuses with an Error that gives the loader's reason.
  Library(const char* variable, const std::vector<std::string>& names);

  /// Refuses with an Error if the library lacks it.
  void* symbol(const char* name) const;

  template <typename Function>
  void bind(Function*& function, const char* name) const {
    function = reinterpret_cast<Function*>(symbol(name));
  }

 private:
  std::string name_;
  void* handle_ = nullptr;
};

}  // namespace ricci::backend::gpu
