// The mock of libcublas: one product, by the rules of its manual.
#include <bit>
#include <cstring>
#include <numeric>

#include "core/half.hpp"
#include "mocks/cuda/context.hpp"

namespace ricci::mock {
namespace {

enum Type { kF32 = 0, kF64 = 1, kF16 = 2, kBF16 = 14 };
enum Computing { kInF32 = 68, kInF64 = 70, kInTF32 = 77 };

struct Library {
  Context* context;
  Handle stream = kLegacyStream;
  int mode = 0;
};

std::map<Handle, Library>& libraries() {
  static auto& all = *new std::map<Handle, Library>;
  return all;
}

/// Column-major, as it is before any turn.
struct Matrix {
  Handle pointer;
  int type;
  long long leading;
  long long apart;
  bool is_turned;

  std::size_t bytes() const { return type == kF64 ? 8 : type == kF32 ? 4 : 2; }

  char* at(int batch, int row, int column) const {
    if (is_turned) std::swap(row, column);
    const Argument start = current_context().locate(pointer);
    return start.memory->range(start.offset + (batch * apart + column * leading + row) * bytes(),
                               bytes());
  }

  /// By rows.
  std::vector<double> read(int batch, int rows, int columns, bool keeps_tf32) const {
    std::vector<double> values;
    for (int n = 0; n < rows * columns; ++n) {
      std::uint64_t bits = 0;
      std::memcpy(&bits, at(batch, n / columns, n % columns), bytes());
      if (keeps_tf32) bits &= ~0x1fffU;
      const auto single =
          std::bit_cast<float>(static_cast<std::uint32_t>(type == kBF16 ? bits << 16 : bits));
      values.push_back(type == kF64   ? std::bit_cast<double>(bits)
                       : type == kF16 ? from_f16(bits)
                                      : single);
    }
    return values;
  }

  void write(int batch, int row, int column, double value) const {
    const auto single = static_cast<float>(value);
    std::uint64_t bits =
        type == kF64 ? std::bit_cast<std::uint64_t>(value) : std::bit_cast<std::uint32_t>(single);
    if (bytes() == 2) bits = type == kF16 ? to_f16(single) : to_bf16(single);
    std::memcpy(at(batch, row, column), &bits, bytes());
  }
};

double number_at(const void* place, int computing) {
  return computing == kInF64 ? *static_cast<const double*>(place)
                             : *static_cast<const float*>(place);
}

}  // namespace

MOCK_API int cublasCreate_v2(Handle* handle) {
  return enter(__func__, [&] {
    libraries().emplace(*handle = new_handle(), Library{&current_context()});
    ++control().handles;
  });
}

MOCK_API int cublasDestroy_v2(Handle handle) {
  return enter(__func__, [&] { release(libraries(), handle, "cuBLAS handle"); });
}

MOCK_API int cublasSetStream_v2(Handle handle, Handle stream) {
  return enter(__func__, [&] { look_up(libraries(), handle, "cuBLAS handle").stream = stream; });
}

MOCK_API int cublasSetMathMode(Handle handle, int mode) {
  return enter(__func__, [&] { look_up(libraries(), handle, "cuBLAS handle").mode = mode; });
}

MOCK_API int cublasGemmStridedBatchedEx(Handle handle, int turns_a, int turns_b, int m, int n,
                                        int k, const void* alpha, Handle a, int type_a,
                                        int leading_a, long long apart_a, Handle b, int type_b,
                                        int leading_b, long long apart_b, const void* beta,
                                        Handle c, int type_c, int leading_c, long long apart_c,
                                        int batches, int computing, int /*algorithm*/) {
  return enter(__func__, [&] {
    const Library& library = look_up(libraries(), handle, "cuBLAS handle");
    require(library.context == &current_context(), "the handle is of another context");
    require(library.mode == 16, "sums may be rounded to the type of the result");
    require(type_a == type_b && (type_c == type_a || (type_c == kF32 && type_a != kF64)) &&
                (computing == kInF64) == (type_a == kF64),
            "the types do not go together");
    require(number_at(alpha, computing) == 1 && number_at(beta, computing) == 0,
            "the mock knows only plain products");
    require(leading_a >= (turns_a != 0 ? k : m) && leading_b >= (turns_b != 0 ? n : k) &&
                leading_c >= m,
            "a leading dimension is too small");
    const Matrix left = {a, type_a, leading_a, apart_a, turns_a != 0};
    const Matrix right = {b, type_b, leading_b, apart_b, turns_b == 0};
    const Matrix result = {c, type_c, leading_c, apart_c, false};
    enqueue(library.stream, [=] {
      if (settings().is_dry) return;
      for (int batch = 0; batch < batches; ++batch) {
        const std::vector<double> rows = left.read(batch, m, k, computing == kInTF32);
        const std::vector<double> columns = right.read(batch, n, k, computing == kInTF32);
        for (long place = 0; place < 1L * m * n; ++place) {
          const auto row = rows.begin() + place / n * k;
          result.write(batch, static_cast<int>(place / n), static_cast<int>(place % n),
                       std::inner_product(row, row + k, columns.begin() + place % n * k, 0.0));
        }
      }
    });
  });
}

}  // namespace ricci::mock
