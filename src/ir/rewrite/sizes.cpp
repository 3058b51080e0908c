#include "ir/rewrite/sizes.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "ir/rewrite/walk.hpp"

namespace ricci::ir {
namespace {

template <typename AnyProgram, typename Visit>
void for_each_size(AnyProgram& program, const Visit& visit) {
  for (auto& tensor : program.tensors) {
    std::ranges::for_each(tensor.layout.shape, visit);
    std::ranges::for_each(tensor.layout.strides, visit);
  }
  for (auto& statement : program.statements) {
    for (auto& index : statement.indices) visit(index.extent);
  }
}

class Fingerprint {
 public:
  std::string of(const Program& program) && {
    bytes_.reserve(4096);
    put(program.is_simple, program.scalars.size(), program.tensors.size(), program.results.size());
    for (const int result : program.results) put(result);
    for (const TensorInfo& tensor : program.tensors) {
      put(tensor.dtype, tensor.argument, tensor.alias_group, tensor.is_rewritten,
          tensor.is_compared, tensor.alias_view, tensor.has_varying_shift, tensor.is_steady,
          tensor.layout.rank());
    }
    for (const Statement& statement : program.statements) add(statement);
    return std::move(bytes_);
  }

 private:
  template <typename... Words>
  void put(Words... words) {
    std::array<char, (sizeof(Words) + ...)> all;
    char* end = all.data();
    ((std::memcpy(end, &words, sizeof(words)), end += sizeof(words)), ...);
    bytes_.append(all.data(), all.size());
  }

  /// Puts a node down when it is first met, and then its number.
  void add(const ExprPtr& node) {
    const auto known = std::ranges::find(nodes_, node.get());
    put(static_cast<int>(known - nodes_.begin()));
    if (known != nodes_.end()) return;
    nodes_.push_back(node.get());
    put(node->op, node->type, node->dtype, node->id, node->zero_wins, node->value.index(),
        node->operands.size());
    std::visit([&](auto value) { put(value); }, node->value);
    for (const ExprPtr& operand : node->operands) add(operand);
    add(node->access);
  }

  void add(const Access& access) {
    put(access.tensor);
    for (const auto& [affine, general, edge] : access.subscripts) {
      put(affine.constant, edge, affine.terms.size());
      add(general);
      for (const auto& [index, coefficient] : affine.terms) put(index, coefficient);
    }
  }

  void add(const Statement& statement) {
    nodes_.assign(1, nullptr);
    put(statement.indices.size());
    for (const ExprPtr* root : {&statement.body, &statement.filter, &statement.finaliser})
      add(*root);
    for (const Index& index : statement.indices) put(index.partitions);
    add(statement.target);
    put(statement.write, statement.reducer, statement.kind.index(), statement.addresses_all,
        statement.has_fixed_order, statement.drops_nan, statement.strip > 0);
    if (const Sort* sort = statement.sort()) put(sort->index, sort->descending, sort->gives_values);
  }

  std::string bytes_;
  std::vector<const Expr*> nodes_;
};

/// `slopes` and `sloped` are the program and the statement with slopes in the place of sizes.
bool is_uniform(const Program& program, const Statement& statement, const Program& slopes,
                const Statement& sloped) {
  IndexSet growing = 0;
  for (int index = 0; index < std::ssize(sloped.indices); ++index)
    growing |= sloped.indices[index].extent != 0 ? only(index) : 0;
  const auto follows_length = [&](const ExprPtr& node) {
    return node->op == Op::Reduced || (node->op == Op::Index && contains(growing, node->id));
  };
  const auto fits = [&](const Access& access) {
    for (std::size_t axis = 0; axis < access.subscripts.size(); ++axis) {
      const auto& [affine, general, edge] = access.subscripts[axis];
      const std::int64_t slope = slopes.tensors[access.tensor].layout.shape[axis];
      // The binder may have proved from its bounds that such a subscript needs no check.
      if (std::ranges::any_of(nodes_of({general}), follows_length)) return false;
      if (slope == 0 && (indices_of(affine) & growing) == 0) continue;
      // The first element is there at any length.
      if (affine == Affine{} && !general && edge == Edge::None && &access != &statement.target)
        continue;
      const int index = affine.terms.empty() ? 0 : affine.terms[0].index;
      if (general || edge != Edge::None || affine != Affine::of(index) ||
          sloped.indices[index].extent != slope ||
          statement.indices[index].extent != program.tensors[access.tensor].layout.shape[axis]) {
        return false;
      }
    }
    return true;
  };
  const bool counts =
      statement.reducer == Reducer::Mean && (reduced_indices(statement) & growing) != 0;
  return !statement.scatters() && !goes_in_order(statement) && !counts && fits(statement.target) &&
         std::ranges::all_of(reads_of(statement),
                             [&](const ExprPtr& read) { return fits(read->access); });
}

}  // namespace

Dims sizes_of(const Program& program) {
  Dims sizes;
  for_each_size(program, [&](std::int64_t size) { sizes.push_back(size); });
  return sizes;
}

Program with_sizes(Program program, const Dims& sizes) {
  auto next = sizes.begin();
  for_each_size(program, [&](std::int64_t& size) { size = *next++; });
  return program;
}

std::string form_of(const Program& program) { return Fingerprint().of(program); }

bool is_uniform(const Program& program, const Dims& slopes) {
  const Program sloped = with_sizes(program, slopes);
  for (std::size_t n = 0; n < program.statements.size(); ++n) {
    if (!is_uniform(program, program.statements[n], sloped, sloped.statements[n])) return false;
  }
  return program.complete;
}

}  // namespace ricci::ir
