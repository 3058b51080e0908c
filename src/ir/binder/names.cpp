#include "ir/binder/names.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <numbers>
#include <utility>

#include "ir/binder/draws.hpp"
#include "ir/binder/values.hpp"

namespace ricci::ir::binder {
namespace {

using notation::counted;

/// Where a node stands, as far as that decides what it may be.
struct Position {
  /// Names the part, such as "a pad value", if only scalars may stand in it.
  const char* only_scalars = nullptr;
  bool in_bound = false;
  bool in_finaliser = false;
  bool in_target = false;
  bool in_subscript = false;
  /// What `begin` and `end` refer to. A new tensor's subscripts have no axis yet.
  std::optional<Range> axis = {};
};

ExprPtr constant_named(std::string_view name) {
  using Limits = std::numeric_limits<double>;
  if (name == "pi") return constant(std::numbers::pi, DType::F64);
  if (name == "inf") return constant(Limits::infinity(), DType::F64);
  if (name == "nan") return constant(Limits::quiet_NaN(), DType::F64);
  if (name == "true" || name == "false") return constant(name == "true", DType::Bool);
  return nullptr;
}

Edge edge_of(const Node& node) {
  if (node.is_call("pad")) return Edge::Pad;
  if (node.is_call("clamp")) return Edge::Clamp;
  if (node.is_call("mod")) return Edge::Mod;
  return node.is_call("reflect") ? Edge::Reflect : Edge::None;
}

bool is_end_of_axis(const Node& node) {
  return node.kind == Kind::Name && (node.name == "begin" || node.name == "end");
}

const Node* ellipsis_in(const Node& access) {
  const auto found = std::ranges::find(access.operands, Kind::Ellipsis, &Node::kind);
  return found != access.operands.end() ? &*found : nullptr;
}

class Resolver {
 public:
  explicit Resolver(Context& context) : context_(context), scope_(context.scope) {}

  void run() {
    const notation::Statement& text = context_.text;
    count_run();
    access(text.target, context_.defines() ? -1 : scope_.use_tensor(text.target),
           {.in_target = true});
    value(text.body, {});
    if (text.filter) value(*text.filter, {});
    for (const Node& finaliser : text.finalisers) value(finaliser, {.in_finaliser = true});
    for (const notation::StatedRange& range : text.ranges) stated_range(range);
    if (text.padding) value(*text.padding, {.only_scalars = "a pad value"});
  }

 private:
  int rank_of(int tensor) const { return scope_.tensors()[tensor].layout.rank(); }

  template <typename Visit>
  void for_each_part(const Visit& visit) const {
    const notation::Statement& text = context_.text;
    for_each_node(text.target, visit);
    for_each_node(text.body, visit);
    if (text.filter) for_each_node(*text.filter, visit);
    for (const Node& finaliser : text.finalisers) for_each_node(finaliser, visit);
    for (const notation::StatedRange& range : text.ranges) {
      for (const Node& bound : range.bounds) for_each_node(bound, visit);
    }
  }

  /// Finds how many indices `...` stands for, before any of them is needed.
  void count_run() {
    const auto count = [&](const Node& node) {
      const Node* ellipsis = node.kind == Kind::Read ? ellipsis_in(node) : nullptr;
      if (ellipsis == nullptr || (&node == &context_.text.target && context_.defines())) return;
      if (scope_.is_ahead(scope_.use_tensor(node))) return;
      const int others = static_cast<int>(node.operands.size()) - 1;
      const int length = rank_of(scope_.use_tensor(node)) - others;
      if (length < 0) refuse_rank(node, scope_.use_tensor(node), others);
      if (run_source_ != nullptr && length != run_length_) refuse_runs(node, length);
      run_source_ = &node;
      run_length_ = length;
    };
    for_each_part(count);
  }

  [[noreturn]] void refuse_runs(const Node& access, int length) const {
    scope_.refuse(
        {"... stands for different numbers of axes",
         {ellipsis_in(*run_source_)->place, ellipsis_in(access)->place},
         {fmt::format("it is {} of {}, and {} of {}", counted(run_length_, "axis", "axes"),
                      run_source_->name, counted(length, "axis", "axes"), access.name),
          "it is the same throughout a statement: name the other axes"}});
  }

  [[noreturn]] void refuse_rank(const Node& access, int tensor, std::size_t given) const {
    scope_.refuse({fmt::format("{} has rank {}, but is given {}", access.name, rank_of(tensor),
                               counted(given, "subscript", "subscripts")),
                   {access.place},
                   {"write one subscript for each axis, or ... for a run of them"}});
  }

  int add_index(std::string name, notation::Place place) {
    if (context_.indices.size() == notation::kMaxIndices) {
      scope_.refuse(
          {fmt::format("the statement goes past the limit of {} indices", notation::kMaxIndices),
           {place},
           {"split it into several statements"}});
    }
    context_.indices.push_back({std::move(name), place});
    return static_cast<int>(context_.indices.size()) - 1;
  }

  std::optional<Meaning> as_scalar(std::string_view name) {
    const Binding* binding = scope_.find(name);
    if (binding != nullptr && !scope_.is_ahead(binding->tensor) &&
        (binding->number || rank_of(binding->tensor) == 0)) {
      scope_.mark_used(*binding);
      return Meaning{.tensor = binding->tensor, .number = binding->number};
    }
    if (ExprPtr number = constant_named(name)) return Meaning{.number = std::move(number)};
    if (name == "im" && !is_index(name))
      return Meaning{
          .number = apply(Op::Complex, {constant(0.0, DType::F64), constant(1.0, DType::F64)})};
    return std::nullopt;
  }

  bool has_stated_range(std::string_view name) const {
    return std::ranges::any_of(context_.text.ranges,
                               [&](const auto& range) { return range.index.name == name; });
  }

  /// Whether it has a stated range, or stands in a subscript.
  bool is_index(std::string_view name) const {
    bool found = has_stated_range(name);
    for_each_part([&](const Node& node) {
      if (node.kind != Kind::Read) return;
      for_each_node(node, [&](const Node& part) {
        found = found || (part.kind == Kind::Name && part.name == name);
      });
    });
    return found;
  }

  Meaning meaning_of(const Node& node, const Position& position) {
    if (position.in_subscript && is_end_of_axis(node)) {
      if (!position.axis) {
        scope_.refuse({fmt::format("an axis of a new tensor has no {} yet", node.name),
                       {node.place},
                       {"write the value out, with size(A, d) if need be"}});
      }
      const Range axis = *position.axis;
      return {.number = known(node.name == "begin" ? axis.first : axis.last(), DType::I64)};
    }
    if (const std::optional<Meaning> scalar = as_scalar(node.name)) return *scalar;
    const int index = find_index(context_, node.name);
    const bool is_stray =
        position.in_bound && !position.in_subscript && index < 0 && !has_stated_range(node.name);
    if (node.kind == Kind::Scalar || position.only_scalars != nullptr || is_stray) {
      const char* part = position.only_scalars;
      scope_.refuse({fmt::format("there is no scalar named {}", node.name),
                     {node.place},
                     {part != nullptr ? fmt::format("{} holds only scalars", part) : "",
                      scope_.hint_on_name(node.name), "pass it as a number or a rank-0 tensor"}});
    }
    return {.index = index >= 0 ? index : add_index(node.name, node.place)};
  }

  void value(const Node& node, const Position& position) {
    if (node.kind == Kind::Name || node.kind == Kind::Scalar) {
      context_.meanings[&node] = meaning_of(node, position);
    } else if (node.kind == Kind::Read) {
      if (position.only_scalars != nullptr && !node.operands.empty()) refuse_read(node, position);
      access(node, scope_.use_tensor(node), position);
    } else if (node.kind == Kind::Blank) {
      if (!position.in_finaliser) refuse_blank(node);
    } else if (node.is_call("size")) {
      axis_call(node);
    } else {
      if (is_draw(node)) require_element(node, position);
      if (const Node* key = notation::key_in(node)) require_key(*key);
      for (const Node& operand : node.operands) value(operand, position);
    }
  }

  void require_element(const Node& draw, const Position& position) const {
    const char* part = position.in_bound ? "a range" : position.only_scalars;
    if (!position.in_target && part == nullptr) return;
    scope_.refuse({fmt::format("{} cannot stand in {}", draw.name,
                               part != nullptr ? part : "a subscript of the target"),
                   {draw.place},
                   {"it draws one value for each element of the target",
                    "draw in an earlier statement, and use the result here"}});
  }

  /// A name that is bound to nothing would otherwise pass for an index.
  void require_key(const Node& name) const {
    const Binding* binding = scope_.find(name.name);
    if (binding == nullptr) {
      scope_.refuse({fmt::format("there is no key named {}", name.name),
                     {name.place},
                     {scope_.hint_on_name(name.name), "pass one, such as random.key(0)"}});
    }
    if (binding->number || rank_of(binding->tensor) == 0) return;
    scope_.refuse(
        {fmt::format("{} has shape {}, but a key has shape ()", name.name,
                     format_dims(scope_.tensors()[binding->tensor].layout.shape)),
         {name.place},
         {"make one with random.key(seed), or pass one key of a batch, such as keys[0]"}});
  }

  [[noreturn]] void refuse_read(const Node& node, const Position& position) const {
    scope_.refuse({fmt::format("{} holds only scalars", position.only_scalars),
                   {node.place},
                   {fmt::format("read {} in an earlier statement: n := {}", node.name,
                                context_.text_of(node))}});
  }

  [[noreturn]] void refuse_blank(const Node& node) const {
    scope_.refuse({"_ has no meaning here",
                   {node.place},
                   {"it is the reduced value in a finaliser, and an axis of size 1 as a subscript",
                    "i+_ stands only in the target of :="}});
  }

  void axis_call(const Node& call) {
    if (call.operands.size() != 2 || call.operands[0].kind != Kind::Name) {
      scope_.refuse({fmt::format("{} takes the name of a tensor, and an axis", call.name),
                     {call.place},
                     {fmt::format("for example {}(A, {})", call.name, scope_.base())}});
    }
    const int tensor = scope_.use_tensor(call.operands[0]);
    if (scope_.is_ahead(tensor)) {
      scope_.refuse({fmt::format("the axes of {} are not known yet", call.operands[0].name),
                     {call.place},
                     {"name a tensor that is an argument, or that an earlier statement makes"}});
    }
    context_.meanings[&call.operands[0]] = {.tensor = tensor};
    value(call.operands[1], {.only_scalars = "the number of an axis"});
  }

  void stated_range(const notation::StatedRange& range) {
    if (range.bounds.size() == 1) return axis_call(range.bounds.front());
    for (const Node& bound : range.bounds) value(bound, {.in_bound = true});
  }

  void access(const Node& node, int tensor, Position position) {
    Use use{.text = &node, .tensor = tensor, .is_in_bound = position.in_bound};
    for (const Node& subscript : node.operands) {
      if (subscript.kind == Kind::Ellipsis) {
        expand_run(use, subscript);
      } else {
        use.slots.push_back({.text = &subscript, .axis = static_cast<int>(use.slots.size())});
      }
    }
    const bool is_unshaped = scope_.is_unshaped(tensor);
    if (tensor >= 0 && !is_unshaped && std::ssize(use.slots) != rank_of(tensor)) {
      refuse_rank(node, tensor, use.slots.size());
    }
    // Its place is taken first, since the subscripts may hold uses of their own.
    const std::size_t number = context_.use_of[&node] = context_.uses.size();
    context_.uses.emplace_back();
    position.in_subscript = true;
    for (Slot& slot : use.slots) {
      position.axis = std::nullopt;
      if (tensor >= 0) position.axis = is_unshaped ? Range{} : scope_.axis(tensor, slot.axis);
      subscript(slot, position);
    }
    context_.uses[number] = std::move(use);
  }

  void expand_run(Use& use, const Node& ellipsis) {
    if (&ellipsis != ellipsis_in(*use.text)) {
      scope_.refuse({fmt::format("... stands twice in the subscripts of {}", use.text->name),
                     {ellipsis.place},
                     {"name the axes of one of the runs"}});
    }
    if (run_source_ == nullptr) {
      scope_.refuse({"nothing tells how many axes ... stands for",
                     {ellipsis.place},
                     {"it must also stand in a tensor that is read"}});
    }
    for (int n = 0; n < run_length_; ++n) {
      use.slots.push_back({.text = &ellipsis, .axis = static_cast<int>(use.slots.size())});
    }
  }

  void subscript(Slot& slot, const Position& position) {
    const Node& text = *slot.text;
    if (text.kind == Kind::Ellipsis) {
      const std::size_t n = next_in_run_[&text]++;
      if (n == context_.run.size()) {
        context_.run.push_back(add_index(fmt::format("...{}", n), text.place));
      }
      slot.bare = context_.run[n];
      return;
    }
    if (text.kind == Kind::Blank && !position.in_finaliser) return;

    slot.edge = edge_of(text);
    slot.moves_to_origin =
        !position.axis && text.is_operator("+") && text.operands[1].kind == Kind::Blank;
    if (slot.edge != Edge::None) wrapper(text, slot.edge, position);
    slot.inner = slot.edge != Edge::None || slot.moves_to_origin ? &text.operands[0] : &text;
    value(*slot.inner, position);
    if (slot.edge == Edge::None && slot.inner->kind == Kind::Name) {
      slot.bare = context_.meanings.at(slot.inner).index;
      if (slot.bare < 0 && !is_end_of_axis(*slot.inner)) refuse_capture(*slot.inner);
    }
  }

  void wrapper(const Node& call, Edge edge, Position position) {
    if (!position.axis) {
      scope_.refuse({fmt::format("{} needs an axis, and a new tensor has none yet", call.name),
                     {call.place},
                     {"make the target in an earlier statement, and write to it with = or +="}});
    }
    if (call.operands.empty() || call.operands.size() > (edge == Edge::Pad ? 3 : 1)) {
      scope_.refuse(
          {fmt::format("{} is given {}", call.name,
                       counted(call.operands.size(), "operand", "operands")),
           {call.place},
           {edge == Edge::Pad ? "write pad(e), pad(e, n) or pad(e, before, after)"
                              : fmt::format("write {}(e); the axis gives the bounds", call.name)}});
    }
    position.only_scalars = "a width of padding";
    position.in_finaliser = false;
    for (const Node& width : std::span(call.operands).subspan(1)) value(width, position);
  }

  [[noreturn]] void refuse_capture(const Node& name) const {
    scope_.refuse(
        {fmt::format("{} is a scalar, but stands as an index", name.name),
         {name.place},
         {fmt::format("for its value, write ${}; for an index, choose another name", name.name)}});
  }

  Context& context_;
  Scope& scope_;
  const Node* run_source_ = nullptr;
  int run_length_ = 0;
  std::unordered_map<const Node*, std::size_t> next_in_run_;
};

}  // namespace

void resolve_names(Context& context) { Resolver(context).run(); }

IndexMask indices_in(const Context& context, const Node& node) {
  IndexMask indices = 0;
  for_each_node(node, [&](const Node& part) {
    if (part.kind == Kind::Ellipsis) {
      for (const int index : context.run) indices |= mask_of(index);
    } else if (part.kind == Kind::Name && context.meanings.at(&part).index >= 0) {
      indices |= mask_of(context.meanings.at(&part).index);
    }
  });
  return indices;
}

int find_index(const Context& context, std::string_view name) {
  const auto found = std::ranges::find(context.indices, name, &NamedIndex::name);
  return found != context.indices.end() ? static_cast<int>(found - context.indices.begin()) : -1;
}

Range axis_named_by(Context& context, const Node& call) {
  const Scope& scope = context.scope;
  const int tensor = context.meanings.at(&call.operands[0]).tensor;
  const int rank = scope.tensors()[tensor].layout.rank();
  const std::int64_t number = integer_value(context, call.operands[1], "the number of an axis");
  if (number < scope.base() || number >= scope.base() + rank) {
    scope.refuse({fmt::format("{} has no axis {}", call.operands[0].name, number),
                  {call.operands[1].place},
                  {fmt::format("its rank is {}, and axes count from {}", rank, scope.base())}});
  }
  return scope.axis(tensor, static_cast<int>(number) - scope.base());
}

}  // namespace ricci::ir::binder
