// Aligned sizes and 16-bit factors, at which a GPU loads vectors, prefetches and uses matrix
// instructions, against `cpu`.
#include "devices/samples.hpp"

namespace ricci::test {
namespace {

struct Workload {
  const char* name;
  const char* text;
  std::vector<std::pair<const char*, Shape>> inputs;
  bool is_product = true;
  double tolerance = 0;
};

const std::vector<Workload>& workloads() {
  static const std::vector<Workload> all = {
      {"plain", "C[i,j] := A[i,k] * B[k,j] |> f32(_) + 1", {{"A", {136, 264}}, {"B", {264, 72}}}},
      {"turned",
       "C[i,j] := A[k,i] * B[j,k] |> relu(_ + b[j])",
       {{"A", {200, 88}}, {"B", {104, 200}}, {"b", {104}}}},
      {"odd", "C[j,i] := A[i,k] * B[k,j] |> f32(_) + 1", {{"A", {77, 131}}, {"B", {131, 45}}}},
      {"thin", "C[i,j] := A[k,i] * B[k,j] |> f32(_) + 1", {{"A", {20008, 32}}, {"B", {20008, 24}}}},
      {"heads", "S[b,h,i,j] := X[b,i,0,h,d] * X[b,j,1,h,d] |> _ + 1", {{"X", {2, 72, 2, 3, 40}}}},
      {"shifted",
       "C[i,j] := A[i+1,k+3] * B[k+8,j+2] |> _ + 1 (k in 0:90)",
       {{"A", {65, 96}}, {"B", {104, 72}}}},
      {"triangle",
       "C[i,j] := A[i,k] * B[k,j] if k <= i + 3",
       {{"A", {120, 136}}, {"B", {136, 64}}}},
      {"band",
       "C[i,j] := A[i,k] * B[k,j] if k >= j && k < j + 40 && k % 3 != 0",
       {{"A", {64, 168}}, {"B", {168, 120}}}},
      {"convolution",
       "y[n,o,p,q] := x[n,c,pad(p+a-1),pad(q+b-1)] * w[o,c,a,b] (p in 0:10, q in 0:24)",
       {{"x", {2, 40, 10, 24}}, {"w", {48, 40, 3, 3}}}},
      {"channels_last",
       "y[n,p,q,o] := x[n,pad(2p+a-1),pad(2q+b-1),c] * w[o,a,b,c] (p in 0:7, q in 0:16)",
       {{"x", {2, 14, 32, 32}}, {"w", {40, 3, 3, 32}}}},
      {"chain",
       "h[i,j] := A[i,k] * B[k,j] |> f32(_) % 4; (max) m[i] := h[i,j] * (j - 30)",
       {{"A", {200, 64}}, {"B", {64, 520}}}},
      {"rounded_factor",
       "C[i,j] := max(A[i,k], 1) * B[k,j] |> _ + 1",
       {{"A", {72, 96}}, {"B", {96, 80}}},
       false},
      {"stencil",
       "M[x,y] := N[x+i, pad(y-j+2)] * K[i,j] (y in 0:136)",
       {{"N", {70, 136}}, {"K", {5, 5}}},
       false},
      {"transpose", "B[i,j] := A[i,j] + A[j,i]", {{"A", {264, 264}}}, false},
      {"tail", "y[i] := x[i] * z[i] + 1", {{"x", {100003}}, {"z", {100003}}}, false},
      {"rows", "(argmax) k[i] := x[i,j] * (j % 97)", {{"x", {70, 2056}}}, false},
      {"norm",
       "(mean) m[i] := f32(x[i,j]); (mean) v[i] := (x[i,j] - m[i])^2; y[i,j] := (x[i,j] - m[i]) * "
       "rsqrt(v[i]) * g[j]",
       {{"x", {90, 1064}}, {"g", {1064}}},
       false,
       1e-5},
  };
  return all;
}

/// The same elements, one further into their memory.
Tensor misaligned(const Tensor& x, const Device& device) {
  const Tensor moved =
      empty({x.size() + 1}, x.dtype(), device).slice(0, {.start = 1}).reshape(x.shape());
  moved.copy_from(x.to(device));
  return moved;
}

using Trial = std::tuple<std::string, std::size_t, DType>;

class Tiles : public testing::TestWithParam<Trial> {
 protected:
  template <typename Place>
  std::vector<Argument> arguments(const Place& place) const {
    std::vector<Argument> all;
    for (const auto& [name, shape] : workload.inputs)
      all.push_back({name, place(whole_numbers(shape, -3, 4, dtype))});
    return all;
  }

  /// The result, and the gradients of the inputs.
  Tensors run(std::vector<Argument> all) const {
    Tensors inputs;
    for (const Argument& argument : all) inputs.push_back(std::get<Tensor>(argument.value));
    const auto [outputs, pullback] = vjp(
        [&](const Tensors& traced) {
          for (std::size_t n = 0; n < all.size(); ++n) all[n].value = traced[n];
          return formula.run(all);
        },
        inputs);
    if (!is_float(outputs[0].dtype()) || workload.tolerance > 0) return outputs;
    Tensors results = pullback(
        {whole_numbers(outputs[0].shape(), 1, 3, outputs[0].dtype()).to(inputs[0].device())});
    results.insert(results.begin(), outputs[0]);
    return results;
  }

  const Device device{std::get<0>(GetParam())};
  const Workload& workload = workloads()[std::get<1>(GetParam())];
  const DType dtype = std::get<2>(GetParam());
  const Formula formula{workload.text};
};
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(Tiles);

TEST_P(Tiles, AgreeWithCpuWhateverTheAlignment) {
  const auto on_device = arguments([&](const Tensor& x) { return x.to(device); });
  if (workload.is_product && device.name().starts_with("cuda") &&
      device.description().find("sm_7") == std::string::npos) {
    EXPECT_EQ(formula.explain(on_device).find("tensor cores") != std::string::npos,
              dtype != F32 || tf32());
  }
  const Tensors expected = run(arguments([](const Tensor& x) { return x; }));
  const Tensors results = run(on_device);
  for (std::size_t n = 0; n < expected.size(); ++n) {
    EXPECT_TRUE(agree(results[n], expected[n], workload.tolerance)) << "result " << n;
  }
  EXPECT_TRUE(agree(formula(arguments([&](const Tensor& x) { return misaligned(x, device); })),
                    results[0]));
}

std::string name_of(const testing::TestParamInfo<Trial>& test) {
  const auto& [device, number, dtype] = test.param;
  return as_test_name(device + "_" + workloads()[number].name + "_" +
                      std::string(to_string(dtype)));
}

INSTANTIATE_TEST_SUITE_P(, Tiles,
                         testing::Combine(testing::ValuesIn(gpu_devices()),
                                          testing::Range<std::size_t>(0, workloads().size()),
                                          testing::Values(F32, F16, BF16)),
                         name_of);

SUITE_ON(gpu_devices(), Factors, OnDevice);

TEST_P(Factors, ThatAFilterDropsCountForNothing) {
  const Formula product("C[i,j] := A[i,k] * B[k,j] if k <= i");
  const Tensor a = whole_numbers({96, 96}, 0, 2, BF16);
  const Tensor b = whole_numbers({96, 64}, 0, 2, BF16);
  a.index({3, 70}).fill(kNan);
  b.index({90, 5}).fill(kNan);
  b.index({41, 9}).fill(kInf);
  EXPECT_THAT(product({{"A", a.to(device)}, {"B", b.to(device)}}),
              Is(product({{"A", a}, {"B", b}})));
}

TEST_P(Factors, KeepAllTheirBitsUnlessTf32IsAllowed) {
  const Formula product("C[i,j] := A[i,k] * B[k,j] |> _ - 128");
  const Tensor a = full({64, 128}, 1 + 0x1p-14, F32, device);
  const Tensor b = ones({128, 64}, F32, device);
  const auto excess = [&] { return max(product({{"A", a}, {"B", b}})).item<double>(); };
  const bool was_allowed = tf32();
  set_tf32(false);
  EXPECT_EQ(excess(), 0x1p-7);
  set_tf32(true);
  const bool rounds = product.explain({{"A", a}, {"B", b}}).find("tf32") != std::string::npos;
  EXPECT_EQ(excess(), rounds ? 0 : 0x1p-7);
  EXPECT_EQ(rounds, device.name().starts_with("cuda") &&
                        device.description().find("sm_7") == std::string::npos);
  set_tf32(was_allowed);
}

}  // namespace
}  // namespace ricci::test
