// Takes the place of src/backend/cpu/device.cpp: the `cpu` device as it is on the processor that
// RICCI_TEST_PROCESSOR names. AArch64 code runs under qemu. Qemu has no AVX-512, so LLVM splits
// those kernels into this machine's instructions.
#include "backend/device.hpp"

#include <cstdlib>
#include <mutex>

#include "backend/cpu/isa/processors.hpp"
#include "backend/cpu/isa/qemu.hpp"
#include "backend/cpu/isa/scalef.hpp"
#include "backend/cpu/linker.hpp"
#include "backend/cpu/threads.hpp"
#include "backend/host_memory.hpp"
#include "backend/settings.hpp"
#include "core/check.hpp"
#include "core/lazy.hpp"

namespace ricci::backend {
namespace {

cpu::Host chosen_host() {
  const char* name = std::getenv("RICCI_TEST_PROCESSOR");
  if (name == nullptr) fail("set RICCI_TEST_PROCESSOR to a processor, such as znver4");
  cpu::Host host = test::processor(name);
  if (has_tiny_caches()) {
    const plan::Target tiny = cpu::detect_host().target;
    host.target.l1_bytes = tiny.l1_bytes;
    host.target.l2_bytes = tiny.l2_bytes;
    host.target.l3_bytes = tiny.l3_bytes;
  }
  // This machine may lack them, and the sums that stand in for them take the same plans.
  if (host.is_x86) host.target.matrices = {};
  // The runner is a program for Linux.
  if (!host.is_x86) host.triple = "aarch64-linux-gnu";
  return host;
}

class EmulatedDevice final : public HostDevice {
 public:
  const std::string& name() const override { return name_; }
  std::string description() const override { return "an emulated " + host_.processor; }
  const plan::Target& target() const override { return host_.target; }
  int workers() const override { return cpu::thread_count(); }

  std::shared_ptr<const Kernel> compile(const KernelSource& source) override {
    const std::lock_guard lock(mutex_);
    const auto& kernel = std::get<loop::Kernel>(source);
    const std::string symbol = fmt::format("kernel{}", kernels_++);
    const auto translate = [&](const cpu::TargetMachine& machine) {
      return cpu::Translation(kernel, host_, symbol.c_str(), machine.get());
    };
    // Even where it cannot run, this shows that LLVM finds instructions for all of it.
    cpu::ObjectFile object = translate(machine_).generate(LLVMObjectFile);
    if (!qemu_) {
      cpu::Translation split = translate(own_machine_);
      test::replace_scalef(split.module());
      object = std::move(split).generate(LLVMObjectFile);
    }
    return linker_.load(std::move(object), symbol.c_str());
  }

  void launch(const std::shared_ptr<const Kernel>& kernel, const Launch& launch) override {
    const cpu::KernelFunction function = static_cast<const cpu::LoadedKernel&>(*kernel).function();
    if (qemu_) return qemu_->run(function, launch);
    auto* scratch = static_cast<char*>(launch.scratch.buffer.handle) + launch.scratch.byte_offset;
    for (std::int64_t task = 0; task < launch.tasks; ++task) {
      function(launch.buffers.data(), launch.parameters.data(), launch.scalars.data(), scratch,
               task, nullptr);
    }
  }

 private:
  std::string name_ = "cpu";
  cpu::Host host_ = chosen_host();
  cpu::TargetMachine machine_ = make_target_machine(host_);
  cpu::TargetMachine own_machine_ = make_target_machine(cpu::detect_host());
  std::unique_ptr<test::Qemu> qemu_ =
      host_.is_x86 ? nullptr
                   : std::make_unique<test::Qemu>(host_.features.find("+sve") != std::string::npos);
  cpu::Linker linker_{host_.triple, qemu_ ? qemu_->symbols() : test::symbols_with_scalef()};
  std::mutex mutex_;
  std::int64_t kernels_ = 0;
};

}  // namespace

const std::shared_ptr<Device>& cpu_device() {
  static constinit Lazy<std::shared_ptr<Device>> device;
  return device.get([] { return std::make_shared<EmulatedDevice>(); });
}

}  // namespace ricci::backend
