#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>

#include "backend/device.hpp"

namespace ricci::runtime {

/// A stretch of a buffer that someone else owns.
struct Loan {
  backend::Address start;
  std::int64_t bytes = 0;
  bool read_only = false;
  bool is_downloadable = true;
  /// Is dropped with the storage, with no wait.
  std::shared_ptr<const void> owner = nullptr;
  /// Runs once, after the storage's last user and its queued work.
  std::function<void()> release = {};
};

/// If set, it is handed each wait that dropping a borrowed storage needs, and must run it.
inline std::atomic<void (*)(const std::function<void()>&)> around_release_wait = nullptr;

/// Stands for memory that does not exist yet, or no longer.
struct Placeholder {
  std::int64_t bytes = 0;
  bool read_only = false;
};

/// The examples that one `vmap` maps over. A later `vmap` has a higher level.
struct Examples {
  std::uint64_t level = 0;
  std::int64_t count = 0;
  bool operator==(const Examples&) const = default;
};
inline std::atomic<std::uint64_t> latest_level = 0;

struct Packs;

/// A buffer and its ownership: taken from the device's pool, or borrowed.
class Storage {
 public:
  /// Uninitialised. Refuses with an Error where memory has run out.
  Storage(std::shared_ptr<backend::Device> device, std::int64_t bytes);
  Storage(std::shared_ptr<backend::Device> device, Loan loan);
  Storage(std::shared_ptr<backend::Device> device, Placeholder placeholder);
  ~Storage();
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;

  const std::shared_ptr<backend::Device>& device() const { return device_; }
  backend::Buffer buffer() const { return memory_.start.buffer; }
  /// The same for all storages of one buffer.
  void* native() const { return device_->native(buffer()); }
  std::int64_t bytes() const { return memory_.bytes; }
  bool read_only() const { return memory_.read_only; }
  bool is_downloadable() const { return memory_.is_downloadable; }
  /// For another storage of the same memory, which must not outlive this one.
  Loan lend() const { return {memory_.start, bytes(), read_only(), is_downloadable()}; }

  /// Counts the writes in place that went through Ricci.
  std::uint64_t version() const { return version_.load(std::memory_order_relaxed); }
  void mark_written();
  /// Gives the version, which from now on also counts writes to another storage of the same memory.
  std::uint64_t watch();

  /// The same buffer, for putting back old values: writes through it change no other version.
  /// It must not outlive this storage.
  std::shared_ptr<Storage> unwatched_alias() const;

  /// The latest check's ticket when its memory was allocated, and 0 if that is not known.
  std::int64_t birth() const { return birth_; }

  bool is_placeholder() const { return is_placeholder_; }
  /// Ends being a placeholder, with the memory of a storage that becomes one.
  void take_memory(Storage& from);
  bool is_older_than(const Examples& examples) const { return level_ < examples.level; }

  /// The storage that has taken its place, with a copy of its bytes for each example.
  struct Successor {
    std::shared_ptr<Storage> storage;
    Examples examples;
  };
  const Successor* successor() const { return successor_.get(); }
  /// The successor's versions go on from this one's.
  void give_way(Successor successor);

  bool is_borrowed() const { return borrowed_; }
  /// Whether somebody outside Ricci has its address, and so may write unseen.
  bool is_exposed() const { return borrowed_ || exposures_.load(std::memory_order_relaxed) > 0; }
  bool was_exposed() const { return was_exposed_; }
  void expose() {
    was_exposed_ = true;
    ++exposures_;
  }
  void end_exposure() { --exposures_; }
  bool shares_memory(const Storage& other) const;

  /// For execute/kept_packs.hpp alone.
  std::shared_ptr<Packs> packs;

 private:
  std::shared_ptr<backend::Device> device_;
  Loan memory_;
  std::int64_t birth_ = 0;
  std::uint64_t level_ = latest_level.load(std::memory_order_relaxed);
  std::unique_ptr<const Successor> successor_;
  bool borrowed_ = false;
  bool is_placeholder_ = false;
  bool is_silent_ = false;
  std::atomic<std::uint64_t> version_ = 0;
  std::atomic<bool> is_watched_ = false;
  std::atomic<bool> was_exposed_ = false;
  std::atomic<std::int64_t> exposures_ = 0;
};

}  // namespace ricci::runtime
