#include "plan/gpu/riders.hpp"

#include <algorithm>
#include <optional>
#include <set>
#include <utility>

#include "ir/rewrite/rewrite.hpp"
#include "plan/passes/edit.hpp"

namespace ricci::plan::gpu {
namespace {

constexpr std::size_t kMostNodes = 400;

/// Whether its point i touches only element i of vectors, and single numbers.
bool is_vector_map(const Kernel& kernel, const std::vector<ir::TensorInfo>& tensors) {
  if (!kernel.lone || kernel.nest.stages.size() != 1) return false;
  const ir::Statement& map = *kernel.lone;
  if (map.indices.size() != 1 || !std::holds_alternative<ir::MapReduce>(map.kind)) return false;
  const auto is_element = [&](const ir::Access& access) {
    return is_affine(access) && access.subscripts.size() == 1 &&
           access.subscripts[0].affine == ir::Affine::of(0);
  };
  return map.indices[0].extent > 1 && is_element(map.target) &&
         std::ranges::all_of(reads_of(map), [&](const ir::ExprPtr& read) {
           return is_element(read->access) || tensors[read->access.tensor].layout.size() == 1;
         });
}

bool can_share_kernel(const std::vector<ir::Statement>& maps,
                      const std::vector<ir::TensorInfo>& tensors, const Target& target) {
  std::set<int> named;
  std::set<int> written;
  std::size_t nodes = 0;
  for (const ir::Statement& map : maps) {
    written.insert(map.target.tensor);
    named.insert(map.target.tensor);
    for (const ir::ExprPtr& read : reads_of(map)) named.insert(read->access.tensor);
    nodes += nodes_of(map).size();
  }
  // A launch tells by its root whether it changes an argument.
  const bool may_write_arguments = tensors[maps.back().target.tensor].argument >= 0;
  const auto is_safe = [&](int tensor) {
    const auto overlaps = [&](int other) {
      return other != tensor && may_alias(tensors[tensor], tensors[other]);
    };
    return (may_write_arguments || tensors[tensor].argument < 0) &&
           std::ranges::none_of(named, overlaps);
  };
  return written.size() == maps.size() && std::ssize(named) < target.group.buffers &&
         nodes <= kMostNodes && std::ranges::all_of(written, is_safe);
}

std::optional<Kernel> joined(const Kernel& first, const Kernel& second,
                             const std::vector<ir::TensorInfo>& tensors, const Target& target) {
  if (!is_vector_map(first, tensors) || !is_vector_map(second, tensors) ||
      first.lone->indices[0].extent != second.lone->indices[0].extent) {
    return {};
  }
  std::vector<ir::Statement> maps = first.nest.riders;
  maps.push_back(*first.lone);
  const auto as_just_computed = [&](const ir::ExprPtr&, const ir::ExprPtr& node) {
    const auto maker = std::ranges::find(
        maps, node->access.tensor, [](const ir::Statement& map) { return map.target.tensor; });
    return maker == maps.end() ? node : ir::cast(maker->body, tensors[node->access.tensor].dtype);
  };
  maps.push_back(share_common(rewrite(*second.lone, as_just_computed)));
  if (!can_share_kernel(maps, tensors, target)) return {};
  Kernel kernel = schedule_alone(tensors, maps.back(), target);
  if (!is_vector_map(kernel, tensors)) return {};
  maps.pop_back();
  kernel.linked.riders = kernel.nest.riders = maps;
  return kernel;
}

}  // namespace

std::vector<Kernel> join_maps(std::vector<Kernel> kernels,
                              const std::vector<ir::TensorInfo>& tensors, const Target& target) {
  std::vector<Kernel> fewer;
  for (Kernel& kernel : kernels) {
    std::optional<Kernel> both =
        fewer.empty() ? std::nullopt : joined(fewer.back(), kernel, tensors, target);
    if (both) fewer.pop_back();
    fewer.push_back(both ? *std::move(both) : std::move(kernel));
  }
  return fewer;
}

}  // namespace ricci::plan::gpu
