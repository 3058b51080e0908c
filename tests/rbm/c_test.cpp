// Boltzmann machines from C, beside those of C++. The Julia tests make each of these calls too.
#include <fmt/core.h>
#include <unistd.h>

#include <filesystem>

#include "capi/harness.hpp"

namespace ricci::test {
namespace {

/// A standardised machine over tensors of its own, and a copy of it in C++.
class MachineFromC : public CInterface {
 protected:
  MachineFromC() { EXPECT_OK(ricci_rbm_share(&visible, &hidden, given[5], &four, &machine)); }
  ~MachineFromC() override { ricci_rbm_free(machine); }

  Tensors own = {noise({4}),    noise({2}), exp(noise({2})), noise({2}),      noise({2}),
                 noise({4, 2}), noise({4}), noise({2}),      exp(noise({4})), exp(noise({2}))};
  rbm::RBM twin = {rbm::Binary(own[0]),
                   rbm::xReLU(own[1], own[2], own[3], own[4]),
                   own[5],
                   {own[6], own[7], own[8], own[9]}};
  std::vector<ricci_tensor*> given = handles_of(own);
  ricci_rbm_layer visible = {"binary", given.data(), 1};
  ricci_rbm_layer hidden = {"xrelu", &given[1], 4};
  ricci_rbm_standardization four = {given[6], given[7], given[8], given[9]};
  ricci_rbm* machine = nullptr;
  Tensor v = noise({20, 4}) > 0.0;
};

TEST_F(MachineFromC, ComputesWhatCppDoes) {
  ricci_tensor** energy = place();
  ricci_tensor** next = place();
  ricci_tensor** mean = place();
  EXPECT_OK(ricci_rbm_free_energy(machine, handle_of(v), 2, energy));
  EXPECT_OK(ricci_rbm_metropolis(machine, 1, handle_of(v), 3, 0.5, next));
  EXPECT_OK(ricci_rbm_layer_mean(&hidden, nullptr, mean));
  expect_same(*energy, twin.free_energy(v, 2));
  expect_same(*next, twin.metropolis(random::key(1), v, 3, 0.5));
  expect_same(*mean, twin.hidden().mean());

  const std::vector<double> betas = {0, 0.3, 1};
  auto options = sized<ricci_rbm_ais_options>();
  options.betas = betas.data();
  options.beta_count = 3;
  ricci_tensor** estimates = place();
  EXPECT_OK(ricci_rbm_ais(machine, 2, 5, &options, estimates));
  expect_same(*estimates, rbm::ais_by_chain(twin, random::key(2), 5, {.betas = betas}));
}

TEST_F(MachineFromC, TrainsTheCallersTensorsWithTheDefaultsOfCpp) {
  ricci_rbm_optimizer* optimizer = nullptr;
  ricci_rbm_trainer* trainer = nullptr;
  EXPECT_OK(ricci_rbm_adam(machine, 0.01, 0.9, 0.999, 1e-8, 0, &optimizer));
  EXPECT_OK(ricci_rbm_trainer_new(optimizer, 3, handle_of(v), 2, nullptr, &trainer));
  ricci_rbm_optimizer_free(optimizer);
  ricci_tensor** chains = place();
  for (int step = 0; step < 2; ++step)
    EXPECT_OK(ricci_rbm_trainer_step(trainer, nullptr, nullptr, nullptr, chains));
  ricci_rbm_trainer_free(trainer);
  expect_same(*chains, rbm::train(twin, random::key(3), v,
                                  optim::Adam(twin.parameters(), {.lr = 0.01}), {.steps = 2}));
  expect_same(given[5], twin.w());
  expect_same(given[9], twin.tensor("scale_h"));
}

TEST_F(MachineFromC, NamesItsTensorsAfterSavingAndLoading) {
  const auto path =
      std::filesystem::temp_directory_path() / fmt::format("c_rbm{}.safetensors", getpid());
  ricci_rbm* loaded = nullptr;
  EXPECT_OK(ricci_rbm_save(machine, path.c_str()));
  EXPECT_OK(ricci_rbm_load(path.c_str(), nullptr, &loaded));
  std::filesystem::remove(path);
  std::int32_t count = 0;
  for (; const char* name = ricci_rbm_tensor_name(loaded, count); ++count) {
    ricci_tensor** view = place();
    EXPECT_OK(ricci_rbm_tensor(loaded, name, view));
    expect_same(*view, twin.tensor(name));
  }
  EXPECT_EQ(count, std::ssize(own));
  ricci_rbm_free(loaded);
}

TEST_F(MachineFromC, RefusesWhatItCannotShare) {
  ricci_rbm* other = nullptr;
  const ricci_rbm_standardization half = {given[6], nullptr, nullptr, nullptr};
  ricci_tensor* narrow = handle_of(own[5].astype(DType::F32));
  EXPECT_REFUSED(ricci_rbm_share(&visible, &hidden, given[5], &half, &other),
                 "offset_h is missing");
  EXPECT_REFUSED(ricci_rbm_share(&visible, &hidden, narrow, nullptr, &other), "one type");
  EXPECT_REFUSED(ricci_rbm_share(nullptr, &hidden, given[5], nullptr, &other), "visible is null");
  EXPECT_REFUSED(ricci_rbm_trainer_step(nullptr, nullptr, nullptr, nullptr, nullptr), "is null");
  own[2].fill(0.0);
  EXPECT_REFUSED(ricci_rbm_check(machine), "gamma must be finite, and not 0");
}

}  // namespace
}  // namespace ricci::test
