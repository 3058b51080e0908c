#include "diff/reducers.hpp"

#include <limits>
#include <utility>

#include "diff/algebra.hpp"
#include "diff/definitions.hpp"
#include "diff/pieces.hpp"
#include "ir/complex.hpp"

namespace ricci::diff {
namespace {

using ir::Reducer;

/// Below it, the rounding of a `logsumexp` changes its weights by at most 16 units in the last
/// place.
constexpr double kFinelyRounded = 64;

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
    if (definition_.reducer == Reducer::Product) return {times(g, shared(product_of_others()))};
    if (definition_.reducer == Reducer::Mean) {
      if (definition_.filter || definition_.scatters()) return {g / count("_count", nullptr)};
      const double points = count_points(definition_, reduced_indices(definition_));
      return {g * ir::known(1 / points, body_->type)};
    }
    const ExprPtr result = at_element(definition_.target.tensor);
    if (definition_.reducer == Reducer::LogSumExp) {
      // The weights add up to 1 but for the rounding of the result, which may be far above 1.
      const ExprPtr weight = call(Op::Exp, body_ - result);
      const ExprPtr counts = differs(result, -std::numeric_limits<double>::infinity());
      const ExprPtr is_coarse = less(like(result, kFinelyRounded), call(Op::Abs, result));
      const ExprPtr mass = where(is_coarse, reduce("_mass", Reducer::Sum, weight, is_coarse), 1);
      return {times(over(g, mass), weight), counts};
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

  /// In integers, since a mask can be taken from one as it is.
  ExprPtr count(const char* role, const ExprPtr& condition) {
    return reduce(role, Reducer::Sum, ir::constant(true, DType::I64), condition);
  }

  /// A value that holds the body many times would otherwise be repeated for each of its reads.
  ExprPtr shared(const ExprPtr& value) {
    constexpr std::size_t kFewReads = 2;
    const bool is_short = reads_of(definition_).size() <= kFewReads;
    return is_short || !conditions_of(definition_.filter).others.empty() ||
                   std::ssize(definition_.indices) > kMaxRank
               ? value
               : add_piece(program_, definition_, value);
  }

  /// Zeros are set apart, since nothing can be divided by them. Their sum is 0 too, but it has the
  /// slope that a second derivative needs.
  ExprPtr product_of_others() {
    const ExprPtr is_zero = equal(body_, 0);
    const ExprPtr rest = reduce("_rest", Reducer::Product, body_, differs(body_, 0));
    const ExprPtr other_zeros = count("_zeros", is_zero) - where(is_zero, like(body_, 1), 0);
    const ExprPtr other_zero =
        reduce("_zero", Reducer::Sum, body_, is_zero) - where(is_zero, body_, 0);
    const ExprPtr plain = where(is_zero, rest, rest / body_);
    const auto with_zeros = [&](const ExprPtr& others) {
      return where(equal(other_zeros, 0), others,
                   times(where(equal(other_zeros, 1), other_zero, 0), others));
    };
    if (is_complex(body_->type)) return ir::conjugate(with_zeros(plain));
    const double least =
        is_single() ? std::numeric_limits<float>::min() : std::numeric_limits<double>::min();
    const ExprPtr is_sound =
        call(Op::And, call(Op::IsFinite, rest), less(like(rest, least), call(Op::Abs, rest)));
    return with_zeros(where(is_sound, plain, others_by_roots(is_zero)));
  }

  /// For where the whole product has left the range of its type. That of the square roots has not,
  /// if the product of the others is within it.
  ExprPtr others_by_roots(const ExprPtr& is_zero) {
    const ExprPtr is_infinite = call(Op::IsInf, body_);
    const ExprPtr size =
        where(call(Op::Or, is_zero, is_infinite), like(body_, 1), call(Op::Abs, body_));
    const ExprPtr root =
        where(less(body_, like(body_, 0)), like(body_, -1), 1) * call(Op::Sqrt, size);
    const ExprPtr others = reduce("_root", Reducer::Product, root, nullptr) / root;
    const ExprPtr has_infinity =
        less(where(is_infinite, like(body_, 1), 0), count("_infinities", is_infinite));
    return others * where(has_infinity, like(body_, std::numeric_limits<double>::infinity()),
                          call(Op::Abs, others));
  }

  bool is_single() const { return body_->type == DType::F32; }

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
