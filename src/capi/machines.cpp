// Restricted Boltzmann machines: making and saving them, and what they compute.
#include "capi/machines.hpp"

using namespace ricci;
using namespace ricci::capi;

namespace {

rbm::AisOptions annealing_from(const ricci_rbm_ais_options* options) {
  const auto given = read_struct(options, "options");
  const std::span betas = list_of(given.betas, given.beta_count, "betas");
  return {.start = given.start != nullptr ? std::optional(shared_layer(given.start, "start"))
                                          : std::nullopt,
          .betas = {betas.begin(), betas.end()},
          .sweeps = given.sweeps == 0 ? 1 : given.sweeps};
}

}  // namespace

rbm::Standardization capi::standardization_from(const ricci_rbm_standardization* given) {
  if (given == nullptr) return {};
  return {optional_from(given->offset_v), optional_from(given->offset_h),
          optional_from(given->scale_v), optional_from(given->scale_h)};
}

ricci_status ricci_rbm_new(const ricci_rbm_layer* visible, const ricci_rbm_layer* hidden,
                           const ricci_tensor* w, ricci_rbm** rbm) {
  return give(__func__, rbm, [&] {
    return rbm::RBM(copied_layer(visible, "visible"), copied_layer(hidden, "hidden"),
                    tensor_from(w, "w"));
  });
}

ricci_status ricci_rbm_share(const ricci_rbm_layer* visible, const ricci_rbm_layer* hidden,
                             const ricci_tensor* w,
                             const ricci_rbm_standardization* standardization, ricci_rbm** rbm) {
  return give(__func__, rbm, [&] {
    return rbm::RBM::sharing(shared_layer(visible, "visible"), shared_layer(hidden, "hidden"),
                             tensor_from(w, "w"), standardization_from(standardization));
  });
}

ricci_status ricci_rbm_check(const ricci_rbm* rbm) {
  return guarded(__func__, [&] { machine_from(rbm).check(); });
}

const char* ricci_rbm_tensor_name(const ricci_rbm* rbm, int32_t position) {
  if (rbm == nullptr || position < 0 || position >= std::ssize(rbm->names)) return nullptr;
  return rbm->names[position].c_str();
}

ricci_status ricci_rbm_tensor(const ricci_rbm* rbm, const char* name, ricci_tensor** view) {
  return give(__func__, view, [&] { return machine_from(rbm).tensor(&required(name, "name")); });
}

ricci_status ricci_rbm_save(const ricci_rbm* rbm, const char* path) {
  return guarded(__func__, [&] { rbm::save(&required(path, "path"), machine_from(rbm)); });
}

ricci_status ricci_rbm_load(const char* path, const ricci_device* device, ricci_rbm** rbm) {
  return give(__func__, rbm,
              [&] { return rbm::load(&required(path, "path"), device_from(device)); });
}

ricci_status ricci_rbm_sample_h_from_v(const ricci_rbm* rbm, int64_t seed, const ricci_tensor* v,
                                       double beta, ricci_tensor** h) {
  return produce(__func__, h, [&] {
    return machine_from(rbm).sample_h_from_v(random::key(seed), tensor_from(v, "v"), beta);
  });
}

ricci_status ricci_rbm_sample_v_from_h(const ricci_rbm* rbm, int64_t seed, const ricci_tensor* h,
                                       double beta, ricci_tensor** v) {
  return produce(__func__, v, [&] {
    return machine_from(rbm).sample_v_from_h(random::key(seed), tensor_from(h, "h"), beta);
  });
}

ricci_status ricci_rbm_sample_v_from_v(const ricci_rbm* rbm, int64_t seed, const ricci_tensor* v,
                                       int64_t steps, double beta, const ricci_tensor* fixed,
                                       ricci_tensor** next) {
  return produce(__func__, next, [&] {
    return machine_from(rbm).sample_v_from_v(random::key(seed), tensor_from(v, "v"),
                                             {steps, beta, optional_from(fixed)});
  });
}

ricci_status ricci_rbm_metropolis(const ricci_rbm* rbm, int64_t seed, const ricci_tensor* v,
                                  int64_t steps, double beta, ricci_tensor** next) {
  return produce(__func__, next, [&] {
    return machine_from(rbm).metropolis(random::key(seed), tensor_from(v, "v"), steps, beta);
  });
}

ricci_status ricci_rbm_energy(const ricci_rbm* rbm, const ricci_tensor* v, const ricci_tensor* h,
                              ricci_tensor** energy) {
  return produce(__func__, energy, [&] {
    return machine_from(rbm).energy(tensor_from(v, "v"), tensor_from(h, "h"));
  });
}

ricci_status ricci_rbm_interaction_energy(const ricci_rbm* rbm, const ricci_tensor* v,
                                          const ricci_tensor* h, ricci_tensor** energy) {
  return produce(__func__, energy, [&] {
    return machine_from(rbm).interaction_energy(tensor_from(v, "v"), tensor_from(h, "h"));
  });
}

ricci_status ricci_rbm_free_energy(const ricci_rbm* rbm, const ricci_tensor* v, double beta,
                                   ricci_tensor** energy) {
  return produce(__func__, energy,
                 [&] { return machine_from(rbm).free_energy(tensor_from(v, "v"), beta); });
}

ricci_status ricci_rbm_inputs_h_from_v(const ricci_rbm* rbm, const ricci_tensor* v,
                                       ricci_tensor** inputs) {
  return produce(__func__, inputs,
                 [&] { return machine_from(rbm).inputs_h_from_v(tensor_from(v, "v")); });
}

ricci_status ricci_rbm_inputs_v_from_h(const ricci_rbm* rbm, const ricci_tensor* h,
                                       ricci_tensor** inputs) {
  return produce(__func__, inputs,
                 [&] { return machine_from(rbm).inputs_v_from_h(tensor_from(h, "h")); });
}

ricci_status ricci_rbm_reconstruction_error(const ricci_rbm* rbm, int64_t seed,
                                            const ricci_tensor* v, int64_t steps,
                                            ricci_tensor** error) {
  return produce(__func__, error, [&] {
    return machine_from(rbm).reconstruction_error(random::key(seed), tensor_from(v, "v"), {steps});
  });
}

ricci_status ricci_rbm_log_pseudolikelihood(const ricci_rbm* rbm, const ricci_tensor* v,
                                            const int64_t* seed, ricci_tensor** logs) {
  return produce(__func__, logs, [&] {
    return rbm::log_pseudolikelihood(
        machine_from(rbm), tensor_from(v, "v"),
        seed != nullptr ? std::optional(random::key(*seed)) : std::nullopt);
  });
}

ricci_status ricci_rbm_log_partition(const ricci_rbm* rbm, double* log_z) {
  return guarded(__func__,
                 [&] { required(log_z, "log_z") = rbm::log_partition(machine_from(rbm)); });
}

ricci_status ricci_rbm_log_likelihood(const ricci_rbm* rbm, const ricci_tensor* v,
                                      const double* log_z, ricci_tensor** logs) {
  return produce(__func__, logs, [&] {
    return rbm::log_likelihood(machine_from(rbm), tensor_from(v, "v"),
                               log_z != nullptr ? std::optional(*log_z) : std::nullopt);
  });
}

ricci_status ricci_rbm_ais(const ricci_rbm* rbm, int64_t seed, int64_t chains,
                           const ricci_rbm_ais_options* options, ricci_tensor** estimates) {
  return produce(__func__, estimates, [&] {
    return rbm::ais_by_chain(machine_from(rbm), random::key(seed), chains, annealing_from(options));
  });
}

ricci_status ricci_rbm_reverse_ais(const ricci_rbm* rbm, int64_t seed, const ricci_tensor* v,
                                   const ricci_rbm_ais_options* options, ricci_tensor** estimates) {
  return produce(__func__, estimates, [&] {
    return rbm::reverse_ais_by_chain(machine_from(rbm), random::key(seed), tensor_from(v, "v"),
                                     annealing_from(options));
  });
}

void ricci_rbm_free(ricci_rbm* rbm) { delete rbm; }
