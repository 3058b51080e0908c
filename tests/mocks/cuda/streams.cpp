// The mock of libcuda: streams and events. No stream runs further than something waits for.
#include <utility>

#include "mocks/cuda/context.hpp"

namespace ricci::mock {
namespace {

/// A misuse drops the rest of the stream's work.
void run_until(Handle stream, const bool& is_reached) {
  auto& queued = look_up(current_context().streams, stream, "stream");
  try {
    while (!is_reached && !queued.empty()) {
      const std::function<void()> work = std::move(queued.front());
      queued.pop_front();
      work();
    }
  } catch (const Misuse&) {
    queued.clear();
    throw;
  }
}

void run_all(Handle stream) { run_until(stream, false); }

}  // namespace

void enqueue(Handle stream, std::function<void()> work) {
  look_up(current_context().streams, stream, "stream").push_back(std::move(work));
}

MOCK_API int cuStreamCreate(Handle* stream, unsigned flags) {
  return enter(__func__, [&] {
    require(flags <= 1, "the flags are unknown");
    current_context().streams[*stream = new_handle()];
    ++control().handles;
  });
}

MOCK_API int cuStreamDestroy_v2(Handle stream) {
  return enter(__func__, [&] {
    run_all(stream);
    release(current_context().streams, stream, "stream");
  });
}

MOCK_API int cuStreamGetCtx(Handle stream, Context** owner) {
  return enter(__func__, [&] {
    *owner = &current_context();
    for (Context& context : contexts()) {
      if (stream != kLegacyStream && context.streams.contains(stream)) *owner = &context;
    }
    look_up((*owner)->streams, stream, "stream");
  });
}

MOCK_API int cuStreamSynchronize(Handle stream) {
  return enter(__func__, [&] {
    ++control().waits;
    run_all(stream);
  });
}

MOCK_API int cuCtxSynchronize() {
  return enter(__func__, [&] {
    ++control().waits;
    for (const auto& [stream, queued] : current_context().streams) run_all(stream);
  });
}

MOCK_API int cuEventCreate(Handle* event, unsigned /*flags*/) {
  return enter(__func__, [&] {
    current_context().events[*event = new_handle()];
    ++control().handles;
  });
}

MOCK_API int cuEventDestroy_v2(Handle event) {
  return enter(__func__, [&] { release(current_context().events, event, "event"); });
}

MOCK_API int cuEventRecord(Handle event, Handle stream) {
  return enter(__func__, [&] {
    const auto is_reached = std::make_shared<bool>(false);
    look_up(current_context().events, event, "event") = {stream, is_reached};
    enqueue(stream, [=] { *is_reached = true; });
  });
}

MOCK_API int cuEventSynchronize(Handle event) {
  return enter(__func__, [&] {
    const Event place = look_up(current_context().events, event, "event");
    if (*place.is_reached) return;
    ++control().waits;
    run_until(place.stream, *place.is_reached);
  });
}

MOCK_API int cuStreamWaitEvent(Handle stream, Handle event, unsigned /*flags*/) {
  return enter(__func__, [&] {
    enqueue(stream, [place = look_up(current_context().events, event, "event")] {
      if (!*place.is_reached) run_until(place.stream, *place.is_reached);
    });
  });
}

}  // namespace ricci::mock
