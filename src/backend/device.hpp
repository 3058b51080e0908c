// What a back end supplies. It knows no op by name: it compiles kernels and launches them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "ir/program.hpp"
#include "plan/loop/kernel.hpp"
#include "plan/target.hpp"

namespace ricci::backend {

/// Memory of a device. On a device with host memory the handle is the address.
struct Buffer {
  void* handle = nullptr;
};

/// A place in a buffer.
struct Address {
  Buffer buffer;
  std::int64_t byte_offset = 0;
};

/// What a device that interprets gets in place of loop IR.
struct InterpretedStatement {
  ir::Statement statement;
  std::vector<ir::TensorInfo> tensors;
};

using KernelSource = std::variant<loop::Kernel, InterpretedStatement>;

/// Compiled code, freed with its last owner.
class Kernel {
 public:
  virtual ~Kernel() = default;
};

struct Launch {
  std::span<const Address> buffers;
  std::span<const std::int64_t> parameters;
  std::span<const double> scalars;
  /// Tasks are independent, and run in any order.
  std::int64_t tasks = 1;
  /// `workers` pieces of `scratch_bytes` each, end to end. At most `workers` tasks run at once.
  Address scratch = {};
  std::int64_t scratch_bytes = 0;
  int workers = 1;
};

/// A context and an in-order queue. Every function may be called from any thread.
class Device {
 public:
  virtual ~Device() = default;

  virtual const std::string& name() const = 0;
  virtual std::string description() const = 0;
  virtual const plan::Target& target() const = 0;
  /// Whether a buffer's handle is an address that the host may use.
  virtual bool has_host_memory() const = 0;
  /// How many tasks it would run at once now.
  virtual int workers() const = 0;

  /// Aligned to 64 bytes. The handle is null where memory has run out.
  virtual Buffer allocate(std::int64_t bytes) = 0;
  virtual void free(Buffer buffer, std::int64_t bytes) noexcept = 0;
  virtual void copy_in(Address to, const void* from, std::int64_t bytes) = 0;
  /// Waits for the queue.
  virtual void copy_out(void* to, Address from, std::int64_t bytes) = 0;

  virtual std::shared_ptr<const Kernel> compile(const KernelSource& source) = 0;
  virtual void launch(const std::shared_ptr<const Kernel>& kernel, const Launch& launch) = 0;
  /// Returns once all that was queued has run.
  virtual void wait() = 0;
};

/// The built-in devices, each made on first use and never destroyed.
const std::shared_ptr<Device>& cpu_device();
const std::shared_ptr<Device>& reference_device();

}  // namespace ricci::backend
