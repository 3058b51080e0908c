#include "api/vmap/hidden_axes.hpp"

#include <algorithm>
#include <map>
#include <ranges>
#include <utility>

#include "api/formula/call.hpp"
#include "api/grad/trace.hpp"
#include "api/op_formula.hpp"
#include "api/transfer.hpp"
#include "core/check.hpp"
#include "core/views.hpp"
#include "ir/link/batch.hpp"

namespace ricci::hidden {
namespace {

std::vector<Examples>& open_scopes() {
  thread_local std::vector<Examples> scopes;
  return scopes;
}

bool has_axis(const Tensor& tensor, const Examples& examples) {
  return std::ranges::count(axes_of(tensor), examples, &HiddenAxis::examples) > 0;
}

Tensor sum_of_first_axis(const Tensor& tensor) {
  static constinit OpFormula sum("vmap", "sum[...] := x[n, ...]");
  return sum({{"x", tensor}});
}

void record(const Tensor& source, const Tensor& view,
            const std::function<Tensor(const Tensor&)>& transpose) {
  if (tape::any_records()) {
    tape::record({&source, 1}, view,
                 {"a tensor under vmap", [=](const Tensor& g, int) { return transpose(g); }});
  }
  view.impl().settled_at = source.impl().settled_at;
}

/// Lets each example write its own values into a tensor that they have shared so far.
void give_each_a_copy(const Tensor& tensor, const Examples& examples, std::string_view name) {
  const std::shared_ptr<runtime::Storage> old = tensor.impl().storage;
  if (old->is_older_than(examples) || old->is_exposed() || has_axis(tensor, examples)) {
    fail(
        "vmap: the examples share {}, but each would write its own values into it\n"
        "  pass it as a mapped argument, or write to a copy",
        name);
  }
  const std::int64_t size = old->bytes() / size_of(tensor.dtype());
  const Tensor line = tape::detached(make_tensor(old, tensor.dtype(), dense_layout({size})));
  const Tensor copies = line.broadcast_to({examples.count, size}).copy();
  const Tensor after = make_tensor(copies.impl().storage, tensor.dtype(), tensor.impl().layout);
  record(tensor, after, [=](const Tensor& g) { return sum_over(g, {&examples, 1}); });
  old->give_way({copies.impl().storage, examples});
  axes_of(tensor);
  tensor.impl().traces = tape::moved_to(after, tensor.impl().storage).impl().traces;
  tensor.impl().settled_at = tensor.impl().storage->version();
}

/// By tensor of the program, once those that are to differ among the examples do.
std::vector<bool> make_varying(const Call& call, const Examples& examples) {
  const ir::Program& program = call.routine->program();
  const auto differs = [&](const ir::TensorInfo& info) {
    const Tensor* tensor = info.argument >= 0 ? tensor_in(call.arguments[info.argument]) : nullptr;
    return tensor != nullptr && has_axis(*tensor, examples);
  };
  std::vector<bool> is_varying;
  for (const ir::TensorInfo& info : program.tensors) is_varying.push_back(differs(info));
  is_varying = find_varying(program, std::move(is_varying));
  for (const int written : call.routine->written()) {
    if (!is_varying[written]) continue;
    const Tensor& tensor = call.tensor(written);
    if (has_axis(tensor, examples) &&
        !overlaps_itself(with_all_axes(tape::detached(tensor)).impl().layout))
      continue;
    give_each_a_copy(tensor, examples, program.tensors[written].name);
    // Other arguments may be views of it.
    return make_varying(call, examples);
  }
  return is_varying;
}

std::shared_ptr<const Routine> routine_for(const Routine& one, std::span<const Argument> arguments,
                                           const std::vector<bool>& is_varying,
                                           std::int64_t count) {
  const ir::Program& program = one.program();
  std::vector<int> written;
  for (const int tensor : one.written()) written.push_back(program.tensors[tensor].argument);
  std::vector<Alias> aliases;
  find_aliases(arguments, written, aliases);
  std::string key = std::to_string(count);
  append_key(key, arguments, aliases);
  return one.for_examples().get(key, [&] {
    std::vector<std::int64_t> strides(arguments.size());
    ir::Program all = program;
    for (int n = 0; n < std::ssize(all.tensors); ++n) {
      ir::TensorInfo& info = all.tensors[n];
      if (info.argument < 0) continue;
      if (is_varying[n]) strides[info.argument] = tensor_in(arguments[info.argument])->strides()[0];
      info.alias_group = aliases[info.argument].group;
      info.alias_view = aliases[info.argument].view;
    }
    return std::make_shared<const Routine>(
        with_examples(std::move(all), is_varying, count, strides), one.label());
  });
}

}  // namespace

Scope::Scope(std::int64_t count) : Scope(Examples{++runtime::latest_level, count}) {}
Scope::Scope(const Examples& examples) : examples_(examples) { open_scopes().push_back(examples); }
Scope::~Scope() { open_scopes().pop_back(); }
bool Scope::is_any_open() { return !open_scopes().empty(); }

const std::vector<HiddenAxis>& axes_of(const Tensor& tensor) {
  const Tensor::Impl& impl = tensor.impl();
  while (const runtime::Storage::Successor* next = impl.storage->successor()) {
    impl.hidden.push_back({next->examples, impl.storage->bytes() / size_of(impl.dtype)});
    impl.storage = std::shared_ptr(next->storage);
  }
  return impl.hidden;
}

std::optional<Examples> innermost(std::span<const Argument> arguments) {
  std::optional<Examples> found;
  for (const Argument& argument : arguments) {
    const auto* tensor = std::get_if<Tensor>(&argument.value);
    if (tensor == nullptr) continue;
    for (const HiddenAxis& axis : axes_of(*tensor)) {
      if (!found || axis.examples.level > found->level) found = axis.examples;
    }
  }
  return found;
}

Tensor hide(const Tensor& tensor, const Examples& examples) {
  axes_of(tensor);
  const Layout& layout = tensor.impl().layout;
  const HiddenAxis axis = {examples, layout.strides.front()};
  Tensor one = view_of(tensor, views::without_axis(layout, 0));
  one.impl().hidden.push_back(axis);
  record(tensor, one, [=](const Tensor& g) { return reveal(g, examples); });
  return one;
}

Tensor reveal(const Tensor& tensor, const Examples& examples) {
  std::vector<HiddenAxis> others = axes_of(tensor);
  const auto own = std::ranges::find(others, examples, &HiddenAxis::examples);
  const bool is_shared = own == others.end();
  Layout layout = tensor.impl().layout;
  layout.shape.insert(layout.shape.begin(), examples.count);
  require_valid_shape("vmap", layout.shape);
  layout.strides.insert(layout.strides.begin(), is_shared ? 0 : own->stride);
  layout.origin.insert(layout.origin.begin(), 0);
  if (!is_shared) others.erase(own);
  Tensor all = view_of(tensor, std::move(layout));
  all.impl().hidden = std::move(others);
  record(tensor, all, [=](const Tensor& g) {
    return is_shared ? sum_of_first_axis(g) : hidden::hide(g, examples);
  });
  return all;
}

Tensor with_all_axes(Tensor tensor) {
  while (true) {
    const Argument argument = {"", tensor};
    const std::optional<Examples> examples = innermost({&argument, 1});
    if (!examples) return tensor;
    tensor = reveal(tensor, *examples);
  }
}

Tensor spread(Tensor tensor) { return spread(std::move(tensor), open_scopes()); }

Tensor spread(Tensor tensor, std::span<const Examples> all) {
  for (const Examples& examples : all) {
    if (!has_axis(tensor, examples)) tensor = hide(reveal(tensor, examples), examples);
  }
  return tensor;
}

Tensor new_tensor_for(std::span<const Tensor> sources, std::string_view op, Shape shape,
                      DType dtype) {
  std::map<std::int64_t, Examples> by_level;
  for (const Tensor& source : sources) {
    for (const auto& [examples, stride] : axes_of(source))
      by_level.emplace(examples.level, examples);
  }
  for (const auto& [level, examples] : by_level | std::views::reverse)
    shape.insert(shape.begin(), examples.count);
  Tensor tensor = new_tensor(op, shape, dtype, sources.front().device());
  for (const auto& [level, examples] : by_level) tensor = hide(tensor, examples);
  return tensor;
}

std::vector<Examples> sharing(const Tensor& input, std::span<const Tensor> outputs) {
  std::vector<Examples> all;
  for (const Tensor& output : outputs) {
    for (const auto& [examples, stride] : axes_of(output)) {
      if (!has_axis(input, examples) && std::ranges::count(all, examples) == 0)
        all.push_back(examples);
    }
  }
  return all;
}

Tensor sum_over(Tensor tensor, std::span<const Examples> all) {
  for (const Examples& examples : all) tensor = sum_of_first_axis(reveal(tensor, examples));
  return tensor;
}

Tensors run_for_all(const Call& call, const Examples& examples) {
  const ir::Program& program = call.routine->program();
  const std::vector<bool> is_varying = make_varying(call, examples);
  std::vector<Argument> arguments(call.arguments.begin(), call.arguments.end());
  for (int n = 0; n < std::ssize(program.tensors); ++n) {
    const int position = program.tensors[n].argument;
    if (position >= 0 && is_varying[n])
      arguments[position].value = reveal(call.tensor(n), examples);
  }
  const std::shared_ptr<const Routine> routine =
      routine_for(*call.routine, arguments, is_varying, examples.count);
  const Call whole = {routine, arguments, call.device};
  Tensors results = run(whole);
  for (const int written : routine->written()) {
    if (!is_varying[written]) continue;
    const Tensor now = hide(whole.tensor(written), examples);
    call.tensor(written).impl().traces = now.impl().traces;
    call.tensor(written).impl().settled_at = now.impl().settled_at;
  }
  for (std::size_t n = 0; n < results.size(); ++n) {
    const int tensor = program.results[n];
    if (program.tensors[tensor].argument >= 0) {
      results[n] = call.tensor(tensor);
    } else if (is_varying[tensor]) {
      results[n] = hide(results[n], examples);
    }
  }
  return results;
}

}  // namespace ricci::hidden
