// Modules for the ops, with PyTorch's names for their tensors and its first values. They start as
// `f32` on `cpu`.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "ricci/export.hpp"
#include "ricci/nn/convolution.hpp"
#include "ricci/nn/module.hpp"
#include "ricci/nn/pooling.hpp"
#include "ricci/nn/recurrent.hpp"

namespace ricci::nn {

struct RICCI_API Linear : Layer {
  Linear(std::int64_t in_features, std::int64_t out_features, bool bias = true);
};

template <int kDims>
struct RICCI_API Conv : Layer {
  Conv(std::int64_t in_channels, std::int64_t out_channels, const functional::Sizes& kernel_size,
       const functional::ConvOptions& options = {}, bool bias = true);
};

template <int kDims>
struct RICCI_API ConvTranspose : Layer {
  ConvTranspose(std::int64_t in_channels, std::int64_t out_channels,
                const functional::Sizes& kernel_size,
                const functional::ConvTransposeOptions& options = {}, bool bias = true);
};

template <int kDims>
struct RICCI_API MaxPool : Layer {
  explicit MaxPool(const functional::Sizes& kernel_size,
                   const functional::MaxPoolOptions& options = {});
};

template <int kDims>
struct RICCI_API AvgPool : Layer {
  explicit AvgPool(const functional::Sizes& kernel_size,
                   const functional::AvgPoolOptions& options = {});
};

template <int kDims>
struct RICCI_API LPPool : Layer {
  LPPool(double norm_type, const functional::Sizes& kernel_size,
         const functional::LpPoolOptions& options = {});
};

template <int kDims>
struct RICCI_API AdaptiveAvgPool : Layer {
  explicit AdaptiveAvgPool(const functional::OutputSize& output_size);
};

template <int kDims>
struct RICCI_API AdaptiveMaxPool : Layer {
  explicit AdaptiveMaxPool(const functional::OutputSize& output_size);
};

struct ChannelNormOptions {
  double eps = 1e-5;
  double momentum = 0.1;
  /// Both default to true for a batch norm, and to false for an instance norm.
  std::optional<bool> affine = {};
  std::optional<bool> track_running_stats = {};
};

template <int kDims>
struct RICCI_API BatchNorm : Layer {
  explicit BatchNorm(std::int64_t num_features, const ChannelNormOptions& options = {});
};

template <int kDims>
struct RICCI_API InstanceNorm : Layer {
  explicit InstanceNorm(std::int64_t num_features, const ChannelNormOptions& options = {});
};

#define RICCI_IN_EACH_RANK(Name) \
  using Name##1d = Name<1>;      \
  using Name##2d = Name<2>;      \
  using Name##3d = Name<3>;
RICCI_IN_EACH_RANK(Conv)
RICCI_IN_EACH_RANK(ConvTranspose)
RICCI_IN_EACH_RANK(MaxPool)
RICCI_IN_EACH_RANK(AvgPool)
RICCI_IN_EACH_RANK(LPPool)
RICCI_IN_EACH_RANK(AdaptiveAvgPool)
RICCI_IN_EACH_RANK(AdaptiveMaxPool)
RICCI_IN_EACH_RANK(BatchNorm)
RICCI_IN_EACH_RANK(InstanceNorm)
#undef RICCI_IN_EACH_RANK

struct RICCI_API LayerNorm : Layer {
  explicit LayerNorm(const Shape& normalized_shape, double eps = 1e-5,
                     bool elementwise_affine = true, bool bias = true);
};

struct RICCI_API RMSNorm : Layer {
  explicit RMSNorm(const Shape& normalized_shape, std::optional<double> eps = {},
                   bool elementwise_affine = true);
};

struct RICCI_API GroupNorm : Layer {
  GroupNorm(std::int64_t num_groups, std::int64_t num_channels, double eps = 1e-5,
            bool affine = true);
};

struct RICCI_API Embedding : Layer {
  Embedding(std::int64_t num_embeddings, std::int64_t embedding_dim,
            std::optional<std::int64_t> padding_idx = {});
};

struct RICCI_API Dropout : Layer {
  explicit Dropout(double p = 0.5);
};

/// Joins the axes from `start_dim` to `end_dim`.
struct RICCI_API Flatten : Layer {
  explicit Flatten(int start_dim = 1, int end_dim = -1);
};

// clang-format off
struct RICCI_API Identity : Layer { Identity(); };
struct RICCI_API ReLU : Layer { ReLU(); };
struct RICCI_API SiLU : Layer { SiLU(); };
struct RICCI_API Sigmoid : Layer { Sigmoid(); };
struct RICCI_API Tanh : Layer { Tanh(); };
struct RICCI_API GELU : Layer { explicit GELU(const std::string& approximate = "none"); };
struct RICCI_API LeakyReLU : Layer { explicit LeakyReLU(double negative_slope = 0.01); };
// clang-format on

struct MultiheadOptions {
  double dropout = 0;
  bool bias = true;
  /// The widths of the keys and the values, if they are not `embed_dim`.
  std::optional<std::int64_t> kdim = {};
  std::optional<std::int64_t> vdim = {};
  bool batch_first = false;
};

/// As in PyTorch's module, and unlike in `scaled_dot_product_attention`, true hides a key.
struct AttentionMasks {
  /// (batch, keys).
  std::optional<Tensor> key_padding_mask = {};
  /// (queries, keys) or (batch × heads, queries, keys).
  std::optional<Tensor> attn_mask = {};
  bool is_causal = false;
};

class RICCI_API MultiheadAttention : public Module {
 public:
  MultiheadAttention(std::int64_t embed_dim, std::int64_t num_heads,
                     const MultiheadOptions& options = {});

  /// Each is (tokens, batch, width), or with `batch_first` (batch, tokens, width), or has no batch.
  Tensor operator()(const Tensor& query, const Tensor& key, const Tensor& value,
                    const AttentionMasks& masks = {}) const;

 private:
  std::int64_t width_;
  std::int64_t heads_;
  MultiheadOptions options_;
};

struct RecurrentLayerOptions {
  std::int64_t num_layers = 1;
  bool bias = true;
  bool batch_first = false;
  double dropout = 0;
  bool bidirectional = false;
};

/// What RNN, GRU and LSTM share.
class RICCI_API Recurrent : public Module {
 protected:
  Recurrent(const char* op, int gates, std::int64_t input_size, std::int64_t hidden_size,
            const RecurrentLayerOptions& options);

  Tensors weights() const;
  functional::RecurrentOptions call_options(const std::optional<Tensor>& lengths) const;

 private:
  RecurrentLayerOptions options_;
  std::vector<std::string> names_;
};

class RICCI_API RNN : public Recurrent {
 public:
  RNN(std::int64_t input_size, std::int64_t hidden_size, const RecurrentLayerOptions& options = {},
      std::string nonlinearity = "tanh");
  functional::RecurrentResult operator()(const Tensor& input, const std::optional<Tensor>& hx = {},
                                         const std::optional<Tensor>& lengths = {}) const;

 private:
  std::string nonlinearity_;
};

struct RICCI_API GRU : Recurrent {
  GRU(std::int64_t input_size, std::int64_t hidden_size, const RecurrentLayerOptions& options = {});
  functional::RecurrentResult operator()(const Tensor& input, const std::optional<Tensor>& hx = {},
                                         const std::optional<Tensor>& lengths = {}) const;
};

struct RICCI_API LSTM : Recurrent {
  LSTM(std::int64_t input_size, std::int64_t hidden_size,
       const RecurrentLayerOptions& options = {});
  functional::LstmResult operator()(const Tensor& input,
                                    const std::optional<functional::LstmState>& hx = {},
                                    const std::optional<Tensor>& lengths = {}) const;
};

}  // namespace ricci::nn
