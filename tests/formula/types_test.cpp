// The types of expressions, and where values are rounded. The tensors are listed in examples.hpp.
#include "formula/examples.hpp"

namespace ricci::test {
namespace {

EXAMPLES_ON_EVERY_DEVICE(Types);

TEST_P(Types, TensorsPromoteEvenAtRankZero) {
  expect({
      {"y := u[0] + c[0]", I16, {}, {72}},
      {"y[i] := u[i] + r", I64, {4}, {202, 102, 9, 2}},
      {"y := k[0] * h[1]", F16, {}, {2}},
      {"y := bf16(1) + h[1]", F32, {}, {2}},
      {"y := m[0] + m[0]", I64, {}, {2}},
      {"y := m[0] * u[2]", U8, {}, {7}},
      {"y := max(m[0], m[1])", Bool, {}, {1}},
      {"y := u[2] / u[2] + sqrt(m[0])", F32, {}, {2}},
      {"(mean) y := k[i]", F32, {}, {1.25}},
      {"(*) y := u[i] (i in 0:2)", I64, {}, {20000}},
      {"y[i+j] := u[i] * m[j] (i in 0:1, j in 0:1)", I64, {1}, {200}},
      {"y[i,i] := m[i] (i in 0:2)", Bool, {2, 2}, {1, 0, 0, 0}},
  });
}

TEST_P(Types, WeakValuesTakeTheTypeThatTheyMeet) {
  expect({
      {"y[i] := u[i] + i + n + size(u, 0)", U8, {4}, {206, 107, 15, 9}},
      {"y := h[1] * sqrt(s + 3.5)", F16, {}, {2}},
      {"y := u[2] * s", F32, {}, {3.5}},
      {"y := m[0] + 1", I64, {}, {2}},
      {"y := m[0] ? 1 : 0.5", F32, {}, {1}},
      {"y := 0.1 + 0 * size(d, 0)", F64, {}, {0.1}},
      {"y := k[0] / 3 * size(d, 0)", F64, {}, {4.0 / 3}},
      {"y := d[0] == 0.1 && f32(d[0]) == 0.1", Bool, {}, {1}},
      {"t := 1; y := u[0] + t", I64, {}, {201}},
      {"y := k[0]^-1 + 2^(-2)", F32, {}, {0.75}},
      {"y := k[0]^n", I64, {}, {4}},
  });
}

TEST_P(Types, NarrowValuesAreRoundedOnlyAtACastAndWhereTheyAreKept) {
  expect({
      {"y := (u[0] + u[1]) // 2", U8, {}, {150}},
      {"y := u8(u[0] + u[1]) // 2", U8, {}, {22}},
      {"t := u[0] + u[1]; y := t // 2", U8, {}, {22}},
      {"y := u[0] + u[1] |> _ // 2", U8, {}, {150}},
      {"y := abs(c[0]) > 127 && u[3] > -1 && u[0] < 256", Bool, {}, {1}},
      {"(max) y := u[i] + 100", U8, {}, {44}},
      {"(argmax) y := u[i] + 100", I64, {}, {0}},
      {"y := h[0] + h[1] - h[0]", F16, {}, {1}},
      {"t := h[0] + h[1]; y := t - h[0]", F16, {}, {1}},
      {"t := f16(h[0] + h[1]); y := t - h[0]", F16, {}, {0}},
      {"y := h[i] |> _ - 2048", F16, {}, {3}},
      {"k[i] = u[i] + u[i]", I64, {4}, {400, 200, 14, 0}},
      {"u[0] += u[i]", U8, {4}, {251, 100, 7, 0}},
      {"x[0] = h[i]", F32, {4}, {2051, 2, 3, 4}},
  });
}

TEST_P(Types, CastsAndDivisionsHaveAValueEverywhere) {
  expect({
      {"y[i] := i8(z[i])", I8, {3}, {0, 0, 127}},
      {"y[i] := u16(-1.9 * x[i] + 4)", U16, {4}, {2, 0, 0, 0}},
      {"y[i] := bool(z[i])", Bool, {3}, {0, 1, 1}},
      {"y[i] := c[i] // k[i]", I64, {4}, {-64, 0, -1, 5}},
      {"y[i] := c[i] % -k[i]", I64, {4}, {0, 0, -1, 0}},
      {"y[i] := x[i] % -2.5 + x[i] // -2.5", F32, {4}, {-2.5, -1.5, -4, -3}},
      {"y[i] := round(x[i] - 0.5) + floor(k[i])", F32, {4}, {2, 2, 4, 5}},
      {"y[i] := 1 / clip(z[i], -1, 1)", F32, {3}, {-kInf, kNan, 1}},
      {"y[i] := (-z[i])^0.5", F32, {3}, {0, kNan, kInf}},
  });
  expect_refused({
      {"y[i] := bitand(x[i], 1)", {"takes integers"}},
      {"y[i] := atan2(x[i])", {"takes 2 operands"}},
      {"y := max(x[i])", {"(max)"}},
      {"y := sum(x[i])", {"is reduced"}},
      {"y[i] := sqtr(x[i])", {"did you mean sqrt?"}},
  });
}

}  // namespace
}  // namespace ricci::test
