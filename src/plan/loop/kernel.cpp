#include "plan/loop/kernel.hpp"

#include <fmt/core.h>

#include <bit>
#include <cstring>
#include <string_view>

namespace ricci::loop {
namespace {

// clang-format off
constexpr auto kOpNames = std::to_array<std::string_view>({
    "constant", "parameter", "scalar", "task", "thread", "iota", "broadcast", "shuffle", "extract",
    "permute",
    "add", "sub", "mul", "div", "rem", "neg", "abs", "min", "max",
    "fma", "sqrt", "floor", "ceil", "trunc", "round", "copysign", "scale",
    "and", "or", "xor", "not", "shl", "shr_signed", "shr_unsigned",
    "equal", "not_equal", "less", "less_equal", "less_unsigned", "unordered",
    "select", "any", "all", "convert", "zero_extend", "bitcast", "call",
    "exchange", "vote", "matrix_product", "load_fragments", "load_fragments_turned", "factors",
    "load", "store", "stream_store", "prefetch", "copy_ahead", "await_copies", "barrier",
    "variable", "get", "set",
    "loop", "if", "else", "end"});
// clang-format on
static_assert(kOpNames.size() == static_cast<std::size_t>(Op::End) + 1);

constexpr auto kElementNames =
    std::to_array<std::string_view>({"bool", "i8", "i16", "i32", "i64", "f16", "f32", "f64"});
constexpr auto kFunctionNames = std::to_array<std::string_view>(
    {"sin", "cos", "tan", "fmod", "pow", "minimum", "maximum", "fmax", "quick_exp2"});

std::string type_text(Type type) {
  const std::string_view name = kElementNames[static_cast<int>(type.element)];
  return type.lanes == 1 ? std::string(name) : fmt::format("{}x{}", name, type.lanes);
}

std::string operand_text(const Kernel& kernel, int id) {
  const Instruction& source = kernel.code[id];
  if (source.op != Op::Constant) return fmt::format("%{}", id);
  const Element element = source.type.element;
  if (element == Element::Bool) return source.immediate != 0 ? "true" : "false";
  if (!is_float(element)) return fmt::format("{}", source.immediate);
  const auto value = std::bit_cast<double>(source.immediate);
  return element == Element::F64 ? fmt::format("{}", value)
                                 : fmt::format("{}", static_cast<float>(value));
}

std::string immediate_text(const Kernel& kernel, const Instruction& instruction) {
  const std::int64_t immediate = instruction.immediate;
  switch (instruction.op) {
    case Op::Parameter:
    case Op::Scalar:
    case Op::Extract:
    case Op::Exchange:
    case Op::MatrixProduct:
    case Op::Factors:
      return fmt::format(" #{}", immediate);
    case Op::Call:
      return fmt::format(" {}", kFunctionNames[immediate]);
    case Op::Shuffle: {
      std::string lanes;
      for (const int lane : kernel.patterns[immediate]) lanes += fmt::format(" {}", lane);
      return fmt::format(" <{}>", lanes.substr(1));
    }
    case Op::CopyAhead: {
      const auto [to, from] = std::bit_cast<Route>(immediate);
      return fmt::format(" shared{} buffer{}", shared_buffer(to), from);
    }
    case Op::LoadFragments:
    case Op::LoadFragmentsTurned:
    case Op::Load:
    case Op::Store:
    case Op::StreamStore:
    case Op::Prefetch:
      if (immediate < kScratch) return fmt::format(" shared{}", shared_buffer(int(immediate)));
      return immediate == kScratch ? " scratch" : fmt::format(" buffer{}", immediate);
    default:
      return "";
  }
}

std::string instruction_text(const Kernel& kernel, int id) {
  const Instruction& instruction = kernel.code[id];
  const Op op = instruction.op;
  const bool has_value = op <= Op::Load || op == Op::Variable || op == Op::Get || op == Op::Loop;
  std::string text = has_value ? fmt::format("%{} = ", id) : "";
  text += kOpNames[static_cast<int>(op)];
  if (op < Op::Set && op != Op::Barrier && op != Op::AwaitCopies)
    text += " " + type_text(instruction.type);
  text += immediate_text(kernel, instruction);
  const char* separator = " ";
  for (const int operand : instruction.operands) {
    if (operand < 0) continue;
    text += separator + operand_text(kernel, operand);
    separator = ", ";
  }
  return text;
}

}  // namespace

std::int64_t shared_bytes(const Kernel& kernel) {
  std::int64_t bytes = 0;
  for (const auto& [element, count] : kernel.shared) bytes += count * bits_of(element) / 8;
  return bytes;
}

std::string fingerprint(const Kernel& kernel) {
  // Field by field, since an Instruction has padding.
  constexpr std::size_t kInstructionBytes =
      3 + sizeof(Instruction::operands) + sizeof(Instruction::immediate);
  std::string bytes(sizeof(std::size_t) + kernel.code.size() * kInstructionBytes, '\0');
  char* at = bytes.data();
  const auto put = [&at](const auto& field) {
    std::memcpy(at, &field, sizeof(field));
    at += sizeof(field);
  };
  put(kernel.code.size());
  for (const Instruction& instruction : kernel.code) {
    put(instruction.op);
    put(instruction.type.element);
    put(static_cast<char>(instruction.type.lanes));
    put(instruction.operands);
    put(instruction.immediate);
  }
  for (const std::vector<int>& pattern : kernel.patterns) {
    bytes += static_cast<char>(pattern.size());
    for (const int lane : pattern) bytes += static_cast<char>(lane);
  }
  if (kernel.stops_on_request) bytes += '!';
  if (kernel.threads > 0)
    bytes += fmt::format("{} {} {}", kernel.threads, kernel.has_aliases, kernel.resident_groups);
  for (const auto& [element, count] : kernel.shared) {
    bytes += fmt::format(" {} {}", static_cast<int>(element), count);
  }
  return bytes;
}

std::string to_string(const Kernel& kernel) {
  std::string text;
  std::size_t depth = 0;
  for (int id = 0; id < std::ssize(kernel.code); ++id) {
    const Op op = kernel.code[id].op;
    if (op == Op::Constant) continue;
    if (op == Op::Else || op == Op::End) --depth;
    text += std::string(2 * depth, ' ') + instruction_text(kernel, id) + "\n";
    if (op == Op::Loop || op == Op::If || op == Op::Else) ++depth;
  }
  return text;
}

}  // namespace ricci::loop
