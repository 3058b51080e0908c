#include "diff/differentiate.hpp"

#include <algorithm>
#include <map>
#include <span>
#include <utility>

#include "diff/adjoints.hpp"
#include "diff/algebra.hpp"
#include "diff/definitions.hpp"
#include "diff/normal_form.hpp"
#include "diff/norms.hpp"
#include "diff/parts.hpp"
#include "diff/recurrences.hpp"
#include "diff/reducers.hpp"
#include "diff/siblings.hpp"
#include "ir/rewrite/cycles.hpp"

namespace ricci::diff {
namespace {

using ir::Statement;

/// Behind a factor of 0, the adjoint of a running product may overflow, and must not count.
ExprPtr in_running_product(const Statement& definition, const ExprPtr& share) {
  if (reduces(definition) || definition.body->op != Op::Mul || share->op != Op::Mul) return share;
  const std::vector<ExprPtr>& factors = share->operands;
  return where(call(Op::Or, differs(factors[1], 0), call(Op::IsFinite, factors[0])), share, 0);
}

class Sweep {
 public:
  Sweep(const ir::Program& original, const Request& request)
      : Sweep(normal_form(original), request) {}

  Gradient run() && {
    find_activity();
    Gradient gradient;
    for (int n = 0; n < std::ssize(request_.outputs); ++n) {
      gradient.varies.push_back(activity_[latest_[request_.outputs[n]]]);
      if (gradient.varies.back() && std::ranges::count(request_.unseeded, n) == 0) add_cotangent(n);
    }
    if (request_.keeps_outputs) keep_outputs();
    std::vector<Statement> forward = definitions_;
    std::erase_if(forward, [&](const Statement& each) { return is_argument(each.target.tensor); });
    for (Statement& definition : sorted_by_reads(std::move(forward)))
      append_definition(program_, std::move(definition));
    const std::vector<ir::Cycle> cycles = find_cycles(definitions_);
    for (int end = static_cast<int>(cycles.size()); end > 0; end = cycles[end - 1].first) {
      const int first = cycles[end - 1].first;
      definitions_[first].recurs()
          ? pull_back_through_loop(std::span(definitions_).subspan(first, end - first))
          : pull_back_through(definitions_[first]);
    }
    for (const int input : request_.inputs) {
      gradient.has_result.push_back(!parts_[input].empty());
      if (!parts_[input].empty()) program_.results.push_back(parts_[input].gradient(program_));
    }
    gradient.program = drop_unused(std::move(program_));
    gradient.program.is_linked =
        std::ranges::any_of(gradient.program.statements, ir::goes_in_order);
    return gradient;
  }

 private:
  Sweep(NormalForm form, const Request& request)
      : request_(request),
        program_(std::move(form.program)),
        definitions_(sorted_by_reads(with_flat_norms(std::exchange(program_.statements, {})))),
        latest_(std::move(form.latest)),
        activity_(program_.tensors.size()) {
    for (int tensor = 0; tensor < std::ssize(program_.tensors); ++tensor)
      parts_.emplace_back(tensor);
  }

  bool is_argument(int tensor) const { return program_.tensors[tensor].argument >= 0; }

  void find_activity() {
    for (const int input : request_.inputs) activity_[input] = true;
    // A loop may pass activity on to an earlier statement.
    for (bool has_grown = true; std::exchange(has_grown, false);) {
      for (const Statement& definition : definitions_) {
        const int target = definition.target.tensor;
        if (activity_[target] || !is_inexact(program_.tensors[target].dtype)) continue;
        activity_[target] = is_active(definition.body, activity_);
        has_grown = has_grown || (activity_[target] && definition.recurs());
      }
    }
  }

  void add_cotangent(int number) {
    const int output = request_.outputs[number];
    const int cotangent = parts_[output].add_adjoint(program_, program_.tensors[output].dtype);
    program_.tensors[cotangent].argument = request_.arguments + number;
    parts_[latest_[output]].add(cotangent);
  }

  /// A maximum is compared with its terms, so it must come from the very same bits. Those of an
  /// intermediate may change when another plan computes it again.
  void keep_outputs() {
    const auto is_original = [&](const ExprPtr& read) {
      const int argument = program_.tensors[read->access.tensor].argument;
      return argument >= 0 && argument < request_.arguments;
    };
    const auto count = static_cast<int>(request_.outputs.size());
    for (const Statement& definition : definitions_) {
      const int target = definition.target.tensor;
      const auto place = std::ranges::find(request_.outputs, target);
      if (place == request_.outputs.end() || latest_[target] != target) continue;
      const bool compares =
          definition.reducer == ir::Reducer::Max || definition.reducer == ir::Reducer::Min;
      if (compares && !std::ranges::all_of(reads_of(definition), is_original)) continue;
      program_.tensors[target].argument =
          request_.arguments + count + static_cast<int>(place - request_.outputs.begin());
    }
  }

  /// What a read takes from its tensor, the gradient gives back to it. `totals` are the adjoints of
  /// the loop that the definition is in.
  std::vector<Statement> returns_of(const Statement& definition, int cotangent,
                                    const std::map<int, int>& totals = {}) {
    if (count_points(definition, all_indices(definition)) == 0) return {};
    const int target = definition.target.tensor;
    const DType dtype = program_.tensors[target].dtype;
    const Adjoint seed = adjoint_of_body(program_, definition, cotangent);
    const bool is_map =
        !gathers_points(definition) && makes_whole_target(definition, program_.tensors[target]);
    const ExprPtr result = is_map && dtype == definition.body->type && !definition.filter
                               ? element_at(program_.tensors, definition.target)
                               : definition.body;
    std::vector<Statement> returns;
    for (const auto& [access, adjoint] :
         adjoints_of_reads(program_.tensors, definition, activity_, result, seed)) {
      const bool passes_through =
          is_map && adjoint.value == seed.value && seed.value->op == Op::Read && !adjoint.guard &&
          same_subscripts(access, definition.target) && !totals.contains(access.tensor) &&
          program_.tensors[access.tensor].layout.shape == program_.tensors[target].layout.shape;
      if (passes_through) {
        parts_[access.tensor].add(cotangent);
      } else {
        returns.push_back({.indices = definition.indices,
                           .target = access,
                           .body = adjoint.value,
                           .filter = adjoint.guard,
                           .kind = ir::Scatter{}});
      }
    }
    return returns;
  }

  void add_parts(std::vector<Statement> returns) {
    for (Statement& each : merge_siblings(std::move(returns))) {
      Parts& parts = parts_[each.target.tensor];
      parts.add(program_, std::move(each));
    }
  }

  void pull_back_through(const Statement& definition) {
    const Parts& parts = parts_[definition.target.tensor];
    if (parts.empty() || count_points(definition, all_indices(definition)) == 0) return;
    add_parts(returns_of(definition, parts.sum(program_)));
  }

  void pull_back_through_loop(std::span<const Statement> loop) {
    const auto is_unused = [&](const Statement& each) {
      return parts_[each.target.tensor].empty();
    };
    if (std::ranges::all_of(loop, is_unused)) return;
    std::map<int, int> adjoints;
    std::vector<Statement> totals;
    for (const Statement& definition : loop) {
      const int target = definition.target.tensor;
      if (!activity_[target]) continue;
      const DType type = ir::compute_type(program_.tensors[target].dtype);
      adjoints[target] = parts_[target].add_adjoint(program_, type);
      Statement& total = totals.emplace_back(over_whole(program_.tensors, adjoints[target]));
      if (is_unused(definition)) continue;
      const int outside = parts_[target].sum(program_);
      total.body = ir::cast(element_at(program_.tensors, {outside, total.target.subscripts}), type);
    }
    std::vector<Statement> inward;
    std::vector<std::vector<Statement>> outward;
    for (const Statement& definition : loop) {
      const auto own = adjoints.find(definition.target.tensor);
      if (own == adjoints.end()) continue;
      outward.emplace_back();
      for (Statement& each : returns_of(definition, own->second, adjoints)) {
        const auto total = adjoints.find(each.target.tensor);
        if (total != adjoints.end()) {
          inward.emplace_back(std::move(each)).target.tensor = total->second;
          continue;
        }
        if (loop.size() == 1) each.body = in_running_product(definition, each.body);
        outward.back().push_back(std::move(each));
      }
    }
    for (std::vector<Statement>& returns : outward) {
      std::erase_if(returns, [&](Statement& each) { return reuse_total(each, inward, totals); });
    }
    append_adjoint_loop(program_, std::move(totals), inward);
    for (std::vector<Statement>& returns : outward) add_parts(std::move(returns));
  }

  /// In `h[t] := f(s[t] + x[t])`, the loop has already computed for s what x gets. Has `outward`
  /// read that, and gives true if it is the whole part.
  bool reuse_total(Statement& outward, const std::vector<Statement>& inward,
                   const std::vector<Statement>& totals) {
    for (const Statement& total : totals) {
      const auto adds_to_it = [&](const Statement& each) {
        return each.target.tensor == total.target.tensor;
      };
      if (total.body || std::ranges::count_if(inward, adds_to_it) != 1) continue;
      Statement source = *std::ranges::find_if(inward, adds_to_it);
      source.kind = ir::MapReduce{};
      const ir::TensorInfo& adjoint = program_.tensors[total.target.tensor];
      if (source.body != outward.body || source.filter != outward.filter || reduces(source) ||
          !makes_whole_target(source, adjoint) || adjoint.dtype != source.body->type) {
        continue;
      }
      if (same_subscripts(source.target, outward.target) &&
          adjoint.layout.shape == program_.tensors[outward.target.tensor].layout.shape &&
          adjoint.layout.origin == program_.tensors[outward.target.tensor].layout.origin) {
        parts_[outward.target.tensor].add(total.target.tensor);
        return true;
      }
      outward.body = element_at(program_.tensors, source.target);
      outward.filter = nullptr;
    }
    return false;
  }

  const Request& request_;
  ir::Program program_;
  std::vector<Statement> definitions_;
  std::vector<int> latest_;
  Activity activity_;
  /// For each tensor of the normal form.
  std::vector<Parts> parts_;
};

}  // namespace

Gradient differentiate(const ir::Program& program, const Request& request) {
  return Sweep(program, request).run();
}

}  // namespace ricci::diff
