// The formula IR: statements bound to the types, shapes and strides of their arguments.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "core/layout.hpp"
#include "ir/expr.hpp"

namespace ricci::ir {

struct TensorInfo {
  /// For messages only: no name reaches generated code.
  std::string name;
  DType dtype = DType::F32;
  /// The offset counts from the address that a launch is given for `buffer`.
  Layout layout;
  /// The tensor whose memory it lies in. That is itself, unless it is a view in a linked program.
  int buffer = -1;
  /// The position among the call's arguments, or -1 if a statement makes the tensor.
  int argument = -1;
  /// Arguments that may share memory with one that is written have the same group; else -1.
  int alias_group = -1;
  /// Within a group, arguments that are the very same view have the same number.
  int alias_view = -1;
  /// Set by the planner where several statements write it, so that it stays in the caches.
  bool is_rewritten = false;
  /// Set by the planner where no kernel may hold it for itself.
  bool stays_stored = false;
  /// Whether a scalar adds to one of its subscripts, so that no kernel should hold their constants.
  bool has_varying_shift = false;
  /// Whether floats that come from it are tested for equality outside the program.
  bool is_compared = false;
  /// Whether it is an argument that may well have the same values in the next call, as weights do.
  bool is_steady = false;
};

struct Index {
  std::string name;
  std::int64_t extent = 0;
  /// The value that position 0 has in the formula's text.
  std::int64_t first = 0;
  /// In a scatter: no two of its positions write the same element, so tasks may share them out.
  bool partitions = false;
};

enum class Reducer : std::uint8_t {
  Sum,
  Product,
  Max,
  Min,
  All,
  Any,
  Mean,
  LogSumExp,
  ArgMax,
  ArgMin
};

/// `:=`, `=`, `+=` and `-=`.
enum class Write : std::uint8_t { Define, Replace, Add, Subtract };

/// Each element of the target gets the reduction of its own points. The binder gives each of the
/// target's subscripts at most one index and no edge; `diff` may give it several, and Pad.
struct MapReduce {};

/// Points may collide in the target, or fall outside it. After `lower_writes` it is an update,
/// which stores its body point by point, in order.
struct Scatter {
  /// Set by the planner: each element gets its last point, in the place of their reduction.
  bool last_wins = false;
};

/// The check of a subscript that only running can bound.
///
/// The statement is `(max) worst := bitxor(position, INT64_MIN)` into a rank-0 I64 tensor: the
/// greatest position when they are read as unsigned, so that a negative one wins.
struct SubscriptCheck {
  /// The size of the axis. Without one, the check measures the axis of a new tensor.
  std::optional<std::int64_t> size;
  /// The error is `before`, then the offending position plus `first`, then `after`.
  std::string before;
  std::string after;
  std::int64_t first = 0;
  /// If set, the target has two elements instead, and this words the error from them.
  std::function<std::string(std::array<std::int64_t, 2>)> describe = {};
};

/// A map-reduce of a *loop*: statements in a row that read one another's targets, or one that reads
/// its own. Each defines its whole target. No order is stored, since `find_order` can tell it from
/// the subscripts, whatever has been done to them.
struct Recurrence {};

/// Position n of `index` gets the position of the body's nth value.
/// Equal values keep their order, -0 equals 0, and NaN is the greatest. The target's axis may be
/// shorter than the index, and is then padded. Points that fail the filter come last.
struct Sort {
  int index = 0;
  bool descending = false;
  /// Set by the planner: the target gets the values themselves, and equal ones come in any order.
  bool gives_values = false;
};

/// Work over the product of its indices. An index that is not in `target` is reduced.
///
/// A sort defines its target and keeps every index. Its body and its filter are affine reads.
struct Statement {
  std::vector<Index> indices;
  Access target;
  Write write = Write::Define;
  Reducer reducer = Reducer::Sum;
  /// Bool under All and Any; a float under Mean and LogSumExp; under Sum and Product, Bool only
  /// with nothing to reduce or scatter.
  ExprPtr body;
  /// A Bool, or null.
  ExprPtr filter = nullptr;
  /// An expression of `Reduced` and of indices that stand alone, once, in the target; or null.
  /// `Reduced` has the body's type, but under ArgMax and ArgMin it is the winner's position.
  /// The result is cast to the target's dtype; under Add and Subtract, the old element is first
  /// cast to the result's type and combined with it.
  ExprPtr finaliser = nullptr;
  std::variant<MapReduce, Scatter, SubscriptCheck, Recurrence, Sort> kind = {};
  /// Whether elements count as addressed even with no point left for them: an index is reduced,
  /// and the target's subscripts are all bare or constant.
  bool addresses_all = false;
  /// Whether every kernel that computes it must give the same bits: one term after another.
  bool has_fixed_order = false;
  /// Set by the planner under Max and Min, where no one uses a result whose terms have a NaN.
  bool drops_nan = false;
  /// The statement as the user wrote it, for `explain`.
  std::string text = {};
  /// In a linked program, which of its calls the statement belongs to.
  int call = 0;
  /// From 1 on, the strip of a table or the step of a loop that it belongs to. Each is a part.
  int strip = 0;

  bool scatters() const { return std::holds_alternative<Scatter>(kind); }
  bool recurs() const { return std::holds_alternative<Recurrence>(kind); }
  /// Each is null for a statement of another kind.
  const SubscriptCheck* check() const { return std::get_if<SubscriptCheck>(&kind); }
  const Sort* sort() const { return std::get_if<Sort>(&kind); }
};

struct Program {
  std::vector<TensorInfo> tensors;
  std::vector<Statement> statements;
  /// The tensors to return.
  std::vector<int> results;
  /// For each float scalar, its position among the call's arguments.
  std::vector<int> scalars;
  /// False if the shape of a target depends on data. The last statement then measures it, and
  /// binding again with that size gives a program that starts with the same tensors and statements.
  bool complete = true;
  /// Whether it is to run `with_new_axes_reversed`, which makes its new tensors column-major.
  bool is_column_major = false;
  /// Whether it is to be planned in parts: a `Linker` made it, or it has a loop or a sort.
  bool is_linked = false;
  /// Whether it has been through the passes that every target takes.
  bool is_simple = false;
  /// Traced integers that a bound formula writes as they stand: each one's position among the
  /// arguments, and the tensor that must hold it.
  std::vector<std::pair<int, int>> stored_integers = {};
};

}  // namespace ricci::ir
