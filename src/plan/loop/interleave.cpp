#include "plan/loop/interleave.hpp"

#include <algorithm>
#include <numeric>

namespace ricci::loop {
namespace {

/// A round of integer mixing averages about half the latency of float arithmetic.
int latency_of(const Instruction& instruction) {
  return is_float(instruction.type.element) ? 2 : 1;
}

/// For each new position, the old one.
std::vector<int> order_of(std::span<const Instruction> code, std::span<const Stretch> stretches) {
  std::vector<int> order(code.size());
  std::iota(order.begin(), order.end(), 0);
  std::vector<int> chain(code.size(), 0);
  for (const Stretch stretch : stretches) {
    for (int begin = stretch.begin, end = begin; begin < stretch.end; begin = ++end) {
      while (end < stretch.end && code[end].op <= Op::Load) ++end;
      for (int id = end - 1; id >= begin; --id) {
        for (const int operand : code[id].operands) {
          if (operand >= begin)
            chain[operand] = std::max(chain[operand], chain[id] + latency_of(code[operand]));
        }
      }
      std::stable_sort(order.begin() + begin, order.begin() + end,
                       [&](int a, int b) { return chain[a] > chain[b]; });
    }
  }
  return order;
}

}  // namespace

void interleave(std::vector<Instruction>& code, std::vector<int>& holders,
                std::span<const Stretch> stretches) {
  if (stretches.empty()) return;
  const std::vector<int> order = order_of(code, stretches);
  std::vector<int> new_id(code.size());
  for (int id = 0; id < std::ssize(order); ++id) new_id[order[id]] = id;
  const std::vector<Instruction> old_code = code;
  const std::vector<int> old_holders = holders;
  for (std::size_t id = 0; id < code.size(); ++id) {
    code[id] = old_code[order[id]];
    holders[id] = old_holders[order[id]];
    for (int& operand : code[id].operands) {
      if (operand >= 0) operand = new_id[operand];
    }
  }
}

}  // namespace ricci::loop
