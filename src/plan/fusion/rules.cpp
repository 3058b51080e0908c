#include "plan/fusion/rules.hpp"

#include <algorithm>
#include <limits>

#include "ir/rewrite/walk.hpp"
#include "plan/passes/edit.hpp"
#include "plan/passes/sizes.hpp"

namespace ricci::plan {
namespace {

/// These bound the time to plan and compile.
constexpr std::size_t kMostStatements = 12;
constexpr std::size_t kMostRecomputations = 4;

}  // namespace

FusionRules::FusionRules(const ir::Program& program, double harmless_bytes)
    : program_(program),
      is_intermediate_(find_intermediates(program)),
      is_compared_(find_compared(program)),
      harmless_bytes_(harmless_bytes) {
  for (int n = 0; n < std::ssize(program.tensors); ++n) {
    const ir::TensorInfo& tensor = program.tensors[n];
    if (tensor.argument >= 0 || std::ranges::count(program.results, n) > 0)
      visible_bytes_ += bytes_of(tensor);
  }
  // A strip was cut so that its tables may be stored.
  if (!program.statements.empty() && program.statements[0].strip > 0)
    visible_bytes_ = std::numeric_limits<double>::infinity();
}

bool FusionRules::may_hold(int position, std::size_t kernels) const {
  return is_intermediate_[program_.statements[position].target.tensor] &&
         kernels <= kMostRecomputations * (is_vast(position) ? 4 : 1);
}

bool FusionRules::can_join(int position, const std::vector<int>& kernel) const {
  const std::vector<ir::ExprPtr> inputs = reads_of(program_.statements[position]);
  for (int later = position + 1; later <= kernel.back(); ++later) {
    if (overwrites(program_.tensors, program_.statements[later], inputs)) return false;
  }
  return kernel.size() < kMostStatements * (is_vast(position) ? 4 : 1);
}

bool FusionRules::needs_same_bits(int position) const {
  const ir::Statement& statement = program_.statements[position];
  return is_compared_[statement.target.tensor] && rounds_by_order(statement);
}

bool FusionRules::can_fix_order(int position) const {
  constexpr double kMostTermsInTurn = 4096;
  const ir::Statement& statement = program_.statements[position];
  return count_points(statement, reduced_indices(statement)) <= kMostTermsInTurn;
}

double FusionRules::allowance(int position, std::int64_t cache_bytes, bool saves_memory) const {
  if (is_vast(position)) return std::numeric_limits<double>::infinity();
  const double bytes = bytes_made(position);
  if (!saves_memory || 4 * bytes <= static_cast<double>(cache_bytes)) return 1.05;
  if (bytes > visible_bytes_) return 4;
  // Such as the exponentials of a softmax, which would add half to the memory of the call.
  return !reduces(program_.statements[position]) && 2.5 * bytes > visible_bytes_ ? 2 : 1.25;
}

double FusionRules::bytes_made(int position) const {
  return bytes_of(program_.tensors[program_.statements[position].target.tensor]);
}

double FusionRules::vast_bytes() const { return std::max(8 * visible_bytes_, harmless_bytes_); }

}  // namespace ricci::plan
