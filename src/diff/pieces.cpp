#include "diff/pieces.hpp"

#include <algorithm>
#include <bit>
#include <unordered_map>

#include "diff/algebra.hpp"
#include "ir/rewrite/rewrite.hpp"

namespace ricci::diff {
namespace {

constexpr std::size_t kFewReads = 24;
constexpr int kReadsInPiece = 4;

}  // namespace

ExprPtr add_piece(ir::Program& program, const ir::Statement& whole, const ExprPtr& body) {
  ir::Statement piece = {.indices = whole.indices, .target = {}, .body = body};
  Dims shape;
  for (const int index : ir::members(ir::indices_of(body))) {
    piece.target.subscripts.push_back({ir::Affine::of(index)});
    shape.push_back(whole.indices[index].extent);
  }
  piece.target.tensor =
      add_tensor(program.tensors, program.tensors[whole.target.tensor].name + "_piece", body->type,
                 std::move(shape));
  program.statements.push_back(with_indices(piece, ir::indices_of(body)));
  return element_at(program.tensors, piece.target);
}

ExprPtr cut_into_pieces(ir::Program& program, const ir::Statement& definition) {
  // A piece would have every point, of which a filter on data may leave very few.
  if (!conditions_of(definition.filter).others.empty()) return definition.body;
  if (reads_of(definition).size() <= kFewReads || std::ssize(definition.indices) > kMaxRank ||
      count_points(definition, all_indices(definition)) == 0) {
    return definition.body;
  }
  std::unordered_map<ExprPtr, int> reads;
  std::unordered_map<ExprPtr, ExprPtr> pieces;
  return rewrite(definition.body, [&](const ExprPtr&, const ExprPtr& node) {
    // The slopes of these do not depend on their operands.
    const bool is_linear = node->op == Op::Add || node->op == Op::Sub || node->op == Op::Neg ||
                           node->op == Op::Cast || node->op == Op::Select;
    ir::Expr changed = *node;
    int count = node->op == Op::Read ? 1 : 0;
    for (ExprPtr& operand : changed.operands) {
      if (!is_linear && is_float(operand->type) && reads[operand] >= kReadsInPiece) {
        ExprPtr& piece = pieces[operand];
        if (!piece) piece = add_piece(program, definition, operand);
        reads[operand = piece] = 1;
      }
      count = std::min(count + reads[operand], kReadsInPiece);
    }
    ExprPtr result = changed.operands == node->operands
                         ? node
                         : std::make_shared<const ir::Expr>(std::move(changed));
    reads[result] = count;
    return result;
  });
}

}  // namespace ricci::diff
