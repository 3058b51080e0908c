#include "ricci/formula.hpp"

#include <fmt/format.h>

#include <fmt/ranges.h>
#include <algorithm>
#include <bit>
#include <utility>

#include "api/formula/binding_lengths.hpp"
#include "api/formula/call.hpp"
#include "api/formula/launch.hpp"
#include "api/formula/lease.hpp"
#include "api/formula/routine.hpp"
#include "api/grad/explain.hpp"
#include "api/jit/recorder.hpp"
#include "api/keys.hpp"
#include "core/check.hpp"
#include "ir/print.hpp"
#include "notation/contraction.hpp"
#include "notation/parse.hpp"
#include "notation/syntax.hpp"
#include "runtime/execute/bounded_cache.hpp"
#include "runtime/execute/building.hpp"
#include "runtime/execute/planning.hpp"

namespace ricci {
namespace {

/// How many sets of layouts a formula keeps plans for.
constexpr std::size_t kCachedPlans = 256;

/// The lists that a call fills.
struct Workspace {
  /// An argument or the formula holds it.
  const std::shared_ptr<backend::Device>* device = nullptr;
  std::string key;
  std::vector<int> written;
  /// For a formula that draws: the arguments as it takes them, and which of them are keys.
  std::vector<Argument> arguments;
  std::vector<int> random_keys;
  std::vector<Alias> aliases;
  std::vector<std::int64_t> measured;

  void clear() {
    measured.clear();
    arguments.clear();
    random_keys.clear();
  }
};

/// An integer stands for the key of that seed.
std::optional<std::int64_t> key_on_host(const Operand& operand) {
  if (const auto* seed = std::get_if<std::int64_t>(&operand)) return *seed;
  const auto* tensor = std::get_if<Tensor>(&operand);
  return tensor != nullptr ? host_key(*tensor) : std::nullopt;
}

/// The start of a formula, after any comments.
runtime::Label label_of(std::string_view text) {
  constexpr std::size_t kLongest = 70;
  const auto skip_to = [&](std::size_t place) { text.remove_prefix(std::min(place, text.size())); };
  do {
    if (text.starts_with('#')) skip_to(text.find_first_of("\r\n"));
    skip_to(text.find_first_not_of(" \t\r\n"));
  } while (text.starts_with('#'));
  std::size_t end = std::min({text.find_first_of("\r\n"), text.size(), kLongest});
  while (end < text.size() && (text[end] & 0xC0) == 0x80) ++end;
  return {fmt::format("`{}{}`", text.substr(0, end), end < text.size() ? " ..." : ""),
          std::hash<std::string_view>()(text)};
}

std::vector<std::string> outputs_of(const notation::Formula& syntax,
                                    const FormulaOptions& options) {
  const std::vector<std::string> targets = notation::target_names(syntax);
  if (options.outputs.empty()) return {targets.back()};
  std::vector<std::string> outputs;
  for (const std::string& name : options.outputs) {
    outputs.push_back(notation::spelling_in(syntax, name));
    if (std::ranges::find(targets, outputs.back()) == targets.end()) {
      fail("the output {} is no target of the formula\n  its targets are {}", name,
           fmt::join(targets, ", "));
    }
  }
  return outputs;
}

}  // namespace

struct Formula::Impl {
  Impl(std::string_view source, FormulaOptions chosen)
      : text(source),
        options(std::move(chosen)),
        syntax(notation::parse(text)),
        outputs(outputs_of(*syntax, options)),
        written_names(notation::written_arguments(*syntax)),
        key_names(notation::key_arguments(*syntax)) {
    if (options.base != 0 && options.base != 1) fail("base must be 0 or 1, not {}", options.base);
  }

  /// Turns each key that the host holds into a float with the same bits. So it belongs to no
  /// device, and no plan depends on its value.
  std::span<const Argument> with_keys_as_scalars(std::span<const Argument> given,
                                                 Workspace& work) const {
    if (key_names.empty()) return given;
    work.arguments.assign(given.begin(), given.end());
    for (int n = 0; n < std::ssize(given); ++n) {
      if (std::ranges::count(key_names, notation::spelling_in(*syntax, given[n].name)) == 0)
        continue;
      if (const std::optional<std::int64_t> key = key_on_host(given[n].value)) {
        work.arguments[n].value = std::bit_cast<double>(*key);
        work.random_keys.push_back(n);
      } else if (const Tensor* tensor = tensor_in(given[n]);
                 tensor != nullptr && is_key_on_host(*tensor) && runs_elsewhere(given)) {
        work.arguments[n].value = capture::Recorder::current()->number_in(*tensor);
      }
    }
    return work.arguments;
  }

  bool runs_elsewhere(std::span<const Argument> arguments) const {
    const auto is_elsewhere = [](const Argument& argument) {
      return tensor_in(argument) != nullptr && tensor_in(argument)->device() != Device();
    };
    return options.device.value_or(Device()) != Device() ||
           std::ranges::any_of(arguments, is_elsewhere);
  }

  void find_written(std::span<const Argument> arguments, Workspace& work) const {
    work.written.clear();
    for (int n = 0; !written_names.empty() && n < std::ssize(arguments); ++n) {
      if (tensor_in(arguments[n]) == nullptr) continue;
      const std::string name = notation::spelling_in(*syntax, arguments[n].name);
      if (std::ranges::find(written_names, name) != written_names.end()) work.written.push_back(n);
    }
    find_aliases(arguments, work.written, work.aliases);
  }

  ir::Program bind(std::span<const Argument> arguments, const Workspace& work) const {
    std::vector<ir::ArgumentInfo> infos = describe_arguments(arguments, work.aliases);
    for (const int position : work.random_keys) infos[position].is_integer = true;
    const bool prefers_f64 =
        options.prefers_f64 && device_of(arguments, options.device)->target().has_f64;
    ir::Program program =
        ir::bind(*syntax, infos,
                 {options.base, outputs, options.ignore_origins, work.measured, prefers_f64});
    program.is_column_major = options.column_major;
    return program;
  }

  std::shared_ptr<const Routine> prepare(std::span<const Argument> arguments, Workspace& work) {
    work.device = &device_of(arguments, options.device);
    const auto append = [&](auto word) {
      work.key.append(reinterpret_cast<const char*>(&word), sizeof(word));
    };
    work.key = (*work.device)->context_key();
    work.key += runtime::allows_tf32() ? '\t' : '\n';
    if (!key_names.empty()) append(work.random_keys.size());
    for (const int position : work.random_keys) append(position);
    append(work.measured.size());
    for (const std::int64_t size : work.measured) append(size);
    const std::size_t start = work.key.size();
    append_key(work.key, arguments, work.aliases);
    return plans.get(work.key, [&] {
      const auto bind_anew = [&] { return bind(arguments, work); };
      if (!written_names.empty() || asks_for_sizes)
        return std::make_shared<const Routine>(bind_anew(), label);
      std::string form = work.key.substr(0, start);
      append_key(form, arguments, work.aliases, Sizes::Without);
      return std::make_shared<const Routine>(by_length.get(form, arguments, bind_anew), label);
    });
  }

  /// Runs the programs that measure, and gives the complete one.
  std::shared_ptr<const Routine> resolve(std::span<const Argument> arguments, Workspace& work) {
    find_written(arguments, work);
    while (true) {
      std::shared_ptr<const Routine> routine = prepare(arguments, work);
      if (routine->program().complete) return routine;
      work.measured.push_back(measure({routine, arguments, *work.device}));
    }
  }

  std::string text;
  FormulaOptions options;
  std::shared_ptr<const notation::Formula> syntax;
  std::vector<std::string> outputs;
  std::vector<std::string> written_names;
  std::vector<std::string> key_names;
  bool asks_for_sizes = std::ranges::binary_search(syntax->names, "size") ||
                        std::ranges::binary_search(syntax->names, "end");
  runtime::Label label = label_of(text);
  BindingsByLength by_length;
  runtime::BoundedCache<Routine> plans{kCachedPlans};
};

Formula::Formula(std::string_view text, FormulaOptions options)
    : impl_(std::make_shared<Impl>(text, std::move(options))) {}

Tensor Formula::operator()(std::span<const Argument> arguments) const {
  if (impl_->outputs.size() != 1) {
    fail("the formula has {} outputs\n  call run, which returns them all", impl_->outputs.size());
  }
  return std::move(run(arguments).front());
}

std::vector<Tensor> Formula::run(std::span<const Argument> arguments) const {
  const Lease<Workspace> work;
  arguments = impl_->with_keys_as_scalars(arguments, *work);
  const std::shared_ptr<const Routine> routine = impl_->resolve(arguments, *work);
  return ricci::run({routine, arguments, *work->device});
}

std::string Formula::explain_passes(std::span<const Argument> arguments) const {
  const Lease<Workspace> work;
  arguments = impl_->with_keys_as_scalars(arguments, *work);
  const ir::Program program = as_it_runs(impl_->resolve(arguments, *work)->program());
  return plan::describe_passes(program, runtime::target_of(**work->device));
}

std::string Formula::explain(std::span<const Argument> arguments,
                             const std::vector<std::string>& grad) const {
  const Lease<Workspace> work;
  arguments = impl_->with_keys_as_scalars(arguments, *work);
  const std::shared_ptr<const Routine> routine = impl_->resolve(arguments, *work);
  const ir::Program& program = routine->program();
  backend::Device& device = **work->device;
  if (grad.empty()) return describe(program) + runtime::describe_plan(as_it_runs(program), device);
  std::vector<int> positions;
  for (const std::string& name : grad) {
    const auto found = std::ranges::find(arguments, name, &Argument::name);
    if (found == arguments.end())
      fail("{} is no argument of the call, and so has no gradient", name);
    positions.push_back(static_cast<int>(found - arguments.begin()));
  }
  return explain_gradient(program, arguments, positions, impl_->options.base, device);
}

Tensor Formula::operator()(std::initializer_list<Argument> arguments) const {
  return (*this)(std::span(arguments.begin(), arguments.size()));
}

std::vector<Tensor> Formula::run(std::initializer_list<Argument> arguments) const {
  return run(std::span(arguments.begin(), arguments.size()));
}

std::string Formula::explain(std::initializer_list<Argument> arguments,
                             const std::vector<std::string>& grad) const {
  return explain(std::span(arguments.begin(), arguments.size()), grad);
}

bool Formula::writes(std::string_view name) const {
  return std::ranges::count(impl_->written_names, notation::spelling_in(*impl_->syntax, name)) > 0;
}

bool Formula::contracts() const {
  return std::ranges::any_of(impl_->syntax->statements, notation::is_contraction);
}

const std::string& Formula::text() const { return impl_->text; }
const FormulaOptions& Formula::options() const { return impl_->options; }
const std::vector<std::string>& Formula::outputs() const { return impl_->outputs; }

}  // namespace ricci
