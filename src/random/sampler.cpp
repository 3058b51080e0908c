#include "random/sampler.hpp"

#include <algorithm>

#include "api/keys.hpp"
#include "api/op_formula.hpp"
#include "api/tensor_impl.hpp"
#include "api/transfer.hpp"
#include "core/axes.hpp"
#include "core/check.hpp"
#include "core/number.hpp"
#include "ricci/transforms.hpp"

namespace ricci::random {
namespace {

Shape shape_for(const Request& request) {
  Shape shape = request.shape.value_or(Shape{});
  require_valid_shape(request.op, shape);
  for (const auto& [name, value] : request.parameters) {
    const auto* tensor = std::get_if<Tensor>(&value);
    if (tensor == nullptr) continue;
    const std::optional<Shape> both = broadcast_shape(shape, tensor->shape());
    if (!both || (request.shape && *both != shape)) {
      fail("{}: {} has shape {}, which does not broadcast {} {}", request.op, name,
           format_dims(tensor->shape()), request.shape ? "to the shape" : "with the other's",
           format_dims(shape));
    }
    shape = *both;
  }
  return shape;
}

/// Flat where the parameters allow, so that one kernel serves every shape.
Shape shape_to_fill(const Request& request, const Shape& shape) {
  const auto has_axes = [](const Argument& parameter) {
    const auto* tensor = std::get_if<Tensor>(&parameter.value);
    return tensor != nullptr && tensor->ndim() > 0;
  };
  if (shape.empty() || std::ranges::any_of(request.parameters, has_axes)) return shape;
  return {dense_layout(shape).size()};
}

}  // namespace

Device device_for(std::string_view op, const Tensor& key, const std::optional<Device>& chosen,
                  const std::vector<Argument>& parameters) {
  require_key(op, key);
  std::optional<Device> device = chosen;
  std::string_view first = "the result";
  const auto meet = [&](std::string_view name, const Tensor& tensor) {
    if (!device) {
      device = tensor.device();
      first = name;
    } else if (tensor.device() != *device) {
      fail(
          "{0}: {1} is on {2}, but {3} is on {4}\n  nothing moves in silence: pass {1}.to(\"{4}\")",
          op, name, tensor.device().name(), first, device->name());
    }
  };
  for (const auto& [name, value] : parameters) {
    const auto* tensor = std::get_if<Tensor>(&value);
    if (tensor != nullptr && !tensor->impl().is_number) meet(name, *tensor);
  }
  if (!is_key_on_host(key)) meet("key", key);
  return device.value_or(Device());
}

std::optional<double> number_in(const Operand& operand) {
  return std::visit(
      []<typename T>(const T& value) -> std::optional<double> {
        if constexpr (std::is_same_v<T, Tensor>) {
          return std::nullopt;
        } else {
          return static_cast<double>(value);
        }
      },
      operand);
}

// The draws nearest to 0 decide the far tail of a Gumbel, so f32 takes more bits than it can hold.
std::string exponential_of(std::string_view bits, DType type) {
  const bool is_wide = type == DType::F64;
  const int taken = is_wide ? 53 : 31;
  const std::int64_t count = std::int64_t{1} << taken;
  return fmt::format("(-log1p(-min(({}(bitand(shr({}, {}), {})) + 0.5) * {}, {})))",
                     to_string(type), bits, 64 - taken, count - 1, 1 / static_cast<double>(count),
                     is_wide ? 1 - 0x1p-53 : 1 - 0x1p-24);
}

Sampler::Sampler(const Request& request)
    : op_(request.op),
      shape_(shape_for(request)),
      device_(device_for(op_, request.key, request.device, request.parameters)),
      result_(new_tensor(op_, shape_to_fill(request, shape_), request.dtype, device_)) {
  for (int axis = 0; axis < result_.ndim(); ++axis) {
    subscripts_ += fmt::format("{}i{}", axis == 0 ? "[" : ",", axis);
    ranges_ += fmt::format("{0}i{1} in axes(y, {1})", axis == 0 ? " (" : ", ", axis);
  }
  if (result_.ndim() > 0) {
    subscripts_ += ']';
    ranges_ += ')';
  }
  arguments_ = {{"y", result_}, {"key", request.key}};
}

std::string Sampler::position() const {
  std::string text = result_.ndim() > 0 ? "i0" : "0";
  for (int axis = 1; axis < result_.ndim(); ++axis) {
    text = fmt::format("({0} * size(y, {1}) + i{1})", text, axis);
  }
  return text;
}

std::string Sampler::parameter(std::string_view name, const Operand& value) {
  const auto* tensor = std::get_if<Tensor>(&value);
  const bool is_scalar = tensor == nullptr || tensor->ndim() == 0;
  arguments_.push_back({name, is_scalar ? value : tensor->broadcast_to(shape_)});
  return is_scalar ? std::string(name) : std::string(name) + subscripts_;
}

std::string Sampler::parameter(std::string_view name, const Operand& value, DType dtype) {
  const std::optional<double> number = number_in(value);
  return parameter(name, number ? to_operand(cast_number(*number, dtype))
                                : in_memory(std::get<Tensor>(value), dtype, device_));
}

std::string Sampler::define(std::string_view value) {
  std::string element = fmt::format("t{}{}", definitions_++, subscripts_);
  text_ += fmt::format("{} := {}{}\n", element, value, ranges_);
  return element;
}

Tensor Sampler::run(std::string_view value) {
  const Tensor result =
      run_op(op_, fmt::format("{}y{} = {}", text_, subscripts_, value), arguments_);
  return result.shape() == shape_ ? result : result.reshape(shape_);
}

}  // namespace ricci::random
