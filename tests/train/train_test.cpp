// Training from C++. The Python tests go through the options of each part.
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "devices/samples.hpp"

namespace ricci::test {
namespace {

SUITE_ON_EVERY_DEVICE(Training);

struct Gated : nn::Module {
  nn::Parameter gain = add_parameter("gain", ones({4}));
  nn::Parameter shift = add_buffer("shift", full({4}, 0.5));
  nn::Linear linear = add_module("linear", nn::Linear(3, 4));

  Tensor operator()(const Tensor& x) const {
    static const Formula formula("y[n,k] := tanh(x[n,k] + shift[k]) * gain[k]");
    return formula({{"x", linear(x)}, {"gain", gain.value()}, {"shift", shift.value()}});
  }
};

struct Session {
  nn::Sequential model{Gated(), nn::Dropout(0.125), [](const Tensor& x) { return x * 2.0; },
                       nn::Linear(4, 1)};
  optim::Adam optimizer{model.parameters(), {.lr = optim::step_decay(0.1, 30)}};

  std::vector<double> go_on(const Device& device, std::int64_t until) const {
    const Tensor x = random::normal(random::key(0), {16, 3}, F32, device);
    const train::Batches batches({x, sum(x, 1, true)}, {.batch_size = 8, .key = random::key(1)});
    std::vector<double> losses;
    while (optimizer.steps() < until) {
      const Tensors batch = batches(optimizer.steps());
      losses.push_back(
          optimizer.minimize([&] { return nn::functional::mse_loss(model(batch[0]), batch[1]); })
              .item<double>());
    }
    return losses;
  }
};

TEST_P(Training, MovesAModuleOfOnesOwnWithAllItsCopies) {
  const Gated gated;
  const nn::Sequential model{gated};
  model.to(device);
  std::vector<std::string> names;
  for (const auto& [name, tensor] : model.state_dict()) {
    names.push_back(name);
    EXPECT_EQ(tensor.device(), device);
  }
  EXPECT_THAT(names, testing::ElementsAre("0.gain", "0.shift", "0.linear.weight", "0.linear.bias"));
  EXPECT_EQ(gated(ones({2, 3}, F32, device)).device(), device);
}

TEST_P(Training, LearnsAndResumesBitForBit) {
  const std::filesystem::path path =
      testing::TempDir() + fmt::format("ricci-{}.safetensors", getpid());
  nn::manual_seed(0);
  const Session first;
  first.model.to(device);
  const double start = first.go_on(device, 35).front();
  train::save_checkpoint(path, first.model, first.optimizer, {35});
  const Session second;
  second.model.to(device);
  EXPECT_EQ(train::load_checkpoint(path, second.model, second.optimizer).step, 35);
  EXPECT_REFUSED(train::load_checkpoint(path, second.model,
                                        optim::SGD(second.model.parameters(), {.momentum = 0.9})),
                 "missing: optimizer.0.gain.momentum_buffer", "extra: optimizer.0.gain.exp_avg");
  std::filesystem::remove(path);
  const std::vector<double> losses = second.go_on(device, 40);
  EXPECT_EQ(losses, first.go_on(device, 40));
  EXPECT_LT(std::ranges::min(losses), start / 2);
}

TEST_P(Training, AttendsToNoPaddingAndNothingAhead) {
  const nn::MultiheadAttention attention(4, 2, {.batch_first = true});
  attention.to(device);
  const Tensor x = random::normal(random::key(0), {1, 3, 4}, F32, device);
  const Tensor start = x.slice(1, {.stop = 2});
  const Tensor padding = from_vector<bool>({false, false, true}, {1, 3}, device);
  EXPECT_TRUE(
      agree(attention(x, x, x, {.key_padding_mask = padding}), attention(x, start, start), 1e-5));
  EXPECT_TRUE(agree(attention(x, x, x, {.is_causal = true}).slice(1, {.stop = 2}),
                    attention(start, start, start, {.is_causal = true}), 1e-5));
}

}  // namespace
}  // namespace ricci::test
