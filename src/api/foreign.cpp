// Devices over the queues of other libraries, and the order among CUDA's streams.
#include "ricci/foreign.hpp"

#include "api/tensor_impl.hpp"
#include "backend/gpu/foreign.hpp"
#include "backend/registry/registry.hpp"
#include "core/check.hpp"
#include "runtime/adopted.hpp"

namespace ricci {
namespace {

namespace gpu = backend::gpu;

gpu::Streams& streams_of(std::string_view op, const Device& device) {
  auto* streams = dynamic_cast<gpu::Streams*>(device.backend().get());
  if (streams == nullptr) fail("{}: device {} has no CUDA streams", op, device.name());
  return *streams;
}

void* or_legacy(void* stream) { return stream != nullptr ? stream : gpu::legacy_stream(); }

Device numbered(std::string_view kind, int number) { return fmt::format("{}:{}", kind, number); }

}  // namespace

Device opencl_device(void* context, void* queue) {
  return Device(runtime::adopt(gpu::inspect_opencl(context, queue), queue));
}

Device cuda_device(void* stream, int ordinal) {
  stream = or_legacy(stream);
  return Device(
      runtime::adopt(gpu::inspect_cuda(numbered("cuda", ordinal).backend(), stream), stream));
}

Device metal_device(void* queue) {
  const auto open_home = [](int number) { return numbered("metal", number).backend(); };
  return Device(runtime::adopt(gpu::inspect_metal(queue, open_home), queue));
}

NativeQueue native_queue(const Device& device) {
  const auto [context, queue] = device.backend()->native_queue();
  return {context, queue};
}

Device cuda_device_of(const void* pointer) {
  return numbered("cuda",
                  streams_of("cuda_device_of", "cuda").ordinal_of(const_cast<void*>(pointer)));
}

void wait_for_stream(const Device& device, void* stream) {
  streams_of("wait_for_stream", device).order(or_legacy(stream), native_queue(device).queue);
}

Tensor lend_to_stream(const Tensor& tensor, void* stream) {
  stream = or_legacy(stream);
  gpu::Streams& streams = streams_of("lend_to_stream", tensor.device());
  streams.order(native_queue(tensor.device()).queue, stream);
  // It holds the tensor, so that the memory is not reused before the wait is queued.
  const std::shared_ptr<const void> loan(
      stream, [&streams, tensor](void* borrower) { streams.outwait(borrower); });
  return holding(tensor, loan);
}

}  // namespace ricci
