// Parameters, modules and initialisers.

#include <nanobind/stl/optional.h>

#include "files.hpp"
#include "train.hpp"

namespace ricci::python {
namespace {

using nn::Module;

nb::list to_pairs(const std::vector<nn::NamedParameter>& members) {
  nb::list pairs;
  for (const auto& [name, parameter] : members) pairs.append(nb::make_tuple(name, parameter));
  return pairs;
}

nb::list to_names(const std::vector<std::string>& names) {
  nb::list items;
  for (const std::string& name : names) items.append(name);
  return items;
}

void bind_parameter(nb::module_& module) {
  nb::class_<nn::Parameter>(module, "Parameter", through_init(),
                            "The place of a tensor that a module trains.")
      .def(
          "__init__",
          // An array may be read-only or a broadcast, and its owner does not expect updates.
          [](nn::Parameter* self, const TensorLike& value) {
            new (self) nn::Parameter(value.value.copy());
          },
          "value"_a, ReleasesGil())
      .def_prop_ro("value", [](const nn::Parameter& self) { return self.value(); })
      .def(
          "replace",
          [](const nn::Parameter& self, const TensorLike& value) { self.replace(value); },
          "value"_a)
      .def(
          "holds",
          [](const nn::Parameter& self, nb::handle value) {
            const Tensor* tensor = tensor_in(value);
            return tensor != nullptr && &tensor->impl() == &self.value().impl();
          },
          "value"_a)
      .def(
          "__eq__", [](const nn::Parameter& a, const nn::Parameter& b) { return a == b; },
          nb::is_operator())
      .def("__hash__",
           [](const nn::Parameter& self) { return std::hash<const void*>()(self.identity()); });
}

void bind_module(nb::module_& module) {
  nb::class_<Module>(module, "Module")
      .def(nb::init<>())
      .def("add_parameter",
           [](const Module& self, std::string_view name, const nn::Parameter& parameter) {
             self.add_parameter(name, parameter);
           })
      .def("add_buffer", [](const Module& self, std::string_view name,
                            const TensorLike& value) { self.add_buffer(name, value); })
      .def("add_module", [](const Module& self, std::string_view name,
                            const Module& child) { self.add_module(name, child); })
      .def("remove", &Module::remove)
      .def("find", &Module::find)
      .def("child", &Module::child)
      .def("named_parameters", [](const Module& self) { return to_pairs(self.named_parameters()); })
      .def("named_buffers", [](const Module& self) { return to_pairs(self.named_buffers()); })
      .def("state_dict", [](const Module& self) { return to_dict(self.state_dict()); })
      .def("load_state_dict",
           [](const Module& self, const NamedTensors& tensors, Flag strict) {
             const auto [missing, extra] =
                 without_gil([&] { return self.load_state_dict(tensors.value, {strict}); });
             return nb::make_tuple(to_names(missing), to_names(extra));
           })
      .def(
          "to_device", [](const Module& self, const DeviceLike& device) { self.to(device.value); },
          "device"_a, ReleasesGil())
      .def(
          "to_dtype", [](const Module& self, DType dtype) { self.to(dtype); }, ReleasesGil())
      .def("watch", &Module::watch)
      .def("training", &Module::training)
      .def("train", [](const Module& self, Flag mode) { self.train(mode); })
      .def("next_key", &Module::next_key)
      .def("key_sequence", &Module::key_sequence)
      .def("functional_call", [](const Module& self, const NamedTensors& tensors, nb::handle call) {
        nb::object result;
        nn::functional_call(self, tensors.value, [&] { result = call(); });
        return result;
      });
  module.def("without_drawing", [](nb::handle make) { nn::without_drawing([&] { make(); }); });
}

void bind_init(nb::module_& module) {
  namespace init = nn::init;
  module.def("manual_seed", [](Int64 seed) { nn::manual_seed(seed); });
  module.def("next_key", init::next_key);
  module.def(
      "calculate_gain",
      [](std::string_view name, Optional<double, to_double> param) {
        return init::calculate_gain(name, param.value);
      },
      "nonlinearity"_a, "param"_a);
  for (const auto& [name, fill] : {std::pair(std::string("uniform"), &init::uniform_),
                                   std::pair(std::string("normal"), &init::normal_)}) {
    module.def(
        name.c_str(),
        [fill = fill](const Target& tensor, Real a, Real b, const OptionalTensor& key) {
          return fill(tensor, a, b, key.value);
        },
        "tensor"_a, "a"_a, "b"_a, "key"_a, ReleasesGil());
  }
  module.def(
      "xavier",
      [](const Target& tensor, Flag is_normal, Real gain, const OptionalTensor& key) {
        return (is_normal.value ? init::xavier_normal_ : init::xavier_uniform_)(tensor, gain,
                                                                                key.value);
      },
      "tensor"_a, "is_normal"_a, "gain"_a, "key"_a, ReleasesGil());
  module.def(
      "kaiming",
      [](const Target& tensor, Flag is_normal, Real a, const std::string& mode,
         const std::string& nonlinearity, const OptionalTensor& key) {
        return (is_normal.value ? init::kaiming_normal_ : init::kaiming_uniform_)(
            tensor, {a, mode, nonlinearity, key.value});
      },
      "tensor"_a, "is_normal"_a, "a"_a, "mode"_a, "nonlinearity"_a, "key"_a, ReleasesGil());
}

}  // namespace

nn::Parameters to_parameters(nb::handle values) {
  constexpr std::string_view kExpected = "parameters, as from a module's parameters()";
  if (!nb::isinstance<nb::iterable>(values)) refuse_type(kExpected, values);
  nn::Parameters parameters;
  for (const nb::handle value : values) {
    if (!nb::isinstance<nn::Parameter>(value)) refuse_type(kExpected, value);
    parameters.push_back(nb::cast<nn::Parameter>(value));
  }
  return parameters;
}

std::function<Tensor()> as_loss(nb::handle function) {
  return [function] {
    const nb::gil_scoped_acquire locked;
    const nb::object loss = function();
    if (is_sequence(loss)) refuse_type("a loss of shape (), and nothing beside it", loss);
    return to_traced_result(loss);
  };
}

void bind_modules(nb::module_& module) {
  bind_parameter(module);
  bind_module(module);
  bind_init(module);
  module.def("value_and_grad", [](const Parameters& parameters, nb::handle loss) {
    const auto [value, gradients] =
        without_gil([&] { return nn::value_and_grad(parameters.value, as_loss(loss)); });
    return nb::make_tuple(value, to_python(gradients));
  });
}

}  // namespace ricci::python
