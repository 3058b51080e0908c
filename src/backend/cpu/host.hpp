// The processor that kernels are compiled for.
#pragma once

#include <string>

#include "plan/target.hpp"

namespace ricci::backend::cpu {

struct Host {
  plan::Target target;
  /// As LLVM names them.
  std::string triple;
  std::string processor;
  std::string features;
  /// "AVX-512", "AVX2", "AVX", "SSE" or "NEON".
  std::string instruction_set;
  bool is_x86 = false;
  /// Whether instructions convert between F16 and F32.
  bool converts_f16 = false;
  /// The narrowest element, in bits, that an instruction loads and stores under a mask.
  int masked_access_bits = 128;
};

/// Any processor, with one core and typical caches.
Host describe_host(std::string triple, std::string processor, std::string features);

/// For tests, RICCI_CPU=avx2 or sse caps the instruction set, and RICCI_TINY_CACHES=1 reports
/// caches so small that small tensors are blocked. RICCI_CORES plans for another number of cores.
Host detect_host();

}  // namespace ricci::backend::cpu
