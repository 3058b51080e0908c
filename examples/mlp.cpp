// A network with one hidden layer and dropout, trained by Adam on MNIST-format files.
//
//   mlp /usr/share/datasets/fashion-mnist --device opencl
#include "mnist.hpp"

namespace {

namespace nn = ricci::nn;
using ricci::Tensor;
using ricci::Tensors;

void train(const Arguments& arguments) {
  // The whole data set goes to the device once, and the batches are cut there.
  const ricci::Device device = arguments.text("--device");
  const Tensors samples = read_mnist(arguments.path, "train", device);
  const Tensors tests = read_mnist(arguments.path, "t10k", device);
  const ricci::train::Batches batches(samples, {.batch_size = 128, .key = ricci::random::key(0)});

  const std::int64_t pixels = samples[0].size(2) * samples[0].size(3);
  const nn::Sequential model{nn::Flatten(), nn::Linear(pixels, 256), nn::ReLU(), nn::Dropout(0.2),
                             nn::Linear(256, count_classes(samples))};
  model.to(device);

  const std::int64_t epochs = arguments.count("--epochs");
  const ricci::optim::Adam optimizer(
      model.parameters(), {.lr = ricci::optim::cosine_decay(2e-3, epochs * batches.size())});
  for (std::int64_t epoch = 0; epoch < epochs; ++epoch) {
    ricci::train::Progress progress(batches.size(), "steps");
    for (std::int64_t step = 0; step < batches.size(); ++step) {
      const Tensors batch = batches(epoch * batches.size() + step);
      const Tensor loss = optimizer.minimize(
          [&] { return nn::functional::cross_entropy(model(batch[0] / 255.0), batch[1]); });
      // Reading the loss waits for the device, so that is done only to show it.
      if (progress.is_due(step + 1))
        progress.show(step + 1, "loss " + std::to_string(loss.item<double>()));
    }
    std::cout << "epoch " << epoch + 1 << ": " << accuracy(model, tests) << "% of the test set"
              << std::endl;
  }
}

}  // namespace

int main(int argc, char** argv) {
  return run_example(argc, argv, {"FOLDER", {{"--epochs", "5"}}}, train);
}
