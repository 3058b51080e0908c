// Which statements form a loop, because each needs elements of the others.
#pragma once

#include <span>
#include <vector>

#include "ir/program.hpp"

namespace ricci::ir {

/// The positions of a loop's statements.
struct Cycle {
  int first = 0;
  int end = 0;
};

/// For statements that each make a tensor of their own. Puts each after those that it reads, and
/// makes a loop of each set for which that cannot be done. Otherwise they keep their order.
std::vector<Statement> sorted_by_reads(std::vector<Statement> statements);

/// By position: the loop that the statement belongs to, or else the statement alone.
std::vector<Cycle> find_cycles(std::span<const Statement> statements);

/// The reads that happen once for each point, and those of the finaliser. There are none of the
/// first in an empty domain, and none of the second in an empty target.
std::vector<ExprPtr> reads_of_points(const Statement& statement);
std::vector<ExprPtr> reads_of_elements(const Statement& statement);

}  // namespace ricci::ir
