// Functions from functions: compiled whole, mapped over examples, computed twice, or looped. They
// nest with each other and with the derivatives of grad.hpp.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "ricci/export.hpp"
#include "ricci/formula.hpp"
#include "ricci/grad.hpp"

namespace ricci {

/// The programs that `jit` has made of one function. Any number of threads may call it at once.
/// A binding uses it directly, to pass numbers and to keep its own note with each trace.
class RICCI_API Programs {
 public:
  /// A number among them comes as a tensor of rank 0, which arithmetic takes for a plain number.
  struct Values {
    std::vector<Operand> operands;
    std::shared_ptr<const void> note = nullptr;
  };
  using Body = std::function<Values(const Tensors& inputs)>;

  Programs();

  /// Traces `body` unless an earlier trace fits. Absent within another transform, which must see
  /// the calls, and where a trace would not repay its cost. The caller then uses `call_untraced`.
  std::optional<Values> call(const Body& body, std::span<const Operand> inputs) const;
  /// Runs nothing.
  std::string explain(const Body& body, std::span<const Operand> inputs, bool passes) const;

 private:
  struct Impl;
  std::shared_ptr<Impl> impl_;
};

/// Within another transform, notes the calls anew, and runs them as one program, and so their
/// gradient. Otherwise they are eager.
RICCI_API void call_untraced(const std::function<void()>& calls);

/// While `jit` traces: a number that each call computes anew from other such numbers.
RICCI_API Tensor derive_number(const Tensors& numbers, DType dtype,
                               std::function<Number(std::span<const Number>)> compute);
/// Such a number as a real tensor, which must hold it. Any other tensor is only converted.
RICCI_API Tensor in_memory(const Tensor& number, DType dtype, const Device& device);

/// A function that runs as one program. Copies share their programs.
class RICCI_API Jitted {
 public:
  explicit Jitted(Function function) : function_(std::move(function)) {}

  Tensors operator()(const Tensors& inputs) const;
  /// The kernels, and the fate of each intermediate.
  std::string explain(const Tensors& inputs) const;
  /// The statements after each pass of the compiler.
  std::string explain_passes(const Tensors& inputs) const;

 private:
  Function function_;
  Programs programs_;
};

/// Traces `function` once for each set of types, shapes, layouts and devices. What it captures, and
/// the state of modules and optimisers, is read and written at each call.
inline Jitted jit(Function function) { return Jitted(std::move(function)); }

/// One for each tensor, or one for all. A tensor without an axis is the same for every example.
using MappedAxes = std::vector<std::optional<int>>;

/// Maps `function` over an axis of its inputs. It runs once, and each of its ops gets one more
/// index.
RICCI_API Function vmap(Function function, MappedAxes in_axes = {0}, MappedAxes out_axes = {0});
/// For a caller that knows the axes of the outputs only once the function has run.
RICCI_API Function vmap(Function function, MappedAxes in_axes,
                        std::function<MappedAxes()> out_axes);

/// Under a gradient, keeps none of the tensors that `function` makes, but computes them again.
RICCI_API Function checkpoint(Function function);

struct CarryAndOutputs {
  Tensors carry;
  Tensors outputs;
};
using ScanStep = std::function<CarryAndOutputs(const Tensors& carry, const Tensors& inputs)>;

struct ScanOptions {
  bool reverse = false;
  /// The number of steps, which is needed where there are no inputs.
  std::optional<std::int64_t> length = {};
};

/// Takes `step` along the first axis of `inputs`. Gives the last carry, and the stacked outputs.
RICCI_API CarryAndOutputs scan(const ScanStep& step, const Tensors& init, const Tensors& inputs,
                               const ScanOptions& options = {});

/// Each gives, for every output and then for every input, a tensor with the output's axes and then
/// the input's. `jacrev` suits few outputs, and `jacfwd` few inputs.
RICCI_API Function jacrev(Function function);
RICCI_API Function jacfwd(Function function);
RICCI_API Function hessian(Function function);

}  // namespace ricci
