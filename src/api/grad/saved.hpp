// The tensors that a backward pass needs as they were.
//
// Ricci counts its own writes, and refuses a tensor that it has overwritten. It cannot see those of
// anybody else who has the address, so it copies such memory: at once if it is small, and otherwise
// when a pullback outlives its function, or when the address is handed out after that.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "api/tensor_impl.hpp"

namespace ricci::tape {

class Saved {
 public:
  struct State;

  explicit Saved(Tensor tensor);
  /// `describe` gives its name for the error, should it have been overwritten.
  Tensor get(const std::function<std::string()>& describe) const;

 private:
  std::shared_ptr<State> state_;
};

/// Lasts while a function runs whose pullback the caller will keep.
class Lasting {
 public:
  Lasting();
  /// Copies what has been saved of memory that others can write.
  static void settle();
  ~Lasting();
  Lasting(const Lasting&) = delete;
  Lasting& operator=(const Lasting&) = delete;
};

/// To be called before a tensor's address leaves Ricci. It lasts until the storage's
/// `end_exposure`.
void expose(const Tensor& tensor);

}  // namespace ricci::tape
