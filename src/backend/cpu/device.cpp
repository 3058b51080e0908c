// The `cpu` device: kernels compiled by LLVM, run at once on the caller's and the pool's threads.
#include "backend/device.hpp"

#include <llvm/Config/llvm-config.h>

#include <atomic>

#include "backend/cpu/compiler.hpp"
#include "backend/cpu/host.hpp"
#include "backend/cpu/launch.hpp"
#include "backend/cpu/linker.hpp"
#include "backend/cpu/threads.hpp"
#include "backend/disk_cache.hpp"
#include "backend/host_memory.hpp"
#include "backend/settings.hpp"
#include "core/check.hpp"
#include "core/lazy.hpp"

namespace ricci::backend {
namespace cpu {
namespace {

/// All have one length, so that one can take another's place in an object file.
std::string symbol_of(std::int64_t number) { return fmt::format("ricci_kernel_{:016x}", number); }

/// An object is compiled under the number 0, but no two that are loaded may share a name.
ObjectFile renamed(std::string object, const std::string& symbol) {
  const std::string old = symbol_of(0);
  for (std::size_t at = object.find(old); at != std::string::npos; at = object.find(old, at))
    object.replace(at, old.size(), symbol);
  return ObjectFile(LLVMCreateMemoryBufferWithMemoryRangeCopy(object.data(), object.size(), ""));
}

class CpuDevice final : public HostDevice {
 public:
  const std::string& name() const override { return name_; }
  const plan::Target& target() const override { return host_.target; }
  int workers() const override { return thread_count(); }

  std::string description() const override {
    const int threads = thread_count();
    return fmt::format("{}, {}, {} thread{}", host_.processor, host_.instruction_set, threads,
                       threads == 1 ? "" : "s");
  }

  std::shared_ptr<const Kernel> compile(const KernelSource& source) override {
    const auto* kernel = std::get_if<loop::Kernel>(&source);
    ensure(kernel != nullptr, "the cpu device compiles only loop IR");
    const CacheEntry entry({RICCI_LOWERING_DIGEST, LLVM_VERSION_STRING, host_.triple,
                            host_.processor, host_.features, host_.instruction_set,
                            fingerprint(*kernel)});
    // Only the compiler can print the assembly.
    std::optional<std::string> object = debug_level() < 4 ? entry.load() : std::nullopt;
    const bool is_new = !object;
    if (!object) {
      const ObjectFile made = compiler_.compile(*kernel, symbol_of(0).c_str());
      entry.store(object.emplace(LLVMGetBufferStart(made.get()), LLVMGetBufferSize(made.get())));
    }
    const std::string symbol = symbol_of(++kernels_);
    const std::shared_ptr<LoadedKernel> loaded =
        linker_.load(renamed(std::move(*object), symbol), symbol.c_str());
    loaded->was_compiled = is_new;
    return loaded;
  }

  void launch(const std::shared_ptr<const Kernel>& kernel, const Launch& launch) override {
    run_kernel(static_cast<const LoadedKernel&>(*kernel).function(), launch);
  }

 private:
  std::string name_ = "cpu";
  Host host_ = detect_host();
  Compiler compiler_{host_};
  Linker linker_{host_.triple, runtime_symbols()};
  std::atomic<std::int64_t> kernels_ = 0;
};

}  // namespace
}  // namespace cpu

const std::shared_ptr<Device>& cpu_device() {
  static constinit Lazy<std::shared_ptr<Device>> device;
  return device.get([] { return std::make_shared<cpu::CpuDevice>(); });
}

}  // namespace ricci::backend
