// NVRTC, NVIDIA's compiler as a library. It needs neither a GPU nor a driver.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace ricci::backend::cuda {

/// As nvrtc.h declares them, with `int` for a result and `void*` for a program.
struct NvrtcFunctions {
  int (*version)(int* major, int* minor);
  const char* (*error_string)(int result);
  int (*architecture_count)(int* count);
  int (*architectures)(int* architectures);
  int (*create)(void** program, const char* text, const char* name, int header_count,
                const char* const* headers, const char* const* header_names);
  int (*destroy)(void** program);
  int (*compile)(void* program, int option_count, const char* const* options);
  int (*log_size)(void* program, std::size_t* size);
  int (*log)(void* program, char* log);
  int (*cubin_size)(void* program, std::size_t* size);
  int (*cubin)(void* program, char* cubin);
  int (*ptx_size)(void* program, std::size_t* size);
  int (*ptx)(void* program, char* ptx);
};

/// Calls `ENTRY(member, symbol)` for each function.
#define RICCI_NVRTC_FUNCTIONS(ENTRY)                   \
  ENTRY(version, nvrtcVersion)                         \
  ENTRY(error_string, nvrtcGetErrorString)             \
  ENTRY(architecture_count, nvrtcGetNumSupportedArchs) \
  ENTRY(architectures, nvrtcGetSupportedArchs)         \
  ENTRY(create, nvrtcCreateProgram)                    \
  ENTRY(destroy, nvrtcDestroyProgram)                  \
  ENTRY(compile, nvrtcCompileProgram)                  \
  ENTRY(log_size, nvrtcGetProgramLogSize)              \
  ENTRY(log, nvrtcGetProgramLog)                       \
  ENTRY(cubin_size, nvrtcGetCUBINSize)                 \
  ENTRY(cubin, nvrtcGetCUBIN)                          \
  ENTRY(ptx_size, nvrtcGetPTXSize)                     \
  ENTRY(ptx, nvrtcGetPTX)

constexpr int kCompilationError = 6;

struct Compiled {
  /// A cubin, or PTX.
  std::string image;
  std::string log;
};

/// An architecture is a compute capability times ten: 90 is sm_90. Every function refuses with an
/// Error, and may be called from any thread.
class Nvrtc {
 public:
  static constexpr int kOldestMajor = 11;

  /// Loads the newest NVRTC up to that major version which can compile for `architecture`, or
  /// else the newest.
  static Nvrtc find(int newest_major = 13, int architecture = 75);

  int major_version() const { return major_; }
  /// Such as "13.0".
  std::string version() const;
  /// Whether a card of that architecture can run anything that it makes.
  bool serves(int architecture) const;

  /// The architecture whose instructions a kernel for that card may use.
  int nearest_to(int architecture) const;
  std::vector<std::string> options_for(int architecture) const;

  /// Makes a cubin. For a card that it does not know it makes PTX, which the driver finishes.
  Compiled compile(const std::string& text, int architecture,
                   const std::vector<std::string>& more_options = {}) const;

 private:
  explicit Nvrtc(int major);

  void check(int result, const char* call) const;
  std::string read(void* program, int (*size_of)(void*, std::size_t*), int (*get)(void*, char*),
                   const char* call) const;

  NvrtcFunctions call_ = {};
  int major_ = 0;
  int minor_ = 0;
  /// Ascending.
  std::vector<int> architectures_;
};

}  // namespace ricci::backend::cuda
