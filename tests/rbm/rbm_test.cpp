// Boltzmann machines from C++. The Python tests hold each kind of layer against enumeration.
#include <fmt/core.h>
#include <unistd.h>

#include <cmath>
#include <filesystem>

#include "devices/samples.hpp"

namespace ricci::test {
namespace {

SUITE_ON_EVERY_DEVICE(Boltzmann);

TEST_P(Boltzmann, TwoSpinsHaveTheirKnownPartitionFunction) {
  const Tensor none = zeros({1}, F32, device);
  const rbm::RBM machine(rbm::Spin{none}, rbm::Spin{none}, full({1, 1}, 0.75, F32, device));
  const double exact = std::log(4 * std::cosh(0.75));
  EXPECT_NEAR(rbm::log_partition(machine), exact, 1e-6);
  EXPECT_NEAR(rbm::ais(machine, random::key(0), 64, {.steps = 20}).log_z, exact, 1e-5);
  EXPECT_NEAR(machine.mean_h_from_v(none + 1.0, 2).item<double>(), std::tanh(1.5), 1e-6);
  EXPECT_REFUSED(machine.free_energy(none), "-1 or 1");
}

TEST_P(Boltzmann, LearnsAndIsLoadedFromItsCheckpoint) {
  const auto path =
      std::filesystem::temp_directory_path() / fmt::format("rbm{}.safetensors", getpid());
  const Tensor data = from_vector<bool>({true, true, false, false}, {2, 2}, device);
  const rbm::RBM machine(rbm::Layer::neutral("binary", {2}, F32, device),
                         rbm::Layer::neutral("drelu", {2}, F32, device),
                         zeros({2, 2}, F32, device));
  rbm::initialize(machine, random::key(0), data);
  rbm::train(machine, random::key(1), data,
             optim::Adam(machine.parameters(), {.lr = optim::cosine_decay(0.05, 40)}),
             {.steps = 40, .sweeps = 5, .chains = 128, .l2 = 0.01, .checkpoint = path});
  const rbm::RBM loaded = rbm::load(path, device);
  std::filesystem::remove(path);
  EXPECT_TRUE(agree(loaded.w(), machine.w(), 0));
  // Independent units can reach log(1/4), and a perfect machine log(1/2).
  EXPECT_GT(mean(rbm::log_likelihood(loaded, data)).item<double>(), std::log(0.4));
}

TEST_P(Boltzmann, ASharingMachineTrainsTheCallersTensorsAndPutsThemBackIfItDiverges) {
  const Tensor all = from_vector<float>({0, 1, 0, 1, 0.5}, {5, 1}, device);
  const auto at = [&](std::int64_t n) { return all.index({n}); };
  const rbm::RBM machine =
      rbm::RBM::sharing(rbm::Layer::sharing("gaussian", {at(0), at(1)}),
                        rbm::Layer::sharing("gaussian", {at(2), at(3)}), at(4).reshape({1, 1}));
  const Tensor data = from_vector<float>({2, 3}, {2, 1}, device);
  const optim::SGD optimizer(machine.parameters(), {.lr = 0.01});
  const rbm::Trainer trainer(machine, random::key(0), data, optimizer, {.steps = 1});
  EXPECT_EQ(trainer.step().step, 1);
  EXPECT_REFUSED(trainer.step(), "all 1 steps");
  EXPECT_GT(at(0).item<double>(), 0);

  const Tensor before = all.copy();
  optimizer.set_learning_rate(optim::Schedule(1e30));
  EXPECT_REFUSED(rbm::train(machine, random::key(0), data, optimizer, {.steps = 5}), "diverged");
  EXPECT_TRUE(agree(all, before, 0));
}

}  // namespace
}  // namespace ricci::test
