// C[i,j] := A[i,k] * B[k,j]      in bf16 or in 8-bit integers
//
// becomes, where the processor multiplies the two halves of one word by those of another,
//
// A'[i,k] := word(A[i,2k], A[i,2k+1]);  B'[k,j] := word(B[2k,j], B[2k+1,j])
// C[i,j] := dot(A'[i,k], B'[k,j])
//
// which is tiled and packed as any other product is.
#include <algorithm>
#include <numeric>

#include "ir/interval.hpp"
#include "ir/rewrite/rewrite.hpp"
#include "plan/passes/edit.hpp"
#include "plan/passes/passes.hpp"
#include "plan/passes/sizes.hpp"

namespace ricci::plan {
namespace {

using ir::ExprPtr;
using ir::Op;
using ir::Statement;

/// How often each element must be read for its words to be worth making.
constexpr double kLeastReuse = 16;

bool takes(Factor factor, DType left, DType right) {
  const auto is_byte = [](DType dtype) { return dtype == DType::I8 || dtype == DType::U8; };
  if (factor == Factor::I16) return is_byte(left) && is_byte(right);
  if (factor == Factor::BF16) return left == DType::BF16 && right == DType::BF16;
  return left == (factor == Factor::I8 ? DType::I8 : DType::U8) && right == DType::I8;
}

/// The one axis on which the index stands, alone; else -1.
int axis_of(const ir::Access& access, int index) {
  int found = -1;
  for (int axis = 0; axis < std::ssize(access.subscripts); ++axis) {
    const auto& [affine, general, edge] = access.subscripts[axis];
    if (general) return -1;
    if (affine.coefficient(index) == 0) continue;
    if (found >= 0 || edge != ir::Edge::None || affine.terms != ir::Affine::of(index).terms)
      return -1;
    found = axis;
  }
  return found;
}

/// A read as it is, or under casts that change no value; else null.
ExprPtr factor_in(const ir::Program& program, ExprPtr expr) {
  while (expr->op == Op::Cast && expr->type == expr->operands[0]->type &&
         size_of(expr->dtype) >= 4 && !is_unsigned(expr->dtype)) {
    expr = expr->operands[0];
  }
  // The words are made of bits, which a tensor that a kernel holds does not keep.
  const bool is_stored = expr->op == Op::Read && program.tensors[expr->access.tensor].argument >= 0;
  return is_stored && (expr->operands.empty() || is_constant(expr->operands[0], 0)) ? expr
                                                                                    : nullptr;
}

/// Adds the tensor of words, and gives the read that takes the place of `read`.
ExprPtr in_words(ir::Program& program, const ir::Expr& read, int index, std::int64_t length,
                 int depth) {
  const int axis = axis_of(read.access, index);
  const ir::TensorInfo source = program.tensors[read.access.tensor];
  Dims shape = source.layout.shape;
  shape[axis] = divide_up(length, depth);
  const int tensor = add_tensor(program.tensors, source.name + ".words", DType::I32, shape);
  program.tensors[tensor].layout = dense_like(shape, source.layout.strides);

  const auto literal = [](std::int64_t value) { return ir::constant(value, DType::I64); };
  const int bits = 32 / depth;
  Statement words = over_whole(program.tensors, tensor);
  for (int place = 0; place < depth; ++place) {
    ir::Access element = {read.access.tensor, words.target.subscripts};
    ir::Affine& position = element.subscripts[axis].affine;
    position = position * depth + ir::Affine{{}, place};
    const ExprPtr exists = is_inside(words, {position}, length);
    position.constant += read.access.subscripts[axis].affine.constant;
    if (exists) element.subscripts[axis].edge = ir::Edge::Clamp;
    ExprPtr value = ir::read(element, is_float(read.dtype) ? DType::I16 : read.dtype);
    if (exists) value = ir::apply(Op::Select, {exists, value, literal(0)});
    // The highest part keeps a sign, so that the sum stays within 32 bits.
    value = place + 1 < depth ? ir::apply(Op::BitAnd, {value, literal((1 << bits) - 1)})
                              : ir::cast(value, bits == 8 ? DType::I8 : DType::I16);
    value = ir::apply(Op::Mul, {value, literal(std::int64_t{1} << (bits * place))});
    words.body = words.body ? ir::apply(Op::Add, {words.body, value}) : value;
  }
  program.statements.push_back(with_indices(words, looped_indices(words)));

  ir::Access access = {tensor, read.access.subscripts};
  access.subscripts[axis].affine.constant = 0;
  return element_at(program.tensors, access);
}

void try_pairing(ir::Program& program, Statement& statement, const MatrixInstruction& instruction,
                 const Target& target) {
  const ir::Expr& product = *statement.body;
  if (product.op != Op::Mul) return;
  ExprPtr left = factor_in(program, product.operands[0]);
  ExprPtr right = factor_in(program, product.operands[1]);
  if (!left || !right) return;
  if (left->dtype == DType::I8) std::swap(left, right);
  const auto is_reused = [&](const ExprPtr& read) {
    return count_points(statement, all_indices(statement)) >=
           (target.is_tiny ? 1 : kLeastReuse) *
               static_cast<double>(program.tensors[read->access.tensor].layout.size());
  };
  if (!takes(instruction.factor, left->dtype, right->dtype) || !is_reused(left) ||
      !is_reused(right))
    return;

  const int depth = instruction.depth;
  int index = -1;
  for (const int each :
       ir::members(reduced_indices(statement) & ~ir::indices_of(statement.filter))) {
    const std::int64_t least = index < 0 ? 2 * depth : statement.indices[index].extent;
    if (statement.indices[each].extent >= least && axis_of(left->access, each) >= 0 &&
        axis_of(right->access, each) >= 0) {
      index = each;
    }
  }
  if (index < 0) return;

  std::int64_t& extent = statement.indices[index].extent;
  ir::Expr dot = {.op = Op::Dot, .type = product.type, .id = static_cast<int>(instruction.factor)};
  dot.zero_wins = product.zero_wins;
  if (!is_float(dot.type))
    dot.value =
        depth * (ir::values_of(left->dtype).high + 1) * (ir::values_of(right->dtype).high + 1);
  for (const ExprPtr& read : {left, right})
    dot.operands.push_back(in_words(program, *read, index, extent, depth));
  extent = divide_up(extent, depth);
  statement.body = std::make_shared<const ir::Expr>(std::move(dot));
}

}  // namespace

ir::Program pair_factors(ir::Program program, const Target& target) {
  // Small cases get the words on any processor, and so test them.
  constexpr std::array kAll = {dot_product(Factor::U8ByI8), dot_product(Factor::I8),
                               dot_product(Factor::I16), dot_product(Factor::BF16)};
  const std::vector<bool> is_compared = find_compared(program);
  expand_each(program, [&](Statement statement) {
    const bool is_sum = reduces(statement) && statement.reducer == ir::Reducer::Sum &&
                        !statement.scatters() && !is_compared[statement.target.tensor];
    for (const MatrixInstruction& each :
         target.is_tiny ? std::span(kAll.data(), kAll.size()) : target.matrices) {
      if (is_sum) try_pairing(program, statement, each, target);
    }
    program.statements.push_back(std::move(statement));
  });
  return program;
}

}  // namespace ricci::plan
