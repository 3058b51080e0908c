#include "fft/one_axis.hpp"

#include <fmt/ranges.h>

#include <numeric>

#include "core/lazy.hpp"
#include "fft/tables.hpp"
#include "ops/built_formula.hpp"
#include "ops/linear_map.hpp"
#include "ricci/arrange.hpp"
#include "ricci/ops.hpp"
#include "ricci/transforms.hpp"
#include "runtime/execute/bounded_cache.hpp"

namespace ricci::fft {
namespace {

/// Of `x[b,n,c]`. An even number of real values go through the passes as half as many complex ones.
struct Transform {
  Kind kind;
  std::int64_t length;
  double scale;
  /// A further factor for the frequencies of a half that stand for their mirror images too.
  double paired = 1;

  Transform transposed() const {
    const Way back = kind.way == Way::Forwards ? Way::Backwards : Way::Forwards;
    if (kind.real == Real::Input) return {{back, Real::Result}, length, scale, paired / 2};
    if (kind.real == Real::Result) return {{back, Real::Input}, length, scale, paired * 2};
    return {{back, Real::Neither}, length, scale};
  }

  Tensor operator()(const Tensor& x) const {
    if (kind.real == Real::Neither) return run_passes(x, kind.way, scale);
    return kind.real == Real::Input ? to_half(x) : from_half(x);
  }

 private:
  bool is_even() const { return length % 2 == 0; }

  /// `text` may name the roots `w[k]`.
  Tensor run(const char* text, const Tensor& x, std::int64_t size) const {
    const auto make_roots = [&] {
      const Tensor w = roots(2, length / 2 + 1, length).slice(0, {1, 2}).squeeze(0);
      return kind.way == Way::Forwards ? w : conj(w);
    };
    const char* name = kind.way == Way::Forwards ? "half" : "half backwards";
    return BuiltFormula("fft", text)(
        {{"y", empty({x.size(0), size, x.size(2)}, complex_type(x.dtype()), x.device())},
         {"x", x},
         {"w", is_even() ? table(name, {length}, x, make_roots) : Tensor()},
         {"n", length},
         {"half", length / 2},
         {"paired", paired}});
  }

  Tensor to_half(const Tensor& x) const {
    const std::int64_t size = length / 2 + 1;
    if (!is_even()) {
      const Tensor whole = run_passes(x.astype(complex_type(x.dtype())), kind.way, scale);
      return run("y[b,k,c] = x[b,k+0,c] * (k == 0 ? 1 : paired)", whole, size);
    }
    const Tensor pairs =
        view_as_complex(x.reshape({x.size(0), length / 2, 2, x.size(2)}).transpose(2, 3));
    return run(
        "y[b,k+0,c] = ((x[b,k+0,c] + conj(x[b,$half-k,c])) - (x[b,k+0,c] - conj(x[b,$half-k,c])) * "
        "im"
        " * w[k+0]) * (paired / 2) (k in 1:half)\n"
        "y[b,0,c] = real(x[b,0,c]) + imag(x[b,0,c]); y[b,$half,c] = real(x[b,0,c]) - "
        "imag(x[b,0,c])",
        run_passes(pairs, kind.way, scale), size);
  }

  Tensor from_half(const Tensor& x) const {
    if (!is_even()) {
      const Tensor whole = run(
          "y[b,k,c] = (k <= half ? x[b,pad(k),c] : conj(x[b,pad($n-k),c])) * (k == 0 ? 1 : paired)",
          x, length);
      return real(run_passes(whole, kind.way, scale));
    }
    const Tensor mixed =
        run("y[b,k,c] = k == 0 ? complex(real(x[b,0,c] + x[b,$half,c]), real(x[b,0,c] - "
            "x[b,$half,c])) :"
            " ((x[b,k+0,c] + conj(x[b,$half-k,c])) + (x[b,k+0,c] - conj(x[b,$half-k,c])) * im * "
            "w[k+0]) * paired",
            x, length / 2);
    return BuiltFormula("fft", "y[b,j,p,c] := p == 0 ? real(z[b,j,c]) : imag(z[b,j,c]) (p in 0:2)")(
               {{"z", run_passes(mixed, kind.way, scale)}})
        .reshape({x.size(0), length, x.size(2)});
  }
};

/// As one program, the passes over a block of rows follow each other in the cache.
Tensor run_compiled(const Transform& transform, const Tensor& x) {
  constexpr std::size_t kKeptPrograms = 16;
  using Cache = runtime::BoundedCache<Jitted>;
  static constinit Lazy<Cache> cache;
  const auto& [kind, length, scale, paired] = transform;
  const std::string key = fmt::format("{} {} {} {} {}", static_cast<int>(kind.way),
                                      static_cast<int>(kind.real), length, scale, paired);
  const auto compiled = cache.get([] { return Cache(kKeptPrograms); }).get(key, [&] {
    return std::make_shared<Jitted>(
        [transform](const Tensors& in) { return Tensors{transform(in[0])}; });
  });
  return (*compiled)({x}).front();
}

}  // namespace

Tensor transform(const Tensor& x, int axis, Kind kind, std::int64_t length, double scale) {
  Shape shape = x.shape();
  const std::int64_t after =
      std::reduce(shape.begin() + axis + 1, shape.end(), std::int64_t{1}, std::multiplies());
  shape[axis] = kind.real == Real::Input ? length / 2 + 1 : length;
  const DType dtype = complex_type(x.dtype());
  if (x.size() == 0)
    return empty(shape, kind.real == Real::Result ? real_type(dtype) : dtype, x.device());
  const auto map = [forwards = Transform{kind, length, scale}](const Tensor& input,
                                                               bool is_transposed) {
    return run_compiled(is_transposed ? forwards.transposed() : forwards, input);
  };
  const Tensor input = x.astype(kind.real == Real::Input ? real_type(dtype) : dtype);
  return apply_linear(map, input.reshape({-1, x.size(axis), after})).reshape(shape);
}

}  // namespace ricci::fft
