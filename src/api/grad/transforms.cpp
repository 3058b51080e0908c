// `vjp`, and what is built on it.
#include <algorithm>
#include <set>
#include <utility>

#include "api/grad/trace.hpp"
#include "api/vmap/hidden_axes.hpp"
#include "core/check.hpp"

namespace ricci {
namespace {

using tape::Tape;

/// What a derivative must look like.
struct Form {
  explicit Form(const Tensor& tensor)
      : dtype(tensor.dtype()),
        device(tensor.device()),
        shape(tensor.shape()),
        origin(tensor.origin()) {}

  Tensor zeros() const {
    const Tensor zeros = empty(shape, dtype, device);
    zeros.fill(false);
    return zeros.with_origin(origin);
  }

  /// `given` in this type. It is called `what`, and belongs to `whose`.
  Tensor accept(const Tensor& given, const std::string& what, std::string_view whose) const {
    if (given.shape() != shape) {
      fail("{} has shape {}, but its {} has shape {}", what, format_dims(given.shape()), whose,
           format_dims(shape));
    }
    if (given.device() != device) {
      fail("{0} is on {1}, but its {2} is on {3}\n  move it with to(\"{3}\")", what,
           given.device().name(), whose, device.name());
    }
    return given.astype(dtype);
  }

  DType dtype;
  Device device;
  Shape shape;
  Shape origin;
};

/// One run of a function, on a tape of its own.
class Run {
 public:
  /// Leaves the function's results in `outputs`.
  Run(std::string_view op, const Function& function, const Tensors& primals, Tensors& outputs) {
    const Tensors traced = start(op, primals);
    const std::unique_ptr<Tape, void (*)(Tape*)> stopper(tape_.get(), [](Tape* t) { t->stop(); });
    outputs = function(traced);
    name_outputs(op, outputs);
  }
  Run() = default;

  Tape& tape() const { return *tape_; }

  /// Gives the primals as they are traced.
  Tensors start(std::string_view op, const Tensors& primals) {
    for (const Tensor& primal : primals) {
      if (!is_inexact(primal.dtype())) {
        fail(
            "{}: input {} is {}, and only a float tensor has a gradient\n"
            "  convert it with astype, or leave it out of the inputs",
            op, inputs_.size(), to_string(primal.dtype()));
      }
      tape::variables_of(primal, fmt::format("{}: input {}", op, inputs_.size()));
      inputs_.emplace_back(primal);
    }
    // Within a `vmap`, each example has its own gradient, even of what they share.
    Tensors traced;
    for (const Tensor& primal : primals) traced.push_back(tape::alias(hidden::spread(primal)));
    tape_ = Tape::start();
    for (const Tensor& each : traced) tape::attach(each, {tape_, tape_->new_variable()});
    return traced;
  }

  void name_outputs(std::string_view op, const Tensors& outputs) {
    variables_.clear();
    outputs_.clear();
    for (const Tensor& output : outputs) {
      const std::string name = fmt::format("{}: output {}", op, outputs_.size());
      variables_.push_back(tape::number_on(*tape_, tape::variables_of(output, name)));
      outputs_.emplace_back(output);
    }
  }

  Tensors pull(const Tensors& cotangents, Tape::Reuse reuse) const {
    return pull_some({cotangents.begin(), cotangents.end()}, reuse);
  }

  Tensors pull_some(const tape::Cotangents& cotangents, Tape::Reuse reuse) const {
    if (cotangents.size() != outputs_.size()) {
      fail("vjp: the function has {} outputs, but the pullback got {} cotangents", outputs_.size(),
           cotangents.size());
    }
    std::vector<std::pair<int, Tensor>> seeds;
    std::set<const runtime::Storage*> seen;
    for (std::size_t n = 0; n < outputs_.size(); ++n) {
      const std::optional<Tensor>& given = cotangents[n];
      if (!given || !is_inexact(outputs_[n].dtype)) continue;
      Tensor seed = outputs_[n].accept(*given, fmt::format("vjp: cotangent {}", n), "output");
      seen.insert(given->impl().storage.get());
      if (variables_[n] >= 0) seeds.emplace_back(variables_[n], std::move(seed));
    }
    Tensors gradients;
    for (auto& found : tape_->pull(seeds, static_cast<int>(inputs_.size()), reuse)) {
      const Form& input = inputs_[gradients.size()];
      const bool is_reached = found.has_value();
      Tensor gradient = is_reached ? *std::move(found) : input.zeros();
      // The caller may write to a gradient, so it shares its elements with nothing.
      if (!seen.insert(gradient.impl().storage.get()).second || gradient.read_only() ||
          overlaps_itself(gradient.impl().layout)) {
        gradient = gradient.copy();
      }
      gradients.push_back(gradient.with_origin(input.origin));
      if (!is_reached) tape::mark_absent(gradients.back());
    }
    return gradients;
  }

 private:
  std::shared_ptr<Tape> tape_;
  std::vector<Form> inputs_;
  std::vector<Form> outputs_;
  std::vector<int> variables_;
};

}  // namespace

std::function<ValueAndGrad(const Tensors&)> value_and_grad(ScalarFunction function) {
  return [function = std::move(function)](const Tensors& inputs) -> ValueAndGrad {
    Tensors outputs;
    const Run run(
        "grad", [&](const Tensors& traced) { return Tensors{function(traced)}; }, inputs, outputs);
    const Tensor& value = outputs[0];
    if (value.ndim() != 0 || !is_float(value.dtype())) {
      fail(
          "grad: the result must be a float scalar, but it is {} of shape {}\n"
          "  reduce it with sum or mean, or use vjp",
          to_string(value.dtype()), format_dims(value.shape()));
    }
    const Tensor one = empty({}, value.dtype(), value.device());
    one.fill(true);
    return {value, run.pull({one}, Tape::Reuse::No)};
  };
}

Function grad(ScalarFunction function) {
  return [both = value_and_grad(std::move(function))](const Tensors& inputs) {
    return both(inputs).gradients;
  };
}

std::function<Tensor(const Tensor&)> grad(std::function<Tensor(const Tensor&)> function) {
  const ScalarFunction of_list = [function = std::move(function)](const Tensors& inputs) {
    return function(inputs[0]);
  };
  return [all = grad(of_list)](const Tensor& input) { return all({input})[0]; };
}

Vjp vjp(const Function& function, const Tensors& primals, Keeping keeping) {
  std::optional<tape::Trusting> trusting;
  if (keeping == Keeping::Loans) trusting.emplace();
  Vjp result;
  result.pullback = [run =
                         Run("vjp", function, primals, result.outputs)](const Tensors& cotangents) {
    return run.pull(cotangents, Tape::Reuse::Yes);
  };
  return result;
}

struct Recording::Impl {
  Run run;
  Tensors inputs;
};

Recording::Recording(const Tensors& primals) : impl_(std::make_unique<Impl>()) {
  impl_->inputs = impl_->run.start("vjp", primals);
}

Recording::~Recording() {
  if (impl_->run.tape().records()) impl_->run.tape().stop();
}

const Tensors& Recording::inputs() const { return impl_->inputs; }

void Recording::stop(const Tensors& outputs) {
  if (!impl_->run.tape().records()) fail("vjp: the recording has been stopped already");
  impl_->run.name_outputs("vjp", outputs);
  impl_->run.tape().stop();
  impl_->inputs.clear();
}

Tensors Recording::pull(const std::vector<std::optional<Tensor>>& cotangents) const {
  if (impl_->run.tape().records()) fail("vjp: the recording goes on\n  stop it first");
  return impl_->run.pull_some(cotangents, Tape::Reuse::Yes);
}

// A pullback is linear, so its own pullback, at any point, is its transpose.
Jvp jvp(const Function& function, const Tensors& primals, const Tensors& tangents) {
  if (primals.size() != tangents.size()) {
    fail("jvp: there are {} inputs, but {} tangents", primals.size(), tangents.size());
  }
  Jvp result;
  const Run forward("jvp", function, primals, result.outputs);
  Tensors directions;
  for (std::size_t n = 0; n < primals.size(); ++n) {
    directions.push_back(
        Form(primals[n]).accept(tangents[n], fmt::format("jvp: tangent {}", n), "input"));
  }
  Tensors anywhere;
  for (const Tensor& output : result.outputs) {
    Form form(output);
    if (!is_inexact(form.dtype)) form.dtype = DType::F32;
    // Not 0, at which a custom rule that leaves Ricci would pass for one that gives nothing.
    anywhere.emplace_back(form.zeros()).fill(1.0);
  }
  Tensors unused;
  const Run backward(
      "jvp", [&](const Tensors& u) { return forward.pull(u, Tape::Reuse::No); }, anywhere, unused);
  unused.clear();
  result.tangents = backward.pull(directions, Tape::Reuse::No);
  return result;
}

}  // namespace ricci
