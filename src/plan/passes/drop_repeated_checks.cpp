// check k[n];  x[k[n]] = 0;  check k[n];  y[k[n]] = 1
//
// loses its second check, which cannot fail.
#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "ir/rewrite/rewrite.hpp"
#include "plan/passes/edit.hpp"
#include "plan/passes/passes.hpp"

namespace ricci::plan {
namespace {

bool checks_the_same(const ir::Statement& first, const ir::Statement& second) {
  const auto extent = &ir::Index::extent;
  return std::ranges::equal(first.indices, second.indices, {}, extent, extent) &&
         are_alike(first.body, second.body);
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

}  // namespace ricci::plan
