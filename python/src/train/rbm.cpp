// Restricted Boltzmann machines. ricci/rbm.py names the parameters.

#include "ricci/rbm.hpp"

#include "files.hpp"
#include "train.hpp"

namespace ricci::python {
namespace {

using rbm::Layer;
using rbm::RBM;

using OptionalReal = Optional<double, to_double>;

/// A dict with an entry for each field that is read. None leaves a field as it is.
struct Fields {
  template <typename Value, typename Convert>
  void read(const char* name, Value& value, Convert convert) const {
    const nb::object found = given[name];
    if (!found.is_none()) value = convert(found);
  }

  nb::handle given;
};

rbm::Standardization to_standardization(nb::handle given) {
  const Fields fields = {given};
  rbm::Standardization own;
  fields.read("offset_v", own.offset_v, to_any_tensor);
  fields.read("offset_h", own.offset_h, to_any_tensor);
  fields.read("scale_v", own.scale_v, to_any_tensor);
  fields.read("scale_h", own.scale_h, to_any_tensor);
  return own;
}

rbm::TrainOptions to_train_options(nb::handle given) {
  const Fields fields = {given};
  rbm::TrainOptions own;
  fields.read("steps", own.steps, to_int64);
  fields.read("batch_size", own.batch_size, to_int64);
  fields.read("sweeps", own.sweeps, to_int64);
  fields.read("chains", own.chains, to_int64);
  fields.read("checkpoint_every", own.checkpoint_every, to_int64);
  fields.read("l1", own.l1, to_double);
  fields.read("l2", own.l2, to_double);
  fields.read("l2l1", own.l2l1, to_double);
  fields.read("l2_fields", own.l2_fields, to_double);
  fields.read("damping", own.damping, to_double);
  fields.read("epsilon_v", own.epsilon_v, to_double);
  fields.read("epsilon_h", own.epsilon_h, to_double);
  fields.read("persistent", own.persistent, to_bool);
  fields.read("zerosum", own.zerosum, to_bool);
  fields.read("rescale", own.rescale, to_bool);
  fields.read("shuffle", own.shuffle, to_bool);
  fields.read("penalize_plain", own.penalize_plain, to_bool);
  fields.read("progress", own.progress, to_bool);
  fields.read("resume", own.resume, to_bool);
  fields.read("weights", own.weights, to_any_tensor);
  fields.read("start", own.start, to_any_tensor);
  fields.read("checkpoint", own.checkpoint, to_path);
  return own;
}

rbm::AisOptions to_ais_options(nb::handle given) {
  const Fields fields = {given};
  rbm::AisOptions own;
  fields.read("steps", own.steps, to_int64);
  fields.read("sweeps", own.sweeps, to_int64);
  fields.read("data", own.data, to_any_tensor);
  fields.read("progress", own.progress, to_bool);
  fields.read("start", own.start, [](nb::handle layer) { return nb::cast<Layer>(layer); });
  fields.read("betas", own.betas, [](nb::handle betas) {
    return to_tensor(betas, {.dtype = DType::F64}).to_vector<double>();
  });
  return own;
}

using Standardization = Parameter<rbm::Standardization, to_standardization>;
using TrainOptions = Parameter<rbm::TrainOptions, to_train_options>;
using AisOptions = Parameter<rbm::AisOptions, to_ais_options>;

void bind_layer(nb::module_& module) {
  nb::class_<Layer, nn::Module>(module, "Units")
      .def("kind", &Layer::kind)
      .def("shape", &Layer::shape);
  module.def("units", [](std::string_view kind, nb::handle parameters) {
    const Tensors tensors = to_tensors_together(parameters);
    return without_gil([&] { return Layer(kind, tensors); });
  });
  define_unnamed(
      module, "units_as", +[](const Layer& self, std::string_view kind) { return self.as(kind); });
  define_unnamed(
      module, "units_energy", +[](const Layer& self, TensorLike x) { return self.energy(x); });
  define_unnamed(
      module, "units_cgf",
      +[](const Layer& self, OptionalTensor inputs) { return self.cgf(inputs.value); });
  define_unnamed(
      module, "units_mean",
      +[](const Layer& self, OptionalTensor inputs) { return self.mean(inputs.value); });
  define_unnamed(
      module, "units_var",
      +[](const Layer& self, OptionalTensor inputs) { return self.var(inputs.value); });
  define_unnamed(
      module, "units_mode",
      +[](const Layer& self, OptionalTensor inputs) { return self.mode(inputs.value); });
  define_unnamed(
      module, "units_sample", +[](const Layer& self, TensorLike key, OptionalTensor inputs) {
        return self.sample(key, inputs.value);
      });
}

void bind_machine(nb::module_& module) {
  nb::class_<RBM, nn::Module>(module, "Machine")
      .def("visible", &RBM::visible)
      .def("hidden", &RBM::hidden);
  define_unnamed(
      module, "machine",
      +[](const Layer& visible, const Layer& hidden, TensorLike w,
          Standardization standardization) { return RBM(visible, hidden, w, standardization); });
  define_unnamed(
      module, "interaction_energy",
      +[](const RBM& self, TensorLike v, TensorLike h) { return self.interaction_energy(v, h); });
  define_unnamed(
      module, "inputs_h_from_v",
      +[](const RBM& self, TensorLike v) { return self.inputs_h_from_v(v); });
  define_unnamed(
      module, "inputs_v_from_h",
      +[](const RBM& self, TensorLike h) { return self.inputs_v_from_h(h); });
  define_unnamed(
      module, "energy",
      +[](const RBM& self, TensorLike v, TensorLike h) { return self.energy(v, h); });
  define_unnamed(
      module, "free_energy",
      +[](const RBM& self, TensorLike v, Real beta) { return self.free_energy(v, beta); });
  define_unnamed(
      module, "mean_h_from_v",
      +[](const RBM& self, TensorLike v, Real beta) { return self.mean_h_from_v(v, beta); });
  define_unnamed(
      module, "mean_v_from_h",
      +[](const RBM& self, TensorLike h, Real beta) { return self.mean_v_from_h(h, beta); });
  define_unnamed(
      module, "reconstruct",
      +[](const RBM& self, TensorLike v, Real beta) { return self.reconstruct(v, beta); });
}

void bind_samplers(nb::module_& module) {
  define_unnamed(
      module, "metropolis",
      +[](const RBM& self, TensorLike key, TensorLike v, Int64 steps, Real beta) {
        return self.metropolis(key, v, steps, beta);
      });
  define_unnamed(
      module, "sample_h_from_v", +[](const RBM& self, TensorLike key, TensorLike v, Real beta) {
        return self.sample_h_from_v(key, v, beta);
      });
  define_unnamed(
      module, "sample_v_from_h", +[](const RBM& self, TensorLike key, TensorLike h, Real beta) {
        return self.sample_v_from_h(key, h, beta);
      });
  define_unnamed(
      module, "sample_v_from_v",
      +[](const RBM& self, TensorLike key, TensorLike v, Int64 steps, Real beta,
          OptionalTensor fixed) {
        return self.sample_v_from_v(key, v, {steps, beta, fixed.value});
      });
  define_unnamed(
      module, "reconstruction_error",
      +[](const RBM& self, TensorLike key, TensorLike v, Int64 steps, Real beta,
          OptionalTensor fixed) {
        return self.reconstruction_error(key, v, {steps, beta, fixed.value});
      });
}

Tensor train_machine(const RBM& machine, TensorLike key, TensorLike data,
                     const optim::Optimizer& optimizer, TrainOptions given, nb::handle callback) {
  rbm::TrainOptions& options = given.value;
  options.callback = [callback](const rbm::Report& report) {
    const nb::gil_scoped_acquire locked;
    // So that an interrupt ends a long run.
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    if (!callback.is_none()) callback(report.step, report.loss, report.batch, report.chains);
  };
  return rbm::train(machine, key, data, optimizer, options);
}

void bind_gauges(nb::module_& module) {
  define_unnamed(
      module, "center", +[](const RBM& machine, OptionalTensor offset_v, OptionalTensor offset_h) {
        return rbm::center(machine, offset_v.value, offset_h.value);
      });
  define_unnamed(
      module, "standardize", +[](const RBM& machine, Standardization wanted) {
        return rbm::standardize(machine, wanted);
      });
  define_unnamed(module, "plain", rbm::plain);
  define_unnamed(
      module, "set_standardization", +[](const RBM& machine, Standardization wanted) {
        rbm::set_standardization(machine, wanted);
      });
  define_unnamed(
      module, "fit_standardization",
      +[](const RBM& machine, TensorLike data, OptionalTensor weights, Flag visible, Flag hidden,
          Real damping, Real epsilon_v, Real epsilon_h) {
        rbm::fit_standardization(machine, data,
                                 {weights.value, visible, hidden, damping, epsilon_v, epsilon_h});
      });
  define_unnamed(module, "zerosum", rbm::zerosum);
  define_unnamed(
      module, "rescale_hidden", +[](const RBM& machine, TensorLike factors) {
        return rbm::rescale_hidden(machine, factors);
      });
  define_unnamed(module, "rescale_weights", rbm::rescale_weights);
}

void bind_functions(nb::module_& module) {
  nb::class_<rbm::Estimate>(module, "Estimate")
      .def_ro("log_z", &rbm::Estimate::log_z)
      .def_ro("error", &rbm::Estimate::error);
  define_unnamed(
      module, "initialize",
      +[](const RBM& machine, TensorLike key, OptionalTensor data, OptionalTensor weights,
          OptionalReal epsilon) {
        rbm::initialize(machine, key, data.value, weights.value, epsilon.value);
      });
  define_unnamed(module, "train_machine", train_machine);
  define_unnamed(
      module, "save_machine",
      +[](Path path, const RBM& machine) { rbm::save(path.value, machine); });
  define_unnamed(
      module, "load_machine",
      +[](Path path, DeviceLike device) { return rbm::load(path.value, device.value); });
  define_unnamed(
      module, "log_pseudolikelihood", +[](const RBM& machine, TensorLike v, OptionalTensor key) {
        return rbm::log_pseudolikelihood(machine, v, key.value);
      });
  define_unnamed(module, "log_partition", rbm::log_partition);
  define_unnamed(
      module, "log_likelihood", +[](const RBM& machine, TensorLike v, OptionalReal log_z) {
        return rbm::log_likelihood(machine, v, log_z.value);
      });
  define_unnamed(
      module, "ais", +[](const RBM& machine, TensorLike key, Int64 chains, AisOptions options) {
        return rbm::ais(machine, key, chains, options);
      });
  define_unnamed(
      module, "reverse_ais",
      +[](const RBM& machine, TensorLike key, TensorLike v, AisOptions options) {
        return rbm::reverse_ais(machine, key, v, options);
      });
}

}  // namespace

void bind_rbm(nb::module_& module) {
  bind_layer(module);
  bind_machine(module);
  bind_samplers(module);
  bind_gauges(module);
  bind_functions(module);
}

}  // namespace ricci::python
