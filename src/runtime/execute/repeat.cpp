// The rounds of a loop. Those of a few small kernels would spend most of their time on setting up
// each launch, so that is done once, and a round only moves addresses.
#include <algorithm>
#include <atomic>
#include <numeric>
#include <utility>
#include <vector>

#include "core/interrupt.hpp"
#include "runtime/counters.hpp"
#include "runtime/execute/executable.hpp"
#include "runtime/execute/planning.hpp"

namespace ricci::runtime {

bool Executable::is_brief(const backend::Device& device) const {
  // All buffers stay allocated, and an interrupt waits for several rounds.
  constexpr std::int64_t kMostBytes = 1 << 20;
  constexpr double kMostOperations = 1 << 18;
  const auto is_short = [&](const Launch& each) {
    return each.step.tasks == 1 && each.step.operations <= kMostOperations &&
           !each.step.has_long_tasks && device.function_of(*each.kernel) != nullptr;
  };
  return packs_.empty() && std::ranges::all_of(launches_, is_short) &&
         std::reduce(bytes_.begin(), bytes_.end(), 0.0) <= kMostBytes && !logs(Debug::Launches) &&
         !LaunchLog::any_listens();
}

void Executable::replay(const std::shared_ptr<backend::Device>& device,
                        std::span<const backend::Address> arguments,
                        std::span<const std::int64_t> advances, std::int64_t rounds,
                        std::span<const double> scalars, Frame& frame) const {
  constexpr std::int64_t kRoundsPerPoll = 128;
  frame.call = 0;
  frame.addresses.resize(tensors_.size());
  frame.storages.resize(tensors_.size());
  // For each address that moves: its place among those launched, and its advance.
  std::vector<std::pair<std::size_t, std::int64_t>> moves;
  std::int64_t scratch_bytes = 0;
  frame.launched.clear();
  for (const Launch& next : launches_) {
    scratch_bytes = std::max(scratch_bytes, next.step.scratch_bytes);
    for (std::size_t n = 0; n < next.step.buffers.size(); ++n) {
      const int buffer = next.step.buffers[n];
      const int argument = buffer >= 0 ? tensors_[buffer].argument : -1;
      if (buffer >= 0 && argument < 0 && !frame.storages[buffer]) {
        frame.storages[buffer] = std::make_shared<Storage>(device, bytes_[buffer]);
        frame.addresses[buffer] = {frame.storages[buffer]->buffer()};
      }
      frame.launched.push_back(argument >= 0 ? arguments[argument]
                               : buffer >= 0 ? frame.addresses[buffer]
                                             : backend::Address{});
      frame.launched.back().byte_offset += next.byte_offsets[n];
      if (argument >= 0 && advances[argument] != 0)
        moves.emplace_back(frame.launched.size() - 1, advances[argument]);
    }
  }
  const Storage scratch(device, scratch_bytes);
  struct Ready {
    const Launch& launch;
    backend::KernelFunction function;
    backend::Launch call;
  };
  std::vector<Ready> all;
  std::span<const backend::Address> rest = frame.launched;
  for (const Launch& next : launches_) {
    all.push_back({next,
                   device->function_of(*next.kernel),
                   {rest.first(next.step.buffers.size()), next.step.parameters,
                    scalars.subspan(next.first_scalar, next.step.scalars.size())}});
    rest = rest.subspan(next.step.buffers.size());
  }
  counters.launches.fetch_add(rounds * std::ssize(all), std::memory_order_relaxed);
  void* const room = scratch.buffer().handle;
  const std::atomic<bool> is_stopped = false;
  for (std::int64_t round = 0; round < rounds; ++round) {
    if (round % kRoundsPerPoll == 0) poll_interrupt();
    for (const auto& [next, function, call] : all) {
      run_task(function, call, room, 0, is_stopped);
      if (!next.step.check) continue;
      frame.call = next.call;
      check(*device, *next.step.check, frame.addresses[next.step.written]);
    }
    for (const auto& [place, advance] : moves) frame.launched[place].byte_offset += advance;
  }
}

void Executable::repeat(const std::shared_ptr<backend::Device>& device,
                        std::span<const backend::Address> arguments,
                        std::span<const std::int64_t> advances, std::int64_t rounds,
                        std::span<const double> scalars, Frame& frame) const {
  if (is_brief(*device)) return replay(device, arguments, advances, rounds, scalars, frame);
  std::vector<backend::Address> moved(arguments.begin(), arguments.end());
  for (std::int64_t round = 0; round < rounds; ++round) {
    run(device, moved, scalars, frame);
    for (std::size_t n = 0; n < moved.size(); ++n) moved[n].byte_offset += advances[n];
  }
}

}  // namespace ricci::runtime
