// Each op of the C interface, and its gradients, against the same call in C++.
#include <array>

#include "capi/harness.hpp"

namespace ricci::test {
namespace {

namespace functional = nn::functional;
using Handles = std::vector<ricci_tensor*>;

class Ops : public CInterface {
 protected:
  /// The results go into the caller's buffers, so the tape must follow them there.
  void compare(const Tensors& inputs, const Function& in_cpp,
               const std::function<ricci_status(const Handles&, ricci_tensor**)>& in_c) {
    const Vjp expected = vjp(in_cpp, inputs);
    Tensors buffers;
    Tensors cotangents;
    for (const Tensor& output : expected.outputs) {
      buffers.push_back(zeros_like(output).flip());
      cotangents.push_back(noise(output.shape()));
    }
    const Handles given = handles_of(inputs);
    Handles results = handles_of(buffers);
    Handles gradients(inputs.size());
    const int outputs = static_cast<int>(results.size());
    ricci_tape* tape = nullptr;
    EXPECT_OK(ricci_tape_start(given.data(), given.size(), &tape));
    EXPECT_OK(in_c(given, results.data()));
    EXPECT_OK(ricci_tape_stop(tape, results.data(), outputs));
    EXPECT_OK(ricci_tape_pull(tape, handles_of(cotangents).data(), outputs, gradients.data(),
                              gradients.size()));
    ricci_tape_free(tape);
    for (int n = 0; n < outputs; ++n) expect_same(results[n], expected.outputs[n]);
    const Tensors slopes = expected.pullback(cotangents);
    for (std::size_t n = 0; n < slopes.size(); ++n) expect_same(*place() = gradients[n], slopes[n]);
  }

  Tensors cell_weights(std::int64_t gates, int directions) {
    Tensors all;
    for (int n = 0; n < directions; ++n) {
      for (const Shape& shape : {Shape{3 * gates, 2}, {3 * gates, 3}, {3 * gates}, {3 * gates}}) {
        all.push_back(noise(shape));
      }
    }
    return all;
  }
};

TEST_F(Ops, Convolutions) {
  const ricci_conv_options options = {sizeof(options), {2}, {1, 0}, {2, 1}, {0, 2}, {}, 2,
                                      RICCI_REFLECT,   1};
  compare(
      {noise({2, 4, 6, 7}), noise({6, 2, 3, 2}), noise({6})},
      [](const Tensors& t) -> Tensors {
        return {functional::conv2d(t[0], t[1], t[2],
                                   {{2, 1}, {{1, 2}, {0, 1}}, {1, 2}, 2, "reflect", true})};
      },
      [&](const Handles& t, ricci_tensor** y) {
        return ricci_conv(t[0], t[1], t[2], &options, y);
      });
  compare(
      {noise({1, 3, 3, 3}), noise({2, 1, 2, 2, 2})},
      [](const Tensors& t) -> Tensors { return {functional::conv3d(t[0], t[1])}; },
      [](const Handles& t, ricci_tensor** y) {
        return ricci_conv(t[0], t[1], nullptr, nullptr, y);
      });
  const ricci_conv_options upward = {sizeof(upward), {2}, {1}, {1}, {}, {1}, 0, RICCI_ZEROS, 0};
  compare(
      {noise({2, 3, 5}), noise({3, 2, 4})},
      [](const Tensors& t) -> Tensors {
        return {functional::conv_transpose1d(t[0], t[1], {}, {2, 1, 1})};
      },
      [&](const Handles& t, ricci_tensor** y) {
        return ricci_conv_transpose(t[0], t[1], nullptr, &upward, y);
      });
  ricci_tensor* x = handle_of(noise({1, 1, 4}));
  EXPECT_REFUSED(ricci_conv(x, x, nullptr, &upward, place()), "output_padding");
  EXPECT_REFUSED(ricci_conv(x, handle_of(noise({2})), nullptr, nullptr, place()), "spatial axes");
}

TEST_F(Ops, Pools) {
  const std::array<std::int64_t, 2> window = {3, 2};
  const ricci_pool_options widened = {sizeof(widened), {2}, {1, 1}, {0, 2}, 1, 0};
  compare(
      {noise({2, 3, 8, 7})},
      [](const Tensors& t) -> Tensors {
        return {functional::max_pool2d(t[0], {3, 2}, {{2, 2}, 1, {1, 2}, true})};
      },
      [&](const Handles& t, ricci_tensor** y) {
        return ricci_max_pool(t[0], 2, window.data(), &widened, y);
      });
  const ricci_pool_options inner = {sizeof(inner), {}, {1}, {}, 0, 1};
  compare(
      {noise({2, 3, 8})},
      [](const Tensors& t) -> Tensors {
        return {functional::avg_pool1d(t[0], 3, {3, 1, false, false})};
      },
      [&](const Handles& t, ricci_tensor** y) {
        return ricci_avg_pool(t[0], 1, window.data(), &inner, y);
      });
  EXPECT_REFUSED(ricci_avg_pool(handle_of(noise({1, 8, 8})), 2, window.data(), &widened, place()),
                 "dilation");
}

TEST_F(Ops, ProductsAndAttention) {
  compare(
      {noise({2, 1, 3, 4}), noise({5, 4, 2})},
      [](const Tensors& t) -> Tensors { return {matmul(t[0], t[1])}; },
      [](const Handles& t, ricci_tensor** y) { return ricci_matmul(t[0], t[1], y); });
  const double scale = 0.3;
  compare(
      {noise({4, 5, 3}), noise({2, 5, 3}), noise({2, 5, 2}), noise({5, 5})},
      [&](const Tensors& t) -> Tensors {
        return {functional::scaled_dot_product_attention(
            t[0], t[1], t[2], {t[3], 0.25, true, scale, true, random::key(7)})};
      },
      [&](const Handles& t, ricci_tensor** y) {
        const ricci_attention_options options = {sizeof(options), t[3], &scale, 0.25, 7, 1, 1};
        return ricci_attention(t[0], t[1], t[2], &options, y);
      });
}

TEST_F(Ops, RecurrentLayers) {
  const auto with = [](Tensors first, const Tensors& rest) {
    first.insert(first.end(), rest.begin(), rest.end());
    return first;
  };
  const auto weights = [](const Tensors& t) { return Tensors(t.begin() + 2, t.end()); };
  const Tensor lengths = from_vector<std::int64_t>({4, 2});
  const ricci_recurrent_options both = {sizeof(both), handle_of(lengths), 0, 0, 1, 1, 0};
  compare(
      with({noise({2, 4, 2}), noise({2, 2, 3})}, cell_weights(4, 2)),
      [&](const Tensors& t) -> Tensors {
        const auto [y, h, c] =
            functional::lstm(t[0], {{zeros_like(t[1]), t[1]}}, weights(t), {true, true, lengths});
        return {y, h, c};
      },
      [&](const Handles& t, ricci_tensor** y) {
        return ricci_lstm(t[0], nullptr, t[1], &t[2], 8, &both, y, y + 1, y + 2);
      });
  compare(
      with({noise({4, 2, 2}), noise({1, 2, 3})}, cell_weights(3, 1)),
      [&](const Tensors& t) -> Tensors { return {functional::gru(t[0], t[1], weights(t)).h}; },
      [](const Handles& t, ricci_tensor** h) {
        return ricci_gru(t[0], t[1], &t[2], 4, nullptr, nullptr, h);
      });
  const ricci_recurrent_options relu = {sizeof(relu), nullptr, 0, 0, 0, 0, 1};
  compare(
      with({noise({4, 2}), noise({1, 3})}, cell_weights(1, 1)),
      [&](const Tensors& t) -> Tensors {
        return {functional::rnn(t[0], t[1], weights(t), {}, "relu").y};
      },
      [&](const Handles& t, ricci_tensor** y) {
        return ricci_rnn(t[0], t[1], &t[2], 4, &relu, y, nullptr);
      });
}

TEST_F(Ops, MachinesSample) {
  const Tensors parameters = {noise({5}), noise({3}), ones({3}, DType::F64), noise({5, 3})};
  const rbm::RBM expected(rbm::Binary(parameters[0]), rbm::ReLU(parameters[1], parameters[2]),
                          parameters[3]);
  const Handles given = handles_of(parameters);
  const ricci_rbm_layer visible = {"binary", given.data(), 1};
  const ricci_rbm_layer hidden = {"relu", &given[1], 2};
  ricci_rbm* machine = nullptr;
  EXPECT_REFUSED(ricci_rbm_new(&hidden, &visible, given[3], &machine), "(5, 3)");
  EXPECT_OK(ricci_rbm_new(&visible, &hidden, given[3], &machine));
  const Tensor v = noise({20, 5}) > 0.0;
  const Tensor fixed = noise({5}) > 0.0;
  ricci_tensor** h = place();
  ricci_tensor** back = place();
  ricci_tensor** next = place();
  EXPECT_OK(ricci_rbm_sample_h_from_v(machine, 1, handle_of(v), 0.5, h));
  EXPECT_OK(ricci_rbm_sample_v_from_h(machine, 2, *h, 1, back));
  EXPECT_OK(ricci_rbm_sample_v_from_v(machine, 3, handle_of(v), 4, 2, handle_of(fixed), next));
  expect_same(*h, expected.sample_h_from_v(random::key(1), v, 0.5));
  expect_same(*back, expected.sample_v_from_h(random::key(2), tensor_of(*h)));
  expect_same(*next, expected.sample_v_from_v(random::key(3), v, {4, 2, fixed}));
  ricci_rbm_free(machine);

  const char* path = RICCI_TEST_DATA "/machine_1.safetensors";
  const rbm::RBM saved = rbm::load(path);
  const Tensor start = saved.visible().sample(random::key(0));
  ricci_tensor** drawn = place();
  EXPECT_REFUSED(ricci_rbm_load("missing.safetensors", nullptr, &machine), "missing.safetensors");
  EXPECT_OK(ricci_rbm_load(path, nullptr, &machine));
  EXPECT_OK(ricci_rbm_sample_h_from_v(machine, 1, handle_of(start), 1, drawn));
  expect_same(*drawn, saved.sample_h_from_v(random::key(1), start));
  ricci_rbm_free(machine);
}

}  // namespace
}  // namespace ricci::test
