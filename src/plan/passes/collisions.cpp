#include "plan/passes/collisions.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "ir/integer.hpp"
#include "ir/rewrite/rewrite.hpp"
#include "plan/passes/edit.hpp"
#include "plan/passes/targets.hpp"

namespace ricci::plan {
namespace {

using ir::Edge;
using ir::ExprPtr;
using ir::Op;
using ir::Statement;

ExprPtr literal(std::int64_t value) { return ir::constant(value, DType::I64); }
ExprPtr size(std::int64_t value) { return ir::known(value, DType::I64); }
ExprPtr op(Op op, ExprPtr a, ExprPtr b) { return ir::apply(op, {std::move(a), std::move(b)}); }
ExprPtr choose(ExprPtr condition, ExprPtr a, ExprPtr b) {
  return ir::apply(Op::Select, {std::move(condition), std::move(a), std::move(b)});
}
ExprPtr value_of(const ir::Affine& affine) { return position_of(ir::Subscript{affine}); }
ExprPtr within(const ExprPtr& value, const ExprPtr& begin, const ExprPtr& end) {
  return both(op(Op::LessEqual, begin, value), op(Op::Less, value, end));
}

/// One digit of a number below `limit`.
ExprPtr digit(ExprPtr number, std::int64_t stride, std::int64_t count, std::int64_t limit) {
  if (stride > 1) number = op(Op::FloorDiv, number, size(stride));
  return stride * count < limit ? op(Op::Mod, number, size(count)) : number;
}

Statement over_indices_of(const Statement& model) {
  Statement statement;
  statement.indices = model.indices;
  return statement;
}

int add_index(Statement& statement, ir::Index index) {
  statement.indices.push_back(std::move(index));
  return static_cast<int>(statement.indices.size()) - 1;
}

/// Drops the indices that nothing names. Those that the target lacks are reduced.
void append(ir::Program& program, Statement statement, const Target& target) {
  const ir::IndexSet used =
      kept_indices(statement) | ir::indices_of(statement.body) | ir::indices_of(statement.filter);
  statement.kind = ir::MapReduce{};
  statement.addresses_all = false;
  statement.write = ir::Write::Define;
  lower_write(program, with_indices(std::move(statement), used), target);
}

}  // namespace

Collisions::Collisions(ir::Program& program, const Statement& scatter, const Target& target)
    : program_(program), target_(target), name_(program.tensors[scatter.target.tensor].name) {
  const Dims shape = program.tensors[scatter.target.tensor].layout.shape;
  cell_strides_.resize(shape.size());
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    ir::Access others = scatter.target;
    const auto [affine, general, edge] = std::exchange(others.subscripts[axis], {});
    const int index = affine.terms.empty() ? -1 : affine.terms[0].index;
    if (index >= 0 && !general && affine == ir::Affine::of(index) &&
        scatter.indices[index].extent == shape[axis] &&
        !ir::contains(ir::indices_of(others), index)) {
      carried_ |= ir::only(index);
    } else {
      cell_strides_[axis] = std::exchange(cells_, cells_ * shape[axis]);
    }
  }
  for (int index = static_cast<int>(scatter.indices.size()); index-- > 0;) {
    if (ir::contains(carried_, index)) continue;
    point_ = point_ + ir::Affine::of(index) * points_;
    points_ = ir::exact_multiply(points_, scatter.indices[index].extent);
  }
  point_bits_ = std::bit_width(static_cast<std::uint64_t>(points_ - 1));
  add_cells(scatter);
}

void Collisions::add_cells(const Statement& scatter) {
  const Dims shape = program_.tensors[scatter.target.tensor].layout.shape;
  ExprPtr cell = literal(0);
  ExprPtr inside;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (cell_strides_[axis] == 0) continue;
    const ExprPtr position = position_on(scatter.target.subscripts[axis], shape[axis]);
    inside = both(inside, within(position, literal(0), size(shape[axis])));
    cell = op(Op::Add, cell, op(Op::Mul, position, size(cell_strides_[axis])));
  }
  const DType dtype = ir::values_of(DType::I32).contains({0, cells_}) ? DType::I32 : DType::I64;
  Statement cells = over_indices_of(scatter);
  cell_of_ = add_tensor(program_.tensors, name_ + ".cell", dtype, {points_});
  cells.target = {cell_of_, {{point_}}};
  cells.body = inside ? choose(inside, cell, size(cells_)) : cell;
  append(program_, std::move(cells), target_);
}

Statement Collisions::add_vector(const char* role, std::int64_t length) {
  return over_whole(program_.tensors,
                    add_tensor(program_.tensors, name_ + role, DType::I64, {length}));
}

void Collisions::sort() {
  Statement order = add_vector(".order", points_);
  order.body = element_at(program_.tensors, {cell_of_, order.target.subscripts});
  order.kind = ir::Sort{};
  order_ = order.target.tensor;
  program_.statements.push_back(std::move(order));
}

void Collisions::add_keys() {
  ir::exact_multiply(cells_ + 2, std::int64_t{1} << point_bits_);
  Statement keys = add_vector(".key", points_);
  const ExprPtr point = element_at(program_.tensors, {order_, keys.target.subscripts});
  const ExprPtr cell = element_at(program_.tensors, {cell_of_, {{{}, point}}});
  keys.body = op(Op::BitOr, op(Op::Shl, cell, literal(point_bits_)), point);
  keys_ = keys.target.tensor;
  append(program_, std::move(keys), target_);
}

/// A few cores count the points of each cell and add the counts up, which is quick both to run and
/// to compile. That divides badly, so many cores find each start by bisection.
void Collisions::add_starts() {
  Statement starts = add_vector(".start", cells_ + 1);
  starts_ = starts.target.tensor;
  constexpr int kFewCores = 8;
  if (target_.is_gpu() || target_.cores > kFewCores) {
    add_keys();
    starts.body = first_of(ir::index(0));
    return append(program_, std::move(starts), target_);
  }
  Statement counts = over_whole(program_.tensors, cell_of_);
  const ExprPtr cell = ir::cast(element_at(program_.tensors, counts.target), DType::I64);
  counts.target = {add_vector(".count", cells_ + 2).target.tensor, {{{{}, 1}, cell}}};
  counts.body = literal(1);
  counts.kind = ir::Scatter{};
  counts.write = ir::Write::Define;
  lower_write(program_, counts, target_);

  const ir::Subscript before = {{{{0, 1}}, -1}, nullptr, Edge::Pad};
  starts.body = op(Op::Add, ir::read({starts_, {before}}, DType::I64, literal(0)),
                   element_at(program_.tensors, {counts.target.tensor, starts.target.subscripts}));
  starts.kind = ir::Recurrence{};
  starts.write = ir::Write::Define;
  program_.statements.push_back(std::move(starts));
}

ExprPtr Collisions::key_at(const ExprPtr& rank) const {
  return ir::read({keys_, {{{}, rank}}}, DType::I64);
}

/// The rank of the first point whose cell is not below this one.
ExprPtr Collisions::first_of(const ExprPtr& cell) const {
  return count_below(program_.tensors, {keys_, {{}}}, op(Op::Shl, cell, literal(point_bits_)));
}

/// What the point of this rank adds.
ExprPtr Collisions::term_at(const Statement& scatter, const ExprPtr& rank) const {
  const ExprPtr point = ir::read({order_, {{{}, rank}}}, DType::I64);
  std::vector<ExprPtr> values(scatter.indices.size());
  for (const auto& [index, stride] : point_.terms) {
    values[index] = digit(point, stride, scatter.indices[index].extent, points_);
  }
  const ExprPtr nothing = identity_of(scatter.reducer, scatter.body->type);
  return with_values(scatter.filter ? choose(scatter.filter, scatter.body, nothing) : scatter.body,
                     values);
}

/// With no body yet, into a new tensor that has `slots`, the last index, and then the carried axes.
Statement Collisions::over_carried(const Statement& scatter, const char* role, ir::Index slots) {
  Statement statement = over_indices_of(scatter);
  statement.reducer = scatter.reducer;
  Dims shape = {slots.extent};
  statement.target.subscripts = {{ir::Affine::of(add_index(statement, std::move(slots)))}};
  for (std::size_t axis = 0; axis < cell_strides_.size(); ++axis) {
    if (cell_strides_[axis] != 0) continue;
    const ir::Affine& own = scatter.target.subscripts[axis].affine;
    statement.target.subscripts.push_back({own});
    shape.push_back(scatter.indices[own.terms[0].index].extent);
  }
  statement.target.tensor = add_tensor(program_.tensors, name_ + role, scatter.body->type, shape);
  return statement;
}

/// Reduces each block of 2^shift ranks that lies in a single cell.
int Collisions::add_block_totals(const Statement& scatter, int shift) {
  Statement blocks = over_carried(scatter, ".block", {"block", points_ >> shift});
  const ExprPtr begin =
      op(Op::Shl, ir::index(static_cast<int>(scatter.indices.size())), literal(shift));
  const ExprPtr last = op(Op::Add, begin, literal((std::int64_t{1} << shift) - 1));
  const auto cell_at = [&](const ExprPtr& rank) {
    return op(Op::Shr, key_at(rank), literal(point_bits_));
  };
  const ExprPtr end =
      choose(op(Op::Equal, cell_at(begin), cell_at(last)), op(Op::Add, last, literal(1)), begin);
  const ExprPtr rank = ir::index(add_index(blocks, {"rank", points_}));
  blocks.filter = within(rank, begin, end);
  blocks.body = term_at(scatter, rank);
  append(program_, blocks, target_);
  return blocks.target.tensor;
}

/// `total` has the scatter's indices and more. Whole blocks of a long stretch count as one term, so
/// that no thread takes more than a few times the square root of all the points.
void Collisions::reduce_stretch(const Statement& scatter, Statement total, const Stretch& stretch) {
  const auto& [begin, end] = stretch;
  const ExprPtr step = ir::index(add_index(total, {"rank", points_}));
  if (!target_.is_gpu() || points_ <= (target_.is_tiny ? 8 : 1024)) {
    total.filter = within(step, begin, end);
    total.body = term_at(scatter, step);
    return append(program_, std::move(total), target_);
  }
  const int bits = point_bits_ / 2;
  const ExprPtr shift = literal(bits);
  const ExprPtr first_block =
      op(Op::Shr, op(Op::Add, begin, literal((std::int64_t{1} << bits) - 1)), shift);
  const ExprPtr blocks = op(Op::Max, op(Op::Sub, op(Op::Shr, end, shift), first_block), literal(0));
  const ExprPtr skipped = op(Op::Sub, op(Op::Shl, blocks, shift), blocks);
  const ExprPtr into_blocks = op(Op::Sub, step, op(Op::Shl, first_block, shift));

  ir::Access block = {add_block_totals(scatter, bits),
                      {{{}, op(Op::Add, first_block, into_blocks)}}};
  for (std::size_t axis = 0; axis < cell_strides_.size(); ++axis) {
    if (cell_strides_[axis] == 0)
      block.subscripts.push_back({scatter.target.subscripts[axis].affine});
  }
  const ExprPtr rank =
      choose(op(Op::Less, into_blocks, literal(0)), step, op(Op::Add, step, skipped));
  total.filter = within(step, begin, op(Op::Sub, end, skipped));
  total.body = choose(within(into_blocks, literal(0), blocks), element_at(program_.tensors, block),
                      term_at(scatter, rank));
  append(program_, std::move(total), target_);
}

/// Whether testing each point for each cell takes fewer instructions than sorting would.
bool Collisions::are_cells_few(double carried) const {
  if (target_.is_tiny || !target_.is_gpu()) return cells_ <= 3;
  constexpr double kTest = 2;
  constexpr double kSortedPoint = 1500;
  constexpr double kGatheredTerm = 20;
  // What a core could have run during the launches of a sort.
  constexpr double kLaunches = 4e6;
  const auto points = static_cast<double>(points_);
  return kTest * static_cast<double>(cells_) * points * carried <=
         points * (kSortedPoint + kGatheredTerm * carried) + kLaunches * target_.cores;
}

void Collisions::gather(const Statement& scatter) {
  Statement total = scatter;
  const Dims shape = program_.tensors[scatter.target.tensor].layout.shape;
  ir::Affine cell;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    ir::Subscript& subscript = total.target.subscripts[axis];
    subscript.edge = Edge::None;
    if (cell_strides_[axis] == 0) continue;
    subscript = {ir::Affine::of(add_index(total, {"axis" + std::to_string(axis), shape[axis]}))};
    cell = cell + subscript.affine * cell_strides_[axis];
  }

  if (points_ == 1 || are_cells_few(count_points(scatter, carried_))) {
    const ExprPtr own = element_at(program_.tensors, {cell_of_, {{point_}}});
    total.filter = both(op(Op::Equal, own, value_of(cell)), scatter.filter);
    return append(program_, std::move(total), target_);
  }
  if (starts_ < 0) {
    sort();
    add_starts();
  }
  const auto start = [&](std::int64_t later) {
    return ir::read({starts_, {{cell + ir::Affine{{}, later}}}}, DType::I64);
  };
  reduce_stretch(scatter, std::move(total), {start(0), start(1)});
}

void Collisions::update(const Statement& scatter) {
  sort();
  add_keys();
  // The first point of each cell stands for it. The others have an empty stretch.
  const auto cell_at = [&](const ExprPtr& rank) {
    return op(Op::Shr, key_at(rank), literal(point_bits_));
  };
  Statement ends = add_vector(".end", points_);
  const ExprPtr cell = cell_at(ir::index(0));
  const ExprPtr leads =
      both(op(Op::Equal, first_of(cell), ir::index(0)), op(Op::Less, cell, size(cells_)));
  ends.body = choose(leads, first_of(op(Op::Add, cell, literal(1))), ir::index(0));
  append(program_, ends, target_);

  const int slot = static_cast<int>(scatter.indices.size());
  const ExprPtr end = ir::read({ends.target.tensor, {{ir::Affine::of(slot)}}}, DType::I64);
  // With both bounds from data, the CPU plans for short ranges.
  const Stretch stretch = {target_.is_gpu() ? ir::index(slot) : op(Op::Min, ir::index(slot), end),
                           end};
  const Statement totals = over_carried(scatter, ".total", {"slot", points_});
  reduce_stretch(scatter, totals, stretch);

  Statement write = over_indices_of(totals);
  write.target = scatter.target;
  write.write = ir::Write::Replace;
  write.kind = ir::Scatter{};
  const Dims& shape = program_.tensors[scatter.target.tensor].layout.shape;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (cell_strides_[axis] == 0) continue;
    const ExprPtr position =
        digit(cell_at(stretch.begin), cell_strides_[axis], shape[axis], cells_);
    write.target.subscripts[axis] = {
        {}, choose(op(Op::Less, stretch.begin, stretch.end), position, literal(-1)), Edge::Pad};
  }
  write.body = element_at(program_.tensors, totals.target);
  if (scatter.write != ir::Write::Replace) {
    const ExprPtr old = element_at(program_.tensors, write.target);
    // Adding 0 would change the sign of a zero.
    write.body =
        choose(op(Op::NotEqual, write.body, ir::constant(false, write.body->type)),
               op(scatter.write == ir::Write::Add ? Op::Add : Op::Sub, old, write.body), old);
  }
  program_.statements.push_back(with_indices(write, carried_ | ir::only(slot)));
}

}  // namespace ricci::plan
