#include <algorithm>
#include <string>
#include <utility>

#include "api/grad/trace.hpp"
#include "api/jit/recorder.hpp"
#include "api/op_formula.hpp"
#include "api/transfer.hpp"
#include "api/vmap/hidden_axes.hpp"
#include "core/axes.hpp"
#include "core/check.hpp"
#include "ricci/ops.hpp"

namespace ricci {
namespace {

void require_one_device(std::string_view op, const std::vector<Tensor>& tensors) {
  if (tensors.empty()) fail("{}: there must be at least one tensor", op);
  const Device device = tensors.front().device();
  for (std::size_t n = 1; n < tensors.size(); ++n) {
    if (tensors[n].device() == device) continue;
    fail("{0}: tensor {1} is on {2}, but tensor 0 is on {3}\n  move it with to(\"{3}\")", op, n,
         tensors[n].device().name(), device.name());
  }
}

/// Refuses shapes that differ, other than along `free_axis`.
void require_same_shapes(std::string_view op, const std::vector<Tensor>& tensors,
                         std::optional<int> free_axis) {
  const Shape& first = tensors.front().shape();
  for (std::size_t n = 1; n < tensors.size(); ++n) {
    Shape shape = tensors[n].shape();
    if (free_axis && shape.size() == first.size()) shape[*free_axis] = first[*free_axis];
    if (shape == first) continue;
    fail("{}: tensor {} has shape {}, but tensor 0 has shape {}\n  the shapes must be equal{}", op,
         n, format_dims(tensors[n].shape()), format_dims(first),
         free_axis ? fmt::format(" apart from axis {}", *free_axis) : "");
  }
}

/// Copies of single columns would each pass over all of the result. `jit` joins them by itself.
bool try_interleaving(std::string_view op, const Tensors& tensors, const Tensor& result) {
  constexpr std::size_t kMostColumns = 8;
  const auto is_column = [&](const Tensor& tensor) {
    return tensor.dtype() == result.dtype() && tensor.size() * std::ssize(tensors) == result.size();
  };
  if (tensors.size() < 2 || tensors.size() > kMostColumns || result.size() == 0 ||
      result.size(-1) != std::ssize(tensors) || capture::is_tracing() ||
      !std::ranges::all_of(tensors, is_column)) {
    return false;
  }
  constexpr std::string_view kNames = "abcdefgh";
  const Shape rows(result.shape().begin(), result.shape().end() - 1);
  std::vector<Argument> arguments = {{"y", result}};
  std::string text = "y[..., k] = ";
  for (std::size_t n = 0; n < tensors.size(); ++n) {
    arguments.push_back({kNames.substr(n, 1), tape::detached(tensors[n]).reshape(rows)});
    text += n + 1 < tensors.size() ? fmt::format("k == {} ? {}[...] : ", n, kNames[n])
                                   : fmt::format("{}[...]", kNames[n]);
  }
  run_op(op, text, arguments);
  return true;
}

/// Each tensor goes to its place along `axis`.
Tensor join(std::string_view op, const std::vector<Tensor>& tensors, const Shape& shape, int axis,
            const std::vector<Selector>& places) {
  std::vector<DType> types;
  DType dtype = tensors.front().dtype();
  for (const Tensor& tensor : tensors) dtype = promote(dtype, types.emplace_back(tensor.dtype()));
  const auto part_of = [=](const Tensor& whole, int n) {
    std::vector<Selector> selectors(axis, Slice{});
    selectors.push_back(places[n]);
    return whole.index(selectors);
  };
  Tensor result = hidden::new_tensor_for(tensors, op, shape, dtype);
  if (axis + 1 < std::ssize(shape) || !try_interleaving(op, tensors, result)) {
    for (int n = 0; n < std::ssize(tensors); ++n)
      part_of(result, n).copy_from(tape::detached(tensors[n]));
  }
  if (tape::any_records()) {
    tape::record(tensors, result, {"a tensor to join", [=](const Tensor& g, int n) {
                                     return part_of(g, n).astype(types[n]);
                                   }});
  }
  return result;
}

}  // namespace

Tensor concatenate(const std::vector<Tensor>& tensors, int axis) {
  require_one_device("concatenate", tensors);
  Shape shape = tensors.front().shape();
  axis = resolve_axis("concatenate", axis, shape);
  require_same_shapes("concatenate", tensors, axis);

  shape[axis] = 0;
  for (const Tensor& tensor : tensors) {
    if (__builtin_add_overflow(shape[axis], tensor.size(axis), &shape[axis])) {
      fail("concatenate: the result is too large: the size of axis {} overflows 64 bits", axis);
    }
  }
  std::vector<Selector> places;
  std::int64_t start = 0;
  for (const Tensor& tensor : tensors) {
    places.emplace_back(Slice{start, start + tensor.size(axis)});
    start += tensor.size(axis);
  }
  return join("concatenate", tensors, shape, axis, places);
}

Tensor stack(const std::vector<Tensor>& tensors, int axis) {
  require_one_device("stack", tensors);
  Shape shape = tensors.front().shape();
  axis = resolve_new_axis("stack", axis, shape);
  require_same_shapes("stack", tensors, std::nullopt);

  shape.insert(shape.begin() + axis, std::ssize(tensors));
  std::vector<Selector> places;
  for (std::int64_t n = 0; n < std::ssize(tensors); ++n) places.emplace_back(n);
  return join("stack", tensors, shape, axis, places);
}

}  // namespace ricci
