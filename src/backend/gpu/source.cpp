#include "backend/gpu/source.hpp"

#include <fmt/format.h>

#include <iterator>
#include <utility>

#include "backend/gpu/dialect.hpp"
#include "backend/gpu/expression.hpp"
#include "backend/gpu/survey.hpp"
#include "core/check.hpp"

namespace ricci::backend::gpu {
namespace {

using loop::Element;
using loop::Instruction;
using loop::Op;

constexpr const char* kIntegerTypes =
    "typedef signed char i8; typedef short i16; typedef int i32; typedef long i64;\n"
    "typedef unsigned char u8; typedef unsigned short u16; typedef unsigned int u32;\n"
    "typedef unsigned long u64;\n";

/// Value n is `vn`, as it is `%n` in the loop IR's own text. Each is a statement of its own.
class Printer {
 public:
  Printer(const loop::Kernel& kernel, Language language, std::int64_t argument_bytes)
      : kernel_(kernel), dialect_(dialect_of(language)), survey_(survey(kernel)) {
    ensure(!survey_.has_f64 || dialect_.has_f64(), "a kernel has F64, which its language lacks");
    source_.threads = kernel.threads;
    for (const auto& [buffer, use] : survey_.buffers) source_.buffers.push_back(buffer);
    source_.parameters = survey_.parameters;
    source_.scalars = survey_.scalars;
    const std::size_t bytes = (source_.buffers.size() + source_.words()) * sizeof(std::int64_t);
    source_.has_words_in_buffer = std::cmp_greater(bytes, argument_bytes);
  }

  Source print() && {
    write_preamble();
    write_signature();
    depth_ = 1;
    write_memories();
    for (int id = 0; id < std::ssize(kernel_.code); ++id) write(id);
    source_.text += "}\n";
    return std::move(source_);
  }

 private:
  template <typename... Args>
  void add(fmt::format_string<Args...> pattern, Args&&... args) {
    fmt::format_to(std::back_inserter(source_.text), pattern, std::forward<Args>(args)...);
  }

  template <typename... Args>
  void line(fmt::format_string<Args...> pattern, Args&&... args) {
    add("{:{}}{}\n", "", 2 * depth_, fmt::format(pattern, std::forward<Args>(args)...));
  }

  void write_preamble() {
    add("{}{}{}", dialect_.header, survey_.has_f64 ? dialect_.f64_header : "", kIntegerTypes);
    add("typedef struct {{ i64 at[{}]; }} Words;\n", source_.words());
    if (survey_.has_f16) {
      add("{}{}", dialect_.f16_functions, survey_.has_f64 ? dialect_.f16_from_f64 : "");
    }
  }

  /// `restrict` would let a compiler carry a value across a barrier.
  bool is_alone(const BufferUse& use) const {
    return !kernel_.has_aliases && !(use.is_written && survey_.orders_buffers);
  }

  void write_signature() {
    std::string bounds = std::to_string(kernel_.threads);
    // Left alone, ptxas spills accumulators to fit one more group. Maps do better with more groups.
    if (survey_.variables > 0) bounds += dialect_.wants_registers;
    add("{} {}(\n", fmt::format(fmt::runtime(dialect_.entry), bounds), kKernelName);
    int position = 0;
    const auto binding = [&] { return fmt::format(fmt::runtime(dialect_.binding), position++); };
    for (const auto& [buffer, use] : survey_.buffers) {
      add("    {}{}char* {}p{}{},\n", dialect_.global_space, use.is_written ? "" : "const ",
          is_alone(use) ? dialect_.no_alias : "", buffer, binding());
    }
    add("    {}{}{}) {{\n",
        source_.has_words_in_buffer ? dialect_.words_in_buffer : dialect_.words_by_value, binding(),
        dialect_.further_arguments);
  }

  /// `volatile` keeps the order of accesses that the language's rules would take to be unrelated.
  std::string pointer_type(const BufferUse& use, Element element) const {
    const bool hides_overlap = (use.is_written && use.has_other_elements) ||
                               (kernel_.has_aliases && dialect_.assumes_no_aliases);
    return fmt::format("{}{}{}{}*", dialect_.global_space, use.is_written ? "" : "const ",
                       hides_overlap ? "volatile " : "", type_name(element));
  }

  void write_memories() {
    int number = 0;
    for (const auto& [element, count] : kernel_.shared) {
      line("{}{} s{}[{}] __attribute__((aligned(16)));", dialect_.shared_space, type_name(element),
           number++, count);
    }
    std::size_t position = 1;
    for (const auto& [buffer, use] : survey_.buffers) {
      line("{0} b{1} = ({0})(p{1} + {2});", pointer_type(use, use.element), buffer,
           word(position++));
    }
  }

  std::string word(std::size_t position) const {
    return fmt::format("words{}at[{}]",
                       source_.has_words_in_buffer ? dialect_.member_in_buffer : ".", position);
  }

  std::string parameter(std::size_t number) const {
    return word(1 + source_.buffers.size() + number);
  }

  /// They come in the order of the survey's list.
  std::string next_scalar(Element element) {
    std::string bits = parameter(source_.parameters + scalars_read_++);
    if (element == Element::I64) return bits;
    return element == Element::F32 ? bitcast(dialect_, Element::I32, element, "(i32)" + bits)
                                   : bitcast(dialect_, Element::I64, element, bits);
  }

  std::string name(int id) const {
    if (id < 0) return "";
    const Instruction& source = kernel_.code[id];
    return source.op == Op::Constant ? literal(dialect_, source.type.element, source.immediate)
                                     : fmt::format("v{}", id);
  }

  std::string place(const Instruction& access) const {
    const auto buffer = static_cast<int>(access.immediate);
    const std::string offset = name(access.operands[0]);
    if (buffer < 0) return fmt::format("s{}[{}]", loop::shared_buffer(buffer), offset);
    const BufferUse& use = survey_.buffers.at(buffer);
    if (use.element == access.type.element) return fmt::format("b{}[{}]", buffer, offset);
    return fmt::format("(({})b{})[{}]", pointer_type(use, access.type.element), buffer, offset);
  }

  std::string value(int id) {
    const Instruction& instruction = kernel_.code[id];
    const auto& [op, type, operands, immediate] = instruction;
    switch (op) {
      case Op::Parameter:
        return parameter(immediate);
      case Op::Scalar:
        return next_scalar(type.element);
      case Op::Task:
        return fmt::format("{} + (i64){}", word(0), dialect_.group);
      case Op::Thread:
        return fmt::format("(i32){}", dialect_.thread);
      case Op::Variable:
      case Op::Get:
        return name(operands[0]);
      case Op::Load:
        if (operands[1] < 0) return place(instruction);
        return fmt::format("{} ? {} : {}", name(operands[1]), place(instruction),
                           literal(dialect_, type.element, 0));
      default:
        ensure(op >= Op::Add && op <= Op::Call, "a GPU kernel has an instruction for a CPU");
        return expression(dialect_, instruction,
                          {kernel_.code[operands[0]].type.element,
                           {name(operands[0]), name(operands[1]), name(operands[2])}},
                          survey_.is_addressing[id] == 0);
    }
  }

  void write(int id) {
    const Instruction& instruction = kernel_.code[id];
    const auto& [op, type, operands, immediate] = instruction;
    const auto [a, b, c] = operands;
    if (op == Op::Else || op == Op::End) --depth_;
    switch (op) {
      case Op::Constant:
        break;
      case Op::Store:
        line("{}{} = {};", c >= 0 ? "if (" + name(c) + ") " : "", place(instruction), name(b));
        break;
      case Op::Barrier:
        line("{};", immediate != 0 ? dialect_.full_barrier : dialect_.shared_barrier);
        break;
      case Op::Set:
        line("{} = {};", name(a), name(b));
        break;
      case Op::Loop:
        line("for ({0} {1} = {2}; {1} < {3}; {1} += {4}) {{", type_name(type.element), name(id),
             name(a), name(b), name(c));
        break;
      case Op::If:
        line("if ({}) {{", name(a));
        break;
      case Op::Else:
        line("}} else {{");
        break;
      case Op::End:
        line("}}");
        break;
      default:
        line("{} {} = {};", type_name(type.element), name(id), value(id));
    }
    if (op == Op::Loop || op == Op::If || op == Op::Else) ++depth_;
  }

  const loop::Kernel& kernel_;
  const Dialect& dialect_;
  Survey survey_;
  Source source_;
  int depth_ = 0;
  int scalars_read_ = 0;
};

}  // namespace

Source print_kernel(const loop::Kernel& kernel, Language language, std::int64_t argument_bytes) {
  return Printer(kernel, language, argument_bytes).print();
}

}  // namespace ricci::backend::gpu
