#include "api/grad/views.hpp"

#include <fmt/format.h>

#include <fmt/ranges.h>
#include <utility>

#include "api/grad/trace.hpp"
#include "api/op_formula.hpp"

namespace ricci::tape {
namespace {

/// A longer chain would take as many frames of the stack to end.
constexpr int kMostViewsOfViews = 256;

void record_view(const Tensor& base, const Tensor& view, TensorMap take, TensorMap transpose,
                 std::optional<Selection> selection = {}) {
  record({&base, 1}, view,
         {"the tensor of a view",
          [transpose = std::move(transpose)](const Tensor& g, int) { return transpose(g); },
          std::move(selection)});
  view.impl().settled_at = base.impl().settled_at;
  const int depth = base.impl().derivation ? base.impl().derivation->depth + 1 : 0;
  if (depth < kMostViewsOfViews && is_inexact(base.dtype()))
    view.impl().derivation = std::make_shared<Derivation>(Derivation{base, std::move(take), depth});
}

std::vector<std::string> index_names(int rank) {
  std::vector<std::string> names;
  for (int axis = 0; axis < rank; ++axis) names.push_back(fmt::format("i{}", axis));
  return names;
}

}  // namespace

void record_rearrangement(const Tensor& base, const Tensor& view, TensorMap take, TensorMap undo) {
  record_view(base, view, std::move(take), std::move(undo));
}

void record_reshape(const Tensor& base, const Tensor& view) {
  const auto into = [](const Tensor& model) {
    return [shape = model.shape()](const Tensor& x) { return x.reshape(shape); };
  };
  record_view(base, view, into(view), into(base));
}

void record_selection(const Tensor& base, const Tensor& view, TensorMap take) {
  if (view.size() == 0 && base.size() == 0) return record_reshape(base, view);
  const Selection selection = {base.shape(), take};
  record_view(base, view, std::move(take), nullptr, selection);
}

void record_broadcast(const Tensor& base, const Tensor& view) {
  const auto take = [shape = view.shape()](const Tensor& x) { return x.broadcast_to(shape); };
  record_view(base, view, take, [shape = base.shape()](const Tensor& g) {
    const std::vector<std::string> all = index_names(g.ndim());
    std::vector<std::string> kept(all.end() - std::ssize(shape), all.end());
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      if (shape[axis] == 1) kept[axis] = "_";
    }
    const std::string text =
        fmt::format("sum[{}] := g[{}]", fmt::join(kept, ","), fmt::join(all, ","));
    return run_op("grad", text, {{"g", g}});
  });
}

void record_windows(const Tensor& base, const Tensor& view, int axis, std::int64_t step) {
  const auto take = [=, size = view.size(-1)](const Tensor& x) {
    return x.windows(axis, size, step);
  };
  record_view(base, view, take, [shape = base.shape(), axis, step](const Tensor& g) {
    const std::vector<std::string> all = index_names(g.ndim());
    std::vector<std::string> places(all.begin(), all.end() - 1);
    places[axis] = fmt::format("step*{} + {}", all[axis], all.back());
    const std::string text =
        fmt::format("sum[{}] += g[{}]", fmt::join(places, ","), fmt::join(all, ","));
    const Tensor sum = zeros_as(g, shape);
    // With one window, the step may be any number at all.
    const std::int64_t taken = g.size(axis) > 1 ? step : 1;
    return g.size() == 0 ? sum : run_op("grad", text, {{"sum", sum}, {"g", g}, {"step", taken}});
  });
}

}  // namespace ricci::tape
