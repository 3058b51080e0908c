// What lasts from one statement to the next: the meaning of names, and the program so far.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ir/bind.hpp"
#include "ir/integer.hpp"
#include "notation/diagnostic.hpp"
#include "notation/syntax.hpp"

namespace ricci::ir::binder {

using notation::Kind;
using notation::Node;

/// The values of an index, or the indices of an axis, as the formula's text counts them.
struct Range {
  std::int64_t first = 0;
  std::int64_t extent = 0;

  std::int64_t last() const { return exact_add(first, extent - 1); }
  bool operator==(const Range&) const = default;
};

inline Range from_to(std::int64_t first, std::int64_t last) {
  return {first, last < first ? 0 : exact_add(exact_subtract(last, first), 1)};
}

/// What an argument or an earlier target is.
struct Binding {
  /// Set for a number.
  ExprPtr number = nullptr;
  int tensor = -1;
  int argument = -1;
};

/// The statements from one that reads a later target up to the one that makes it. Their targets
/// are made beforehand, in a row, and the statements are bound in rounds: first in outline, for
/// their shapes and until their types have settled, and then in full.
struct OpenRecurrence {
  int first_tensor = 0;
  int end_tensor = 0;
  /// The target of the statement at hand.
  int next_tensor = 0;
  bool is_outline = true;
  /// The targets whose types may still give way to that of a tensor.
  std::set<int> weak = {};
  /// They enter the program once they are in order.
  std::vector<Statement> statements = {};
};

class Scope {
 public:
  /// Ends binding, at the first size that only running the program so far can tell.
  struct Unmeasured {};

  Scope(const notation::Formula& formula, std::span<const ArgumentInfo> arguments,
        const BindOptions& options);

  const notation::Formula& formula() const { return formula_; }
  int base() const { return options_.base; }
  DType default_float() const { return default_float_; }
  const std::vector<TensorInfo>& tensors() const { return program_.tensors; }
  Range axis(int tensor, int axis) const;
  /// The type that the tensor has in expressions, though it may be kept wider.
  DType type_of(int tensor) const;
  void set_type(int tensor, DType dtype) { types_[tensor] = dtype; }
  /// Whether the call returns the tensor that this statement makes.
  bool returns(const notation::Statement& statement) const;
  void note_varying_shift(int tensor) { program_.tensors[tensor].has_varying_shift = true; }
  void note_stored_integer(int scalar, int tensor) {
    program_.stored_integers.emplace_back(program_.scalars[scalar], tensor);
  }

  /// Null for a name that is not bound.
  const Binding* find(std::string_view name) const;
  void mark_used(const Binding& binding);
  /// The tensor that `node` names, which now counts as used.
  int use_tensor(const Node& node);
  bool is_read_only(int tensor) const;

  /// A dense tensor that a statement makes. No name refers to it before `define`.
  int add_tensor(std::string name, DType dtype, Layout layout);
  /// The same for the target of `:=`, which a recurrence has made already.
  int add_target(std::string name, DType dtype, Layout layout);
  void define(const std::string& name, int tensor);
  void add(Statement statement);
  /// Adds a check that measures `text`, and gives what it measured. Throws `Unmeasured` the first
  /// time.
  std::int64_t measure(Statement check, notation::Place text);

  std::optional<OpenRecurrence> recurrence;
  /// Whether the statement at hand makes the tensor, or a later one does.
  bool is_ahead(int tensor) const;
  /// Whether its shape is unknown too.
  bool is_unshaped(int tensor) const { return is_ahead(tensor) && recurrence->is_outline; }
  /// Whether the expression needs the open recurrence to have run.
  bool reads_recurrence(const ExprPtr& expr) const;

  Program complete_program() &&;
  Program incomplete_program() &&;

  [[noreturn]] void refuse(const notation::Diagnostic& diagnostic) const;
  /// "did you mean ...?" among the bound names, or else a list of the arguments.
  std::string hint_on_name(std::string_view name) const;
  /// The range as the formula would state it.
  std::string show(Range range) const;
  /// "axis 1 of A", counting from the base.
  std::string show_axis(int tensor, int axis) const;

 private:
  void add_argument(int position);
  void require_arguments_used() const;
  int result_named(const std::string& name) const;

  const notation::Formula& formula_;
  std::span<const ArgumentInfo> arguments_;
  BindOptions options_;
  DType default_float_ = DType::F32;
  std::map<std::string, Binding, std::less<>> bindings_;
  /// For each argument, as the formula spells it.
  std::vector<std::string> names_;
  std::vector<bool> used_;
  std::map<int, DType> types_;
  /// By the place of their text.
  std::map<std::pair<std::size_t, std::size_t>, std::int64_t> measures_;
  Program program_;
};

}  // namespace ricci::ir::binder
