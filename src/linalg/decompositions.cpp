// The factorisations, each with the transpose of its derivative.
#include <algorithm>
#include <tuple>

#include "api/op_formula.hpp"
#include "linalg/host.hpp"
#include "ricci/arrange.hpp"
#include "ricci/linalg.hpp"
#include "ricci/ops.hpp"

namespace ricci::linalg {
namespace {

using Result = Job::Result;

std::int64_t shorter_side(const Tensor& a) { return std::min(a.size(-2), a.size(-1)); }
Tensor later_columns(const Tensor& a, std::int64_t first) { return a.slice(-1, {.start = first}); }
Tensor later_rows(const Tensor& a, std::int64_t first) { return a.slice(-2, {.start = first}); }
Tensor skew(const Tensor& x) { return x - adjoint(x); }
Tensor halved_diagonal(const Tensor& x) { return x - diag_embed(x.diagonal(0, -2, -1)) / 2.0; }

/// `b` times the inverse of the adjoint of the upper triangle `u`.
Tensor over_adjoint(const Tensor& b, const Tensor& u) {
  return adjoint(solve_triangular(u, adjoint(b), true));
}

/// Equal values do no harm as long as their vectors do not count.
Tensor over_gaps(const Tensor& x, const Tensor& values) {
  static constinit OpFormula formula(
      "grad", "y[..., i, j] := i == j ? 0 : times(x[..., i, j], 1 / (s[..., j] - s[..., i]))");
  return formula({{"x", x}, {"s", values}});
}

/// The cotangent of the first `count` of some orthonormal columns. The others stay perpendicular to
/// those, and turn no more than they must.
Tensor onto_first_columns(const Tensor& q, const Tensor& g, std::int64_t count) {
  if (q.size(-1) == count) return g;
  return first_columns(g, count) -
         matmul(later_columns(q, count),
                matmul(adjoint(later_columns(g, count)), first_columns(q, count)));
}

/// `x` without its parts along the orthonormal columns of `q`.
Tensor outside(const Tensor& q, const Tensor& x) { return x - matmul(q, matmul(adjoint(q), x)); }

Tensor permutation_of(const Tensor& order, DType dtype) {
  const Tensor rows = arange(order.size(-1), DType::I64, order.device());
  return (rows.unsqueeze(1) == order.unsqueeze(-2)).astype(dtype);
}

Tensor unit_lower(const Tensor& packed) {
  const Tensor left = first_columns(packed, shorter_side(packed));
  return tril(left, -1) + eye(left.size(-2), left.size(-1), 0, left.dtype(), left.device());
}

Tensors lu_pullback(const Tensors&, const Tensors& out, const Tensors& cotangents) {
  const auto& [packed, g] = std::tie(out[0], cotangents[0]);
  const std::int64_t k = shorter_side(packed);
  const Tensor square = first_rows(first_columns(packed, k), k);
  const Tensor lower = adjoint(unit_lower(square));
  const Tensor upper = triu(square);
  const Tensor own = first_rows(first_columns(g, k), k);
  // The parts beyond the square are solutions of triangular systems.
  const Tensor beside = solve_triangular(lower, later_columns(first_rows(g, k), k), true);
  const Tensor below = over_adjoint(later_rows(first_columns(g, k), k), upper);
  const Tensor of_lower =
      tril(own - matmul(beside, adjoint(later_columns(first_rows(packed, k), k))), -1);
  const Tensor of_upper =
      triu(own - matmul(adjoint(later_rows(first_columns(packed, k), k)), below));
  const Tensor middle = tril(matmul(lower, of_lower), -1) + triu(matmul(of_upper, adjoint(upper)));
  const Tensor corner = over_adjoint(solve_triangular(lower, middle, true), upper);
  const Tensor whole =
      packed.size(-2) > k ? concatenate({corner, below}, -2) : concatenate({corner, beside}, -1);
  return {matmul(permutation_of(out[1], packed.dtype()), whole)};
}

Tensors qr_pullback(const Tensors& in, const Tensors& out, const Tensors& g) {
  const std::int64_t k = shorter_side(in[0]);
  const Tensor q = first_columns(out[1], k);
  const Tensor r = first_rows(out[0], k);
  const Tensor of_q = onto_first_columns(out[1], g[1], k);
  const Tensor of_r = first_rows(g[0], k);
  const Tensor turn =
      halved_diagonal(tril(skew(matmul(adjoint(q), of_q) - matmul(of_r, adjoint(r)))));
  const Tensor left = over_adjoint(matmul(q, turn) + outside(q, of_q), first_columns(r, k));
  std::vector<PadWidth> widths(left.ndim());
  widths.back().after = r.size(-1) - k;
  return {matmul(q, of_r) + pad(left, widths)};
}

Tensors svd_pullback(const Tensors& in, const Tensors& out, const Tensors& g) {
  const std::int64_t k = shorter_side(in[0]);
  const Tensor& s = out[0];
  const Tensor u = first_columns(out[1], k);
  const Tensor& v = out[2];
  const Tensor of_u = onto_first_columns(out[1], g[1], k);
  const auto over_values = [&](const Tensor& x) {
    static constinit OpFormula formula("grad",
                                       "y[..., i, j] := times(x[..., i, j], 1 / s[..., j])");
    return formula({{"x", x}, {"s", s}});
  };
  const Tensor left = skew(matmul(adjoint(u), of_u));
  const Tensor right = skew(matmul(adjoint(v), g[2]));
  Tensor middle =
      over_gaps(left * s.unsqueeze(-2) + s.unsqueeze(-1) * right, s * s) + diag_embed(g[0]);
  if (is_complex(u.dtype()))
    middle = middle + over_values(diag_embed(left.diagonal(0, -2, -1))) / 2.0;
  Tensor before = matmul(u, middle);
  if (u.size(-2) > k) before = before + over_values(outside(u, of_u));
  return {matmul(before, adjoint(v))};
}

}  // namespace

Lu lu(const Tensor& a) {
  const Tensor x = as_matrices("lu", a);
  const Tensors out =
      run({"lu",
           RICCI_KERNELS(Elimination, lu),
           {{{x.size(-2), x.size(-1)}, Result::InPlace}, {{x.size(-2)}, Result::Position}}},
          {x}, lu_pullback);
  return {permutation_of(out[1], x.dtype()), unit_lower(out[0]),
          triu(first_rows(out[0], shorter_side(x)))};
}

Qr qr(const Tensor& a, bool complete) {
  const Tensor x = as_matrices("qr", a);
  const std::int64_t inner = complete ? x.size(-2) : shorter_side(x);
  const Tensors out = run({"qr",
                           RICCI_KERNELS(Spectra, qr),
                           {{{inner, x.size(-1)}}, {{x.size(-2), inner}, Result::Same, true}}},
                          {x}, qr_pullback);
  return {out[1], out[0]};
}

Tensor cholesky(const Tensor& a, bool upper) {
  const Tensor x = as_squares("cholesky", a);
  const auto pullback = [upper](const Tensors&, const Tensors& out, const Tensors& g) {
    const Tensor factor = adjoint(out[0]);
    const Tensor product = matmul(factor, g[0]);
    const Tensor middle = (tril(product) + adjoint(tril(product, -1))) / 2.0;
    const Tensor slope = over_adjoint(solve_triangular(factor, middle, true), factor);
    return Tensors{upper ? adjoint(slope) : slope};
  };
  const Tensor lower = run({"cholesky",
                            RICCI_KERNELS(Elimination, cholesky),
                            {{{x.size(-1), x.size(-1)}, Result::InPlace}},
                            "the matrix is not positive definite"},
                           {upper ? adjoint(x) : x}, pullback)[0];
  return upper ? adjoint(lower) : lower;
}

Eigh eigh(const Tensor& a, bool upper) {
  const Tensor x = as_squares("eigh", a);
  const auto pullback = [](const Tensors&, const Tensors& out, const Tensors& g) {
    const Tensor middle =
        over_gaps(skew(matmul(adjoint(out[1]), g[1])) / 2.0, out[0]) + diag_embed(g[0]);
    return Tensors{matmul(matmul(out[1], middle), adjoint(out[1]))};
  };
  const Tensors out = run({"eigh",
                           RICCI_KERNELS(Spectra, eigh),
                           {{{x.size(-1)}, Result::Real}, {{x.size(-1), x.size(-1)}}}},
                          {upper ? adjoint(x) : x}, pullback);
  return {out[0], out[1]};
}

Svd svd(const Tensor& a, bool full_matrices) {
  const Tensor x = as_matrices("svd", a);
  const bool is_wide = x.size(-2) < x.size(-1);
  const auto [k, m] = std::minmax({x.size(-2), x.size(-1)});
  const Tensors out =
      run({"svd",
           RICCI_KERNELS(Spectra, svd),
           {{{k}, Result::Real}, {{m, full_matrices ? m : k}, Result::Same, true}, {{k, k}}}},
          {is_wide ? adjoint(x) : x}, svd_pullback);
  return {out[is_wide ? 2 : 1], out[0], adjoint(out[is_wide ? 1 : 2]).contiguous()};
}

// Only a gradient needs the vectors.

Tensor eigvalsh(const Tensor& a, bool upper) {
  const Tensor x = as_squares("eigvalsh", a);
  if (is_traced(x)) return eigh(x, upper).values;
  return run({"eigvalsh", RICCI_KERNELS(Spectra, eigh), {{{x.size(-1)}, Result::Real}}},
             {upper ? adjoint(x) : x}, nullptr)[0];
}

Tensor svdvals(const Tensor& a) {
  const Tensor x = as_matrices("svdvals", a);
  if (is_traced(x)) return svd(x, false).s;
  return run({"svdvals", RICCI_KERNELS(Spectra, svd), {{{shorter_side(x)}, Result::Real}}},
             {x.size(-2) < x.size(-1) ? x.transpose(-2, -1) : x}, nullptr)[0];
}

}  // namespace ricci::linalg
