// What the passes over one statement learn, in the order that they run: names, subscripts, types,
// ranges, values.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "ir/binder/scope.hpp"
#include "ir/interval.hpp"

namespace ricci::ir::binder {

/// Bit n stands for index n.
using IndexMask = std::uint64_t;

constexpr IndexMask mask_of(int index) { return IndexMask{1} << index; }

/// Bounds that depend on other indices, its owners.
struct RaggedBounds {
  const notation::StatedRange* text = nullptr;
  IndexMask owners = 0;
  /// Whether the index lies between them. Null until they are lowered.
  ExprPtr hold = nullptr;
};

struct NamedIndex {
  std::string name;
  /// Where it first stands.
  notation::Place place;
  /// That of a ragged index holds its values for all those of its owners.
  std::optional<Range> range = {};
  std::optional<RaggedBounds> ragged = {};
};

/// What a name without subscripts stands for. Exactly one field is set.
struct Meaning {
  int index = -1;
  int tensor = -1;
  ExprPtr number = nullptr;
};

/// The type of an expression. A weak one is Bool, I64 or the default float until it meets a tensor.
struct Type {
  DType dtype = DType::I64;
  bool weak = false;
};

/// The subscript of one axis.
struct Slot {
  struct Widths {
    std::int64_t before = 0;
    std::int64_t after = 0;
  };

  const Node* text = nullptr;
  /// What stands inside a wrapper, or before `+_`. Null for `_` and `...`.
  const Node* inner = nullptr;
  int axis = 0;
  Edge edge = Edge::None;
  /// How far the subscript may pass the axis's ends; without this, any way at all.
  std::optional<Widths> widths = Widths{};
  /// In terms of the indices' values, not their positions.
  std::optional<Affine> affine = {};
  /// The index that stands bare here, if one does.
  int bare = -1;
  bool moves_to_origin = false;
};

/// A tensor with its subscripts: a read, or the target.
struct Use {
  const Node* text = nullptr;
  /// -1 for a target that the statement makes.
  int tensor = -1;
  std::vector<Slot> slots = {};
  bool is_in_bound = false;
};

struct Context {
  Scope& scope;
  const notation::Statement& text;

  std::vector<NamedIndex> indices = {};
  /// The indices that `...` stands for.
  std::vector<int> run = {};
  std::unordered_map<const Node*, Meaning> meanings = {};
  /// The target comes first.
  std::vector<Use> uses = {};
  std::unordered_map<const Node*, std::size_t> use_of = {};
  std::unordered_map<const Node*, Type> types = {};

  /// The type and the value of `_` in the finaliser at hand.
  Type blank_type = {};
  ExprPtr blank = nullptr;
  /// The row-major position of the target's element, in a statement that draws.
  ExprPtr position = nullptr;
  /// The values that `Op::Reduced` can take.
  Interval reduced_bounds = {};
  /// Whether the part at hand is ever evaluated. If not, its subscripts go unchecked.
  bool is_evaluated = true;
  /// `pad=value` for each element type that has needed it.
  std::unordered_map<DType, ExprPtr> paddings = {};
  /// The checks added so far, as text.
  std::vector<std::string> checks = {};
  Statement statement = {};

  IndexMask ragged_among(const Affine& affine) const {
    IndexMask found = 0;
    for (const Affine::Term& term : affine.terms)
      found |= indices[term.index].ragged ? mask_of(term.index) : 0;
    return found;
  }
  const Use& target() const { return uses.front(); }
  bool defines() const { return text.assignment == notation::Assignment::Define; }
  std::string_view text_of(const Node& node) const { return scope.formula().text_at(node.place); }
};

}  // namespace ricci::ir::binder
