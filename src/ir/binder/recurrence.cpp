#include "ir/binder/recurrence.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "ir/binder/statement.hpp"
#include "ir/rewrite/cycles.hpp"
#include "ir/rewrite/edit.hpp"
#include "ir/rewrite/order.hpp"

namespace ricci::ir::binder {
namespace {

using Texts = std::span<const notation::Statement>;

bool defines(const notation::Statement& text) {
  return text.assignment == notation::Assignment::Define;
}

void make_targets(Scope& scope, Texts texts) {
  OpenRecurrence recurrence = {.first_tensor = static_cast<int>(scope.tensors().size())};
  for (const notation::Statement& text : texts) {
    if (!defines(text) || scope.find(text.target.name) != nullptr) {
      scope.refuse({fmt::format("{} stands within a recurrence, but is not new", text.target.name),
                    {text.target.place},
                    {fmt::format("the recurrence runs from {} to {}, and each statement in it uses "
                                 ":= with a name of its own",
                                 texts.front().target.name, texts.back().target.name),
                     "move this one before or after it, or rename its target"}});
    }
    const int tensor = scope.add_tensor(text.target.name, DType::I64, dense_layout({}));
    scope.define(text.target.name, tensor);
    recurrence.weak.insert(tensor);
    recurrence.end_tensor = tensor + 1;
  }
  scope.recurrence = std::move(recurrence);
}

/// Gives whether any type has changed.
bool outline(Scope& scope, OpenRecurrence& recurrence, Texts texts) {
  bool has_changed = false;
  int& tensor = recurrence.next_tensor = recurrence.first_tensor;
  for (const notation::Statement& text : texts) {
    const DType old = scope.type_of(tensor);
    const Type type = outline_statement(scope, text);
    const bool has_firmed = !type.weak && recurrence.weak.erase(tensor) > 0;
    has_changed = has_changed || has_firmed || type.dtype != old;
    scope.set_type(tensor++, type.dtype);
  }
  return has_changed;
}

/// A target starts as a weak integer, and so gets the least type that its statement keeps.
void settle_types(Scope& scope, OpenRecurrence& recurrence, Texts texts) {
  const std::size_t most_rounds = 4 * texts.size() + 8;
  for (std::size_t round = 0; round < most_rounds; ++round) {
    if (!outline(scope, recurrence, texts) && std::exchange(recurrence.weak, {}).empty()) return;
  }
  scope.refuse({"the types in this recurrence do not settle",
                {texts.front().target.place},
                {"cast each value that is stored, as with f32(...)"}});
}

void require_order(const Scope& scope, Texts texts, std::span<const Statement> loop) {
  notation::Diagnostic error = {"the recurrence has no order"};
  std::vector<std::string> names;
  for (const int member : find_order(loop).deadlock) {
    const std::string& name = scope.tensors()[loop[member].target.tensor].name;
    const auto text = std::ranges::find(texts, name, [](auto& each) { return each.target.name; });
    if (text == texts.end()) continue;
    names.push_back(name);
    error.places.push_back(text->target.place);
  }
  if (names.empty()) return;
  std::string chain = names[0];
  for (std::size_t n = 1; n <= names.size(); ++n)
    chain += (n == 1 ? " reads " : ", which reads ") + names[n % names.size()];
  error.notes = {chain + ", and no index puts all those reads before the element that needs them",
                 "each cycle must move one way along an index, by a shift such as pad(t-1) or a "
                 "filter such as j < i"};
  if (names.size() == 1)
    error.notes.push_back(
        fmt::format("if {} is meant to exist already, pass it as an argument", names[0]));
  scope.refuse(error);
}

/// The state of 16-bit floats keeps 32 bits, so a result is a rounded copy of it.
void round_result(Scope& scope, const notation::Statement& text) {
  const int state = scope.find(text.target.name)->tensor;
  const TensorInfo wide = scope.tensors()[state];
  if (wide.dtype == scope.type_of(state) || !scope.returns(text)) return;
  Statement copy =
      over_whole(scope.tensors(), scope.add_tensor(wide.name, scope.type_of(state), wide.layout));
  copy.body = read({state, copy.target.subscripts}, wide.dtype);
  copy.text = fmt::format("{} is rounded", wide.name);
  scope.define(wide.name, copy.target.tensor);
  scope.add(std::move(copy));
}

}  // namespace

std::size_t count_recurrence(const Scope& scope, Texts rest) {
  std::size_t count = 0;
  const auto note = [&](const Node& node) {
    if (node.kind != Kind::Read || scope.find(node.name) != nullptr) return;
    const auto maker = std::ranges::find_if(
        rest, [&](const auto& text) { return defines(text) && text.target.name == node.name; });
    if (maker != rest.end())
      count = std::max(count, static_cast<std::size_t>(maker - rest.begin()) + 1);
  };
  for (std::size_t n = 0; n < std::max<std::size_t>(count, 1) && defines(rest[n]); ++n) {
    for_each_node(rest[n].body, note);
    if (rest[n].filter) for_each_node(*rest[n].filter, note);
    for (const Node& finaliser : rest[n].finalisers) for_each_node(finaliser, note);
  }
  return count;
}

void bind_recurrence(Scope& scope, Texts texts) {
  make_targets(scope, texts);
  OpenRecurrence& recurrence = *scope.recurrence;
  settle_types(scope, recurrence, texts);
  recurrence.is_outline = false;
  recurrence.next_tensor = recurrence.first_tensor;
  for (const notation::Statement& text : texts) {
    bind_statement(scope, text);
    ++recurrence.next_tensor;
  }
  const std::vector<Statement> sorted = sorted_by_reads(std::move(recurrence.statements));
  scope.recurrence.reset();
  const std::vector<Cycle> cycles = find_cycles(sorted);
  for (int n = 0; n < std::ssize(sorted); ++n) {
    if (sorted[n].recurs() && cycles[n].first == n)
      require_order(scope, texts, std::span(sorted).subspan(n, cycles[n].end - n));
    scope.add(sorted[n]);
  }
  for (const notation::Statement& text : texts) round_result(scope, text);
}

}  // namespace ricci::ir::binder
