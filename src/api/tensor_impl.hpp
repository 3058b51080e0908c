#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "core/layout.hpp"
#include "ricci/tensor.hpp"
#include "runtime/storage.hpp"

namespace ricci {

namespace tape {

class Tape;

/// Says that a tensor, for as long as its storage has this version, is a variable of a tape.
struct Trace {
  std::weak_ptr<Tape> tape;
  int variable = -1;
  std::uint64_t version = 0;
};

/// How a view was taken, while a tape recorded.
struct Derivation {
  Tensor base;
  std::function<Tensor(const Tensor&)> take;
  /// How many views lie between it and the first tensor.
  int depth = 0;
};

}  // namespace tape

/// An axis that a `vmap` hides from the function which it maps.
struct HiddenAxis {
  runtime::Examples examples;
  std::int64_t stride = 0;
  bool operator==(const HiddenAxis&) const = default;
};

struct Tensor::Impl {
  /// It changes only to its successor.
  mutable std::shared_ptr<runtime::Storage> storage;
  DType dtype = DType::F32;
  Layout layout;
  mutable std::vector<HiddenAxis> hidden = {};
  /// A write in place changes these, for every copy of the handle.
  mutable std::vector<tape::Trace> traces = {};
  mutable std::shared_ptr<const tape::Derivation> derivation = nullptr;
  /// The version at which `traces` was known to be complete, though traced values have gone into
  /// the storage.
  mutable std::optional<std::uint64_t> settled_at = {};
  /// The version at which it stood for a gradient that the result does not reach.
  mutable std::optional<std::uint64_t> absent_at = {};
  /// While `jit` traces, a number that changes from call to call goes about as a tensor of rank 0.
  /// A formula takes it as the number that it is.
  bool is_number = false;
};

/// The same elements, on no tape, under a borrowed storage that holds `owner`.
Tensor holding(const Tensor& tensor, std::shared_ptr<const void> owner);

inline Tensor make_tensor(std::shared_ptr<runtime::Storage> storage, DType dtype, Layout layout) {
  return Tensor(std::make_shared<const Tensor::Impl>(
      Tensor::Impl{std::move(storage), dtype, std::move(layout)}));
}

/// Other elements of the same storage, for the same examples.
inline Tensor view_of(const Tensor& tensor, Layout layout) {
  const Tensor::Impl& impl = tensor.impl();
  return Tensor(std::make_shared<const Tensor::Impl>(
      Tensor::Impl{impl.storage, impl.dtype, std::move(layout), impl.hidden}));
}

}  // namespace ricci
