#include "backend/cuda/nvrtc.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <memory>
#include <optional>

#include "backend/cuda/toolkit.hpp"
#include "backend/gpu/library.hpp"
#include "core/check.hpp"

namespace ricci::backend::cuda {

Nvrtc::Nvrtc(int major) {
  const gpu::Library library(
      "RICCI_NVRTC_LIBRARY",
      places_of("nvrtc", "cuda_nvrtc", major == 11 ? "11.2" : std::to_string(major)));
#define RICCI_BIND(member, symbol) library.bind(call_.member, #symbol);
  RICCI_NVRTC_FUNCTIONS(RICCI_BIND)
#undef RICCI_BIND
  check(call_.version(&major_, &minor_), "nvrtcVersion");
  int count = 0;
  check(call_.architecture_count(&count), "nvrtcGetNumSupportedArchs");
  architectures_.resize(count);
  check(call_.architectures(architectures_.data()), "nvrtcGetSupportedArchs");

  // NVRTC opens this by its bare name, which outside the loader's path works only if it is loaded
  // already. Where it is not in that folder NVRTC may still find it, and says so if it does not.
  const std::string builtins =
      fmt::format("{}/libnvrtc-builtins.so.{}",
                  gpu::folder_of(reinterpret_cast<const void*>(call_.version)), version());
  if (dlopen(builtins.c_str(), RTLD_NOW | RTLD_LOCAL) == nullptr) dlerror();
}

Nvrtc Nvrtc::find(int newest_major, int architecture) {
  std::optional<Nvrtc> newest;
  std::string reason;
  for (int major = newest_major; major >= kOldestMajor; --major) {
    try {
      Nvrtc found(major);
      if (found.serves(architecture)) return found;
      if (!newest) newest = std::move(found);
    } catch (const Error& error) {
      if (reason.empty()) reason = error.what();
    }
  }
  if (newest) return *newest;
  fail(
      "NVRTC, which compiles the kernels, does not load ({}); install libnvrtc of CUDA {} or give "
      "its path in RICCI_NVRTC_LIBRARY",
      reason, newest_major);
}

std::string Nvrtc::version() const { return fmt::format("{}.{}", major_, minor_); }

bool Nvrtc::serves(int architecture) const {
  return !architectures_.empty() && architectures_.front() <= architecture;
}

int Nvrtc::nearest_to(int architecture) const {
  if (!serves(architecture)) fail("NVRTC {} cannot compile for sm_{}", version(), architecture);
  return *std::prev(std::ranges::upper_bound(architectures_, architecture));
}

std::vector<std::string> Nvrtc::options_for(int architecture) const {
  const int nearest = nearest_to(architecture);
  // Fused multiply-add is explicit in the source. Division, roots and subnormals are exact anyway.
  return {
      fmt::format("--gpu-architecture={}_{}", nearest == architecture ? "sm" : "compute", nearest),
      "--std=c++17", "--fmad=false"};
}

Compiled Nvrtc::compile(const std::string& text, int architecture,
                        const std::vector<std::string>& more_options) const {
  const std::vector<std::string> usual = options_for(architecture);
  const bool is_known = std::ranges::count(architectures_, architecture) > 0;
  std::vector<const char*> options;
  options.reserve(usual.size() + more_options.size());
  for (const std::string& option : usual) options.push_back(option.c_str());
  for (const std::string& option : more_options) options.push_back(option.c_str());

  void* program = nullptr;
  check(call_.create(&program, text.c_str(), "kernel.cu", 0, nullptr, nullptr),
        "nvrtcCreateProgram");
  // On the way out after a failure, which is the one to report.
  const auto abandon = [this](void* abandoned) { call_.destroy(&abandoned); };
  std::unique_ptr<void, decltype(abandon)> owner(program, abandon);

  const int result = call_.compile(program, static_cast<int>(options.size()), options.data());
  Compiled compiled;
  compiled.log = read(program, call_.log_size, call_.log, "nvrtcGetProgramLog");
  compiled.log.erase(compiled.log.find_last_not_of('\0') + 1);
  if (result == kCompilationError) {
    broken(fmt::format("NVRTC {} refuses a kernel\n{}", version(), compiled.log).c_str());
  }
  if (result != 0) {
    fail("nvrtcCompileProgram failed with {}\n{}", call_.error_string(result), compiled.log);
  }
  compiled.image = is_known ? read(program, call_.cubin_size, call_.cubin, "nvrtcGetCUBIN")
                            : read(program, call_.ptx_size, call_.ptx, "nvrtcGetPTX");
  program = owner.release();
  check(call_.destroy(&program), "nvrtcDestroyProgram");
  return compiled;
}

void Nvrtc::check(int result, const char* call) const {
  if (result != 0) fail("{} failed with {}", call, call_.error_string(result));
}

std::string Nvrtc::read(void* program, int (*size_of)(void*, std::size_t*),
                        int (*get)(void*, char*), const char* call) const {
  std::size_t size = 0;
  check(size_of(program, &size), fmt::format("{}Size", call).c_str());
  std::string bytes(size, '\0');
  check(get(program, bytes.data()), call);
  return bytes;
}

}  // namespace ricci::backend::cuda
