// What ricci.torch and ricci.jax need of the extension.
#include "binding.hpp"
#include "callback.hpp"
#include "hosts/step.hpp"
#include "hosts/xla.hpp"
#include "ricci/foreign.hpp"

namespace ricci::python {
namespace {

struct Threads {
  int count;
  void* runtime;

  explicit Threads(nb::handle pair)
      : count(to_int(pair[0])), runtime(PyLong_AsVoidPtr(nb::object(pair[1]).ptr())) {}
};

nb::object run_step(std::string_view recipe, nb::handle values, nb::handle given) {
  const std::vector<Operand> inputs = to_operand_list(values);
  const Threads threads(given);
  Tensors results;
  without_gil([&] {
    with_host_threads(threads.count, threads.runtime,
                      [&] { results = Step::of(recipe)->run(inputs); });
  });
  return to_python(results);
}

nb::object result_types(std::string_view recipe, nb::handle values) {
  const std::vector<Operand> inputs = to_operand_list(values);
  nb::list types;
  for (const auto& [dtype, shape] :
       without_gil([&] { return Step::of(recipe)->result_types(inputs); }))
    types.append(nb::make_tuple(dtype, shape));
  return types;
}

nb::object call_with_threads(nb::handle function, nb::handle given) {
  const Threads threads(given);
  nb::object result;
  with_host_threads(threads.count, threads.runtime, [&] { result = function(); });
  return result;
}

}  // namespace

void bind_hosts(nb::module_& module) {
  // `threads` is their number and the address of an OpenMP runtime.
  module.def("_run_step", run_step, "recipe"_a, "inputs"_a, "threads"_a);
  module.def("_call_with_threads", call_with_threads, "function"_a, "threads"_a);
  module.def("_result_types", result_types, "recipe"_a, "inputs"_a);
  module.def(
      "_contracts", [](std::string_view text) { return Formula(text).contracts(); }, "text"_a);
  module.def(
      "_xla_handler",
      [](Flag is_for_cuda) {
        return nb::capsule(
            reinterpret_cast<void*>(is_for_cuda.value ? run_for_xla_on_cuda : run_for_xla_on_cpu));
      },
      "is_for_cuda"_a);
}

}  // namespace ricci::python
