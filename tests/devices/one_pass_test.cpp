// Sums weighted by a softmax, as users write them, which a GPU computes in one pass over the keys.
#include "devices/samples.hpp"

namespace ricci::test {
namespace {

using testing::HasSubstr;
using testing::Not;

struct Spelling {
  const char* name;
  const char* text;
  std::vector<std::string> outputs = {"o"};
};

const std::vector<Spelling>& spellings() {
  static const std::vector<Spelling> all = {
      {"logsumexp",
       "s[h,i,j] := q[h,i,d] * k[h,j,d] |> f32(_) / 16; (logsumexp) l[h,i] := s[h,i,j];"
       "o[h,i,e] := exp(s[h,i,j] - l[h,i]) * v[h,j,e]",
       {"o", "l"}},
      {"textbook",
       "s[h,i,j] := q[h,i,d] * k[h,j,d] |> f32(_); t[h,i,j] := s[h,i,j] / 16; (max) m[h,i] := "
       "t[h,i,j];"
       "w[h,i,j] := exp(t[h,i,j] - m[h,i]); z[h,i] := w[h,i,j]; p[h,i,j] := w[h,i,j] / z[h,i]; "
       "o[h,i,e] := p[h,i,j] * v[h,j,e]"},
      {"divided_last",
       "s[h,i,j] := q[h,i,d] * k[h,j,d] |> f32(_) / 16 - abs(i - j) / 8; (max) m[h,i] := s[h,i,j];"
       "z[h,i] := exp(s[h,i,j] - m[h,i]); l[h,i] := m[h,i] + log(z[h,i]); u[h,i,e] := exp(s[h,i,j] "
       "- m[h,i]) * v[h,j,e];"
       "o[i,h,e] := u[h,i,e] / z[h,i]",
       {"o", "l"}},
      {"no_maximum",
       "s[h,i,j] := q[h,i,d] * k[h,j,d] |> f32(_) / 64; w[h,i,j] := exp(s[h,i,j]); z[h,i] := "
       "w[h,i,j];"
       "o[h,i,e] := w[h,i,j] * v[h,j,e] |> _ / z[h,i]"},
      {"masked_by_where",
       "s[h,i,j] := q[h,i,d] * k[h,j,d] |> (j <= i ? 9 * tanh(f32(_) / 99) : -inf); (logsumexp) "
       "l[h,i] := s[h,i,j];"
       "o[h,i,e] := v[h,j,e] * exp(s[h,i,j] - l[h,i])"},
      {"window",
       "s[h,i,j] := q[h,i,d] * k[h,j,d] |> f32(_) / 16; (max) m[h,i] := s[h,i,j] if j < i && j > i "
       "- 40;"
       "z[h,i] := exp(s[h,i,j] - m[h,i]) if j < i && j > i - 40; o[h,i,e] := exp(s[h,i,j] - "
       "m[h,i]) / z[h,i] * v[h,j,e] if j < i && j > i - 40"},
      {"gated",
       "s[h,i,j] := q[h,i,d] * k[0,j,d] |> f32(_) / 16; (logsumexp) l[h,i] := s[h,i,j];"
       "o[h,i,e] := where((i + j) % 3 == 0, 0, exp(s[h,i,j] - l[h,i]) * 1.5) * v[0,j,e]"},
      {"distances",
       "s[h,i,j] := abs(q[h,i,d] - k[h,j,d]) |> -f32(_) / 8; (logsumexp) l[h,i] := s[h,i,j];"
       "o[h,i,e] := exp(s[h,i,j] - l[h,i]) * v[h,j,e]"},
      {"given_scores",
       "(logsumexp) l[h,i] := f32(q[h,i,0] * k[h,j,0]); o[h,i,e] := exp(f32(q[h,i,0] * k[h,j,0]) - "
       "l[h,i]) * v[h,j,e]"},
  };
  return all;
}

struct Sizes {
  const char* name;
  std::int64_t queries, keys, depth, width;
  DType dtype;
};
constexpr std::array<Sizes, 7> kSizes = {{{"even_f32", 128, 192, 32, 32, F32},
                                          {"odd_f32", 67, 141, 19, 21, F32},
                                          {"even_bf16", 128, 192, 64, 64, BF16},
                                          {"odd_f16", 75, 141, 40, 21, F16},
                                          {"short_bf16", 24, 13, 16, 16, BF16},
                                          {"decoding_f32", 1, 5003, 32, 32, F32},
                                          {"few_queries_bf16", 3, 4096, 32, 24, BF16}}};

using Trial = std::tuple<std::string, std::size_t, std::size_t>;

class OnePass : public testing::TestWithParam<Trial> {};
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(OnePass);

TEST_P(OnePass, AgreesWithCpu) {
  const auto& [device, number, size] = GetParam();
  const Sizes& sizes = kSizes.at(size);
  const auto arguments = [&](const Device& place) -> std::vector<Argument> {
    return {{"q", whole_numbers({2, sizes.queries, sizes.depth}, -3, 4, sizes.dtype).to(place)},
            {"k", whole_numbers({2, sizes.keys, sizes.depth}, -3, 4, sizes.dtype).to(place)},
            {"v", whole_numbers({2, sizes.keys, sizes.width}, 0, 9, sizes.dtype).to(place)}};
  };
  const Formula formula(spellings()[number].text, {.outputs = spellings()[number].outputs});
  const std::string plan = formula.explain(arguments(device));
  EXPECT_THAT(plan, HasSubstr("one pass over j"));
  EXPECT_THAT(plan, Not(HasSubstr(" s: stored")));
  const Tensors expected = formula.run(arguments("cpu"));
  const Tensors results = formula.run(arguments(device));
  // Half a unit in the last place of each weight, where those are rounded.
  const bool rounds = plan.find("tensor cores") != std::string::npos;
  const double tolerance = !rounds               ? 1e-5
                           : sizes.dtype == BF16 ? 0x1p-9
                           : sizes.dtype == F16  ? 0x1p-11
                                                 : 0x1p-10;
  for (std::size_t n = 0; n < expected.size(); ++n) {
    EXPECT_TRUE(agree(results[n], expected[n], n == 0 ? tolerance : 1e-5)) << "result " << n;
  }
}

std::string name_of(const testing::TestParamInfo<Trial>& test) {
  const auto& [device, number, size] = test.param;
  return as_test_name(device + "_" + spellings()[number].name + "_" + kSizes.at(size).name);
}

INSTANTIATE_TEST_SUITE_P(, OnePass,
                         testing::Combine(testing::ValuesIn(gpu_devices()),
                                          testing::Range<std::size_t>(0, spellings().size()),
                                          testing::Range<std::size_t>(0, kSizes.size())),
                         name_of);

SUITE_ON(gpu_devices(), Attention, OnDevice);

TEST_P(Attention, IgnoresWhatLiesAheadAndKeepsHugeScores) {
  for (const DType dtype : {F32, BF16}) {
    const Tensor q = whole_numbers({1, 2, 80, 32}, -3, 4, dtype);
    const Tensor k = whole_numbers({1, 2, 80, 32}, -2, 3, dtype);
    const Tensor v = whole_numbers({1, 2, 80, 32}, 0, 2, dtype);
    v.index({0, 0, 77, 3}).fill(kNan);
    k.index({0, 1, 70, 0}).fill(kNan);
    q.index({0, 0, 9}).fill(0x1p100);
    const auto attend = [&](const Device& place) {
      return nn::functional::scaled_dot_product_attention(q.to(place), k.to(place), v.to(place),
                                                          {.is_causal = true});
    };
    EXPECT_THAT(attend(device), Is(attend("cpu"), dtype == F32 ? 1e-5 : 0x1p-8));
  }
}

TEST_P(Attention, SharesTheKeysOfOneQueryAmongGroups) {
  constexpr std::int64_t kKeys = 1 << 15;
  const Tensor q = whole_numbers({1, 4, 1, 16}, -3, 4);
  const Tensor k = whole_numbers({1, 4, kKeys, 16}, -2, 3);
  const Tensor v = whole_numbers({1, 4, kKeys, 16}, 0, 9);
  // Most parts of the first head see no key, and none of the second does.
  const Tensor mask = ones({1, 4, 1, kKeys}, Bool);
  mask.index({0, 0, 0, Slice{0, kKeys - 7}}).fill(false);
  mask.index({0, 1}).fill(false);
  v.index({0, 0, 5}).fill(kNan);
  k.index({0, 2, 9000}).fill(0x1p100);
  const auto attend = [&](const Device& place) {
    const Tensors in = {q.to(place), k.to(place), v.to(place), mask.to(place)};
    reset_stats();
    const std::int64_t before = stats().peak_bytes;
    const Tensor o =
        nn::functional::scaled_dot_product_attention(in[0], in[1], in[2], {.attn_mask = in[3]});
    return std::pair{o, stats().peak_bytes - before};
  };
  const auto [o, bytes] = attend(device);
  EXPECT_LT(bytes, 4 * kKeys);
  EXPECT_THAT(o, Is(attend("cpu").first, 1e-5));
}

TEST_P(Attention, StoresNoScores) {
  const Tensor x = whole_numbers({1, 4, 1024, 64}, 0, 2).to(device);
  reset_stats();
  const std::int64_t before = stats().peak_bytes;
  const Tensor o = nn::functional::scaled_dot_product_attention(x, x, x, {.is_causal = true});
  EXPECT_EQ(stats().peak_bytes - before, o.size() * 4);
  EXPECT_EQ(stats().launches, 1);
  EXPECT_THAT(o.index({0, 3, 0}), Is(x.index({0, 3, 0})));
}

}  // namespace
}  // namespace ricci::test
