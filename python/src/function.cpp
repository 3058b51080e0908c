#include "function.hpp"

#include <structmember.h>
#include <algorithm>
#include <cstddef>
#include <span>
#include <string_view>

#include "convert.hpp"

namespace ricci::python {
namespace {

struct FunctionObject {
  PyObject head;
  vectorcallfunc call;
  PyObject* inner;
  /// For each tuple of keywords that it has met, the names that `inner` has for them.
  PyObject* routes;
  PyObject* attributes;
};

FunctionObject& function_in(PyObject* self) { return *reinterpret_cast<FunctionObject*>(self); }

nb::object helper(const char* name) { return nb::module_::import_("ricci._calls").attr(name); }

nb::tuple to_tuple(std::span<PyObject* const> values) {
  nb::list items;
  for (PyObject* value : values) items.append(nb::handle(value));
  return nb::tuple(items);
}

/// An empty list of axes means all of them to PyTorch, and none to NumPy, so its route is not kept.
nb::object route_for(PyObject* self, PyObject* keywords, std::span<PyObject* const> values) {
  const bool is_plain = std::ranges::none_of(
      values, [](PyObject* value) { return is_sequence(value) && nb::len(value) == 0; });
  const auto routes = nb::borrow<nb::dict>(function_in(self).routes);
  if (PyObject* known = is_plain ? PyDict_GetItem(routes.ptr(), keywords) : nullptr)
    return nb::borrow(known);
  const nb::object route =
      helper("route")(nb::handle(self), nb::handle(keywords), to_tuple(values));
  if (is_plain) routes[nb::handle(keywords)] = route;
  return route;
}

PyObject* call(PyObject* self, PyObject* const* arguments, std::size_t flags, PyObject* keywords) {
  return guarded([&] {
    const auto count = static_cast<std::size_t>(PyVectorcall_NARGS(flags));
    const std::span all(arguments, count + (keywords != nullptr ? nb::len(keywords) : 0));
    nb::object route;
    if (all.size() > count) {
      route = route_for(self, keywords, all.subspan(count));
      keywords = route.ptr();
    }
    if (PyObject* result = PyObject_Vectorcall(function_in(self).inner, arguments, flags, keywords))
      return nb::steal(result);
    nb::python_error error;
    if (error.matches(PyExc_TypeError))
      helper("reword")(nb::handle(self), error.value(), to_tuple(all),
                       keywords != nullptr ? nb::borrow(keywords) : nb::tuple());
    error.restore();
    return nb::object();
  });
}

PyObject* construct(PyTypeObject* type, PyObject* arguments, PyObject*) {
  return guarded([&] {
    const nb::object inner = nb::handle(arguments)[0];
    nb::object self = nb::steal(PyType_GenericAlloc(type, 0));
    if (!self) throw nb::python_error();
    FunctionObject& own = function_in(self.ptr());
    own.call = call;
    own.inner = inner.inc_ref().ptr();
    own.routes = nb::dict().release().ptr();
    self.attr("__wrapped__") = inner;
    for (const char* name : {"__name__", "__qualname__", "__module__", "__doc__"})
      self.attr(name) = inner.attr(name);
    return self;
  });
}

void destroy(PyObject* self) {
  PyTypeObject* type = Py_TYPE(self);
  const FunctionObject& own = function_in(self);
  for (PyObject* member : {own.inner, own.routes, own.attributes}) Py_XDECREF(member);
  PyObject_Free(self);
  Py_DECREF(type);
}

PyObject* bind(PyObject* self, PyObject* owner, PyObject*) {
  return guarded([&] {
    if (owner == nullptr) return nb::borrow(self);
    return nb::module_::import_("types").attr("MethodType")(nb::handle(self), nb::handle(owner));
  });
}

nb::object make_type() {
  static PyMemberDef members[] = {
      {"__vectorcalloffset__", T_PYSSIZET, offsetof(FunctionObject, call), READONLY, nullptr},
      {"__dictoffset__", T_PYSSIZET, offsetof(FunctionObject, attributes), READONLY, nullptr},
      {}};
  PyType_Slot slots[] = {{Py_tp_new, reinterpret_cast<void*>(construct)},
                         {Py_tp_dealloc, reinterpret_cast<void*>(destroy)},
                         {Py_tp_call, reinterpret_cast<void*>(PyVectorcall_Call)},
                         {Py_tp_descr_get, reinterpret_cast<void*>(bind)},
                         {Py_tp_members, members},
                         {}};
  PyType_Spec spec = {
      "ricci.function", sizeof(FunctionObject), 0,
      Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_VECTORCALL | Py_TPFLAGS_METHOD_DESCRIPTOR, slots};
  nb::object type = nb::steal(PyType_FromSpec(&spec));
  if (!type) throw nb::python_error();
  const auto method = [](auto body) { return nb::cpp_function(body, nb::is_method()); };
  type.attr("__signature__") = nb::handle(&PyProperty_Type)(
      method([](nb::handle self) { return helper("signature_of")(self); }));
  type.attr("__reduce__") =
      method([](nb::handle self) { return nb::object(self.attr("__qualname__")); });
  type.attr("__repr__") = method(
      [](nb::handle self) { return nb::str("<function {}>").format(self.attr("__qualname__")); });
  return type;
}

void wrap_members(nb::handle type, nb::handle owner) {
  for (const nb::handle item : nb::list(owner.attr("__dict__").attr("items")())) {
    const std::string_view name = to_text(item[0]);
    const nb::object value = item[1];
    if (PyModule_Check(value.ptr()) || (value.is_type() && nb::type_check(value)))
      wrap_members(type, value);
    const bool is_public = !name.starts_with('_') || name == "__init__" || name == "__call__";
    if (!is_public || value.is_type() || !nb::hasattr(value, "__nb_signature__")) continue;
    owner.attr(item[0]) = type(value);
  }
}

}  // namespace

void wrap_functions(nb::module_& module) {
  const nb::object type = make_type();
  wrap_members(type, module);
  module.attr("_Function") = type;
}

}  // namespace ricci::python
