#include "backend/cpu/host.hpp"

#include <llvm-c/TargetMachine.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>
#include <string_view>
#include <utility>

#include "backend/cpu/hardware.hpp"
#include "backend/cpu/llvm.hpp"
#include "backend/settings.hpp"
#include "core/check.hpp"

namespace ricci::backend::cpu {
namespace {

std::string_view environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

bool has(const Host& host, std::string_view feature) {
  return (host.features + ",").find(fmt::format("+{},", feature)) != std::string::npos;
}

void cap_instruction_set(Host& host) {
  const std::string_view cap = environment("RICCI_CPU");
  if (!cap.empty() && cap != "avx2" && cap != "sse") {
    fail("RICCI_CPU is \"{}\"; set it to avx2 or sse, or unset it", cap);
  }
  if (cap == "avx2" && has(host, "avx512f")) {
    host.processor = "skylake";
    host.features = "+avx,+avx2,+fma,+f16c";
  } else if (cap == "sse" && has(host, "avx")) {
    host.processor = "x86-64-v2";
    host.features = "+sse4.2";
  }
}

/// The part of the list that runs from the first instruction that the host has, up to one that it
/// lacks.
std::span<const plan::MatrixInstruction> dot_products(std::span<const plan::MatrixInstruction> all,
                                                      std::initializer_list<bool> is_present) {
  const auto* first = std::ranges::find(is_present, true);
  const auto* end = std::find(first, is_present.end(), false);
  return all.subspan(first - is_present.begin(), end - first);
}

void describe_x86(Host& host) {
  plan::Target& target = host.target;
  host.is_x86 = true;
  host.converts_f16 = has(host, "f16c");
  target.has_fma = has(host, "fma");
  // These shuffles of AMD have no AVX encoding, and among wide vectors take a hundred cycles or
  // more.
  host.features += ",-sse4a";
  if (has(host, "avx512vl") && has(host, "avx512bw") && has(host, "avx512dq")) {
    host.instruction_set = "AVX-512";
    host.masked_access_bits = 8;
    target.vector_bytes = 64;
    target.vector_registers = 32;
    target.has_masks = true;
    target.has_scale = true;
  } else if (has(host, "avx")) {
    host.instruction_set = has(host, "avx2") ? "AVX2" : "AVX";
    host.masked_access_bits = 32;
    // LLVM would take the offsets apart lane by lane, which is no quicker and slow to compile.
    if (has(host, "avx2") && host.processor == "znver3") host.features += ",+fast-gather";
    target.vector_bytes = 32;
  } else {
    host.instruction_set = "SSE";
  }
  using enum plan::Factor;
  static constexpr std::array kAll = {dot_product(U8ByI8), dot_product(I16), dot_product(BF16)};
  // Plain AVX has no integers in its wide registers. Only on Zen is the product of two pairs of
  // BF16 known to be quicker than two multiply-adds.
  target.matrices = dot_products(
      kAll, {has(host, "avxvnni") || (target.has_masks && has(host, "avx512vnni")),
             host.instruction_set != "AVX",
             target.has_masks && has(host, "avx512bf16") && host.processor.starts_with("znver")});
}

void describe_arm(Host& host) {
  host.instruction_set = "NEON";
  host.converts_f16 = true;
  host.target.vector_registers = 32;
  using enum plan::Factor;
  static constexpr std::array kAll = {dot_product(U8ByI8), dot_product(I8), dot_product(BF16)};
  host.target.matrices =
      dot_products(kAll, {has(host, "i8mm"), has(host, "dotprod"), has(host, "bf16")});
  // LLVM infers SVE from the processor's name, but a virtual machine may withhold it.
  if (!has(host, "sve")) host.features += host.features.empty() ? "-sve" : ",-sve";
}

int planned_cores() {
  constexpr int kMost = 1024;
  const std::string_view text = environment("RICCI_CORES");
  if (text.empty()) return installed_cpus();
  int count = 0;
  const char* end = std::from_chars(text.data(), text.data() + text.size(), count).ptr;
  if (end != text.data() + text.size() || count < 1 || count > kMost)
    fail("RICCI_CORES is \"{}\", and must be a number from 1 to {}", text, kMost);
  return count;
}

void describe_caches(plan::Target& target) {
  if (has_tiny_caches()) {
    target.is_tiny = true;
    target.l1_bytes = 1 << 10;
    target.l2_bytes = 8 << 10;
    target.l3_bytes = 32 << 10;
    return;
  }
  if (const auto bytes = cache_bytes(1); bytes > 0) target.l1_bytes = bytes;
  if (const auto bytes = cache_bytes(2); bytes > 0) target.l2_bytes = bytes;
  if (const auto bytes = cache_bytes(3); bytes > 0) target.l3_bytes = bytes;
  // A virtual machine with a few cores reports the last cache of the whole socket.
  constexpr std::int64_t kMostForOneCore = 16 << 20;
  target.l3_bytes = std::min(target.l3_bytes, kMostForOneCore * target.cores);
  target.l3_bytes = std::max(target.l3_bytes, target.l2_bytes);
}

}  // namespace

Host describe_host(std::string triple, std::string processor, std::string features) {
  Host host;
  host.triple = std::move(triple);
  host.processor = std::move(processor);
  host.features = std::move(features);
  cap_instruction_set(host);
  if (has(host, "sse2") || has(host, "sse4.2") || has(host, "avx")) {
    describe_x86(host);
  } else {
    describe_arm(host);
  }
  return host;
}

Host detect_host() {
  Host host =
      describe_host(take_message(LLVMGetDefaultTargetTriple()), take_message(LLVMGetHostCPUName()),
                    take_message(LLVMGetHostCPUFeatures()));
  host.target.cores = planned_cores();
  describe_caches(host.target);
  return host;
}

}  // namespace ricci::backend::cpu
