// What the planner promises beyond right values: what is stored, and how much is compiled.
#include <limits>
#include <thread>
#include <tuple>

#include "api/harness.hpp"

namespace ricci::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

/// Values in [-1, 1] with no short period.
Tensor noise(const Shape& shape, double seed = 1) {
  std::int64_t count = 1;
  for (const std::int64_t size : shape) count *= size;
  static const Formula formula("x[i] := f32(sin(f64(i) * i * seed)) (i in 0:n)");
  return formula({{"n", count}, {"seed", seed}}).reshape(shape);
}

/// The most memory that a call holds beyond its arguments and its result.
std::int64_t extra_bytes(const std::string& text, std::initializer_list<Argument> arguments) {
  reset_stats();
  const std::int64_t held = stats().peak_bytes;
  const Tensor result = Formula(text)(arguments);
  return stats().peak_bytes - held - result.size() * size_of(result.dtype());
}

void expect_as_reference(const std::string& text, std::vector<Argument> arguments) {
  const Formula formula(text);
  const Tensor actual = formula(arguments).astype(DType::F64);
  for (Argument& argument : arguments) {
    argument.value = std::get<Tensor>(argument.value).to("reference");
  }
  const Tensor expected = formula(arguments).to("cpu").astype(DType::F64);
  EXPECT_LE(max(abs(actual - expected)).item<double>(), 1e-5 * max(abs(expected)).item<double>())
      << text;
}

class Plans : public testing::Test {
 protected:
  // Scratch memory is per thread.
  void SetUp() override { set_num_threads(2); }
};

constexpr const char* kSoftmax =
    "(max) m[i] := x[i,j]; e[i,j] := exp(x[i,j] - m[i]); s[i] := e[i,j]; p[i,j] := e[i,j] / s[i]";
constexpr const char* kRowNorm =
    "(mean) m[i] := x[i,j]; c[i,j] := x[i,j] - m[i]; (mean) v[i] := c[i,j]^2;"
    "y[i,j] := c[i,j] * rsqrt(v[i] + 1e-5)";
constexpr const char* kNearest = "D[i,j] := abs(x[i,d] - y[j,d]); (argmin) k[i] := D[i,j]";
constexpr const char* kGaussian = "r[i,j] := (x[i,d] - y[j,d])^2; a[i] := exp(-r[i,j])";
constexpr const char* kAttention =
    "S[i,j] := x[i,d] * y[j,d] |> (j <= i ? _ / 8 : -inf); (logsumexp) l[i] := S[i,j];"
    "O[i,e] := exp(S[i,j] - l[i]) * y[j,e]";

TEST_F(Plans, RowNormsAndSoftmaxStoreNoIntermediate) {
  const Tensor x = noise({4000, 1000});
  for (const char* text : {kSoftmax, kRowNorm}) {
    EXPECT_LT(extra_bytes(text, {{"x", x}}), x.size() * 4 / 8) << text;
    for (const Tensor& other : {x.transpose(), x.reshape({40, 100000})}) {
      // Whether a view is first copied, and how many long rows a thread holds, depends on the
      // caches.
      EXPECT_THAT(Formula(text).explain({{"x", other}}), Not(ContainsRegex(" [ec]: stored")));
    }
    expect_as_reference(text, {{"x", noise({70, 333})}});
    expect_as_reference(text, {{"x", noise({333, 170}).transpose()}});
  }
}

TEST_F(Plans, ShortIndicesMergeThroughCopiesOfSmallOperands) {
  const std::vector<std::pair<const char*, std::vector<Argument>>> calls = {
      {"y[m,k,i,l,j] := a[i,j,k,l] * b[i,j,m]",
       {{"a", noise({20, 3, 12, 3})}, {"b", noise({20, 3, 300}, 2)}}},
      {"(max) y[i,m,n] := a[i,k] + b[n,k,m]",
       {{"a", noise({700, 40})}, {"b", noise({3, 40, 11}, 2).flip(1)}}},
      {"y[i,m,n] := a[i,k,l] * b[n,l,m,k] |> _ + a[i,0,0]",
       {{"a", noise({900, 5, 6})}, {"b", noise({3, 6, 11, 5}, 2)}}}};
  for (const auto& [text, arguments] : calls) {
    EXPECT_THAT(Formula(text).explain(arguments), HasSubstr("b.arranged")) << text;
    expect_as_reference(text, arguments);
  }
}

TEST_F(Plans, LogSumExpOfCachedRowsFindsTheGreatestFirst) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const char* text = "(logsumexp) l[i] := x[i,j] |> _ + 1";
  const Tensor x = noise({5, 300}) * 500;
  expect_as_reference(text, {{"x", x}});
  x.index({0}).fill(-kInfinity);
  x.index({1, 7}).fill(kInfinity);
  x.index({2, 7}).fill(std::numeric_limits<double>::quiet_NaN());
  x.index({3}).fill(3e38);
  x.index({4}).fill(-kInfinity);
  x.index({4, 299}).fill(-1000.0);
  EXPECT_THAT(Formula(text).explain({{"x", x}}), HasSubstr("l.top"));
  EXPECT_THAT(Formula(text)({{"x", x}}).to_vector<float>(),
              testing::ElementsAre(-kInfinity, kInfinity, testing::IsNan(), 3e38F, -999));
}

TEST_F(Plans, ATableOfPairsIsNeverStored) {
  constexpr std::int64_t kLength = 6000;
  for (const char* text : {kNearest, kGaussian, kAttention}) {
    for (const std::int64_t width : {3, 32}) {
      const Tensor x = noise({kLength, width});
      const Tensor y = noise({kLength, width}, 2);
      EXPECT_LT(extra_bytes(text, {{"x", x}, {"y", y}}), kLength * kLength * 4 / 16) << text;
      expect_as_reference(text, {{"x", noise({150, width})}, {"y", noise({150, width}, 2)}});
    }
  }
}

TEST_F(Plans, AStencilOverRowsAPageApartIsRight) {
  expect_as_reference("M[x,y] := N[x+i, y+j] * K[i,j]",
                      {{"N", noise({30, 1024})}, {"K", noise({15, 15}, 2)}});
}

TEST_F(Plans, ExplainSaysWhatBecomesOfEachIntermediate) {
  const Tensor x = noise({2000, 500});
  const std::string text =
      Formula(
          "unused[i] := x[i,j]; twice[i,j] := 2 * x[i,j]; (max) m[i] := twice[i,j];"
          "y[i,j] := x[i,j] - m[i]")
          .explain({{"x", x}});
  EXPECT_THAT(text, HasSubstr("unused: not needed"));
  EXPECT_THAT(text, HasSubstr("twice: inlined"));
  EXPECT_THAT(text, HasSubstr("m: held per tile"));
  EXPECT_THAT(Formula("t[i] := x[i,j]; t[0] = 1; y[i] := 2t[i]").explain({{"x", x}}),
              HasSubstr("t: stored, 8 kB"));
}

TEST_F(Plans, AProductOfSeveralTensorsGoesInTheCheapestOrder) {
  // Taken as they stand, these have 10^12 points.
  constexpr std::int64_t kSize = 1000;
  const Tensor A = ones({kSize, kSize});
  const Tensor D = Formula("D[i,l] := A[i,j] * A[j,k] * A[k,l]")({{"A", A}});
  EXPECT_EQ(min(D).item<double>(), kSize * kSize);
  EXPECT_EQ(max(D).item<double>(), kSize * kSize);

  // The vector goes first, so no product of two matrices appears.
  const std::string chain = "y[i] := A[i,j] * A[j,k] * v[k]";
  EXPECT_LT(extra_bytes(chain, {{"A", A}, {"v", ones({kSize})}}), kSize * kSize);
  expect_as_reference(chain, {{"A", noise({40, 40})}, {"v", noise({40})}});
}

TEST_F(Plans, AThousandRowCountsShareAFewKernels) {
  const Formula product("C[i,j] := A[i,k] * B[k,j]");
  for (const auto& [depth, width] : {std::pair{64, 64}, {300, 200}, {17, 5}}) {
    const Tensor A = noise({1000, depth});
    const Tensor B = noise({depth, width});
    reset_stats();
    for (std::int64_t rows = 1; rows <= 1000; ++rows) {
      product({{"A", A.slice(0, {.stop = rows})}, {"B", B}});
    }
    EXPECT_LE(stats().kernels_compiled, 25) << depth << " by " << width;
  }
}

TEST_F(Plans, ALongReductionIsSharedAmongTasks) {
  const Tensor x = ones({1 << 22});
  const Formula total("s[] := x[i]");
  EXPECT_EQ(total({{"x", x}}).item<double>(), 1 << 22);
  if (std::thread::hardware_concurrency() == 1) return;
  EXPECT_THAT(total.explain({{"x", x}}), Not(HasSubstr("kernel 1: 1 task")));
}

TEST_F(Plans, ALateRefusalPutsBackWhatEarlierStatementsWrote) {
  const Tensor k = from_vector<std::int64_t>({0, 1, 2}, {3});
  const Tensor x = ones({3});
  EXPECT_REFUSED(Formula("k[i] = k[i] + 1; y[i] := x[k[i]]")({{"k", k}, {"x", x}}), "3");
  EXPECT_THAT(k, Is(I64, {3}, {0, 1, 2}));
}

TEST_F(Plans, ResultsLargerThanTheCachesAreRightAtAnyAlignment) {
  for (const std::int64_t size : {2048, 2051}) {
    const Tensor A = Formula("A[i,j] := f32(i * 3 + j) (i in 0:n, j in 0:n)")({{"n", size}});
    const Tensor sum = Formula("B[i,j] := A[i,j] + A[j,i]")({{"A", A}});
    const Tensor blur = Formula("B[i,j] := A[i+p,j+q] (p in 0:3, q in 0:3)")({{"A", A}});
    EXPECT_TRUE(Formula("(&) ok[] := B[i,j] == 4 * (i + j)")({{"B", sum}}).item<bool>());
    EXPECT_TRUE(Formula("(&) ok[] := B[i,j] == 27i + 9j + 36")({{"B", blur}}).item<bool>());
  }
}

TEST_F(Plans, ALargeMatrixMeetsItsTranspose) {
  for (const std::int64_t size : {600, 1023, 1024, 1537}) {
    const Tensor A =
        Formula("A[b,i,j] := f32(b + 3i + j) (b in 0:2, i in 0:n, j in 0:n)")({{"n", size}});
    const Tensor B = Formula("B[b,i,j] := A[b,i,j] - A[b,j,i]")({{"A", A}});
    EXPECT_TRUE(Formula("(&) ok[] := B[b,i,j] == 2(i - j)")({{"B", B}}).item<bool>()) << size;
  }
}

TEST_F(Plans, AScreenedMinPlusProductPassesNanOn) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const Formula product("(min) D[i,j] := A[i,k] + B[k,j]");
  const Formula differences("n[] := i64(!(x[i,j] == y[i,j] || isnan(x[i,j]) && isnan(y[i,j])))");
  for (const auto& [in_a, in_b, nans] : {std::tuple{1.0, kInfinity, 0},
                                         {-kInfinity, kInfinity, 1},
                                         {1.0, std::numeric_limits<double>::quiet_NaN(), 130}}) {
    const Tensor A = noise({130, 300});
    const Tensor B = noise({300, 70}, 2);
    A.index({std::int64_t{129}, std::int64_t{7}}).fill(in_a);
    B.index({std::int64_t{7}, std::int64_t{3}}).fill(in_b);
    EXPECT_THAT(product.explain({{"A", A}, {"B", B}}), HasSubstr("D.quick"));
    const Tensor D = product({{"A", A}, {"B", B}});
    const Tensor expected = product({{"A", A.to("reference")}, {"B", B.to("reference")}}).to("cpu");
    EXPECT_EQ(differences({{"x", D}, {"y", expected}}).item<std::int64_t>(), 0);
    EXPECT_EQ(sum(isnan(D)).item<std::int64_t>(), nans);
  }
}

TEST_F(Plans, AMapGathersARepeatedOperandOnce) {
  const std::string text = "y[i,j] := x[i,j] * w[j,0] + w[j,6]";
  const std::vector<Argument> arguments = {{"x", noise({300, 500})}, {"w", noise({500, 7}, 2)}};
  EXPECT_THAT(Formula(text).explain(arguments), ContainsRegex("w\\.(packed|arranged|dense)"));
  expect_as_reference(text, arguments);
}

TEST_F(Plans, ShortRowsAreStoredWithinTheirView) {
  for (const std::int64_t width : {3, 5, 7}) {
    const Tensor A = noise({40, 5, 9});
    const Tensor B = noise({40, 9, width}, 2);
    const Tensor whole = full({40, 6, width}, 77.0, DType::F32);
    const Tensor C = whole.slice(1, {.stop = 5});
    Formula("C[b,i,j] = A[b,i,k] * B[b,k,j]")({{"A", A}, {"B", B}, {"C", C}});
    const Tensor expected = matmul(A.to("reference"), B.to("reference")).to("cpu");
    EXPECT_LE(max(abs(C - expected)).item<double>(), 1e-5);
    EXPECT_EQ(max(abs(whole.slice(1, {.start = 5}) - 77)).item<double>(), 0);
  }
}

TEST_F(Plans, TheFirstOfEqualTermsWinsInAWindow) {
  const Tensor x = Formula("x[i] := f32(i * i % 7 > 1) (i in 0:400)")();
  for (const char* subscript : {"j+i", "2j+i", "j-i+64"}) {
    expect_as_reference(std::string("(argmax) y[j] := x[") + subscript + "] (i in 0:40)",
                        {{"x", x}});
  }
}

TEST_F(Plans, AProductIsOrderedUnderASignADivisorOrAFilter) {
  for (const char* body : {"A[i,j] * A[j,k] * A[k,l] / 3", "-(A[i,j] * A[j,k] * A[k,l])",
                           "A[i,j] * A[j,k] * A[k,l] if i >= l"}) {
    const std::string text = std::string("D[i,l] := ") + body;
    EXPECT_THAT(Formula(text).explain({{"A", ones({300, 300})}}), HasSubstr("D.product1")) << text;
    expect_as_reference(text, {{"A", noise({20, 20})}});
  }
}

TEST_F(Plans, StatementsInPlaceShareTheirTemporaries) {
  std::string text;
  for (int n = 0; n < 20; ++n) text += "x[i] = (x[clamp(i-1)] + x[i]) / 2\n";
  const Tensor x = noise({100000});
  reset_stats();
  const std::int64_t held = stats().peak_bytes;
  Formula{text}({{"x", x}});
  EXPECT_LE(stats().peak_bytes - held, 2 * x.size() * 4);
}

TEST_F(Plans, SumsRideOnAMapThatReadsTheSameTensor) {
  const Formula all(
      "columns[k] := x[i,j,k] * w[i,j]; total := x[i,j,k]^2; rows[j,i] := x[i,j,k] if k > i;"
      "y[k,i,j] := x[i,j,k] + w[i,j]",
      {.outputs = {"columns", "total", "rows", "y"}});
  for (const Shape& shape : {Shape{3, 1001, 257}, {700, 5, 130}, {2, 3, 100003}}) {
    for (const Tensor& x : {noise(shape), noise({shape[2], shape[1], shape[0]}).transpose()}) {
      const Tensor w = noise({shape[0], shape[1]});
      const Tensors actual = all.run({{"x", x}, {"w", w}});
      const Tensors expected = all.run({{"x", x.to("reference")}, {"w", w.to("reference")}});
      for (std::size_t n = 0; n < actual.size(); ++n) {
        const Tensor right = expected[n].to("cpu");
        EXPECT_LE(max(abs(actual[n] - right)).item<double>(), 1e-5 * max(abs(right)).item<double>())
            << n;
      }
    }
  }
  const Formula bias("db[j] := g[i,j]; dx[i,j] := 2g[i,j]", {.outputs = {"db", "dx"}});
  EXPECT_THAT(bias.explain({{"g", empty({40000, 1000})}}), HasSubstr("for each block: db.parts"));
}

TEST_F(Plans, ALargeWriteInPlaceStillReadsTheOldValues) {
  const Tensor A = noise({1500, 1500});
  const Tensor expected = A.transpose() * 2;
  Formula("A[i,j] = 2A[j,i]")({{"A", A}});
  EXPECT_TRUE(all(equal(A, expected)).item<bool>());
}

TEST_F(Plans, PhasesThatCoverATargetNeedNoFill) {
  const auto has_fill = [](const std::string& text) {
    const std::vector<Argument> arguments = {{"x", noise({300})}, {"w", noise({4})}};
    expect_as_reference(text, arguments);
    return Formula(text).explain(arguments).find("kernel 2") != std::string::npos;
  };
  EXPECT_FALSE(has_fill("y[2i+a] := x[i] * w[a]"));
  EXPECT_TRUE(has_fill("y[5i+a] := x[i] * w[a]"));
  expect_as_reference("y[i] := x[i]; y[i] = y[i] + 1; y[i] = 7 if x[i] > 0", {{"x", noise({300})}});
}

TEST_F(Plans, LanesThatLieApartInTheTargetAreStoredAsRuns) {
  int transposed = 0;
  for (const char* text : {"y[n,o,i] := x[n,c,i+a] * w[c,a,o]",
                           "y[n,o,i] := x[n,c,i+a] * w[c,a,o] |> max(_, 0) + w[0,0,o]",
                           "y[n,o,i] := f64(x[n,c,i+a]) * w[c,a,o]",
                           "y[n,o,i] := f32(x[n,c,i+a] > 0) * round(w[c,a,o]) |> bf16(_)",
                           "(max) y[n,o,i] := x[n,c,i+a] + w[c,a,o] |> _ > 1.9",
                           "(argmin) y[n,o,i] := x[n,c,i] + w[c,0,o]"}) {
    for (const std::int64_t width : {4, 6, 7, 11}) {
      const std::vector<Argument> arguments = {{"x", noise({3, 40, width})},
                                               {"w", noise({40, 3, 67})}};
      const std::string plan = Formula(text).explain(arguments);
      transposed += static_cast<int>(plan.find("stored transposed") != std::string::npos);
      expect_as_reference(text, arguments);
    }
  }
  EXPECT_GT(transposed, 0);
}

TEST_F(Plans, AnUpdateIsNotSaidToBeStoredTransposed) {
  const std::string text = "y[n,o,i] := x[n,0,i] * w[0,0,o]; y[n,o,i] += x[n,c,i] * w[c,0,o]";
  for (const std::int64_t width : {4, 6, 7, 11}) {
    const std::vector<Argument> arguments = {{"x", noise({3, 40, width})},
                                             {"w", noise({40, 3, 67})}};
    EXPECT_EQ(Formula(text).explain(arguments).find("stored transposed"), std::string::npos);
    expect_as_reference(text, arguments);
  }
}

TEST_F(Plans, APackOfASmallImageLeavesOutItsPadding) {
  int bare = 0;
  for (const std::string term : {"y[n,o,i,j] := x[n,c,pad(i-a),pad(j-b)] * w[c,o,a,b]",
                                 "y[n,o,i,j] := x[n,c,pad(2i-2a-1),clamp(j+b)] * w[c,o,a,b]",
                                 "y[n,o,i,j] := x[n,c,pad(i+a-2),pad(j+b-9)] * w[c,o,a,b]"}) {
    for (const std::int64_t batch : {16, 37, 64}) {
      for (const DType dtype : {DType::F32, DType::BF16}) {
        const std::string text = term + " (i in 0:6, j in 0:7)";
        const std::vector<Argument> arguments = {{"x", noise({batch, 12, 4, 5}).astype(dtype)},
                                                 {"w", noise({12, 5, 3, 3})}};
        const std::string plan = Formula(text).explain(arguments);
        bare += static_cast<int>(plan.find("x.packed[n, c, pad(") != std::string::npos);
        expect_as_reference(text, arguments);
      }
    }
  }
  EXPECT_GT(bare, 0);
}

TEST_F(Plans, APackOfALargeImageTakesOnlyTheRowsOfItsSlice) {
  int packed = 0;
  for (const std::string term :
       {"dw[g,a,b] := dy[n,i,j,g] * x[n,pad(i+a-1),pad(j+b-1),g] (a in 0:3, b in 0:3)",
        "dw[g,o,a,b] := dy[n,i,j,o] * x[n,pad(i+a-1),pad(j+b-1),g] (a in 0:3, b in 0:3)"}) {
    for (const std::int64_t channels : {64, 128}) {
      const Tensor image = zeros({16, 56, 56, channels});
      const std::string plan = Formula(term).explain({{"x", image}, {"dy", image}});
      packed += static_cast<int>(plan.find("x.packed[n, ") != std::string::npos);
      EXPECT_EQ(plan.find("x.packed[n, pad("), std::string::npos) << plan;
    }
  }
  EXPECT_GT(packed, 0);
}

TEST_F(Plans, APackedWindowReadsTheSameAlongEitherAxis) {
  for (const std::string window :
       {"pad(2i+a-1),pad(2j+b-1)", "pad(2j+b-1),pad(2i+a-1)", "clamp(i+2a),pad(30-j-b)"}) {
    for (const std::int64_t channels : {16, 35}) {
      expect_as_reference("y[n,o,i,j] := x[n,c," + window + "] * w[o,c,a,b] (i in 0:16, j in 0:16)",
                          {{"x", noise({1, 6, 32, 32})}, {"w", noise({channels, 6, 4, 4})}});
    }
  }
}

TEST_F(Plans, AnIntermediateInAnyLayoutReadsBackTheSame) {
  for (const std::int64_t width : {5, 9, 17}) {
    expect_as_reference(
        "t[n,o,i] := x[n,c,i+a] * w[c,a,o]; y[n,o,i] := t[n,o,i+1] - t[5-n,66-o,i] * t[0,o,0]",
        {{"x", noise({6, 40, width})}, {"w", noise({40, 3, 67})}});
  }
}

TEST_F(Plans, PartsShareWhatIsCostlyInBoth) {
  const std::string text =
      "y[i,n] := w[n] * (erf(x[i]) * exp(x[i])) + (erf(x[i]) * sin(x[i])) / (2 + w[n])";
  const std::vector<Argument> arguments = {{"x", noise({2000})}, {"w", noise({40})}};
  const std::string plan = Formula(text).explain(arguments);
  EXPECT_THAT(plan, HasSubstr("erf("));
  EXPECT_EQ(plan.find("erf(", plan.find("kernel 1")), plan.rfind("erf(")) << plan;
  expect_as_reference(text, arguments);
}

TEST_F(Plans, ABandVisitsOnlyItsOwnSlices) {
  const Tensor y =
      Formula("y[i] := x[i] * x[j] if j >= i - 2 && j <= i + 2")({{"x", ones({100000})}});
  EXPECT_EQ(sum(y).item<double>(), 5 * 100000 - 6);
}

}  // namespace
}  // namespace ricci::test
