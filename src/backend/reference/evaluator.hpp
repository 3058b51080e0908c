// Expressions and accesses at one point of the domain.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "backend/reference/value.hpp"
#include "ir/program.hpp"

namespace ricci::backend::reference {

/// What the leaves of an expression stand for.
struct Environment {
  std::span<const ir::TensorInfo> tensors;
  std::span<void* const> buffers;
  std::span<const double> scalars;
  /// The position of each index.
  std::vector<std::int64_t> point;
  Value reduced = {};

  /// The element of `tensor` that lies `offset` elements from the address of its buffer.
  std::byte* element(int tensor, std::int64_t offset) const;
};

/// An expression or an access, as a list of steps in which a shared node stands once.
class Evaluator {
 public:
  Evaluator(const Environment& environment, const ir::Expr& expr);
  Evaluator(const Environment& environment, const ir::Access& access);

  /// Of the expression, at the environment's point.
  Value value();
  /// Of the element that the access addresses there; nothing in the padding.
  std::optional<std::int64_t> offset();

 private:
  struct Step {
    const ir::Expr* expr = nullptr;
    /// The steps that give the operands, and the general parts of the subscripts.
    std::vector<int> operands = {};
    std::vector<int> generals = {};
  };

  int add(const ir::Expr& expr);
  std::vector<int> add_generals(const ir::Access& access);
  void run();
  Value compute(const Step& step) const;
  Value read(const Step& step) const;
  std::optional<std::int64_t> locate(const ir::Access& access, std::span<const int> generals) const;

  const Environment& environment_;
  std::vector<Step> steps_;
  std::vector<Value> values_;
  std::unordered_map<const ir::Expr*, int> step_of_;
  const ir::Access* access_ = nullptr;
  std::vector<int> generals_;
};

}  // namespace ricci::backend::reference
