// The keys that give a view are applied first. Tensors among them then index some of its axes:
//
//   x[:, rows, 2:, columns]      y[..., i0, i2] := view[i0, rows[...], i2, columns[...]]
#include "ricci/indexing.hpp"

#include <algorithm>

#include "api/grad/saved.hpp"
#include "api/grad/tape.hpp"
#include "api/op_formula.hpp"
#include "api/tensor_impl.hpp"
#include "core/axes.hpp"
#include "core/check.hpp"
#include "ops/built_formula.hpp"
#include "ops/checks.hpp"
#include "ops/pointwise.hpp"
#include "ricci/arrange.hpp"
#include "ricci/ops.hpp"

namespace ricci {
namespace {

constexpr std::string_view kOp = "index";

/// A position that is too far below 0 stays as it is, for the error to show. The `min` tells the
/// planner that the sum fits the position's own type.
std::string from_front(const std::string& position, std::string_view tensor, int axis) {
  return fmt::format("({0} < 0 && {0} >= -size({1}, {2}) ? min({0}, 0) + size({1}, {2}) : {0})",
                     position, tensor, axis);
}

int axes_taken_by(const Key& key) {
  if (const auto* tensor = std::get_if<Tensor>(&key))
    return tensor->dtype() == DType::Bool ? tensor->ndim() : 1;
  return std::holds_alternative<NewAxis>(key) || std::holds_alternative<Ellipsis>(key) ? 0 : 1;
}

class Indexing {
 public:
  Indexing(const Tensor& x, const std::vector<Key>& keys) {
    int left_over = x.ndim();
    for (const Key& key : keys) left_over -= axes_taken_by(key);
    std::vector<Selector> selectors;
    // The rank of the view so far, and how many runs of tensors and integers there are.
    int rank = 0;
    int runs = 0;
    bool is_in_run = false;
    for (const Key& key : keys) {
      const bool is_position = key.index() == 0 || std::holds_alternative<Tensor>(key);
      if (is_position && !is_in_run) place_ = ++runs == 1 ? rank : 0;
      is_in_run = is_position;
      std::visit(
          [&]<typename T>(const T& part) {
            if constexpr (std::is_same_v<T, Tensor>) {
              require_key(x, part);
              picks_.push_back({part, rank});
              const int axes = axes_taken_by(key);
              axes > 0 ? selectors.resize(selectors.size() + axes, Slice{})
                       : selectors.push_back(NewAxis{});
              rank += std::max(axes, 1);
            } else {
              selectors.emplace_back(part);
              rank += std::is_same_v<T, Ellipsis> ? left_over : is_position ? 0 : 1;
            }
          },
          key);
    }
    view_ = x.index(selectors);
    for (Pick& pick : picks_) {
      if (pick.key.dtype() == DType::Bool) fit_mask(pick);
    }
  }

  Tensor take() {
    if (picks_.empty()) return view_;
    resolve();
    return run(fmt::format("{} := {}", access("y", result_at("...")), access("x", view_at("..."))));
  }

  void write(const Tensor& value, bool adds) {
    if (picks_.empty()) return adds ? add_in_place(view_, value) : view_.copy_from(value);
    if (tape::any_records()) tape::keep_old_values(view_);
    const std::string_view sign = adds ? "+=" : "=";
    if (picks_.size() == 1 && picks_[0].key.dtype() == DType::Bool && write_where(value, sign))
      return;
    const bool may_collide =
        std::ranges::any_of(picks_,
                            [](const Pick& pick) {
                              return pick.key.dtype() != DType::Bool && pick.key.size() > 1;
                            }) ||
        picks_.size() > 1;
    resolve();
    Shape flat = result_shape({picks_[0].key.size()});
    const Tensor values = spread(value, result_shape(picks_[0].key.shape())).reshape(flat);
    for (Pick& pick : picks_) pick.key = flatten(pick.key);
    const std::string write =
        fmt::format("{} {} {}", access("x", view_at("n")), sign, access("value", result_at("n")));
    // The CPU takes the last for nothing, and then need not add up. A gradient has to search for
    // it.
    const bool picks_last = may_collide || (view_.device() == Device() && !tape::any_records());
    run(!adds && picks_last ? for_last_only(write) : write, values);
  }

 private:
  /// A tensor, and the first axis of the view that it indexes.
  struct Pick {
    Tensor key;
    int axis = 0;
  };

  static void require_key(const Tensor& x, const Tensor& key) {
    require_same_device(kOp, {{"x", x}, {"key", key}});
    if (!is_inexact(key.dtype())) return;
    fail("{}: a key must hold integers or bools, but its type is {}\n  convert it with astype(i64)",
         kOp, to_string(key.dtype()));
  }

  void fit_mask(Pick& pick) const {
    if (pick.key.ndim() == 0) pick.key = pick.key.reshape({1});
    const auto first = view_.shape().begin() + pick.axis;
    const Shape covered(first, first + pick.key.ndim());
    for (int axis = 0; axis < pick.key.ndim(); ++axis) {
      if (pick.key.size(axis) == covered[axis] || pick.key.size(axis) == 0) continue;
      fail("{}: the mask has shape {}, but the axes that it stands for have {}", kOp,
           format_dims(pick.key.shape()), format_dims(covered));
    }
  }

  /// Leaves a tensor of integers for each axis, all of one shape.
  void resolve() {
    Tensors keys;
    std::vector<int> axes;
    for (const auto& [key, axis] : picks_) {
      int next = axis;
      for (const Tensor& each :
           key.dtype() == DType::Bool ? unbind(nonzero(key), 1) : Tensors{key}) {
        keys.push_back(each);
        axes.push_back(next++);
      }
    }
    keys = broadcast_tensors(keys);
    picks_.clear();
    for (std::size_t n = 0; n < keys.size(); ++n) picks_.push_back({keys[n], axes[n]});
  }

  bool is_picked(int axis) const {
    return std::ranges::any_of(picks_, [&](const Pick& pick) {
      const int count = pick.key.dtype() == DType::Bool ? pick.key.ndim() : 1;
      return pick.axis <= axis && axis < pick.axis + count;
    });
  }

  /// The items of the view's other axes, with `inserted` in the place of the picked ones.
  template <typename List>
  List around(const List& all, const List& inserted) const {
    List kept;
    for (int axis = 0; axis < view_.ndim(); ++axis) {
      if (!is_picked(axis)) kept.push_back(all[axis]);
    }
    kept.insert(kept.begin() + place_, inserted.begin(), inserted.end());
    return kept;
  }

  Shape result_shape(const Shape& of_keys) const { return around(view_.shape(), of_keys); }
  Subscripts result_at(const std::string& own) const {
    return around(indices_for(view_.ndim()), {own});
  }

  Subscripts view_at(std::string_view own) const {
    Subscripts all = indices_for(view_.ndim());
    for (const auto& [key, axis] : picks_)
      all[axis] = from_front(fmt::format("key{}[{}]", axis, own), "x", axis);
    return all;
  }

  /// As in NumPy, it may have further leading axes of size 1.
  static Tensor spread(Tensor value, const Shape& shape) {
    const Shape given = value.shape();
    while (value.ndim() > std::ssize(shape) && value.size(0) == 1) value = value.squeeze(0);
    if (broadcast_shape(value.shape(), shape) == shape) return value.broadcast_to(shape);
    fail("{}: the values have shape {}, which does not broadcast to the {} of their places", kOp,
         format_dims(given), format_dims(shape));
  }

  /// Where all places under a mask get the same, they need not be counted.
  bool write_where(const Tensor& value, std::string_view sign) const {
    const auto& [mask, axis] = picks_[0];
    const Shape shape = result_shape({1});
    const int own = place_ - static_cast<int>(shape.size());
    if (mask.size() == 0 || (value.ndim() >= -own && value.size(own) != 1)) return false;
    const Subscripts all = indices_for(view_.ndim());
    run(fmt::format("{} {} {} if {}", access("x", all), sign, access("value", result_at("0")),
                    access(fmt::format("key{}", axis),
                           {all.begin() + axis, all.begin() + axis + mask.ndim()})),
        spread(value, shape));
    return true;
  }

  std::string for_last_only(const std::string& write) const {
    const Subscripts all = view_at("n");
    Subscripts cells;
    Subscripts ranges;
    Subscripts pointed;
    for (const auto& [key, axis] : picks_) {
      cells.push_back(ops::index_name(axis));
      ranges.push_back(fmt::format("{} in axes(x, {})", cells.back(), axis));
      pointed.push_back(all[axis]);
    }
    return fmt::format("{} := {}(-1) ({}); (max) {} = n; {} if {} == n", access("places", cells),
                       picks_[0].key.size() <= INT32_MAX ? "i32" : "i64", listed(ranges),
                       access("places", pointed), write, access("places", pointed));
  }

  Tensor run(const std::string& text, const Tensor& value = {}) const {
    std::vector<std::string> names;
    names.reserve(picks_.size());
    std::vector<Argument> arguments = {{"x", view_}, {"value", value}};
    for (const auto& [key, axis] : picks_)
      arguments.push_back({names.emplace_back(fmt::format("key{}", axis)), key});
    return BuiltFormula(kOp, text).run(arguments).front();
  }

  Tensor view_;
  std::vector<Pick> picks_;
  /// Where the keys' axes go among the others. If the keys are not all neighbours, they go first.
  int place_ = 0;
};

/// A number passes the checks of `fill`.
Tensor as_element_of(const Tensor& x, const Operand& value) {
  return std::visit(
      [&]<typename T>(const T& given) {
        if constexpr (std::is_same_v<T, Tensor>) {
          return given.impl().is_number ? ops::as_tensor(value, ops::common_type(x, value), x)
                                        : given;
        } else {
          Tensor one = empty({}, x.dtype(), x.device());
          one.fill(given);
          return one;
        }
      },
      value);
}

}  // namespace

Tensor take_at(const Tensor& x, const std::vector<Key>& keys) { return Indexing(x, keys).take(); }

void put_at(const Tensor& x, const std::vector<Key>& keys, const Operand& value) {
  Indexing(x, keys).write(as_element_of(x, value), false);
}

void add_at(const Tensor& x, const std::vector<Key>& keys, const Operand& value) {
  Indexing(x, keys).write(as_element_of(x, value), true);
}

Tensor take(const Tensor& x, const Tensor& indices, std::optional<int> axis) {
  if (!axis) return take(flatten(x), indices, 0);
  if (indices.size() > 0) require_integer("take", {"indices", indices});
  std::vector<Key> keys(resolve_axis("take", *axis, x.shape()), Slice{});
  keys.emplace_back(indices.size() > 0 ? indices : indices.astype(DType::I64));
  return take_at(x, keys);
}

Tensor take_along_axis(const Tensor& x, const Tensor& indices, int axis) {
  constexpr std::string_view op = "take_along_axis";
  require_same_device(op, {{"x", x}, {"indices", indices}});
  require_integer(op, {"indices", indices});
  axis = resolve_axis(op, axis, x.shape());
  Shape own = x.shape();
  if (indices.ndim() == x.ndim()) own[axis] = indices.size(axis);
  const std::optional<Shape> shape = broadcast_shape(own, indices.shape());
  if (!shape || indices.ndim() != x.ndim()) {
    fail(
        "{}: indices has shape {}, but x has shape {}\n  they need as many axes, and all but axis "
        "{} must broadcast",
        op, format_dims(indices.shape()), format_dims(x.shape()), axis);
  }
  own = *shape;
  own[axis] = x.size(axis);
  const Subscripts all = indices_for(x.ndim());
  Subscripts from = all;
  from[axis] = from_front(access("indices", all), "x", axis);
  return run_op(op, access("y", all) + " := " + access("x", from),
                {{"x", x.broadcast_to(own)}, {"indices", indices.broadcast_to(*shape)}});
}

Tensor masked_fill(const Tensor& x, const Tensor& mask, const Operand& value) {
  if (mask.dtype() != DType::Bool)
    fail("masked_fill: mask must hold bools, but its type is {}", to_string(mask.dtype()));
  const bool is_exact = is_inexact(x.dtype()) && ops::is_weak(value);
  return where(mask, is_exact ? value : ops::as_tensor(value, x.dtype(), x), x);
}

}  // namespace ricci
