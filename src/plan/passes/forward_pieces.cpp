// c[i] = a[i]; c[i+8] = b[i]; y[k] := 2 * c[k]
//
// becomes
//
// y[i] = 2 * a[i]; y[i+8] = 2 * b[i]
//
// A tensor that several calls write is kept as a list of pieces, each a tensor of its own that is
// written once. A read takes its values from the piece that holds them, and the tensor is put
// together only for a read that no piece serves.
#include <algorithm>
#include <optional>
#include <ranges>
#include <span>
#include <utility>

#include "ir/rewrite/rewrite.hpp"
#include "plan/passes/edit.hpp"
#include "plan/passes/passes.hpp"
#include "plan/passes/sizes.hpp"

namespace ricci::plan {
namespace {

using ir::ExprPtr;
using ir::Statement;

/// A reader is cut in so many at most, since each cut costs a launch.
constexpr int kMostCuts = 8;

/// The positions on each axis.
using Box = std::vector<ir::Interval>;

Box whole_box(const Layout& layout) {
  Box box;
  for (const std::int64_t size : layout.shape) box.push_back({0, size - 1});
  return box;
}

Dims shape_of(const Box& box) {
  Dims shape;
  for (const auto [low, high] : box) shape.push_back(high - low + 1);
  return shape;
}

std::int64_t size_of(const Box& box) {
  std::int64_t size = 1;
  for (const auto [low, high] : box) size *= high - low + 1;
  return size;
}

bool holds(const Box& outer, const Box& inner) {
  return std::ranges::equal(outer, inner, [](auto a, auto b) { return a.contains(b); });
}

bool meet(const Box& first, const Box& second) {
  return std::ranges::equal(first, second,
                            [](auto a, auto b) { return a.low <= b.high && b.low <= a.high; });
}

bool is_most_of(std::int64_t part, std::int64_t whole) { return 4 * part >= 3 * whole; }

/// `box` with the whole of each long axis that it nearly fills.
Box slab_around(Box box, const Box& all) {
  constexpr std::int64_t kShortAxis = 8;
  if (is_most_of(size_of(box), size_of(all))) return all;
  const Dims own = shape_of(box);
  const Dims whole = shape_of(all);
  for (std::size_t axis = 0; axis < box.size(); ++axis) {
    if (whole[axis] > kShortAxis && is_most_of(own[axis], whole[axis])) box[axis] = all[axis];
  }
  return box;
}

/// Whether the access visits each element of a box once, with an index of its own for each axis.
bool walks_box(const ir::Access& access) {
  ir::IndexSet seen = 0;
  for (const ir::Subscript& subscript : access.subscripts) {
    const auto& terms = subscript.affine.terms;
    if (terms.empty()) continue;
    if (terms.size() > 1 || terms[0].coefficient != 1 || ir::contains(seen, terms[0].index))
      return false;
    seen |= ir::only(terms[0].index);
  }
  return is_affine(access);
}

ir::Access shifted(ir::Access access, int tensor, const Box& box, std::int64_t sign) {
  access.tensor = tensor;
  for (std::size_t axis = 0; axis < box.size(); ++axis)
    access.subscripts[axis].affine.constant += sign * box[axis].low;
  return access;
}

struct Piece {
  Box box;
  int tensor = -1;
};

struct Patchwork {
  bool is_followed = false;
  bool may_be_followed = true;
  /// Those that its memory lacks so far. A later one lies on top of an earlier one.
  std::vector<Piece> pieces = {};
  int readers = 0;
};

std::vector<Patchwork> find_patchworks(const ir::Program& program) {
  std::vector<Patchwork> all(program.tensors.size());
  std::vector<int> first_call(all.size(), -1);
  for (const Statement& statement : program.statements) {
    const int target = statement.target.tensor;
    if (first_call[target] < 0) first_call[target] = statement.call;
    all[target].is_followed = first_call[target] != statement.call;
    if (statement.scatters() || goes_in_order(statement) || !walks_box(statement.target))
      all[target].may_be_followed = false;
    for (const ExprPtr& read : reads_of(statement)) {
      if (read->access.tensor != target) ++all[read->access.tensor].readers;
      if (goes_in_order(statement)) all[read->access.tensor].may_be_followed = false;
    }
  }
  for (int n = 0; n < std::ssize(all); ++n) {
    const ir::TensorInfo& tensor = program.tensors[n];
    if (tensor.argument >= 0 || tensor.buffer != n)
      all[n].may_be_followed = all[tensor.buffer].may_be_followed = false;
  }
  for (Patchwork& each : all) each.is_followed = each.is_followed && each.may_be_followed;
  for (const int result : program.results) all[result].readers += 2;
  return all;
}

class Forwarder {
 public:
  Forwarder(ir::Program& program, const Target& target)
      : program_(program), target_(target), all_(find_patchworks(program)) {}

  void run() {
    for (Statement& statement : std::exchange(program_.statements, {})) {
      call_ = statement.call;
      take(std::move(statement));
    }
    for (int& result : program_.results) {
      const std::optional<Piece> whole = piece_with(result, whole_box(layout_of(result)));
      whole ? static_cast<void>(result = whole->tensor) : put_together(result);
    }
  }

 private:
  const Layout& layout_of(int tensor) const { return program_.tensors[tensor].layout; }
  bool is_followed(int tensor) const {
    return tensor < std::ssize(all_) && all_[tensor].is_followed;
  }

  Box box_of(const Statement& statement, const ir::Access& access) const {
    Box box = whole_box(layout_of(access.tensor));
    for (std::size_t axis = 0; axis < box.size(); ++axis) {
      const auto& [affine, general, edge] = access.subscripts[axis];
      if (!general && edge == ir::Edge::None) box[axis] = bounds_in(statement, affine);
    }
    return box;
  }

  std::optional<Piece> piece_with(int tensor, const Box& box) const {
    if (!is_followed(tensor)) return {};
    for (const Piece& piece : all_[tensor].pieces | std::views::reverse) {
      if (meet(piece.box, box)) return holds(piece.box, box) ? std::optional(piece) : std::nullopt;
    }
    return {};
  }

  int add_piece(int tensor, const Box& box) {
    const ir::TensorInfo model = program_.tensors[tensor];
    return add_tensor(program_.tensors, model.name + "." + std::to_string(++pieces_made_),
                      model.dtype, shape_of(box));
  }

  void emit(Statement statement) {
    statement.call = call_;
    statement.write = ir::Write::Replace;
    program_.statements.push_back(with_indices(statement, looped_indices(statement)));
  }

  /// Those of a short last axis, if pieces overlap but one serves each. `join_columns` then takes
  /// one pass over memory, where each piece would take its own.
  std::vector<Box> columns_of(int tensor) const {
    const std::vector<Piece>& pieces = all_[tensor].pieces;
    Box column = whole_box(layout_of(tensor));
    if (target_.is_gpu() || column.size() < 2 ||
        layout_of(tensor).shape.back() > kLargestShuffledStride || pieces.size() < 2 ||
        tile(pieces, column))
      return {};
    std::vector<Box> columns;
    for (std::int64_t n = 0; n < layout_of(tensor).shape.back(); ++n) {
      column.back() = {n, n};
      if (!piece_with(tensor, column)) return {};
      columns.push_back(column);
    }
    return columns;
  }

  void put_together(int tensor) {
    if (!is_followed(tensor)) return;
    for (const Piece& piece : std::exchange(all_[tensor].pieces, {})) {
      Statement copy = over_whole(program_.tensors, piece.tensor);
      copy.body = element_at(program_.tensors, copy.target);
      copy.target = shifted(copy.target, tensor, piece.box, 1);
      emit(std::move(copy));
    }
  }

  /// The boxes into which a reader of the whole may be cut, or none.
  std::vector<Box> cuts_of(int tensor) const {
    const std::vector<Piece>& pieces = all_[tensor].pieces;
    if (all_[tensor].readers != 1 || pieces.size() < 2 || std::ssize(pieces) > kMostCuts ||
        !tile(pieces, whole_box(layout_of(tensor)))) {
      return columns_of(tensor);
    }
    std::vector<Box> boxes;
    for (const Piece& piece : pieces) boxes.push_back(piece.box);
    return boxes;
  }

  /// Whether the pieces lie side by side, and fill `box`.
  static bool tile(std::span<const Piece> pieces, const Box& box) {
    std::int64_t size = 0;
    for (const Piece& piece : pieces) size += size_of(piece.box);
    if (size != size_of(box)) return false;
    for (std::size_t n = 0; n < pieces.size(); ++n) {
      const auto meets = [&](const Piece& other) { return meet(other.box, pieces[n].box); };
      if (!holds(box, pieces[n].box) || std::ranges::any_of(pieces.first(n), meets)) return false;
    }
    return true;
  }

  static bool is_first_hidden(std::span<const Piece> pieces) {
    return pieces.size() > 1 && tile(pieces.subspan(1), pieces[0].box);
  }

  /// The statement over the points at which `access` lies in `box`.
  static Statement restricted(Statement statement, const ir::Access& access, const Box& box) {
    ir::Substitution shift = ir::keep_indices(statement.indices.size());
    for (std::size_t axis = 0; axis < box.size(); ++axis) {
      for (const ir::Affine::Term& term : access.subscripts[axis].affine.terms) {
        shift[term.index].constant = box[axis].low;
        statement.indices[term.index].extent = box[axis].high - box[axis].low + 1;
      }
    }
    return substitute(std::move(statement), shift);
  }

  /// Takes a reader of a patchwork once for each piece, if it reads each element once.
  bool try_cutting(const Statement& statement, const ir::Access& access) {
    const int target = statement.target.tensor;
    const Box all = whole_box(layout_of(access.tensor));
    const std::vector<Box> boxes = cuts_of(access.tensor);
    if (boxes.empty() || statement.scatters() || statement.check() || !walks_box(access) ||
        box_of(statement, access) != all || reuse_of(statement, access) > 1 ||
        program_.tensors[target].argument >= 0 || reads_target(program_.tensors, statement)) {
      return false;
    }
    std::vector<Statement> cuts;
    for (const Box& box : boxes) cuts.push_back(restricted(statement, access, box));
    const auto terms_of = [](const Statement& each) {
      return count_points(each, reduced_indices(each));
    };
    if (terms_of(cuts[0]) != terms_of(statement)) return try_joining(statement, std::move(cuts));
    const auto is_whole = [&](const Statement& cut) {
      return terms_of(cut) == terms_of(statement);
    };
    if (!std::ranges::all_of(cuts, is_whole)) return false;
    if (target < std::ssize(all_) && all_[target].may_be_followed) all_[target].is_followed = true;
    for (Statement& cut : cuts) take(std::move(cut));
    return true;
  }

  /// For cuts along a reduced index: each gives a total of its own, and a map joins those.
  bool try_joining(const Statement& statement, std::vector<Statement> cuts) {
    const ir::IndexSet kept = kept_indices(statement);
    const auto keeps_all = [&](const Statement& cut) {
      return count_points(cut, kept) == count_points(statement, kept);
    };
    if (statement.reducer > ir::Reducer::Any || !std::ranges::all_of(cuts, keeps_all)) return false;
    ExprPtr total;
    for (const Statement& cut : cuts) {
      Part part = extract_part(program_.tensors, cut,
                               {program_.tensors[cut.target.tensor].name + ".cut", cut.body,
                                cut.filter, kept, reduced_indices(cut), cut.reducer});
      total = total ? combine(cut.reducer, total, part.value) : part.value;
      take(std::move(part.statement));
    }
    take(ir::with_indices({.indices = statement.indices,
                           .target = statement.target,
                           .write = statement.write,
                           .body = ir::finalise(statement.finaliser, total)},
                          kept));
    return true;
  }

  void take(Statement statement) {
    statement.call = call_;
    for (const ExprPtr& read : reads_of(statement)) {
      const ir::Access& access = read->access;
      if (!is_followed(access.tensor) || piece_with(access.tensor, box_of(statement, access)))
        continue;
      if (try_cutting(statement, access)) return;
      put_together(access.tensor);
    }
    const Statement old = statement;
    statement = rewrite(std::move(statement), [&](const ExprPtr&, const ExprPtr& node) {
      if (node->op != ir::Op::Read || !is_followed(node->access.tensor)) return node;
      const std::optional<Piece> piece = piece_with(node->access.tensor, box_of(old, node->access));
      return piece ? with_access(*node, shifted(node->access, piece->tensor, piece->box, -1))
                   : node;
    });
    is_followed(statement.target.tensor) ? write_piece(std::move(statement))
                                         : program_.statements.push_back(std::move(statement));
  }

  void write_piece(Statement statement) {
    const int tensor = statement.target.tensor;
    const Box all = whole_box(layout_of(tensor));
    Piece piece = {box_of(statement, statement.target)};
    // To update a little of what is in memory costs less than any copy.
    if (piece.box != all && all_[tensor].pieces.empty() &&
        reads_target(program_.tensors, statement))
      return program_.statements.push_back(std::move(statement));
    piece.tensor = add_piece(tensor, piece.box);
    statement.target = shifted(statement.target, piece.tensor, piece.box, -1);
    program_.statements.push_back(std::move(statement));
    const Box slab = slab_around(piece.box, all);
    const std::optional<Piece> under = piece_with(tensor, slab);
    if (under && piece.box != slab && is_most_of(size_of(piece.box), size_of(slab)))
      piece = laid_over(piece, *under, slab, tensor);
    std::erase_if(all_[tensor].pieces, [&](const Piece& old) { return holds(piece.box, old.box); });
    all_[tensor].pieces.push_back(std::move(piece));
    if (is_first_hidden(all_[tensor].pieces))
      all_[tensor].pieces.erase(all_[tensor].pieces.begin());
  }

  /// One piece for the slab, so that a border and the interior take one pass over memory, not two.
  Piece laid_over(const Piece& top, const Piece& under, const Box& slab, int tensor) {
    const Piece both = {slab, add_piece(tensor, slab)};
    Statement choice = over_whole(program_.tensors, both.tensor);
    const ir::Access place = shifted(choice.target, tensor, slab, 1);
    ir::Access inner = shifted(place, top.tensor, top.box, -1);
    for (std::size_t axis = 0; axis < top.box.size(); ++axis) {
      if (top.box[axis] != slab[axis]) inner.subscripts[axis].edge = ir::Edge::Pad;
    }
    choice.body =
        ir::apply(ir::Op::Select,
                  {is_inside(program_.tensors, choice, inner), element_at(program_.tensors, inner),
                   element_at(program_.tensors, shifted(place, under.tensor, under.box, -1))});
    emit(std::move(choice));
    return both;
  }

  ir::Program& program_;
  const Target& target_;
  std::vector<Patchwork> all_;
  int call_ = 0;
  int pieces_made_ = 0;
};

}  // namespace

ir::Program forward_pieces(ir::Program program, const Target& target) {
  Forwarder(program, target).run();
  return drop_unused(std::move(program));
}

}  // namespace ricci::plan
