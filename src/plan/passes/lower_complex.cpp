// y[i] := A[i,j] * x[j]      all complex
//
// becomes
//
// y.re[i] := A[i,j,0] * x[j,0] - A[i,j,1] * x[j,1];   y.im[i] := A[i,j,0] * x[j,1] + ...
// y[i,p] := p == 0 ? y.re[i] : y.im[i]
//
// Each complex tensor gets a last axis for its two parts. What a statement makes is first made as
// two real tensors, which later statements read, and which are joined only if something needs that.
// A plain map whose target is needed whole writes both parts at once.
#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "core/pairs.hpp"
#include "ir/complex.hpp"
#include "ir/rewrite/cycles.hpp"
#include "ir/rewrite/rewrite.hpp"
#include "plan/passes/edit.hpp"
#include "plan/passes/passes.hpp"
#include "plan/passes/targets.hpp"

namespace ricci::plan {
namespace {

using ir::ExprPtr;
using ir::Op;
using ir::Statement;
using ir::Write;

ExprPtr part_of(const ExprPtr& z, int part) {
  return part == 0 ? ir::real_part(z) : ir::imag_part(z);
}

/// Whether a part is a sum or a difference of two terms that each multiply matrices. Alone, each
/// needs half the registers, and may take matrix instructions.
bool has_two_products(const Statement& statement, const ExprPtr& part) {
  constexpr double kLeastReuse = 16;
  const auto is_reused = [&](const ExprPtr& node) {
    return node->op != Op::Read || reuse_of(statement, node->access) >= kLeastReuse;
  };
  return (part->op == Op::Add || part->op == Op::Sub) && statement.reducer == ir::Reducer::Sum &&
         !statement.scatters() && !statement.recurs() &&
         count_points(statement, reduced_indices(statement)) >= kLeastReuse &&
         std::ranges::all_of(part->operands,
                             [](const ExprPtr& term) { return term->op == Op::Mul; }) &&
         std::ranges::all_of(ir::nodes_of({part}), is_reused);
}

class ComplexLowering {
 public:
  explicit ComplexLowering(ir::Program program)
      : program_(std::move(program)), tensors_(program_.tensors) {}

  ir::Program run() && {
    is_intermediate_ = find_intermediates(program_);
    const std::vector<Statement> statements = std::exchange(program_.statements, {});
    const std::vector<ir::Cycle> cycles = find_cycles(statements);
    for (int first = 0; first < std::ssize(statements); first = cycles[first].end)
      lower(std::span(statements).subspan(first, cycles[first].end - first));
    for (ir::TensorInfo& tensor : tensors_) {
      if (!is_complex(tensor.dtype)) continue;
      tensor.dtype = real_type(tensor.dtype);
      tensor.layout = parts_of_pairs(std::move(tensor.layout));
    }
    return std::move(program_);
  }

 private:
  /// One statement, or those of a loop.
  void lower(std::span<const Statement> group) {
    std::vector<Statement> earlier = std::exchange(program_.statements, {});
    const bool is_loop = group[0].recurs();
    for (const Statement& statement : group) {
      const int target = statement.target.tensor;
      if (is_complex(tensors_[target].dtype) && statement.write == Write::Define)
        made_[target] = {add_like(target, ".re"), add_like(target, ".im")};
    }
    if (is_loop) parts_.insert(made_.begin(), made_.end());
    for (const Statement& statement : group) split(statement);
    if (is_loop) program_.statements = sorted_by_reads(std::move(program_.statements));
    std::erase_if(parts_, [&](const auto& entry) {
      return may_alias(tensors_[entry.first], tensors_[group[0].target.tensor]);
    });
    for (const auto& [tensor, parts] : std::exchange(made_, {}))
      join(tensor, parts_[tensor] = parts);
    for (Statement& statement : std::exchange(program_.statements, std::move(earlier))) {
      statement.call = group[0].call;
      program_.statements.push_back(std::move(statement));
    }
  }

  int add_like(int model, const std::string& suffix, std::optional<DType> dtype = {}) {
    const ir::TensorInfo info = tensors_[model];
    return add_tensor(tensors_, info.name + suffix, dtype.value_or(real_type(info.dtype)),
                      info.layout.shape);
  }

  static ir::Access with_part(ir::Access access, const ir::Affine& part) {
    access.subscripts.push_back({part});
    return access;
  }

  /// One map that writes both parts.
  static Statement interleaved(Statement map, const ExprPtr& real, const ExprPtr& imag) {
    const int part = static_cast<int>(map.indices.size());
    map.indices.push_back({"part", 2});
    const ExprPtr is_real =
        ir::apply(Op::Equal, {ir::index(part), ir::constant(false, DType::I64)});
    map.body = ir::apply(Op::Select, {is_real, real, imag});
    map.target = with_part(map.target, ir::Affine::of(part));
    return map;
  }

  void join(int tensor, std::array<int, 2> parts) {
    const Statement map = over_whole(tensors_, tensor);
    program_.statements.push_back(
        interleaved(map, element_at(tensors_, {parts[0], map.target.subscripts}),
                    element_at(tensors_, {parts[1], map.target.subscripts})));
  }

  /// Its body, filter and finaliser are real.
  void append(const Statement& statement) {
    program_.statements.push_back(rewrite(statement, [&](const ExprPtr&, const ExprPtr& node) {
      if (node->op != Op::Real && node->op != Op::Imag) return node;
      return read_part(node->operands[0], node->op == Op::Real ? 0 : 1);
    }));
  }

  ExprPtr read_part(const ExprPtr& z, int part) const {
    if (z->op == Op::Complex) return z->operands[part];
    const auto own = parts_.find(z->access.tensor);
    return ir::read(own != parts_.end() ? ir::Access{own->second[part], z->access.subscripts}
                                        : with_part(z->access, {{}, part}),
                    real_type(z->dtype),
                    z->operands.empty() ? nullptr : read_part(z->operands[0], part));
  }

  /// Reduces `value` over the statement's points, into a new tensor of its target's shape.
  ExprPtr reduce(Statement statement, ir::Reducer reducer, const ExprPtr& value,
                 const ir::Access& at) {
    statement.target.tensor = add_like(statement.target.tensor, ".part", value->type);
    statement.write = Write::Define;
    statement.reducer = reducer;
    statement.body = value;
    statement.finaliser = nullptr;
    append(statement);
    return element_at(tensors_, {statement.target.tensor, at.subscripts});
  }

  ExprPtr reduce_part(const Statement& statement, const ExprPtr& part, const ir::Access& at) {
    if (!has_two_products(statement, part)) return reduce(statement, statement.reducer, part, at);
    return ir::apply(part->op, {reduce(statement, statement.reducer, part->operands[0], at),
                                reduce(statement, statement.reducer, part->operands[1], at)});
  }

  /// A product multiplies the sizes, and adds up the angles.
  ExprPtr reduce_parts(const Statement& statement, const ir::Access& at) {
    const ExprPtr& z = statement.body;
    if (!is_complex(z->type)) return reduce(statement, statement.reducer, z, at);
    const auto [x, y] = std::pair(ir::real_part(z), ir::imag_part(z));
    if (statement.reducer != ir::Reducer::Product) {
      return ir::apply(Op::Complex, {reduce_part(statement, x, at), reduce_part(statement, y, at)});
    }
    const ExprPtr size = reduce(statement, ir::Reducer::Product, ir::apply(Op::Abs, {z}), at);
    const ExprPtr angle = reduce(statement, ir::Reducer::Sum, ir::apply(Op::Atan2, {y, x}), at);
    return ir::apply(Op::Complex, {ir::apply(Op::Mul, {ir::apply(Op::Cos, {angle}), size}, true),
                                   ir::apply(Op::Mul, {ir::apply(Op::Sin, {angle}), size}, true)});
  }

  /// Runs the reduction, and gives the map that finishes it.
  Statement after_reduction(const Statement& statement) {
    const bool is_direct =
        !statement.scatters() && (statement.write != Write::Define ||
                                  makes_whole_target(statement, tensors_[statement.target.tensor]));
    Statement map = is_direct ? statement : over_elements(tensors_, statement);
    const ExprPtr value = reduce_parts(statement, map.target);
    map.filter = nullptr;
    const bool has_points = count_points(statement, all_indices(statement)) > 0;
    if (statement.write != Write::Define && !statement.addresses_all &&
        (!is_direct || statement.filter || !has_points)) {
      const ExprPtr yes = ir::constant(true, DType::Bool);
      map.filter = reduce(statement, ir::Reducer::Any, yes, map.target);
    }
    map.body = ir::finalise(std::exchange(map.finaliser, nullptr), value);
    map.reducer = ir::Reducer::Sum;
    map.addresses_all = false;
    return with_indices(map, kept_indices(map));
  }

  void split(Statement statement) {
    const int target = statement.target.tensor;
    const bool has_parts = is_complex(tensors_[target].dtype);
    if (!has_parts && !is_complex(statement.body->type)) return append(statement);
    const bool overwrites = statement.write != Write::Define && reads_target(tensors_, statement);
    const bool is_map = !statement.scatters() && reduced_indices(statement) == 0 &&
                        !statement.finaliser && statement.reducer == ir::Reducer::Sum;
    const bool is_linear = statement.reducer == ir::Reducer::Sum && !statement.finaliser;
    if (!is_map &&
        (!is_linear || overwrites || has_two_products(statement, ir::real_part(statement.body))))
      statement = after_reduction(statement);
    if (!has_parts) {
      statement.body = ir::cast(statement.body, ir::compute_type(tensors_[target].dtype));
      return append(statement);
    }
    if (!is_complex(statement.body->type))
      statement.body = ir::cast(statement.body, tensors_[target].dtype);
    if (overwrites) keep_for_second_part(statement);
    if (is_map && !overwrites && !statement.filter && !statement.recurs() &&
        (statement.write != Write::Define ||
         (!is_intermediate_[target] && makes_whole_target(statement, tensors_[target])))) {
      made_.erase(target);
      return append(
          interleaved(statement, ir::real_part(statement.body), ir::imag_part(statement.body)));
    }
    for (const int part : {0, 1}) {
      Statement own = statement;
      own.body = part_of(statement.body, part);
      own.target = made_.contains(target) ? ir::Access{made_[target][part], own.target.subscripts}
                                          : with_part(own.target, {{}, part});
      append(own);
    }
  }

  /// For a map that reads what its first part overwrites.
  void keep_for_second_part(Statement& map) {
    const auto kept = [&](const ExprPtr& value) {
      const Part part = extract_part(tensors_, map,
                                     {.name = tensors_[map.target.tensor].name + ".next",
                                      .body = value,
                                      .kept = all_indices(map)});
      append(part.statement);
      return part.value;
    };
    map.body = ir::apply(Op::Complex, {ir::real_part(map.body), kept(ir::imag_part(map.body))});
    if (map.filter) map.filter = kept(map.filter);
  }

  ir::Program program_;
  std::vector<ir::TensorInfo>& tensors_;
  /// By complex tensor, two real ones that have its present values; and those about to be made.
  std::map<int, std::array<int, 2>> parts_;
  std::map<int, std::array<int, 2>> made_;
  std::vector<bool> is_intermediate_;
};

}  // namespace

ir::Program lower_complex(ir::Program program) {
  const auto has_parts = [](const Statement& each) { return is_complex(each.body->type); };
  const bool is_needed = std::ranges::any_of(program.tensors, is_complex, &ir::TensorInfo::dtype) ||
                         std::ranges::any_of(program.statements, has_parts);
  if (!is_needed) return program;
  return ComplexLowering(std::move(program)).run();
}

}  // namespace ricci::plan
