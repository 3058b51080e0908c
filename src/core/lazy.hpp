#pragma once

#include <atomic>
#include <memory>

namespace ricci {

/// A value with static lifetime that is made on first use and never destroyed.
///
/// Unlike a function-local static it takes no lock, which a forked child could find held, and it
/// still works while other statics are destroyed. Racing threads each make a value; one is kept.
template <typename T>
class Lazy {
 public:
  template <typename Make>
  T& get(const Make& make) const {
    T* value = value_.load(std::memory_order_acquire);
    if (value != nullptr) return *value;
    std::unique_ptr<T> made(new T(make()));
    return value_.compare_exchange_strong(value, made.get()) ? *made.release() : *value;
  }

 private:
  mutable std::atomic<T*> value_ = nullptr;
};

}  // namespace ricci
