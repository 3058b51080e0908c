#include "api/op_formula.hpp"
#include "core/layout.hpp"
#include "nn/arguments.hpp"
#include "ricci/nn/attention.hpp"

namespace ricci::nn::functional {

Tensor linear(const Tensor& input, const Tensor& weight, const std::optional<Tensor>& bias) {
  constexpr std::string_view op = "linear";
  static constinit OpFormula plain(op, "y[..., o] := input[..., k] * weight[o, k]");
  static constinit OpFormula biased(op, "y[..., o] := input[..., k] * weight[o, k] |> _ + bias[o]");

  require_same_device(op, {{"input", input}, {"weight", weight}, {"bias", bias}});
  require_rank(op, {"input", input}, 1, kMaxRank, "(..., in_features)");
  require_rank(op, {"weight", weight}, 1, 2, "(out_features, in_features) or (in_features)");
  require_same_size(op, {"input", input, -1}, {"weight", weight, -1});
  if (weight.ndim() == 1) return linear(input, weight.unsqueeze(0), bias).squeeze(-1);
  if (!bias) return plain({{"input", input}, {"weight", weight}});

  if (bias->ndim() > 1) {
    static constinit OpFormula each(
        op, "y[..., o] := input[..., k] * weight[o, k] |> _ + bias[..., o]");
    Shape result = input.shape();
    result.back() = weight.size(0);
    require_broadcasts(op, {"bias", bias}, result, "the shape of the result");
    return each({{"input", input}, {"weight", weight}, {"bias", bias->broadcast_to(result)}});
  }
  const Shape outputs = {weight.size(0)};
  require_broadcasts(op, {"bias", bias}, outputs, "one for each row of weight");
  const Tensor shift = bias->shape() == outputs ? *bias : bias->broadcast_to(outputs);
  return biased({{"input", input}, {"weight", weight}, {"bias", shift}});
}

Tensor bmm(const Tensor& input, const Tensor& mat2) {
  constexpr std::string_view op = "bmm";
  require_same_device(op, {{"input", input}, {"mat2", mat2}});
  require_rank(op, {"input", input}, 3, 3, "(batch, rows, inner)");
  require_rank(op, {"mat2", mat2}, 3, 3, "(batch, inner, columns)");
  require_same_size(op, {"input", input, 0}, {"mat2", mat2, 0});
  require_same_size(op, {"input", input, 2}, {"mat2", mat2, 1});
  return matmul(input, mat2);
}

}  // namespace ricci::nn::functional
