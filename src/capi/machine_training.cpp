// What changes a restricted Boltzmann machine: its gauges, its first values and training.
#include <cmath>

#include "capi/machines.hpp"

using namespace ricci;
using namespace ricci::capi;

struct ricci_rbm_optimizer {
  optim::Optimizer value;
  rbm::RBM machine;
};

struct ricci_rbm_trainer {
  rbm::Trainer value;
};

namespace {

std::optional<double> unless_zero(double value) {
  return value != 0 ? std::optional(value) : std::nullopt;
}

rbm::TrainOptions training_from(const ricci_rbm_train_options* options, std::int64_t steps) {
  const auto given = read_struct(options, "options");
  const rbm::TrainOptions usual;
  return {.steps = steps,
          .batch_size = given.batch_size != 0 ? given.batch_size : usual.batch_size,
          .sweeps = given.sweeps != 0 ? given.sweeps : usual.sweeps,
          .weights = optional_from(given.weights),
          .l1 = given.l1,
          .l2 = given.l2,
          .l2l1 = given.l2l1,
          .zerosum = given.no_zerosum == 0,
          .l2_fields = given.l2_fields,
          .penalize_plain = given.no_penalize_plain == 0,
          .rescale = given.rescale != 0,
          .damping = given.damping != nullptr ? *given.damping : usual.damping,
          .epsilon_v = given.epsilon_v,
          .epsilon_h = given.epsilon_h,
          .shuffle = given.no_shuffle == 0,
          .start = optional_from(given.start)};
}

}  // namespace

ricci_status ricci_rbm_set_standardization(ricci_rbm* rbm,
                                           const ricci_rbm_standardization* standardization) {
  return guarded(__func__, [&] {
    rbm::set_standardization(machine_from(rbm), standardization_from(standardization));
  });
}

ricci_status ricci_rbm_fit_visible(ricci_rbm* rbm, const ricci_tensor* data,
                                   const ricci_tensor* weights, double epsilon) {
  return guarded(__func__, [&] {
    rbm::fit_standardization(
        machine_from(rbm), tensor_from(data, "data"),
        {.weights = optional_from(weights), .hidden = false, .epsilon_v = epsilon});
  });
}

ricci_status ricci_rbm_fit_hidden(ricci_rbm* rbm, const ricci_tensor* data,
                                  const ricci_tensor* weights, double epsilon, double damping) {
  return guarded(__func__, [&] {
    rbm::fit_standardization(machine_from(rbm), tensor_from(data, "data"),
                             {.weights = optional_from(weights),
                              .visible = false,
                              .damping = damping,
                              .epsilon_h = epsilon});
  });
}

ricci_status ricci_rbm_zerosum(ricci_rbm* rbm) {
  return guarded(__func__, [&] { rbm::zerosum(machine_from(rbm)); });
}

ricci_status ricci_rbm_rescale_hidden(ricci_rbm* rbm, const ricci_tensor* factors,
                                      int32_t* is_continuous) {
  return guarded(__func__, [&] {
    const bool is_done = factors != nullptr ? rbm::rescale_hidden(machine_from(rbm), factors->value)
                                            : rbm::rescale_weights(machine_from(rbm));
    if (is_continuous != nullptr) *is_continuous = is_done ? 1 : 0;
  });
}

ricci_status ricci_rbm_layer_initialize(const ricci_rbm_layer* layer, const ricci_tensor* data,
                                        const ricci_tensor* weights, double epsilon) {
  return guarded(__func__, [&] {
    rbm::initialize(shared_layer(layer), optional_from(data), optional_from(weights),
                    unless_zero(epsilon));
  });
}

ricci_status ricci_rbm_initialize(ricci_rbm* rbm, int64_t seed, const ricci_tensor* data,
                                  const ricci_tensor* weights, double epsilon) {
  return guarded(__func__, [&] {
    rbm::initialize(machine_from(rbm), random::key(seed), optional_from(data),
                    optional_from(weights), unless_zero(epsilon));
  });
}

ricci_status ricci_rbm_sgd(ricci_rbm* rbm, double rate, double momentum, int32_t nesterov,
                           ricci_rbm_optimizer** optimizer) {
  return give(__func__, optimizer, [&] {
    const optim::SgdOptions options = {.lr = rate, .momentum = momentum, .nesterov = nesterov != 0};
    return ricci_rbm_optimizer{optim::SGD(machine_from(rbm).parameters(), options),
                               machine_from(rbm)};
  });
}

ricci_status ricci_rbm_adam(ricci_rbm* rbm, double rate, double beta1, double beta2, double epsilon,
                            double weight_decay, ricci_rbm_optimizer** optimizer) {
  return give(__func__, optimizer, [&] {
    const optim::AdamWOptions options = {rate, {beta1, beta2}, epsilon, weight_decay};
    return ricci_rbm_optimizer{optim::AdamW(machine_from(rbm).parameters(), options),
                               machine_from(rbm)};
  });
}

ricci_status ricci_rbm_optimizer_set_rate(ricci_rbm_optimizer* optimizer, double rate) {
  return guarded(__func__, [&] {
    if (!(rate >= 0) || std::isinf(rate))
      refuse("rate must be finite and at least 0, but is {}", rate);
    required(optimizer, "optimizer").value.set_learning_rate(optim::Schedule(rate));
  });
}

void ricci_rbm_optimizer_free(ricci_rbm_optimizer* optimizer) { delete optimizer; }

ricci_status ricci_rbm_trainer_new(ricci_rbm_optimizer* optimizer, int64_t seed,
                                   const ricci_tensor* data, int64_t steps,
                                   const ricci_rbm_train_options* options,
                                   ricci_rbm_trainer** trainer) {
  return give(__func__, trainer, [&] {
    const ricci_rbm_optimizer& own = required(optimizer, "optimizer");
    return rbm::Trainer(own.machine, random::key(seed), tensor_from(data, "data"), own.value,
                        training_from(options, steps));
  });
}

ricci_status ricci_rbm_trainer_step(ricci_rbm_trainer* trainer, ricci_tensor** loss,
                                    ricci_tensor** batch, ricci_tensor** weights,
                                    ricci_tensor** chains) {
  return guarded(__func__, [&] {
    const rbm::Report report = required(trainer, "trainer").value.step();
    deliver({{"loss", loss, report.loss},
             {"batch", batch, report.batch},
             {"weights", weights, report.weights},
             {"chains", chains, report.chains}});
  });
}

void ricci_rbm_trainer_free(ricci_rbm_trainer* trainer) { delete trainer; }
