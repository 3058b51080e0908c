// H[k] = 0; check bin[n]; H[bin[n]] += w[n]
//
// becomes
//
// check bin[n]; H[k] = 0; H[bin[n]] += w[n]
//
// so that a refusal finds nothing to undo. Checks keep their order, and stay within their call.
// One that repeats an earlier one cannot fail, and is dropped.
#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "ir/rewrite/rewrite.hpp"
#include "plan/passes/edit.hpp"
#include "plan/passes/passes.hpp"

namespace ricci::plan {
namespace {

bool checks_the_same(const ir::Statement& first, ir::Statement second) {
  const auto extent = &ir::Index::extent;
  if (!std::ranges::equal(first.indices, second.indices, {}, extent, extent)) return false;
  // Within one statement, expressions that are alike become one node.
  second.finaliser = first.body;
  second = share_common(std::move(second));
  return second.finaliser == second.body;
}

}  // namespace

ir::Program drop_repeated_checks(ir::Program program) {
  std::set<int> needed(program.results.begin(), program.results.end());
  for (const ir::Statement& statement : program.statements) {
    for (const ir::ExprPtr& read : reads_of(statement)) needed.insert(read->access.tensor);
  }
  const Writers writers(program);
  // By the size of the axis and the tensors read: the position of the latest check that stays.
  std::map<std::pair<std::int64_t, std::vector<int>>, int> latest;
  std::vector<ir::Statement> kept;
  for (int n = 0; n < std::ssize(program.statements); ++n) {
    const ir::Statement& statement = program.statements[n];
    const ir::SubscriptCheck* check = statement.check();
    if (check != nullptr && check->size && !check->describe && !statement.filter &&
        !statement.finaliser && !needed.contains(statement.target.tensor)) {
      const std::vector<ir::ExprPtr> reads = reads_of(statement);
      std::vector<int> tensors;
      for (const ir::ExprPtr& read : reads) tensors.push_back(read->access.tensor);
      const auto [earlier, is_new] = latest.try_emplace({*check->size, tensors}, n);
      if (!is_new && !writers.overwrite(reads, earlier->second, n) &&
          checks_the_same(program.statements[earlier->second], statement)) {
        continue;
      }
      earlier->second = n;
    }
    kept.push_back(statement);
  }
  program.statements = std::move(kept);
  return program;
}

ir::Program run_checks_first(ir::Program program) {
  std::vector<ir::Statement>& statements = program.statements;
  for (std::size_t n = 0; n < statements.size(); ++n) {
    if (!statements[n].check()) continue;
    const std::vector<ir::ExprPtr> reads = reads_of(statements[n]);
    for (std::size_t place = n; place > 0; --place) {
      const ir::Statement& earlier = statements[place - 1];
      if (earlier.check() || earlier.recurs() || earlier.call != statements[place].call ||
          overwrites(program.tensors, earlier, reads)) {
        break;
      }
      std::swap(statements[place - 1], statements[place]);
    }
  }
  return program;
}

}  // namespace ricci::plan
