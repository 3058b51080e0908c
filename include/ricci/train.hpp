// What a training loop needs beside a model and an optimiser.
#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ricci/export.hpp"
#include "ricci/nn/module.hpp"
#include "ricci/optim.hpp"

namespace ricci::train {

struct BatchOptions {
  /// For each rank.
  std::int64_t batch_size = 1;
  /// With a key, each epoch has its own order. Without, the samples come as they stand.
  std::optional<Tensor> key = {};
  /// Leaves out an epoch's last batch if it is short. With several ranks it is always left out.
  bool drop_last = false;
  /// The ranks take consecutive parts of what one process with `ranks` times the batch would.
  int rank = 0;
  int ranks = 1;
};

/// Minibatches of tensors whose first axis runs over the samples, cut on their device.
class RICCI_API Batches {
 public:
  Batches(Tensors data, const BatchOptions& options);

  /// The batches in an epoch.
  std::int64_t size() const;
  /// The batch of a step, counted over all epochs. It depends on no earlier call.
  Tensors operator()(std::int64_t step) const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

/// Where a run stands.
struct Position {
  std::int64_t step = 0;
  std::optional<Tensor> key = {};
};

using Optimizers = std::vector<optim::Optimizer>;

/// Replaces a safetensors file atomically. Each optimiser has parameters of its own in the model.
RICCI_API void save_checkpoint(const std::filesystem::path& path, const nn::Module& model,
                               const Optimizers& optimizers = {}, const Position& position = {});
inline void save_checkpoint(const std::filesystem::path& path, const nn::Module& model,
                            const optim::Optimizer& optimizer, const Position& position = {}) {
  save_checkpoint(path, model, Optimizers{optimizer}, position);
}

/// Refuses with a list of all that is missing, extra or misshapen, and then changes nothing.
/// Without optimisers, it ignores the file's. The key comes back on `cpu`.
RICCI_API Position load_checkpoint(const std::filesystem::path& path, const nn::Module& model,
                                   const Optimizers& optimizers = {});
inline Position load_checkpoint(const std::filesystem::path& path, const nn::Module& model,
                                const optim::Optimizer& optimizer) {
  return load_checkpoint(path, model, Optimizers{optimizer});
}

/// Shows on standard error how much is done, the rate and the time left. On a terminal it redraws
/// one line, and elsewhere it adds one every few seconds.
class RICCI_API Progress {
 public:
  /// `done` is where a resumed run starts. `unit` is a plural, such as "steps".
  Progress(std::int64_t total, std::string unit = "steps", std::int64_t done = 0);

  /// Whether `show` would print, so that a note which waits for a device need not be made in vain.
  bool is_due(std::int64_t done) const;
  void show(std::int64_t done, std::string_view note = {});

 private:
  using Clock = std::chrono::steady_clock;

  std::int64_t total_;
  std::string unit_;
  std::int64_t first_;
  Clock::time_point start_ = Clock::now();
  Clock::time_point shown_ = start_;
};

}  // namespace ricci::train
