// What `ricci rbm` is asked for.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace ricci::cli {

struct RbmRequest {
  enum class Action : std::uint8_t { Train, Sample, Evaluate };

  Action action = Action::Train;
  std::string model;
  /// To train on, to evaluate, or to start the chains from.
  std::string data;
  std::optional<double> threshold;
  std::optional<std::int64_t> classes;
  std::optional<double> scale;
  std::int64_t seed = 0;
  std::optional<std::int64_t> sweeps;
  std::optional<std::int64_t> chains;
  std::string filters;

  std::string visible = "binary";
  std::string hidden = "binary";
  std::vector<std::int64_t> units = {200};
  std::int64_t epochs = 8;
  std::int64_t batch = 128;
  std::string optimizer = "adam";
  double rate = 1e-3;
  bool has_constant_rate = false;
  bool restarts_chains = false;
  std::string weights;
  double l1 = 0;
  double l2 = 0;
  double l2l1 = 0;
  bool resumes = false;

  std::string output;
  double beta = 1;
  bool writes_means = false;

  std::int64_t temperatures = 10000;
};

void run_rbm(const RbmRequest& request, const std::string& device);

}  // namespace ricci::cli
