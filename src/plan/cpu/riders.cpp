#include "plan/cpu/riders.hpp"

#include <algorithm>

#include "ir/rewrite/edit.hpp"

namespace ricci::plan {
namespace {

std::optional<std::vector<int>> pair_along(const ir::Access& own, const ir::Access& other,
                                           const ir::Statement& sum, const ir::Statement& map) {
  if (own.tensor != other.tensor || !is_affine(own) || !is_affine(other)) return std::nullopt;
  std::vector<int> partners(sum.indices.size(), -1);
  ir::IndexSet taken = 0;
  for (std::size_t axis = 0; axis < own.subscripts.size(); ++axis) {
    const auto& a = own.subscripts[axis].affine.terms;
    const auto& b = other.subscripts[axis].affine.terms;
    if (a.empty() && b.empty()) continue;
    if (a.size() != 1 || b.size() != 1 || partners[a[0].index] >= 0 ||
        ir::contains(taken, b[0].index) ||
        sum.indices[a[0].index].extent != map.indices[b[0].index].extent) {
      return std::nullopt;
    }
    partners[a[0].index] = b[0].index;
    taken |= ir::only(b[0].index);
  }
  if (taken != all_indices(map) || std::ranges::count(partners, -1) > 0) return std::nullopt;
  return partners;
}

}  // namespace

std::optional<std::vector<int>> pair_indices(const ir::Statement& sum, const ir::Statement& map) {
  if (sum.scatters() || sum.reducer != ir::Reducer::Sum || sum.check() || sum.finaliser ||
      std::ssize(sum.indices) >= kMaxRank || reduces(map) || map.scatters()) {
    return std::nullopt;
  }
  for (const ir::ExprPtr& own : reads_of(sum)) {
    for (const ir::ExprPtr& other : reads_of(map)) {
      if (auto partners = pair_along(own->access, other->access, sum, map)) return partners;
    }
  }
  return std::nullopt;
}

}  // namespace ricci::plan
