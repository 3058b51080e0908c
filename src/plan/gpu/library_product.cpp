#include "plan/gpu/library_product.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

#include "ir/rewrite/rewrite.hpp"
#include "plan/fusion/merge_indices.hpp"
#include "plan/gpu/machine.hpp"
#include "plan/passes/edit.hpp"

namespace ricci::plan::gpu {
namespace {

/// Below these a generated kernel is as quick, and needs no library loaded.
constexpr double kLeastPoints = 1 << 27;
constexpr std::int64_t kLeastSide = 64;
constexpr std::int64_t kTinySide = 4;
constexpr std::int64_t kMostSize = std::numeric_limits<std::int32_t>::max();

/// By index. Absent if it has an edge, or starts anywhere but at the tensor's first element.
std::optional<Dims> strides_of(const ir::TensorInfo& tensor, const ir::Access& access,
                               std::size_t count) {
  Dims strides(count);
  for (int axis = 0; axis < tensor.layout.rank(); ++axis) {
    const ir::Affine& affine = access.subscripts[axis].affine;
    if (affine.constant != 0) return {};
    for (const auto& [index, coefficient] : affine.terms)
      strides[index] += coefficient * tensor.layout.strides[axis];
  }
  return is_affine(access) ? std::optional(strides) : std::nullopt;
}

std::optional<LibraryProduct::Matrix> matrix_of(const ir::Statement& statement, const Dims& strides,
                                                int rows, int columns, int batch) {
  const bool is_turned = strides[rows] != 1;
  if (is_turned) std::swap(rows, columns);
  const std::int64_t leading = strides[columns];
  const std::int64_t apart = batch < 0 ? 0 : strides[batch];
  if (strides[rows] != 1 || leading < statement.indices[rows].extent || leading > kMostSize ||
      apart < 0)
    return {};
  return LibraryProduct::Matrix{is_turned, leading, apart};
}

bool is_large_product(const ir::Statement& statement, const Target& target) {
  const auto is_operand = [&](const ir::ExprPtr& node) {
    return node->op == ir::Op::Read && node->dtype == statement.body->operands[0]->dtype &&
           is_float(node->dtype) && node->type == statement.body->type;
  };
  return fuses_product(statement) && !statement.filter && !statement.has_fixed_order &&
         !statement.check() && std::ranges::all_of(statement.body->operands, is_operand) &&
         (count_points(statement, all_indices(statement)) >= kLeastPoints || target.is_tiny);
}

/// Whether the library can write the statement's own target.
bool is_bare(const ir::Statement& statement, const ir::TensorInfo& written) {
  ir::ExprPtr result = statement.finaliser;
  while (result && result->op == ir::Op::Cast && result->dtype == written.dtype)
    result = result->operands[0];
  return (!result || result->op == ir::Op::Reduced) && written.argument < 0 &&
         (written.dtype == statement.body->type ||
          written.dtype == statement.body->operands[0]->dtype);
}

std::optional<Step> library_step(const std::vector<ir::TensorInfo>& tensors,
                                 ir::Statement statement, const Target& target) {
  const ir::TensorInfo& written = tensors[statement.target.tensor];
  const DType factors = statement.body->operands[0]->dtype;
  merge_indices(tensors, [](int) { return false; }, statement);
  std::array accesses = {statement.body->operands[0]->access, statement.body->operands[1]->access,
                         statement.target};
  std::array<Dims, 3> strides;
  for (std::size_t n = 0; n < accesses.size(); ++n) {
    const auto own = strides_of(tensors[accesses[n].tensor], accesses[n], statement.indices.size());
    if (!own) return {};
    strides[n] = *own;
  }
  // Each index has one of four roles, and each role one index at most.
  enum : std::uint8_t { kRows, kColumns, kDepth, kBatch };
  std::array indices = {-1, -1, -1, -1};
  for (int index = 0; index < std::ssize(statement.indices); ++index) {
    const bool left = strides[0][index] != 0;
    const bool right = strides[1][index] != 0;
    const int role = !ir::contains(kept_indices(statement), index) ? kDepth
                     : left == right                               ? kBatch
                     : left                                        ? kRows
                                                                   : kColumns;
    if (indices[role] < 0) {
      indices[role] = index;
    } else if (role < kDepth) {
      // The outer of two is a batch, along which the other factor stands still.
      indices[kBatch] = index;
      if (strides[2][index] < strides[2][indices[role]]) std::swap(indices[role], indices[kBatch]);
    }
  }
  const auto extent = [&](int role) {
    return indices[role] < 0 ? 1 : statement.indices[indices[role]].extent;
  };
  if (std::ranges::count_if(indices, [](int index) { return index >= 0; }) !=
          std::ssize(statement.indices) ||
      std::min({extent(kRows), extent(kColumns), extent(kDepth)}) <
          (target.is_tiny ? kTinySide : kLeastSide) ||
      std::max({extent(kRows), extent(kColumns), extent(kDepth), extent(kBatch)}) > kMostSize) {
    return {};
  }
  // The library's result is column-major.
  if (strides[2][indices[kRows]] != 1) {
    std::swap(indices[kRows], indices[kColumns]);
    std::swap(accesses[0], accesses[1]);
    std::swap(strides[0], strides[1]);
  }
  const auto left =
      matrix_of(statement, strides[0], indices[kRows], indices[kDepth], indices[kBatch]);
  const auto right =
      matrix_of(statement, strides[1], indices[kDepth], indices[kColumns], indices[kBatch]);
  const auto result =
      matrix_of(statement, strides[2], indices[kRows], indices[kColumns], indices[kBatch]);
  if (!left || !right || !result || result->is_turned) return {};
  Step step{LibraryProduct{factors, written.dtype, target.allows_tf32 && factors == DType::F32,
                           extent(kRows), extent(kColumns), extent(kDepth), extent(kBatch), *left,
                           *right, *result}};
  for (const ir::Access& access : accesses) step.buffers.push_back(tensors[access.tensor].buffer);
  step.written = written.buffer;
  return step;
}

/// `old` is the element as the library has left it.
ir::Statement summed_where_nan(ir::Statement product, const ir::ExprPtr& old) {
  using ir::Op;
  const ir::ExprPtr is_nan = ir::apply(Op::IsNan, {old});
  const ir::ExprPtr zero = ir::constant(std::int64_t{0}, DType::I64);
  // As a ragged range, which is empty for the other elements.
  for (const int index : ir::members(reduced_indices(product))) {
    const ir::ExprPtr extent = ir::known(product.indices[index].extent, DType::I64);
    const ir::ExprPtr begin = ir::apply(Op::Select, {is_nan, zero, extent});
    const ir::ExprPtr end = ir::apply(Op::Select, {is_nan, extent, zero});
    product.filter =
        ir::both(product.filter, ir::both(ir::apply(Op::LessEqual, {begin, ir::index(index)}),
                                          ir::apply(Op::Less, {ir::index(index), end})));
  }
  product.finaliser =
      ir::finalise(product.finaliser, ir::apply(Op::Select, {is_nan, ir::reduced(old->type), old}));
  return product;
}

}  // namespace

std::optional<LibraryRoute> library_route(const std::vector<ir::TensorInfo>& tensors,
                                          const Kernel& kernel, const Target& target) {
  if (!target.has_library_products || !kernel.lone || !is_large_product(*kernel.lone, target))
    return {};
  ir::Statement rest = *kernel.lone;
  const ir::TensorInfo& written = tensors[rest.target.tensor];
  const bool writes_result = is_bare(rest, written);
  LibraryRoute route{tensors, rest};
  route.product.finaliser = nullptr;
  if (writes_result) {
    rest.finaliser = nullptr;
  } else if (makes_whole_target(rest, written)) {
    route.product.target.tensor =
        add_tensor(route.tensors, written.name + ".product", rest.body->type, written.layout.shape);
  } else {
    return {};
  }
  std::optional<Step> step = library_step(route.tensors, route.product, target);
  if (!step) return {};
  route.step = std::move(*step);

  const ir::ExprPtr made = element_at(route.tensors, route.product.target);
  if (rest.body->zero_wins) {
    route.rest = schedule_alone(route.tensors, summed_where_nan(rest, made), target);
  } else if (!writes_result) {
    rest.body = ir::finalise(std::exchange(rest.finaliser, nullptr), made);
    route.rest = schedule_alone(route.tensors, with_indices(rest, kept_indices(rest)), target);
  }
  const GpuCosts costs = Machine(target).costs;
  const bool has_matrices = kernel.nest.stages[0].schedule.matrix != nullptr;
  route.cycles = costs.launch + (kernel.nest.cycles - costs.launch) *
                                    (has_matrices ? costs.library_on_matrices : costs.library);
  if (route.rest) route.cycles += route.rest->nest.cycles;
  if (route.cycles > kernel.nest.cycles && !target.is_tiny) return {};
  return route;
}

}  // namespace ricci::plan::gpu
