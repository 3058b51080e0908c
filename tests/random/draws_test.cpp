// `uniform` and `normal` in formulas. Most tests compare with the same formula over stored draws.
#include "api/harness.hpp"

namespace ricci::test {
namespace {

using Arguments = std::vector<Argument>;

std::string replaced(std::string text, const std::string& old, const std::string& with) {
  return text.replace(text.find(old), old.size(), with);
}

class WithKey : public OnDevice {
 protected:
  /// What a target of this shape draws, as `reference` has it.
  Tensor draws(const Shape& shape) const {
    return random::uniform(key, shape, F32, 0.0, 1.0, "reference").to(device);
  }

  Tensor run(const std::string& text, Arguments arguments = {}, int base = 0) const {
    arguments.push_back({"key", key});
    return Formula(text, {.base = base, .device = device})(arguments);
  }

  /// Runs `text` with `element` of `U`, a tensor of draws, in the place of `uniform(key)`.
  Tensor run_stored(const std::string& text, const std::string& element, const Shape& shape,
                    Arguments arguments) const {
    arguments.push_back({"U", draws(shape)});
    return Formula(replaced(text, "uniform(key)", element))(arguments);
  }

  /// Small whole numbers, whose sums are exact in any order.
  Tensor whole(const Shape& shape) const {
    return random::randint(random::key(1), shape, -3, 4).astype(F32).to(device);
  }

  const Tensor key = random::key(-0x123456789ABCDEF);
};

SUITE_ON(tested_devices(), Draws, WithKey);

TEST_P(Draws, KeepTheirValuesForGood) {
  const Arguments zero = {{"key", random::key(0)}};
  const auto of_zero = [&](const char* text) { return Formula(text, {.device = device})(zero); };
  EXPECT_EQ(of_zero("y := philox(key, 0)").item<std::int64_t>(),
            static_cast<std::int64_t>(0xe169c58d6627e8d5));
  EXPECT_THAT(of_zero("y := uniform(key)"), Is(F32, {}, {0xe169c5 * 0x1p-24}));
  EXPECT_THAT(of_zero("y[i] := normal(key) (i in 0:3)"),
              Is(F32, {3}, {1.1775912, -0.3528749, -0.4692492}, 1e-6));
}

TEST_P(Draws, FollowTheRowMajorPositionOfTheTarget) {
  for (const Tensor& x : layouts_of(whole({5, 3, 19}))) {
    const Tensor plain = x.with_origin({0, 0, 0});
    EXPECT_THAT(run("y[...] := x[...] + uniform(key)", {{"x", x}}), Is(plain + draws({5, 3, 19})));
  }
  const Tensor x = whole({5, 19});
  EXPECT_THAT(run("y[j,i] := x[i,j] + uniform(key)", {{"x", x}}),
              Is(x.transpose() + draws({19, 5})));
  EXPECT_THAT(run("y[i,_,j] := uniform(key) (i in -2:2, j in 4:6)", {}, 1), Is(draws({5, 1, 3})));
  EXPECT_THAT(run("y[i,j] := uniform(key) (i in 0:0, j in 0:3)"), Is(F32, {0, 3}, {}));
}

TEST_P(Draws, GoByPositionInAViewThatIsWritten) {
  for (const Tensor& y : layouts_of(whole({4, 9}))) {
    EXPECT_THAT(run("y[i,j] = uniform(key)", {{"y", y}}), Is(draws({4, 9})));
  }
}

TEST_P(Draws, BelongToTheElementWhereOnlyAPartIsWritten) {
  const Tensor order = list({6, 0, 3}, I32);
  for (const std::string subscript : {"i + 1", "2i", "end - i", "mod(i - 1)", "clamp(9i - 1)",
                                      "reflect(i + 6)", "pad(3i + 1)", "order[i]"}) {
    SCOPED_TRACE(subscript);
    const auto written = [&](const std::string& value) {
      Arguments arguments = {{"y", zeros({2, 7}, F32, device)}, {"order", order}};
      return run(
          "(max) y[1, " + subscript + "] = " + value + " if order[i] >= 0 && uniform(key) >= 0",
          arguments);
    };
    EXPECT_THAT(written("uniform(key)"), Is(written("1") * draws({2, 7})));
  }
}

TEST_P(Draws, AreTheSameTwiceAndDifferByKey) {
  EXPECT_THAT(run("a[i] := uniform(key) (i in 0:3); b[i] := a[i] - uniform(key)"),
              Is(F32, {3}, {0, 0, 0}));
  const Tensor other = random::split(key).index({1});
  EXPECT_THAT(run("y[i] := uniform(key) == uniform(other) (i in 0:3)", {{"other", other}}),
              Is(Bool, {3}, {0, 0, 0}));
}

TEST_P(Draws, HaveTheDefaultFloat) {
  EXPECT_EQ(run("y[i] := x[i] + normal(key)", {{"x", list({1}, F16)}}).dtype(), F32);
  if (!has_f64) return;
  const Tensor y = run("y[i] := uniform(key) if x[i] >= 0", {{"x", iota({9}, F64)}});
  EXPECT_THAT(floor(y * 0x1p24) * 0x1p-24, Is(draws({9}).astype(F64)));
  EXPECT_FALSE(all(equal(y, draws({9}))).item<bool>());
}

TEST_P(Draws, SurviveInliningAndFusion) {
  const Arguments arguments = {{"A", whole({37, 70})}, {"B", whole({70, 29})}};
  const std::string drop = "d[i,k] := uniform(key) < 0.3 ? 0 : A[i,k]; ";
  for (const std::string& text :
       {drop + "C[i,j] := d[i,k] * B[k,j]", drop + "C[k] := d[i,k] * B[k,0]",
        drop + "C[i,k] := d[2i+a, end-k] * B[a,0] (a in 0:3)",
        drop + "C[i,k] := d[pad(i-1), mod(k+5)] * d[i,k] * B[k,0]"}) {
    EXPECT_THAT(run(text, arguments), Is(run_stored(text, "U[i,k]", {37, 70}, arguments))) << text;
  }
}

TEST_P(Draws, StandInAFinaliser) {
  for (const std::int64_t terms : {0, 3, 70, 5003}) {
    const Arguments arguments = {{"v", whole({13, terms})}, {"W", whole({terms, 29})}};
    const std::string text = "h[b,j] := v[b,i] * W[i,j] |> _ + floor(64uniform(key))";
    EXPECT_THAT(run(text, arguments), Is(run_stored(text, "U[b,j]", {13, 29}, arguments))) << terms;
  }
}

TEST_P(Draws, ReachEveryElementInTheFinaliserOfAScatter) {
  const Arguments arguments = {{"n", list({4, 1, 4}, I32)}, {"x", whole({2, 3})}};
  const auto plain = [&](const char* text) { return Formula(text)(arguments); };
  EXPECT_THAT(run("H[b, n[i]] := x[b,i] |> _ + b + uniform(key)", arguments),
              Is(plain("H[b, n[i]] := x[b,i] |> _ + b") + draws({2, 5})));
  EXPECT_THAT(run("(argmax) H[2b] := x[b,i] * n[i] |> _ + uniform(key)", arguments),
              Is(plain("(argmax) H[2b] := x[b,i] * n[i]") + draws({3})));
  EXPECT_THAT(run("H[b,b] := x[b,i] * n[i] |> _ + uniform(key)", arguments),
              Is(plain("H[b,b] := x[b,i] * n[i]") + draws({2, 2})));
}

TEST_P(Draws, ReachOnlyTheAddressedElementsOfAnExistingTarget) {
  const Tensor y = run("y[n[i]] += 1 if i > 0 |> _ * uniform(key)",
                       {{"y", ones({5}, F32, device)}, {"n", list({0, 4, 1, 4}, I32)}});
  EXPECT_THAT(y, Is(list({0, 1, 0, 0, 2}) * draws({5}) + 1));
}

TEST_P(Draws, ChooseSubscripts) {
  const Tensor x = iota({8}) * 3;
  EXPECT_THAT(run("y[i] := x[i64(8uniform(key))] (i in 0:20)", {{"x", x}}),
              Is(floor(draws({20}) * 8) * 3));
  EXPECT_REFUSED(run("y[i] := x[i64(80uniform(key))] (i in 0:20)", {{"x", x}}),
                 "outside axis 0 of x");
}

TEST_P(Draws, CountPositionsBeyond32Bits) {
  // Only the last row of the large target is ever computed.
  if (device == Device("reference")) GTEST_SKIP() << "it would store the target";
  const Tensor y = run("t[i,j] := uniform(key) (i in 0:3000000000, j in 0:5); y[j] := t[end,j]");
  const Formula expected(
      "y[j] := bitand(shr(philox(key, 5 * 2999999999 + j), 40), 2^24 - 1) / 2^24 (j in 0:5)",
      {.device = "reference"});
  EXPECT_THAT(y, Is(expected({{"key", key}})));
}

TEST_P(Draws, DoNotDependOnTheThreads) {
  const int before = num_threads();
  for (const int threads : {1, 3}) {
    set_num_threads(threads);
    EXPECT_TRUE(
        all(equal(run("y[i,j] := uniform(key) (i in 0:101, j in 0:203)"), draws({101, 203})))
            .item<bool>());
  }
  set_num_threads(before);
}

TEST_P(Draws, AreSeenAgainByTheBackwardPass) {
  const Tensor x = whole({9, 21});
  struct Case {
    std::string text;
    std::string element;
    Shape shape;
  };
  for (const Case& each : std::vector<Case>{
           {"d[i,j] := uniform(key) < 0.5 ? x[i,j] : 0; y[i,k] := d[i,j] * x[k,j]",
            "U[i,j]",
            {9, 21}},
           {"y[i,j] := x[2i+1, end-j]^2 * floor(8uniform(key))", "U[i,j]", {4, 21}},
           {"y[i,j] := x[i+a, j] (a in 0:3); z[j] := y[i,j] |> _^2 * floor(8uniform(key))",
            "U[j]",
            {21}},
           {"y[2i, j] := x[i,j]^2 * floor(8uniform(key))", "U[2i+0,j]", {17, 21}}}) {
    const auto gradient = [&](const std::function<Tensor(const Arguments&)>& f) {
      return grad([&](const Tensors& in) { return sum(f({{"x", in[0]}})); })({x})[0];
    };
    EXPECT_THAT(gradient([&](const Arguments& in) { return run(each.text, in); }),
                Is(gradient([&](const Arguments& in) {
                  return run_stored(each.text, each.element, each.shape, in);
                })))
        << each.text;
  }
}

TEST_P(Draws, AreTheSameInAPrintedGradient) {
  const Tensor x = whole({11});
  const Formula formula("y[i] := x[i+2] * uniform(key)");
  for (const Tensor& given : {key, key.to(device)}) {
    const Formula printed(formula.explain({{"x", x}, {"key", given}}, {"x"}));
    const Tensor dy = ones({11}, F32, device).with_origin({-2});
    EXPECT_THAT(printed({{"key", given}, {"dy", dy}}), Is(draws({11})));
  }
}

TEST_P(Draws, LeaveTheirNamesFreeForTensorsAndIndices) {
  const Formula formula("normal[uniform] := key[uniform] * philox");
  EXPECT_THAT(formula({{"key", iota({2})}, {"philox", 3}}), Is(F32, {2}, {0, 3}));
  EXPECT_THAT(run("y[i] := uniform[i] + uniform(key)", {{"uniform", iota({2})}}),
              Is(iota({2}) + draws({2})));
}

TEST_P(Draws, AreRefusedWhereThereIsNoOneElement) {
  const Arguments x = {{"x", iota({2, 3})}};
  EXPECT_REFUSED(run("y[i] := x[i,j] * uniform(key)", x), "once for each element of y", "reduces j",
                 "|> _ + uniform(key)");
  EXPECT_REFUSED(run("y := x[i,j] if normal(key) > 0", x), "normal draws once", "i and j");
  EXPECT_REFUSED(run("y[i64(uniform(key))] := x[i,j]", x),
                 "cannot stand in a subscript of the target");
  EXPECT_REFUSED(run("y[i] := i (i in 0:i64(uniform(key)))"), "cannot stand in a range");
  EXPECT_REFUSED(run("y[i] := x[pad(i,1),0] pad=uniform(key)", x), "cannot stand in a pad value");
  EXPECT_REFUSED(run("y[2i] := x[i,j] |> _ * x[0, i64(uniform(key))]", x), "cannot be checked",
                 "clamp(");
  EXPECT_REFUSED(run("y := uniform(key, 2)"), "uniform takes 1 operand");
}

TEST_P(Draws, NeedAKey) {
  const Formula formula("y[i] := uniform(key) (i in 0:3)");
  EXPECT_REFUSED(formula(), "there is no key named key", "random.key");
  EXPECT_REFUSED(formula({{"key", random::split(key)}}), "key has shape (2,)", "keys[0]");
  EXPECT_REFUSED(formula({{"key", full({}, 1.0)}}), "takes a key, but key is f32");
  // A float is no key, even once a key has made a plan.
  formula({{"key", key}});
  EXPECT_REFUSED(formula({{"key", 0.5}}), "takes a key, but key is f32");
  EXPECT_REFUSED(run("y := philox(key, 0.5)"), "philox takes integers");
}

}  // namespace
}  // namespace ricci::test
