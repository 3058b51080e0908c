// LeNet on MNIST-format files, with checkpoints, in one process or several.
//
//   lenet /usr/share/datasets/fashion-mnist --device opencl --checkpoint lenet.safetensors
//   mpirun -n 2 lenet /usr/share/datasets/fashion-mnist --batch 64
#include "mnist.hpp"

namespace {

namespace distributed = ricci::distributed;
namespace nn = ricci::nn;
using ricci::Tensor;
using ricci::Tensors;

nn::Sequential lenet(const Tensors& samples) {
  // Each convolution takes 4 off a side, and each pool halves it: 28 becomes 4.
  const auto shrunk = [&](int axis) { return ((samples[0].size(axis) - 4) / 2 - 4) / 2; };
  const nn::Sequential model{nn::Conv2d(1, 20, 5), nn::ReLU(),
                             nn::MaxPool2d(2),     nn::Conv2d(20, 50, 5),
                             nn::ReLU(),           nn::MaxPool2d(2),
                             nn::Flatten(),        nn::Linear(50 * shrunk(2) * shrunk(3), 500),
                             nn::ReLU(),           nn::Linear(500, count_classes(samples))};
  for (const auto& [name, parameter] : model.named_parameters()) {
    if (name.ends_with("weight")) nn::init::xavier_uniform_(parameter.value());
    if (name.ends_with("bias")) parameter.value().fill(0.0);
  }
  return model;
}

void train(const Arguments& arguments) {
  const ricci::Device device = arguments.text("--device");
  const Tensors samples = read_mnist(arguments.path, "train", device);
  const Tensors tests = read_mnist(arguments.path, "t10k", device);
  const nn::Sequential model = lenet(samples);
  model.to(device);
  const ricci::optim::SGD optimizer(model.parameters(), {.lr = 0.1});

  // A batch depends only on the key and the step, so a resumed run sees the same ones.
  const std::string& checkpoint = arguments.text("--checkpoint");
  ricci::train::Position at = {.step = 0, .key = ricci::random::key(0)};
  if (std::filesystem::exists(checkpoint))
    at = ricci::train::load_checkpoint(checkpoint, model, optimizer);
  distributed::replicate(model);
  const ricci::train::Batches batches(samples, {.batch_size = arguments.count("--batch"),
                                                .key = at.key,
                                                .drop_last = true,
                                                .rank = distributed::rank(),
                                                .ranks = distributed::size()});

  const bool reports = distributed::rank() == 0;
  if (reports && !checkpoint.empty()) {
    // A path that cannot be written should fail now, and not after an epoch's work.
    ricci::train::save_checkpoint(checkpoint, model, optimizer, at);
    std::cout << "starting from step " << at.step << ", at " << batches.size() << " an epoch\n";
  }
  for (auto epoch = at.step / batches.size(); epoch < arguments.count("--epochs"); ++epoch) {
    const std::int64_t end = (epoch + 1) * batches.size();
    ricci::train::Progress progress(end, "steps", at.step);
    while (at.step < end) {
      const Tensors batch = batches(at.step++);
      const auto [loss, gradients] = nn::value_and_grad(model.parameters(), [&] {
        return nn::functional::cross_entropy(model(batch[0] / 255.0), batch[1]);
      });
      optimizer.step(distributed::average(gradients));
      if (reports && progress.is_due(at.step))
        progress.show(at.step, "loss " + std::to_string(loss.item<double>()));
    }
    if (!reports) continue;
    if (!checkpoint.empty()) ricci::train::save_checkpoint(checkpoint, model, optimizer, at);
    std::cout << "epoch " << epoch + 1 << ": " << accuracy(model, tests) << "% of the test set"
              << std::endl;
  }
}

}  // namespace

int main(int argc, char** argv) {
  return run_example(
      argc, argv, {"FOLDER", {{"--epochs", "6"}, {"--batch", "128"}, {"--checkpoint", ""}}}, train);
}
