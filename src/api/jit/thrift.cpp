#include "api/jit/thrift.hpp"

#include <algorithm>
#include <cmath>
#include <mutex>

#include "runtime/execute/bounded_cache.hpp"

namespace ricci::capture {
namespace {

constexpr int kManyTraces = 16;
constexpr int kOften = 8;
constexpr std::int64_t kMostGrowth = 32;
/// To store so much for an op and load it again takes about as long as to trace it.
constexpr double kSmallBytes = 1 << 20;

Dims sizes_of(std::span<const Operand> inputs) {
  Dims sizes;
  for (const Operand& input : inputs) {
    if (const auto* tensor = std::get_if<Tensor>(&input)) sizes.push_back(tensor->size());
  }
  return sizes;
}

}  // namespace

void Thrift::note_trace(const Recording& recording, std::span<const Operand> inputs) {
  double bytes = 0;
  for (const Slot& slot : recording.slots) {
    if (slot.source == Slot::Source::Program)
      bytes += static_cast<double>(slot.layout.size()) * size_of(slot.dtype);
  }
  const double room =
      kSmallBytes * static_cast<double>(recording.steps.size()) / std::max(bytes, 1.0);
  const std::scoped_lock lock(runtime::cache_mutex());
  small_sizes_ = room >= 1 ? std::optional(sizes_of(inputs)) : std::nullopt;
  most_growth_ =
      std::clamp(static_cast<std::int64_t>(std::sqrt(room)), std::int64_t{1}, kMostGrowth);
  traces_ = std::min(traces_ + 1, kManyTraces);
}

bool Thrift::prefers_eager(std::span<const Operand> inputs, int calls) const {
  // Much greater inputs may make intermediates that only fusion keeps out of memory.
  const auto is_near = [&](std::int64_t now, std::int64_t then) {
    return now / most_growth_ <= then;
  };
  const std::scoped_lock lock(runtime::cache_mutex());
  return traces_ == kManyTraces && calls < kOften && small_sizes_ &&
         std::ranges::equal(sizes_of(inputs), *small_sizes_, is_near);
}

}  // namespace ricci::capture
