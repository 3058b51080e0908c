#include "ir/link/early_writes.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "ir/rewrite/edit.hpp"
#include "ir/rewrite/rewrite.hpp"

namespace ricci::ir {
namespace {

/// Has the statements before `position` use new memory in the place of `memory`, and copies that
/// over there.
void move_earlier_uses(Program& program, int position, int memory) {
  std::vector<TensorInfo>& tensors = program.tensors;
  const int earlier = static_cast<int>(tensors.size());
  std::map<int, int> twins;
  const auto twin_of = [&](int tensor) {
    const auto [twin, is_new] = twins.try_emplace(tensor, static_cast<int>(tensors.size()));
    if (is_new) {
      TensorInfo own = tensors[tensor];
      own.buffer = earlier;
      own.alias_view = twin->second;
      tensors.push_back(std::move(own));
    }
    return twin->second;
  };
  Statement copy = over_whole(tensors, memory);
  copy.body = element_at(tensors, {twin_of(memory), copy.target.subscripts});
  copy.call = program.statements[position].call;
  for (Statement& statement : std::span(program.statements).first(position)) {
    statement = rewrite_accesses(std::move(statement), [&](Access access) {
      if (tensors[access.tensor].buffer == memory) access.tensor = twin_of(access.tensor);
      return access;
    });
  }
  program.statements.insert(program.statements.begin() + position, std::move(copy));
}

}  // namespace

Program spare_early_writes(Program program, const Loop& loop) {
  std::set<int> made_in_steps;
  for (const auto& [memory, advance] : loop.carried) made_in_steps.insert(memory);
  std::set<int> read_in_steps;
  for (int n = 0; n < std::ssize(program.statements); ++n) {
    const Statement& statement = program.statements[n];
    if (statement.call < loop.first_call || statement.call >= loop.first_closing_call ||
        program.tensors[statement.target.tensor].layout.size() == 0) {
      continue;
    }
    std::vector<int> memories;
    for (const Access& access : accesses_of(statement))
      memories.push_back(program.tensors[access.tensor].buffer);
    const int target = memories.back();
    if (std::ranges::any_of(memories, [&](int each) { return made_in_steps.contains(each); })) {
      made_in_steps.insert(target);
      read_in_steps.insert(memories.begin(), memories.end());
    } else if (!statement.recurs() && program.tensors[target].argument < 0 &&
               read_in_steps.erase(target) > 0) {
      move_earlier_uses(program, n++, target);
    }
  }
  return program;
}

}  // namespace ricci::ir
