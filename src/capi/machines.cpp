// Sampling from restricted Boltzmann machines.
#include "capi/support.hpp"
#include "ricci/random.hpp"
#include "ricci/rbm.hpp"

using namespace ricci;
using namespace ricci::capi;

struct ricci_rbm {
  rbm::RBM value;
};

namespace {

rbm::Layer layer_from(const ricci_rbm_layer* layer, std::string_view name) {
  const ricci_rbm_layer& given = required(layer, name);
  return {&required(given.kind, "kind"),
          tensors_from(given.parameters, given.parameter_count, "parameters")};
}

const rbm::RBM& machine_from(const ricci_rbm* machine) { return required(machine, "rbm").value; }

}  // namespace

ricci_status ricci_rbm_new(const ricci_rbm_layer* visible, const ricci_rbm_layer* hidden,
                           const ricci_tensor* w, ricci_rbm** rbm) {
  return give(__func__, rbm, [&] {
    return rbm::RBM(layer_from(visible, "visible"), layer_from(hidden, "hidden"),
                    tensor_from(w, "w"));
  });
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

void ricci_rbm_free(ricci_rbm* rbm) { delete rbm; }
