// The functions that generated code may call, which the process need not export.
#pragma once

#include <cstdint>
#include <vector>

namespace ricci::backend::cpu {

struct Symbol {
  const char* name;
  std::uintptr_t address;
};

std::vector<Symbol> runtime_symbols();

}  // namespace ricci::backend::cpu
