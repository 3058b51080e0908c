// Giving up and taking Python's global lock, in ways that survive the interpreter's exit.
#pragma once

#include <Python.h>
#include <unistd.h>

namespace ricci::python {

/// An exiting interpreter ends a daemon thread that asks for the lock by unwinding its stack,
/// which aborts the process at the first destructor. This parks the thread instead.
template <typename Take>
void take_gil_or_park(Take take) noexcept {
  try {
    take();
  } catch (...) {
    for (;;) pause();
  }
}

/// Lets other Python threads run during its lifetime.
class WithoutGil {
 public:
  WithoutGil() : state_(PyEval_SaveThread()) {}
  ~WithoutGil() {
    take_gil_or_park([this] { PyEval_RestoreThread(state_); });
  }
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;

 private:
  PyThreadState* state_;
};

template <typename Work>
auto without_gil(Work work) {
  const WithoutGil released;
  return work();
}

/// Runs `release` under the lock, from any thread. Once the interpreter is exiting it does
/// nothing: the objects to release may be gone, and so will the process be.
template <typename Release>
void release_with_gil(Release release) noexcept {
  if (!Py_IsInitialized()) return;
  take_gil_or_park([&] {
    const PyGILState_STATE state = PyGILState_Ensure();
    release();
    PyGILState_Release(state);
  });
}

}  // namespace ricci::python
