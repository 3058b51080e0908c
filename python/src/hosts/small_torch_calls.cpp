// Small calls on PyTorch's plain CPU tensors, and their first gradients, with no Python in between.
// Whatever is unusual goes back to ricci/torch/_autograd.py.
#include <algorithm>
#include <array>
#include <span>

#include "binding.hpp"
#include "hosts/step.hpp"
#include "ricci/foreign.hpp"

namespace ricci::python {
namespace {

/// DLPack's table of C functions, of major version 1.
struct ExchangeApi {
  std::array<std::uint32_t, 2> version;
  const void* earlier;
  const void* allocate;
  int (*from_python)(void* object, DLManagedTensorVersioned** tensor);
  int (*to_python)(DLManagedTensorVersioned* tensor, void** object);
};

/// Below this many elements, to run a formula again for its gradient is quicker than to record it.
constexpr std::int64_t kWorthRecording = 4096;

nb::object interned(const char* name) { return nb::steal(PyUnicode_InternFromString(name)); }

nb::object call_with(nb::handle function, std::span<PyObject* const> arguments) {
  PyObject* result =
      PyObject_Vectorcall(function.ptr(), arguments.data(), arguments.size(), nullptr);
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result);
}

class SmallCalls {
 public:
  SmallCalls(nb::handle torch, void* openmp, nb::handle apply, nb::handle general_backward)
      : openmp_(openmp),
        tensor_type_(torch.attr("Tensor")),
        parameter_type_(torch.attr("nn").attr("Parameter")),
        forward_ad_(torch.attr("autograd").attr("forward_ad")),
        is_grad_enabled_(torch.attr("is_grad_enabled")),
        thread_count_(torch.attr("get_num_threads")),
        apply_(nb::borrow(apply)),
        general_backward_(nb::borrow(general_backward)) {
    for (const char* name : {"_len_torch_dispatch_stack", "_len_torch_function_stack",
                             "_are_functorch_transforms_active", "_is_any_autocast_enabled"})
      modes_.push_back(torch.attr("_C").attr(name));
    for (const char* name : {"is_neg", "is_conj", "_is_zerotensor"})
      laziness_.push_back(tensor_type_.attr(name));
    const nb::object table = nb::getattr(tensor_type_, "__dlpack_c_exchange_api__", nb::none());
    if (!table.is_none())
      api_ = static_cast<const ExchangeApi*>(nb::cast<nb::capsule>(table).data());
  }

  /// The one result, or None if the call is not for here.
  nb::object call(nb::handle recipe, const nb::tuple& floats, const nb::tuple& tensors) const {
    std::vector<Operand> inputs = numbers_in(floats);
    if (!is_plain_mode() || !borrow_all(tensors, inputs)) return nb::none();
    const Tensor result = run(to_text(recipe), inputs).front();
    const nb::object output = exported(result);
    const auto needs = [&](nb::handle x) { return nb::getattr(x, requires_grad_).is(Py_True); };
    if (!is_inexact(result.dtype()) || !holds(is_grad_enabled_) ||
        std::none_of(tensors.begin(), tensors.end(), needs))
      return output;
    const nb::tuple work = nb::make_tuple(recipe, floats, tensors, output);
    std::vector<PyObject*> arguments = {work.ptr()};
    for (const nb::handle tensor : tensors) arguments.push_back(tensor.ptr());
    return call_with(apply_, arguments);
  }

  /// The node's forward pass only hands autograd the result that `call` has.
  nb::object forward(nb::handle context, const nb::tuple& work) const {
    nb::setattr(context, step_, nb::make_tuple(work[0], work[1], only_first_, 1));
    nb::setattr(context, to_save_, work[2]);
    return work[3];
  }

  nb::object backward(nb::handle context, nb::handle cotangent) const {
    const nb::tuple step = nb::borrow<nb::tuple>(nb::getattr(context, step_));
    std::vector<Operand> inputs = numbers_in(nb::borrow<nb::tuple>(step[1]));
    if (holds(is_grad_enabled_) || !is_plain_mode() ||
        !borrow_all(nb::borrow<nb::tuple>(nb::getattr(context, saved_tensors_)), inputs) ||
        !borrow_all(nb::make_tuple(cotangent), inputs)) {
      return general_backward_(context, cotangent);
    }
    const nb::tuple needs = nb::borrow<nb::tuple>(nb::getattr(context, needs_input_grad_));
    std::string line = "\nvjp";
    for (std::size_t n = 1; n < needs.size(); ++n) {
      if (nb::handle(needs[n]).is(Py_True)) line += " " + std::to_string(n - 1);
    }
    std::string recipe(to_text(step[0]));
    const Tensors gradients = run(recipe.insert(recipe.find("\n\n"), line + " : 0"), inputs);
    nb::list all;
    auto next = gradients.begin();
    for (const nb::handle is_needed : needs)
      all.append(is_needed.is(Py_True) ? exported(*next++) : nb::none());
    return nb::tuple(all);
  }

 private:
  static bool holds(nb::handle question, std::span<PyObject* const> about = {}) {
    return PyObject_IsTrue(call_with(question, about).ptr()) != 0;
  }

  static std::vector<Operand> numbers_in(const nb::tuple& floats) {
    std::vector<Operand> inputs;
    for (const nb::handle value : floats) inputs.emplace_back(to_double(value));
    return inputs;
  }

  Tensors run(std::string_view recipe, std::span<const Operand> inputs) const {
    const int count = to_int(call_with(thread_count_, {}));
    Tensors results;
    without_gil([&] {
      with_host_threads(count, openmp_, [&] { results = Step::of(recipe)->run(inputs); });
    });
    return results;
  }

  bool is_plain_mode() const {
    return api_ != nullptr &&
           std::ranges::none_of(modes_, [](nb::handle mode) { return holds(mode); }) &&
           to_int(nb::getattr(forward_ad_, current_level_)) < 0;
  }

  bool borrow_all(const nb::tuple& tensors, std::vector<Operand>& inputs) const {
    for (const nb::handle x : tensors) {
      const auto is_so = [&](nb::handle question) { return holds(question, std::array{x.ptr()}); };
      if ((!x.type().is(tensor_type_) && !x.type().is(parameter_type_)) ||
          !nb::getattr(x, is_cpu_).is(Py_True) || std::ranges::any_of(laziness_, is_so)) {
        return false;
      }
      DLManagedTensorVersioned* managed = nullptr;
      if (api_->from_python(x.ptr(), &managed) != 0) return PyErr_Clear(), false;
      try {
        inputs.emplace_back(from_dlpack(managed, {.copy_misaligned = true}));
      } catch (const Error&) {
        return drop_dlpack(managed), false;
      }
      if (std::get<Tensor>(inputs.back()).size() >= kWorthRecording) return false;
    }
    return true;
  }

  nb::object exported(const Tensor& tensor) const {
    void* object = nullptr;
    if (api_->to_python(to_dlpack_versioned(tensor, false), &object) != 0) throw nb::python_error();
    return nb::steal(static_cast<PyObject*>(object));
  }

  const ExchangeApi* api_ = nullptr;
  void* openmp_;
  nb::object tensor_type_;
  nb::object parameter_type_;
  nb::object forward_ad_;
  nb::object is_grad_enabled_;
  nb::object thread_count_;
  nb::object apply_;
  nb::object general_backward_;
  std::vector<nb::object> modes_;
  std::vector<nb::object> laziness_;
  nb::object only_first_ = nb::make_tuple(0);
  nb::object current_level_ = interned("_current_level");
  nb::object is_cpu_ = interned("is_cpu");
  nb::object needs_input_grad_ = interned("needs_input_grad");
  nb::object requires_grad_ = interned("requires_grad");
  nb::object saved_tensors_ = interned("saved_tensors");
  nb::object step_ = interned("step");
  nb::object to_save_ = interned("to_save");
};

}  // namespace

void bind_small_torch_calls(nb::module_& module) {
  // Gives the call, and the node's two passes.
  const auto make = [](nb::handle torch, nb::handle openmp, nb::handle apply,
                       nb::handle general_backward) {
    const auto* calls =
        new SmallCalls(torch, PyLong_AsVoidPtr(openmp.ptr()), apply, general_backward);
    return nb::make_tuple(
        nb::cpp_function(
            [calls](nb::handle recipe, const nb::tuple& floats, const nb::tuple& tensors) {
              return calls->call(recipe, floats, tensors);
            }),
        nb::cpp_function([calls](nb::handle context, const nb::tuple& work, const nb::args&) {
          return calls->forward(context, work);
        }),
        nb::cpp_function(
            [calls](nb::handle context, nb::handle cotangent) {
              return calls->backward(context, cotangent);
            },
            nb::is_method()));
  };
  module.def("_small_torch_calls", make, "torch"_a, "openmp"_a, "apply"_a, "general_backward"_a);
}

}  // namespace ricci::python
