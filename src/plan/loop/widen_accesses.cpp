#include "plan/loop/widen_accesses.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <span>
#include <utility>

#include "plan/loop/alignment.hpp"

namespace ricci::loop {
namespace {

/// Accesses that differ only in the constant of their offset. -1 stands for no base and no mask.
struct Family {
  Op op = Op::Load;
  std::int64_t buffer = 0;
  Element element = Element::F32;
  int base = -1;
  int mask = -1;
  auto operator<=>(const Family&) const = default;
};

struct Run {
  Family family;
  std::int64_t first = 0;
  /// By lane: the access, or -1.
  std::vector<int> members;
  /// The member in whose place the vector is loaded or stored.
  int leader = -1;
  int vector = -1;
};

class Widener {
 public:
  explicit Widener(Kernel kernel)
      : kernel_(std::move(kernel)), old_(std::exchange(kernel_.code, {})) {}

  Kernel run() && {
    for (int id = 0; id < std::ssize(old_); ++id) {
      zero_bits_.push_back(zero_bits_of(old_[id], old_, zero_bits_));
      note(id);
    }
    close([](const Family&) { return true; });
    for (int id = 0; id < std::ssize(old_); ++id) new_ids_.push_back(rewritten(id));
    return std::move(kernel_);
  }

 private:
  void note(int id) {
    const Instruction& access = old_[id];
    const Op op = access.op;
    if (op > Op::Store && (op <= Op::Barrier || op >= Op::Loop))
      return close([](const Family&) { return true; });
    if (op != Op::Load && op != Op::Store) return;
    close([&](const Family& other) {
      const bool may_overlap = kernel_.has_aliases && other.buffer >= 0 && access.immediate >= 0;
      return other.op != op && (other.buffer == access.immediate || may_overlap);
    });
    if (access.type.lanes > 1) return;
    Family family{op, access.immediate, access.type.element, access.operands[0],
                  access.operands[op == Op::Load ? 1 : 2]};
    std::int64_t constant = 0;
    const Instruction& offset = old_[family.base];
    if (offset.op == Op::Constant) {
      family.base = -1;
      constant = offset.immediate;
    } else if (offset.op == Op::Add && old_[offset.operands[1]].op == Op::Constant) {
      family.base = offset.operands[0];
      constant = old_[offset.operands[1]].immediate;
    }
    if (open_[family].contains(constant))
      close([&](const Family& other) { return other == family; });
    open_[family][constant] = id;
  }

  template <typename Which>
  void close(const Which& is_closed) {
    std::erase_if(open_, [&](const auto& entry) {
      const auto& [family, accesses] = entry;
      if (!is_closed(family)) return false;
      int lanes = kWidestAccess * 8 / bits_of(family.element);
      if (family.base >= 0) lanes = std::min(lanes, 1 << zero_bits_[family.base]);
      for (auto next = accesses.begin(); next != accesses.end();) {
        const std::int64_t first = next->first & -std::int64_t{lanes};
        std::vector<int> members(lanes, -1);
        for (; next != accesses.end() && next->first - first < lanes; ++next)
          members[next->first - first] = next->second;
        add_runs(family, first, members);
      }
      return true;
    });
  }

  /// A load from shared memory may bring elements that nothing wants. No other access may.
  void add_runs(const Family& family, std::int64_t first, std::span<const int> members) {
    const auto lanes = std::ssize(members);
    if (lanes < 2 || lanes * bits_of(family.element) < 32) return;
    const auto missing = std::ranges::count(members, -1);
    const bool is_load = family.op == Op::Load;
    if (missing > (is_load && family.buffer < 0 ? (lanes - 1) / 2 : 0)) {
      add_runs(family, first, members.first(lanes / 2));
      return add_runs(family, first + lanes / 2, members.last(lanes / 2));
    }
    Run run{family, first, {members.begin(), members.end()}};
    for (const int member : members) {
      if (member < 0) continue;
      run_of_[member] = runs_.size();
      if (run.leader < 0 || (member < run.leader) == is_load) run.leader = member;
    }
    runs_.push_back(std::move(run));
  }

  int append(const Instruction& instruction) {
    kernel_.code.push_back(instruction);
    return static_cast<int>(kernel_.code.size()) - 1;
  }

  int renamed(int id) const { return id < 0 ? -1 : new_ids_[id]; }

  int offset_of(const Run& run) {
    const Type type = old_[old_[run.leader].operands[0]].type;
    const int constant = append({Op::Constant, type, {-1, -1, -1}, run.first});
    if (run.family.base < 0) return constant;
    return append({Op::Add, type, {renamed(run.family.base), constant, -1}});
  }

  int joined(std::span<const int> stores) {
    if (stores.size() == 1) return renamed(old_[stores[0]].operands[1]);
    const int low = joined(stores.first(stores.size() / 2));
    const int high = joined(stores.last(stores.size() / 2));
    std::vector<int> pattern(stores.size());
    std::iota(pattern.begin(), pattern.end(), 0);
    auto& patterns = kernel_.patterns;
    const auto number = std::ranges::find(patterns, pattern) - patterns.begin();
    if (number == std::ssize(patterns)) patterns.push_back(pattern);
    const Type type = {old_[stores[0]].type.element, static_cast<int>(stores.size())};
    return append({Op::Shuffle, type, {low, high, -1}, number});
  }

  int rewritten(int id) {
    const auto found = run_of_.find(id);
    if (found == run_of_.end()) {
      Instruction same = old_[id];
      for (int& operand : same.operands) operand = renamed(operand);
      return append(same);
    }
    Run& run = runs_[found->second];
    const auto& [op, buffer, element, base, mask] = run.family;
    const Type type = {element, static_cast<int>(run.members.size())};
    if (op == Op::Store) {
      if (id != run.leader) return -1;
      return append({op, type, {offset_of(run), joined(run.members), renamed(mask)}, buffer});
    }
    if (id == run.leader)
      run.vector = append({op, type, {offset_of(run), renamed(mask), -1}, buffer});
    const auto lane = std::ranges::find(run.members, id) - run.members.begin();
    return append({Op::Extract, {element}, {run.vector, -1, -1}, lane});
  }

  Kernel kernel_;
  std::vector<Instruction> old_;
  std::vector<std::uint8_t> zero_bits_;
  /// By the constants of their offsets, those since the last instruction that they may not pass.
  std::map<Family, std::map<std::int64_t, int>> open_;
  std::vector<Run> runs_;
  std::map<int, std::size_t> run_of_;
  std::vector<int> new_ids_;
};

}  // namespace

Kernel widen_accesses(Kernel kernel) { return Widener(std::move(kernel)).run(); }

}  // namespace ricci::loop
