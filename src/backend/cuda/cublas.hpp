// cuBLAS, for large plain products. It is loaded when the first is planned, if it is installed.
#pragma once

#include <array>
#include <mutex>

#include "backend/cuda/driver.hpp"
#include "plan/plan.hpp"

namespace ricci::backend::cuda {

/// As cublas_api.h declares them, with `int` for an enumeration and `void*` for a handle.
struct CublasFunctions {
  int (*create)(void** handle);
  int (*destroy)(void* handle);
  int (*set_stream)(void* handle, void* stream);
  int (*set_math_mode)(void* handle, int mode);
  int (*multiply)(void* handle, int turns_a, int turns_b, int m, int n, int k, const void* alpha,
                  const void* a, int type_a, int leading_a, long long apart_a, const void* b,
                  int type_b, int leading_b, long long apart_b, const void* beta, void* c,
                  int type_c, int leading_c, long long apart_c, int batch, int compute_type,
                  int algorithm);
};

/// Calls `ENTRY(member, symbol)` for each function.
#define RICCI_CUBLAS_FUNCTIONS(ENTRY)   \
  ENTRY(create, cublasCreate_v2)        \
  ENTRY(destroy, cublasDestroy_v2)      \
  ENTRY(set_stream, cublasSetStream_v2) \
  ENTRY(set_math_mode, cublasSetMathMode) ENTRY(multiply, cublasGemmStridedBatchedEx)

enum DataType : int { kF32 = 0, kF64 = 1, kF16 = 2, kBF16 = 14 };
enum ComputeType : int { kInF32 = 68, kInF64 = 70, kInTF32 = 77 };
/// Otherwise the parts of a split sum may be added in the type of the result.
constexpr int kNoNarrowSums = 16;
constexpr int kDefaultAlgorithm = -1;

/// A handle for one stream. Its context must be current in every call.
class Cublas {
 public:
  /// Refuses with an Error where the library does not load or start.
  Cublas(int newest_major, void* stream);
  ~Cublas();
  Cublas(const Cublas&) = delete;
  Cublas& operator=(const Cublas&) = delete;

  void multiply(const plan::LibraryProduct& product, const std::array<DevicePointer, 3>& matrices);

 private:
  CublasFunctions call_ = {};
  std::mutex mutex_;
  void* handle_ = nullptr;
};

}  // namespace ricci::backend::cuda
