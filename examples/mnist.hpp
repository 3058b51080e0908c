// Reads a folder of MNIST-format files, and trains a classifier on them.
#pragma once

#include <algorithm>
#include <filesystem>

#include "command_line.hpp"

/// Images as bytes of (samples, 1, height, width), and their labels. `part` is "train" or "t10k".
inline ricci::Tensors read_mnist(const std::filesystem::path& folder, const std::string& part,
                                 const ricci::Device& device) {
  const auto read = [&](const std::string& kind, const std::string& format, int rank) {
    const std::string stem = (folder / (part + '-' + kind)).string();
    for (const std::string& name : {stem + '-' + format, stem + '.' + format}) {
      for (const std::string& path : {name, name + ".gz"}) {
        if (!std::filesystem::is_regular_file(path)) continue;
        const ricci::Tensor tensor = ricci::io::load(path);
        if (tensor.ndim() != rank || tensor.size() == 0)
          throw ricci::Error(path + " holds no " + kind);
        return tensor.to(device);
      }
    }
    throw ricci::Error("there is no " + stem + '-' + format + ", gzipped or not");
  };
  return {read("images", "idx3-ubyte", 3).unsqueeze(1), read("labels", "idx1-ubyte", 1)};
}

inline std::int64_t count_classes(const ricci::Tensors& data) {
  return max(data[1]).item<std::int64_t>() + 1;
}

inline double accuracy(const ricci::nn::Sequential& model, const ricci::Tensors& data) {
  const ricci::train::Batches batches(data, {.batch_size = 500});
  model.eval();
  std::int64_t right = 0;
  for (std::int64_t step = 0; step < batches.size(); ++step) {
    const ricci::Tensors batch = batches(step);
    right += sum(argmax(model(batch[0] / 255.0), 1) == batch[1]).item<std::int64_t>();
  }
  model.train();
  return 100.0 * static_cast<double>(right) / static_cast<double>(data[1].size());
}
