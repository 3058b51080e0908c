// The tensors that a backward pass needs as they were.
//
// Ricci counts its own writes, and refuses a tensor that it has overwritten. It cannot see those of
// anybody else who has the address, so it copies such memory: at once, or when the address is
// handed out later.
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <string>

#include "api/tensor_impl.hpp"

namespace ricci::tape {

class Recomputation;

class Saved {
 public:
  struct State {
    Tensor tensor;
    std::uint64_t version = 0;
    bool keeps_strides = false;
    /// If set, `tensor` has given up its storage, which this computes again on request.
    std::shared_ptr<Recomputation> recomputation = nullptr;
    std::shared_ptr<runtime::Storage> recomputed = nullptr;
    std::mutex mutex = {};
  };

  /// Whether a copy must have the very strides of the tensor.
  enum class Strides : bool { Any, Same };

  explicit Saved(Tensor tensor, Strides strides = Strides::Any);
  /// `describe` gives its name for the error, should it have been overwritten.
  Tensor get(const std::function<std::string()>& describe) const;

  /// Keeps a copy from now on.
  void copy_now() const;

 private:
  std::shared_ptr<State> state_;
};

/// The tensor, on the same tapes, over another storage with the same contents.
Tensor moved_to(const Tensor& tensor, std::shared_ptr<runtime::Storage> storage);

/// While one lasts, this thread copies nothing for fear of other owners: its caller watches them.
class Trusting {
 public:
  Trusting();
  ~Trusting();
  Trusting(const Trusting&) = delete;
  Trusting& operator=(const Trusting&) = delete;
};

/// Copies all that has been saved of the tensor's storage, so that a write spoils none of it.
void keep_old_values(const Tensor& tensor);

/// To be called before a tensor's address leaves Ricci. It lasts until the storage's
/// `end_exposure`.
void expose(const Tensor& tensor);

}  // namespace ricci::tape
