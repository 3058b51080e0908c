#include "backend/gpu/library.hpp"

#include <dlfcn.h>

#include <cstdlib>
#include <filesystem>

#include "core/check.hpp"

namespace ricci::backend::gpu {

std::string folder_of(const void* address) {
  Dl_info info = {};
  if (dladdr(address, &info) == 0 || info.dli_fname == nullptr) return {};
  return std::filesystem::path(info.dli_fname).parent_path();
}

Library::Library(const char* variable, const std::vector<std::string>& names) {
  const char* chosen = std::getenv(variable);
  const bool is_chosen = chosen != nullptr && *chosen != '\0';
  std::string reason;
  for (const std::string& name : is_chosen ? std::vector<std::string>{chosen} : names) {
    handle_ = dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL);
    name_ = name;
    if (handle_ != nullptr) return;
    const char* error = dlerror();
    if (reason.empty()) reason = error != nullptr ? error : name + " does not load";
  }
  fail("{}", reason);
}

void* Library::symbol(const char* name) const {
  void* address = dlsym(handle_, name);
  if (address == nullptr) fail("{} is too old: it lacks {}", name_, name);
  return address;
}

}  // namespace ricci::backend::gpu
