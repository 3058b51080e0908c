// Checks the arguments of a recurrent network, and stacks its layers and directions.

#include "ricci/nn/recurrent.hpp"

#include <array>

#include "api/op_formula.hpp"
#include "core/check.hpp"
#include "core/layout.hpp"
#include "nn/arguments.hpp"
#include "nn/recurrence.hpp"
#include "ops/built_formula.hpp"
#include "ricci/grad.hpp"
#include "ricci/nn/activations.hpp"
#include "ricci/nn/attention.hpp"
#include "ricci/ops.hpp"
#include "ricci/random.hpp"

namespace ricci::nn::functional {
namespace {

constexpr std::array<std::string_view, 4> kWeightNames = {"weight_ih", "weight_hh", "bias_ih",
                                                          "bias_hh"};

/// A run is one layer in one direction. They are numbered as along the first axis of a state.
class Network {
 public:
  Network(const Cell& cell, const Tensor& input, const Tensors& weights,
          const RecurrentOptions& options)
      : cell_(cell),
        op_(cell.op),
        input_(input),
        weights_(weights),
        options_(options),
        directions_(options.bidirectional ? 2 : 1),
        per_run_(weights.size() > 2 && weights[2].ndim() == 1 ? 4 : 2),
        runs_(std::ssize(weights) / per_run_) {
    check_input();
    check_weights();
  }

  LstmResult run(const std::optional<Tensor>& h, const std::optional<Tensor>& c) const {
    const LstmState initial = {state({cell_.has_c() ? "h" : "hx", h}),
                               cell_.has_c() ? state({"c", c}) : Tensor()};
    const bool drops =
        check_dropout(op_, "dropout", options_.dropout, options_.training && runs_ > directions_,
                      {"key", options_.key}, {"input", input_});
    const std::optional<Tensor> is_live = live_steps();
    // Zeros keep what the padding holds, NaN included, out of the weights' gradients.
    const auto masked = [&](const Tensor& x) { return is_live ? where(*is_live, x, 0.0) : x; };

    Tensor x = masked(steps_first().astype(working_type(type_)));
    Tensors last_h;
    Tensors last_c;
    for (std::int64_t layer = 0; layer < runs_ / directions_; ++layer) {
      if (drops && layer > 0) {
        x = dropout(x, {.p = options_.dropout, .key = random::fold_in(*options_.key, layer)});
      }
      Tensors sides;
      for (std::int64_t run = layer * directions_; run < (layer + 1) * directions_; ++run) {
        const Trajectory states = follow(run, x, initial, is_live);
        sides.push_back(in_order(run, states.h));
        last_h.push_back(states.h.index({std::int64_t{-1}}));
        last_c.push_back(states.c);
      }
      x = masked(directions_ == 1 ? sides.front() : concatenate(sides, -1));
    }
    const Tensor y = as_given(is_batch_first() ? x.transpose(0, 1) : x);
    // The backward pass keeps the states, and the caller may write to the result.
    return {is_traced(y) ? y.copy() : y, as_given(stack(last_h)),
            cell_.has_c() ? as_given(stack(last_c)) : Tensor()};
  }

 private:
  bool has_batch() const { return input_.ndim() == 3; }
  bool is_batch_first() const { return has_batch() && options_.batch_first; }
  std::int64_t steps() const { return input_.size(is_batch_first() ? 1 : 0); }
  std::int64_t batch() const { return has_batch() ? input_.size(is_batch_first() ? 0 : 1) : 1; }
  std::int64_t hidden() const { return weights_[1].size(1); }

  void check_input() const {
    require_rank(op_, {"input", input_}, 2, 3,
                 options_.batch_first ? "(batch, steps, features) or (steps, features)"
                                      : "(steps, batch, features) or (steps, features)");
    require_float(op_, {{"input", input_}});
    if (steps() == 0)
      fail("{}: input has no steps: its shape is {}", op_, format_dims(input_.shape()));
  }

  /// Such as "it is weight_hh of layer 0 in reverse".
  std::string role_of(std::int64_t n) const {
    const std::int64_t run = n / per_run_;
    return fmt::format("it is {} of layer {}{}", kWeightNames[n % per_run_], run / directions_,
                       run % directions_ == 1 ? " in reverse" : "");
  }

  void check_weights() {
    if (weights_.empty() || std::ssize(weights_) % (per_run_ * directions_) != 0) {
      fail(
          "{}: there are {} weights, but each layer needs {}\n"
          "  list weight_ih and weight_hh, and then any bias_ih and bias_hh{}",
          op_, weights_.size(), per_run_ * directions_,
          directions_ == 2 ? ", for each direction" : "");
    }
    require_rank(op_, {"weights[1]", weights_[1]}, 2, 2, "(gates × hidden, hidden)");
    const std::int64_t rows = cell_.gates * hidden();
    for (std::int64_t n = 0; n < std::ssize(weights_); ++n) {
      const std::int64_t features =
          n < per_run_ * directions_ ? input_.size(-1) : directions_ * hidden();
      const std::array<Shape, 4> shapes = {{{rows, features}, {rows, hidden()}, {rows}, {rows}}};
      const std::string name = fmt::format("weights[{}]", n);
      require_same_device(op_, {{"input", input_}, {name, weights_[n]}});
      require_float(op_, {{name, weights_[n]}});
      require_shape(op_, {name, weights_[n]}, shapes[n % per_run_],
                    fmt::format("{}, with {} input features and {} hidden units{}", role_of(n),
                                features, hidden(), hint_for(n)));
      type_ = promote(type_, weights_[n].dtype());
    }
  }

  /// The weights of the other direction look like those of a second layer.
  std::string_view hint_for(std::int64_t n) const {
    const bool may_be_reverse = directions_ == 1 && n == per_run_;
    return may_be_reverse ? "\n  if it is of the reverse direction, set bidirectional" : "";
  }

  /// As (runs, batch, hidden).
  Tensor state(Named given) const {
    const Shape shape = {runs_, batch(), hidden()};
    if (!given.tensor) return zeros(shape, working_type(type_), input_.device());
    require_same_device(op_, {{"input", input_}, given});
    require_float(op_, {given});
    require_shape(
        op_, given, has_batch() ? shape : Shape{runs_, hidden()},
        has_batch() ? "(layers × directions, batch, hidden)" : "(layers × directions, hidden)");
    return given.tensor->reshape(shape).astype(working_type(type_));
  }

  std::optional<Tensor> live_steps() const {
    if (!options_.lengths) return std::nullopt;
    const Named lengths = {"lengths", options_.lengths};
    require_same_device(op_, {{"input", input_}, lengths});
    require_integer(op_, lengths);
    require_shape(op_, lengths, has_batch() ? Shape{batch()} : Shape{}, "one for each sequence");
    require_among(op_, lengths, {steps() + 1, fmt::format("lengths that fit {} steps", steps())});
    return run_op(op_, "live[t,b,_] := t < lengths[b] (t in 0:steps)",
                  {{"lengths", options_.lengths->reshape({batch()})}, {"steps", steps()}});
  }

  Tensor steps_first() const {
    if (!has_batch()) return input_.unsqueeze(1);
    return is_batch_first() ? input_.transpose(0, 1) : input_;
  }

  /// Gives a result the caller's type, and no batch axis if `input` has none.
  Tensor as_given(const Tensor& result) const {
    return (has_batch() ? result : result.squeeze(1)).astype(type_);
  }

  /// Between the order of the steps and that in which `run` takes them.
  Tensor in_order(std::int64_t run, const Tensor& by_step) const {
    return run % directions_ == 1 ? by_step.flip(0) : by_step;
  }

  Trajectory follow(std::int64_t run, const Tensor& x, const LstmState& initial,
                    const std::optional<Tensor>& is_live) const {
    const auto weight = [&](int n) { return weights_[run * per_run_ + n].astype(x.dtype()); };
    std::optional<Tensor> input_bias;
    std::optional<Tensor> state_bias;
    if (per_run_ == 4) {
      // Where the two shares are only added, one sum over the steps serves both biases' gradients.
      input_bias = cell_.keeps_x_apart ? weight(2) : weight(2) + weight(3);
      if (cell_.keeps_x_apart) state_bias = weight(3).reshape({cell_.gates, hidden()});
    }
    const Tensor projected = linear(in_order(run, x), weight(0), input_bias);
    return recur(cell_,
                 {.x = projected.reshape({steps(), batch(), cell_.gates, hidden()}),
                  .weight = weight(1).reshape({cell_.gates, hidden(), hidden()}),
                  .bias = state_bias,
                  .h = initial.h.index({run}),
                  .c = cell_.has_c() ? initial.c.index({run}) : Tensor(),
                  .is_live = is_live ? std::optional(in_order(run, *is_live)) : std::nullopt});
  }

  const Cell& cell_;
  std::string_view op_;
  const Tensor& input_;
  const Tensors& weights_;
  const RecurrentOptions& options_;
  std::int64_t directions_;
  std::int64_t per_run_;
  std::int64_t runs_;
  /// That of the results.
  DType type_ = input_.dtype();
};

RecurrentResult run_without_c(const Cell& cell, const Tensor& input,
                              const std::optional<Tensor>& hx, const Tensors& weights,
                              const RecurrentOptions& options) {
  const LstmResult result = Network(cell, input, weights, options).run(hx, {});
  return {result.y, result.h};
}

}  // namespace

RecurrentResult rnn(const Tensor& input, const std::optional<Tensor>& hx, const Tensors& weights,
                    const RecurrentOptions& options, std::string_view nonlinearity) {
  if (nonlinearity != "tanh" && nonlinearity != "relu") {
    fail(R"(rnn: nonlinearity must be "tanh" or "relu", but is "{}")", nonlinearity);
  }
  return run_without_c(nonlinearity == "tanh" ? kTanhCell : kReluCell, input, hx, weights, options);
}

RecurrentResult gru(const Tensor& input, const std::optional<Tensor>& hx, const Tensors& weights,
                    const RecurrentOptions& options) {
  return run_without_c(kGruCell, input, hx, weights, options);
}

LstmResult lstm(const Tensor& input, const std::optional<LstmState>& hx, const Tensors& weights,
                const RecurrentOptions& options) {
  const Network network(kLstmCell, input, weights, options);
  return hx ? network.run(hx->h, hx->c) : network.run({}, {});
}

}  // namespace ricci::nn::functional
