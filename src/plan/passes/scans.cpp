#include "plan/passes/scans.hpp"

#include <algorithm>
#include <cstdlib>
#include <unordered_map>
#include <utility>

#include "ir/rewrite/cycles.hpp"
#include "ir/rewrite/rewrite.hpp"
#include "plan/passes/edit.hpp"
#include "plan/passes/passes.hpp"
#include "plan/passes/targets.hpp"

namespace ricci::plan {
namespace {

using ir::ExprPtr;
using ir::Op;
using ir::Reducer;
using ir::Statement;

/// `factor` × the state + `term`. Null stands for 0.
struct Line {
  ExprPtr factor = nullptr;
  ExprPtr term = nullptr;
};

class Lines {
 public:
  explicit Lines(const ExprPtr& state) : state_(state) {}

  /// Absent if the value depends on the state in any other way.
  std::optional<Line> of(const ExprPtr& root) {
    for (const ExprPtr& node : ir::nodes_of({root})) lines_[node] = line_of(node);
    return lines_.at(root);
  }

  bool is_fixed(const ExprPtr& node) const {
    const std::optional<Line>& line = lines_.at(node);
    return line && !line->factor;
  }

 private:
  std::optional<Line> line_of(const ExprPtr& node) const {
    if (node == state_) return Line{ir::constant(true, node->type)};
    const auto fixed = [&](const ExprPtr& child) { return is_fixed(child); };
    if (std::ranges::all_of(children_of(*node), fixed)) return Line{nullptr, node};
    const std::vector<ExprPtr>& x = node->operands;
    const auto is_line = [&](const ExprPtr& operand) { return lines_.at(operand).has_value(); };
    const bool is_linear = node->op == Op::Add || node->op == Op::Sub || node->op == Op::Neg ||
                           (node->op == Op::Select && fixed(x[0])) ||
                           (node->op == Op::Div && fixed(x[1])) ||
                           (node->op == Op::Mul && (fixed(x[0]) || fixed(x[1])));
    if (!is_linear || !std::ranges::all_of(x, is_line)) return {};
    return Line{part_of(*node, &Line::factor), part_of(*node, &Line::term)};
  }

  ExprPtr part_of(const ir::Expr& node, ExprPtr Line::* part) const {
    const bool scales = node.op == Op::Mul || node.op == Op::Div;
    std::vector<ExprPtr> parts;
    int present = 0;
    for (const ExprPtr& operand : node.operands) {
      const bool stays = scales ? is_fixed(operand) : node.op == Op::Select && parts.empty();
      parts.push_back(stays ? operand : (*lines_.at(operand)).*part);
      present += !stays && parts.back() ? 1 : 0;
    }
    if (present == 0) return nullptr;
    for (const int side : {0, 1}) {
      const bool is_neutral =
          node.op == Op::Mul
              ? is_constant(parts[side], 1)
              : (node.op == Op::Add || (node.op == Op::Sub && side == 1)) && !parts[side];
      if (is_neutral) return parts[1 - side];
    }
    std::ranges::replace(parts, nullptr, ir::constant(false, node.type));
    return ir::apply(node.op, std::move(parts), node.zero_wins);
  }

  ExprPtr state_;
  std::unordered_map<ExprPtr, std::optional<Line>> lines_;
};

/// The read of the element before, and the index that it goes along.
std::optional<std::pair<ExprPtr, Scan>> find_state(const Statement& statement) {
  std::vector<ExprPtr> reads = reads_of(statement);
  std::erase_if(reads, [&](auto& read) { return read->access.tensor != statement.target.tensor; });
  for (int axis = 0; reads.size() == 1 && axis < std::ssize(statement.target.subscripts); ++axis) {
    for (const std::int64_t shift : {-1, 1}) {
      ir::Access before = statement.target;
      before.subscripts[axis].affine.constant += shift;
      before.subscripts[axis].edge = ir::Edge::Pad;
      if (same_subscripts(before, reads[0]->access) && index_on(before, axis) >= 0)
        return std::pair(reads[0], Scan{index_on(before, axis), shift > 0});
    }
  }
  return {};
}

/// Its term and its factor may be any expressions.
std::optional<Scan> match(const std::vector<ir::TensorInfo>& tensors, Statement statement) {
  if (!statement.recurs() || reduces(statement) || statement.filter) return {};
  statement.body = ir::finalise(std::exchange(statement.finaliser, nullptr), statement.body);
  statement = share_common(std::move(statement));
  const ExprPtr& body = statement.body;
  auto found = find_state(statement);
  if (!found || body->type == DType::Bool || body->type != tensors[statement.target.tensor].dtype)
    return {};
  auto& [state, scan] = *found;
  Lines lines(state);
  const std::optional<Line> line = lines.of(body);
  const bool combines =
      body->op == Op::Max || body->op == Op::Min || (body->op == Op::Mul && !body->zero_wins);
  if (combines && std::ranges::count(body->operands, state) == 1) {
    scan.term = body->operands[body->operands[0] == state ? 1 : 0];
    scan.reducer = body->op == Op::Mul   ? Reducer::Product
                   : body->op == Op::Max ? Reducer::Max
                                         : Reducer::Min;
    if (!lines.is_fixed(scan.term)) return {};
  } else {
    if (!line || !line->factor || !(is_constant(line->factor, 1) || is_float(body->type)))
      return {};
    scan.term = line->term ? line->term : ir::constant(false, body->type);
    if (!is_constant(line->factor, 1)) scan.factor = line->factor;
  }
  const ExprPtr& start = state->operands[0];
  if (start->op == Op::Constant && start->value == identity_of(scan.reducer, body->type)->value)
    return scan;
  const ExprPtr first = rewrite(body, [&](const ExprPtr& old, const ExprPtr& node) {
    return old == found->first ? start : node;
  });
  scan.term =
      ir::apply(Op::Select, {is_inside(tensors, statement, state->access), scan.term, first});
  return scan;
}

/// A factor may be padded where it is not used.
bool is_plain(const std::vector<ir::TensorInfo>& tensors, Statement statement, const Scan& scan,
              const ExprPtr& operand) {
  const bool widens = operand->op == Op::Cast && operand->dtype == operand->type &&
                      (operand->type == DType::F64 ? is_float(operand->operands[0]->type)
                                                   : operand->operands[0]->type == DType::Bool);
  const ExprPtr& read = widens ? operand->operands[0] : operand;
  if (read->op != Op::Read || is_affine(read->access)) return read->op == Op::Read;
  if (operand == scan.term) return false;
  --statement.indices[scan.index].extent;
  const Dims& shape = tensors[read->access.tensor].layout.shape;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    auto [affine, general, edge] = read->access.subscripts[axis];
    affine.constant += scan.is_reversed ? 0 : affine.coefficient(scan.index);
    if (general || !stays_inside(statement, affine, shape[axis])) return false;
  }
  return true;
}

/// A plain sum or product is, since a scan keeps it accurate. So is a loop that would leave lanes
/// or threads idle, or take a gather for each step.
bool is_better_as_scan(const std::vector<ir::TensorInfo>& tensors, const Statement& statement,
                       const Scan& scan, const Target& target) {
  const double wanted =
      target.is_gpu() ? 256.0 * target.cores : target.vector_bytes * target.cores / 4.0;
  const Layout& layout = tensors[statement.target.tensor].layout;
  std::int64_t stride = 0;
  for (int axis = 0; axis < layout.rank(); ++axis)
    stride +=
        statement.target.subscripts[axis].affine.coefficient(scan.index) * layout.strides[axis];
  return !scan.factor || std::abs(stride) == 1 ||
         count_points(statement, all_indices(statement) & ~ir::only(scan.index)) < wanted;
}

void store_operands(ir::Program& program, Statement& statement, const Scan& scan,
                    const Target& target) {
  const auto stored = [&](const char* role, const ExprPtr& operand) {
    if (is_plain(program.tensors, statement, scan, operand)) return operand;
    const std::size_t first = program.statements.size();
    Part part = extract_part(program.tensors, statement,
                             {.name = program.tensors[statement.target.tensor].name + role,
                              .body = operand,
                              .kept = ir::indices_of(operand)});
    lower_write(program, std::move(part.statement), target);
    for (std::size_t n = first; n < program.statements.size(); ++n)
      program.statements[n].call = statement.call;
    return part.value;
  };
  ir::Expr state = *find_state(share_common(statement))->first;
  state.operands = {identity_of(scan.reducer, state.type)};
  ExprPtr total = std::make_shared<const ir::Expr>(std::move(state));
  if (scan.factor) total = ir::apply(Op::Mul, {total, stored(".factor", scan.factor)});
  statement.body = combine(scan.reducer, total, stored(".term", scan.term));
  statement.finaliser = nullptr;
}

}  // namespace

std::optional<Scan> as_scan(const std::vector<ir::TensorInfo>& tensors,
                            const Statement& statement) {
  const std::optional<Scan> scan = match(tensors, statement);
  const bool is_ready = scan && is_plain(tensors, statement, *scan, scan->term) &&
                        (!scan->factor || is_plain(tensors, statement, *scan, scan->factor));
  return is_ready ? scan : std::nullopt;
}

ir::Program prepare_scans(ir::Program program, const Target& target) {
  const std::vector<ir::Cycle> cycles = find_cycles(program.statements);
  std::vector<Statement> statements = std::exchange(program.statements, {});
  for (std::size_t n = 0; n < statements.size(); ++n) {
    Statement& statement = statements[n];
    if (statement.recurs() && cycles[n].end - cycles[n].first == 1) {
      const std::optional<Scan> scan = match(program.tensors, statement);
      if (scan && is_better_as_scan(program.tensors, statement, *scan, target))
        store_operands(program, statement, *scan, target);
    }
    program.statements.push_back(std::move(statement));
  }
  return program;
}

}  // namespace ricci::plan
