#include "plan/loop/builder.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include "core/check.hpp"
#include "plan/loop/alignment.hpp"
#include "plan/loop/dead_code.hpp"
#include "plan/loop/fold.hpp"
#include "plan/loop/interleave.hpp"
#include "plan/loop/typing.hpp"

namespace ricci::loop {
namespace {

constexpr Type kIndex = {Element::I64, 1};
constexpr int kOutermost = -1;

std::size_t hash_of(const Instruction& instruction) {
  std::uint64_t hash = static_cast<std::uint64_t>(instruction.op) << 16 |
                       static_cast<std::uint64_t>(instruction.type.element) << 8 |
                       static_cast<std::uint64_t>(instruction.type.lanes);
  const auto mix = [&](std::int64_t word) {
    hash = (std::rotl(hash, 29) ^ static_cast<std::uint64_t>(word)) * 0x9e3779b97f4a7c15;
  };
  mix(instruction.immediate);
  for (const int operand : instruction.operands) mix(operand);
  return hash >> 32;
}

}  // namespace

struct Builder::State {
  Builder* builder;
  plan::Target target;
  Kernel kernel = {};
  std::vector<std::int64_t> parameters = {};
  /// Per instruction: the Loop, If or Else that holds it, and whether it is one that has not ended.
  std::vector<int> holders = {};
  std::vector<char> is_open = {};
  std::vector<std::uint8_t> zero_bits = {};
  std::vector<Stretch> stretches = {};
  int block = kOutermost;
  /// The pure instructions, by open addressing.
  std::vector<int> table = std::vector<int>(1024, -1);
  std::size_t table_entries = 0;

  bool is_visible(int id) const {
    const int holder = kernel.code[id].op == Op::Loop ? id : holders[id];
    return holder == kOutermost || is_open[holder] != 0;
  }

  void check_visible(Value value) const {
    ensure(value.id >= 0, "an operand of loop IR is absent");
    ensure(value.builder == builder, "a value of loop IR belongs to another builder");
    ensure(is_visible(value.id), "a value of loop IR is used outside its block");
  }

  /// The type of an operand, which must be usable here.
  Type use(Value value) const {
    check_visible(value);
    const Instruction& source = kernel.code[value.id];
    ensure(source.op != Op::Variable, "a variable of loop IR is read without get");
    return source.type;
  }

  Type use_variable(Value variable) const {
    check_visible(variable);
    const Instruction& source = kernel.code[variable.id];
    ensure(source.op == Op::Variable, "get and set need a variable");
    return source.type;
  }

  Value append(const Instruction& instruction) {
    kernel.code.push_back(instruction);
    holders.push_back(is_global(instruction.op) ? kOutermost : block);
    is_open.push_back(0);
    zero_bits.push_back(zero_bits_of(instruction, kernel.code, zero_bits));
    return {builder, static_cast<int>(kernel.code.size()) - 1};
  }

  int& slot_of(const Instruction& instruction) {
    const std::size_t mask = table.size() - 1;
    std::size_t at = hash_of(instruction) & mask;
    while (table[at] >= 0 && kernel.code[table[at]] != instruction) at = (at + 1) & mask;
    return table[at];
  }

  void grow_table() {
    std::vector<int> old(table.size() * 4, -1);
    old.swap(table);
    for (const int id : old) {
      if (id >= 0) slot_of(kernel.code[id]) = id;
    }
  }

  Value share(const Instruction& instruction) {
    if (table_entries * 2 >= table.size()) grow_table();
    int& slot = slot_of(instruction);
    if (slot < 0) ++table_entries;
    if (slot < 0 || !is_visible(slot)) slot = append(instruction).id;
    return {builder, slot};
  }

  /// Runs `body` as the block that `opener` starts.
  template <typename Body>
  void write_block(Value opener, const Body& body) {
    block = opener.id;
    is_open[opener.id] = 1;
    body();
    is_open[opener.id] = 0;
  }

  /// `End` and `Else` count as held by their Loop or If.
  void end_block(Value opener) {
    block = opener.id;
    append({Op::End, kIndex});
    block = holders[opener.id];
  }

  /// Checks an access, and gives its mask with `type`'s lanes; absent where all lanes take part.
  Value access_mask(int buffer, Type type, Value offset, Value mask) const {
    ensure(shared_buffer(buffer) < std::ssize(kernel.shared), "no such buffer in loop IR");
    check_access(type, use(offset));
    if (!mask) return {};
    ensure(use(mask).element == Element::Bool, "a mask must be Bool");
    mask = builder->broadcast(mask, type.lanes);
    return mask.as_integer() == 1 ? Value{} : mask;
  }
};

Type Value::type() const {
  ensure(id >= 0, "a value of loop IR is absent");
  return builder->instruction(*this).type;
}

std::optional<std::int64_t> Value::as_integer() const {
  if (id < 0) return std::nullopt;
  const Instruction& source = builder->instruction(*this);
  if (source.op != Op::Constant || is_float(source.type.element)) return std::nullopt;
  return source.immediate;
}

std::optional<double> Value::as_real() const {
  if (id < 0) return std::nullopt;
  const Instruction& source = builder->instruction(*this);
  if (source.op != Op::Constant || !is_float(source.type.element)) return std::nullopt;
  return std::bit_cast<double>(source.immediate);
}

Builder::Builder(const plan::Target& target)
    : state_(std::make_unique<State>(State{this, target})) {
  constexpr int kUsualLength = 512;
  state_->kernel.code.reserve(kUsualLength);
  state_->holders.reserve(kUsualLength);
  state_->is_open.reserve(kUsualLength);
}

Builder::~Builder() = default;

const plan::Target& Builder::target() const { return state_->target; }

const Instruction& Builder::instruction(Value value) const { return state_->kernel.code[value.id]; }

Value Builder::integer(std::int64_t value, Type type) {
  check_lanes(type.lanes);
  ensure(!is_float(type.element), "an integer constant needs an integer type");
  return state_->share({Op::Constant, type, {-1, -1, -1}, wrap(value, type.element)});
}

Value Builder::real(double value, Type type) {
  check_lanes(type.lanes);
  ensure(is_float(type.element), "a float constant needs a float type");
  if (type.element == Element::F32) value = static_cast<float>(value);
  return state_->share({Op::Constant, type, {-1, -1, -1}, std::bit_cast<std::int64_t>(value)});
}

Value Builder::boolean(bool value, int lanes) {
  return integer(value ? 1 : 0, {Element::Bool, lanes});
}

Value Builder::parameter(std::int64_t value) {
  state_->parameters.push_back(value);
  return state_->append({Op::Parameter, kIndex, {-1, -1, -1}, std::ssize(state_->parameters) - 1});
}

Value Builder::scalar(int id, Element element) {
  ensure(id >= 0, "no such scalar in loop IR");
  return state_->share({Op::Scalar, {element, 1}, {-1, -1, -1}, id});
}

Value Builder::task() { return state_->share({Op::Task, kIndex}); }

Value Builder::thread() { return state_->share({Op::Thread, {Element::I32, 1}}); }

Value Builder::iota(Type type) {
  check_lanes(type.lanes);
  ensure(is_arithmetic(type.element), "iota needs a type with arithmetic");
  if (type.lanes == 1) return is_float(type.element) ? real(0, type) : integer(0, type);
  return state_->share({Op::Iota, type});
}

Value Builder::apply(Op op, Value a, Value b, Value c) {
  Operation operation = {op, {a, b, c}};
  const int count = operand_count(op);
  int lanes = 1;
  std::array<Element, 3> elements = {};
  for (int i = 0; i < count; ++i) {
    const Type type = state_->use(operation.operands[i]);
    elements[i] = type.element;
    lanes = std::max(lanes, type.lanes);
  }
  ensure(count == 3 || !operation.operands[count], "an operation has too many operands");
  ensure(op != Op::Scale || target().has_scale, "the target has no Scale");
  const Type type = result_type(op, std::span(elements).first(count), lanes);
  for (int i = 0; i < count; ++i) operation.operands[i] = broadcast(operation.operands[i], lanes);

  if (const Value folded = fold(operation, type)) return folded;
  const auto& [first, second, third] = operation.operands;
  return state_->share({op, type, {first.id, second.id, third.id}});
}

Value Builder::convert(Op op, Value value, Element element) {
  const Type from = state_->use(value);
  if (from.element == element) return value;
  check_conversion(op, from.element, element);
  if (const Value folded = fold_conversion(op, value, element)) return folded;
  return state_->share({op, {element, from.lanes}, {value.id, -1, -1}});
}

Value Builder::call(Function function, Value a, Value b) {
  const Element element = state_->use(a).element;
  ensure(is_float(element) && is_arithmetic(element), "a call needs F32 or F64");
  ensure(static_cast<bool>(b) == (function >= Function::Fmod && function <= Function::Fmax),
         "a call has the wrong operands");
  if (b) {
    ensure(state_->use(b).element == element, "the operands of a call differ in type");
    const int lanes = std::max(a.lanes(), b.lanes());
    a = broadcast(a, lanes);
    b = broadcast(b, lanes);
  }
  return state_->share({Op::Call, a.type(), {a.id, b.id, -1}, static_cast<int>(function)});
}

Value Builder::broadcast(Value value, int lanes) {
  const Type from = state_->use(value);
  if (from.lanes == lanes) return value;
  check_lanes(lanes);
  ensure(from.lanes == 1, "values of loop IR differ in lanes");
  const Instruction source = instruction(value);
  const Type type = {from.element, lanes};
  if (source.op == Op::Constant) {
    return state_->share({Op::Constant, type, source.operands, source.immediate});
  }
  return state_->share({Op::Broadcast, type, {value.id, -1, -1}});
}

Value Builder::shuffle(Value a, Value b, std::span<const int> pattern) {
  const Type from = state_->use(a);
  ensure(!b || state_->use(b) == from, "the operands of a shuffle differ in type");
  const int lanes = static_cast<int>(pattern.size());
  check_lanes(lanes);
  bool is_identity = lanes == from.lanes;
  for (int i = 0; i < lanes; ++i) {
    ensure(pattern[i] >= 0 && pattern[i] < from.lanes * (b ? 2 : 1), "a shuffle picks no lane");
    is_identity = is_identity && pattern[i] == i;
  }
  if (is_identity) return a;
  if (lanes == 1) return extract(pattern[0] < from.lanes ? a : b, pattern[0] % from.lanes);
  if (const Value uniform = b ? Value{} : uniform_lane(a)) return broadcast(uniform, lanes);

  auto& patterns = state_->kernel.patterns;
  const auto matches = [&](const auto& known) { return std::ranges::equal(known, pattern); };
  const auto index = std::ranges::find_if(patterns, matches) - patterns.begin();
  if (index == std::ssize(patterns)) patterns.emplace_back(pattern.begin(), pattern.end());
  return state_->share({Op::Shuffle, {from.element, lanes}, {a.id, b.id, -1}, index});
}

Value Builder::extract(Value value, int lane) {
  const Type from = state_->use(value);
  ensure(lane >= 0 && lane < from.lanes, "an extract picks no lane");
  if (const Value uniform = uniform_lane(value)) return uniform;
  return state_->share({Op::Extract, {from.element, 1}, {value.id, -1, -1}, lane});
}

Value Builder::permute(Value value, Value picks) {
  const Type type = state_->use(value);
  ensure(state_->use(picks) == Type{Element::I32, type.lanes} && type.lanes > 1 &&
             std::has_single_bit<unsigned>(type.lanes),
         "a permutation needs an I32 for each of 2, 4, 8, ... lanes");
  return state_->share({Op::Permute, type, {value.id, picks.id, -1}});
}

Value Builder::join(std::span<const Value> scalars) {
  if (scalars.size() == 1) return scalars[0];
  std::vector<int> pattern(scalars.size());
  std::iota(pattern.begin(), pattern.end(), 0);
  const Value low = join(scalars.first(scalars.size() / 2));
  return shuffle(low, join(scalars.last(scalars.size() / 2)), pattern);
}

int Builder::zero_bits(Value value) const { return state_->zero_bits[value.id]; }

Value Builder::load(int buffer, Type type, Value offset, Value mask) {
  mask = state_->access_mask(buffer, type, offset, mask);
  if (mask.as_integer() == 0) return is_float(type.element) ? real(0, type) : integer(0, type);
  return state_->append({Op::Load, type, {offset.id, mask.id, -1}, buffer});
}

void Builder::store(int buffer, Value offset, Value value, Value mask) {
  if (state_->use(offset).lanes > 1) value = broadcast(value, offset.lanes());
  const Type type = state_->use(value);
  mask = state_->access_mask(buffer, type, offset, mask);
  if (mask.as_integer() == 0) return;
  state_->append({Op::Store, type, {offset.id, value.id, mask.id}, buffer});
}

void Builder::stream_store(int buffer, Value offset, Value value) {
  if (state_->use(offset).lanes > 1) return store(buffer, offset, value);
  const Type type = state_->use(value);
  state_->access_mask(buffer, type, offset, {});
  state_->append({Op::StreamStore, type, {offset.id, value.id, -1}, buffer});
}

void Builder::prefetch(int buffer, Element element, Value offset) {
  state_->access_mask(buffer, {element, 1}, offset, {});
  state_->append({Op::Prefetch, {element, 1}, {offset.id, -1, -1}, buffer});
}

int Builder::shared_array(Element element, int count) {
  ensure(target().is_gpu() && element != Element::Bool && count > 0, "no such shared array");
  const int unit = kWidestAccess * 8 / bits_of(element);
  state_->kernel.shared.push_back({element, (count + unit - 1) / unit * unit});
  return shared_buffer(static_cast<int>(state_->kernel.shared.size()) - 1);
}

void Builder::barrier(bool orders_buffers) {
  const Instruction wait = {Op::Barrier, kIndex, {-1, -1, -1}, orders_buffers ? 1 : 0};
  if (state_->kernel.code.empty() || state_->kernel.code.back() != wait) state_->append(wait);
}

Value Builder::exchange(Value value, int distance) {
  const Element element = state_->use(value).element;
  ensure(target().group.has_shuffles && value.lanes() == 1, "no such exchange");
  if (element == Element::I32)
    return state_->append({Op::Exchange, value.type(), {value.id, -1, -1}, distance});
  const auto through = [&](Op op, Element other) {
    return exchange(convert(op, value, other), distance);
  };
  if (element == Element::Bool)
    return apply(Op::NotEqual, through(Op::Convert, Element::I32), integer(0, {Element::I32}));
  if (is_float(element)) {
    const Element bits = element == Element::F32 ? Element::I32 : Element::I64;
    return convert(Op::Bitcast, through(Op::Bitcast, bits), element);
  }
  const Value low = convert(Op::ZeroExtend, through(Op::Convert, Element::I32), Element::I64);
  const Value high = exchange(
      convert(Op::Convert, apply(Op::ShrSigned, value, integer(32)), Element::I32), distance);
  return apply(Op::Or, apply(Op::Shl, convert(Op::Convert, high, Element::I64), integer(32)), low);
}

Value Builder::vote(Value condition) {
  return state_->append({Op::Vote, state_->use(condition), {condition.id, -1, -1}});
}

Value Builder::matrix_product(plan::Factor factor, Value left, Value right, Value sums) {
  ensure(state_->use(left).element == Element::I32 && state_->use(right).element == Element::I32,
         "the factors of a matrix product come in words");
  return state_->append({Op::MatrixProduct,
                         state_->use(sums),
                         {left.id, right.id, sums.id},
                         static_cast<int>(factor)});
}

Value Builder::load_fragments(int buffer, int words, Value offset, bool is_turned) {
  state_->access_mask(buffer, {Element::I16}, offset, {});
  ensure(zero_bits(offset) >= 3, "the rows of a fragment start at multiples of 16 bytes");
  return state_->append({is_turned ? Op::LoadFragmentsTurned : Op::LoadFragments,
                         {Element::I32, words},
                         {offset.id, -1, -1},
                         buffer});
}

Value Builder::factors(plan::Factor factor, Value low, Value high) {
  ensure(state_->use(low).element == Element::F32, "factors are rounded from F32");
  return state_->share(
      {Op::Factors, {Element::I32}, {low.id, high.id, -1}, static_cast<int>(factor)});
}

void Builder::copy_ahead(Route route, Type type, Value to, Value from, Value mask) {
  state_->access_mask(route.to, {type.element}, to, {});
  mask = state_->access_mask(route.from, {type.element}, from, mask);
  state_->append(
      {Op::CopyAhead, type, {to.id, from.id, mask.id}, std::bit_cast<std::int64_t>(route)});
}

void Builder::await_copies() { state_->append({Op::AwaitCopies, kIndex}); }

Value Builder::variable(Value initial) {
  return state_->append({Op::Variable, state_->use(initial), {initial.id, -1, -1}});
}

Value Builder::get(Value variable) {
  return state_->append({Op::Get, state_->use_variable(variable), {variable.id, -1, -1}});
}

void Builder::set(Value variable, Value value) {
  const Type type = state_->use_variable(variable);
  value = broadcast(value, type.lanes);
  ensure(value.type() == type, "a variable is set to another type");
  state_->append({Op::Set, type, {variable.id, value.id, -1}});
}

void Builder::loop(Value begin, Value end, Value step, const std::function<void(Value)>& body) {
  const Type type = state_->use(begin);
  for (const Value bound : {begin, end, step}) {
    ensure(state_->use(bound) == type && (type == kIndex || type == Type{Element::I32, 1}),
           "a loop's bounds and step must be one I64 each, or one I32");
  }
  ensure(step.as_integer().value_or(1) > 0, "a loop's step must be positive");
  if (const auto length = apply(Op::Sub, end, begin).as_integer()) {
    if (*length <= 0) return;
    if (*length <= step.as_integer().value_or(1)) return body(begin);
  }
  const Value counter = state_->append({Op::Loop, type, {begin.id, end.id, step.id}});
  state_->write_block(counter, [&] { body(counter); });
  state_->end_block(counter);
}

void Builder::branch(Value condition, const std::function<void()>& then,
                     const std::function<void()>& otherwise) {
  ensure(state_->use(condition) == Type{Element::Bool, 1}, "a condition must be one Bool");
  if (const auto known = condition.as_integer()) {
    const auto& taken = *known != 0 ? then : otherwise;
    if (taken) taken();
    return;
  }
  const Value opener = state_->append({Op::If, kIndex, {condition.id, -1, -1}});
  state_->write_block(opener, then);
  if (otherwise) state_->write_block(state_->append({Op::Else, kIndex}), otherwise);
  state_->end_block(opener);
}

void Builder::interleaved(const std::function<void()>& body) {
  const auto begin = static_cast<int>(state_->kernel.code.size());
  body();
  state_->stretches.push_back({begin, static_cast<int>(state_->kernel.code.size())});
}

Builder::Result Builder::finish() {
  ensure(state_->block == kOutermost, "a kernel is finished inside a block");
  interleave(state_->kernel.code, state_->holders, state_->stretches);
  return remove_dead_code(state_->kernel, state_->holders, state_->parameters);
}

}  // namespace ricci::loop
