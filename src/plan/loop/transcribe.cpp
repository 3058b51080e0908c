#include "plan/loop/transcribe.hpp"

#include <bit>
#include <vector>

#include "core/check.hpp"

namespace ricci::loop {
namespace {

class Transcriber {
 public:
  Transcriber(Builder& builder, const Kernel& kernel, const Surroundings& surroundings)
      : builder_(builder), kernel_(kernel), around_(surroundings), values_(kernel.code.size()) {}

  /// Writes the block that starts at `first`.
  void write_block(int first) {
    for (int id = first; !ends_block(id); ++id) {
      const Op op = kernel_.code[id].op;
      if (op == Op::Loop || op == Op::If) {
        id = write_nested(id);
      } else {
        values_[id] = write_one(kernel_.code[id]);
      }
    }
  }

 private:
  Value value(int id) const { return id >= 0 ? values_[id] : Value{}; }

  bool ends_block(int id) const {
    return id == std::ssize(kernel_.code) || kernel_.code[id].op >= Op::Else;
  }

  /// The Else or End that follows the block which `opener` starts.
  int end_of(int opener) const {
    for (int id = opener + 1, depth = 0;; ++id) {
      const Op op = kernel_.code[id].op;
      if (depth == 0 && ends_block(id)) return id;
      depth += op == Op::Loop || op == Op::If ? 1 : op == Op::End ? -1 : 0;
    }
  }

  /// Gives the position of its End.
  int write_nested(int opener) {
    const auto [a, b, c] = kernel_.code[opener].operands;
    const int end = end_of(opener);
    const auto inside = [&] { write_block(opener + 1); };
    if (kernel_.code[opener].op == Op::Loop) {
      builder_.loop(value(a), value(b), value(c), [&](Value counter) {
        values_[opener] = counter;
        inside();
      });
    } else if (kernel_.code[end].op == Op::End) {
      builder_.branch(value(a), inside);
    } else {
      builder_.branch(value(a), inside, [&] { write_block(end + 1); });
      return end_of(end);
    }
    return end;
  }

  Value write_one(const Instruction& instruction) {
    const auto& [op, type, operands, immediate] = instruction;
    const Value a = value(operands[0]);
    const Value b = value(operands[1]);
    const Value c = value(operands[2]);
    const auto number = static_cast<int>(immediate);
    if (op >= Op::Add && op <= Op::All) return builder_.apply(op, a, b, c);
    if (op >= Op::Convert && op <= Op::Bitcast) return builder_.convert(op, a, type.element);
    // clang-format off
    switch (op) {
      case Op::Constant:
        return is_float(type.element) ? builder_.real(std::bit_cast<double>(immediate), type)
                                      : builder_.integer(immediate, type);
      case Op::Parameter: return builder_.integer(around_.parameters[immediate]);
      case Op::Scalar: return builder_.scalar(around_.first_scalar + number, type.element);
      case Op::Task: return builder_.integer(0);
      case Op::Iota: return builder_.iota(type);
      case Op::Broadcast: return builder_.broadcast(a, type.lanes);
      case Op::Shuffle: return builder_.shuffle(a, b, kernel_.patterns[immediate]);
      case Op::Extract: return builder_.extract(a, number);
      case Op::Permute: return builder_.permute(a, b);
      case Op::Call: return builder_.call(static_cast<Function>(immediate), a, b);
      case Op::MatrixProduct:
        return builder_.matrix_product(static_cast<plan::Factor>(immediate), a, b, c);
      case Op::Load: return around_.transfer({op, number, type, a, {}, b});
      case Op::Store:
      case Op::StreamStore:
      case Op::Prefetch: return around_.transfer({op, number, type, a, b, c});
      case Op::Variable: return builder_.variable(a);
      case Op::Get: return builder_.get(a);
      case Op::Set: builder_.set(a, b); return {};
      default: broken("a kernel for a GPU is transcribed");
    }
    // clang-format on
  }

  Builder& builder_;
  const Kernel& kernel_;
  const Surroundings& around_;
  std::vector<Value> values_;
};

}  // namespace

Value write(Builder& builder, const Transfer& transfer) {
  const auto& [op, buffer, type, offset, value, mask] = transfer;
  if (op == Op::Load) return builder.load(buffer, type, offset, mask);
  if (op == Op::Store) builder.store(buffer, offset, value, mask);
  if (op == Op::StreamStore) builder.stream_store(buffer, offset, value);
  if (op == Op::Prefetch) builder.prefetch(buffer, type.element, offset);
  return {};
}

void transcribe(Builder& builder, const Kernel& kernel, const Surroundings& surroundings) {
  Transcriber(builder, kernel, surroundings).write_block(0);
}

}  // namespace ricci::loop
