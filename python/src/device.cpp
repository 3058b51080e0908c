// Devices, threads, counters and element types.

#include "binding.hpp"

namespace ricci::python {
namespace {

/// It goes by names, so that a comparison loads no driver.
bool is_device(const Device& device, nb::handle other) {
  if (nb::isinstance<Device>(other)) return device == nb::cast<Device>(other);
  if (!PyUnicode_Check(other.ptr())) return false;
  const nb::object name = to_python(device.name());
  return name.equal(other) || name.equal(nb::str("{}:0").format(other));
}

nb::list device_names() {
  nb::list names;
  for (const std::string& name : without_gil(devices)) names.append(name);
  return names;
}

nb::dict reasons_of_absence() {
  nb::dict reasons;
  for (const auto& [name, reason] : without_gil(absent_devices))
    reasons[to_python(name)] = to_python(reason);
  return reasons;
}

nb::dict counters() {
  const Stats now = stats();
  nb::dict result;
  result["kernels_compiled"] = now.kernels_compiled;
  result["launches"] = now.launches;
  result["bytes_transferred"] = now.bytes_transferred;
  result["peak_bytes"] = now.peak_bytes;
  return result;
}

}  // namespace

void bind_device(nb::module_& module) {
  nb::class_<Device>(module, "Device", through_init(),
                     "Where tensors live and formulas run. It equals its name.")
      .def(
          "__init__", [](Device* self, const DeviceLike& name) { new (self) Device(name.value); },
          "name"_a = "cpu")
      .def_prop_ro("name", &Device::name)
      .def_prop_ro("description", &Device::description, "One line on the hardware.")
      .def_prop_ro("has_host_memory", &Device::has_host_memory,
                   "Whether NumPy can share the memory of its tensors.")
      .def("supports", &Device::supports, "dtype"_a,
           "Whether it has this type. Some GPUs lack f64.")
      .def("synchronize", &Device::synchronize, ReleasesGil(),
           "Returns once all that is queued has run. Reading a result waits by itself.")
      .def("__str__", &Device::name)
      .def("__repr__", [](const Device& self) { return "Device('" + self.name() + "')"; })
      .def("__eq__", is_device, "other"_a)
      .def("__hash__", [](const Device& self) { return nb::hash(to_python(self.name())); })
      .def("__reduce__", [](const Device& self) {
        return nb::make_tuple(nb::type<Device>(), nb::make_tuple(self.name()));
      });

  module.def("devices", device_names, "The names of the devices that this machine has.");
  module.def("absent_devices", reasons_of_absence,
             "Why there is none, for each kind of GPU that this machine lacks.");
  module.def(
      "set_num_threads", [](Int count) { set_num_threads(count); }, "count"_a, ReleasesGil(),
      "Sets how many threads the cpu device uses. Results do not depend on it.");
  module.def("num_threads", num_threads);
  module.def("set_tf32", set_tf32, "allowed"_a,
             "Lets products on CUDA round their f32 factors to TF32.");
  module.def("tf32", tf32);
  module.def("stats", counters, "Counters since the start, or the last reset_stats().");
  module.def("reset_stats", reset_stats);
  module.def("release_cached_memory", release_cached_memory, ReleasesGil(),
             "Gives the memory that the pools keep for reuse back to the system.");

  module.def("promote", promote, "a"_a, "b"_a, "The type in which two element types meet.");
  module.def("size_of", size_of, "dtype"_a, "Bytes per element.");
  module.def("is_float", is_float, "dtype"_a);
  module.def("is_integer", is_integer, "dtype"_a);
  module.def("is_unsigned", is_unsigned, "dtype"_a);
}

}  // namespace ricci::python
