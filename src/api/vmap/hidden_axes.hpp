// Within `vmap` a tensor shows one example, and carries the axis of all examples along unseen. A
// call on such tensors brings that axis out, and runs its program with one more index.
//
// Hiding and revealing are views like any other, so a tape sees only whole tensors and programs.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "api/formula/launch.hpp"
#include "api/tensor_impl.hpp"

namespace ricci::hidden {

using runtime::Examples;

/// The examples of one call of a mapped function, for as long as it runs on this thread.
class Scope {
 public:
  explicit Scope(std::int64_t count);
  /// Opens an earlier one again, for a backward pass.
  explicit Scope(const Examples& examples);
  ~Scope();
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;

  const Examples& examples() const { return examples_; }
  static bool is_any_open();

 private:
  Examples examples_;
};

const std::vector<HiddenAxis>& axes_of(const Tensor& tensor);
/// The examples of the latest `vmap` among the arguments, if there is one.
std::optional<Examples> innermost(std::span<const Argument> arguments);

/// Hides the first axis.
Tensor hide(const Tensor& tensor, const Examples& examples);
/// Makes the examples the first axis. A tensor that they share is broadcast along it.
Tensor reveal(const Tensor& tensor, const Examples& examples);
/// Reveals all that are hidden, the outermost `vmap` first.
Tensor with_all_axes(Tensor tensor);
/// Gives the tensor an axis for each open `vmap` that it lacks, without a copy.
Tensor spread(Tensor tensor);
/// And for each of these.
Tensor spread(Tensor tensor, std::span<const Examples> all);

/// Unwritten, with the device and all the hidden axes of `sources`.
Tensor new_tensor_for(std::span<const Tensor> sources, std::string_view op, Shape shape,
                      DType dtype);

/// The examples that share `input`, although each has `outputs` of its own.
std::vector<Examples> sharing(const Tensor& input, std::span<const Tensor> outputs);
Tensor sum_over(Tensor tensor, std::span<const Examples> all);

Tensors run_for_all(const Call& call, const Examples& examples);

}  // namespace ricci::hidden
