// The transforms over flat lists. The modules of the package put nested lists and dicts around
// them.
#include "ricci/transforms.hpp"

#include <utility>

#include "callback.hpp"

namespace ricci::python {
namespace {

/// The function gives its outputs and a note. The caller keeps it alive.
Programs::Body to_body(nb::handle function) {
  return [function](const Tensors& inputs) {
    const nb::gil_scoped_acquire locked;
    const nb::object pair = function(to_python(inputs));
    return Programs::Values{to_operand_list(pair[0]), share(pair[1])};
  };
}

nb::object call_programs(const Programs& self, nb::handle function, nb::handle given) {
  const std::vector<Operand> inputs = to_operand_list(given);
  const auto values = without_gil([&] { return self.call(to_body(function), inputs); });
  if (!values) return nb::none();
  nb::list outputs;
  for (const Operand& output : values->operands) {
    outputs.append(std::visit(
        []<typename T>(const T& value) {
          if constexpr (std::is_same_v<T, Tensor>) {
            return to_python(value);
          } else {
            return nb::cast(value);
          }
        },
        output));
  }
  return nb::make_tuple(outputs,
                        nb::handle(static_cast<PyObject*>(const_cast<void*>(values->note.get()))));
}

std::string explain(const Programs& self, nb::handle function, nb::handle given, Flag passes) {
  const std::vector<Operand> inputs = to_operand_list(given);
  return without_gil([&] { return self.explain(to_body(function), inputs, passes); });
}

Tensor derive(const Tensors& numbers, DType dtype, nb::handle function) {
  return derive_number(numbers, dtype, [own = share(function)](std::span<const Number> values) {
    const nb::gil_scoped_acquire locked;
    nb::list arguments;
    for (const Number& value : values) arguments.append(to_python(value));
    return to_number(nb::handle(own.get())(arguments));
  });
}

MappedAxes to_mapped_axes(nb::handle values) {
  MappedAxes axes;
  for (const nb::handle axis : values) axes.push_back(unless_none<int, to_int>(axis));
  return axes;
}

/// The function gives its outputs and their axes.
nb::object map_over(nb::handle function, const Tensors& inputs, nb::handle in_axes) {
  MappedAxes out_axes;
  const Function body = [&, callback = Callback(function)](const Tensors& examples) {
    const auto convert = [&](nb::handle pair) {
      out_axes = to_mapped_axes(pair[1]);
      return to_tensors(pair[0]);
    };
    return callback.call(convert, examples);
  };
  const Function mapped = vmap(body, to_mapped_axes(in_axes), [&] { return out_axes; });
  return to_python(without_gil([&] { return mapped(inputs); }));
}

/// Gives what a Python function without arguments returns, when `around` calls it.
nb::object call_within(nb::handle function, void (*around)(const std::function<void()>&)) {
  nb::object result;
  without_gil([&] {
    around([&] {
      const nb::gil_scoped_acquire locked;
      result = function();
    });
  });
  return result;
}

void run_in_checkpoint(const std::function<void()>& calls) {
  checkpoint([&](const Tensors&) {
    calls();
    return Tensors();
  })({});
}

nb::object scan_over(nb::handle function, const Tensors& init, const Tensors& inputs, Flag reverse,
                     const Optional<std::int64_t, to_int64>& length) {
  // The library tries a step in two ways, and must see Ricci's errors as its own.
  std::optional<nb::python_error> refusal;
  const nb::object kind = nb::module_::import_("ricci._errors").attr("Error");
  const ScanStep step = [&](const Tensors& carry, const Tensors& x) {
    const nb::gil_scoped_acquire locked;
    refusal.reset();
    try {
      const nb::object pair = function(to_python(carry), to_python(x));
      return CarryAndOutputs{to_tensors(pair[0]), to_tensors(pair[1])};
    } catch (nb::python_error& error) {
      if (!error.matches(kind)) throw;
      throw Error(message_of(refusal.emplace(std::move(error))));
    }
  };
  try {
    const auto [carry, outputs] =
        without_gil([&] { return scan(step, init, inputs, {reverse, length.value}); });
    return nb::make_tuple(to_python(carry), to_python(outputs));
  } catch (const Error&) {
    if (refusal) throw *std::move(refusal);
    throw;
  }
}

}  // namespace

void bind_transforms(nb::module_& module) {
  nb::class_<Programs>(module, "_Programs")
      .def(nb::init<>())
      .def("call", call_programs, "body"_a, "inputs"_a)
      .def("explain", explain, "body"_a, "inputs"_a, "passes"_a);
  module.def("_derive_number", derive, "numbers"_a, "dtype"_a, "function"_a);
  module.def("_vmap", map_over, "function"_a, "inputs"_a, "in_axes"_a);
  module.def(
      "_checkpoint", [](nb::handle function) { return call_within(function, run_in_checkpoint); },
      "function"_a);
  module.def(
      "_call_untraced", [](nb::handle function) { return call_within(function, call_untraced); },
      "function"_a);
  module.def("_scan", scan_over, "function"_a, "init"_a, "inputs"_a, "reverse"_a, "length"_a);
}

}  // namespace ricci::python
