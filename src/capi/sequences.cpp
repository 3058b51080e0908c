// Products, attention and the recurrent layers.
#include "capi/support.hpp"
#include "ricci/nn/attention.hpp"
#include "ricci/nn/recurrent.hpp"
#include "ricci/random.hpp"

using namespace ricci;
using namespace ricci::capi;
namespace functional = ricci::nn::functional;

namespace {

enum class Cell : bool { Gated, Plain };

functional::RecurrentOptions options_from(const ricci_recurrent_options& given, Cell cell) {
  if (given.relu != 0 && cell != Cell::Plain) refuse("only ricci_rnn has the option relu");
  return {.bidirectional = given.bidirectional != 0,
          .batch_first = given.batch_first != 0,
          .lengths = optional_from(given.lengths),
          .dropout = given.dropout,
          .key = random::key(given.seed)};
}

/// One of the two may be null.
std::optional<functional::LstmState> state_from(const ricci_tensor* h, const ricci_tensor* c) {
  if (h == nullptr && c == nullptr) return std::nullopt;
  return functional::LstmState{h != nullptr ? h->value : zeros_like(c->value),
                               c != nullptr ? c->value : zeros_like(h->value)};
}

}  // namespace

ricci_status ricci_matmul(const ricci_tensor* a, const ricci_tensor* b, ricci_tensor** c) {
  return produce(__func__, c, [&] { return matmul(tensor_from(a, "a"), tensor_from(b, "b")); });
}

ricci_status ricci_attention(const ricci_tensor* query, const ricci_tensor* key,
                             const ricci_tensor* value, const ricci_attention_options* options,
                             ricci_tensor** y) {
  return produce(__func__, y, [&] {
    const ricci_attention_options given = read_struct(options, "options");
    return functional::scaled_dot_product_attention(
        tensor_from(query, "query"), tensor_from(key, "key"), tensor_from(value, "value"),
        {.attn_mask = optional_from(given.mask),
         .dropout_p = given.dropout,
         .is_causal = given.is_causal != 0,
         .scale = given.scale != nullptr ? std::optional(*given.scale) : std::nullopt,
         .enable_gqa = given.grouped_heads != 0,
         .dropout_key = random::key(given.seed)});
  });
}

ricci_status ricci_rnn(const ricci_tensor* x, const ricci_tensor* h0, ricci_tensor* const* weights,
                       int32_t weight_count, const ricci_recurrent_options* options,
                       ricci_tensor** y, ricci_tensor** h) {
  return guarded(__func__, [&] {
    const ricci_recurrent_options given = read_struct(options, "options");
    const auto result = functional::rnn(
        tensor_from(x, "x"), optional_from(h0), tensors_from(weights, weight_count, "weights"),
        options_from(given, Cell::Plain), given.relu != 0 ? "relu" : "tanh");
    deliver({{"y", y, result.y}, {"h", h, result.h}});
  });
}

ricci_status ricci_gru(const ricci_tensor* x, const ricci_tensor* h0, ricci_tensor* const* weights,
                       int32_t weight_count, const ricci_recurrent_options* options,
                       ricci_tensor** y, ricci_tensor** h) {
  return guarded(__func__, [&] {
    const auto result = functional::gru(tensor_from(x, "x"), optional_from(h0),
                                        tensors_from(weights, weight_count, "weights"),
                                        options_from(read_struct(options, "options"), Cell::Gated));
    deliver({{"y", y, result.y}, {"h", h, result.h}});
  });
}

ricci_status ricci_lstm(const ricci_tensor* x, const ricci_tensor* h0, const ricci_tensor* c0,
                        ricci_tensor* const* weights, int32_t weight_count,
                        const ricci_recurrent_options* options, ricci_tensor** y, ricci_tensor** h,
                        ricci_tensor** c) {
  return guarded(__func__, [&] {
    const auto result = functional::lstm(
        tensor_from(x, "x"), state_from(h0, c0), tensors_from(weights, weight_count, "weights"),
        options_from(read_struct(options, "options"), Cell::Gated));
    deliver({{"y", y, result.y}, {"h", h, result.h}, {"c", c, result.c}});
  });
}
