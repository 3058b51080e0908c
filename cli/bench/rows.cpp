#include "bench/rows.hpp"

#include <algorithm>
#include <cstdint>
#include <iterator>

namespace ricci::cli {
namespace {

using Size = std::int64_t;

constexpr Size kExp = 20;

Row matmul(const char* name, Size m, Size k, Size n,
           const char* text = "C[i,j] := A[i,k] * B[k,j]") {
  return {name, text, {{"A", {m, k}}, {"B", {k, n}}}, product({2, m, k, n})};
}

Row qk_slices(Size b, Size t, Size h, Size d) {
  return {"qk-slices",
          "S[b,h,i,j] := X[b,i,0,h,d] * X[b,j,1,h,d]",
          {{"X", {b, t, 3, h, d}}},
          product({2, b, h, t, t, d})};
}

Row batched(Size b, Size n) {
  return {"batched-8x8",
          "C[b,i,j] := A[b,i,k] * B[b,k,j]",
          {{"A", {b, n, n}}, {"B", {b, n, n}}},
          product({2, b, n, n, n})};
}

Row stencil(Size n, Size k) {
  return {"stencil",
          "M[x,y] := N[x+i, y+j] * K[i,j]",
          {{"N", {n, n}}, {"K", {k, k}}},
          product({2, n - k + 1, n - k + 1, k, k})};
}

Row causal_convolution(Size n, Size taps) {
  return {"causal-conv",
          "y[i] := u[pad(i-a, size(v,0)-1, 0)] * v[a]",
          {{"u", {n}}, {"v", {taps}}},
          product({2, n, taps})};
}

Row distances(Size n, Size d) {
  return {"l1-distances",
          "D[i,j] := abs(X[i,d] - Y[j,d])",
          {{"X", {n, d}}, {"Y", {n, d}}},
          product({3, n, n, d})};
}

Row gaussian_sum(Size n, Size d) {
  return {"gaussian-sum",
          "r[i,j] := (x[i,d] - y[j,d])^2; a[i] := exp(-r[i,j]) * b[j]",
          {{"x", {n, d}}, {"y", {n, d}}, {"b", {n}}},
          product({n, n, 3 * d + kExp + 2})};
}

Row add_transpose(Size n) {
  return {"add-transpose", "B[i,j] := A[i,j] + A[j,i]", {{"A", {n, n}}}, product({n, n})};
}

Row tanh_sigmoid(Size n) {
  return {"tanh-sigmoid",
          "y[i] := tanh(a * x[i] + b) * sigmoid(x[i])",
          {{"x", {n}}},
          product({n, 2 * kExp + 8}),
          {{"a", 1.5}, {"b", 0.25}}};
}

Row softmax(Size m, Size n) {
  return {
      "softmax",
      "(max) m[i] := x[i,j]; e[i,j] := exp(x[i,j] - m[i]); s[i] := e[i,j]; p[i,j] := e[i,j] / s[i]",
      {{"x", {m, n}}},
      product({m, n, kExp + 4})};
}

Row layer_norm(Size m, Size n) {
  return {"layer-norm",
          "(mean) m[i] := x[i,j]; (mean) v[i] := (x[i,j] - m[i])^2\n"
          "y[i,j] := (x[i,j] - m[i]) * rsqrt(v[i] + eps) * g[j] + b[j]",
          {{"x", {m, n}}, {"g", {n}}, {"b", {n}}},
          product({m, n, 8}),
          {{"eps", 1e-5}}};
}

}  // namespace

double product(std::initializer_list<Size> factors) {
  double result = 1;
  for (const Size factor : factors) result *= static_cast<double>(factor);
  return result;
}

std::vector<Row> rows(bool are_small) {
  const auto size = [&](Size full, Size small = 64) { return are_small ? small : full; };
  std::vector<Row> all = {
      matmul("matmul-1024", size(1024), size(1024), size(1024)),
      matmul("matmul-small", size(128, 16), size(800, 100), size(500, 60)),
      qk_slices(size(16, 2), size(128, 32), size(8, 2), 64),
      batched(size(4096), 8),
      stencil(size(2048), 7),
      causal_convolution(size(1 << 20, 2048), 64),
      matmul("min-plus", size(512), size(512), size(512), "(min) D[i,j] := A[i,k] + B[k,j]"),
      distances(size(1024), size(128, 32)),
      gaussian_sum(size(8192, 128), 3),
      add_transpose(size(4096, 128)),
      tanh_sigmoid(size(1 << 24, 4096)),
      softmax(size(4096, 32), size(1024, 128)),
      layer_norm(size(4096, 32), size(1024, 128)),
  };
  const auto add_gradients = [&](const char* name, const Shape& result) {
    Row row = *std::ranges::find(all, name, &Row::name);
    row.name += "-f+b";
    row.flops *= 3;
    row.cotangent_shape = result;
    all.push_back(row);
  };
  add_gradients("stencil", Shape(2, size(2048) - 6));
  add_gradients("causal-conv", {size(1 << 20, 2048)});
  add_gradients("l1-distances", Shape(2, size(1024)));
  add_gradients("layer-norm", {size(4096, 32), size(1024, 128)});
  std::ranges::move(network_rows(are_small), std::back_inserter(all));
  return all;
}

}  // namespace ricci::cli
