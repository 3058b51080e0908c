#include "backend/cpu/isa/processors.hpp"

#include <llvm-c/Target.h>

#include <algorithm>
#include <array>
#include <mutex>

#include "core/check.hpp"

namespace ricci::test {
namespace {

struct Processor {
  const char* name;
  const char* triple;
  const char* features;
  std::int64_t l1_kib, l2_kib, l3_mib;
};

constexpr const char* kAvx512 =
    "+avx,+avx2,+fma,+f16c,+avx512f,+avx512vl,+avx512bw,+avx512dq,"
    "+avx512vnni,+avx512bf16";

constexpr std::array<Processor, 5> kProcessors = {{
    {"sapphirerapids", "x86_64-linux-gnu", kAvx512, 48, 2048, 32},
    {"znver4", "x86_64-linux-gnu", kAvx512, 32, 1024, 32},
    {"apple-m1", "arm64-apple-macosx13", "", 64, 3072, 8},
    {"neoverse-n1", "aarch64-linux-gnu", "+neon,+dotprod", 64, 1024, 32},
    {"neoverse-v2", "aarch64-linux-gnu", "+neon,+sve,+sve2,+dotprod,+i8mm,+bf16", 64, 2048, 32},
}};

void start_targets() {
  LLVMInitializeAArch64TargetInfo();
  LLVMInitializeAArch64Target();
  LLVMInitializeAArch64TargetMC();
  LLVMInitializeAArch64AsmPrinter();
  LLVMInitializeX86TargetInfo();
  LLVMInitializeX86Target();
  LLVMInitializeX86TargetMC();
  LLVMInitializeX86AsmPrinter();
}

}  // namespace

backend::cpu::Host processor(std::string_view name) {
  static std::once_flag started;
  std::call_once(started, start_targets);
  const auto* found = std::ranges::find(kProcessors, name, &Processor::name);
  if (found == kProcessors.end()) fail("the tests know no processor \"{}\"", name);
  backend::cpu::Host host =
      backend::cpu::describe_host(found->triple, found->name, found->features);
  host.target.cores = 8;
  host.target.l1_bytes = found->l1_kib << 10;
  host.target.l2_bytes = found->l2_kib << 10;
  host.target.l3_bytes = found->l3_mib << 20;
  return host;
}

std::string assembly_of(const loop::Kernel& kernel, const backend::cpu::Host& host) {
  const backend::cpu::TargetMachine machine = make_target_machine(host);
  LLVMSetTargetMachineAsmVerbosity(machine.get(), 1);
  const backend::cpu::ObjectFile text =
      backend::cpu::Translation(kernel, host, "kernel", machine.get()).generate(LLVMAssemblyFile);
  return {LLVMGetBufferStart(text.get()), LLVMGetBufferSize(text.get())};
}

}  // namespace ricci::test
