#include "ir/binder/scope.hpp"

#include <algorithm>
#include <utility>

#include "core/check.hpp"
#include "ir/rewrite/walk.hpp"
#include "notation/parse.hpp"

namespace ricci::ir::binder {

Scope::Scope(const notation::Formula& formula, std::span<const ArgumentInfo> arguments,
             const BindOptions& options)
    : formula_(formula), arguments_(arguments), options_(options), used_(arguments.size()) {
  if (options.base != 0 && options.base != 1) fail("base is {}, but must be 0 or 1", options.base);
  for (std::size_t n = 0; n < arguments.size(); ++n) add_argument(static_cast<int>(n));
  if (options.prefers_f64 && std::ranges::none_of(program_.tensors, is_inexact, &TensorInfo::dtype))
    default_float_ = DType::F64;
}

void Scope::add_argument(int position) {
  const ArgumentInfo& argument = arguments_[position];
  const std::string& name = names_.emplace_back(notation::spelling_in(formula_, argument.name));
  const auto [entry, is_new] = bindings_.try_emplace(name);
  if (!is_new) fail("argument {} is given twice\n  pass each name once", name);

  Binding& binding = entry->second;
  binding.argument = position;
  if (!argument.number) {
    Layout layout = argument.layout;
    if (options_.ignore_origins) layout.origin.assign(layout.shape.size(), 0);
    binding.tensor = add_tensor(name, argument.dtype, std::move(layout));
    TensorInfo& tensor = program_.tensors.back();
    tensor.argument = position;
    tensor.alias_group = argument.alias_group;
    tensor.alias_view = argument.alias_view;
    if (real_type(argument.dtype) == DType::F64) default_float_ = DType::F64;
  } else if (std::holds_alternative<double>(*argument.number)) {
    binding.number = scalar(static_cast<int>(program_.scalars.size()),
                            argument.is_integer ? DType::I64 : DType::F64);
    program_.scalars.push_back(position);
  } else {
    const bool is_bool = std::holds_alternative<bool>(*argument.number);
    binding.number = known(*argument.number, is_bool ? DType::Bool : DType::I64);
  }
}

Range Scope::axis(int tensor, int axis) const {
  const Layout& layout = program_.tensors[tensor].layout;
  return {exact_add(base(), layout.origin[axis]), layout.shape[axis]};
}

DType Scope::type_of(int tensor) const {
  const auto own = types_.find(tensor);
  return own != types_.end() ? own->second : program_.tensors[tensor].dtype;
}

bool Scope::returns(const notation::Statement& statement) const {
  const auto is_it = [&](const std::string& name) {
    return notation::spelling_in(formula_, name) == statement.target.name;
  };
  const auto makes_another = [&](const notation::Statement& other) {
    return &other > &statement && other.assignment == notation::Assignment::Define &&
           other.target.name == statement.target.name;
  };
  return std::ranges::any_of(options_.outputs, is_it) &&
         std::ranges::none_of(formula_.statements, makes_another);
}

const Binding* Scope::find(std::string_view name) const {
  const auto entry = bindings_.find(name);
  return entry != bindings_.end() ? &entry->second : nullptr;
}

void Scope::mark_used(const Binding& binding) {
  if (binding.argument >= 0) used_[binding.argument] = true;
}

int Scope::use_tensor(const Node& node) {
  const Binding* binding = find(node.name);
  if (binding == nullptr) {
    refuse({fmt::format("there is no tensor named {}", node.name),
            {node.place},
            {hint_on_name(node.name), "pass it as an argument, or make it first with :="}});
  }
  if (binding->number) {
    refuse({fmt::format("{} is a number, but is used as a tensor", node.name),
            {node.place},
            {"pass a tensor, or use it as a plain value"}});
  }
  mark_used(*binding);
  return binding->tensor;
}

bool Scope::is_read_only(int tensor) const {
  const int argument = program_.tensors[tensor].argument;
  return argument >= 0 && arguments_[argument].read_only;
}

int Scope::add_tensor(std::string name, DType dtype, Layout layout) {
  const int tensor = static_cast<int>(program_.tensors.size());
  program_.tensors.push_back({std::move(name), dtype, std::move(layout), tensor});
  return tensor;
}

void Scope::define(const std::string& name, int tensor) { bindings_[name] = {.tensor = tensor}; }

int Scope::add_target(std::string name, DType dtype, Layout layout) {
  if (!recurrence) return add_tensor(std::move(name), dtype, std::move(layout));
  const int tensor = recurrence->next_tensor;
  program_.tensors[tensor] = {std::move(name), dtype, std::move(layout), tensor};
  return tensor;
}

void Scope::add(Statement statement) {
  const bool waits = recurrence && (!statement.check() || reads_recurrence(statement.body) ||
                                    reads_recurrence(statement.filter));
  program_.is_linked = program_.is_linked || goes_in_order(statement);
  (waits ? recurrence->statements : program_.statements).push_back(std::move(statement));
}

std::int64_t Scope::measure(Statement check, notation::Place text) {
  const std::pair key(text.begin, text.end);
  if (const auto known = measures_.find(key); known != measures_.end()) return known->second;
  if (reads_recurrence(check.body)) {
    refuse({"a size cannot come from a tensor that is made within a recurrence",
            {text},
            {"make that tensor before the first statement of the recurrence"}});
  }
  add(std::move(check));
  const std::size_t taken = measures_.size();
  if (taken == options_.measured.size()) throw Unmeasured();
  return measures_[key] = options_.measured[taken];
}

bool Scope::is_ahead(int tensor) const {
  return recurrence && tensor >= recurrence->next_tensor && tensor < recurrence->end_tensor;
}

bool Scope::reads_recurrence(const ExprPtr& expr) const {
  return recurrence && std::ranges::any_of(nodes_of({expr}), [&](const ExprPtr& node) {
           return node->access.tensor >= recurrence->first_tensor;
         });
}

void Scope::require_arguments_used() const {
  const auto unused = std::find(used_.begin(), used_.end(), false);
  if (unused == used_.end()) return;
  const std::string& name = names_[unused - used_.begin()];
  for (const notation::Statement& statement : formula_.statements) {
    if (statement.target.name != name) continue;
    refuse({fmt::format("argument {} is not used", name),
            {statement.target.place},
            {fmt::format(":= makes a new tensor; to write into {}, use =", name)}});
  }
  refuse({fmt::format("argument {} is not used", name),
          {},
          {"the formula neither reads it nor writes it in place",
           notation::suggestion(name, formula_.names)}});
}

int Scope::result_named(const std::string& name) const {
  const std::string spelling = notation::spelling_in(formula_, name);
  const std::vector<std::string> targets = notation::target_names(formula_);
  if (std::ranges::find(targets, spelling) == targets.end()) {
    refuse({fmt::format("output {} is not a target of the formula", name),
            {},
            {fmt::format("its targets are {}", notation::listed(targets)),
             notation::suggestion(name, targets)}});
  }
  return find(spelling)->tensor;
}

Program Scope::complete_program() && {
  require_arguments_used();
  for (const std::string& name : options_.outputs) {
    const int result = program_.results.emplace_back(result_named(name));
    if (options_.ignore_origins) std::ranges::fill(program_.tensors[result].layout.origin, 0);
  }
  return std::move(program_);
}

Program Scope::incomplete_program() && {
  // The statements still to be bound may use any name that the text holds.
  for (std::size_t n = 0; n < names_.size(); ++n) {
    if (std::ranges::binary_search(formula_.names, names_[n])) used_[n] = true;
  }
  require_arguments_used();
  program_.complete = false;
  return std::move(program_);
}

void Scope::refuse(const notation::Diagnostic& diagnostic) const {
  notation::refuse(formula_.text, diagnostic);
}

std::string Scope::hint_on_name(std::string_view name) const {
  std::vector<std::string> candidates = {"pi", "inf", "nan", "true", "false"};
  for (const auto& entry : bindings_) candidates.push_back(entry.first);
  std::string near = notation::suggestion(name, candidates);
  if (!near.empty() || names_.empty()) return near;
  return fmt::format("the call passes {}", notation::listed(names_));
}

std::string Scope::show(Range range) const {
  return fmt::format("{}:{}", range.first, exact_add(range.last(), 1 - base()));
}

std::string Scope::show_axis(int tensor, int axis) const {
  return fmt::format("axis {} of {}", axis + base(), program_.tensors[tensor].name);
}

}  // namespace ricci::ir::binder
