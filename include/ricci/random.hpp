// Random numbers from explicit keys, with JAX's signatures. A value depends only on the key and on
// its row-major position in the result.
//
// A key is an `i64` tensor of rank 0. One on `cpu` goes with tensors of any device. A result is on
// `device` if that is given, else with the tensors among the parameters, else with the key.
// Parameters are numbers, or tensors that broadcast to the result.
#pragma once

#include <cstdint>
#include <optional>

#include "ricci/export.hpp"
#include "ricci/formula.hpp"
#include "ricci/tensor.hpp"

namespace ricci::random {

// Keys. New ones are on the device of the old.

RICCI_API Tensor key(std::int64_t seed, const Device& device = {});

/// A batch of independent keys. `keys.index({n})` is one of them.
RICCI_API Tensor split(const Tensor& key, std::int64_t num = 2);
RICCI_API Tensor split(const Tensor& key, const Shape& num);

/// An independent key for each value of `data`: an integer, or a tensor of them.
RICCI_API Tensor fold_in(const Tensor& key, const Operand& data);

// Floats.

/// From `minval`, and always below `maxval`. Every device gives the same bits.
RICCI_API Tensor uniform(const Tensor& key, const Shape& shape = {}, DType dtype = DType::F32,
                         const Operand& minval = 0.0, const Operand& maxval = 1.0,
                         const std::optional<Device>& device = {});

RICCI_API Tensor normal(const Tensor& key, const Shape& shape = {}, DType dtype = DType::F32,
                        const std::optional<Device>& device = {});

/// A standard normal strictly between the bounds, which may be infinite or far in a tail. The
/// default shape is theirs.
RICCI_API Tensor truncated_normal(const Tensor& key, const Operand& lower, const Operand& upper,
                                  const std::optional<Shape>& shape = {}, DType dtype = DType::F32,
                                  const std::optional<Device>& device = {});

RICCI_API Tensor exponential(const Tensor& key, const Shape& shape = {}, DType dtype = DType::F32,
                             const std::optional<Device>& device = {});

RICCI_API Tensor gumbel(const Tensor& key, const Shape& shape = {}, DType dtype = DType::F32,
                        const std::optional<Device>& device = {});

// Bools and integers.

/// True with probability `p`. The default shape is that of `p`.
RICCI_API Tensor bernoulli(const Tensor& key, const Operand& p = 0.5,
                           const std::optional<Shape>& shape = {},
                           const std::optional<Device>& device = {});

/// Every value of an integer type is equally likely.
RICCI_API Tensor bits(const Tensor& key, const Shape& shape = {}, DType dtype = DType::U32,
                      const std::optional<Device>& device = {});

/// From `minval`, and below `maxval`.
RICCI_API Tensor randint(const Tensor& key, const Shape& shape, const Operand& minval,
                         const Operand& maxval, DType dtype = DType::I64,
                         const std::optional<Device>& device = {});

/// Positions along `axis`, as `i64`, with the probabilities `softmax(logits)`. The other axes must
/// broadcast to `shape`, and are its default. Without `replace`, the samples along the axes that
/// `shape` adds in front all differ.
RICCI_API Tensor categorical(const Tensor& key, const Tensor& logits, int axis = -1,
                             const std::optional<Shape>& shape = {}, bool replace = true,
                             const std::optional<Device>& device = {});

// Orders and choices. An integer `n` in the place of the tensor stands for `arange(n)`.

/// `x` shuffled along `axis`. With `independent`, each line along it gets an order of its own.
RICCI_API Tensor permutation(const Tensor& key, const Operand& x, int axis = 0,
                             bool independent = false, const std::optional<Device>& device = {});

/// Slices of `a` along `axis`, which `shape` replaces. `p` has a weight for each; they need not sum
/// to 1.
RICCI_API Tensor choice(const Tensor& key, const Operand& a, const Shape& shape = {},
                        bool replace = true, const std::optional<Tensor>& p = {}, int axis = 0,
                        const std::optional<Device>& device = {});

}  // namespace ricci::random
