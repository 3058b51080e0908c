// The mock of Metal: devices, buffers, and the way from source to a pipeline.
#include <algorithm>
#include <cstring>
#include <fstream>

#include "mocks/compiler.hpp"
#include "mocks/metal/objects.hpp"

namespace ricci::mock {
namespace {

constexpr Word kSharedBytes = 32 << 10;
/// MTLResourceStorageModePrivate, which is the mode shifted by 4.
constexpr Word kPrivateStorage = 2 << 4;
constexpr Word kOnlyFromArchive = 4;
constexpr Word kLanguageWithLongs = 0x20003;

template <typename T>
Word set(T& property, std::type_identity_t<T> value) {
  property = std::move(value);
  return 0;
}

struct CompileOptions : Object {
  bool responds(std::string_view selector) const override {
    return settings().macos >= 15 && selector == "setMathMode:";
  }

  Word receive(Message& message) override {
    if (message == "setLanguageVersion:") return set(version, message.take());
    if (message == "setFastMathEnabled:") {
      is_safe = is_precise = (message.take() & 0xff) == 0;
      return 0;
    }
    if (settings().macos >= 15) {
      if (message == "setMathMode:") return set(is_safe, message.take() == 0);
      if (message == "setMathFloatingPointFunctions:") return set(is_precise, message.take() == 1);
    }
    return Object::receive(message);
  }

  Word version = 0;
  bool is_safe = false;
  bool is_precise = false;
};

struct Function : Object {
  /// Stands for its machine code.
  std::string digest;
  int device = 0;
  std::shared_ptr<const Kernel> kernel;
};

struct Library : Object {
  Word receive(Message& message) override {
    if (message != "newFunctionWithName:") return Object::receive(message);
    if (message.must_fail() || message.take_object<String>()->text != "ricci_kernel") return 0;
    return owned(function);
  }

  std::shared_ptr<Function> function = std::make_shared<Function>();
};

struct PipelineDescriptor : Object {
  Word receive(Message& message) override {
    if (message == "setComputeFunction:") return set(function, message.take_object<Function>());
    if (message == "setMaxTotalThreadsPerThreadgroup:") return set(most_threads, message.take());
    if (message == "setBinaryArchives:") {
      const Word array = message.take();
      return set(archive, array == 0 ? nullptr : dynamic_cast<Array&>(*object_of(array)).only);
    }
    return Object::receive(message);
  }

  std::shared_ptr<Function> function;
  Word most_threads = 0;
  std::shared_ptr<Object> archive;
};

struct ArchiveDescriptor : Object {
  Word receive(Message& message) override {
    return message == "setUrl:" ? set(path, message.take_object<Url>()->path)
                                : Object::receive(message);
  }

  std::string path;
};

/// Of one function.
struct Archive : Object {
  Word receive(Message& message) override {
    if (message.must_fail()) return 0;
    if (message == "addComputePipelineFunctionsWithDescriptor:error:") {
      digest = message.take_object<PipelineDescriptor>()->function->digest;
      return 1;
    }
    if (message != "serializeToURL:error:") return Object::receive(message);
    return (std::ofstream(message.take_object<Url>()->path) << digest << std::flush) ? 1 : 0;
  }

  std::string digest;
};

Word refuse(Word* error, std::string reason) {
  if (error != nullptr) *error = autoreleased_error(std::move(reason));
  return 0;
}

class Device : public Object {
 public:
  explicit Device(int ordinal) : ordinal_(ordinal) {}

  bool responds(std::string_view selector) const override {
    return settings().macos >= 11 && selector == "supportsFunctionPointers";
  }

  Word receive(Message& message) override {
    if (message == "name") return autoreleased_string("Mock GPU " + std::to_string(ordinal_));
    if (message == "registryID") return 7000 + ordinal_;
    if (message == "recommendedMaxWorkingSetSize") return settings().memory_bytes;
    if (message == "maxBufferLength") return largest_buffer();
    if (message == "currentAllocatedSize") return control().used_bytes[ordinal_];
    if (message == "maxThreadgroupMemoryLength") return kSharedBytes;
    if (message == "supportsFamily:")
      return settings().is_apple_gpu && message.take() <= 1007 ? 1 : 0;
    if (message == "newBinaryArchiveWithDescriptor:error:") {
      const auto archive = std::make_shared<Archive>();
      const std::string path = message.take_object<ArchiveDescriptor>()->path;
      const bool opens =
          !message.must_fail() && (path.empty() || std::ifstream(path) >> archive->digest);
      return opens ? owned(archive) : 0;
    }
    if (message == "newCommandQueue") return message.must_fail() ? 0 : owned(make_queue(ordinal_));
    if (message == "newBufferWithLength:options:") return new_buffer(nullptr, message);
    if (message == "newBufferWithBytes:length:options:") {
      return new_buffer(message.take<const void*>(), message);
    }
    if (message == "newLibraryWithSource:options:error:") return new_library(message);
    if (message == "newComputePipelineStateWithDescriptor:options:reflection:error:") {
      return new_pipeline(message);
    }
    return Object::receive(message);
  }

 private:
  static Word largest_buffer() { return settings().memory_bytes / 4 * 3; }

  Word new_buffer(const void* bytes, Message& message) const {
    const Word length = message.take();
    require(length > 0 && length <= largest_buffer(), "a buffer is empty or too long");
    const Word options = message.take();
    require(options == 0 || options == kPrivateStorage, "the mock lacks that storage");
    const auto buffer = std::make_shared<Buffer>();
    buffer->is_private = options == kPrivateStorage;
    if (!message.must_fail()) buffer->memory = Memory::allocate(ordinal_, length);
    if (!buffer->memory) return 0;
    if (bytes != nullptr) std::memcpy(buffer->memory->data(), bytes, length);
    return owned(buffer);
  }

  Word new_library(Message& message) const {
    const std::string text = message.take_object<String>()->text;
    const auto options = message.take_object<CompileOptions>();
    auto* error = message.take<Word*>();
    require(options->is_safe && options->is_precise, "fast math is on");
    require(options->version >= kLanguageWithLongs, "the language lacks 64-bit integers");
    if (message.must_fail()) return refuse(error, "the mock's compiler is out of order");
    try {
      const HostSource source = translate(text, Dialect::Metal);
      const int every = settings().syntax_every;
      if (every > 0 && std::hash<std::string>()(text) % every == 0) check_metal_syntax(source);
      const auto library = std::make_shared<Library>();
      library->function->digest = std::to_string(std::hash<std::string>()(text));
      library->function->device = ordinal_;
      library->function->kernel = std::make_shared<Kernel>(source, Dialect::Metal);
      refuse(error, "a warning, which is no failure");
      return owned(library);
    } catch (const CompileError& failure) {
      return refuse(error, failure.log);
    }
  }

  Word new_pipeline(Message& message) const {
    const auto descriptor = message.take_object<PipelineDescriptor>();
    const Word options = message.take();
    require((options & ~kOnlyFromArchive) == 0 && message.take() == 0,
            "the mock has no reflection");
    auto* error = message.take<Word*>();
    require(descriptor->function && descriptor->function->device == ordinal_,
            "the descriptor has no function of this device");
    const auto archive = std::dynamic_pointer_cast<Archive>(descriptor->archive);
    if (options == kOnlyFromArchive &&
        (!archive || archive->digest != descriptor->function->digest))
      return refuse(error, "the archive lacks the function");
    const auto pipeline = std::make_shared<Pipeline>();
    pipeline->device = ordinal_;
    pipeline->kernel = descriptor->function->kernel;
    pipeline->most_threads =
        std::min(pipeline->kernel->most_threads(), settings().most_pipeline_threads);
    if (descriptor->most_threads > 0) {
      pipeline->most_threads = std::min(pipeline->most_threads, descriptor->most_threads);
    }
    if (message.must_fail()) return refuse(error, "the mock's compiler is out of order");
    if (pipeline->kernel->shared_bytes() > kSharedBytes) {
      return refuse(error, "the kernel has too much threadgroup memory");
    }
    return owned(pipeline);
  }

  int ordinal_;
};

/// Until then the list of devices is empty, as it can be on a Mac.
bool has_asked_for_default = false;

struct Devices : Object {
  Word receive(Message& message) override {
    if (message == "count") return has_asked_for_default ? settings().devices : 0;
    if (message != "objectAtIndex:") return Object::receive(message);
    const Word position = message.take();
    require(position < static_cast<Word>(settings().devices), "the index is out of bounds");
    return autoreleased(std::make_shared<Device>(static_cast<int>(position)));
  }
};

}  // namespace

std::shared_ptr<Object> make_device(int ordinal) { return std::make_shared<Device>(ordinal); }

Word Buffer::receive(Message& message) {
  if (message == "contents") return is_private ? 0 : reinterpret_cast<Word>(memory->data());
  if (message == "length") return memory->size();
  if (message == "storageMode") return is_private ? kPrivateStorage >> 4 : 0;
  if (message == "device") return autoreleased(make_device(memory->device()));
  return Object::receive(message);
}

Word Pipeline::receive(Message& message) {
  if (message == "maxTotalThreadsPerThreadgroup") return most_threads;
  if (message == "threadExecutionWidth") return settings().is_apple_gpu ? 32 : 8;
  return Object::receive(message);
}

std::shared_ptr<Object> instantiate(std::string_view class_name) {
  if (class_name == "MTLBinaryArchiveDescriptor") return std::make_shared<ArchiveDescriptor>();
  if (class_name == "MTLCompileOptions") return std::make_shared<CompileOptions>();
  if (class_name == "MTLComputePipelineDescriptor") return std::make_shared<PipelineDescriptor>();
  return nullptr;
}

MOCK_API Word MTLCreateSystemDefaultDevice() {
  const std::scoped_lock lock(big_lock());
  has_asked_for_default = true;
  return settings().devices > 0 ? owned(make_device(0)) : 0;
}

MOCK_API Word MTLCopyAllDevices() {
  const std::scoped_lock lock(big_lock());
  return owned(std::make_shared<Devices>());
}

}  // namespace ricci::mock
