#include "diff/differentiate.hpp"

#include <algorithm>
#include <utility>

#include "diff/adjoints.hpp"
#include "diff/algebra.hpp"
#include "diff/definitions.hpp"
#include "diff/normal_form.hpp"
#include "diff/norms.hpp"
#include "diff/parts.hpp"
#include "diff/reducers.hpp"
#include "diff/scans.hpp"
#include "diff/siblings.hpp"

namespace ricci::diff {
namespace {

using ir::Statement;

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
    for (const Statement& definition : definitions_) {
      if (!is_argument(definition.target.tensor)) append_definition(program_, definition);
    }
    std::for_each(definitions_.rbegin(), definitions_.rend(),
                  [&](const Statement& definition) { pull_back_through(definition); });
    for (const int input : request_.inputs) {
      gradient.has_result.push_back(!parts_[input].empty());
      if (!parts_[input].empty()) program_.results.push_back(parts_[input].gradient(program_));
    }
    gradient.program = drop_unused(std::move(program_));
    gradient.program.is_linked =
        std::ranges::any_of(gradient.program.statements, ir::is_scan_or_sort);
    return gradient;
  }

 private:
  Sweep(NormalForm form, const Request& request)
      : request_(request),
        program_(std::move(form.program)),
        definitions_(with_flat_norms(std::exchange(program_.statements, {}))),
        latest_(std::move(form.latest)),
        activity_(program_.tensors.size()) {
    for (int tensor = 0; tensor < std::ssize(program_.tensors); ++tensor)
      parts_.emplace_back(tensor);
  }

  bool is_argument(int tensor) const { return program_.tensors[tensor].argument >= 0; }

  void find_activity() {
    for (const int input : request_.inputs) activity_[input] = true;
    for (const Statement& definition : definitions_) {
      const int target = definition.target.tensor;
      const ExprPtr factor = definition.scan() ? definition.scan()->factor : nullptr;
      activity_[target] =
          is_float(program_.tensors[target].dtype) &&
          (is_active(definition.body, activity_) || (factor && is_active(factor, activity_)));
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

  void pull_back_through_scan(const Statement& scan, int cotangent) {
    for (const auto& [access, adjoint] : adjoints_of_scan(program_, scan, cotangent)) {
      if (!activity_[access.tensor]) continue;
      const ir::Access& found = adjoint.value->access;
      if (adjoint.value->op == Op::Read && same_subscripts(found, access) &&
          program_.tensors[found.tensor].layout.shape ==
              program_.tensors[access.tensor].layout.shape) {
        parts_[access.tensor].add(found.tensor);
        continue;
      }
      parts_[access.tensor].add(program_, {.indices = scan.indices,
                                           .target = access,
                                           .body = adjoint.value,
                                           .filter = adjoint.guard,
                                           .kind = ir::Scatter{}});
    }
  }

  void pull_back_through(const Statement& definition) {
    const int target = definition.target.tensor;
    if (parts_[target].empty() || count_points(definition, all_indices(definition)) == 0) return;
    const DType dtype = program_.tensors[target].dtype;
    const int cotangent = parts_[target].sum(program_);
    if (definition.scan()) return pull_back_through_scan(definition, cotangent);
    const Adjoint seed = adjoint_of_body(program_, definition, cotangent);
    const bool is_map =
        !gathers_points(definition) && makes_whole_target(definition, program_.tensors[target]);
    const ExprPtr result = is_map && dtype == definition.body->type && !definition.filter
                               ? element_at(program_.tensors, definition.target)
                               : definition.body;

    // What a read takes from its tensor, the gradient gives back to it.
    std::vector<Statement> returns;
    for (const auto& [access, adjoint] :
         adjoints_of_reads(program_.tensors, definition, activity_, result, seed)) {
      const bool passes_through =
          is_map && adjoint.value == seed.value && seed.value->op == Op::Read && !adjoint.guard &&
          same_subscripts(access, definition.target) &&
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
    for (Statement& each : merge_siblings(std::move(returns))) {
      Parts& parts = parts_[each.target.tensor];
      parts.add(program_, std::move(each));
    }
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
