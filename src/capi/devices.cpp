// Devices, and what concerns the whole process.
#include "capi/support.hpp"
#include "ricci/foreign.hpp"

using namespace ricci;
using namespace ricci::capi;

int32_t ricci_abi_version() { return RICCI_ABI_VERSION; }

ricci_status ricci_device_open(const char* name, ricci_device** device) {
  return give(__func__, device, [&] { return Device(&required(name, "name")); });
}

ricci_status ricci_device_from_opencl(void* cl_context, void* cl_command_queue,
                                      ricci_device** device) {
  return give(__func__, device, [&] { return opencl_device(cl_context, cl_command_queue); });
}

ricci_status ricci_device_from_cuda(void* stream, int32_t ordinal, ricci_device** device) {
  return give(__func__, device, [&] { return cuda_device(stream, ordinal); });
}

ricci_status ricci_device_from_metal(void* mtl_command_queue, ricci_device** device) {
  return give(__func__, device, [&] { return metal_device(mtl_command_queue); });
}

const char* ricci_device_name(const ricci_device* device) {
  return device != nullptr ? device->value.name().c_str() : "cpu";
}

ricci_status ricci_device_queue(const ricci_device* device, void** context, void** queue) {
  return guarded(__func__, [&] {
    const NativeQueue native = native_queue(device_from(device));
    if (context != nullptr) *context = native.context;
    if (queue != nullptr) *queue = native.queue;
  });
}

int32_t ricci_device_supports(const ricci_device* device, ricci_dtype dtype) {
  bool is_supported = false;
  guarded(__func__, [&] { is_supported = device_from(device).supports(dtype_from(dtype)); });
  return is_supported ? 1 : 0;
}

ricci_status ricci_device_synchronize(const ricci_device* device) {
  return guarded(__func__, [&] { device_from(device).synchronize(); });
}

void ricci_device_free(ricci_device* device) { delete device; }

ricci_status ricci_get_stats(ricci_stats* stats) {
  return guarded(__func__, [&] {
    const Stats now = ricci::stats();
    write_struct(stats,
                 {0, now.kernels_compiled, now.launches, now.bytes_transferred, now.peak_bytes},
                 "stats");
  });
}

void ricci_reset_stats() { reset_stats(); }

void ricci_set_tf32(int32_t is_allowed) { set_tf32(is_allowed != 0); }

ricci_status ricci_set_num_threads(int32_t count) {
  return guarded(__func__, [&] { set_num_threads(count); });
}

void ricci_release_cached_memory() { release_cached_memory(); }
