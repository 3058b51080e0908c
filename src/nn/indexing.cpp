#include "ricci/nn/indexing.hpp"

#include <algorithm>
#include <array>

#include "api/grad/custom.hpp"
#include "api/op_formula.hpp"
#include "api/tensor_impl.hpp"
#include "core/axes.hpp"
#include "core/check.hpp"
#include "nn/arguments.hpp"
#include "ops/built_formula.hpp"
#include "ricci/arrange.hpp"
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
    return run(is_complex(value.dtype())
                   ? "{number}; y[{all}] := input[{all}]; y[{pointed}] = src if {wins}"
                   : "y[{all}] := input[{all}]; (max) y[{pointed}] = src",
               value);
  }

  /// The gradient is spelt out, since a derived one takes several more passes over the input.
  Tensor scatter(const Tensor& src) const {
    const auto plain = [op = op_, axis = axis_](const Tensors& in) -> Tensors {
      return {Indexing(op, in[0], axis, in[2])
                  .run("{number}; y[{all}] := input[{all}]; y[{pointed}] = src[{within}] if {wins}",
                       in[1])};
    };
    const Tensors inputs = {input_, checked_source(src), index_};
    if (!is_traced(inputs[0]) && !is_traced(inputs[1])) return plain(inputs)[0];
    std::vector<PadWidth> unused;
    for (int axis = 0; axis < index_.ndim(); ++axis)
      unused.push_back({0, inputs[1].size(axis) - index_.size(axis)});
    const auto forward = [&](const Tensors& in) { return OutputsAndResiduals{plain(in), {in[2]}}; };
    const auto backward = [op = op_, axis = axis_, unused](const Tensors& saved,
                                                           const Tensors& cotangents) -> Tensors {
      const Tensor& dy = cotangents[0];
      const Indexing back(op, dy, axis, saved[0]);
      return {back.fill_with(zeros({}, dy.dtype(), dy.device())),
              pad(back.run("{number}; y[{all}] := where({wins}, input[{pointed}], 0)", {}), unused),
              {}};
    };
    return tape::call_with_rule(plain, forward, backward, inputs)[0];
  }

  Tensor scatter_reduce(const Tensor& src, std::string_view reducer, bool include_self) const {
    Tensor source = checked_source(src);
    if (include_self) {
      if (const std::optional<Tensor> result = combine_with_old(source, reducer)) return *result;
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
      const Tensor index = without_repeats(index_);
      Shape shape = index.shape();
      shape[axis_] = line[axis_];
      const Tensor own =
          arange(line[axis_], DType::I64, old.device()).reshape(line).broadcast_to(shape);
      source = concatenate({old, source}, axis_);
      return Indexing(op_, input_, axis_,
                      concatenate({own, index}, axis_).broadcast_to(source.shape()))
          .scatter_reduce(source, reducer, false);
    }
    const bool rounds = reducer == "mean" && !is_inexact(source.dtype());
    return run(fmt::format("y[{{all}}] := input[{{all}}]; ({}) y[{{pointed}}] = src[{{within}}]{}",
                           reducer, rounds ? " |> i64(floor(_))" : ""),
               source);
  }

 private:
  /// Keeps one position of each other axis along which the tensor is broadcast.
  Tensor without_repeats(Tensor tensor) const {
    for (int axis = 0; axis < tensor.ndim(); ++axis) {
      if (axis != axis_ && tensor.strides()[axis] == 0 && tensor.size(axis) == input_.size(axis))
        tensor = tensor.slice(axis, {.stop = 1});
    }
    return tensor;
  }

  /// Reduces the source alone and then takes in the old values, where that gives the same.
  std::optional<Tensor> combine_with_old(const Tensor& source, std::string_view reducer) const {
    if (reducer == "max" || reducer == "min") {
      // A gradient counts the old value among the ties.
      if (is_traced(input_) || is_traced(source)) return {};
      const Tensor others = scatter_reduce(source, reducer, false);
      return reducer == "max" ? maximum(input_, others) : minimum(input_, others);
    }
    if (reducer != "mean" || !is_float(input_.dtype())) return {};
    const auto add = [&](const Tensor& old, const Tensor& index, const Tensor& terms) {
      return Indexing(op_, old, axis_, index).scatter_add(terms);
    };
    const Tensor index = without_repeats(index_);
    Shape cells = input_.shape();
    for (int axis = 0; axis < index.ndim(); ++axis)
      cells[axis] = index.size(axis) == index_.size(axis) ? cells[axis] : 1;
    const Tensor one = ones({}, DType::I64, index.device());
    const DType wide = working_type(input_.dtype());
    return BuiltFormula(op_, "y[...] := " + cast(input_.dtype(), "total[...] / count[...]"))(
        {{"total", add(input_.astype(wide), index_, source.astype(wide))},
         {"count", add(one.broadcast_to(cells), index, one.broadcast_to(index.shape()))
                       .broadcast_to(input_.shape())}});
  }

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
  /// be longer than the index. After {number}, {wins} holds for the last that points to a place.
  std::string fill(std::string_view text) const {
    const Subscripts all = indices_for(input_.ndim());
    Subscripts within;
    Subscripts ranges;
    for (const std::string& index : all) {
      ranges.push_back(fmt::format("{} in axes(input, {})", index, within.size()));
      within.push_back(index + "+0");
    }
    Subscripts pointed = within;
    pointed[axis_] = access("index", all);
    const std::string last = access("last", pointed);
    const std::string number = fmt::format("{} := {}(-1) ({}); (max) {} = {}", access("last", all),
                                           index_.size(axis_) <= INT32_MAX ? "i32" : "i64",
                                           listed(ranges), last, all[axis_]);
    return fmt::format(fmt::runtime(text), fmt::arg("all", listed(all)),
                       fmt::arg("within", listed(within)), fmt::arg("pointed", listed(pointed)),
                       fmt::arg("number", number), fmt::arg("wins", last + " == " + all[axis_]));
  }

  Tensor run(std::string_view text, const Tensor& src) const {
    const std::string what = fmt::format("positions along axis {} of input", axis_);
    return nn::run_with_subscripts(op_, {"index", index_}, {input_.size(axis_), what}, [&] {
      return BuiltFormula(op_, fill(text))({{"input", input_}, {"index", index_}, {"src", src}});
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
