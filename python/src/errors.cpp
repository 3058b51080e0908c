#include "errors.hpp"

#include <cstring>
#include <new>

#include "convert.hpp"
#include "type_facts.hpp"

namespace ricci::python {
namespace {

void raise_as(const char* kind, const char* message, const void* culprit = nullptr) {
  const nb::object module = nb::steal(PyImport_ImportModule("ricci._errors"));
  if (!module) return;
  const nb::object type = nb::steal(PyObject_GetAttrString(module.ptr(), kind));
  if (!type) return;
  // A message may quote a path or a file's contents, which need not be UTF-8.
  const auto length = static_cast<Py_ssize_t>(std::strlen(message));
  const nb::object text = nb::steal(PyUnicode_DecodeUTF8(message, length, "backslashreplace"));
  const nb::object error =
      nb::steal(text ? PyObject_CallFunctionObjArgs(type.ptr(), text.ptr(), nullptr) : nullptr);
  if (!error) return;
  if (culprit != nullptr) {
    const nb::object address = nb::steal(PyLong_FromVoidPtr(const_cast<void*>(culprit)));
    if (!address || PyObject_SetAttrString(error.ptr(), "culprit", address.ptr()) != 0) return;
  }
  PyErr_SetObject(type.ptr(), error.ptr());
}

}  // namespace

void refuse_type(std::string_view expected, nb::handle given) {
  // What is wrong with such a number is that it has no value yet, which reading it says.
  if (const std::optional<Tensor> number = traced_number_in(given)) number->item();
  throw ArgumentTypeError(
      "expected " + std::string(expected) + ", but got a value of type " + type_of(given).name,
      given.ptr());
}

std::string message_of(const nb::python_error& error) { return nb::str(error.value()).c_str(); }

void set_python_error(const std::exception_ptr& exception) noexcept {
  try {
    std::rethrow_exception(exception);
  } catch (nb::python_error& error) {
    error.restore();
  } catch (const ArgumentTypeError& error) {
    raise_as("ArgumentTypeError", error.what(), error.culprit);
  } catch (const IndexingError& error) {
    raise_as("IndexingError", error.what());
  } catch (const ExportError& error) {
    raise_as("ExportError", error.what());
  } catch (const Error& error) {
    raise_as("Error", error.what());
  } catch (const std::bad_alloc&) {
    raise_as("Error", "memory has run out");
  } catch (const std::exception& error) {
    raise_as("InternalError", error.what());
  }
}

}  // namespace ricci::python
