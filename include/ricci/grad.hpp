// Derivatives of ordinary functions over tensors. They may be nested to any depth.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "ricci/export.hpp"
#include "ricci/tensor.hpp"

namespace ricci {

using Tensors = std::vector<Tensor>;
using Function = std::function<Tensors(const Tensors&)>;
/// Its result is a float tensor of rank 0.
using ScalarFunction = std::function<Tensor(const Tensors&)>;

struct ValueAndGrad {
  Tensor value;
  /// Each has the type, shape, origins and device of its input.
  Tensors gradients;
};

/// Every input must be a float tensor. What the function captures is a constant.
RICCI_API std::function<ValueAndGrad(const Tensors&)> value_and_grad(ScalarFunction function);
RICCI_API Function grad(ScalarFunction function);
RICCI_API std::function<Tensor(const Tensor&)> grad(std::function<Tensor(const Tensor&)> function);

struct Vjp {
  Tensors outputs;
  /// From a cotangent for each output to a gradient for each input; it may be called many times.
  /// It is refused once Ricci has overwritten a tensor that it needs.
  Function pullback;
};

/// What a pullback keeps of memory that somebody outside Ricci can write. `Loans` is for a caller
/// that watches for such writes itself.
enum class Keeping : bool { Copies, Loans };

RICCI_API Vjp vjp(const Function& function, const Tensors& primals,
                  Keeping keeping = Keeping::Copies);

/// `vjp` in steps, for a caller that has no function to hand over.
class RICCI_API Recording {
 public:
  /// Records what is computed from `inputs()`, until `stop`.
  explicit Recording(const Tensors& primals);
  ~Recording();
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;

  /// The primals, as they are traced. It is empty after `stop`.
  const Tensors& inputs() const;
  void stop(const Tensors& outputs);
  /// As `Vjp::pullback`. An absent cotangent is zero.
  Tensors pull(const std::vector<std::optional<Tensor>>& cotangents) const;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

struct Jvp {
  Tensors outputs;
  /// How fast the outputs change as the inputs move along their tangents.
  Tensors tangents;
};

RICCI_API Jvp jvp(const Function& function, const Tensors& primals, const Tensors& tangents);

struct OutputsAndResiduals {
  Tensors outputs;
  Tensors residuals;
};

/// Gives `function` with a gradient of the caller's. Where one is wanted, `forward` runs in its
/// place, and `backward` later gives a gradient for each input.
RICCI_API Function
custom_vjp(Function function, std::function<OutputsAndResiduals(const Tensors&)> forward,
           std::function<Tensors(const Tensors& residuals, const Tensors& cotangents)> backward);

struct CheckOptions {
  /// 2 checks the gradient of the gradient as well, and so on.
  int order = 1;
  /// The defaults suit the narrowest type among the inputs and outputs.
  std::optional<double> step = {};
  std::optional<double> tolerance = {};
};

/// Compares gradients with central differences along a few fixed directions, and throws an Error
/// that names the input where they differ.
RICCI_API void check_gradients(const Function& function, const Tensors& inputs,
                               const CheckOptions& options = {});

/// Whether a gradient that is being taken passes through `tensor`.
RICCI_API bool is_traced(const Tensor& tensor);
/// Refuses one that does, in the name of something that would take it for a constant.
RICCI_API void require_untraced(const Tensor& tensor, std::string_view taker);

}  // namespace ricci
