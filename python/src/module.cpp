#include "binding.hpp"
#include "function.hpp"
#include "gil.hpp"
#include "ricci/foreign.hpp"

NB_MODULE(_core, module) {
  using namespace ricci::python;
  // Tensors that other libraries or daemon threads still hold at exit are no fault.
  nb::set_leak_warnings(false);
  nb::register_exception_translator([](const std::exception_ptr& exception, void*) {
    // Translators are shared with every other nanobind module, whose exceptions must pass.
    try {
      std::rethrow_exception(exception);
    } catch (const ricci::Error&) {
      set_python_error(exception);
    } catch (const ricci::InternalError&) {
      set_python_error(exception);
    }
  });
  ricci::set_release_wait([](const std::function<void()>& wait) {
    // The stable ABI cannot tell whether this thread holds the lock.
    Py_IsInitialized() ? release_with_gil([&] { without_gil(std::cref(wait)); }) : wait();
  });
  // Only the main thread handles signals, so the others need not take the lock.
  static const auto main_thread = nb::cast<unsigned long>(
      nb::module_::import_("threading").attr("main_thread")().attr("ident"));
  ricci::set_interrupt_check([] {
    if (PyThread_get_thread_ident() != main_thread || !Py_IsInitialized()) return;
    const nb::gil_scoped_acquire locked;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
  });
  module.attr("__version__") = RICCI_VERSION;
  bind_device(module);
  nb::class_<ricci::Tensor> tensor = bind_tensor(module);
  bind_views(tensor);
  bind_operators(tensor);
  nb::module_ native = module.def_submodule("_native");
  bind_ops(module);
  bind_scans(module);
  bind_arrays(module, native);
  bind_linalg(module, native);
  bind_constructors(module);
  bind_foreign(module);
  bind_formula(module);
  bind_grad(module);
  bind_hosts(module);
  bind_small_torch_calls(module);
  bind_io(module);
  bind_nn(module);
  bind_profiler(module);
  bind_random(module);
  bind_training(native);
  bind_transforms(module);
  bind_trees(module);
  wrap_functions(module);
}
