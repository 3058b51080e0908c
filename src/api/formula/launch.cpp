#include "api/formula/launch.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "api/formula/call.hpp"
#include "api/formula/lease.hpp"
#include "api/grad/calls.hpp"
#include "api/grad/recomputation.hpp"
#include "api/grad/trace.hpp"
#include "api/grad/view_writes.hpp"
#include "api/jit/recorder.hpp"
#include "api/transfer.hpp"
#include "api/vmap/hidden_axes.hpp"
#include "core/interrupt.hpp"

namespace ricci {
namespace {

struct Operands {
  std::vector<backend::Address> addresses;
  std::vector<double> scalars;
  runtime::Executable::Frame frame;

  void clear() { frame.storages.clear(); }
};

void gather(const Call& call, const runtime::Executable& executable, Operands& operands) {
  operands.addresses.clear();
  for (const Argument& argument : call.arguments) {
    const auto* tensor = std::get_if<Tensor>(&argument.value);
    if (tensor != nullptr && tensor->impl().storage->is_placeholder()) capture::refuse_escaped();
    operands.addresses.push_back(tensor != nullptr ? address_of(*tensor) : backend::Address{});
  }
  operands.scalars.clear();
  for (const int position : executable.scalars())
    operands.scalars.push_back(std::get<double>(call.arguments[position].value));
  operands.frame.birth = std::numeric_limits<std::int64_t>::max();
  for (const int written : call.routine->written())
    operands.frame.birth =
        std::min(operands.frame.birth, call.tensor(written).impl().storage->birth());
}

/// The same elements under a storage of their own, so that no tape takes a write for a change.
Tensor untracked(const Tensor& tensor) {
  const Tensor::Impl& impl = tensor.impl();
  Tensor same = make_tensor(impl.storage->unwatched_alias(), impl.dtype, impl.layout);
  same.impl().settled_at = same.impl().storage->version();
  return same;
}

/// An argument that the program changes before the call is sure to succeed is put back.
std::optional<std::int64_t> execute(const Call& call, Operands& operands) {
  const runtime::Executable& executable = call.routine->executable(*call.device);
  gather(call, executable, operands);
  const tape::Recomputation::Pause own_business;
  std::vector<std::pair<Tensor, Tensor>> saved;
  for (const int written : call.routine->written()) {
    const Tensor& tensor = call.tensor(written);
    if (executable.writes_early() && !tensor.read_only() && !overlaps_itself(tensor.impl().layout))
      saved.emplace_back(untracked(tensor), tape::detached(tensor).copy());
  }
  const auto restore = [&] {
    const Uninterrupted whole;
    for (const auto& [tensor, old] : saved) tensor.copy_from(old);
  };
  const auto mark_written = [&] {
    for (const int n : call.routine->written()) call.tensor(n).impl().storage->mark_written();
  };
  try {
    const auto size =
        executable.run(call.device, operands.addresses, operands.scalars, operands.frame);
    executable.is_complete() ? mark_written() : restore();
    return size;
  } catch (const Error&) {
    restore();
    throw;
  } catch (...) {
    // An interrupt may have come in the middle of a write.
    restore();
    mark_written();
    throw;
  }
}

Tensors launch_now(const Call& call) {
  const Lease<Operands> operands;
  execute(call, *operands);
  const ir::Program& program = call.routine->program();
  Tensors results;
  results.reserve(program.results.size());
  for (const int tensor : program.results) {
    const ir::TensorInfo& info = program.tensors[tensor];
    results.push_back(info.argument >= 0
                          ? call.tensor(tensor)
                          : make_tensor(operands->frame.storages[tensor], info.dtype, info.layout));
  }
  return results;
}

Tensors record_and_launch(const Call& call) {
  return tape::any_records() ? tape::record_call(call) : launch(call);
}

Tensors run_for_any_examples(const Call& call) {
  if (runtime::latest_level.load(std::memory_order_relaxed) == 0) return record_and_launch(call);
  // The storage that holds the caller's may give way to another.
  const std::shared_ptr<backend::Device> device = call.device;
  const Call own = {call.routine, call.arguments, device};
  const std::optional<runtime::Examples> examples = hidden::innermost(call.arguments);
  return examples ? hidden::run_for_all(own, *examples) : record_and_launch(own);
}

}  // namespace

Tensors run(const Call& call) {
  if (call.routine->written().empty() || !tape::any_records()) return run_for_any_examples(call);
  const tape::ViewWrites writes(call);
  Tensors results = run_for_any_examples(call);
  writes.record();
  return results;
}

Tensors launch(const Call& call) {
  tape::Recomputation* const log = tape::Recomputation::current();
  if (log != nullptr) log->before(call);
  capture::Recorder* const recorder = capture::Recorder::current();
  Tensors results = recorder != nullptr ? recorder->add(call) : launch_now(call);
  if (log != nullptr) log->after(call, results);
  return results;
}

std::int64_t measure(const Call& call) {
  constexpr std::string_view kSize = "a size in the formula that depends on values";
  if (capture::is_tracing()) capture::refuse_reading(kSize);
  for (const Argument& argument : call.arguments) {
    if (const auto* tensor = std::get_if<Tensor>(&argument.value)) require_values(*tensor, kSize);
  }
  const Lease<Operands> operands;
  return execute(call, *operands).value_or(0);
}

}  // namespace ricci
