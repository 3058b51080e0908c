// Names, subscripts and ranges. The tensors are listed in examples.hpp.
#include "formula/examples.hpp"

namespace ricci::test {
namespace {

EXAMPLES_ON_EVERY_DEVICE(Subscripts);

TEST_P(Subscripts, NamesAreScalarsThenConstantsThenIndices) {
  expect({
      {"y[i] := n * i + r + $s (i in 0:2)", F32, {2}, {2.5, 4.5}},
      {"y[x] := x[x] * x", F32, {4}, {0, 2, 6, 12}},
      {"pi := 3; y := pi + true", I64, {}, {4}},
      {"y := x[$n] + x[$r] + x[n + 1] + x[size(x, 0) - 1]", F32, {}, {14}},
      {"x[i] := x[i] + 1; x[i] := x[2i]", F32, {2}, {2, 4}},
      {"t[] := x[i]; y := t[] + t", F32, {}, {20}},
  });
  expect_refused({
      {"y := x[r]", {"$r"}},
      {"t := 1; y[t] := x[t]", {"$t"}},
      {"y[i] := x[i] * $i", {"no scalar named i"}},
      {"y[i] := n[i]", {"n is a number"}},
      {"y[i] := x(i)", {"square brackets"}},
      {"y := 2 * x", {"x is also a tensor of rank 1"}},
      {"y[i] := x[i] + _", {"_ has no meaning"}},
      {"y[i] += x[i]", {"no tensor named y"}},
  });
}

TEST_P(Subscripts, RangesComeInRoundsWhateverTheOrder) {
  expect({
      {"y[i] := o[a] * x[i+a]", F32, {2}, {14, 20}, {1}},
      {"y[i] := x[-i]", F32, {4}, {4, 3, 2, 1}, {-3}},
      {"y[i] := x[1 - 2i] + o[i+0]", F32, {2}, {5, 4}, {-1}},
      {"y[i] := x[2(i+1)]", F32, {2}, {1, 3}, {-1}},
      {"y[i] := x[r*i]", F32, {2}, {1, 3}},
      {"y[i] := i if m[i]", I64, {4}, {0, 0, 0, 3}},
      {"y[i] := 1 |> _ + w[i]", F32, {2}, {2, 11}},
      {"y[i] := x[i] + w[i] (i in 1:2)", F32, {1}, {12}, {1}},
      {"t := m[i]; y[j] := x[j] (j in 0:t)", F32, {2}, {1, 2}},
      {"y[i] := x[i] (i in 9:3)", F32, {0}, {}, {9}},
      {"y[i] := x[i+a] (a in 7:7)", F32, {4}, {0, 0, 0, 0}},
      {"y[i] := x[a+99] * x[k[a]+99] (i in 0:2, a in 0:0)", F32, {2}, {0, 0}},
  });
  expect_refused({
      {"y[i,j] := x[i+j] * x[i//2]", {"indices i and j have no range"}},
      {"y[i] := x[i] (i in 0:s)", {"must be an integer"}},
      {"y[i,j] := x[j] (i in 0:2, j in 0:i)", {"needs one range"}},
      {"y[i] := x[i] (i in 0:2, i in 0:3)", {"stated twice"}},
      {"y[i] := x[i] (i in axes(x, 1))", {"x has no axis 1"}},
      {"y[i] := x[i-1] if i > 0 (i in 0:4)", {"subscript -1", "pad(i-1)"}},
      {"y[i] := i < 3 ? x[i*i] : 0 (i in 0:4)", {"subscript 9", "0:4"}},
      {"y[i] := x[pad(i, 1)] (i in 0:6)", {"subscript 5", "-1:5 padded"}},
  });
}

TEST_P(Subscripts, BaseOneCountsAsJuliaDoes) {
  expect(
      {
          {"y[i] := i (i in 1:n)", I64, {2}, {1, 2}},
          {"y[j] := A[end, j] + size(A, 1) (j in axes(A, 2))", F32, {3}, {6, 7, 8}},
          {"y[i] := o[i] * i", F32, {3}, {0, 2, 6}, {-1}},
          {"y[k[i] + 1] := x[i]", F32, {3}, {2, 4, 4}},
          {"y[i] := x[mod(k[i])]", F32, {4}, {2, 4, 2, 1}},
          {"y[_, 3, i+_] := o[i]", F32, {1, 1, 3}, {1, 2, 3}, {0, 2, 0}},
      },
      1);
  expect_refused({{"y[i] := x[k[i]]", {"subscript 0", "axis 1 of x", "1:4"}},
                  {"y[k[i]] := 1", {"subscript 0", "below the start"}}},
                 1);
}

TEST_P(Subscripts, AnErrorGivesThePlaceTheFactsAndTheWayOut) {
  EXPECT_REFUSED(run("C[i,j] := A[i,p] * A[p,j]"),
                 "index p has two ranges\n"
                 "  C[i,j] := A[i,p] * A[p,j]\n"
                 "                ^      ^\n"
                 "  axis 1 of A is 0:3, and axis 0 of A is 0:2\n"
                 "  to use their overlap, write A[p+0,j]");
}

TEST_P(Subscripts, WrappersGiveAValueAnywhere) {
  expect({
      {"y[i+_] := o[reflect(i)] (i in -6:4)", F32, {10}, {2, 1, 2, 3, 2, 1, 2, 3, 2, 1}},
      {"y[i] := x[clamp(9i - 9)] + x[mod(-i)] (i in 0:3)", F32, {3}, {2, 5, 7}},
      {"t[_] := 7; y[i] := t[reflect(i)] (i in 0:3)", I64, {3}, {7, 7, 7}},
      {"y[i] := w[pad(i, 0, n)] pad=s", F32, {4}, {1, 10, 0.5, 0.5}},
      {"y[i] := E[0, pad(i)] (i in 0:2) pad=3", F32, {2}, {3, 3}},
      {"y[i] := A[pad(i), clamp(i+2)] (i in 1:3) pad=-1", F32, {2}, {6, -1}, {1}},
      {"y[i] := x[pad(c[i])] + x[clamp(k[pad(i+1)] - 1)]", F32, {4}, {1, 2, 1, 1}},
      {"(max) y[i] := c[pad(i+a)] (i in 3:5, a in 0:2) pad=-inf", I8, {2}, {5, -128}, {3}},
      {"y[i] := x[pad(4611686018427387904i)] (i in 0:2)", F32, {2}, {1, 0}},
  });
  expect_refused({
      {"y[i] := x[pad(i) + 1]", {"only outermost"}},
      {"y[i] := x[pad(i, -1)]", {"negative"}},
      {"y[mod(i)] := x[i]", {"a new tensor has none"}},
      {"y := E[0, clamp(0)]", {"empty"}},
      {"y[i] := u[pad(i, 1)] pad=0.5", {"cannot be padded"}},
  });
}

TEST_P(Subscripts, NeverWrap) {
  expect({
      {"y[i] := x[u[i] + u[i] - 2u[i] + i]", F32, {4}, {1, 2, 3, 4}},
      {"y := o[clamp(i64(z[2]))]", F32, {}, {3}},
      {"y := o[mod(i64(z[2]))]", F32, {}, {3}},
      {"y := o[reflect(i64(z[2]))] + o[pad(i64(z[2]))]", F32, {}, {1}},
  });
  expect({{"y := x[clamp(i64(-z[3]))]", F32, {}, {1}}}, 1);
  expect_refused({
      {"y[i] := x[4611686018427387904 * 4i]", {"overflows"}},
      {"y[i] := 1 (i in -9223372036854775807:9223372036854775807)", {"overflows"}},
      {"y := i * j (i in 0:2^40, j in 0:2^40)", {"overflows"}},
      {"y[i] := 1 (i in 0:2^62)", {"too large"}},
  });
}

TEST_P(Subscripts, ThatDependOnDataAreCheckedFirst) {
  expect({
      {"y[i] := x[k[k[i]]]", F32, {4}, {3, 3, 3, 1}},
      {"(argmax) y := c[i] |> x[_]", F32, {}, {2}},
      {"y := m[i] |> x[_]", F32, {}, {3}},
  });
  expect_refused({
      {"x[i] = x[k[k[i] + 2]]", {"subscript 4", "of k"}},
      {"x[c[i]] += 1 if m[i] && i > 0", {"outside axis 0 of x"}},
      {"w[i] = k[j] |> x[_]", {"subscript 5", "of x"}},
      {"y[i] := x[m[i]]", {"bool, not an integer"}},
  });
}

TEST_P(Subscripts, AnEllipsisIsTheSameThroughoutAStatement) {
  expect({
      {"y[j, ...] := A[..., j]", F32, {3, 2}, {1, 4, 2, 5, 3, 6}},
      {"y[...] := A[..., j] |> _ * w[...]", F32, {2}, {6, 150}},
      {"y[..., i] := r[...] * w[i]", F32, {2}, {2, 20}},
  });
  expect_refused({
      {"y[...] := A[...] * w[...]", {"different numbers of axes"}},
      {"y[...] := x[...] * w[...]", {"two ranges"}},
      {"y[...] := 1", {"nothing tells"}},
      {"y := A[..., ...]", {"twice"}},
      {"y[..., ...] := x[..., 0, 0]", {"rank 1"}},
      {"y[i,i,i,i,i,i,i,i,i,i,i,i,i,i,i,i,i] := 1 (i in 0:1)", {"limit of 16"}},
  });
}

}  // namespace
}  // namespace ricci::test
