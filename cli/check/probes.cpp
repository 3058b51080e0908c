#include "check/probes.hpp"

#include <array>
#include <utility>

#include "ricci/scans.hpp"

namespace ricci::cli {
namespace {

using enum DType;
using Probes = std::vector<Probe>;

constexpr const char* kMatmul = "C[i,j] := A[i,k] * B[k,j]";
constexpr const char* kSoftmax =
    "(max) m[i] := x[i,j]; e[i,j] := exp(x[i,j] - m[i]); s[i] := e[i,j]; p[i,j] := e[i,j] / s[i]";
constexpr const char* kLayerNorm =
    "(mean) m[i] := x[i,j]; (mean) v[i] := (x[i,j] - m[i])^2\n"
    "y[i,j] := (x[i,j] - m[i]) * rsqrt(v[i] + 1e-5) * g[j]";
constexpr const char* kAttention =
    "S[i,j] := Q[i,d] * K[j,d] |> (j <= i ? _ / 4 : -inf); (logsumexp) l[i] := S[i,j]\n"
    "O[i,e] := exp(S[i,j] - l[i]) * V[j,e]";

/// Sums of their products are exact in any order, so that one lost term shows.
Sample whole(std::string name, Shape shape, DType dtype = F32) {
  return {std::move(name), std::move(shape), dtype, -3, 4, true};
}

Sample subscripts(std::string name, Shape shape, double limit, DType dtype = I64) {
  return {std::move(name), std::move(shape), dtype, 0, limit};
}

// clang-format off
Probes formulas() {
  return {
      {"broadcast", "y[i,j] := a[i,j] * b[j] + c[i]", {{"a", {13, 37}}, {"b", {37}}, {"c", {13}}}},
      {"matmul", kMatmul, {{"A", {19, 45}}, {"B", {45, 23}}}},
      {"chain", "D[i,l] := A[i,j] * B[j,k] * C[k,l]", {{"A", {9, 14}}, {"B", {14, 11}}, {"C", {11, 5}}}},
      {"diagonal", "y[i,i] := A[i,i] * A[j,j]", {{"A", {11, 11}}}},
      {"shift", "y[i+_] := u[i+a] * v[end-a]", {{"u", {101}}, {"v", {7}}}},
      {"base-one", "M[x+_,y+_] := N[x+i,y+j] * K[i,j]", {{"N", {21, 35}}, {"K", {3, 5}}}, Slack::Terms, 1},
      {"edges", "y[i,j] := x[clamp(i+a-1), reflect(j-a)] * x[mod(i-9), pad(2j+a)] (i in 0:15, j in 0:20, a in 0:3)", {{"x", {13, 17}}}},
      {"transposed-convolution", "y[2i+a,o] := x[i,c] * w[a,c,o]", {{"x", {23, 5}}, {"w", {5, 5, 3}}}},
      {"filter", "y[i] := A[i,j] * x[j] if j <= i", {{"A", {35, 35}}, {"x", {35}}}},
      {"empty", "y[i] := A[i,j] |> _ + x[i]", {{"A", {5, 0}}, {"x", {5}}}},
      {"in-place", "x[i] += x[end-i] * w[i]", {{"x", {301}}, {"w", {301}}}},
      {"gather", "y[n,d] := E[k[n],d]", {{"E", {11, 6}}, subscripts("k", {50}, 11, I32)}},
      {"scatter", "H[k[n]] += w[n] * w[n]", {{"H", {11}}, subscripts("k", {500}, 11), {"w", {500}}}},
      {.name = "stray-subscript", .text = "y[n] := x[k[n]]", .samples = {{"x", {10}}, {"k", {1}, I64, 10, 11}}, .is_refused = true},
      {"product", "(*) y[i] := x[i,j]", {{"x", {9, 7}, F32, 0.5, 2}}, Slack::Values},
      {"max-pool", "(max) y[i,j] := x[2i+a, 2j+b] (a in 0:3, b in 0:3)", {{"x", {21, 19}}}, Slack::Values},
      {"argmin", "(argmin) y[j] := x[i,j]", {whole("x", {70, 9})}},
      {"any", "(|) y[i] := x[i,j] > 0.97", {{"x", {33, 40}}}},
      {"logsumexp", "(logsumexp) y[i] := 3x[i,j]", {{"x", {7, 90}}}, Slack::Values},
      {"softmax", kSoftmax, {{"x", {7, 45}}}, Slack::Values},
  };
}

/// Large enough for tiles, halos, shared reductions and parallel scatters, and odd.
Probes large_formulas() {
  return {
      {"matmul", kMatmul, {whole("A", {259, 67}), whole("B", {67, 197})}, Slack::None},
      {"deep-matmul", kMatmul, {{"A", {9, 10007}}, {"B", {10007, 11}}}},
      {"half-matmul", kMatmul, {whole("A", {131, 67}, F16), whole("B", {67, 97}, F16)}, Slack::None},
      {"batched", "C[b,i,j] := A[b,i,k] * B[b,k,j]", {whole("A", {1031, 7, 9}), whole("B", {1031, 9, 7})}, Slack::None},
      {"min-plus", "(min) D[i,j] := A[i,k] + B[k,j]", {{"A", {131, 67}}, {"B", {67, 149}}}, Slack::Values},
      {"distances", "D[i,j] := abs(X[i,d] - Y[j,d])", {whole("X", {193, 37}), whole("Y", {131, 37})}, Slack::None},
      {"nearest", "D[i,j] := abs(X[i,d] - Y[j,d]); (argmin) k[i] := D[i,j]", {subscripts("X", {131, 19}, 256, U8), subscripts("Y", {517, 19}, 256, U8)}},
      {"stencil", "M[x,y] := N[x+i, y+j] * K[i,j]", {whole("N", {203, 267}), whole("K", {7, 7})}, Slack::None},
      {"causal-convolution", "y[i] := u[pad(i-a, 62, 0)] * v[a]", {whole("u", {20011}), whole("v", {63})}, Slack::None},
      {"transpose", "B[i,j] := A[i,j] + A[j,i]", {whole("A", {523, 523})}, Slack::None},
      {"sum", "s := x[i] * y[i]", {whole("x", {1000003}), whole("y", {1000003})}, Slack::None},
      {"column-sums", "s[j] := x[i,j]", {whole("x", {100003, 5})}, Slack::None},
      {"argmax", "(argmax) k := x[i]", {{"x", {300007}}}},
      {"histogram", "H[k[n]] += w[n]", {whole("H", {53}), subscripts("k", {300007}, 53, I32), whole("w", {300007})}, Slack::None},
      {"sparse-scatter", "H[k[n],d] += w[n,d]", {{"H", {20011, 3}}, subscripts("k", {30011}, 20011), {"w", {30011, 3}}}},
      {"softmax", kSoftmax, {{"x", {67, 1031}}}, Slack::Values},
      {"layer-norm", kLayerNorm, {{"x", {131, 517}}, {"g", {517}}}, Slack::Values},
      {"attention", kAttention, {{"Q", {131, 19}}, {"K", {131, 19}}, {"V", {131, 21}}}, Slack::Values},
  };
}

Probes scans_and_sorts() {
  const auto of = [](std::string name, std::string text, Sample x, Slack slack, decltype(Probe::op) op) {
    return Probe{.name = std::move(name), .text = std::move(text), .samples = {std::move(x)}, .slack = slack, .op = op};
  };
  using X = const Tensor&;
  return {
      of("cumsum", "cumsum(x, 1)", whole("x", {37, 45}), Slack::None, [](X x) { return cumsum(x, 1); }),
      of("long-cumsum", "cumsum(x, 0)", whole("x", {300007}), Slack::None, [](X x) { return cumsum(x, 0); }),
      of("column-cumsum", "cumsum(x, 1)", whole("x", {3, 211, 37}, I16), Slack::None, [](X x) { return cumsum(x, 1); }),
      of("cumprod", "cumprod(x, 1)", {"x", {9, 23}}, Slack::Values, [](X x) { return cumprod(x, 1); }),
      of("logcumsumexp", "logcumsumexp(x, 0)", {"x", {70, 9}, F32, -3, 3}, Slack::Values, [](X x) { return logcumsumexp(x, 0); }),
      of("sort", "sort(x).values", whole("x", {37, 45}), Slack::None, [](X x) { return sort(x).values; }),
      of("long-argsort", "argsort(x, 0, true)", {"x", {100003}}, Slack::None, [](X x) { return argsort(x, 0, true); }),
      of("topk", "topk(x, 5, 0).indices", subscripts("x", {5003, 3}, 999), Slack::None, [](X x) { return topk(x, 5, 0).indices; }),
  };
}

Probes draws() {
  constexpr std::int64_t kSeed = -0x123456789ABCDEF;
  return {
      {.name = "uniform", .text = "y[i,j] := uniform(key) + x[i,j]", .samples = {whole("x", {37, 53})}, .slack = Slack::None, .seed = kSeed},
      {.name = "normal", .text = "y[i] := x[i] * normal(key)", .samples = {{"x", {9999}}}, .slack = Slack::Values, .seed = kSeed},
      {"device-key", "y[i] := philox(key, n[i])", {subscripts("key", {}, 0x1p62), {"n", {999}, I64, -0x1p62, 0x1p62}}},
      {.name = "dropout", .text = "d[i,k] := uniform(key) < 0.25 ? 0 : A[i,k]; C[i,j] := d[i,k] * B[k,j]", .samples = {whole("A", {67, 45}), whole("B", {45, 71})}, .slack = Slack::None, .seed = kSeed},
      {.name = "finaliser", .text = "h[b,j] := v[b,i] * W[i,j] |> 64uniform(key) < _", .samples = {whole("v", {67, 45}), whole("W", {45, 71})}, .seed = kSeed},
  };
}
// clang-format on

Probes types() {
  Probes all;
  for (const DType dtype : {Bool, U8, U16, U32, I8, I16, I32, I64, F16, BF16, F32, F64}) {
    const std::string name(to_string(dtype));
    const double high = dtype == Bool ? 2 : is_float(dtype) ? 1 : 100;
    const double low = dtype == Bool || is_unsigned(dtype) ? 0 : -high;
    const Sample a = {"a", {19, 21}, dtype, low, high};
    const Sample b = {"b", {21}, dtype, low, high};
    all.push_back({name + "-product", "y[i] := a[i,j] * b[j]", {a, b}});
    all.push_back({.name = name + "-cast",
                   .text = "y[i] := " + name + "(x[i] * x[i] * x[i])",
                   .samples = {{"x", {999}, F32, -50, 50}},
                   .slack = Slack::None,
                   .has_gradients = false,
                   .has_views = false,
                   .has_oddities = true});
    if (!is_integer(dtype)) continue;
    all.push_back({.name = name + "-division",
                   .text = "y[i,j] := a[i,j] // b[j] + 3(a[i,j] % b[j]) + bitxor(a[i,j], b[j])",
                   .samples = {a, b},
                   .has_views = false});
  }
  return all;
}

Probes functions() {
  struct Domain {
    double low;
    double high;
    std::vector<std::string> names;
  };
  const std::array<Domain, 3> domains = {{
      {-4, 4, {"abs", "sign", "floor", "round",   "exp",      "exp2", "expm1",
               "sin", "cos",  "atan",  "sinh",    "cosh",     "tanh", "asinh",
               "erf", "erfc", "relu",  "sigmoid", "softplus", "gelu", "silu"}},
      {1.1, 50, {"sqrt", "rsqrt", "cbrt", "log", "log2", "log10", "log1p", "acosh", "erfcx"}},
      {-0.9, 0.9, {"tan", "asin", "acos", "atanh", "erfinv"}},
  }};
  Probes all;
  const auto add = [&](const std::string& name, const std::string& body, double low, double high) {
    Probe probe = {name, "y[i] := " + body, {{"x", {999}, F32, low, high}}, Slack::Values};
    probe.has_views = false;
    all.push_back(probe);
    probe.name += "-oddities";
    probe.has_gradients = false;
    probe.has_oddities = true;
    all.push_back(probe);
  };
  for (const auto& [low, high, names] : domains) {
    for (const std::string& name : names) add(name, name + "(x[i])", low, high);
  }
  for (const std::string name : {"atan2", "hypot", "max"})
    add(name, name + "(x[i], x[mod(i+1)])", -4, 4);
  add("divide", "x[i] / x[mod(i+1)]", 0.5, 4);
  add("power", "x[i] ^ x[mod(i+1)]", 0.5, 4);
  return all;
}

}  // namespace

std::vector<Probe> probes() {
  Probes all;
  for (const auto& [group, members] : {std::pair("formula", formulas()),
                                       {"type", types()},
                                       {"function", functions()},
                                       {"random", draws()},
                                       {"large", large_formulas()},
                                       {"row", scans_and_sorts()}}) {
    for (const Probe& probe : members) all.emplace_back(probe).name = group + ("/" + probe.name);
  }
  return all;
}

}  // namespace ricci::cli
