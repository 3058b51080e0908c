#include "backend/gpu/survey.hpp"

#include <algorithm>
#include <bit>
#include <span>

#include "core/check.hpp"

namespace ricci::backend::gpu {
namespace {

using loop::Element;
using loop::Instruction;
using loop::Op;

/// How many of its first operands are offsets.
int offsets_of(Op op) {
  if (op == Op::CopyAhead) return 2;
  return op == Op::Load || op == Op::Store || op == Op::LoadFragments ||
                 op == Op::LoadFragmentsTurned
             ? 1
             : 0;
}

std::vector<char> find_data_dependent(std::span<const Instruction> code) {
  std::vector<char> depends(code.size(), 0);
  for (std::size_t id = 0; id < code.size(); ++id) {
    depends[id] =
        (code[id].op >= Op::Exchange && code[id].op <= Op::Load) || code[id].op == Op::Get ||
        std::ranges::any_of(code[id].operands,
                            [&](int operand) { return operand >= 0 && depends[operand] != 0; });
  }
  return depends;
}

std::vector<char> find_addressing(std::span<const Instruction> code) {
  const std::vector<char> depends_on_data = find_data_dependent(code);
  std::vector<char> is_addressing(code.size(), 1);
  for (std::size_t id = code.size(); id-- > 0;) {
    const auto& [op, type, operands, immediate] = code[id];
    const bool is_affine = op == Op::Add || op == Op::Sub || op == Op::Mul || op == Op::Neg;
    if (!is_affine || depends_on_data[id] != 0) is_addressing[id] = 0;
    if (is_addressing[id] != 0) continue;
    for (const int operand : std::span(operands).subspan(offsets_of(op))) {
      if (operand >= 0) is_addressing[operand] = 0;
    }
  }
  return is_addressing;
}

void note_access(const loop::Kernel& kernel, const Instruction& access, Survey& found) {
  const int buffer = access.op == Op::CopyAhead ? std::bit_cast<loop::Route>(access.immediate).from
                                                : static_cast<int>(access.immediate);
  const Element element = access.type.element;
  ensure(buffer != loop::kScratch, "a GPU kernel has no scratch memory");
  if (buffer < 0) {
    return ensure(kernel.shared[loop::shared_buffer(buffer)].element == element,
                  "a shared array is accessed as another type");
  }
  BufferUse& use = found.buffers.try_emplace(buffer, BufferUse{element}).first->second;
  use.has_other_elements = use.has_other_elements || use.element != element;
  use.is_written = use.is_written || access.op == Op::Store;
  use.has_vectors = use.has_vectors || access.type.lanes > 1;
}

}  // namespace

Survey survey(const loop::Kernel& kernel) {
  ensure(kernel.threads > 0, "a GPU kernel needs the size of its group");
  Survey found = {.is_addressing = find_addressing(kernel.code)};
  for (const Instruction& instruction : kernel.code) {
    const auto& [op, type, operands, immediate] = instruction;
    const auto number = static_cast<int>(immediate);
    ensure(type.lanes == 1 || op == Op::Shuffle || (op >= Op::MatrixProduct && op <= Op::CopyAhead),
           "a GPU kernel has no arithmetic on vectors");
    if (op == Op::Load || op == Op::Store || op == Op::CopyAhead)
      note_access(kernel, instruction, found);
    if (op == Op::Parameter) found.parameters = std::max(found.parameters, number + 1);
    if (op == Op::Exchange) found.exchanges = true;
    const auto function = static_cast<loop::Function>(immediate);
    const bool is_extreme = op == Op::Call && (function == loop::Function::Minimum ||
                                               function == loop::Function::Maximum);
    if (op == Op::MatrixProduct || op == Op::Factors || op == Op::AwaitCopies || is_extreme)
      found.calls_warp_functions = true;
    if (op == Op::Scalar) found.scalars.push_back({number, type.element == Element::F32});
    if (op == Op::Barrier && immediate != 0) found.orders_buffers = true;
    if (type.element == Element::F16) found.has_f16 = true;
    if (type.element == Element::F64) found.has_f64 = true;
  }
  return found;
}

}  // namespace ricci::backend::gpu
