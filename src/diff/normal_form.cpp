#include "diff/normal_form.hpp"

#include <numeric>
#include <utility>

#include "core/check.hpp"
#include "diff/algebra.hpp"
#include "diff/definitions.hpp"
#include "diff/pieces.hpp"
#include "ir/rewrite/rewrite.hpp"

namespace ricci::diff {
namespace {

using ir::Statement;
using ir::Write;

class Normaliser {
 public:
  explicit Normaliser(const ir::Program& original)
      : original_(original),
        form_{{.tensors = original.tensors,
               .statements = {},
               .results = {},
               .scalars = original.scalars},
              std::vector<int>(original.tensors.size())},
        overwriter_(original.tensors.size(), -1) {
    std::iota(form_.latest.begin(), form_.latest.end(), 0);
    for (ir::TensorInfo& tensor : tensors()) tensor.alias_group = tensor.alias_view = -1;
  }

  NormalForm run() && {
    for (const Statement& statement : original_.statements) {
      if (statement.check()) continue;
      note_write(statement.target.tensor, define(share_common(over_latest(statement))));
    }
    return std::move(form_);
  }

 private:
  std::vector<ir::TensorInfo>& tensors() { return form_.program.tensors; }

  int latest(int tensor) const {
    if (overwriter_[tensor] >= 0) {
      fail(
          "the formula has no gradient: it writes {0}, and then uses {1}, which overlaps it\n"
          "  pass a copy of {1}, or make two calls",
          original_.tensors[overwriter_[tensor]].name, original_.tensors[tensor].name);
    }
    return form_.latest[tensor];
  }

  void note_write(int target, int version) {
    const ir::TensorInfo& written = original_.tensors[target];
    for (int n = 0; n < std::ssize(original_.tensors); ++n) {
      const ir::TensorInfo& other = original_.tensors[n];
      if (n != target && !may_alias(written, other)) continue;
      if (n == target || other.alias_view == written.alias_view) {
        form_.latest[n] = version;
      } else {
        overwriter_[n] = target;
      }
    }
  }

  Statement over_latest(const Statement& statement) const {
    return rewrite(statement, [&](const ExprPtr&, const ExprPtr& node) {
      if (node->op != Op::Read || latest(node->access.tensor) == node->access.tensor) return node;
      ir::Expr read = *node;
      read.access.tensor = latest(read.access.tensor);
      return std::make_shared<const ir::Expr>(std::move(read));
    });
  }

  /// A tensor of the shape of `model`.
  int add_like(int model, const std::string& suffix, DType dtype) {
    const ir::TensorInfo info = tensors()[model];
    return add_tensor(tensors(), info.name + suffix, dtype, info.layout.shape);
  }

  int add(Statement statement, int target) {
    statement.target.tensor = target;
    statement.write = Write::Define;
    statement.finaliser = nullptr;
    if (!statement.recurs()) statement.body = cut_into_pieces(form_.program, statement);
    form_.program.statements.push_back(std::move(statement));
    return target;
  }

  /// For each element of the target, a count that is 0 unless the statement addresses it.
  int count_points_of(Statement statement) {
    statement.reducer = ir::Reducer::Sum;
    statement.body = ir::constant(1.0, DType::F32);
    if (statement.addresses_all) {
      statement.filter = statement.finaliser = nullptr;
      statement = with_indices(statement, kept_indices(statement));
    }
    const int hit = add_like(statement.target.tensor, "_hits", DType::F32);
    return add(std::move(statement), hit);
  }

  /// A map over all the target's elements, with the statement's finaliser in terms of them.
  Statement over_elements(const Statement& statement) {
    Statement map = over_whole(tensors(), statement.target.tensor);
    ir::Substitution solved(statement.indices.size());
    for (int axis = 0; axis < std::ssize(map.indices); ++axis) {
      const auto& [affine, general, edge] = statement.target.subscripts[axis];
      if (general || affine.terms.size() != 1 || affine.terms[0].coefficient != 1) continue;
      solved[affine.terms[0].index] = {{{axis, 1}}, -affine.constant};
    }
    map.finaliser = substitute(statement.finaliser, solved);
    return pad_reads(tensors(), map);
  }

  /// Gives the tensor that holds the target's new values.
  int define(const Statement& statement) {
    const int target = statement.target.tensor;
    if (statement.sort()) {
      form_.program.statements.push_back(statement);
      return target;
    }
    const DType dtype = tensors()[target].dtype;
    const bool is_new = statement.write == Write::Define;
    const DType type = finds_position(statement.reducer) ? DType::I64 : statement.body->type;
    const bool is_whole = makes_whole_target(statement, tensors()[target]);
    // The order of a loop may rest on a filter.
    const bool is_map =
        is_whole && !gathers_points(statement) && !(statement.recurs() && statement.filter);
    if (is_new && !is_map && !statement.finaliser && type == dtype) return add(statement, target);

    Statement map = is_whole ? statement : over_elements(statement);
    const auto at_element = [&](int tensor) {
      return element_at(tensors(), {tensor, map.target.subscripts});
    };
    const ExprPtr value =
        is_map ? where(statement.filter, statement.body, identity_of(statement.reducer, type))
               : at_element(add(statement, add_like(target, "_raw", type)));
    ExprPtr result = ir::finalise(map.finaliser, value);
    if (!is_new) {
      const ExprPtr old = at_element(latest(target));
      if (statement.write != Write::Replace) {
        result = call(statement.write == Write::Add ? Op::Add : Op::Sub,
                      ir::cast(old, result->type), result);
      }
      ExprPtr hit = is_map && !statement.addresses_all ? statement.filter : nullptr;
      const bool adds_zero_elsewhere = statement.write != Write::Replace && !statement.finaliser &&
                                       statement.reducer == ir::Reducer::Sum;
      if (!is_map && !(is_whole && statement.addresses_all) && !adds_zero_elsewhere) {
        hit = differs(at_element(count_points_of(statement)), 0);
      }
      result = where(hit, ir::cast(result, dtype), old);
    }
    map.body = result;
    map.filter = map.finaliser = nullptr;
    map.reducer = ir::Reducer::Sum;
    return add(with_indices(map, kept_indices(map)),
               is_new ? target : add_like(target, "'", dtype));
  }

  const ir::Program& original_;
  NormalForm form_;
  /// By tensor: an argument whose writing has changed a part of it, or -1.
  std::vector<int> overwriter_;
};

}  // namespace

NormalForm normal_form(const ir::Program& program) { return Normaliser(program).run(); }

}  // namespace ricci::diff
