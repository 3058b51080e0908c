#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>

#include "backend/device.hpp"

namespace ricci::runtime {

/// A buffer and its ownership: taken from the device's pool, or borrowed.
class Storage {
 public:
  /// Uninitialised. Refuses with an Error where memory has run out.
  Storage(std::shared_ptr<backend::Device> device, std::int64_t bytes);
  /// `release`, if any, runs once, when the storage is destroyed.
  Storage(std::shared_ptr<backend::Device> device, backend::Buffer buffer, std::int64_t bytes,
          bool read_only, std::function<void()> release);
  ~Storage();
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;

  const std::shared_ptr<backend::Device>& device() const { return device_; }
  backend::Buffer buffer() const { return buffer_; }
  std::int64_t bytes() const { return bytes_; }
  bool read_only() const { return read_only_; }

  /// Counts the writes in place that went through Ricci.
  std::uint64_t version() const { return version_.load(std::memory_order_relaxed); }
  void mark_written();
  /// Gives the version, which from now on also counts writes to another storage of the same memory.
  std::uint64_t watch();

  /// The same buffer, for putting back old values: writes through it change no other version.
  /// It must not outlive this storage.
  std::shared_ptr<Storage> unwatched_alias() const;

  bool is_borrowed() const { return borrowed_; }
  bool shares_memory(const Storage& other) const;

 private:
  std::shared_ptr<backend::Device> device_;
  backend::Buffer buffer_;
  std::int64_t bytes_ = 0;
  bool borrowed_ = false;
  bool read_only_ = false;
  bool is_silent_ = false;
  std::function<void()> release_;
  std::atomic<std::uint64_t> version_ = 0;
  std::atomic<bool> is_watched_ = false;
};

}  // namespace ricci::runtime
