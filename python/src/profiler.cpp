#include "ricci/profiler.hpp"

#include "files.hpp"

namespace ricci::python {

void bind_profiler(nb::module_& module) {
  nb::class_<KernelProfile>(module, "KernelProfile", nb::is_final(),
                            "All the launches of one kernel.")
      .def_ro("formula", &KernelProfile::formula)
      .def_ro("kernel", &KernelProfile::kernel, "The tensors that it computes.")
      .def_ro("device", &KernelProfile::device)
      .def_ro("calls", &KernelProfile::calls)
      .def_ro("seconds", &KernelProfile::seconds)
      .def_ro("operations", &KernelProfile::operations)
      .def_ro("bytes", &KernelProfile::bytes);

  nb::class_<Profiler>(module, "Profiler", through_init(), nb::is_final(),
                       "Times every kernel from now until stop(), or the end of its with block.")
      .def(nb::init<>())
      .def("__enter__",
           [](nb::handle self) {
             if (!nb::cast<const Profiler&>(self).is_running())
               throw Error("this profiler has stopped\n  make a new one");
             return nb::borrow(self);
           })
      .def("__exit__", [](Profiler& self, const nb::args&) { self.stop(); })
      .def("stop", &Profiler::stop)
      .def(
          "kernels",
          [](const Profiler& self) {
            nb::list all;
            for (KernelProfile& each : self.kernels()) all.append(std::move(each));
            return all;
          },
          "By formula, the slowest first.")
      .def("table", &Profiler::table, "The kernels as text, with GFLOP/s and GB/s.")
      .def("__str__", &Profiler::table)
      .def(
          "save_trace", [](const Profiler& self, const Path& path) { self.save_trace(path.value); },
          "path"_a, ReleasesGil(), "Writes JSON for chrome://tracing or Perfetto.");
}

}  // namespace ricci::python
