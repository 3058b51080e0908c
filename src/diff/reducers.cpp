#include "diff/reducers.hpp"

#include <limits>
#include <utility>

#include "diff/algebra.hpp"
#include "diff/definitions.hpp"

namespace ricci::diff {
namespace {

using ir::Reducer;

class Shares {
 public:
  Shares(ir::Program& program, const ir::Statement& definition)
      : program_(program), definition_(definition), body_(definition.body) {}

  /// The element of `tensor` that each point addresses.
  ExprPtr at_element(int tensor) const {
    return ir::cast(element_at(program_.tensors, {tensor, definition_.target.subscripts}),
                    body_->type);
  }

  Adjoint of(const ExprPtr& g) {
    if (!gathers_points(definition_) || definition_.reducer == Reducer::Sum) return {g};
    if (definition_.reducer == Reducer::Product) return {g * product_of_others()};
    if (definition_.reducer == Reducer::Mean) {
      if (definition_.filter || definition_.scatters) return {g / count("_count", nullptr)};
      const double points = count_points(definition_, reduced_indices(definition_));
      return {g * ir::known(1 / points, body_->type)};
    }
    const ExprPtr result = at_element(definition_.target.tensor);
    if (definition_.reducer == Reducer::LogSumExp) {
      return {g * call(Op::Exp, body_ - result),
              differs(result, -std::numeric_limits<double>::infinity())};
    }
    const ExprPtr wins = equal(body_, result);
    return {g / count("_ties", wins), wins};
  }

 private:
  /// Reduces `value` over those points of each element at which `condition` holds.
  ExprPtr reduce(const char* role, Reducer reducer, ExprPtr value, const ExprPtr& condition) {
    const ir::TensorInfo target = program_.tensors[definition_.target.tensor];
    ir::Statement part = definition_;
    const int tensor =
        add_tensor(program_.tensors, target.name + role, body_->type, target.layout.shape);
    part.target.tensor = tensor;
    part.reducer = reducer;
    part.body = std::move(value);
    part.filter = ir::both(part.filter, condition);
    append_definition(program_, std::move(part));
    return at_element(tensor);
  }

  ExprPtr count(const char* role, const ExprPtr& condition) {
    return reduce(role, Reducer::Sum, like(body_, 1), condition);
  }

  /// Zeros are set apart, since nothing can be divided by them. Their sum is 0 too, but it has the
  /// slope that a second derivative needs.
  ExprPtr product_of_others() {
    const ExprPtr is_zero = equal(body_, 0);
    const ExprPtr rest = reduce("_rest", Reducer::Product, body_, differs(body_, 0));
    const ExprPtr other_zeros = count("_zeros", is_zero) - where(is_zero, like(body_, 1), 0);
    const ExprPtr other_zero =
        reduce("_zero", Reducer::Sum, body_, is_zero) - where(is_zero, body_, 0);
    return where(is_zero, rest, rest / body_) * where(equal(other_zeros, 0), like(body_, 1),
                                                      where(equal(other_zeros, 1), other_zero, 0));
  }

  ir::Program& program_;
  const ir::Statement& definition_;
  const ExprPtr& body_;
};

}  // namespace

Adjoint adjoint_of_body(ir::Program& program, const ir::Statement& definition, int cotangent) {
  Shares shares(program, definition);
  Adjoint adjoint = shares.of(shares.at_element(cotangent));
  const ExprPtr counts =
      ir::both(definition.filter, is_inside(program.tensors, definition, definition.target));
  adjoint.guard = ir::both(counts, adjoint.guard);
  return adjoint;
}

}  // namespace ricci::diff
