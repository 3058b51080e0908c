#include "backend/cpu/lower.hpp"

#include <algorithm>
#include <array>
#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <tuple>
#include <vector>

#include "backend/cpu/access.hpp"
#include "backend/cpu/arithmetic.hpp"
#include "backend/cpu/emitter.hpp"

namespace ricci::backend::cpu {
namespace {

using loop::Element;
using loop::Instruction;
using loop::Op;

/// Those of a KernelFunction.
enum Argument : std::uint8_t { kBuffers, kParameters, kScalars, kScratchMemory, kTask, kIsStopped };

bool is_access(Op op) { return op >= Op::Load && op <= Op::Prefetch; }

/// Whether an offset is added to an address term by term. A narrower sum would wrap differently.
bool is_address_sum(const Instruction& offset) {
  return offset.op == Op::Add && offset.type == loop::Type{Element::I64, 1};
}

/// Marks the instructions that are needed as values, and not just as sums within addresses.
std::vector<char> find_needed(std::span<const Instruction> code) {
  std::vector<char> needed(code.size(), 0);
  for (std::size_t id = code.size(); id-- > 0;) {
    if (code[id].op >= Op::Load) needed[id] = 1;
    if (needed[id] == 0) continue;
    std::array<int, 3> operands = code[id].operands;
    while (is_access(code[id].op) && is_address_sum(code[operands[0]])) {
      needed[code[operands[0]].operands[1]] = 1;
      operands[0] = code[operands[0]].operands[0];
    }
    for (const int operand : operands) {
      if (operand >= 0) needed[operand] = 1;
    }
  }
  return needed;
}

/// The variables from outside the Loop or If at `opener` that are set inside it.
std::vector<int> find_changed(std::span<const Instruction> code, int opener) {
  std::vector<int> variables;
  for (int id = opener + 1, depth = 1; depth > 0; ++id) {
    const Op op = code[id].op;
    if (op == Op::Loop || op == Op::If) ++depth;
    if (op == Op::End) --depth;
    if (op == Op::Set && code[id].operands[0] < opener) variables.push_back(code[id].operands[0]);
  }
  std::ranges::sort(variables);
  variables.erase(std::unique(variables.begin(), variables.end()), variables.end());
  return variables;
}

/// How often the Loop at `opener` runs, if that is fixed and seldom.
std::optional<int> few_rounds(std::span<const Instruction> code, int opener) {
  constexpr std::int64_t kFew = 16;
  const auto [begin, end, step] = code[opener].operands;
  const auto is_constant = [&](int id) { return code[id].op == Op::Constant; };
  if (!is_constant(begin) || !is_constant(end) || !is_constant(step)) return std::nullopt;
  const std::int64_t rounds =
      (code[end].immediate - code[begin].immediate - 1) / code[step].immediate + 1;
  return rounds <= kFew ? std::optional(static_cast<int>(rounds)) : std::nullopt;
}

/// A value, and how many blocks enclose the place where it is computed.
struct Placed {
  LLVMValueRef value = nullptr;
  int depth = 0;
};

/// A Loop or If that is being written.
struct Block {
  int opener = -1;
  /// A variable that the block sets.
  struct Changed {
    int variable;
    Placed before;
    /// The phi of a Loop; the value at the end of the first branch of an If.
    LLVMValueRef inside;
  };
  std::vector<Changed> changed = {};
  /// Where the other way into `exit` comes from: around the block, or out of its first branch.
  LLVMBasicBlockRef bypass = nullptr;
  LLVMBasicBlockRef exit = nullptr;
  /// Of a Loop: the jump into its first round, before which invariants go.
  LLVMValueRef entry = nullptr;
  LLVMValueRef counter = nullptr;
  /// Of a Loop: the phi of each multiple of its counter, and what a round adds to it.
  std::vector<std::pair<LLVMValueRef, LLVMValueRef>> multiples = {};
  /// By base, element and offset.
  std::map<std::tuple<LLVMValueRef, Element, LLVMValueRef>, Placed> addresses = {};
  bool is_in_else = false;
};

/// Of an instruction that may turn out not to be needed.
enum class Cost : bool { Slight, Any };

class Lowering {
 public:
  Lowering(const loop::Kernel& kernel, const Host& host, LLVMValueRef function)
      : kernel_(kernel), function_(function), out_(host, function), placed_(kernel.code.size()) {}

  void run() {
    out_.add_attribute(function_, "nounwind");
    load_buffers();
    const std::vector<char> needed = find_needed(kernel_.code);
    for (int id = 0; id < std::ssize(kernel_.code); ++id) {
      if (needed[id] != 0) write(id);
    }
    const auto streams = [](const Instruction& each) { return each.op == Op::StreamStore; };
    if (std::ranges::any_of(kernel_.code, streams)) emit_stream_fence(out_);
    LLVMBuildRetVoid(out_.builder());
  }

 private:
  int depth() const { return static_cast<int>(blocks_.size()) - 1; }
  LLVMValueRef value(int id) const { return id >= 0 ? placed_[id].value : nullptr; }

  LLVMValueRef advance(LLVMValueRef address, Element element, LLVMValueRef count) const {
    return LLVMBuildGEP2(out_.builder(), out_.type(element), address, &count, 1, "");
  }

  LLVMValueRef load_argument(Argument argument, std::size_t byte, LLVMTypeRef type) const {
    LLVMValueRef address = advance(LLVMGetParam(function_, argument), Element::I8,
                                   out_.integer(static_cast<std::int64_t>(byte)));
    return LLVMBuildLoad2(out_.builder(), type, address, "");
  }

  void load_buffers() {
    buffers_[loop::kScratch] = LLVMGetParam(function_, kScratchMemory);
    for (const Instruction& instruction : kernel_.code) {
      if (instruction.op == Op::Store) written_.insert(instruction.immediate);
      if (!is_access(instruction.op) || buffers_.contains(instruction.immediate)) continue;
      const std::size_t at = instruction.immediate * sizeof(Address);
      LLVMValueRef start =
          load_argument(kBuffers, at + offsetof(Address, buffer), out_.pointer_type());
      LLVMValueRef offset =
          load_argument(kBuffers, at + offsetof(Address, byte_offset), out_.type(Element::I64));
      buffers_[instruction.immediate] = advance(start, Element::I8, offset);
    }
  }

  /// Runs `emit` before the outermost loop that leaves values of depth `least` unchanged. A branch
  /// may be rare, so only the arithmetic of addresses moves out of one, and only out of the first.
  template <typename Emit>
  Placed hoist(int least, Cost cost, const Emit& emit) {
    const auto is_loop = [&](int level) {
      return level > least && blocks_[level].entry != nullptr;
    };
    int target = depth();
    if (cost == Cost::Slight && !blocks_[target].is_in_else && is_loop(target - 1)) --target;
    while (is_loop(target)) --target;
    if (target == depth()) return {emit(), target};
    LLVMBasicBlockRef current = out_.block();
    LLVMPositionBuilderBefore(out_.builder(), blocks_[target + 1].entry);
    LLVMValueRef result = emit();
    LLVMPositionBuilderAtEnd(out_.builder(), current);
    return {result, target};
  }

  /// In a loop that accumulates, a product with the counter grows by an addition in each round.
  std::optional<Placed> as_multiple(const Instruction& product) {
    Block& block = blocks_.back();
    if (product.op != Op::Mul || product.type != loop::Type{Element::I64, 1} ||
        block.entry == nullptr || block.changed.empty()) {
      return std::nullopt;
    }
    const auto [a, b, c] = product.operands;
    const int factor = a == block.opener ? b : b == block.opener ? a : -1;
    if (factor < 0 || placed_[factor].depth == depth()) return std::nullopt;
    const auto [begin, end, step] = kernel_.code[block.opener].operands;
    LLVMBasicBlockRef current = out_.block();
    LLVMPositionBuilderBefore(out_.builder(), block.entry);
    LLVMValueRef first = LLVMBuildMul(out_.builder(), value(begin), value(factor), "");
    LLVMValueRef growth = LLVMBuildMul(out_.builder(), value(step), value(factor), "");
    LLVMPositionBuilderBefore(out_.builder(), block.counter);
    block.multiples.emplace_back(out_.phi({{first, LLVMGetInstructionParent(block.entry)}}),
                                 growth);
    LLVMPositionBuilderAtEnd(out_.builder(), current);
    return Placed{block.multiples.back().first, depth()};
  }

  Placed compute(const Instruction& instruction) {
    if (const std::optional<Placed> multiple = as_multiple(instruction)) return *multiple;
    std::array<LLVMValueRef, 3> operands = {};
    int least = 0;
    for (int i = 0; i < 3 && instruction.operands[i] >= 0; ++i) {
      operands[i] = value(instruction.operands[i]);
      least = std::max(least, placed_[instruction.operands[i]].depth);
    }
    // A divisor may be 0 where its loop runs no round, and only the innermost is known to run.
    const bool may_trap = (instruction.op == Op::Div || instruction.op == Op::Rem) &&
                          !is_float(instruction.type.element) && LLVMIsConstant(operands[1]) == 0;
    if (may_trap) least = std::max(least, depth() - 1);
    const bool is_slight = instruction.type == loop::Type{Element::I64, 1} &&
                           instruction.op != Op::Div && instruction.op != Op::Rem;
    return hoist(least, is_slight ? Cost::Slight : Cost::Any,
                 [&] { return emit_arithmetic(out_, kernel_, instruction, operands); });
  }

  /// The terms that change least often come first, so that their sum leaves the inner loops.
  LLVMValueRef address(std::int64_t buffer, Element element, int offset) {
    std::vector<Placed> terms;
    for (; is_address_sum(kernel_.code[offset]); offset = kernel_.code[offset].operands[0])
      terms.insert(terms.begin(), placed_[kernel_.code[offset].operands[1]]);
    terms.insert(terms.begin(), placed_[offset]);
    // A gather keeps its base and offsets apart, and a constant is best left as a displacement.
    for (Placed& term : terms) {
      if (lanes_of(term.value) > 1 || LLVMIsConstant(term.value) != 0) term.depth = depth() + 1;
    }
    std::ranges::stable_sort(terms, {}, &Placed::depth);
    Placed at = {buffers_.at(buffer), 0};
    for (const Placed& term : terms) at = moved(at, element, term);
    return at.value;
  }

  Placed moved(Placed base, Element element, Placed term) {
    const std::tuple key = {base.value, element, term.value};
    for (const Block& block : blocks_) {
      if (const auto known = block.addresses.find(key); known != block.addresses.end())
        return known->second;
    }
    const auto emit = [&, current = out_.block()] {
      LLVMValueRef at = advance(base.value, element, term.value);
      // Or LLVM would move the addition back to where the address is used.
      return out_.block() == current ? at : LLVMBuildFreeze(out_.builder(), at, "");
    };
    const Placed result = hoist(std::max(base.depth, term.depth), Cost::Slight, emit);
    blocks_[std::min(result.depth + 1, depth())].addresses.emplace(key, result);
    return result;
  }

  LLVMValueRef access(const Instruction& instruction) {
    const auto& [op, type, operands, buffer] = instruction;
    LLVMValueRef at = address(buffer, type.element, operands[0]);
    if (op == Op::Load) {
      if (type.lanes > 1 && !blocks_.back().changed.empty()) keep_loads_apart(out_);
      return emit_load(out_, type, at, value(operands[1]));
    }
    if (op == Op::Store) emit_store(out_, type, at, value(operands[1]), value(operands[2]));
    if (op == Op::StreamStore) emit_stream_store(out_, type, at, value(operands[1]));
    if (op == Op::Prefetch) emit_prefetch(out_, at, written_.contains(buffer));
    return nullptr;
  }

  /// Enters a block that runs if `condition` holds.
  Block& open(int opener, LLVMValueRef condition) {
    Block& block = blocks_.emplace_back(Block{opener});
    for (const int variable : find_changed(kernel_.code, opener)) {
      block.changed.push_back({variable, placed_[variable], value(variable)});
    }
    block.exit = out_.new_block();
    if (LLVMIsAConstantInt(condition) != nullptr && LLVMIsNull(condition) == 0 &&
        kernel_.code[opener].op == Op::Loop) {
      return block;
    }
    block.bypass = out_.block();
    LLVMBasicBlockRef inside = out_.new_block();
    LLVMBuildCondBr(out_.builder(), condition, inside, block.exit);
    out_.continue_in(inside);
    return block;
  }

  void begin_loop(int id) {
    const auto [begin, end, step] = kernel_.code[id].operands;
    Block& block =
        open(id, LLVMBuildICmp(out_.builder(), LLVMIntSLT, value(begin), value(end), ""));
    LLVMBasicBlockRef before = out_.block();
    LLVMBasicBlockRef round = out_.new_block();
    block.entry = LLVMBuildBr(out_.builder(), round);
    out_.continue_in(round);
    block.counter = out_.phi({{value(begin), before}});
    for (Block::Changed& changed : block.changed) {
      changed.inside = out_.phi({{changed.before.value, before}});
      placed_[changed.variable] = {changed.inside, depth()};
    }
    placed_[id] = {block.counter, depth()};
  }

  void return_if_stopped() {
    LLVMValueRef flag = load_argument(kIsStopped, 0, out_.type(Element::I8));
    LLVMSetVolatile(flag, 1);
    LLVMBasicBlockRef stop = out_.new_block();
    LLVMBasicBlockRef go_on = out_.new_block();
    out_.set_odds(
        LLVMBuildCondBr(out_.builder(), LLVMBuildIsNull(out_.builder(), flag, ""), go_on, stop),
        1 << 20, 1);
    out_.continue_in(stop);
    LLVMBuildRetVoid(out_.builder());
    out_.continue_in(go_on);
  }

  void repeat_loop(Block& block) {
    const auto [begin, end, step] = kernel_.code[block.opener].operands;
    LLVMBasicBlockRef last = out_.block();
    LLVMValueRef counter = block.counter;
    LLVMValueRef next = LLVMBuildNSWAdd(out_.builder(), counter, value(step), "");
    LLVMAddIncoming(counter, &next, &last, 1);
    for (const auto& [multiple, growth] : block.multiples) {
      LLVMValueRef grown = LLVMBuildAdd(out_.builder(), multiple, growth, "");
      LLVMAddIncoming(multiple, &grown, &last, 1);
    }
    for (Block::Changed& changed : block.changed) {
      LLVMAddIncoming(changed.inside, &placed_[changed.variable].value, &last, 1);
      changed.inside = changed.before.value;
    }
    LLVMValueRef jump = LLVMBuildCondBr(
        out_.builder(), LLVMBuildICmp(out_.builder(), LLVMIntSLT, next, value(end), ""),
        LLVMGetInstructionParent(counter), block.exit);
    // LLVM takes every loop to be long. It would spill a reduction's tile to keep the constants of
    // a finaliser, which runs in two short loops.
    const std::optional<int> rounds = few_rounds(kernel_.code, block.opener);
    if (rounds && block.changed.empty()) out_.set_odds(jump, *rounds - 1, 1);
  }

  /// What was to be the exit becomes the second branch.
  void begin_else() {
    Block& block = blocks_.back();
    LLVMBasicBlockRef second = block.exit;
    block.exit = out_.new_block();
    block.bypass = out_.block();
    block.addresses.clear();
    block.is_in_else = true;
    LLVMBuildBr(out_.builder(), block.exit);
    for (Block::Changed& changed : block.changed) {
      changed.inside = value(changed.variable);
      placed_[changed.variable] = changed.before;
    }
    out_.continue_in(second);
  }

  /// An innermost loop deep in a nest. It is soon over, and a look would halve its speed.
  bool is_hot_loop(int opener, int end) const {
    constexpr int kDeep = 4;
    const auto loops = [](const Instruction& each) { return each.op == Op::Loop; };
    const auto is_loop = [](const Block& each) { return each.entry != nullptr; };
    return std::ranges::count_if(blocks_, is_loop) >= kDeep &&
           std::none_of(kernel_.code.begin() + opener + 1, kernel_.code.begin() + end, loops);
  }

  void end_block(int id) {
    Block& block = blocks_.back();
    if (kernel_.stops_on_request && block.entry != nullptr &&
        !few_rounds(kernel_.code, block.opener) && !is_hot_loop(block.opener, id))
      return_if_stopped();
    LLVMBasicBlockRef last = out_.block();
    if (block.entry != nullptr) {
      repeat_loop(block);
    } else {
      LLVMBuildBr(out_.builder(), block.exit);
    }
    out_.continue_in(block.exit);
    for (const Block::Changed& changed : block.changed) {
      LLVMValueRef after = value(changed.variable);
      if (block.bypass != nullptr)
        after = out_.phi({{changed.inside, block.bypass}, {after, last}});
      placed_[changed.variable] = {after, depth() - 1};
    }
    blocks_.pop_back();
  }

  void write(int id) {
    const Instruction& instruction = kernel_.code[id];
    const auto& [op, type, operands, immediate] = instruction;
    switch (op) {
      case Op::Parameter:
      case Op::Scalar:
        placed_[id].value = load_argument(op == Op::Parameter ? kParameters : kScalars,
                                          immediate * sizeof(std::int64_t), out_.type(type));
        return;
      case Op::Task:
        placed_[id].value = LLVMGetParam(function_, kTask);
        return;
      case Op::Variable:
      case Op::Get:
        placed_[id] = placed_[operands[0]];
        return;
      case Op::Set:
        placed_[operands[0]] = placed_[operands[1]];
        return;
      case Op::Loop:
        return begin_loop(id);
      case Op::If:
        open(id, value(operands[0]));
        return;
      case Op::Else:
        return begin_else();
      case Op::End:
        return end_block(id);
      default:
        placed_[id] = is_access(op) ? Placed{access(instruction), depth()} : compute(instruction);
    }
  }

  const loop::Kernel& kernel_;
  LLVMValueRef function_;
  Emitter out_;
  /// Per instruction; for a Variable, its value at this point.
  std::vector<Placed> placed_;
  std::map<std::int64_t, LLVMValueRef> buffers_;
  std::set<std::int64_t> written_;
  /// The kernel itself, and then the blocks that are open.
  std::vector<Block> blocks_ = std::vector<Block>(1);
};

}  // namespace

void lower(const loop::Kernel& kernel, const Host& host, LLVMModuleRef module, const char* name) {
  LLVMContextRef context = LLVMGetModuleContext(module);
  LLVMTypeRef pointer = LLVMPointerTypeInContext(context, 0);
  std::array arguments = {pointer, pointer, pointer, pointer, LLVMInt64TypeInContext(context),
                          pointer};
  LLVMValueRef function = LLVMAddFunction(
      module, name,
      LLVMFunctionType(LLVMVoidTypeInContext(context), arguments.data(), arguments.size(), 0));
  if (host.is_x86) {
    // Most processors with AVX-512 are tuned to split its vectors in two unless told otherwise.
    const std::string bits = std::to_string(host.target.vector_bytes * 8);
    LLVMAddTargetDependentFunctionAttr(function, "prefer-vector-width", bits.c_str());
    LLVMAddTargetDependentFunctionAttr(function, "min-legal-vector-width", bits.c_str());
    // Otherwise it depends on the caller whether spilled vectors straddle the lines of the cache.
    constexpr std::string_view kAlign = "alignstack";
    const unsigned kind = LLVMGetEnumAttributeKindForName(kAlign.data(), kAlign.size());
    LLVMAddAttributeAtIndex(function, LLVMAttributeFunctionIndex,
                            LLVMCreateEnumAttribute(context, kind, host.target.vector_bytes));
  }
  Lowering(kernel, host, function).run();
}

}  // namespace ricci::backend::cpu
