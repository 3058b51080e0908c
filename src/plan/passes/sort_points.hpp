// Sorting and searching, as statements of the formula IR.
#pragma once

#include "ir/program.hpp"
#include "plan/target.hpp"

namespace ricci::plan {

/// Appends statements that sort a vector of I64s which all differ, and gives the sorted tensor.
int append_sort(ir::Program& program, int keys, const Target& target);

/// How many of the `length` keys from position `first` on are less than `key`. They ascend, and the
/// vector may end before them. `length` is a power of two.
ir::ExprPtr count_less(int keys, const ir::ExprPtr& first, std::int64_t length,
                       const ir::ExprPtr& key);

}  // namespace ricci::plan
