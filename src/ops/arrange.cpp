#include "ricci/arrange.hpp"

#include <algorithm>

#include "api/jit/recorder.hpp"
#include "api/tensor_impl.hpp"
#include "api/transfer.hpp"
#include "core/axes.hpp"
#include "core/check.hpp"
#include "core/views.hpp"
#include "ops/built_formula.hpp"
#include "ops/checks.hpp"
#include "ops/pointwise.hpp"
#include "ricci/indexing.hpp"
#include "ricci/ops.hpp"
#include "ricci/scans.hpp"

namespace ricci {
namespace {

std::int64_t times(std::string_view op, std::int64_t a, std::int64_t b) {
  if (__builtin_mul_overflow(a, b, &a)) fail("{}: the result's size overflows 64 bits", op);
  return a;
}

/// Makes each axis `counts` times as long, with the copies around or within it.
Tensor repeated(std::string_view op, const Tensor& x, const Shape& counts, bool is_within) {
  Shape unit;
  Shape spread;
  Shape result = x.shape();
  for (int axis = 0; axis < x.ndim(); ++axis) {
    require_at_least(op, "a count", counts[axis], 0);
    result[axis] = times(op, result[axis], counts[axis]);
    for (const bool is_copy : {!is_within, is_within}) {
      const std::int64_t size = is_copy ? counts[axis] : x.size(axis);
      if (size == 1) continue;
      unit.push_back(is_copy ? 1 : size);
      spread.push_back(size);
    }
  }
  return x.reshape(unit).broadcast_to(spread).copy().reshape(result);
}

Tensor triangle(std::string_view op, std::string_view test, const Tensor& x, std::int64_t k) {
  require_rank(op, {"x", x}, 2, kMaxRank, "(..., rows, columns)");
  return BuiltFormula(op, fmt::format("y[..., i, j] := j - i {} k ? x[..., i, j] : false", test))(
      {{"x", x}, {"k", std::clamp(k, -x.size(-2), x.size(-1))}});
}

/// In this form a roll fuses with its neighbours.
Tensor rolled_by_formula(const Tensor& x, const Shape& moves) {
  const Subscripts positions = indices_for(x.ndim());
  Subscripts sources = positions;
  Subscripts ranges;
  std::vector<std::string> names(x.ndim());
  std::vector<Argument> arguments = {{"x", x}};
  for (int axis = 0; axis < x.ndim(); ++axis) {
    if (moves[axis] == 0) continue;
    names[axis] = fmt::format("move{}", axis);
    arguments.push_back({names[axis], moves[axis]});
    sources[axis] = fmt::format("mod({} - {})", positions[axis], names[axis]);
    ranges.push_back(fmt::format("{} in 0:size(x, {})", positions[axis], axis));
  }
  const std::string text =
      fmt::format("{} := {} ({})", access("y", positions), access("x", sources), listed(ranges));
  return BuiltFormula("roll", text).run(arguments).front();
}

}  // namespace

bool reshapes_in_place(const Tensor& x, const Shape& shape) {
  const Layout& layout = x.impl().layout;
  return views::reshape(layout, views::resolve_reshape(layout, shape)).has_value();
}

Tensor flatten(const Tensor& x, int first, int last) {
  Shape shape = x.ndim() > 0 ? x.shape() : Shape{1};
  const auto begin = shape.begin() + resolve_axis("flatten", first, shape);
  const auto end = shape.begin() + resolve_axis("flatten", last, shape) + 1;
  if (begin >= end) fail("flatten: the first axis, {}, comes after the last, {}", first, last);
  for (auto each = begin + 1; each != end; ++each) *begin = times("flatten", *begin, *each);
  shape.erase(begin + 1, end);
  return x.reshape(shape);
}

Tensor unflatten(const Tensor& x, int axis, const Shape& sizes) {
  axis = resolve_axis("unflatten", axis, x.shape());
  Shape parts = sizes;
  std::int64_t known = 1;
  for (const std::int64_t size : sizes) known = times("unflatten", known, size == -1 ? 1 : size);
  if (const auto open = std::ranges::find(parts, -1); open != parts.end() && known > 0)
    known *= * open = x.size(axis) / known;
  if (known != x.size(axis) || std::ranges::any_of(parts, [](auto size) { return size < 0; })) {
    fail("unflatten: the sizes {} do not make up axis {} of shape {}", format_dims(sizes), axis,
         format_dims(x.shape()));
  }
  Shape shape = x.shape();
  shape.insert(shape.erase(shape.begin() + axis), parts.begin(), parts.end());
  return x.reshape(shape);
}

Tensor moveaxis(const Tensor& x, const std::vector<int>& source,
                const std::vector<int>& destination) {
  if (source.size() != destination.size()) {
    fail("moveaxis: there are {} axes to move, but {} places", source.size(), destination.size());
  }
  const AxisSet moved = resolve_axes("moveaxis", source, x.shape());
  const AxisSet taken = resolve_axes("moveaxis", destination, x.shape());
  std::vector<int> order(x.ndim());
  for (std::size_t n = 0; n < source.size(); ++n)
    order[resolve_axis("moveaxis", destination[n], x.shape())] = source[n];
  int next = 0;
  for (int place = 0; place < x.ndim(); ++place) {
    if (taken[place]) continue;
    while (moved[next]) ++next;
    order[place] = next++;
  }
  return x.permute(order);
}

Shape broadcast_shapes(const std::vector<Shape>& shapes) {
  Shape all;
  for (const Shape& shape : shapes) {
    require_valid_shape("broadcast", shape);
    const std::optional<Shape> met = broadcast_shape(all, shape);
    if (!met) {
      fail(
          "shapes {} and {} do not broadcast\n  counting from the last axis, sizes must be equal, "
          "or 1",
          format_dims(all), format_dims(shape));
    }
    all = *met;
  }
  return all;
}

Tensors broadcast_tensors(const Tensors& tensors) {
  std::vector<Shape> shapes;
  for (const Tensor& tensor : tensors) shapes.push_back(tensor.shape());
  const Shape shape = broadcast_shapes(shapes);
  Tensors views;
  for (const Tensor& tensor : tensors) views.push_back(tensor.broadcast_to(shape));
  return views;
}

Tensors meshgrid(const Tensors& vectors, std::string_view indexing) {
  if (indexing != "ij" && indexing != "xy")
    fail(R"(meshgrid: indexing must be "ij" or "xy", but is "{}")", indexing);
  Tensors lines;
  for (std::size_t n = 0; n < vectors.size(); ++n) {
    require_rank("meshgrid", {"each tensor", vectors[n]}, 0, 1, "(length)");
    Shape shape(vectors.size(), 1);
    shape[indexing == "xy" && n < 2 && vectors.size() > 1 ? 1 - n : n] = vectors[n].size();
    lines.push_back(vectors[n].reshape(shape));
  }
  return broadcast_tensors(lines);
}

Tensor roll(const Tensor& x, const Shape& shifts, const Axes& axes) {
  if (!axes.listed()) {
    if (shifts.size() != 1) fail("roll: there are {} shifts, but no axes for them", shifts.size());
    return roll(x.reshape({x.size()}), shifts, 0).reshape(x.shape());
  }
  const std::vector<int>& listed = *axes.listed();
  if (shifts.size() != 1 && shifts.size() != listed.size())
    fail("roll: there are {} shifts for {} axes", shifts.size(), listed.size());
  Shape moves(x.ndim());
  for (std::size_t n = 0; n < listed.size(); ++n) {
    const int axis = resolve_axis("roll", listed[n], x.shape());
    const std::int64_t size = std::max<std::int64_t>(x.size(axis), 1);
    const std::int64_t move =
        (moves[axis] + shifts[shifts.size() > 1 ? n : 0] % size + 2 * size) % size;
    // The shorter way round leaves more elements that do not wrap.
    moves[axis] = 2 * move > size ? move - size : move;
  }
  if (x.size() == 0 || std::ranges::count(moves, 0) == x.ndim()) return x.copy();
  // On its own, or with rows too short for vectors, two plain copies are quicker.
  constexpr std::int64_t kShortRow = 16;
  constexpr std::int64_t kLongRow = 256;
  const bool interleaves = x.ndim() > 1 && x.size(-1) <= 3 && x.size(-2) >= kLongRow;
  if (capture::is_tracing() && (x.size(-1) >= kShortRow || (interleaves && moves.back() == 0)))
    return rolled_by_formula(x, moves);
  Tensor y = x;
  for (int axis = 0; axis < x.ndim(); ++axis) {
    const std::int64_t cut = -moves[axis];
    if (cut != 0)
      y = concatenate({y.slice(axis, {.start = cut}), y.slice(axis, {.stop = cut})}, axis);
  }
  return y;
}

Tensor tile(const Tensor& x, const Shape& counts) {
  const std::size_t rank = std::max(counts.size(), x.shape().size());
  const auto widened = [&](Shape shape) {
    shape.insert(shape.begin(), rank - shape.size(), 1);
    return shape;
  };
  return repeated("tile", x.reshape(widened(x.shape())), widened(counts), false);
}

Tensor repeat_interleave(const Tensor& x, const Operand& counts, std::optional<int> axis,
                         std::optional<std::int64_t> total) {
  constexpr std::string_view op = "repeat";
  if (!axis) return repeat_interleave(flatten(x), counts, 0, total);
  const int along = resolve_axis(op, *axis, x.shape());
  if (const auto* count = std::get_if<std::int64_t>(&counts)) {
    Shape all(x.ndim(), 1);
    all[along] = *count;
    return repeated(op, x, all, true);
  }
  const Tensor* given = ops::tensor_in(counts);
  if (given == nullptr || (!is_integer(given->dtype()) && given->size() > 0))
    fail("{}: the counts must be integers", op);
  if (given->ndim() > 1 || (given->size() != 1 && given->size() != x.size(along))) {
    fail("{}: the counts have shape {}, but there are {} positions to repeat", op,
         format_dims(given->shape()), x.size(along));
  }
  const Tensor each = given->astype(DType::I64).broadcast_to({x.size(along)});
  require_all(each >= std::int64_t{0}, "repeat: a count is negative");
  if (total)
    require_all(sum(each) == *total, "repeat: the counts do not add up to the size that is given");
  if (!total) require_values(each, "a size that depends on counts");
  const Tensor passed = BuiltFormula(op, "y[r] := 0 (r in 0:total); y[pad(ends[n])] += 1")(
      {{"ends", cumsum(each, 0)}, {"total", total ? *total : sum(each).item<std::int64_t>()}});
  return take(x, cumsum(passed, 0), along);
}

Tensor tril(const Tensor& x, std::int64_t k) { return triangle("tril", "<=", x, k); }
Tensor triu(const Tensor& x, std::int64_t k) { return triangle("triu", ">=", x, k); }

Tensor diag_embed(const Tensor& x, std::int64_t k, int first, int second) {
  constexpr std::string_view op = "diag_embed";
  constexpr std::int64_t kFarthest = std::int64_t{1} << 32;
  require_rank(op, {"x", x}, 1, kMaxRank - 1, "(..., length)");
  if (k < -kFarthest || k > kFarthest) fail("{}: diagonal {} makes the result too large", op, k);
  const std::string text =
      fmt::format("y[..., i, j] := j - i == k ? x[..., pad({})] : false (i in 0:n, j in 0:n)",
                  k >= 0 ? "i" : "j");
  return moveaxis(BuiltFormula(op, text)({{"x", x}, {"k", k}, {"n", x.size(-1) + std::abs(k)}}),
                  {-2, -1}, {first, second});
}

Tensor diag(const Tensor& x, std::int64_t k) {
  require_rank("diag", {"x", x}, 1, 2, "(length) or (rows, columns)");
  return x.ndim() == 1 ? diag_embed(x, k) : x.diagonal(k).copy();
}

Tensor block_diag(const Tensors& blocks) {
  if (blocks.empty()) return zeros({1, 0});
  std::int64_t width = 0;
  Tensors rows;
  for (const Tensor& block : blocks) {
    require_rank("block_diag", {"each block", block}, 0, 2, "(rows, columns) at most");
    width +=
        rows.emplace_back(block.ndim() == 2 ? block : block.reshape({1, block.size()})).size(1);
  }
  std::int64_t before = 0;
  for (Tensor& row : rows) {
    const std::int64_t own = row.size(1);
    row = pad(row, {{0, 0}, {before, width - before - own}});
    before += own;
  }
  return concatenate(rows);
}

}  // namespace ricci
