// What binding and the plan cache need to know about the arguments of one call.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "backend/device.hpp"
#include "ir/bind.hpp"
#include "ricci/formula.hpp"

namespace ricci {

/// Null for a number, even one that goes about as a tensor.
const Tensor* tensor_in(const Argument& argument);

/// The one device of all the tensors; without any, the chosen one or `cpu`. Refuses a mixture.
const std::shared_ptr<backend::Device>& device_of(std::span<const Argument> arguments,
                                                  const std::optional<Device>& chosen);

/// Where the tensor's first element is.
backend::Address address_of(const Tensor& tensor);

/// As in `ir::TensorInfo`.
struct Alias {
  int group = -1;
  int view = -1;
};

/// One for each argument. `written` has the positions of those that are written in place.
void find_aliases(std::span<const Argument> arguments, std::span<const int> written,
                  std::vector<Alias>& aliases);

enum class Sizes : bool { Without, With };

/// Appends bytes that differ wherever `describe_arguments` would, perhaps but for shapes and
/// strides.
void append_key(std::string& key, std::span<const Argument> arguments,
                std::span<const Alias> aliases, Sizes sizes = Sizes::With);

std::vector<ir::ArgumentInfo> describe_arguments(std::span<const Argument> arguments,
                                                 std::span<const Alias> aliases);

}  // namespace ricci
