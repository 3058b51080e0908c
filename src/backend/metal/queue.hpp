// A command queue. It gathers work into batches, since a command buffer costs more than a dispatch.
#pragma once

#include <cstdint>
#include <deque>
#include <mutex>
#include <string>

#include "backend/gpu/device.hpp"
#include "backend/metal/objc.hpp"

namespace ricci::backend::metal {

/// MTLResourceStorageModeShared: the host and the GPU see the same memory, and Metal orders the
/// commands that touch it.
constexpr Count kSharedStorage = 0;

/// What the handle of a `Buffer` points to.
struct Allocation {
  Object buffer;
  /// Null in someone else's buffer that has no shared storage.
  char* contents = nullptr;
  /// The number of the last batch that uses it, guarded by the queue.
  std::uint64_t last_batch = 0;
};

inline Allocation& allocation_of(Buffer buffer) { return *static_cast<Allocation*>(buffer.handle); }

/// Every function may be called from any thread that has a `Pool`. A batch retains what it uses.
class Queue {
 public:
  /// `name` opens each error. Without a `foreign` queue it makes one.
  Queue(Id device, std::string name, Id foreign);
  ~Queue();

  Id handle() const { return queue_.get(); }
  /// Commits what it has gathered.
  Id share();

  void dispatch(Id pipeline, const gpu::Dispatch& dispatch);
  void copy_in(Address to, const void* from, std::int64_t bytes);
  /// Refuses with an Error if a batch has failed since the last call.
  void wait();

 private:
  Id open_batch();
  Id compute_encoder();
  void end_encoder();
  void count_command();
  void commit();
  void retire_finished();
  void finish_all();
  bool queue_copy(Address to, const void* from, std::int64_t bytes);
  Id require(Id object, const char* what) const;

  Id device_;
  std::string name_;
  Object queue_;

  std::mutex mutex_;
  /// Whether someone else commits to it too. Their work then counts, and ours may not linger.
  bool is_shared_;
  /// The batch that takes new commands, and its compute encoder. Either may be absent.
  Object batch_;
  Object encoder_;
  int commands_ = 0;
  /// Committed, oldest first.
  std::deque<Object> running_;
  /// Batches are numbered from 1, and finish in order.
  std::uint64_t opened_ = 0;
  std::uint64_t finished_ = 0;
  std::string failure_;
};

}  // namespace ricci::backend::metal
