// Turns the launches of a loop's short rounds into one launch for the whole loop.
#include "plan/loop/rounds.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <iterator>
#include <utility>

#include "core/check.hpp"
#include "ir/rewrite/walk.hpp"
#include "runtime/execute/executable.hpp"
#include "runtime/execute/planning.hpp"

namespace ricci::runtime {
namespace {

/// A round waits for the last, and so a short kernel takes as long as this much vector arithmetic.
constexpr double kOperationsPerKernel = 256;

loop::Rounds::Memory memory_of(const ir::TensorInfo& tensor, const Repetition& repetition) {
  const std::int64_t size = size_of(tensor.dtype);
  if (tensor.argument < 0) return {.bytes = tensor.layout.size() * size, .is_temporary = true};
  return {span_of(tensor.layout).end * size, repetition.advances[tensor.argument], false,
          tensor.alias_group >= 0};
}

}  // namespace

BuiltPlans Executable::plan_if_brief(std::span<const plan::ProgramPart> parts,
                                     backend::Device& device) {
  // Beyond this, launches are as nothing beside the work, and temporaries should share memory.
  constexpr double kMostPoints = 1 << 18;
  // One thread compiles them all.
  constexpr std::size_t kMostInstructions = 1 << 14;
  if (device.target().is_gpu() || device.target().interprets) return {};
  double points = 0;
  for (const plan::ProgramPart& part : parts) {
    for (const ir::Statement& statement : part.program.statements)
      points += count_points(statement, all_indices(statement));
  }
  if (points > kMostPoints) return {};
  BuiltPlans pieces = build(parts, device, Parts::Pieces);
  std::size_t instructions = 0;
  for (const auto& piece : pieces) {
    for (const plan::Step& step : piece->plan.steps) {
      if (!step.preparation.empty()) continue;
      instructions += std::get<loop::Kernel>(step.code).code.size();
      if (step.tasks != 1 || instructions > kMostInstructions) return {};
    }
  }
  return pieces;
}

loop::Rounds Executable::describe_rounds() const {
  ensure(results_.empty(), "a loop leaves its results in its arguments");
  loop::Rounds rounds = {repetition_.count};
  for (const ir::TensorInfo& tensor : tensors_)
    rounds.memories.push_back(memory_of(tensor, repetition_));
  for (const Launch& each : launches_) {
    const plan::Step& step = each.step;
    if (each.pack >= 0) {
      rounds.memories[step.written].is_temporary = false;
      continue;
    }
    loop::Rounds::Piece& piece =
        rounds.pieces.emplace_back(loop::Rounds::Piece{&std::get<loop::Kernel>(step.code),
                                                       {},
                                                       {static_cast<int>(rounds.memories.size())},
                                                       step.parameters,
                                                       each.first_scalar});
    rounds.memories.push_back({.bytes = step.scratch_bytes, .is_temporary = true});
    for (std::size_t n = 0; n < step.buffers.size(); ++n)
      piece.buffers.push_back({step.buffers[n], each.byte_offsets[n]});
    if (!step.check) continue;
    const auto [least, most] = passing_words(*step.check);
    piece.guard = {step.written, least, most};
    rounds.memories[step.written].is_temporary = false;
  }
  return rounds;
}

void Executable::join_rounds(backend::Device& device) {
  const loop::Rounds rounds = describe_rounds();
  std::optional<loop::JoinedRounds> joined = join(rounds, target_of(device));
  for (Launch& each : launches_) {
    if (!joined || each.pack >= 0) each.kernel = compile(device, each.step, tensors_);
  }
  if (!joined) return;
  const Launch& last = launches_.back();
  Launch whole = {.step = {.code = {}, .written = last.step.written}, .call = last.call};
  plan::Step& step = whole.step;
  step.buffers.resize(tensors_.size(), -1);
  whole.byte_offsets.resize(step.buffers.size());
  step.parameters = std::move(joined->code.parameters);
  step.scratch_bytes = joined->scratch_bytes;
  step.scalars = scalars_;
  const auto count = static_cast<double>(rounds.count);
  KernelFacts facts = {last.facts->formula, fmt::format("a loop of {} steps", rounds.count)};
  for (const Launch& each : launches_) {
    if (each.pack >= 0) continue;
    for (const int buffer : each.step.buffers) {
      if (buffer >= 0 && !rounds.memories[buffer].is_temporary) step.buffers[buffer] = buffer;
    }
    facts.operations += count * each.facts->operations;
    facts.bytes += count * each.facts->bytes;
    step.operations += count * (each.step.operations + kOperationsPerKernel);
    whole.is_uninterrupted = whole.is_uninterrupted || each.is_uninterrupted;
  }
  step.has_long_tasks = joined->code.kernel.stops_on_request = step.operations > plan::kLongTask;
  whole.kernel = compile(device, std::move(joined->code.kernel));
  whole.facts = std::make_shared<const KernelFacts>(std::move(facts));

  std::vector<Launch> all;
  std::ranges::copy_if(launches_, std::back_inserter(all),
                       [](auto& each) { return each.pack >= 0; });
  all.push_back(std::move(whole));
  // The check that ends the loop leaves its word, and those before it leave words that pass.
  for (const Launch& each : launches_) {
    const int word = each.step.written;
    if (!each.step.check) continue;
    all.push_back(
        {.step = {.code = {}, .buffers = {word}, .written = word, .check = each.step.check},
         .call = each.call});
  }
  for (Launch& each : all) each.allocates_at = 0;
  launches_ = std::move(all);
  repetition_ = {};
}

}  // namespace ricci::runtime
