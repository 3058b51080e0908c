// XLA keeps the layout of this interface stable, so the build needs none of its headers. These
// structs have the fields up to the last that is used here.
#include "hosts/xla.hpp"

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <mutex>

#include "hosts/step.hpp"
#include "ricci/error.hpp"
#include "ricci/foreign.hpp"

namespace ricci::python {
namespace {

struct Extension {
  std::size_t size;
  int type;
  Extension* next;
};

struct Head {
  std::size_t size = 0;
  Extension* extensions = nullptr;
};

struct Version {
  Head head;
  int major;
  int minor;
};

struct Metadata {
  std::size_t size;
  Version version;
  std::uint32_t traits;
};

struct MetadataRequest {
  Extension extension;
  Metadata* metadata;
};

struct Failure {
  Head head;
  const char* message;
  int code;
};

/// Asks for the stream, or for the device's ordinal.
template <typename Answer>
struct Question {
  Head head;
  void* context;
  Answer answer;
};

struct Api {
  Head head;
  Version version;
  const void* internal;
  void* (*make_error)(Failure*);
  std::array<void*, 3> before_stream;
  void* (*get_stream)(Question<void*>*);
  std::array<void*, 12> before_ordinal;
  void* (*get_ordinal)(Question<std::int32_t>*);
};

struct Buffer {
  Head head;
  int dtype;
  void* data;
  std::int64_t rank;
  const std::int64_t* sizes;
};

struct Buffers {
  Head head;
  std::int64_t count;
  const int* kinds;
  const Buffer* const* items;
};

struct Text {
  const char* data;
  std::size_t size;
};

struct Attributes {
  Head head;
  std::int64_t count;
  const int* kinds;
  const Text* const* names;
  const Text* const* values;
};

struct Frame {
  Head head;
  const Api* api;
  void* context;
  int stage;
  Buffers arguments;
  Buffers results;
  Attributes attributes;
};

constexpr int kMetadataRequest = 1;
constexpr int kInvalidArgument = 3;
constexpr int kMinorVersion = 1;

DType dtype_of(const Buffer& buffer) {
  using enum DType;
  constexpr auto kCodes = std::to_array<std::pair<int, DType>>({{1, Bool},
                                                                {2, I8},
                                                                {3, I16},
                                                                {4, I32},
                                                                {5, I64},
                                                                {6, U8},
                                                                {7, U16},
                                                                {8, U32},
                                                                {9, U64},
                                                                {10, F16},
                                                                {11, F32},
                                                                {12, F64},
                                                                {15, C64},
                                                                {16, BF16},
                                                                {18, C128}});
  for (const auto& [code, dtype] : kCodes) {
    if (code == buffer.dtype) return dtype;
  }
  throw Error("no element type holds XLA's type " + std::to_string(buffer.dtype));
}

template <typename Answer>
Answer ask(const Frame& frame, void* (*get)(Question<Answer>*)) {
  Question<Answer> question = {
      {offsetof(Question<Answer>, answer) + sizeof(Answer)}, frame.context, {}};
  if (get(&question) != nullptr) throw Error("XLA does not tell its stream");
  return question.answer;
}

/// A device is kept, since it would otherwise give up its pool and its kernels after each call.
Device cuda_device_in(const Frame& frame) {
  static auto& devices = *new std::map<void*, Device>;
  static std::mutex mutex;
  void* stream = ask(frame, frame.api->get_stream);
  const Device device = cuda_device(stream, ask(frame, frame.api->get_ordinal));
  const std::scoped_lock lock(mutex);
  return devices.insert_or_assign(stream, device).first->second;
}

void execute(const Frame& frame, const Device& device) {
  std::vector<Operand> operands;
  for (const Buffers* buffers : {&frame.arguments, &frame.results}) {
    for (const Buffer* buffer : std::span(buffers->items, buffers->count)) {
      operands.emplace_back(borrow(Memory{buffer->data}, dtype_of(*buffer),
                                   Shape(buffer->sizes, buffer->sizes + buffer->rank),
                                   {.read_only = buffers == &frame.arguments, .device = device}));
    }
  }
  const Text& recipe = *frame.attributes.values[0];
  Step::of({recipe.data, recipe.size})->run_into(operands, frame.results.count);
}

void* handle(const Frame& frame, bool is_on_cuda) noexcept {
  if (Extension* first = frame.head.extensions;
      first != nullptr && first->type == kMetadataRequest) {
    Metadata& metadata = *reinterpret_cast<MetadataRequest*>(first)->metadata;
    metadata.version = {{sizeof(Version)}, 0, kMinorVersion};
    metadata.traits = 0;
    return nullptr;
  }
  try {
    execute(frame, is_on_cuda ? cuda_device_in(frame) : Device());
    return nullptr;
  } catch (const std::exception& error) {
    Failure failure = {{offsetof(Failure, code) + sizeof(int)}, error.what(), kInvalidArgument};
    return frame.api->make_error(&failure);
  }
}

}  // namespace

void* run_for_xla_on_cpu(void* frame) noexcept {
  return handle(*static_cast<Frame*>(frame), false);
}
void* run_for_xla_on_cuda(void* frame) noexcept {
  return handle(*static_cast<Frame*>(frame), true);
}

}  // namespace ricci::python
