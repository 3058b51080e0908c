#include "ricci/nn/indexing.hpp"

#include <algorithm>
#include <array>

#include "api/op_formula.hpp"
#include "api/tensor_impl.hpp"
#include "core/axes.hpp"
#include "core/check.hpp"
#include "nn/arguments.hpp"
#include "ops/built_formula.hpp"
#include "ricci/ops.hpp"
#include "ricci/transforms.hpp"

namespace ricci {
namespace {

/// As in PyTorch, a tensor without axes counts as one of one element.
Tensor with_an_axis(const Tensor& tensor) {
  return tensor.ndim() == 0 ? tensor.reshape({1}) : tensor;
}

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
        axis_(resolve_axis(op, dim, input_.shape())) {
    require_same_device(op, {{"input", input}, {"index", index}});
    require_integer(op, {"index", index});
    require_covers({"input", input_}, axis_);
  }

  Tensor gather() const { return run("y[{all}] := input[{pointed}]", {}); }

  Tensor scatter_add(const Tensor& src) const {
    return run("y[{all}] := input[{all}]; y[{pointed}] += src[{within}]", checked_source(src));
  }

  /// Where all values are one, it does not matter which is last.
  Tensor fill_with(const Tensor& value) const {
    return run("y[{all}] := input[{all}]; (max) y[{pointed}] = src", value);
  }

  /// Each element finds the last position that points to it, and takes its value from there. That
  /// is a call of its own, so that the gradient does not search again.
  Tensor scatter(const Tensor& src) const {
    const Tensor source = checked_source(src);
    const DType position = index_.size(axis_) <= INT32_MAX ? DType::I32 : DType::I64;
    const Tensor last = full(input_.shape(), std::int64_t{-1}, position, input_.device());
    run("(max) last[{pointed}] = {along}", {}, last);
    const Subscripts all = indices_for(input_.ndim());
    Subscripts from;
    for (int axis = 0; axis < input_.ndim(); ++axis) {
      const bool covers = source.size(axis) >= input_.size(axis);
      from.push_back(axis == axis_ ? "pad(" + access("last", all) + ")"
                     : covers      ? all[axis] + "+0"
                                   : "pad(" + all[axis] + ")");
    }
    return run("y[{all}] := where(last[{all}] < 0, input[{all}], " + access("src", from) + ")",
               source, last);
  }

  Tensor scatter_reduce(const Tensor& src, std::string_view reducer, bool include_self) const {
    Tensor source = checked_source(src);
    // Only a gradient needs the old value among the others, to count it among their ties.
    const bool is_extreme = reducer == "max" || reducer == "min";
    if (include_self && is_extreme && !is_traced(input_) && !is_traced(source)) {
      const Tensor others = scatter_reduce(source, reducer, false);
      return reducer == "max" ? maximum(input_, others) : minimum(input_, others);
    }
    if (include_self) {
      // The old values go to their own places, ahead of the others.
      Tensor old = input_;
      for (int axis = 0; axis < old.ndim(); ++axis) {
        source = source.slice(axis, {.stop = index_.size(axis)});
        if (axis != axis_) old = old.slice(axis, {.stop = index_.size(axis)});
      }
      nn::require_among(op_, {"index", index_},
                        {old.size(axis_), "positions along that axis of input"});
      Shape line(old.ndim(), 1);
      line[axis_] = old.size(axis_);
      const Tensor own =
          arange(line[axis_], DType::I64, old.device()).reshape(line).broadcast_to(old.shape());
      return Indexing(op_, input_, axis_, concatenate({own, index_}, axis_))
          .scatter_reduce(concatenate({old, source}, axis_), reducer, false);
    }
    const bool rounds = reducer == "mean" && !is_inexact(source.dtype());
    return run(fmt::format("y[{{all}}] := input[{{all}}]; ({}) y[{{pointed}}] = src[{{within}}]{}",
                           reducer, rounds ? " |> i64(floor(_))" : ""),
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
    fail(
        "{0}: index has shape {1}, but {2} has shape {3}\n"
        "  index must have as many axes as {2}, and be no longer along any{4}",
        op_, format_dims(index_.shape()), argument.name, format_dims(shape),
        free_axis ? fmt::format(" but axis {}", *free_axis) : "");
  }

  Tensor checked_source(const Tensor& src) const {
    const Tensor source = with_an_axis(src);
    require_same_device(op_, {{"input", input_}, {"src", source}});
    require_covers({"src", index_.shape() == Shape{1} ? source : src}, {});
    if (source.dtype() != input_.dtype()) {
      fail("{0}: src has type {1}, but input has type {2}\n  convert it with src.astype({2})", op_,
           to_string(source.dtype()), to_string(input_.dtype()));
    }
    return source;
  }

  /// {pointed} is where an element of the index points. In it and in {within}, `+0` lets a tensor
  /// be longer than the index.
  std::string fill(std::string_view text) const {
    const Subscripts all = indices_for(input_.ndim());
    Subscripts within;
    for (const std::string& index : all) within.push_back(index + "+0");
    Subscripts pointed = within;
    pointed[axis_] = access("index", all);
    return fmt::format(fmt::runtime(text), fmt::arg("all", listed(all)),
                       fmt::arg("within", listed(within)), fmt::arg("pointed", listed(pointed)),
                       fmt::arg("along", all[axis_]));
  }

  Tensor run(std::string_view text, const Tensor& src, const Tensor& last = {}) const {
    const std::string what = fmt::format("positions along axis {} of input", axis_);
    return nn::run_with_subscripts(op_, {"index", index_}, {input_.size(axis_), what}, [&] {
      return BuiltFormula(
          op_, fill(text))({{"input", input_}, {"index", index_}, {"src", src}, {"last", last}});
    });
  }

  std::string_view op_;
  Tensor input_;
  Tensor index_;
  int axis_;
};

}  // namespace

Tensor gather(const Tensor& input, int dim, const Tensor& index) {
  return in_shape(Indexing("gather", input, dim, index).gather(), index.shape());
}

Tensor scatter(const Tensor& input, int dim, const Tensor& index, const Operand& src) {
  const Indexing indexing("scatter", input, dim, index);
  return in_shape(
      std::visit(
          [&]<typename T>(const T& value) {
            if constexpr (std::is_same_v<T, Tensor>) {
              if (!value.impl().is_number) return indexing.scatter(value);
              return indexing.fill_with(in_memory(value, input.dtype(), input.device()));
            } else {
              nn::require_fits("scatter", "src", value, input.dtype());
              return indexing.fill_with(full({}, value, input.dtype(), input.device()));
            }
          },
          src),
      input.shape());
}

Tensor scatter_add(const Tensor& input, int dim, const Tensor& index, const Tensor& src) {
  return in_shape(Indexing("scatter_add", input, dim, index).scatter_add(src), input.shape());
}

Tensor scatter_reduce(const Tensor& input, int dim, const Tensor& index, const Tensor& src,
                      std::string_view reduce, bool include_self) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 5> kReducers = {
      {{"sum", "+"}, {"prod", "*"}, {"mean", "mean"}, {"amax", "max"}, {"amin", "min"}}};
  const Indexing indexing("scatter_reduce", input, dim, index);
  if (reduce == "sum" && include_self) return in_shape(indexing.scatter_add(src), input.shape());
  for (const auto& [name, reducer] : kReducers) {
    if (name == reduce)
      return in_shape(indexing.scatter_reduce(src, reducer, include_self), input.shape());
  }
  fail("scatter_reduce: there is no reduction '{}'\n  they are sum, prod, mean, amax and amin",
       reduce);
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
  require_rank(op, {"input", input}, 0, kMaxRank - 1, "(...)");
  require_rank(op, {"weight", weight}, 2, 2, "(rows, width)");
  const std::int64_t rows = weight.size(0);
  if (padding_idx && (*padding_idx < -rows || *padding_idx >= rows)) {
    fail("{}: padding_idx is {}, but weight has {} rows", op, *padding_idx, rows);
  }
  if (weight.size(1) == 0) require_among(op, {"input", input}, {rows, "rows of weight"});
  return run_with_subscripts(op, {"input", input}, {rows, "rows of weight"}, [&] {
    if (!padding_idx) return plain({{"input", input}, {"weight", weight}});
    return padded(
        {{"input", input}, {"weight", weight}, {"padding", (*padding_idx + rows) % rows}});
  });
}

Tensor one_hot(const Tensor& tensor, std::int64_t num_classes) {
  constexpr std::string_view op = "one_hot";
  static constinit OpFormula formula(op, "y[..., c] := i64(tensor[...] == c) (c in 0:classes)");

  require_integer(op, {"tensor", tensor});
  require_rank(op, {"tensor", tensor}, 0, kMaxRank - 1, "(...)");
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
