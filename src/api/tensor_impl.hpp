#pragma once

#include <cstdint>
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
  bool is_view = false;
};

}  // namespace tape

struct Tensor::Impl {
  std::shared_ptr<runtime::Storage> storage;
  DType dtype = DType::F32;
  Layout layout;
  /// A write in place changes these, for every copy of the handle.
  mutable std::vector<tape::Trace> traces = {};
  /// The version at which `traces` was known to be complete, though traced values have gone into
  /// the storage.
  mutable std::optional<std::uint64_t> settled_at = {};
  /// The version at which it stood for a gradient that the result does not reach.
  mutable std::optional<std::uint64_t> absent_at = {};
};

/// The same elements, on no tape, under a borrowed storage that holds `owner`.
Tensor holding(const Tensor& tensor, std::shared_ptr<const void> owner);

inline Tensor make_tensor(std::shared_ptr<runtime::Storage> storage, DType dtype, Layout layout) {
  return Tensor(std::make_shared<const Tensor::Impl>(
      Tensor::Impl{std::move(storage), dtype, std::move(layout)}));
}

}  // namespace ricci
