// Refusals on their way to Python, where ricci/_errors.py defines their classes.
#pragma once

#include <nanobind/nanobind.h>

#include <exception>
#include <string>
#include <string_view>

#include "ricci/error.hpp"

namespace ricci::python {

namespace nb = nanobind;

// Python's protocols look for these kinds among the exceptions of its own.
struct ArgumentTypeError : Error {
  explicit ArgumentTypeError(const std::string& message, const void* culprit = nullptr)
      : Error(message), culprit(culprit) {}
  /// The address of the value that was refused, by which a function finds which argument it was.
  const void* culprit;
};
struct IndexingError : Error {
  using Error::Error;
};
struct ExportError : Error {
  using Error::Error;
};

[[noreturn]] void refuse_type(std::string_view expected, nb::handle given);

/// The message of a Python exception, without its traceback.
std::string message_of(const nb::python_error& error);

/// Makes `exception` Python's current one.
void set_python_error(const std::exception_ptr& exception) noexcept;

/// Runs the body of a function that Python calls directly, and gives it the new reference.
template <typename Body>
PyObject* guarded(Body body) noexcept {
  try {
    return body().release().ptr();
  } catch (...) {
    set_python_error(std::current_exception());
    return nullptr;
  }
}

}  // namespace ricci::python
