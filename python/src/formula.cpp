// The Formula class. It is written against Python's own API, because only vectorcall hands over
// keyword arguments without building a dict, and lets `self` be one of them.

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "binding.hpp"

#if PY_VERSION_HEX < 0x030C0000
#include <structmember.h>
#define Py_T_PYSSIZET T_PYSSIZET
#define Py_READONLY READONLY
#endif

namespace ricci::python {
namespace {

struct FormulaObject {
  PyObject base;
  vectorcallfunc call;
  const Formula* formula;
};

const Formula& formula_in(PyObject* self) {
  return *reinterpret_cast<FormulaObject*>(self)->formula;
}

/// The names point into `names`, which the caller holds.
std::vector<Argument> to_arguments(PyObject* self, PyObject* const* values, Py_ssize_t unnamed,
                                   PyObject* names, Py_ssize_t skipped = -1) {
  if (unnamed != 0) throw ArgumentTypeError("a formula takes its arguments by name, as in f(x=x)");
  const Py_ssize_t count = names != nullptr ? PyTuple_Size(names) : 0;
  std::vector<Argument> arguments(count);
  const std::span<PyObject* const> given(values, count);
  convert_together(given, [&](std::size_t n, ListOptions options) -> const Tensor* {
    if (std::cmp_equal(n, skipped)) return nullptr;
    const std::string_view name = to_text(PyTuple_GetItem(names, n));
    const auto about_it = [name](const Error& error) {
      return "argument " + std::string(name) + ": " + error.what();
    };
    try {
      if (is_literal(given[n]) && formula_in(self).writes(name)) to_target(given[n]);
      if (!options.device && is_literal(given[n]))
        options.device = formula_in(self).options().device;
      arguments[n] = {name, to_operand(given[n], options)};
    } catch (const ArgumentTypeError& error) {
      throw ArgumentTypeError(about_it(error));
    } catch (const Error& error) {
      throw Error(about_it(error));
    }
    return std::get_if<Tensor>(&arguments[n].value);
  });
  if (skipped >= 0) arguments.erase(arguments.begin() + skipped);
  return arguments;
}

template <typename Values>
nb::object to_tuple(const Values& values) {
  nb::list items;
  for (const auto& value : values) items.append(to_python(value));
  return nb::tuple(items);
}

PyObject* run(PyObject* self, PyObject* const* values, Py_ssize_t unnamed, PyObject* names) {
  return guarded([&] {
    const std::vector<Argument> arguments = to_arguments(self, values, unnamed, names);
    return to_tuple(without_gil([&] { return formula_in(self).run(arguments); }));
  });
}

PyObject* call_for_tuple(PyObject* self, PyObject* const* values, std::size_t n, PyObject* names) {
  return run(self, values, PyVectorcall_NARGS(n), names);
}

PyObject* call_for_tensor(PyObject* self, PyObject* const* values, std::size_t n, PyObject* names) {
  return guarded([&] {
    const std::vector<Argument> arguments =
        to_arguments(self, values, PyVectorcall_NARGS(n), names);
    return to_python(without_gil([&] { return formula_in(self)(arguments); }));
  });
}

PyObject* explain_passes(PyObject* self, PyObject* const* values, Py_ssize_t unnamed,
                         PyObject* names) {
  return guarded([&] {
    const std::vector<Argument> arguments = to_arguments(self, values, unnamed, names);
    return to_python(without_gil([&] { return formula_in(self).explain_passes(arguments); }));
  });
}

/// Whether `value` is a name or a list of names, which no argument of a formula can be.
bool holds_names(nb::handle value) {
  if (nb::isinstance<nb::str>(value)) return true;
  return is_sequence(value) && nb::len(value) > 0 && nb::isinstance<nb::str>(value[0]);
}

PyObject* explain(PyObject* self, PyObject* const* values, Py_ssize_t unnamed, PyObject* names) {
  return guarded([&] {
    std::vector<std::string> grad;
    Py_ssize_t option = -1;
    for (Py_ssize_t n = 0; names != nullptr && n < PyTuple_Size(names); ++n) {
      const nb::handle value = values[unnamed + n];
      if (to_text(PyTuple_GetItem(names, n)) != "grad" || !holds_names(value)) continue;
      option = n;
      const nb::object list = is_sequence(value) ? nb::borrow(value) : nb::make_tuple(value);
      for (const nb::handle name : list) grad.emplace_back(to_text(name));
    }
    const std::vector<Argument> arguments = to_arguments(self, values, unnamed, names, option);
    return to_python(without_gil([&] { return formula_in(self).explain(arguments, grad); }));
  });
}

std::vector<std::string> to_outputs(nb::handle outputs) {
  if (!is_sequence(outputs)) refuse_type("a list of names", outputs);
  std::vector<std::string> names;
  for (const nb::handle name : outputs) names.emplace_back(to_text(name));
  if (names.empty()) throw Error("outputs names no target\n  leave it out to get the last one");
  return names;
}

PyObject* construct(PyTypeObject* type, PyObject* args, PyObject* kwargs) {
  static const char* keywords[] = {"text", "base", "outputs", "ignore_origins", "device", nullptr};
  PyObject* text = nullptr;
  PyObject* base = nullptr;
  PyObject* outputs = Py_None;
  int ignore_origins = 0;
  PyObject* device = Py_None;
  if (!PyArg_ParseTupleAndKeywords(args, kwargs, "O|OOpO:Formula", const_cast<char**>(keywords),
                                   &text, &base, &outputs, &ignore_origins, &device)) {
    return nullptr;
  }
  return guarded([&] {
    const FormulaOptions options{
        .base = base != nullptr ? to_int(base) : 0,
        .outputs = outputs != Py_None ? to_outputs(outputs) : std::vector<std::string>(),
        .ignore_origins = ignore_origins != 0,
        .device = unless_none<Device, to_device>(device)};
    const std::string_view source = to_text(text);
    auto formula = without_gil([&] { return std::make_unique<const Formula>(source, options); });
    auto* self = reinterpret_cast<FormulaObject*>(PyType_GenericAlloc(type, 0));
    if (self == nullptr) throw nb::python_error();
    self->call = options.outputs.empty() ? call_for_tensor : call_for_tuple;
    self->formula = formula.release();
    return nb::steal(&self->base);
  });
}

void destroy(PyObject* self) {
  PyTypeObject* type = Py_TYPE(self);
  delete &formula_in(self);
  PyObject_Free(self);
  Py_DECREF(type);
}

/// The constructor's arguments.
nb::tuple recipe(nb::handle self) {
  const bool listed = reinterpret_cast<FormulaObject*>(self.ptr())->call == call_for_tuple;
  return nb::make_tuple(self.attr("text"), self.attr("base"),
                        listed ? nb::object(self.attr("outputs")) : nb::none(),
                        self.attr("ignore_origins"), self.attr("device"));
}

nb::str represent(nb::handle self) {
  const nb::tuple arguments = recipe(self);
  nb::str text = nb::str("Formula({!r}").format(arguments[0]);
  std::size_t n = 0;
  for (const char* option : {"base", "outputs", "ignore_origins", "device"}) {
    const nb::object value = arguments[++n];
    if (nb::bool_(value)) text = nb::str("{}, {}={!r}").format(text, option, value);
  }
  return nb::str("{})").format(text);
}

nb::object make_type() {
  const auto method = [](auto* function) {
    return reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(function));
  };
  static PyMethodDef methods[] = {
      {"run", method(run), METH_FASTCALL | METH_KEYWORDS,
       "run($self, /, **arguments)\n--\n\nLike a call, but always returns a tuple."},
      {"explain", method(explain), METH_FASTCALL | METH_KEYWORDS,
       "explain($self, /, **arguments)\n--\n\n"
       "Describes the ranges, what is reduced, the plan and the kernels.\n\n"
       "With grad=NAME, or a list of names, it gives those gradients as a formula instead."},
      {"explain_passes", method(explain_passes), METH_FASTCALL | METH_KEYWORDS,
       "explain_passes($self, /, **arguments)\n--\n\n"
       "Lists the statements after each pass of the compiler."},
      {"__class_getitem__", Py_GenericAlias, METH_O | METH_CLASS, nullptr},
      {}};
  static PyMemberDef members[] = {
      {"__vectorcalloffset__", Py_T_PYSSIZET, offsetof(FormulaObject, call), Py_READONLY, nullptr},
      {}};
  static char doc[] =
      "Formula(text, base=0, outputs=None, ignore_origins=False, device=None)\n--\n\n"
      "Index notation, parsed once and compiled for the arguments that it meets.\n\n"
      "Call it with arguments by name. It returns its last target, or with `outputs`\n"
      "a tuple of the targets named there.";
  PyType_Slot slots[] = {{Py_tp_new, reinterpret_cast<void*>(construct)},
                         {Py_tp_dealloc, reinterpret_cast<void*>(destroy)},
                         {Py_tp_call, reinterpret_cast<void*>(PyVectorcall_Call)},
                         {Py_tp_methods, methods},
                         {Py_tp_members, members},
                         {Py_tp_doc, doc},
                         {}};
  PyType_Spec spec = {"ricci.Formula", sizeof(FormulaObject), 0,
                      Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_VECTORCALL, slots};
  PyObject* type = PyType_FromSpec(&spec);
  if (type == nullptr) throw nb::python_error();
  return nb::steal(type);
}

}  // namespace

void bind_formula(nb::module_& module) {
  const nb::object type = make_type();
  const auto checked = [type = nb::handle(type)](nb::handle self) {
    if (!self.type().is(type)) refuse_type("a Formula", self);
    return self;
  };
  const auto property = [&](const char* name, nb::object (*get)(const Formula&)) {
    type.attr(name) = nb::handle(&PyProperty_Type)(
        nb::cpp_function([=](nb::handle self) { return get(formula_in(checked(self).ptr())); }));
  };
  property("text", [](const Formula& f) { return to_python(f.text()); });
  property("base", [](const Formula& f) { return nb::cast(f.options().base); });
  property("outputs", [](const Formula& f) { return to_tuple(f.outputs()); });
  property("ignore_origins", [](const Formula& f) { return nb::cast(f.options().ignore_origins); });
  property("device", [](const Formula& f) {
    return f.options().device ? nb::cast(Device(*f.options().device)) : nb::none();
  });
  type.attr("__repr__") =
      nb::cpp_function([=](nb::handle self) { return represent(checked(self)); }, nb::is_method());
  type.attr("__reduce__") = nb::cpp_function(
      [=](nb::handle self) { return nb::make_tuple(self.type(), recipe(checked(self))); },
      nb::is_method());
  module.attr("Formula") = type;
}

}  // namespace ricci::python
