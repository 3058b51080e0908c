#include "ir/binder/subscripts.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "ir/binder/draws.hpp"
#include "ir/binder/values.hpp"

namespace ricci::ir::binder {
namespace {

enum class Degree : std::uint8_t { Constant, Affine, Other };

Degree degree_of(const Context& context, const Node& node) {
  if (is_draw(node)) return Degree::Other;
  if (node.kind == Kind::Read || node.kind == Kind::Blank) return Degree::Other;
  if (node.kind == Kind::Name && context.meanings.at(&node).index >= 0) return Degree::Affine;

  Degree highest = Degree::Constant;
  int varying = 0;
  for (const Node& operand : node.operands) {
    const Degree degree = degree_of(context, operand);
    highest = std::max(highest, degree);
    if (degree != Degree::Constant) ++varying;
  }
  const bool linear = node.kind == Kind::Operator &&
                      (node.name == "+" || node.name == "-" || (node.name == "*" && varying == 1));
  return linear || varying == 0 ? highest : Degree::Other;
}

/// `node` is affine. There is no result if it holds data, such as a rank-0 tensor, and that is not
/// to be measured.
std::optional<Affine> affine_of(Context& context, const Node& node, bool measures) {
  if (degree_of(context, node) == Degree::Constant) {
    const std::optional<std::int64_t> value =
        measures ? integer_value(context, node, "a subscript") : known_integer(context, node);
    return value ? std::optional(Affine{{}, *value}) : std::nullopt;
  }
  if (node.kind == Kind::Name) return Affine::of(context.meanings.at(&node).index);

  const std::int64_t sign = node.name == "-" ? -1 : 1;
  const std::optional<Affine> left = affine_of(context, node.operands[0], measures);
  if (!left) return std::nullopt;
  if (node.operands.size() == 1) return *left * sign;
  const std::optional<Affine> right = affine_of(context, node.operands[1], measures);
  if (!right) return std::nullopt;
  if (node.name != "*") return *left + *right * sign;
  return left->terms.empty() ? *right * left->constant : *left * right->constant;
}

bool is_shifted_by_scalar(const Context& context, const Node& node) {
  if (const auto meaning = context.meanings.find(&node); meaning != context.meanings.end())
    return meaning->second.index < 0;
  if (node.is_operator("*") && degree_of(context, node) != Degree::Constant) return false;
  return std::ranges::any_of(
      node.operands, [&](const Node& operand) { return is_shifted_by_scalar(context, operand); });
}

std::int64_t width_of(Context& context, const Node& node) {
  const std::int64_t width = integer_value(context, node, "a width of padding");
  if (width < 0) {
    context.scope.refuse({fmt::format("a width of padding is {}, but cannot be negative", width),
                          {node.place},
                          {"to leave out an end of the axis, state the index's range"}});
  }
  return width;
}

std::optional<Slot::Widths> widths_of(Context& context, const Node& wrapper) {
  const std::vector<Node>& operands = wrapper.operands;
  if (operands.size() == 1) return std::nullopt;
  const std::int64_t before = width_of(context, operands[1]);
  return Slot::Widths{before, operands.size() == 3 ? width_of(context, operands[2]) : before};
}

/// The one index of the axis that `_` stands for.
std::int64_t only_index(const Context& context, const Use& use, const Slot& slot) {
  const Scope& scope = context.scope;
  if (use.tensor < 0) return scope.base();
  const Range axis = scope.axis(use.tensor, slot.axis);
  if (axis.extent != 1) {
    scope.refuse({fmt::format("_ stands for an axis of size 1, but {} has size {}",
                              scope.show_axis(use.tensor, slot.axis), axis.extent),
                  {slot.text->place},
                  {"write an index or a constant there"}});
  }
  return axis.first;
}

}  // namespace

std::optional<Affine> known_affine(Context& context, const Node& node) {
  return degree_of(context, node) == Degree::Other ? std::nullopt : affine_of(context, node, false);
}

void analyse_subscripts(Context& context, Use& use) {
  for (Slot& slot : use.slots) {
    if (slot.edge != Edge::None) slot.widths = widths_of(context, *slot.text);
    if (slot.bare >= 0) {
      slot.affine = Affine::of(slot.bare);
    } else if (slot.inner == nullptr) {
      slot.affine = Affine{{}, only_index(context, use, slot)};
    } else if (const Degree degree = degree_of(context, *slot.inner); degree != Degree::Other) {
      // Measuring waits for the device, so it is done only where a range or a shape may need it.
      const bool shapes = &use == &context.target() || degree == Degree::Affine;
      slot.affine = affine_of(context, *slot.inner, shapes && slot.widths.has_value());
      if (use.tensor >= 0 && slot.edge == Edge::None && is_shifted_by_scalar(context, *slot.inner))
        context.scope.note_varying_shift(use.tensor);
    }
    if (slot.moves_to_origin && !slot.affine) {
      context.scope.refuse({"+_ follows a subscript that is not affine",
                            {slot.text->place},
                            {"such an axis is at origin 0 already: leave +_ out"}});
    }
  }
}

}  // namespace ricci::ir::binder
