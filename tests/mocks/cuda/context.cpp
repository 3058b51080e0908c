// The mock of libcuda: starting, devices and contexts.
#include "mocks/cuda/context.hpp"

#include <algorithm>
#include <cstdio>
#include <utility>

namespace ricci::mock {
namespace {

bool is_started = false;
thread_local std::array<Context*, 8> context_stack;
thread_local std::size_t context_depth = 0;

/// Unlike its ordinal, so that one cannot pass for the other.
constexpr int kFirstDevice = 100;

int ordinal_of(int device) {
  require(device >= kFirstDevice && device < kFirstDevice + settings().devices, "no such device");
  return device - kFirstDevice;
}

int attribute_value(int attribute) {
  const std::map<int, int> values = {
      {1, 1024},                           // threads in a block
      {5, settings().most_groups},         // blocks in a grid
      {10, 32},                            // threads in a warp
      {16, 20},                            // multiprocessors
      {38, 4 << 20},                       // second cache
      {75, settings().architecture / 10},  // compute capability
      {76, settings().architecture % 10},
      {81, most_shared_bytes() + 1024},  // shared memory of a multiprocessor
      {97, most_shared_bytes()},         // and of a block that asks for it
  };
  require(values.contains(attribute), "the mock lacks that attribute");
  return values.at(attribute);
}

const char* name_of(int status) {
  static const auto& names =
      *new std::map<int, const char*>{{kInvalidValue, "CUDA_ERROR_INVALID_VALUE"},
                                      {kOutOfMemory, "CUDA_ERROR_OUT_OF_MEMORY"},
                                      {kNotInitialized, "CUDA_ERROR_NOT_INITIALIZED"},
                                      {kInvalidImage, "CUDA_ERROR_INVALID_IMAGE"},
                                      {kNotFound, "CUDA_ERROR_NOT_FOUND"},
                                      {kUnknown, "CUDA_ERROR_UNKNOWN"}};
  return names.contains(status) ? names.at(status) : nullptr;
}

}  // namespace

Argument Context::locate(Handle pointer) const {
  const auto after = buffers.upper_bound(pointer);
  if (after != buffers.begin()) {
    const auto& [start, memory] = *std::prev(after);
    if (pointer - start < memory->size()) return {memory, pointer - start};
  }
  throw Misuse{"a pointer is in no live buffer of this context"};
}

Handle new_handle(std::size_t span) {
  constexpr Handle kGap = 4096;
  static Handle next = Handle{0xdc} << 48;
  return std::exchange(next, next + (span / kGap + 2) * kGap);
}

std::array<Context, kMostDevices>& contexts() {
  static auto& all = *new std::array<Context, kMostDevices>{{{.device = 0}, {.device = 1}}};
  return all;
}

Context& current_context() {
  require(context_depth > 0, "the thread has no current context");
  Context& context = *context_stack[context_depth - 1];
  require(context.references > 0, "the current context was released");
  return context;
}

int enter(const char* name, const std::function<void()>& body) {
  const std::string_view call = std::string_view(name).substr(0, std::string_view(name).find('_'));
  if (is_forked()) return kNotInitialized;
  const std::scoped_lock lock(big_lock());
  if (count_call(call)) return kUnknown;
  try {
    require(is_started || call == "cuInit" || call == "cuDriverGetVersion", "cuInit comes first");
    body();
    return kSuccess;
  } catch (const Refusal& refusal) {
    return refusal.status;
  } catch (const Misuse& misuse) {
    report(call, misuse);
    return kInvalidValue;
  }
}

MOCK_API int cuGetErrorName(int status, const char** name) {
  *name = name_of(status);
  return *name != nullptr ? kSuccess : kInvalidValue;
}

MOCK_API int cuGetErrorString(int status, const char** text) {
  *text = name_of(status) != nullptr ? "from the mock" : nullptr;
  return *text != nullptr ? kSuccess : kInvalidValue;
}

MOCK_API int cuDriverGetVersion(int* version) {
  return enter(__func__, [&] { *version = settings().driver_version; });
}

MOCK_API int cuInit(unsigned flags) {
  return enter(__func__, [&] {
    require(flags == 0, "the flags must be 0");
    if (settings().devices == 0) throw Refusal{kNoDevice};
    is_started = true;
  });
}

MOCK_API int cuDeviceGetCount(int* count) {
  return enter(__func__, [&] { *count = settings().devices; });
}

MOCK_API int cuDeviceGet(int* device, int ordinal) {
  return enter(__func__, [&] { ordinal_of(*device = kFirstDevice + ordinal); });
}

MOCK_API int cuDeviceGetName(char* name, int size, int device) {
  return enter(__func__, [&] { std::snprintf(name, size, "Mock GPU %d", ordinal_of(device)); });
}

MOCK_API int cuDeviceTotalMem_v2(std::size_t* bytes, int device) {
  return enter(__func__, [&] {
    ordinal_of(device);
    *bytes = settings().memory_bytes;
  });
}

MOCK_API int cuDeviceGetAttribute(int* value, int attribute, int device) {
  return enter(__func__, [&] {
    ordinal_of(device);
    *value = attribute_value(attribute);
  });
}

MOCK_API int cuDevicePrimaryCtxRetain(Context** context, int device) {
  return enter(__func__, [&] {
    *context = &contexts()[ordinal_of(device)];
    ++(*context)->references;
    ++control().handles;
  });
}

MOCK_API int cuDevicePrimaryCtxRelease_v2(int device) {
  return enter(__func__, [&] {
    Context& context = contexts()[ordinal_of(device)];
    require(context.references > 0, "the context is not retained");
    --context.references;
    --control().handles;
  });
}

MOCK_API int cuCtxPushCurrent_v2(Context* context) {
  return enter(__func__, [&] {
    require(std::ranges::any_of(contexts(), [&](Context& known) { return &known == context; }),
            "there is no such context");
    require(context_depth < context_stack.size(), "contexts are pushed and never popped");
    context_stack[context_depth++] = context;
    ++control().handles;
  });
}

MOCK_API int cuCtxPopCurrent_v2(Context** context) {
  return enter(__func__, [&] {
    *context = &current_context();
    --context_depth;
    --control().handles;
  });
}

}  // namespace ricci::mock
