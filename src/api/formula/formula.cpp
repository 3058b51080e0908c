#include "ricci/formula.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "api/formula/call.hpp"
#include "api/tensor_impl.hpp"
#include "core/check.hpp"
#include "ir/print.hpp"
#include "notation/parse.hpp"
#include "runtime/execute/bounded_cache.hpp"
#include "runtime/execute/executable.hpp"

namespace ricci {
namespace {

using runtime::Executable;

/// How many sets of layouts a formula keeps plans for.
constexpr std::size_t kCachedPlans = 256;

/// The lists that a call fills.
struct Workspace {
  std::string key;
  std::vector<int> written;
  std::vector<Alias> aliases;
  std::vector<backend::Address> addresses;
  std::vector<double> scalars;
  std::vector<std::int64_t> measured;
  Executable::Frame frame;
};

/// Lends the thread's workspace, so that a repeated call allocates nothing but its results.
/// A call within a call gets a new one.
class Lease {
 public:
  Lease() : workspace_(spare() ? std::move(spare()) : std::make_unique<Workspace>()) {}
  ~Lease() {
    workspace_->frame.storages.clear();
    workspace_->measured.clear();
    spare() = std::move(workspace_);
  }
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;

  Workspace& operator*() const { return *workspace_; }

 private:
  static std::unique_ptr<Workspace>& spare() {
    thread_local std::unique_ptr<Workspace> workspace;
    return workspace;
  }

  std::unique_ptr<Workspace> workspace_;
};

const Tensor& tensor_at(std::span<const Argument> arguments, int position) {
  return std::get<Tensor>(arguments[position].value);
}

/// Runs a complete program, or measures with an incomplete one. An argument that it changes before
/// the call is sure to succeed is put back.
void execute(const Executable& executable, std::span<const Argument> arguments, Workspace& work) {
  work.addresses.clear();
  for (const Argument& argument : arguments) {
    const auto* tensor = std::get_if<Tensor>(&argument.value);
    work.addresses.push_back(tensor != nullptr ? address_of(*tensor) : backend::Address{});
  }
  work.scalars.clear();
  for (const int position : executable.scalars()) {
    work.scalars.push_back(std::get<double>(arguments[position].value));
  }
  std::vector<std::pair<Tensor, Tensor>> saved;
  for (const int position : work.written) {
    const Tensor& tensor = tensor_at(arguments, position);
    if (!executable.writes_early() || tensor.read_only() || overlaps_itself(tensor.impl().layout)) {
      continue;
    }
    saved.emplace_back(tensor, tensor.copy());
  }
  const auto restore = [&] {
    for (const auto& [tensor, old] : saved) tensor.copy_from(old);
  };
  try {
    if (const auto size = executable.run(work.addresses, work.scalars, work.frame)) {
      work.measured.push_back(*size);
    }
  } catch (const Error&) {
    restore();
    throw;
  }
  if (!executable.is_complete()) restore();
}

Tensor result_of(const Executable& executable, int number, std::span<const Argument> arguments,
                 const Workspace& work) {
  const ir::TensorInfo& info = executable.tensors()[number];
  if (info.argument >= 0) return tensor_at(arguments, info.argument);
  return make_tensor(work.frame.storages[number], info.dtype, info.layout);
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
        written_names(notation::written_arguments(*syntax)) {
    if (options.base != 0 && options.base != 1) fail("base must be 0 or 1, not {}", options.base);
  }

  void find_written(std::span<const Argument> arguments, Workspace& work) const {
    work.written.clear();
    for (int n = 0; !written_names.empty() && n < std::ssize(arguments); ++n) {
      if (!std::holds_alternative<Tensor>(arguments[n].value)) continue;
      const std::string name = notation::spelling_in(*syntax, arguments[n].name);
      if (std::ranges::find(written_names, name) != written_names.end()) work.written.push_back(n);
    }
    find_aliases(arguments, work.written, work.aliases);
  }

  ir::Program bind(std::span<const Argument> arguments, const Workspace& work) const {
    return ir::bind(*syntax, describe_arguments(arguments, work.aliases),
                    {options.base, outputs, options.ignore_origins, work.measured});
  }

  std::shared_ptr<const Executable> prepare(std::span<const Argument> arguments, Workspace& work) {
    const std::shared_ptr<backend::Device>& device = device_of(arguments, options.device);
    const auto append = [&](auto word) {
      work.key.append(reinterpret_cast<const char*>(&word), sizeof(word));
    };
    work.key.clear();
    append(reinterpret_cast<std::uintptr_t>(device.get()));
    append(work.measured.size());
    for (const std::int64_t size : work.measured) append(size);
    append_key(work.key, arguments, work.aliases);
    return plans.get(work.key, [&] {
      return std::make_shared<const Executable>(bind(arguments, work), device);
    });
  }

  /// Leaves the new results in `work`.
  std::shared_ptr<const Executable> run(std::span<const Argument> arguments, Workspace& work) {
    find_written(arguments, work);
    while (true) {
      std::shared_ptr<const Executable> executable = prepare(arguments, work);
      execute(*executable, arguments, work);
      if (!executable->is_complete()) continue;
      for (const int n : work.written) tensor_at(arguments, n).impl().storage->mark_written();
      return executable;
    }
  }

  std::string text;
  FormulaOptions options;
  std::shared_ptr<const notation::Formula> syntax;
  std::vector<std::string> outputs;
  std::vector<std::string> written_names;
  runtime::BoundedCache<Executable> plans{kCachedPlans};
};

Formula::Formula(std::string_view text, FormulaOptions options)
    : impl_(std::make_shared<Impl>(text, std::move(options))) {}

Tensor Formula::operator()(std::span<const Argument> arguments) const {
  if (impl_->outputs.size() != 1) {
    fail("the formula has {} outputs\n  call run, which returns them all", impl_->outputs.size());
  }
  const Lease work;
  const std::shared_ptr<const Executable> executable = impl_->run(arguments, *work);
  return result_of(*executable, executable->results().front(), arguments, *work);
}

std::vector<Tensor> Formula::run(std::span<const Argument> arguments) const {
  const Lease work;
  const std::shared_ptr<const Executable> executable = impl_->run(arguments, *work);
  std::vector<Tensor> results;
  for (const int number : executable->results()) {
    results.push_back(result_of(*executable, number, arguments, *work));
  }
  return results;
}

std::string Formula::explain(std::span<const Argument> arguments) const {
  const Lease work;
  const plan::Target& target = device_of(arguments, impl_->options.device)->target();
  impl_->find_written(arguments, *work);
  while (true) {
    const ir::Program program = impl_->bind(arguments, *work);
    if (program.complete) {
      return describe(program) + make_plan(program, target, plan::Describe::Yes).description;
    }
    execute(*impl_->prepare(arguments, *work), arguments, *work);
  }
}

Tensor Formula::operator()(std::initializer_list<Argument> arguments) const {
  return (*this)(std::span(arguments.begin(), arguments.size()));
}

std::vector<Tensor> Formula::run(std::initializer_list<Argument> arguments) const {
  return run(std::span(arguments.begin(), arguments.size()));
}

std::string Formula::explain(std::initializer_list<Argument> arguments) const {
  return explain(std::span(arguments.begin(), arguments.size()));
}

const std::string& Formula::text() const { return impl_->text; }
const FormulaOptions& Formula::options() const { return impl_->options; }
const std::vector<std::string>& Formula::outputs() const { return impl_->outputs; }

}  // namespace ricci
