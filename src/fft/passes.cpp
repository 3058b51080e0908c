// Stockham's transform. A length of r·m takes a pass of butterflies of r,
//
//   t[j,k] := exp(-2πi·j·k / (r·m)) · Σ x[m·q + j] · exp(-2πi·q·k / r),
//
// which leaves r transforms along j, and each further pass adds another axis like k. Read from the
// last to the first, those axes are the digits of the frequency, so nothing needs sorting.
#include "fft/passes.hpp"

#include <fmt/format.h>

#include <array>
#include <bit>

#include "fft/butterfly.hpp"
#include "fft/tables.hpp"
#include "ops/built_formula.hpp"
#include "ricci/ops.hpp"

namespace ricci::fft {
namespace {

/// The butterflies that are written out, best first: a larger one spills its registers. Any other
/// prime factor makes the transform a convolution.
constexpr std::array<std::int64_t, 11> kRadices = {8, 13, 11, 10, 9, 7, 6, 5, 4, 3, 2};
/// So many neighbours fill a vector.
constexpr std::int64_t kLongRun = 8;

/// The sizes of the passes, or none.
Shape radices_for(std::int64_t length) {
  Shape radices;
  for (const std::int64_t radix : kRadices) {
    for (; length % radix == 0; length /= radix) radices.push_back(radix);
  }
  return length == 1 ? radices : Shape();
}

/// "k == 0 ? a : k == 1 ? b : c".
std::string one_of(std::string_view index, const std::vector<std::string>& alternatives) {
  std::string text;
  for (std::size_t n = 0; n + 1 < alternatives.size(); ++n)
    text += fmt::format("{} == {} ? ({}) : ", index, n, alternatives[n]);
  return text + alternatives.back();
}

/// One pass over `x[b,n,c]`. Between passes the two parts `p` of the numbers lie in runs `v` of
/// their own: along `c` if that is long, or else along the first digit.
struct Pass {
  Way way;
  bool runs_along_c;
  bool is_first;
  std::int64_t radix;
  /// The length of the transforms that it leaves.
  std::int64_t rest;

  bool has_lanes_along_j() const { return is_first && !runs_along_c; }

  Tensor twiddles(const Tensor& like) const {
    const char* text = has_lanes_along_j()
                           ? "t[k,p,j] := p == 0 ? real(w[k,j]) : imag(w[k,j]) (p in 0:2)"
                           : "t[j,k,p] := p == 0 ? real(w[k,j]) : imag(w[k,j]) (p in 0:2)";
    return table(text, {radix, rest}, like, [&] {
      return BuiltFormula("fft", text)({{"w", roots(radix, rest, radix * rest)}});
    });
  }

  std::string text(bool scales) const {
    const char* outer = runs_along_c ? "b" : "b,c";
    std::vector<std::string> inputs;
    for (int q = 0; q < radix; ++q) {
      inputs.push_back(
          is_first ? fmt::format("x[b,{},j,c]", q)
                   : fmt::format("complex(x[{0},{1},j,m,l,0,v],x[{0},{1},j,m,l,1,v])", outer, q));
    }
    std::vector<std::string> results = butterfly(inputs, way);
    for (int k = 0; k < radix; ++k) {
      if (rest == 1) {
        results[k] += scales ? "*scale" : "";
        continue;
      }
      const auto part = [&](int p) {
        return has_lanes_along_j() ? fmt::format("w[{},{},j]", k, p)
                                   : fmt::format("w[j,{},{}]", k, p);
      };
      const char* sign = way == Way::Forwards ? "" : "-";
      if (k > 0) results[k] += fmt::format("*complex({},{}{})", part(0), sign, part(1));
      results[k] = fmt::format("p == 0 ? real({0}) : imag({0})", results[k]);
    }
    return fmt::format("{} := {} (k in 0:{}{})", target(), one_of("k", results), radix,
                       rest > 1 ? ", p in 0:2" : "");
  }

  const char* target() const {
    if (rest == 1)
      return is_first ? "y[b,j,k,c]" : runs_along_c ? "y[b,j,k,m,l,v]" : "y[b,j,k,m,l,v,c]";
    if (is_first) return runs_along_c ? "y[b,j,k,p,c]" : "y[b,c,j,p,k]";
    return runs_along_c ? "y[b,j,k,m,l,p,v]" : "y[b,c,j,k,m,l,p,v]";
  }

  Tensor operator()(const Tensor& x, std::int64_t batch, std::int64_t columns, double scale) const {
    Shape shape = {batch, radix, rest, columns};
    // The latest digit `m` keeps its axis, so that the pass can join the kernel of the one before.
    const std::int64_t latest = x.ndim() > 5 ? x.size(-5) : runs_along_c ? x.size(2) : 1;
    if (!is_first) shape = {batch, radix, rest, latest, -1, 2, x.size(-1)};
    if (!is_first && !runs_along_c) shape.insert(shape.begin() + 1, columns);
    return BuiltFormula("fft", text(scale != 1))(
        {{"x", x.reshape(shape)}, {"w", rest > 1 ? twiddles(x) : Tensor()}, {"scale", scale}});
  }
};

/// Bluestein's way: since 2jk = j² + k² − (k − j)², the transform is a convolution with a chirp,
/// which may be done at any greater length.
Tensor as_convolution(const Tensor& x, Way way, double scale) {
  const std::int64_t n = x.size(1);
  auto length = static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(2 * n - 1)));
  if (length / 4 * 3 >= 2 * n - 1) length = length / 4 * 3;
  const auto make_chirp = [&] {
    return BuiltFormula("fft", "w[j] = exp(-pi * im * (f64(j * j % (2 * n)) / n))")(
        {{"w", empty({n}, DType::C128, Device())}, {"n", n}});
  };
  const Tensor chirp = table("chirp", {n}, x, make_chirp);
  const Tensor filter = table("chirp filter", {n}, x, [&] {
    const Tensor both_ways = BuiltFormula("fft", "y[b,j,c] = conj(w[pad(min(j, length - j))])")(
        {{"y", empty({1, length, 1}, DType::C128, Device())},
         {"w", make_chirp()},
         {"length", length}});
    return run_passes(both_ways, Way::Forwards, 1 / static_cast<double>(length)).reshape({length});
  });
  const auto times = [&](const Tensor& z, const Tensor& factor, std::int64_t size) {
    const char* text = way == Way::Forwards ? "y[b,j,c] = z[b,pad(j),c] * w[pad(j)]"
                                            : "y[b,j,c] = z[b,pad(j),c] * conj(w[pad(j)])";
    const Tensor y = empty({x.size(0), size, x.size(2)}, complex_type(x.dtype()), x.device());
    return BuiltFormula("fft", text)({{"y", y}, {"z", z}, {"w", factor}});
  };
  const Tensor spectrum = run_passes(times(x, chirp, length), Way::Forwards, 1);
  return times(run_passes(times(spectrum, filter, length), Way::Backwards, scale), chirp, n);
}

}  // namespace

Tensor run_passes(const Tensor& x, Way way, double scale) {
  std::int64_t rest = x.size(1);
  if (rest == 1) return x * scale;
  const Shape radices = radices_for(rest);
  if (radices.empty()) return as_convolution(x, way, scale);
  const bool runs_along_c = x.size(2) >= kLongRun;
  Tensor y = x;
  for (const std::int64_t radix : radices) {
    const Pass pass = {way, runs_along_c, rest == x.size(1), radix, rest / radix};
    y = pass(y, x.size(0), x.size(2), scale);
    rest = pass.rest;
  }
  return y.reshape(x.shape());
}

}  // namespace ricci::fft
