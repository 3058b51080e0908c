// An LSTM learns to predict the next byte of a text file, and then writes some text of its own.
//
//   char_lstm book.txt --steps 2000 --device opencl
#include <fstream>
#include <iterator>

#include "command_line.hpp"

namespace {

namespace nn = ricci::nn;
namespace random = ricci::random;
using ricci::Tensor;
using State = std::optional<nn::functional::LstmState>;

constexpr std::int64_t kBytes = 256;
constexpr std::int64_t kHidden = 256;
constexpr std::int64_t kLength = 64;

/// A module of one's own lists its members, and says how to apply them.
struct Writer : nn::Module {
  nn::Embedding embedding = add_module("embedding", nn::Embedding(kBytes, 32));
  nn::LSTM lstm = add_module("lstm", nn::LSTM(32, kHidden, {.batch_first = true}));
  nn::Linear head = add_module("head", nn::Linear(kHidden, kBytes));

  /// From (batch, steps) bytes to the logits of each next one. It moves `state` on.
  Tensor operator()(const Tensor& bytes, State& state) const {
    const auto [y, h, c] = lstm(embedding(bytes), state);
    state = {h, c};
    return head(y);
  }
};

Tensor read_bytes(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file || std::filesystem::is_directory(path)) throw ricci::Error("cannot read " + path);
  const std::vector<std::uint8_t> bytes(std::istreambuf_iterator<char>(file), {});
  if (bytes.size() < 1000) throw ricci::Error(path + " is too short: it needs 1,000 bytes");
  return ricci::from_vector(bytes);
}

/// Each byte is drawn on the device, and becomes the next input.
std::string write(const Writer& model, Tensor byte, std::int64_t count) {
  constexpr double kTemperature = 0.7;
  std::string text;
  State state;
  for (std::int64_t n = 0; n < count; ++n) {
    byte =
        random::categorical(random::fold_in(random::key(1), n), model(byte, state) / kTemperature);
    text += static_cast<char>(byte.item<int>());
  }
  return text;
}

void train(const Arguments& arguments) {
  const ricci::Device device = arguments.text("--device");
  const Tensor text = read_bytes(arguments.path).to(device);
  // A view of overlapping pieces. All but the last byte of each is input, and all but the first
  // target.
  const ricci::train::Batches batches({text.windows(0, kLength + 1, 16)},
                                      {.batch_size = 32, .key = random::key(0), .drop_last = true});
  const Writer model;
  model.to(device);

  const std::int64_t steps = arguments.count("--steps");
  const ricci::optim::AdamW optimizer(
      model.parameters(), {.lr = ricci::optim::cosine_decay(1e-2, steps, 0, steps / 20)});
  ricci::train::Progress progress(steps, "steps");
  for (std::int64_t step = 0; step < steps; ++step) {
    const Tensor pieces = batches(step)[0];
    const auto [loss, gradients] = nn::value_and_grad(model.parameters(), [&] {
      State state;
      const Tensor logits = model(pieces.slice(1, {.stop = -1}), state);
      return nn::functional::cross_entropy(logits.reshape({-1, kBytes}),
                                           pieces.slice(1, {.start = 1}).reshape({-1}));
    });
    // A recurrence now and then has a huge gradient.
    ricci::optim::clip_grad_norm_(gradients, 1);
    optimizer.step(gradients);
    if (progress.is_due(step + 1))
      progress.show(step + 1, "loss " + std::to_string(loss.item<double>()));
  }
  std::cout << write(model, text.slice(0, {.stop = 1}).reshape({1, 1}), arguments.count("--length"))
            << '\n';
}

}  // namespace

int main(int argc, char** argv) {
  return run_example(argc, argv, {"TEXT_FILE", {{"--steps", "1000"}, {"--length", "400"}}}, train);
}
