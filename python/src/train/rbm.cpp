// Restricted Boltzmann machines. ricci/rbm.py names the parameters.

#include "ricci/rbm.hpp"

#include "files.hpp"
#include "train.hpp"

namespace ricci::python {
namespace {

using rbm::Layer;
using rbm::RBM;

void bind_layer(nb::module_& module) {
  nb::class_<Layer, nn::Module>(module, "Units")
      .def("kind", &Layer::kind)
      .def("shape", &Layer::shape);
  module.def("units", [](std::string_view kind, nb::handle parameters) {
    const Tensors tensors = to_tensors_together(parameters);
    return without_gil([&] { return Layer(kind, tensors); });
  });
  define(module, "units_energy", +[](const Layer& self, TensorLike x) { return self.energy(x); });
  define(
      module, "units_cgf",
      +[](const Layer& self, OptionalTensor inputs) { return self.cgf(inputs.value); });
  define(
      module, "units_mean",
      +[](const Layer& self, OptionalTensor inputs) { return self.mean(inputs.value); });
  define(
      module, "units_var",
      +[](const Layer& self, OptionalTensor inputs) { return self.var(inputs.value); });
  define(
      module, "units_mode",
      +[](const Layer& self, OptionalTensor inputs) { return self.mode(inputs.value); });
  define(
      module, "units_sample", +[](const Layer& self, TensorLike key, OptionalTensor inputs) {
        return self.sample(key, inputs.value);
      });
}

void bind_machine(nb::module_& module) {
  nb::class_<RBM, nn::Module>(module, "Machine")
      .def("visible", &RBM::visible)
      .def("hidden", &RBM::hidden);
  define(
      module, "machine", +[](const Layer& visible, const Layer& hidden, TensorLike w) {
        return RBM(visible, hidden, w);
      });
  define(
      module, "energy",
      +[](const RBM& self, TensorLike v, TensorLike h) { return self.energy(v, h); });
  define(
      module, "free_energy",
      +[](const RBM& self, TensorLike v, Real beta) { return self.free_energy(v, beta); });
  define(
      module, "mean_h_from_v",
      +[](const RBM& self, TensorLike v, Real beta) { return self.mean_h_from_v(v, beta); });
  define(
      module, "mean_v_from_h",
      +[](const RBM& self, TensorLike h, Real beta) { return self.mean_v_from_h(h, beta); });
  define(
      module, "reconstruct",
      +[](const RBM& self, TensorLike v, Real beta) { return self.reconstruct(v, beta); });
  define(
      module, "sample_h_from_v", +[](const RBM& self, TensorLike key, TensorLike v, Real beta) {
        return self.sample_h_from_v(key, v, beta);
      });
  define(
      module, "sample_v_from_h", +[](const RBM& self, TensorLike key, TensorLike h, Real beta) {
        return self.sample_v_from_h(key, h, beta);
      });
  define(
      module, "sample_v_from_v",
      +[](const RBM& self, TensorLike key, TensorLike v, Int64 steps, Real beta,
          OptionalTensor fixed) {
        return self.sample_v_from_v(key, v, {steps, beta, fixed.value});
      });
  define(
      module, "reconstruction_error",
      +[](const RBM& self, TensorLike key, TensorLike v, Int64 steps, Real beta,
          OptionalTensor fixed) {
        return self.reconstruction_error(key, v, {steps, beta, fixed.value});
      });
}

Tensor train_machine(const RBM& machine, TensorLike key, TensorLike data,
                     const optim::Optimizer& optimizer, Int64 steps, Int64 batch_size, Int64 sweeps,
                     Flag persistent, Optional<std::int64_t, to_int64> chains,
                     OptionalTensor weights, Real l1, Real l2, Real l2l1, Flag zerosum,
                     nb::handle callback, Flag progress,
                     Optional<std::filesystem::path, to_path> checkpoint, Int64 every,
                     Flag resume) {
  rbm::TrainOptions options = {
      steps, batch_size, sweeps, persistent, chains.value,     weights.value, l1,    l2,
      l2l1,  zerosum,    {},     progress,   checkpoint.value, every,         resume};
  options.callback = [callback](const rbm::Report& report) {
    const nb::gil_scoped_acquire locked;
    // So that an interrupt ends a long run.
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    if (!callback.is_none()) callback(report.step, report.loss, report.batch, report.chains);
  };
  return rbm::train(machine, key, data, optimizer, options);
}

void bind_functions(nb::module_& module) {
  nb::class_<rbm::Estimate>(module, "Estimate")
      .def_ro("log_z", &rbm::Estimate::log_z)
      .def_ro("error", &rbm::Estimate::error);
  define(
      module, "initialize",
      +[](const RBM& machine, TensorLike key, TensorLike data, OptionalTensor weights) {
        rbm::initialize(machine, key, data, weights.value);
      });
  define(module, "zerosum", rbm::zerosum);
  define(module, "train_machine", train_machine);
  define(
      module, "save_machine",
      +[](Path path, const RBM& machine) { rbm::save(path.value, machine); });
  define(
      module, "load_machine",
      +[](Path path, DeviceLike device) { return rbm::load(path.value, device.value); });
  define(
      module, "log_pseudolikelihood",
      +[](const RBM& machine, TensorLike v) { return rbm::log_pseudolikelihood(machine, v); });
  define(module, "log_partition", rbm::log_partition);
  define(
      module, "log_likelihood",
      +[](const RBM& machine, TensorLike v, Optional<double, to_double> log_z) {
        return rbm::log_likelihood(machine, v, log_z.value);
      });
  define(
      module, "ais",
      +[](const RBM& machine, TensorLike key, Int64 chains, Int64 steps, OptionalTensor data,
          Flag progress) { return rbm::ais(machine, key, chains, {steps, data.value, progress}); });
  define(
      module, "reverse_ais",
      +[](const RBM& machine, TensorLike key, TensorLike v, Int64 steps, OptionalTensor data,
          Flag progress) {
        return rbm::reverse_ais(machine, key, v, {steps, data.value, progress});
      });
}

}  // namespace

void bind_rbm(nb::module_& module) {
  bind_layer(module);
  bind_machine(module);
  bind_functions(module);
}

}  // namespace ricci::python
