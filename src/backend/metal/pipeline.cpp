#include "backend/metal/pipeline.hpp"

#include <sys/utsname.h>

#include <fstream>
#include <sstream>

#include "backend/device.hpp"
#include "backend/disk_cache.hpp"
#include "core/check.hpp"

namespace ricci::backend::metal {
namespace {

/// The first with 64-bit integers in buffers; it came with macOS 11.
constexpr Count kLanguageVersion = (2 << 16) + 3;
constexpr long kSafeMath = 0;
constexpr long kPreciseFunctions = 1;
/// Two of MTLPipelineOption.
constexpr Count kNoOption = 0;
constexpr Count kOnlyFromArchive = 4;
constexpr Count kWarp = 32;

Object exact_options() {
  Object options = Object::make("MTLCompileOptions");
  send<void>(options.get(), "setLanguageVersion:", kLanguageVersion);
  // macOS 15 split the one switch in two.
  if (responds(options.get(), "setMathMode:")) {
    send<void>(options.get(), "setMathMode:", kSafeMath);
    send<void>(options.get(), "setMathFloatingPointFunctions:", kPreciseFunctions);
  } else {
    send<void>(options.get(), "setFastMathEnabled:", false);
  }
  return options;
}

Object compile_function(Id device, const std::string& name, const std::string& text) {
  Id error = nullptr;
  const Object library(send(device, "newLibraryWithSource:options:error:",
                            make_string(text.c_str()), exact_options().get(), &error));
  // Warnings set `error` too.
  if (!library) fail("device {}: Metal does not compile a kernel\n{}", name, reason_of(error));
  Object function(send(library.get(), "newFunctionWithName:", make_string(gpu::kKernelName)));
  if (!function) fail("device {}: Metal finds no function {}", name, gpu::kKernelName);
  return function;
}

Object make_state(Id device, Id descriptor, Count option, Id* error) {
  return Object(send(device, "newComputePipelineStateWithDescriptor:options:reflection:error:",
                     descriptor, option, static_cast<Id*>(nullptr), error));
}

/// Metal reads and writes its archives of machine code only as files.
class ArchiveFile {
 public:
  explicit ArchiveFile(const CacheEntry& entry) : path_(entry.draft()) {}
  ~ArchiveFile() {
    std::error_code ignored;
    std::filesystem::remove(path_, ignored);
  }
  ArchiveFile(const ArchiveFile&) = delete;
  ArchiveFile& operator=(const ArchiveFile&) = delete;

  const std::filesystem::path& path() const { return path_; }
  Id url() const {
    return send(runtime().find_class("NSURL"), "fileURLWithPath:", make_string(path_.c_str()));
  }

 private:
  std::filesystem::path path_;
};

/// An empty one if `url` is null. It is null itself where the device has no archives.
Object open_archive(Id device, Id url) {
  const Object descriptor = Object::make("MTLBinaryArchiveDescriptor");
  if (url != nullptr) send<void>(descriptor.get(), "setUrl:", url);
  Id error = nullptr;
  return Object(send(device, "newBinaryArchiveWithDescriptor:error:", descriptor.get(), &error));
}

Object load_state(Id device, Id descriptor, const CacheEntry& entry) {
  const std::optional<std::string> bytes = entry.load();
  if (!bytes) return {};
  const ArchiveFile file(entry);
  if (!(std::ofstream(file.path(), std::ios::binary) << *bytes << std::flush)) return {};
  const Object archive = open_archive(device, file.url());
  if (!archive) return {};
  send<void>(descriptor, "setBinaryArchives:",
             send(runtime().find_class("NSArray"), "arrayWithObject:", archive.get()));
  Id error = nullptr;
  Object state = make_state(device, descriptor, kOnlyFromArchive, &error);
  send<void>(descriptor, "setBinaryArchives:", Id{});
  return state;
}

void keep_state(Id device, Id descriptor, const CacheEntry& entry) {
  const Object archive = open_archive(device, nullptr);
  const ArchiveFile file(entry);
  Id error = nullptr;
  if (!send<bool>(archive.get(), "addComputePipelineFunctionsWithDescriptor:error:", descriptor,
                  &error) ||
      !send<bool>(archive.get(), "serializeToURL:error:", file.url(), &error)) {
    return;
  }
  std::ostringstream bytes;
  if (bytes << std::ifstream(file.path(), std::ios::binary).rdbuf()) entry.store(bytes.str());
}

/// Metal's compiler comes with the system.
std::string system_version() {
  utsname names = {};
  uname(&names);
  return names.version;
}

}  // namespace

BuiltPipeline build_pipeline(Id device, const std::string& name, const gpu::Source& source) {
  const Object function = compile_function(device, name, source.text);
  const auto threads = static_cast<Count>(source.threads);
  const Object descriptor = Object::make("MTLComputePipelineDescriptor");
  send<void>(descriptor.get(), "setComputeFunction:", function.get());
  // Without this, a kernel that wants many registers is given fewer threads.
  send<void>(descriptor.get(), "setMaxTotalThreadsPerThreadgroup:", threads);
  const CacheEntry entry({system_version(), text_of(send(device, "name")), source.text});
  BuiltPipeline built{load_state(device, descriptor.get(), entry)};
  built.was_compiled = !built.state;
  if (built.was_compiled) {
    Id error = nullptr;
    built.state = make_state(device, descriptor.get(), kNoOption, &error);
    if (!built.state) fail("device {}: Metal makes no pipeline: {}", name, reason_of(error));
    if (entry.is_enabled()) keep_state(device, descriptor.get(), entry);
  }
  const auto most = send<Count>(built.state.get(), "maxTotalThreadsPerThreadgroup");
  if (most < threads) throw GroupTooLarge(name, source.threads, static_cast<int>(most));
  if (source.exchanges && send<Count>(built.state.get(), "threadExecutionWidth") < kWarp)
    fail("device {}: a kernel needs SIMD groups of {} threads, and Metal gives it fewer", name,
         kWarp);
  return built;
}

}  // namespace ricci::backend::metal
