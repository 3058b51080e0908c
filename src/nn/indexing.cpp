#include "ricci/nn/indexing.hpp"

#include <algorithm>

#include "api/op_formula.hpp"
#include "core/axes.hpp"
#include "core/check.hpp"
#include "nn/arguments.hpp"
#include "nn/built_formula.hpp"
#include "ricci/ops.hpp"

namespace ricci {
namespace {

using nn::access;
using nn::Named;
using nn::Subscripts;

/// As in PyTorch, a tensor without axes counts as one of one element.
Tensor with_an_axis(const Tensor& tensor) { return tensor.ndim() == 0 ? tensor.reshape({1}) : tensor; }

Tensor in_shape(const Tensor& tensor, const Shape& shape) {
  return tensor.shape() == shape ? tensor : tensor.reshape(shape);
}

/// An index, and the tensor along one of whose axes it points.
class Indexing {
 public:
  Indexing(std::string_view op, const Tensor& input, int dim, const Tensor& index)
      : op_(op),
        input_(with_an_axis(input)),
        index_(with_an_axis(index)),
        axis_(resolve_axis(op, dim, input_.shape())),
        all_(nn::indices_for(input_.ndim())) {
    nn::require_same_device(op, {{"input", input}, {"index", index}});
    nn::require_integer(op, {"index", index});
    require_covers({"input", input_}, axis_);
  }

  Tensor gather() const {
    return run(fmt::format("{} := {}", access("y", all_), access("input", pointed())), {});
  }

  Tensor scatter_add(const Tensor& src) const {
    return run(fmt::format("{0} := {1}; {2} += {3}", access("y", all_), access("input", all_),
                           access("y", pointed()), access("src", wrapped("{}+0"))),
               checked_source(src));
  }

  /// Each element finds the last position that points to it, and takes its value from there.
  Tensor scatter(const Tensor& src) const {
    const Tensor source = checked_source(src);
    if (index_.size() == 0) return input_.copy().with_origin(Shape(input_.ndim(), 0));
    const std::string last = access("last", all_);
    Subscripts found = wrapped("clamp({})");
    found[axis_] = fmt::format("clamp({})", last);
    std::string ranges;
    for (int axis = 0; axis < input_.ndim(); ++axis) {
      ranges += fmt::format("{}{} in axes(input, {})", axis > 0 ? ", " : "", all_[axis], axis);
    }
    return run(fmt::format("{0} := -1 ({1}); (max) {2} = {3}; {4} := where({0} < 0, {5}, {6})", last,
                           ranges, access("last", pointed()), all_[axis_], access("y", all_),
                           access("input", all_), access("src", found)),
               source);
  }

 private:
  /// Refuses a tensor that is shorter than the index, other than along `free_axis`.
  void require_covers(Named argument, std::optional<int> free_axis) const {
    const Shape& shape = argument.tensor->shape();
    bool covers = std::ssize(shape) == index_.ndim();
    for (int axis = 0; covers && axis < index_.ndim(); ++axis) {
      covers = axis == free_axis || index_.size(axis) <= shape[axis];
    }
    if (covers) return;
    fail("{0}: index has shape {1}, but {2} has shape {3}\n"
         "  index must have as many axes as {2}, and be no longer along any{4}",
         op_, format_dims(index_.shape()), argument.name, format_dims(shape),
         free_axis ? fmt::format(" but axis {}", *free_axis) : "");
  }

  Tensor checked_source(const Tensor& src) const {
    const Tensor source = with_an_axis(src);
    nn::require_same_device(op_, {{"input", input_}, {"src", source}});
    require_covers({"src", source}, {});
    if (source.dtype() != input_.dtype()) {
      fail("{0}: src has type {1}, but input has type {2}\n  convert it with src.astype({2})", op_,
           to_string(source.dtype()), to_string(input_.dtype()));
    }
    return source;
  }

  Subscripts wrapped(std::string_view pattern) const {
    Subscripts subscripts;
    for (const std::string& index : all_) subscripts.push_back(fmt::format(fmt::runtime(pattern), index));
    return subscripts;
  }

  /// Where an element of the index points. `+0` lets the other axes be longer than the index.
  Subscripts pointed() const {
    Subscripts subscripts = wrapped("{}+0");
    subscripts[axis_] = access("index", all_);
    return subscripts;
  }

  Tensor run(const std::string& text, const Tensor& src) const {
    const std::string what = fmt::format("positions along axis {} of input", axis_);
    return nn::run_with_subscripts(op_, {"index", index_}, {input_.size(axis_), what}, [&] {
      return nn::BuiltFormula(op_, text)({{"input", input_}, {"index", index_}, {"src", src}});
    });
  }

  std::string_view op_;
  Tensor input_;
  Tensor index_;
  int axis_;
  Subscripts all_;
};

Tensor source_of(const Operand& src, const Tensor& input, const Tensor& index) {
  return std::visit(
      [&]<typename T>(const T& value) {
        if constexpr (std::is_same_v<T, Tensor>) {
          return value;
        } else {
          return full({}, value, input.dtype(), input.device()).broadcast_to(index.shape());
        }
      },
      src);
}

}  // namespace

Tensor gather(const Tensor& input, int dim, const Tensor& index) {
  return in_shape(Indexing("gather", input, dim, index).gather(), index.shape());
}

Tensor scatter(const Tensor& input, int dim, const Tensor& index, const Operand& src) {
  const Indexing indexing("scatter", input, dim, index);
  return in_shape(indexing.scatter(source_of(src, input, index)), input.shape());
}

Tensor scatter_add(const Tensor& input, int dim, const Tensor& index, const Tensor& src) {
  return in_shape(Indexing("scatter_add", input, dim, index).scatter_add(src), input.shape());
}

namespace nn::functional {

Tensor embedding(const Tensor& input, const Tensor& weight,
                 std::optional<std::int64_t> padding_idx) {
  constexpr std::string_view op = "embedding";
  static constinit OpFormula plain(op, "y[..., d] := weight[input[...], d]");
  static constinit OpFormula padded(op, R"(
    y[..., d] := where(input[...] == padding, stop_gradient(weight[input[...], d]),
                       weight[input[...], d]))");

  require_same_device(op, {{"input", input}, {"weight", weight}});
  require_integer(op, {"input", input});
  require_rank(op, {"weight", weight}, 2, 2, "(rows, width)");
  const std::int64_t rows = weight.size(0);
  if (padding_idx && (*padding_idx < -rows || *padding_idx >= rows)) {
    fail("{}: padding_idx is {}, but weight has {} rows", op, *padding_idx, rows);
  }
  return run_with_subscripts(op, {"input", input}, {rows, "rows of weight"}, [&] {
    if (!padding_idx) return plain({{"input", input}, {"weight", weight}});
    return padded({{"input", input}, {"weight", weight}, {"padding", (*padding_idx + rows) % rows}});
  });
}

Tensor one_hot(const Tensor& tensor, std::int64_t num_classes) {
  constexpr std::string_view op = "one_hot";
  static constinit OpFormula formula(op, "y[..., c] := i64(tensor[...] == c) (c in 0:classes)");

  require_integer(op, {"tensor", tensor});
  require_at_least(op, "num_classes", num_classes, -1);
  if (num_classes == -1) {
    if (tensor.size() == 0) fail("{}: tensor is empty, so pass num_classes", op);
    const auto greatest = max(tensor).item<std::int64_t>();
    num_classes = std::clamp<std::int64_t>(greatest, -1, INT64_MAX - 1) + 1;
  }
  require_among(op, {"tensor", tensor}, {num_classes, "classes"});
  return formula({{"tensor", tensor}, {"classes", num_classes}});
}

}  // namespace nn::functional
}  // namespace ricci
