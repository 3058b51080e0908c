// Linear systems, inverses and determinants.
#include <algorithm>
#include <tuple>

#include "api/grad/custom.hpp"
#include "api/op_formula.hpp"
#include "core/check.hpp"
#include "core/layout.hpp"
#include "linalg/host.hpp"
#include "ops/checks.hpp"
#include "ops/floats.hpp"
#include "ricci/arrange.hpp"
#include "ricci/linalg.hpp"
#include "ricci/ops.hpp"

namespace ricci::linalg {
namespace {

using Result = Job::Result;

Tensor identity_like(const Tensor& a) { return eye(a.size(-1), {}, 0, a.dtype(), a.device()); }
Tensor per_matrix(const Tensor& numbers) { return numbers.unsqueeze(-1).unsqueeze(-1); }

/// Calls `solve_batch` on matrices of one type and batch.
template <typename Solve>
Tensor solve_system(std::string_view op, const Tensor& given, const Tensor& b,
                    const Solve& solve_batch) {
  require_same_device(op, {{"a", given}, {"b", b}});
  require_rank(op, {"b", b}, 1, kMaxRank, "(rows) or (..., rows, columns)");
  const DType dtype = ops::inexact_type(promote(given.dtype(), b.dtype()));
  const Tensor a = as_squares(op, given.astype(dtype));
  const int rows = b.ndim() == 1 ? 0 : -2;
  require_same_size(op, {"a", a, -1}, {"b", b, rows});
  if (a.ndim() == 2 || b.ndim() == 1) {
    // One factorisation serves all columns.
    const Tensor all = moveaxis(b.astype(dtype), {rows}, {0});
    const Tensor columns = with_batch(flatten(all.unsqueeze(-1), 1), batch_of(a));
    const Tensor x = solve_batch(a, columns);
    return b.ndim() == 1 ? x.squeeze(-1) : moveaxis(x.reshape(all.shape()), {0}, {rows});
  }
  const Shape batch = broadcast_shapes({batch_of(a), batch_of(b)});
  return solve_batch(with_batch(a, batch), with_batch(b.astype(dtype), batch));
}

Tensor solve_as(std::string_view op, const Tensor& a, const Tensor& b) {
  const auto pullback = [op](const Tensors& in, const Tensors& out, const Tensors& g) {
    const Tensor slope = solve_as(op, adjoint(in[0]), g[0]);
    return Tensors{-matmul(slope, adjoint(out[0])), slope};
  };
  return solve_system(op, a, b, [&](const Tensor& left, const Tensor& right) {
    return run({op,
                RICCI_KERNELS(Elimination, solve),
                {{{right.size(-2), right.size(-1)}, Result::InPlace}},
                "the matrix is singular"},
               {left, right}, pullback)[0];
  });
}

Tensor inverse_as(std::string_view op, const Tensor& a) {
  const Tensor squares = as_squares(op, a);
  return solve_as(op, squares, identity_like(squares));
}

Tensor cofactors(const Tensor& a) {
  const auto pullback = [](const Tensors& in, const Tensors& out, const Tensors& g) {
    const Tensor inverse = inverse_as("det", in[0]).transpose(-2, -1);
    return Tensors{conjugate(sum(conjugate(g[0]) * out[0], {-2, -1}, true) * inverse -
                             matmul(matmul(inverse, adjoint(g[0])), out[0]))};
  };
  return run({"det", RICCI_KERNELS(Elimination, cofactors), {{{a.size(-1), a.size(-1)}}}}, {a},
             pullback)[0];
}

Tensors determinant(std::string_view op, const Tensor& a, const Pullback& pullback) {
  return run({op,
              RICCI_KERNELS(Elimination, determinant),
              {{{}, Result::Same, true}, {{}, Result::Same, true}, {{}, Result::Real}}},
             {as_squares(op, a)}, pullback);
}

Tensor threshold_for(const Tensor& a, const Tensor& values, const Cutoff& cutoff) {
  const double usual = ops::FloatFormat(a.dtype()).precision() *
                       static_cast<double>(std::max(a.size(-2), a.size(-1)));
  const Tensor greatest = values.slice(-1, {.stop = 1});
  const Tensor relative =
      cutoff.rtol ? cutoff.rtol->unsqueeze(-1) * greatest : (cutoff.atol ? 0 : usual) * greatest;
  return cutoff.atol ? maximum(relative, cutoff.atol->unsqueeze(-1)) : relative;
}

/// The right singular vectors, each over its value, or 0 where that does not pass the threshold.
Tensor over_values(const Tensor& vh, const Tensor& s, const Tensor& threshold) {
  return adjoint(vh) * where(s <= threshold, 0.0, 1.0 / s).unsqueeze(-2);
}

/// A square system with the same least squares as a tall one.
std::pair<Tensor, Tensor> shortened(const Tensor& a, const Tensor& b) {
  if (a.size(-2) < 2 * a.size(-1) || a.size() == 0 || batch_of(a) != batch_of(b)) return {a, b};
  const Tensor both = concatenate({a, b}, -1);
  const Tensor r = run({"lstsq", RICCI_KERNELS(Spectra, qr), {{{a.size(-1), both.size(-1)}}}},
                       {both}, nullptr)[0];
  return {first_columns(r, a.size(-1)), r.slice(-1, {.start = a.size(-1)})};
}

/// With few columns, a copy of the triangle in 64 bits would take longer than the substitution.
bool substitutes_as_it_lies(const Tensor& a, const Tensor& b) {
  constexpr std::int64_t kFewColumns = 16;
  constexpr std::int64_t kCachedRows = 256;
  return a.device() == Device() && is_float(a.dtype()) && !is_traced(a) && !is_traced(b) &&
         b.size() > 0 && b.size(-1) <= kFewColumns &&
         (a.size(-1) <= kCachedRows || std::abs(a.strides().back()) == 1);
}

Tensor substitute(std::string_view op, const Tensor& a, const Tensor& b, bool unitriangular) {
  return run_op(op,
                fmt::format("y[..., i, c] := f64(a[..., i, j]) * y[..., j, c] if j < i |> "
                            "(b[..., i, c] - _){}; x[..., i, c] := {}(y[..., i, c])",
                            unitriangular ? "" : " / a[..., i, i]", to_string(a.dtype())),
                {{"a", a}, {"b", b}});
}

}  // namespace

Tensor solve(const Tensor& a, const Tensor& b) { return solve_as("solve", a, b); }
Tensor inv(const Tensor& a) { return inverse_as("inv", a); }

Tensor solve_triangular(const Tensor& a, const Tensor& b, bool upper, bool unitriangular) {
  constexpr std::string_view op = "solve_triangular";
  const auto pullback = [](const Tensors& in, const Tensors& out, const Tensors& g) {
    const Tensor slope = solve_triangular(adjoint(in[0]), g[0], true);
    return Tensors{-tril(matmul(slope, adjoint(out[0]))), slope};
  };
  return solve_system(op, a, b, [&](Tensor left, Tensor right) {
    if (upper) std::tie(left, right) = std::pair(left.flip({-2, -1}), right.flip(-2));
    if (substitutes_as_it_lies(left, right)) {
      const Tensor x = substitute(op, left, right, unitriangular);
      return upper ? x.flip(-2).copy() : x;
    }
    if (unitriangular) left = tril(left, -1) + identity_like(left);
    const Tensor x = run({op,
                          RICCI_KERNELS(Elimination, solve_lower),
                          {{{right.size(-2), right.size(-1)}, Result::InPlace}}},
                         {left, right}, pullback)[0];
    return upper ? x.flip(-2).copy() : x;
  });
}

Tensor matrix_power(const Tensor& a, std::int64_t n) {
  as_squares("matrix_power", a);
  if (n == 0) return identity_like(a).broadcast_to(a.shape()).copy();
  if (n == 1) return a.copy();
  if (n < 0) {
    const Tensor inverse = inverse_as("matrix_power", a);
    return n == -1 ? inverse : matmul(matrix_power(inverse, -(n + 1)), inverse);
  }
  const Tensor half = n < 4 ? a : matrix_power(a, n / 2);
  return n % 2 == 0 ? matmul(half, half) : matmul(matmul(half, half), a);
}

Tensor det(const Tensor& a) {
  return determinant("det", a, [](const Tensors& in, const Tensors&, const Tensors& g) {
    return Tensors{per_matrix(g[0]) * conjugate(cofactors(in[0]))};
  })[0];
}

Slogdet slogdet(const Tensor& a) {
  const Tensors all =
      determinant("slogdet", a, [](const Tensors& in, const Tensors& out, const Tensors& g) {
        const Tensor slope =
            is_complex(in[0].dtype()) ? complex(g[2], imag(conj(out[1]) * g[1])) : g[2];
        return Tensors{per_matrix(slope) * adjoint(inverse_as("slogdet", in[0]))};
      });
  return {all[1], all[2]};
}

Tensor matrix_rank(const Tensor& a, const Cutoff& cutoff) {
  const Tensor matrices = stop_gradient(as_matrices("matrix_rank", a));
  const Tensor values = svdvals(matrices);
  return sum(values > threshold_for(matrices, values, cutoff), -1);
}

Tensor pinv(const Tensor& a, const Cutoff& cutoff) {
  // The slopes of the singular vectors have poles that this has not.
  const auto plain = [cutoff](const Tensors& in) {
    const auto [u, s, vh] = svd(in[0], false);
    return Tensors{matmul(over_values(vh, s, threshold_for(in[0], s, cutoff)), adjoint(u))};
  };
  const auto forward = [cutoff](const Tensors& in) {
    const Tensor inverse = pinv(in[0], cutoff);
    return OutputsAndResiduals{{inverse}, {in[0], inverse}};
  };
  const auto rule = [](const Tensors& kept, const Tensors& cotangents) {
    const auto& [matrix, inverse, g] = std::tie(kept[0], kept[1], cotangents[0]);
    const Tensor turned = adjoint(inverse);
    const Tensor left = matmul(adjoint(g), matmul(inverse, turned));
    const Tensor right = matmul(turned, matmul(inverse, adjoint(g)));
    return Tensors{left - matmul(matrix, matmul(inverse, left)) + right -
                   matmul(right, matmul(inverse, matrix)) - matmul(turned, matmul(g, turned))};
  };
  const Tensor matrices = as_matrices("pinv", a);
  // The rule's products are as wide as the matrix.
  if (matrices.size(-2) < matrices.size(-1)) return adjoint(pinv(adjoint(matrices), cutoff));
  return tape::call_with_rule(plain, forward, rule, {matrices})[0];
}

Lstsq lstsq(const Tensor& a, const Tensor& b, const Cutoff& cutoff) {
  constexpr std::string_view op = "lstsq";
  require_same_device(op, {{"a", a}, {"b", b}});
  require_rank(op, {"b", b}, 2, kMaxRank, "(..., rows, columns)");
  const DType dtype = ops::inexact_type(promote(a.dtype(), b.dtype()));
  const Tensor matrices = as_matrices(op, a.astype(dtype));
  require_same_size(op, {"a", a, -2}, {"b", b, -2});
  // Only `pinv` has a gradient at every rank.
  const bool needs_gradient = is_traced(a) || is_traced(b);
  const auto [left, right] =
      needs_gradient ? std::pair(matrices, b.astype(dtype)) : shortened(matrices, b.astype(dtype));
  const auto [u, s, vh] = svd(left, false);
  const Tensor threshold = threshold_for(matrices, s, cutoff);
  const Tensor x = needs_gradient
                       ? matmul(pinv(left, cutoff), right)
                       : matmul(over_values(vh, s, threshold), matmul(adjoint(u), right));
  return {x, sum(abs2(matmul(matrices, x) - b), -2), sum(s > threshold, -1), s};
}

}  // namespace ricci::linalg
