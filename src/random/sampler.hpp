// Puts together the formula that fills one random tensor, and checks its arguments.
#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ricci/formula.hpp"

namespace ricci::random {

/// What a sampler is asked for. The names must outlive it.
struct Request {
  std::string_view op;
  const Tensor& key;
  /// Without one, the shape in which the parameters meet.
  std::optional<Shape> shape = {};
  DType dtype = DType::F32;
  std::optional<Device> device = {};
  std::vector<Argument> parameters = {};
};

/// `chosen`, or else the device of the tensors, or else the key's. Refuses a mixture.
Device device_for(std::string_view op, const Tensor& key, const std::optional<Device>& chosen,
                  const std::vector<Argument>& parameters);

/// The value of a parameter that is no tensor.
std::optional<double> number_in(const Operand& operand);

/// The float type that draws for `dtype` are computed in.
constexpr DType draw_type(DType dtype) { return dtype == DType::F64 ? dtype : DType::F32; }

/// Text for a draw of `type` from the standard exponential, given text for its 64 bits. It is
/// positive and finite.
std::string exponential_of(std::string_view bits, DType type);

class Sampler {
 public:
  explicit Sampler(const Request& request);

  /// These give the text of a value at the element at hand.
  std::string position() const;
  std::string bits() const { return "philox(key, " + position() + ")"; }
  /// `name` must outlive the sampler.
  std::string parameter(std::string_view name, const Operand& value);
  /// A number rounded to `dtype`, or a tensor converted to it.
  std::string parameter(std::string_view name, const Operand& value, DType dtype);
  /// Gives `value` a statement of its own, so that its text is not repeated.
  std::string define(std::string_view value);

  /// Fills the result with `value`.
  Tensor run(std::string_view value);

 private:
  std::string_view op_;
  Shape shape_;
  Device device_;
  Tensor result_;
  /// "[i0,i1]", and the ranges of those indices.
  std::string subscripts_;
  std::string ranges_;
  std::string text_;
  int definitions_ = 0;
  std::vector<Argument> arguments_;
};

}  // namespace ricci::random
