// H[k] = 0; check bin[n]; H[bin[n]] += w[n]
//
// becomes
//
// check bin[n]; H[k] = 0; H[bin[n]] += w[n]
//
// so that a refusal finds nothing to undo. Checks keep their order, and stay within their call.
#include <utility>

#include "ir/rewrite/rewrite.hpp"
#include "plan/passes/edit.hpp"
#include "plan/passes/passes.hpp"

namespace ricci::plan {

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
