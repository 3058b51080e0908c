// An `opencl` device: a context and a queue. A buffer's handle is a cl_mem.
#include "backend/opencl/device.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <mutex>

#include "backend/available_memory.hpp"
#include "backend/disk_cache.hpp"
#include "backend/opencl/queue.hpp"
#include "core/check.hpp"

namespace ricci::backend::opencl {
namespace {

/// Queued commands keep their kernel and their buffers alive, so both may be released at any time.
struct BuiltKernel final : Kernel {
  Owned<cl_program> program;
  SharedKernel kernel;
};

Owned<cl_context> make_context(const Hardware& hardware) {
  const std::array<cl_context_properties, 3> properties = {
      CL_CONTEXT_PLATFORM, reinterpret_cast<cl_context_properties>(hardware.platform), 0};
  cl_int status = CL_SUCCESS;
  Owned<cl_context> context(
      api().clCreateContext(properties.data(), 1, &hardware.id, nullptr, nullptr, &status));
  check(status, "clCreateContext", hardware.properties.name);
  return context;
}

class OpenClDevice final : public gpu::GpuDevice {
 public:
  OpenClDevice(const Hardware& hardware, Owned<cl_context> context, Owned<cl_command_queue> queue)
      : GpuDevice(hardware.properties),
        hardware_(hardware),
        context_(std::move(context)),
        // A kernel retains its context, so no other can take the address while one is cached.
        context_key_(fmt::format("{}{}", fmt::ptr(context_.get()), fmt::ptr(hardware.id))),
        queue_(std::make_shared<Queue>(std::move(queue), name())) {}

  const std::string& context_key() const override { return context_key_; }

  Wrapped wrap(void* handle) override {
    require_own_process();
    return wrap_memory(handle, context_.get(), name());
  }

  void unwrap(Buffer buffer) noexcept override { Release()(static_cast<cl_mem>(buffer.handle)); }

  NativeQueue native_queue() override { return {context_.get(), queue_->handle()}; }

  Buffer allocate(std::int64_t bytes) override {
    require_own_process();
    if (!has_room(bytes)) return {};
    cl_int status = CL_SUCCESS;
    Owned<cl_mem> memory(api().clCreateBuffer(context_.get(), CL_MEM_READ_WRITE,
                                              std::max<std::size_t>(bytes, 1), nullptr, &status));
    if (is_out_of_memory(status) || status == CL_INVALID_BUFFER_SIZE) return {};
    check(status, "clCreateBuffer", name());
    if (!queue_->place(memory.get())) return {};
    held_bytes_ += bytes;
    return {memory.release()};
  }

  void free(Buffer buffer, std::int64_t bytes) noexcept override {
    if (buffer.handle == nullptr) return;
    Release()(static_cast<cl_mem>(buffer.handle));
    held_bytes_ -= bytes;
    lingering_bytes_ += bytes;
  }

  void copy_in(Address to, const void* from, std::int64_t bytes) override {
    require_own_process();
    if (bytes > 0) queue_->write(to, from, bytes);
  }

  void copy_out(void* to, Address from, std::int64_t bytes) override {
    require_own_process();
    if (bytes > 0) queue_->read(to, from, bytes);
  }

  void wait() override {
    require_own_process();
    lingering_bytes_ = 0;
    queue_->finish();
  }

 private:
  /// Drivers hand out more than the device has, and fail in some later call or not at all.
  bool has_room(std::int64_t bytes) {
    if (bytes < 0 || bytes > hardware_.largest_buffer) return false;
    const std::int64_t spare = memory_bytes() - held_bytes_ - bytes;
    if (spare < 0) return false;
    if (lingering_bytes_ > spare) wait();
    return (hardware_.type & CL_DEVICE_TYPE_CPU) == 0 || host_has_room(bytes);
  }

  std::shared_ptr<const Kernel> build(const gpu::Source& source) override {
    // Not every driver's compiler can run on two threads at once, though OpenCL asks for that.
    static std::mutex one_at_a_time;
    const std::scoped_lock lock(one_at_a_time);
    auto built = std::make_shared<BuiltKernel>();
    const CacheEntry entry({hardware_.compiler, options(), source.text});
    if (const std::optional<std::string> binary = entry.load())
      built->program = load_program(*binary);
    built->was_compiled = !built->program;
    if (built->was_compiled) built->program = build_program(source.text);
    if (built->was_compiled && entry.is_enabled()) keep(built->program.get(), entry);
    cl_int status = CL_SUCCESS;
    built->kernel.handle.reset(
        api().clCreateKernel(built->program.get(), gpu::kKernelName, &status));
    check(status, "clCreateKernel", name());
    require_group_fits(built->kernel.handle.get(), source.threads);
    return built;
  }

  std::string options() const {
    return std::string("-cl-std=CL1.2 -w") +
           (hardware_.divides_exactly ? " -cl-fp32-correctly-rounded-divide-sqrt" : "");
  }

  /// Null if the driver will not have it.
  Owned<cl_program> load_program(const std::string& binary) const {
    const auto* bytes = reinterpret_cast<const unsigned char*>(binary.data());
    const std::size_t size = binary.size();
    Owned<cl_program> program(api().clCreateProgramWithBinary(context_.get(), 1, &hardware_.id,
                                                              &size, &bytes, nullptr, nullptr));
    if (program && api().clBuildProgram(program.get(), 1, &hardware_.id, options().c_str(), nullptr,
                                        nullptr) != CL_SUCCESS)
      program.reset();
    return program;
  }

  /// A program lists a binary for each device of its context, and only this device's has bytes.
  static void keep(cl_program program, const CacheEntry& entry) {
    std::vector<std::size_t> sizes(value_of<cl_uint>(api().clGetProgramInfo, "clGetProgramInfo",
                                                     program, CL_PROGRAM_NUM_DEVICES));
    const auto ask = [&](cl_program_info what, auto& answers) {
      return api().clGetProgramInfo(program, what, std::span(answers).size_bytes(),
                                    static_cast<void*>(answers.data()), nullptr) == CL_SUCCESS;
    };
    if (!ask(CL_PROGRAM_BINARY_SIZES, sizes)) return;
    std::vector<std::string> binaries(sizes.size());
    std::vector<char*> places(sizes.size());
    for (std::size_t n = 0; n < sizes.size(); ++n)
      places[n] = binaries[n].assign(sizes[n], '\0').data();
    const auto is_made = [](const std::string& binary) { return !binary.empty(); };
    if (std::ranges::count_if(binaries, is_made) == 1 && ask(CL_PROGRAM_BINARIES, places))
      entry.store(*std::ranges::find_if(binaries, is_made));
  }

  /// A buffer over the host's memory is only as aligned as that.
  std::uintptr_t address_of(Buffer buffer) const override {
    return reinterpret_cast<std::uintptr_t>(
        value_of<void*>(api().clGetMemObjectInfo, "clGetMemObjectInfo",
                        static_cast<cl_mem>(buffer.handle), CL_MEM_HOST_PTR));
  }

  Owned<cl_program> build_program(const std::string& source) const {
    const char* text = source.c_str();
    cl_int status = CL_SUCCESS;
    Owned<cl_program> program(
        api().clCreateProgramWithSource(context_.get(), 1, &text, nullptr, &status));
    check(status, "clCreateProgramWithSource", name());
    status =
        api().clBuildProgram(program.get(), 1, &hardware_.id, options().c_str(), nullptr, nullptr);
    if (status == CL_BUILD_PROGRAM_FAILURE) {
      throw InternalError(
          fmt::format("the compiler of {} refused a kernel, which RICCI_DEBUG=3 prints\n{}", name(),
                      text_of(api().clGetProgramBuildInfo, "clGetProgramBuildInfo", program.get(),
                              hardware_.id, CL_PROGRAM_BUILD_LOG)));
    }
    check(status, "clBuildProgram", name());
    return program;
  }

  /// A kernel's registers may allow fewer threads than the device's limit.
  void require_group_fits(cl_kernel kernel, std::size_t threads) const {
    std::size_t most = 0;
    check(api().clGetKernelWorkGroupInfo(kernel, hardware_.id, CL_KERNEL_WORK_GROUP_SIZE,
                                         sizeof(most), &most, nullptr),
          "clGetKernelWorkGroupInfo", name());
    if (threads > most)
      throw GroupTooLarge(name(), static_cast<int>(threads), static_cast<int>(most));
  }

  void dispatch(const std::shared_ptr<const Kernel>& kernel,
                const gpu::Dispatch& dispatch) override {
    queue_->run(static_cast<const BuiltKernel&>(*kernel).kernel, dispatch);
  }

  Hardware hardware_;
  Owned<cl_context> context_;
  std::string context_key_;
  std::shared_ptr<Queue> queue_;
  std::atomic<std::int64_t> held_bytes_ = 0;
  /// Freed since the last wait, and so perhaps still in use.
  std::atomic<std::int64_t> lingering_bytes_ = 0;
};

}  // namespace

std::shared_ptr<Device> make_device(const Hardware& hardware) {
  Owned<cl_context> context = make_context(hardware);
  cl_int status = CL_SUCCESS;
  Owned<cl_command_queue> queue(api().clCreateCommandQueue(context.get(), hardware.id, 0, &status));
  check(status, "clCreateCommandQueue", hardware.properties.name);
  return std::make_shared<OpenClDevice>(hardware, std::move(context), std::move(queue));
}

std::shared_ptr<Device> make_device(const Hardware& hardware, cl_context context,
                                    cl_command_queue queue) {
  check(api().clRetainContext(context), "clRetainContext");
  Owned<cl_context> held(context);
  check(api().clRetainCommandQueue(queue), "clRetainCommandQueue");
  return std::make_shared<OpenClDevice>(hardware, std::move(held), Owned<cl_command_queue>(queue));
}

}  // namespace ricci::backend::opencl
