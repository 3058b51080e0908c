#include "backend/cuda/cublas.hpp"

#include <algorithm>
#include <iterator>

#include "backend/cuda/nvrtc.hpp"
#include "backend/cuda/toolkit.hpp"
#include "backend/gpu/library.hpp"
#include "core/check.hpp"

namespace ricci::backend::cuda {
namespace {

void check(int status, const char* call) {
  if (status != 0) fail("{} failed with status {}", call, status);
}

int type_of(DType dtype) {
  if (dtype == DType::F16) return kF16;
  if (dtype == DType::BF16) return kBF16;
  return dtype == DType::F32 ? kF32 : kF64;
}

}  // namespace

Cublas::Cublas(int newest_major, void* stream) {
  std::vector<std::string> places;
  for (int major = newest_major; major >= Nvrtc::kOldestMajor; --major)
    std::ranges::move(places_of("cublas", "cublas", std::to_string(major)),
                      std::back_inserter(places));
  const gpu::Library library("RICCI_CUBLAS_LIBRARY", places);
#define RICCI_BIND(member, symbol) library.bind(call_.member, #symbol);
  RICCI_CUBLAS_FUNCTIONS(RICCI_BIND)
#undef RICCI_BIND
  check(call_.create(&handle_), "cublasCreate");
  try {
    check(call_.set_stream(handle_, stream), "cublasSetStream");
    check(call_.set_math_mode(handle_, kNoNarrowSums), "cublasSetMathMode");
  } catch (const Error&) {
    call_.destroy(handle_);
    throw;
  }
}

Cublas::~Cublas() { call_.destroy(handle_); }

void Cublas::multiply(const plan::LibraryProduct& product,
                      const std::array<DevicePointer, 3>& matrices) {
  constexpr std::array kSingles = {1.0F, 0.0F};
  constexpr std::array kDoubles = {1.0, 0.0};
  const auto& [factor_type, result_type, uses_tf32, rows, columns, depth, batch, left, right,
               result] = product;
  const bool is_wide = factor_type == DType::F64;
  const auto number = [&](int n) {
    return is_wide ? static_cast<const void*>(&kDoubles.at(n)) : &kSingles.at(n);
  };
  const auto matrix = [&](int n) { return reinterpret_cast<void*>(matrices.at(n)); };
  const auto narrow = [](std::int64_t size) { return static_cast<int>(size); };
  const int type = type_of(factor_type);
  const std::scoped_lock lock(mutex_);
  check(call_.multiply(handle_, left.is_turned ? 1 : 0, right.is_turned ? 1 : 0, narrow(rows),
                       narrow(columns), narrow(depth), number(0), matrix(0), type,
                       narrow(left.leading), left.apart, matrix(1), type, narrow(right.leading),
                       right.apart, number(1), matrix(2), type_of(result_type),
                       narrow(result.leading), result.apart, narrow(batch),
                       is_wide     ? kInF64
                       : uses_tf32 ? kInTF32
                                   : kInF32,
                       kDefaultAlgorithm),
        "cublasGemmStridedBatchedEx");
}

}  // namespace ricci::backend::cuda
