// The mask is packed into words of 32 bits. Each result then finds its word, and its bit in that,
// so only the packing takes time for the elements that are not set.
#include <fmt/format.h>

#include "api/transfer.hpp"
#include "ops/built_formula.hpp"
#include "ricci/arrange.hpp"
#include "ricci/indexing.hpp"
#include "ricci/ops.hpp"

namespace ricci {
namespace {

constexpr std::string_view kOp = "nonzero";

/// Each field of n bits in `c<n>` counts the bits that are set in the same field of `c1`.
constexpr std::string_view kCounts = R"(
  c2[n] := i32(c1[n] - bitand(shr(c1[n], 1), 1431655765))
  c4[n] := i32(bitand(c2[n], 858993459) + bitand(shr(c2[n], 2), 858993459))
  c8[n] := i32(bitand(c4[n] + shr(c4[n], 4), 252645135))
  c16[n] := i32(bitand(c8[n] + shr(c8[n], 8), 16711935)))";

/// The words, and how many bits are set up to the end of each.
Tensors pack(const Tensor& mask) {
  static const std::string text = fmt::format(R"(
    bit[j] := i32(shl(1, j)) (j in 0:32)
    c1[n] := where(mask[pad(32 * n + j)], bit[j], i32(0)) |> i32(_) (n in 0:words){}
    end[n] := end[pad(n-1)] + i64(bitand(c16[n] + shr(c16[n], 16), 63)))",
                                              kCounts);
  return BuiltFormula(kOp, text, {"c1", "end"})
      .run({{"mask", mask}, {"words", (mask.size() + 31) / 32}});
}

/// Halves the word again and again. `at` is where the half starts, and `left` how many of its set
/// bits come before the wanted one.
std::string text_of_search() {
  std::string text = fmt::format(R"(
    ending[n] := i32(0) (n in 0:count); ending[pad(end[w])] += 1
    word[n] := word[pad(n-1)] + i64(ending[n])
    c1[n] := words[clamp(word[n])]{}
    at32[n] := i32(0) (n in 0:count); left32[n] := i32(n - end[pad(word[n] - 1)]))",
                                 kCounts);
  for (int half = 16; half >= 1; half /= 2) {
    text += fmt::format(R"(
    low{0}[n] := i32(bitand(shr(c{0}[n], bitand(at{1}[n], 31)), {2}))
    at{0}[n] := i32(at{1}[n] + (left{1}[n] < low{0}[n] ? 0 : {0}))
    left{0}[n] := i32(left{1}[n] - (left{1}[n] < low{0}[n] ? 0 : low{0}[n])))",
                        half, 2 * half, 2 * half - 1);
  }
  return text + "; y[n] := 32 * word[n] + at1[n]";
}

}  // namespace

Tensor nonzero(const Tensor& x) {
  require_values(x, "a size that depends on a mask");
  if (x.size() == 0) return zeros({0, x.ndim()}, DType::I64, x.device());
  const Tensors packed = pack(flatten(x.dtype() == DType::Bool ? x : x.astype(DType::Bool)));
  const auto count = packed[1].index({-1}).item<std::int64_t>();
  if (count == 0 || x.ndim() == 0) return zeros({count, x.ndim()}, DType::I64, x.device());
  static const std::string search = text_of_search();
  Tensors columns(x.ndim(), BuiltFormula(kOp, search)(
                                {{"words", packed[0]}, {"end", packed[1]}, {"count", count}}));
  for (int axis = x.ndim() - 1; axis > 0; --axis) {
    columns[axis - 1] = floor_divide(columns[axis], x.size(axis));
    columns[axis] = columns[axis] % x.size(axis);
  }
  return x.ndim() == 1 ? columns[0].unsqueeze(1) : stack(columns).transpose();
}

}  // namespace ricci
