// The layers of restricted Boltzmann machines, each by itself.
#include "capi/machines.hpp"

using namespace ricci;
using namespace ricci::capi;

namespace {

Tensors parameters_from(const ricci_rbm_layer& layer) {
  return tensors_from(layer.parameters, layer.parameter_count, "parameters");
}

}  // namespace

rbm::Layer capi::copied_layer(const ricci_rbm_layer* layer, std::string_view name) {
  return {&required(required(layer, name).kind, "kind"), parameters_from(*layer)};
}

rbm::Layer capi::shared_layer(const ricci_rbm_layer* layer, std::string_view name) {
  const ricci_rbm_layer& given = required(layer, name);
  return rbm::Layer::sharing(&required(given.kind, "kind"), parameters_from(given));
}

ricci_status ricci_rbm_layer_check(const ricci_rbm_layer* layer) {
  return guarded(__func__, [&] { shared_layer(layer).check(); });
}

ricci_status ricci_rbm_layer_energy(const ricci_rbm_layer* layer, const ricci_tensor* x,
                                    ricci_tensor** energy) {
  return produce(__func__, energy, [&] { return shared_layer(layer).energy(tensor_from(x, "x")); });
}

ricci_status ricci_rbm_layer_cgf(const ricci_rbm_layer* layer, const ricci_tensor* inputs,
                                 ricci_tensor** cgf) {
  return produce(__func__, cgf, [&] { return shared_layer(layer).cgf(optional_from(inputs)); });
}

ricci_status ricci_rbm_layer_mean(const ricci_rbm_layer* layer, const ricci_tensor* inputs,
                                  ricci_tensor** mean) {
  return produce(__func__, mean, [&] { return shared_layer(layer).mean(optional_from(inputs)); });
}

ricci_status ricci_rbm_layer_var(const ricci_rbm_layer* layer, const ricci_tensor* inputs,
                                 ricci_tensor** var) {
  return produce(__func__, var, [&] { return shared_layer(layer).var(optional_from(inputs)); });
}

ricci_status ricci_rbm_layer_mode(const ricci_rbm_layer* layer, const ricci_tensor* inputs,
                                  ricci_tensor** mode) {
  return produce(__func__, mode, [&] { return shared_layer(layer).mode(optional_from(inputs)); });
}

ricci_status ricci_rbm_layer_sample(const ricci_rbm_layer* layer, int64_t seed,
                                    const ricci_tensor* inputs, ricci_tensor** x) {
  return produce(__func__, x, [&] {
    return shared_layer(layer).sample(random::key(seed), optional_from(inputs));
  });
}

ricci_status ricci_rbm_layer_convert(const ricci_rbm_layer* layer, const ricci_rbm_layer* into) {
  return guarded(__func__, [&] {
    const rbm::Layer target = shared_layer(into, "into");
    const rbm::Layer made = shared_layer(layer).as(target.kind());
    if (made.shape() != target.shape()) refuse("into must have the shape of layer");
    for (const auto& [name, value] : made.state_dict()) target.tensor(name).copy_from(value);
  });
}
