// Linear algebra. Matrices lie in the last two axes, and the axes before those broadcast.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "ricci/export.hpp"
#include "ricci/tensor.hpp"

namespace ricci::linalg {

// Products and norms are formulas.

/// Of the elements in row-major order.
RICCI_API Tensor outer(const Tensor& a, const Tensor& b);
/// Sums over pairs of axes. The other axes of `a` come first, and then those of `b`.
RICCI_API Tensor tensordot(const Tensor& a, const Tensor& b, const std::vector<int>& axes_of_a,
                           const std::vector<int>& axes_of_b);
/// The sum of `conj(a) * b` along an axis.
RICCI_API Tensor vecdot(const Tensor& a, const Tensor& b, int axis = -1);
RICCI_API Tensor cross(const Tensor& a, const Tensor& b, int axis = -1);
RICCI_API Tensor kron(const Tensor& a, const Tensor& b);

/// An `ord` of 0 counts the elements that are not 0, and the infinities take the ends of their
/// sizes.
RICCI_API Tensor vector_norm(const Tensor& x, double ord = 2, const Axes& axes = {},
                             bool keepdims = false);
/// "fro", "nuc", or 1, 2 or infinity with either sign.
using MatrixNorm = std::variant<std::string, double>;
RICCI_API Tensor matrix_norm(const Tensor& x, const MatrixNorm& ord = "fro", bool keepdims = false);
/// The distance of each row of `a` from each row of `b`.
RICCI_API Tensor cdist(const Tensor& a, const Tensor& b, double p = 2);

// The rest is computed on the host, in 64 bits. A tensor on a GPU goes there and back.

struct Lu {
  /// The matrix is `p @ l @ u`.
  Tensor p;
  Tensor l;
  Tensor u;
};
RICCI_API Lu lu(const Tensor& a);

struct Qr {
  Tensor q;
  Tensor r;
};
/// A `complete` one has a square `q`.
RICCI_API Qr qr(const Tensor& a, bool complete = false);

/// It reads one triangle, and refuses a matrix that is not positive definite.
RICCI_API Tensor cholesky(const Tensor& a, bool upper = false);

struct Eigh {
  /// They ascend.
  Tensor values;
  /// One in each column.
  Tensor vectors;
};
/// Of a symmetric or Hermitian matrix, of which it reads one triangle.
RICCI_API Eigh eigh(const Tensor& a, bool upper = false);
RICCI_API Tensor eigvalsh(const Tensor& a, bool upper = false);

struct Svd {
  Tensor u;
  /// They descend.
  Tensor s;
  Tensor vh;
};
RICCI_API Svd svd(const Tensor& a, bool full_matrices = true);
RICCI_API Tensor svdvals(const Tensor& a);

/// The `x` of `a @ x == b`. A `b` with one axis is a column. A singular matrix is refused.
RICCI_API Tensor solve(const Tensor& a, const Tensor& b);
/// It reads one triangle, and with `unitriangular` takes the diagonal for ones.
RICCI_API Tensor solve_triangular(const Tensor& a, const Tensor& b, bool upper,
                                  bool unitriangular = false);
RICCI_API Tensor inv(const Tensor& a);
/// A negative power is one of the inverse.
RICCI_API Tensor matrix_power(const Tensor& a, std::int64_t n);

RICCI_API Tensor det(const Tensor& a);
struct Slogdet {
  Tensor sign;
  Tensor logabsdet;
};
RICCI_API Slogdet slogdet(const Tensor& a);

/// Singular values count as 0 up to the greater of `atol` and `rtol` times the greatest. The
/// default `rtol` is the longer side times the type's precision, or 0 if there is an `atol`.
struct Cutoff {
  std::optional<Tensor> rtol = {};
  std::optional<Tensor> atol = {};
};
RICCI_API Tensor pinv(const Tensor& a, const Cutoff& cutoff = {});
RICCI_API Tensor matrix_rank(const Tensor& a, const Cutoff& cutoff = {});

struct Lstsq {
  /// The least `x` among those that bring `a @ x` nearest to `b`.
  Tensor solution;
  /// The sum of the squared errors of each column.
  Tensor residuals;
  Tensor rank;
  Tensor singular_values;
};
/// `b` is a matrix too.
RICCI_API Lstsq lstsq(const Tensor& a, const Tensor& b, const Cutoff& cutoff = {});

}  // namespace ricci::linalg
