// Sorts and merges a few vectors in registers, by Batcher's bitonic network.
#pragma once

#include <span>
#include <vector>

#include "plan/loop/operators.hpp"

namespace ricci::plan::rows {

/// What is sorted, in each lane: one word, or two of which the second breaks ties.
using Item = std::vector<loop::Value>;
/// A power of two of vectors, two at least, whose lanes are a power of two too.
using Items = std::vector<Item>;

/// Also holds where they are equal.
loop::Value precedes(const Item& a, const Item& b);
Item lesser(const Item& a, const Item& b);
Item reversed(const Item& item);

Items sorted(Items items);
/// For items that first ascend and then descend.
Items sorted_from_bitonic(Items items);

}  // namespace ricci::plan::rows
