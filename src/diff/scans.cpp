#include "diff/scans.hpp"

#include <limits>
#include <optional>
#include <utility>

#include "diff/algebra.hpp"
#include "ir/rewrite/rewrite.hpp"

namespace ricci::diff {
namespace {

/// All expressions are over the indices of the scan.
class ScanRules {
 public:
  ScanRules(ir::Program& program, const ir::Statement& scan)
      : program_(program),
        scan_(scan),
        along_(scan.scan()->index),
        x_(scan.body),
        y_(element_at(program.tensors, scan.target)) {}

  std::vector<ReadAdjoint> of(int cotangent) {
    const ExprPtr g = element_at(program_.tensors, {cotangent, scan_.target.subscripts});
    if (scan_.reducer == ir::Reducer::Product) return {{x_->access, {of_product(g)}}};
    if (scan_.reducer == ir::Reducer::LogSumExp) return {{x_->access, {of_log_sum_exp(g)}}};
    const ExprPtr factor = scan_.scan()->factor;
    const ExprPtr back = sum_backwards(g, factor);
    if (!factor) return {{x_->access, {back}}};
    const ExprPtr is_used = less(ir::constant(std::int64_t{0}, DType::I64), ir::index(along_));
    return {{x_->access, {back}}, {factor->access, {times(back, moved(y_, -1, 0)), is_used}}};
  }

 private:
  /// No division, so factors of 0 are exact. After one, `back` may overflow and must not count.
  ExprPtr of_product(const ExprPtr& g) {
    const ExprPtr before = moved(y_, -1, 1);
    const ExprPtr back = sum_backwards(g, x_);
    return where(call(Op::Or, differs(before, 0), call(Op::IsFinite, back)), times(back, before),
                 0);
  }

  ExprPtr of_log_sum_exp(const ExprPtr& g) {
    constexpr double kNothing = -std::numeric_limits<double>::infinity();
    const auto share_of = [&](const ExprPtr& part) {
      return where(differs(part, kNothing), call(Op::Exp, part - y_), 0);
    };
    const ExprPtr link = stored("_link", share_of(moved(y_, -1, kNothing)));
    const ExprPtr weight = stored("_weight", share_of(x_));
    // The weights of each result add up to 1 but for its rounding, which may be far above 1.
    const ExprPtr mass = stored("_mass", weight, ir::Scan{along_, link});
    const ExprPtr level = stored("_level", where(differs(mass, 0), over(g, mass), 0));
    return times(sum_backwards(level, link), weight);
  }

  ir::Substitution with_position(ir::Affine position) const {
    ir::Substitution point = ir::keep_indices(scan_.indices.size());
    point[along_] = std::move(position);
    return point;
  }

  /// A read some positions further on, which gives `outside` past the end of its row.
  ExprPtr moved(const ExprPtr& read, std::int64_t by, double outside) const {
    ir::Access access = substitute(read, with_position({{{along_, 1}}, by}))->access;
    for (ir::Subscript& subscript : access.subscripts) {
      if (subscript.affine.coefficient(along_) != 0) subscript.edge = ir::Edge::Pad;
    }
    return ir::read(std::move(access), read->dtype, like(read, outside));
  }

  /// Appends a statement like the scan, and gives the read of what it stores at each point.
  ExprPtr stored(const char* role, const ExprPtr& value, std::optional<ir::Scan> sum = {}) {
    const ir::TensorInfo model = program_.tensors[scan_.target.tensor];
    const DType dtype = sum ? value->dtype : value->type;
    ir::Statement statement = {.indices = scan_.indices, .target = scan_.target, .body = value};
    statement.target.tensor =
        add_tensor(program_.tensors, model.name + role, dtype, model.layout.shape);
    if (sum) statement.kind = *std::move(sum);
    program_.statements.push_back(statement);
    return element_at(program_.tensors, statement.target);
  }

  /// The factor of each position, which may be null, multiplies what goes back from there.
  ExprPtr sum_backwards(const ExprPtr& terms, const ExprPtr& factor) {
    const ExprPtr sum =
        stored("_back", terms, ir::Scan{along_, factor ? moved(factor, 1, 0) : nullptr});
    ir::Statement& statement = program_.statements.back();
    const std::int64_t last = scan_.indices[along_].extent - 1;
    statement = substitute(statement, with_position({{{along_, -1}}, last}));
    return sum;
  }

  ir::Program& program_;
  const ir::Statement& scan_;
  int along_;
  ExprPtr x_;
  ExprPtr y_;
};

}  // namespace

std::vector<ReadAdjoint> adjoints_of_scan(ir::Program& program, const ir::Statement& scan,
                                          int cotangent) {
  return ScanRules(program, scan).of(cotangent);
}

}  // namespace ricci::diff
