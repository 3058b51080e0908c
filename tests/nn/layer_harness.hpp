// What the tests of layers, norms and losses share.
#pragma once

#include "devices/samples.hpp"

namespace ricci::test {

namespace F = nn::functional;

/// Values between -2 and 2 with no pattern, on `cpu`.
inline Tensor noise(const Shape& shape, DType dtype = F32) {
  return (whole_numbers(shape, -500, 500, F64) / 256.0).astype(dtype);
}

class LayerTest : public OnDevice {
 protected:
  /// A function of floats, and of other tensors that get no gradient.
  using Layer = std::function<Tensors(const Tensors& floats, const Tensors& others)>;

  /// Results and gradients agree with those on `reference`, and nothing is transferred.
  void expect_as_on_reference(const Layer& layer, const Tensors& floats,
                              const Tensors& others = {}) const {
    const Tensors expected = both_passes("reference", layer, floats, others);
    const Tensors actual = both_passes(device, layer, floats, others);
    for (std::size_t n = 0; n < expected.size(); ++n) {
      EXPECT_EQ(actual[n].device(), device);
      EXPECT_TRUE(agree(actual[n], expected[n], 5e-5)) << "result or gradient " << n;
    }
  }

 private:
  static Tensors both_passes(const Device& place, const Layer& layer, Tensors floats,
                             Tensors others) {
    for (Tensor& input : floats) input = input.to(place);
    for (Tensor& input : others) input = input.to(place);
    std::int64_t transferred = stats().bytes_transferred;
    auto [results, pullback] = vjp([&](const Tensors& in) { return layer(in, others); }, floats);
    EXPECT_EQ(stats().bytes_transferred, transferred);

    Tensors cotangents;
    for (const Tensor& result : results) cotangents.push_back(noise(result.shape()).to(place));
    transferred = stats().bytes_transferred;
    for (const Tensor& gradient : pullback(cotangents)) results.push_back(gradient);
    EXPECT_EQ(stats().bytes_transferred, transferred);
    return results;
  }
};

}  // namespace ricci::test

/// The body of a `Layer`, whose arguments are `in` and `rest`.
#define LAYER(...) \
  [&](const Tensors& in, [[maybe_unused]] const Tensors& rest) { return Tensors{__VA_ARGS__}; }
