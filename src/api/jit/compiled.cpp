#include "api/jit/compiled.hpp"

#include <algorithm>
#include <bit>
#include <limits>
#include <map>
#include <ranges>
#include <tuple>
#include <utility>

#include "api/formula/lease.hpp"
#include "api/grad/tape.hpp"
#include "api/jit/recorder.hpp"
#include "api/op_formula.hpp"
#include "api/transfer.hpp"
#include "core/pairs.hpp"
#include "ricci/arrange.hpp"

namespace ricci::capture {
namespace {

struct Operands {
  std::vector<backend::Address> addresses;
  std::vector<double> scalars;
  runtime::Executable::Frame frame;

  void clear() {
    addresses.clear();
    scalars.clear();
    frame.storages.clear();
    frame.sources.clear();
  }
};

Binding binding_of(const Operand& operand) {
  const auto* tensor = std::get_if<Tensor>(&operand);
  if (tensor == nullptr) return {.number = number_of(operand)};
  if (tensor->impl().storage->is_placeholder()) refuse_escaped();
  return {tensor->impl().storage, tensor->impl().layout.offset};
}

bool fits(const Slot& slot, const Tensor& tensor) {
  const Tensor::Impl& impl = tensor.impl();
  return impl.dtype == slot.dtype && impl.storage->device() == slot.device &&
         impl.layout.shape == slot.layout.shape && impl.layout.strides == slot.layout.strides &&
         impl.layout.origin == slot.layout.origin && tensor.read_only() == slot.read_only &&
         tape::is_absent(tensor) == slot.is_absent;
}

/// An integer that changes from call to call travels in the bits of a float.
double scalar_of(const Number& number) {
  if (const auto* real = std::get_if<double>(&number)) return *real;
  return std::bit_cast<double>(
      std::visit([](auto value) { return static_cast<std::int64_t>(value); }, number));
}

runtime::Repetition repetition_of(const Stage& stage) {
  runtime::Repetition repetition = {stage.rounds};
  for (const auto [slot, advance] : stage.arguments)
    repetition.advances.push_back(stage.is_reversed ? -advance : advance);
  return repetition;
}

Tensor view_in(const Binding& binding, DType dtype, const Value& value) {
  // Real numbers may start in the middle of a pair, wherever they did when they were traced.
  const bool joins_pairs = is_complex(value.dtype) && !is_complex(dtype);
  Layout layout = joins_pairs ? parts_of_pairs(value.layout) : value.layout;
  const DType own = joins_pairs ? dtype : value.dtype;
  const std::int64_t start = binding.offset * (size_of(dtype) / size_of(own));
  layout.offset = layout.size() > 0 ? layout.offset + start : 0;
  const Tensor tensor = make_tensor(binding.storage, own, std::move(layout));
  return joins_pairs ? view_as_complex(tensor) : tensor;
}

struct Stretch {
  const void* buffer = nullptr;
  std::intptr_t begin = 0;
  std::intptr_t end = 0;
  int slot = 0;

  auto operator<=>(const Stretch&) const = default;
};

Stretch stretch_of(const Slot& slot, const Binding& binding, int number) {
  const runtime::Storage& storage = *binding.storage;
  const bool has_address = storage.device()->has_host_memory();
  const std::intptr_t start =
      has_address ? std::bit_cast<std::intptr_t>(storage.buffer().handle) : 0;
  const std::intptr_t first = start + storage.lend().start.byte_offset;
  const void* buffer = has_address ? nullptr : storage.native();
  if (slot.source == Slot::Source::Captured)
    return {buffer, first, first + storage.bytes(), number};
  const auto [begin, end] = span_of(slot.layout);
  const std::int64_t size = size_of(slot.dtype);
  return {buffer, start + (binding.offset + begin) * size, start + (binding.offset + end) * size,
          number};
}

}  // namespace

std::optional<Bindings> bind_inputs(const Recording& recording,
                                    std::span<const Operand> arguments) {
  Bindings bindings(recording.slots.size());
  for (std::size_t n = 0; n < bindings.size(); ++n) {
    const Slot& slot = recording.slots[n];
    if (slot.source == Slot::Source::Argument) {
      bindings[n] = binding_of(arguments[n]);
    } else if (slot.source == Slot::Source::Captured) {
      bindings[n] = {slot.captured};
    } else if (slot.source == Slot::Source::Place) {
      if (!fits(slot, *slot.place)) return {};
      bindings[n] = {slot.place->impl().storage, slot.place->impl().layout.offset};
    }
  }
  return bindings;
}

std::vector<int> find_groups(const Recording& recording, const Bindings& bindings) {
  const std::vector<Slot>& slots = recording.slots;
  std::vector<int> groups(slots.size(), -1);
  if (std::ranges::none_of(slots, [](auto& slot) { return slot.is_input() && slot.is_written; }))
    return groups;
  std::vector<Stretch> stretches;
  stretches.reserve(slots.size());
  for (int n = 0; n < std::ssize(slots); ++n) {
    if (bindings[n].storage) stretches.push_back(stretch_of(slots[n], bindings[n], n));
  }
  std::ranges::sort(stretches);
  for (auto first = stretches.begin(); first != stretches.end();) {
    auto last = first + 1;
    for (std::intptr_t end = first->end;
         last != stretches.end() && last->buffer == first->buffer && last->begin < end; ++last) {
      end = std::max(end, last->end);
    }
    const std::span run(first, last);
    if (run.size() > 1 && std::ranges::any_of(run, [&](const Stretch& each) {
          return slots[each.slot].is_written;
        })) {
      const int group = std::ranges::min(run, {}, &Stretch::slot).slot;
      for (const Stretch& each : run) groups[each.slot] = group;
    }
    first = last;
  }
  return groups;
}

Compiled::Compiled(Recording recording, const Bindings& bindings)
    : recording_(std::move(recording)),
      groups_(find_groups(recording_, bindings)),
      stages_(link_stages(recording_, groups_)),
      executables_(stages_.size()) {
  groups_.resize(recording_.slots.size(), -1);
  for (std::size_t n = 0; n < stages_.size(); ++n) {
    Stage& stage = stages_[n];
    if (!stage.device) continue;
    std::vector<runtime::Call> calls;
    for (const int number : stage.steps) {
      const auto& work = std::get<KernelWork>(recording_.steps[number].work);
      calls.push_back({work.routine->label(), work.is_uninterrupted});
    }
    executables_[n] = std::make_unique<const runtime::Executable>(
        std::exchange(stage.program, {}), *stage.device, calls, repetition_of(stage));
  }
  for (Step& step : recording_.steps) {
    if (std::holds_alternative<KernelWork>(step.work)) step = {};
  }
  find_last_uses();
}

void Compiled::find_last_uses() {
  std::map<int, std::size_t> last_stage;
  for (std::size_t n = 0; n < stages_.size(); ++n) {
    for (const ir::Segment::Argument& argument : stages_[n].arguments)
      last_stage[argument.memory] = n;
    for (const int step : stages_[n].steps) {
      for (const Value& value : recording_.steps[step].arguments) last_stage[value.slot] = n;
    }
  }
  for (const Value& output : recording_.outputs) last_stage.erase(output.slot);
  for (const auto& [place, value] : recording_.replacements) last_stage.erase(value.slot);
  done_with_.resize(stages_.size());
  for (const auto& [slot, stage] : last_stage) {
    if (slot >= 0 && !recording_.slots[slot].is_input()) done_with_[stage].push_back(slot);
  }
}

std::optional<Bindings> Compiled::bind(std::span<const Operand> arguments) const {
  if (!std::ranges::all_of(recording_.guards, [](const auto& holds) { return holds(); })) return {};
  std::optional<Bindings> bindings = bind_inputs(recording_, arguments);
  if (bindings && find_groups(recording_, *bindings) != groups_) return {};
  return bindings;
}

const Binding& Compiled::allocated(int number, Bindings& bindings) const {
  const Slot& slot = recording_.slots[number];
  Binding& binding = bindings[number];
  if (!binding.storage)
    binding = binding_of(empty(slot.layout.shape, slot.dtype, Device(slot.device)));
  return binding;
}

Operand Compiled::operand_of(const Value& value, Bindings& bindings) const {
  if (value.slot < 0) return to_operand(value.constant);
  const Slot& slot = recording_.slots[value.slot];
  if (slot.is_number) return to_operand(bindings[value.slot].number);
  Tensor tensor = view_in(allocated(value.slot, bindings), slot.dtype, value);
  if (value.is_absent) tape::mark_absent(tensor);
  return tensor;
}

void Compiled::run_action(const Step& step, Bindings& bindings) const {
  std::vector<Operand> inputs;
  for (const Value& value : step.arguments) inputs.push_back(operand_of(value, bindings));
  const std::vector<Operand> outputs = std::get<Action>(step.work).run(inputs);
  for (std::size_t n = 0; n < step.results.size(); ++n)
    bindings[step.results[n].slot] = binding_of(outputs[n]);
}

void Compiled::run_program(std::size_t number, Bindings& bindings, int& step) const {
  const Stage& stage = stages_[number];
  const runtime::Executable& executable = *executables_[number];
  const Lease<Operands> operands;
  runtime::Executable::Frame& frame = operands->frame;
  const std::int64_t first_round = stage.is_reversed ? stage.rounds - 1 : 0;
  frame.birth = std::numeric_limits<std::int64_t>::max();
  for (const auto [slot, advance] : stage.arguments) {
    runtime::Storage& storage = *allocated(slot, bindings).storage;
    const bool may_change = recording_.slots[slot].is_written || groups_[slot] >= 0;
    frame.sources.push_back(may_change ? nullptr : &storage);
    operands->addresses.push_back(
        {storage.buffer(),
         bindings[slot].offset * size_of(recording_.slots[slot].dtype) + first_round * advance});
    if (!recording_.slots[slot].is_written) continue;
    frame.birth = std::min(frame.birth, storage.birth());
    if (!bindings[slot].has_counted_writes) storage.mark_written();
  }
  for (const int position : executable.scalars()) {
    const Value& value = stage.scalars[position];
    operands->scalars.push_back(
        scalar_of(value.slot >= 0 ? bindings[value.slot].number : value.constant));
  }
  try {
    executable.run(stage.device, operands->addresses, operands->scalars, frame);
  } catch (...) {
    step = stage.steps[frame.call];
    throw;
  }
  for (std::size_t n = 0; n < stage.results.size(); ++n)
    bindings[stage.results[n]] = {frame.storages[executable.results()[n]]};
}

std::vector<Operand> Compiled::run(Bindings bindings) const {
  bindings.resize(recording_.slots.size());
  int step = 0;
  std::size_t actions_done = 0;
  try {
    for (std::size_t n = 0; n < stages_.size(); ++n) {
      if (stages_[n].device) run_program(n, bindings, step);
      for (const int each :
           std::span(stages_[n].steps).first(stages_[n].device ? 0 : stages_[n].steps.size())) {
        // No kernel has run before the first stage, so a failure there undoes all of it.
        step = n == 0 ? -1 : each;
        run_action(recording_.steps[each], bindings);
        if (n == 0) ++actions_done;
      }
      for (const int slot : done_with_[n]) bindings[slot].storage.reset();
    }
  } catch (...) {
    for (const int each : std::span(stages_[0].steps).first(actions_done) | std::views::reverse) {
      const auto& undo = std::get<Action>(recording_.steps[each].work).undo;
      if (each > step && undo) undo();
    }
    throw;
  }
  std::ranges::for_each(recording_.absent_captures, tape::mark_absent);
  std::vector<Operand> outputs;
  outputs.reserve(recording_.outputs.size());
  for (const Value& output : recording_.outputs) outputs.push_back(operand_of(output, bindings));
  for (const auto& [place, value] : recording_.replacements)
    *place = std::get<Tensor>(operand_of(value, bindings));
  return outputs;
}

}  // namespace ricci::capture
