// Owners for the handles of LLVM's C API.
#pragma once

#include <llvm-c/Core.h>

#include <memory>
#include <string>
#include <type_traits>

namespace ricci::backend::cpu {

template <auto kDispose>
struct Disposer {
  void operator()(auto* handle) const { kDispose(handle); }
};

template <typename Handle, auto kDispose>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Disposer<kDispose>>;

/// Copies a string that LLVM made, and frees it.
inline std::string take_message(char* message) {
  const Owned<char*, LLVMDisposeMessage> owned(message);
  return message != nullptr ? message : "";
}

}  // namespace ricci::backend::cpu
