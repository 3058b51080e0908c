// Optimisers, schedules and clipping.

#include "ricci/optim.hpp"

#include "callback.hpp"
#include "files.hpp"
#include "train.hpp"

namespace ricci::python {
namespace {

using optim::Optimizer;
using optim::Schedule;

Schedule to_schedule(nb::handle value) {
  if (nb::isinstance<Schedule>(value)) return nb::cast<Schedule>(value);
  if (PyCallable_Check(value.ptr()) == 0) return to_double(value);
  return [function = share(value)](std::int64_t step) {
    const nb::gil_scoped_acquire locked;
    return to_double(nb::handle(function.get())(step));
  };
}

Optimizer adam(const Parameters& parameters, nb::handle lr, Real first, Real second, Real eps,
               Real decay, Flag is_decoupled) {
  const std::pair<double, double> betas(first, second);
  if (is_decoupled.value)
    return optim::AdamW(parameters.value, {to_schedule(lr), betas, eps, decay});
  return optim::Adam(parameters.value, {to_schedule(lr), betas, eps, decay});
}

}  // namespace

void bind_optim(nb::module_& module) {
  nb::class_<Schedule>(module, "Schedule")
      .def("__call__", [](const Schedule& self, Int64 step) { return self(step); }, "step"_a);
  module.def("step_decay",
             [](Real lr, Int64 size, Real gamma) { return optim::step_decay(lr, size, gamma); });
  module.def("cosine_decay", [](Real lr, Int64 steps, Real least, Int64 warmup) {
    return optim::cosine_decay(lr, steps, least, warmup);
  });

  nb::class_<Optimizer>(module, "Optimizer")
      .def("adopt_settings", &Optimizer::adopt_settings, "other"_a)
      .def("steps", &Optimizer::steps)
      .def("learning_rate", &Optimizer::learning_rate)
      .def(
          "set_learning_rate",
          [](const Optimizer& self, nb::handle lr) {
            const std::optional<Tensor> traced = traced_number_in(lr);
            traced ? self.set_learning_rate(*traced) : self.set_learning_rate(to_schedule(lr));
          },
          "lr"_a);
  nb::class_<optim::Groups>(module, "Groups")
      .def(
          "__init__",
          [](optim::Groups* self, const Optimizers& all) { new (self) optim::Groups(all.value); },
          "optimizers"_a)
      .def("step", &optim::Groups::step, "gradients"_a, ReleasesGil())
      .def("state_dict", [](const optim::Groups& self) { return to_dict(self.state_dict()); })
      .def(
          "load_state_dict",
          [](const optim::Groups& self, const NamedTensors& tensors) {
            self.load_state_dict(tensors.value);
          },
          "tensors"_a, ReleasesGil());
  module.def(
      "sgd",
      [](const Parameters& parameters, nb::handle lr, Real momentum, Real dampening, Real decay,
         Flag nesterov) -> Optimizer {
        return optim::SGD(parameters.value,
                          {to_schedule(lr), momentum, dampening, decay, nesterov});
      },
      "params"_a, "lr"_a, "momentum"_a, "dampening"_a, "weight_decay"_a, "nesterov"_a);
  module.def("adam", adam, "params"_a, "lr"_a, "beta1"_a, "beta2"_a, "eps"_a, "weight_decay"_a,
             "is_decoupled"_a);
  module.def(
      "clip_grad_norm",
      [](const Targets& gradients, Real most) { return optim::clip_grad_norm_(gradients, most); },
      ReleasesGil());
  module.def(
      "clip_grad_value",
      [](const Targets& gradients, Real most) { optim::clip_grad_value_(gradients, most); },
      ReleasesGil());
}

}  // namespace ricci::python
