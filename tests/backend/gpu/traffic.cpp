#include "backend/gpu/traffic.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <utility>
#include <vector>

#include "core/check.hpp"
#include "plan/loop/typing.hpp"

namespace ricci::test {
namespace {

using loop::Element;
using loop::Instruction;
using loop::Op;

constexpr int kWarp = 32;
using Lanes = std::array<std::int64_t, kWarp>;
/// A bit for each lane.
using Mask = std::uint32_t;

bool is_access(Op op) { return op == Op::Load || op == Op::Store || op == Op::CopyAhead; }
bool loads_fragments(Op op) { return op == Op::LoadFragments || op == Op::LoadFragmentsTurned; }

int mask_of(const Instruction& access) { return access.operands[access.op == Op::Load ? 1 : 2]; }

/// Marks the values that addresses, masks and control flow need.
std::vector<char> find_needed(const std::vector<Instruction>& code) {
  std::vector<char> needed(code.size());
  for (bool grew = true; std::exchange(grew, false);) {
    const auto need = [&](int id) { grew = (id >= 0 && !std::exchange(needed[id], 1)) || grew; };
    for (std::size_t id = code.size(); id-- > 0;) {
      const auto& [op, type, operands, immediate] = code[id];
      ensure(!needed[id] || (op != Op::Load && !is_float(type.element)), "data steers a kernel");
      if (is_access(op)) {
        need(operands[0]);
        need(mask_of(code[id]));
        if (op == Op::CopyAhead) need(operands[1]);
      } else if (loads_fragments(op)) {
        need(operands[0]);
      } else if ((needed[id] && op != Op::Vote) || op >= Op::Loop ||
                 (op == Op::Set && needed[operands[0]])) {
        std::ranges::for_each(operands, need);
      }
    }
  }
  return needed;
}

/// Before it wraps. The sums of addresses are far from the ends of 64 bits.
std::int64_t integer_result(Op op, std::int64_t a, std::int64_t b, Element from) {
  const std::uint64_t bits = loop::unsigned_value(a, from);
  // clang-format off
  switch (op) {
    case Op::Add: return a + b;
    case Op::Sub: return a - b;
    case Op::Mul: return a * b;
    case Op::Div: return a / b;
    case Op::Rem: return a % b;
    case Op::Neg: return -a;
    case Op::Min: return std::min(a, b);
    case Op::Max: return std::max(a, b);
    case Op::And: return a & b;
    case Op::Or: return a | b;
    case Op::Xor: return a ^ b;
    case Op::Not: return ~a;
    case Op::Shl: return a << b;
    case Op::ShrSigned: return a >> b;
    case Op::ShrUnsigned: return static_cast<std::int64_t>(bits >> b);
    case Op::Equal: return a == b;
    case Op::NotEqual: return a != b;
    case Op::Less: return a < b;
    case Op::LessEqual: return a <= b;
    case Op::LessUnsigned: return bits < loop::unsigned_value(b, from);
    case Op::ZeroExtend: return static_cast<std::int64_t>(bits);
    case Op::Convert: case Op::Variable: case Op::Get: return a;
    default: fail("an address takes operation {}, which is not traced", static_cast<int>(op));
  }
  // clang-format on
}

/// The distinct units of `size` bytes that the addresses lie in.
std::vector<std::int64_t> units_of(std::vector<std::int64_t> addresses, int size) {
  for (std::int64_t& address : addresses) address >>= std::countr_zero<unsigned>(size);
  std::ranges::sort(addresses);
  addresses.erase(std::unique(addresses.begin(), addresses.end()), addresses.end());
  return addresses;
}

class Tracer {
 public:
  Tracer(const plan::Step& step, Traffic& traffic)
      : step_(step),
        kernel_(std::get<loop::Kernel>(step.code)),
        traffic_(traffic),
        needed_(find_needed(kernel_.code)),
        values_(kernel_.code.size()) {}

  void run() {
    for (task_ = 0; task_ < step_.tasks; ++task_) {
      for (first_thread_ = 0; first_thread_ < kernel_.threads; first_thread_ += kWarp) {
        run_block(0, ~Mask{0} >> std::max(first_thread_ + kWarp - kernel_.threads, 0));
      }
    }
  }

 private:
  /// Gives the position of the Else or End that closes the block.
  int run_block(int id, Mask active) {
    for (; id < std::ssize(kernel_.code); ++id) {
      const Instruction& instruction = kernel_.code[id];
      const Op op = instruction.op;
      if (op == Op::Else || op == Op::End) break;
      if (op == Op::Loop) {
        id = run_loop(id, active);
      } else if (op == Op::If) {
        const Mask taken = active & where(instruction.operands[0]);
        id = run_block(id + 1, taken);
        if (kernel_.code[id].op == Op::Else) id = run_block(id + 1, active & ~taken);
      } else if (op == Op::Fma) {
        traffic_.products += std::popcount(active);
      } else if (active != 0 && is_access(op)) {
        count(instruction, active & where(mask_of(instruction)));
      } else if (active != 0 && loads_fragments(op)) {
        count_shared(addresses_of(instruction.operands[0], 2,
                                  ~Mask{0} >> (kWarp - 8 * instruction.type.lanes)),
                     16);
      } else if (const int to = op == Op::Set ? instruction.operands[0] : id; needed_[to]) {
        for (int lane = 0; lane < kWarp; ++lane) {
          if (active >> lane & 1) values_[to][lane] = compute(instruction, lane);
        }
      }
    }
    return id;
  }

  int run_loop(int id, Mask active) {
    const auto [begin, end, step] = kernel_.code[id].operands;
    Lanes& counter = values_[id] = values_[begin];
    while (true) {
      for (int lane = 0; lane < kWarp; ++lane) {
        if (counter[lane] >= values_[end][lane]) active &= ~(Mask{1} << lane);
      }
      const int last = run_block(id + 1, active);
      if (active == 0) return last;
      for (int lane = 0; lane < kWarp; ++lane) counter[lane] += values_[step][lane];
    }
  }

  Mask where(int condition) const {
    Mask mask = 0;
    for (int lane = 0; lane < kWarp; ++lane) {
      if (condition < 0 || values_[condition][lane] != 0) mask |= Mask{1} << lane;
    }
    return mask;
  }

  std::int64_t compute(const Instruction& instruction, int lane) const {
    const auto& [op, type, operands, immediate] = instruction;
    if (op == Op::Constant) return immediate;
    if (op == Op::Parameter) return step_.parameters[immediate];
    if (op == Op::Vote) return 0;  // Warps vote on rare data, such as infinities.
    if (op == Op::Task) return task_;
    if (op == Op::Thread) return first_thread_ + lane;
    const std::int64_t a = values_[operands[0]][lane];
    const std::int64_t b = operands[1] >= 0 ? values_[operands[1]][lane] : 0;
    const Element from = kernel_.code[operands[0]].type.element;
    if (op == Op::Set) return b;
    if (op == Op::Select) return a != 0 ? b : values_[operands[2]][lane];
    return loop::wrap(integer_result(op, a, b, from), type.element);
  }

  std::vector<std::int64_t> addresses_of(int offset, int size, Mask active) const {
    std::vector<std::int64_t> addresses;
    for (int lane = 0; lane < kWarp; ++lane) {
      if (active >> lane & 1) addresses.push_back(values_[offset][lane] * size);
    }
    return addresses;
  }

  void count(const Instruction& access, Mask active) {
    if (active == 0) return;
    const int lanes = access.type.lanes;
    const int size = bits_of(access.type.element) / 8;
    const int bytes = lanes * size;
    const bool copies = access.op == Op::CopyAhead;
    if (copies || access.immediate < 0)
      count_shared(addresses_of(access.operands[0], size, active), bytes);
    if (!copies && access.immediate < 0) return;
    const std::vector<std::int64_t> addresses =
        addresses_of(access.operands[copies ? 1 : 0], size, active);
    Accesses& total = access.op == Op::Store ? traffic_.stores : traffic_.loads;
    total.elements += lanes * std::ssize(addresses);
    total.in_widest += bytes == loop::kWidestAccess ? lanes * std::ssize(addresses) : 0;
    total.pairs += lanes * std::ssize(addresses) - 1;
    total.near_pairs += (lanes - 1) * std::ssize(addresses);
    for (std::size_t n = 1; n < addresses.size(); ++n) {
      if (std::abs(addresses[n] - addresses[n - 1]) <= bytes) ++total.near_pairs;
    }
    total.wanted_bytes += bytes * std::ssize(units_of(addresses, bytes));
    total.sector_bytes += 32 * std::ssize(units_of(addresses, 32));
  }

  /// The banks serve 128 bytes at a time, so vectors go a part of the warp at a time. Every group
  /// has the same pattern, and the first stands for all.
  void count_shared(const std::vector<std::int64_t>& addresses, int bytes) {
    if (task_ > 0) return;
    const int unit = std::max(bytes, 4);
    const std::ptrdiff_t part = 128 / unit;
    for (auto first = addresses.begin(); first != addresses.end();) {
      const auto end = first + std::min(part, addresses.end() - first);
      std::array<int, 32> turns = {};
      for (const std::int64_t place : units_of({first, end}, unit)) ++turns[place % part];
      ++traffic_.shared_accesses;
      traffic_.bank_turns += std::ranges::max(turns);
      first = end;
    }
  }

  const plan::Step& step_;
  const loop::Kernel& kernel_;
  Traffic& traffic_;
  std::vector<char> needed_;
  std::vector<Lanes> values_;
  std::int64_t task_ = 0;
  int first_thread_ = 0;
};

}  // namespace

Traffic trace(const plan::Plan& plan) {
  Traffic traffic;
  for (const plan::Step& step : plan.steps) Tracer(step, traffic).run();
  return traffic;
}

}  // namespace ricci::test
