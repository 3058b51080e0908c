// The reference device: it interprets each statement as the binder gave it, on one thread.
#include "backend/device.hpp"

#include <new>
#include <utility>

#include "backend/host_memory.hpp"
#include "backend/reference/interpreter.hpp"
#include "core/check.hpp"
#include "core/lazy.hpp"

namespace ricci::backend {
namespace {

struct StatementKernel final : Kernel {
  explicit StatementKernel(InterpretedStatement given) : source(std::move(given)) {}
  InterpretedStatement source;
};

class ReferenceDevice final : public HostDevice {
 public:
  const std::string& name() const override { return name_; }
  std::string description() const override {
    return "a plain interpreter that other devices are tested against";
  }
  const plan::Target& target() const override { return target_; }
  int workers() const override { return 1; }

  std::shared_ptr<const Kernel> compile(const KernelSource& source) override {
    const auto* statement = std::get_if<InterpretedStatement>(&source);
    ensure(statement != nullptr, "the reference device is given statements, not loops");
    return std::make_shared<const StatementKernel>(*statement);
  }

  void launch(const std::shared_ptr<const Kernel>& kernel, const Launch& launch) override {
    const InterpretedStatement& source = static_cast<const StatementKernel&>(*kernel).source;
    std::vector<void*> buffers;
    buffers.reserve(launch.buffers.size());
    for (const Address& address : launch.buffers) {
      buffers.push_back(static_cast<std::byte*>(address.buffer.handle) + address.byte_offset);
    }
    try {
      reference::interpret(source.statements, source.tensors, buffers, launch.scalars);
    } catch (const std::bad_alloc&) {
      fail("the reference device is out of memory in {}\n  use smaller tensors, or another device",
           source.statements.front().text);
    }
  }

 private:
  std::string name_ = "reference";
  plan::Target target_{.interprets = true};
};

}  // namespace

const std::shared_ptr<Device>& reference_device() {
  static constinit Lazy<std::shared_ptr<Device>> device;
  return device.get([] { return std::make_shared<ReferenceDevice>(); });
}

}  // namespace ricci::backend
