#include "api/grad/view_writes.hpp"

#include <algorithm>
#include <map>

#include "api/vmap/hidden_axes.hpp"

namespace ricci::tape {
namespace {

/// For a tensor that the examples of a `vmap` shared, until each wrote into it.
int spread_over(Tape& tape, int variable, std::span<const HiddenAxis> axes) {
  if (variable < 0 || axes.empty()) return variable;
  std::vector<runtime::Examples> all;
  for (const HiddenAxis& axis : axes) all.push_back(axis.examples);
  const int spread = tape.new_variable();
  tape.add({{variable}, {spread}, [all](const Cotangents& given) {
              return Cotangents{hidden::sum_over(given[0].value(), all)};
            }});
  return spread;
}

}  // namespace

ViewWrites::ViewWrites(const Call& call) {
  const std::vector<int>& all = call.routine->written();
  for (const int written : all) {
    Tensor view = call.tensor(written);
    const auto shares_storage = [&](int other) {
      return other != written && call.tensor(other).impl().storage == view.impl().storage;
    };
    if (!view.impl().derivation || std::ranges::any_of(all, shares_storage)) continue;
    const std::string& name = call.routine->program().tensors[written].name;
    variables_of(view, name);
    keep_old_values(view);
    while (const std::shared_ptr<const Derivation> derivation = view.impl().derivation) {
      const Tensor& base = derivation->base;
      if (overlaps_itself(base.impl().layout)) break;
      links_.push_back({view, variables_of(base, name), hidden::axes_of(base).size()});
      view = base;
    }
  }
}

void ViewWrites::record() const {
  for (const Link& link : links_) record(link);
}

void ViewWrites::record(const Link& link) {
  const auto& [base, take, depth] = *link.view.impl().derivation;
  const std::vector<Variable> parts = variables_of(link.view, "a view");
  const bool is_whole = link.view.size() == base.size();
  std::map<std::shared_ptr<Tape>, int> rests;
  for (const Variable& part : parts) rests[part.tape] = -1;
  for (const Variable& old : link.variables) {
    if (!is_whole) rests[old.tape] = old.number;
  }
  const auto new_axes = std::span(hidden::axes_of(base)).subspan(link.hidden_axes);
  settle(base);
  for (const auto& [tape, rest] : rests) {
    Node node = {{number_on(*tape, parts)}, {tape->new_variable()}, {}};
    if (is_whole) {
      node.pull = [take = take](const Cotangents& given) {
        return Cotangents{take(given[0].value())};
      };
    } else {
      node.inputs.push_back(spread_over(*tape, rest, new_axes));
      node.replaced = {base.shape(), take};
    }
    attach(base, {tape, node.outputs[0]});
    tape->note_write(base.impl().storage);
    tape->add(std::move(node));
  }
}

}  // namespace ricci::tape
