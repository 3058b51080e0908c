#include "plan/passes/ragged.hpp"

#include <map>

#include "plan/passes/constraints.hpp"

namespace ricci::plan {

std::vector<RaggedRange> ragged_ranges(const ir::Statement& statement) {
  if (!statement.filter || statement.scatters()) return {};
  const ir::IndexSet reduced = reduced_indices(statement);
  std::map<int, RaggedRange> found;
  for (const ir::ExprPtr& condition : conditions_of(statement.filter).others) {
    const bool is_strict = condition->op == ir::Op::Less;
    if (!is_strict && condition->op != ir::Op::LessEqual) continue;
    for (const int side : {0, 1}) {
      const std::optional<ir::Affine> position = affine_of(*condition->operands[side]);
      const ir::ExprPtr& limit = condition->operands[1 - side];
      if (!position || position->terms.size() != 1 || position->terms[0].coefficient != 1 ||
          (indices_of(*position) & reduced) == 0 || (ir::indices_of(limit) & reduced) != 0) {
        continue;
      }
      RaggedRange& range = found[position->terms[0].index];
      range.index = position->terms[0].index;
      (side == 0 ? range.end : range.begin) = limit;
      (side == 0 ? range.end_shift : range.begin_shift) =
          (is_strict == (side == 1) ? 1 : 0) - position->constant;
    }
  }
  std::vector<RaggedRange> ranges;
  for (const auto& [index, range] : found) {
    if (range.begin && range.end && range.owners() != 0) ranges.push_back(range);
  }
  return ranges;
}

}  // namespace ricci::plan
