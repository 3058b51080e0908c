// Reducers, filters, finalisers and the four ways to write. The tensors are listed in examples.hpp.
#include <cmath>

#include "formula/examples.hpp"

namespace ricci::test {
namespace {

EXAMPLES_ON_EVERY_DEVICE(Reducers);

TEST_P(Reducers, GiveTheirIdentityWhereNoPointIsLeft) {
  expect({
      {"(*) y[i] := E[i,j]", F32, {2}, {1, 1}},
      {"(min) y[i] := E[i,j]", F32, {2}, {kInf, kInf}},
      {"(mean) y[i] := E[i,j]", F32, {2}, {kNan, kNan}},
      {"(logsumexp) y[i] := x[j] if j < i (i in 0:2)", F32, {2}, {-kInf, 1}},
      {"(&) y[i] := E[i,j] > 0", Bool, {2}, {1, 1}},
      {"(max) y[i] := E[i,j] > 0", Bool, {2}, {0, 0}},
      {"(max) y[i] := c[j] if j > 1 && j < i (i in 2:5)", I8, {3}, {-128, -1, 5}, {2}},
      {"(min) y[2i] := u[i] (i in 0:2)", U8, {3}, {200, 255, 100}},
      {"(min) y := u[i] if false |> f32", F32, {}, {255}},
      {"(*) y[i,i] := w[i]", F32, {2, 2}, {1, 1, 1, 10}},
      {"(mean) y[i] := x[i] if m[i]", F32, {4}, {1, kNan, kNan, 4}},
  });
}

TEST_P(Reducers, LetNanWinAndNeverOverflow) {
  expect({
      {"(min) y := z[i]", F32, {}, {kNan}},
      {"(argmin) y := z[i]", I64, {}, {1}},
      {"y := z[i] if i != 1", F32, {}, {kInf}},
      {"(logsumexp) y := z[i]", F32, {}, {kNan}},
      {"(logsumexp) y := z[2] * x[i]", F32, {}, {kInf}},
      {"(logsumexp) y := 1e30 * x[i]", F32, {}, {4e30}},
  });
}

TEST_P(Reducers, StoreALoneValueUnchanged) {
  for (const std::string reducer : {"+", "*", "max", "min", "mean", "logsumexp"}) {
    EXPECT_TRUE(std::signbit(run("(" + reducer + ") y := z[0]").item<double>())) << reducer;
  }
}

TEST_P(Reducers, FindTheFirstWinner) {
  expect({
      {"(argmax) y := k[i]", I64, {}, {0}},
      {"(argmax) y := !m[i]", I64, {}, {1}},
      {"(argmin) y := o[i] |> 10_", I64, {}, {-10}},
      {"(argmax) y := z[i] if i != 1", I64, {}, {2}},
      {"(argmax) y := x[i] if false (i in 1:4)", I64, {}, {-0x1p63}},
      {"(argmax) y := -inf * x[i] if i > 1", I64, {}, {2}},
  });
  expect_refused({
      {"(argmax) y := A[i,j]", {"exactly one", "i and j"}},
      {"(argmax) y[i] := x[i]", {"exactly one"}},
      {"(argmax) y[i+j] := A[i,j] * x[p]", {"cannot scatter"}},
      {"(sum) y := x[i]", {"no reducer named sum"}},
  });
}

TEST_P(Reducers, RefuseASumWhoseTermWouldRepeat) {
  expect({
      {"y := (x[i] - 1)", F32, {}, {6}},
      {"y := x[i] + 2(x[i] - 1)", F32, {}, {22}},
      {"(mean) y := x[i] - 1", F32, {}, {1.5}},
      {"y[k[i]] := x[i] + 1", F32, {3}, {3, 5, 6}},
  });
  expect_refused({
      {"y := x[i] - s", {"the term s lacks i", "|> _ - s", "brackets"}},
      {"y[i] := w[i] + w[i] if m[j]", {"lacks j"}},
  });
}

TEST_P(Reducers, AFinaliserReachesEveryNewElementAndEveryAddressedOne) {
  expect({
      {"y[i,2j] := A[i,j] |> _ + i (j in 0:2)", F32, {2, 3}, {1, 0, 2, 5, 1, 6}},
      {"y[i,2i] := w[i] |> _ + i", F32, {2, 3}, {1, 0, 0, 1, 1, 11}},
      {"y[i+_] := o[i] |> _ * i |> abs", F32, {3}, {1, 0, 3}},
      {"x[k[i]] = 1 |> 10_", F32, {4}, {10, 10, 20, 4}},
      {"x[i] -= x[i] if m[i] |> _ + 1", F32, {4}, {-1, 2, 3, -1}},
      {"w[i] += E[i,j] |> _ + 1", F32, {2}, {2, 11}},
  });
  expect_refused({
      {"y[i] := A[i,j] |> _ + j", {"cannot use j"}},
      {"y[i,i] := x[i] |> _ + i", {"cannot use i"}},
      {"y[i+1] := x[i] |> _ + i", {"cannot use i"}},
  });
}

TEST_P(Reducers, WritingInPlaceLeavesWhatNoPointAddresses) {
  expect({
      {"w[i] = E[i,j]", F32, {2}, {0, 0}},
      {"w[i+0] = E[i,j]", F32, {2}, {1, 10}},
      {"x[2i] = A[i,j] if j < i", F32, {4}, {1, 2, 4, 4}},
      {"(max) x[k[i]] = -x[i]", F32, {4}, {-2, -4, -1, 4}},
      {"(mean) x[k[i]] += x[i]", F32, {4}, {3, 6, 5, 4}},
      {"w[pad(k[i])] -= 1", F32, {2}, {0, 9}},
      {"w[clamp(i-1)] = x[i]", F32, {2}, {3, 7}},
      {"w[reflect(i)] = x[i]", F32, {2}, {4, 6}},
      {"x[end] = 0; x[$r] = x[3]", F32, {4}, {1, 2, 0, 0}},
  });
}

TEST_P(Reducers, EveryReadSeesTheValuesFromBefore) {
  expect({
      {"x[i] = x[i-1] + x[i]", F32, {4}, {1, 3, 5, 7}},
      {"x[i] = x[end-i]", F32, {4}, {4, 3, 2, 1}},
      {"x[i] = 1 |> _ * x[0] + x[i]", F32, {4}, {2, 3, 4, 5}},
      {"k[k[i]] += 1", I64, {4}, {3, 1, 4, 1}},
      {"m[i] = false if m[mod(i-1)]", Bool, {4}, {0, 0, 0, 1}},
      {"t[i] := x[i]; x[i] = 0; y[i] := t[i] + x[i]", F32, {4}, {1, 2, 3, 4}},
      {"r += 1; y[i] := i (i in 0:r)", I64, {3}, {0, 1, 2}},
  });
}

TEST_P(Reducers, SomeTensorsCannotBeWritten) {
  const Formula fill("y[i] = 1");
  EXPECT_REFUSED(fill({{"y", list({0}).broadcast_to({3})}}), "y ");
  expect_refused({
      {"k[i] += 0.0", {"i64(...)"}},
      {"(mean) k[i] = k[i]", {"i64(...)"}},
      {"x[i+_] = 1", {"only in the target of :="}},
      {"x[_] = 1", {"size 1"}},
      {"n += 1", {"n is a number"}},
  });
}

SUITE_ON(host_devices(), BorrowedTargets, Examples);

TEST_P(BorrowedTargets, MustBeWritableAndNotOverlapThemselves) {
  const Formula fill("y[i] = 1");
  float elements[] = {1, 2};
  EXPECT_REFUSED(fill({{"y", borrow(elements, F32, {2}, {.strides = Shape{0}, .device = device})}}),
                 "overlap");
  EXPECT_REFUSED(fill({{"y", borrow(elements, F32, {2}, {.read_only = true, .device = device})}}),
                 "read-only");
  EXPECT_THAT(elements, testing::ElementsAre(1, 2));
}

TEST_P(Reducers, TheCallerMayNameTheResults) {
  const char* text = "t := x[i]; y[i] := x[i] / t";
  const std::vector<Tensor> results =
      Formula(text, {.outputs = {"y", "t"}}).run({{"x", list({1, 3})}});
  EXPECT_THAT(results, testing::ElementsAre(Is(F32, {2}, {0.25, 0.75}), Is(F32, {}, {4})));
  EXPECT_REFUSED(Formula(text, {.outputs = {"x"}})({{"x", list({1})}}), "x", "target");
}

TEST_P(Reducers, ALongSumKeepsItsAccuracy) {
  const Tensor tenths = list({0.1}).broadcast_to({1 << 21, 2});
  for (const char* text : {"(mean) y[j] := x[i,j]", "y[j] := x[i,j] * x[i,j] |> _ * 10 / 2^21",
                           "y[(i * j) % 2 * 0 + j] := x[i,j] |> _ / 2^21"}) {
    EXPECT_THAT(Formula(text)({{"x", tenths}}), Is(F32, {2}, {0.1, 0.1}, 1e-5)) << text;
  }
}

}  // namespace
}  // namespace ricci::test
