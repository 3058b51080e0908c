// H[bin[n]] = w[n] |> f(_)
//
// becomes
//
// total[k] = 0;  total[bin[n]] = total[bin[n]] + f64(w[n]), in order
// count[k] = 0;  count[bin[n]] = count[bin[n]] + 1, in order
// H[k] = count[k] != 0 ? f(f32(total[k])) : H[k]
#include <utility>

#include "ir/rewrite/rewrite.hpp"
#include "plan/passes/edit.hpp"
#include "plan/passes/targets.hpp"

namespace ricci::plan {
namespace {

using ir::ExprPtr;
using ir::Op;
using ir::Reducer;
using ir::Write;

bool accumulates(const ir::Statement& statement) {
  return (statement.write == Write::Add || statement.write == Write::Subtract) &&
         statement.reducer == Reducer::Sum && !statement.finaliser;
}

/// Whether adding each point straight into the target is right, and loses little to rounding.
bool updates_directly(const ir::Program& program, const ir::Statement& statement) {
  constexpr double kShortSum = 256;
  constexpr double kSparse = 8;
  const ir::TensorInfo& target = program.tensors[statement.target.tensor];
  if (!accumulates(statement) || statement.body->type != ir::compute_type(target.dtype) ||
      overwrites(program.tensors, statement, reads_of(statement))) {
    return false;
  }
  if (target.dtype != DType::F32) return is_integer(target.dtype) || target.dtype == DType::F64;
  const double points = count_points(statement, all_indices(statement));
  return points <= kShortSum || points * kSparse <= static_cast<double>(target.layout.size());
}

class Scatter {
 public:
  Scatter(ir::Program& program, const ir::Statement& statement)
      : program_(program),
        statement_(statement),
        finish_(over_elements(program.tensors, statement)) {}

  void lower() {
    const ExprPtr result = ir::finalise(finish_.finaliser, reduce());
    ExprPtr addressed;
    if (statement_.write != Write::Define && !accumulates(statement_)) {
      addressed = ir::apply(Op::NotEqual, {count(), ir::constant(false, DType::I64)});
    }
    finish_.body = stored_value(program_.tensors, finish_, result, addressed);
    finish_.finaliser = nullptr;
    finish_.write = Write::Replace;
    program_.statements.push_back(std::move(finish_));
  }

 private:
  /// Reduces `value` into a new tensor of the target's shape.
  int gather_into(const char* role, Reducer reducer, const ExprPtr& value, ExprPtr start = {}) {
    const ir::TensorInfo target = program_.tensors[statement_.target.tensor];
    ir::Statement update = statement_;
    update.target.tensor =
        add_tensor(program_.tensors, target.name + '.' + role, value->type, target.layout.shape);
    update.write = Write::Replace;
    update.finaliser = nullptr;
    update.body = combine(reducer, element_at(program_.tensors, update.target), value);

    ir::Statement fill = over_elements(program_.tensors, update);
    fill.body = start ? std::move(start) : identity_of(reducer, value->type);
    program_.statements.push_back(std::move(fill));
    program_.statements.push_back(update);
    return update.target.tensor;
  }

  ExprPtr at_element(int tensor) const {
    return element_at(program_.tensors, {tensor, finish_.target.subscripts});
  }

  ExprPtr count() {
    if (count_ < 0) count_ = gather_into("count", Reducer::Sum, ir::constant(true, DType::I64));
    return at_element(count_);
  }

  /// In F64, so that the error does not grow with the number of points that collide.
  ExprPtr float_sum(const ExprPtr& value) {
    // Adding -0 changes no element, so `+=` need not know which ones are addressed.
    const double start = accumulates(statement_) && statement_.write == Write::Add ? -0.0 : 0.0;
    return at_element(gather_into("total", Reducer::Sum, ir::cast(value, DType::F64),
                                  ir::constant(start, DType::F64)));
  }

  ExprPtr log_sum_exp(const ExprPtr& value) {
    const ExprPtr zero = ir::constant(0.0, value->type);
    const auto finite_or_zero = [&](const ExprPtr& x) {
      return ir::apply(Op::Select, {ir::apply(Op::IsFinite, {x}), x, zero});
    };
    const int greatest = gather_into("max", Reducer::Max, value);
    const ExprPtr shift = element_at(program_.tensors, {greatest, statement_.target.subscripts});
    const ExprPtr sum =
        float_sum(ir::apply(Op::Exp, {ir::apply(Op::Sub, {value, finite_or_zero(shift)})}));
    return ir::apply(Op::Add, {finite_or_zero(at_element(greatest)),
                               ir::cast(ir::apply(Op::Log, {sum}), value->type)});
  }

  ExprPtr reduce() {
    const ExprPtr& body = statement_.body;
    const Reducer reducer = statement_.reducer;
    if (reducer == Reducer::LogSumExp) return log_sum_exp(body);
    if (reducer == Reducer::Mean) {
      const ExprPtr total = float_sum(body);
      return ir::cast(ir::apply(Op::Div, {total, ir::cast(count(), DType::F64)}), body->type);
    }
    if (reducer == Reducer::Sum && is_float(body->type))
      return ir::cast(float_sum(body), body->type);
    return at_element(gather_into("total", reducer, body));
  }

  ir::Program& program_;
  const ir::Statement& statement_;
  ir::Statement finish_;
  int count_ = -1;
};

}  // namespace

void lower_scatter(ir::Program& program, const ir::Statement& statement) {
  if (!updates_directly(program, statement)) return Scatter(program, statement).lower();
  ir::Statement update = statement;
  update.body = stored_value(program.tensors, statement, statement.body, nullptr);
  update.write = Write::Replace;
  program.statements.push_back(std::move(update));
}

}  // namespace ricci::plan
