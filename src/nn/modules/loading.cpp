#include "nn/modules/loading.hpp"

#include <fmt/format.h>

#include <fmt/ranges.h>
#include <map>

#include "core/check.hpp"
#include "core/layout.hpp"
#include "ricci/elementwise.hpp"
#include "ricci/ops.hpp"

namespace ricci::nn {
namespace {

/// Floats convert to each other. Empty if it fits.
std::string misfit(const std::string& name, const Tensor& given, const Tensor& wanted) {
  if (given.shape() != wanted.shape()) {
    return fmt::format("\n  {} has shape {}, but needs {}", name, format_dims(given.shape()),
                       format_dims(wanted.shape()));
  }
  if (given.dtype() == wanted.dtype() || (is_float(given.dtype()) && is_float(wanted.dtype())))
    return {};
  return fmt::format("\n  {} has type {}, but needs {}", name, to_string(given.dtype()),
                     to_string(wanted.dtype()));
}

bool differ(const Tensor& a, const Tensor& b) {
  if (&a.impl() == &b.impl() || a.shape() != b.shape()) return false;
  const Tensor other = b.to(a.device());
  return any(a != other && !(isnan(a) && isnan(other))).item<bool>();
}

/// Shares no memory with `given`.
Tensor converted(const Tensor& given, const Tensor& wanted) {
  const bool is_new = given.dtype() != wanted.dtype() || given.device() != wanted.device();
  const Tensor moved = given.device().supports(wanted.dtype())
                           ? given.astype(wanted.dtype()).to(wanted.device())
                           : given.to(wanted.device()).astype(wanted.dtype());
  return (is_new ? moved.contiguous() : moved.copy()).with_origin(wanted.origin());
}

}  // namespace

std::vector<io::NamedTensor> values_of(std::span<const NamedParameter> places) {
  std::vector<io::NamedTensor> tensors;
  for (const auto& [name, parameter] : places) tensors.push_back({name, parameter.value()});
  return tensors;
}

LoadResult load_into(std::string_view op, std::span<const NamedParameter> places,
                     std::span<const io::NamedTensor> tensors, const LoadOptions& options) {
  std::map<std::string_view, const Parameter*> by_name;
  for (const auto& [name, parameter] : places) by_name[name] = &parameter;

  LoadResult result;
  std::string faults;
  std::map<const Tensor*, const io::NamedTensor*> served;
  std::vector<std::pair<const Parameter*, Tensor>> changes;
  for (const io::NamedTensor& given : tensors) {
    const auto& [name, tensor] = given;
    const auto found = by_name.find(name);
    if (found == by_name.end()) {
      result.unexpected_keys.push_back(name);
      continue;
    }
    const Tensor& wanted = found->second->value();
    faults += misfit(name, tensor, wanted);
    const auto [first, is_new] = served.emplace(&wanted, &given);
    if (is_new) changes.emplace_back(found->second, tensor);
    if (!is_new && differ(tensor, first->second->tensor)) {
      faults +=
          fmt::format("\n  {} is tied to {}, but their values differ", name, first->second->name);
    }
  }
  for (const auto& [name, parameter] : places) {
    if (!served.contains(&parameter.value())) result.missing_keys.push_back(name);
  }
  const auto list = [&](std::string_view what, const std::vector<std::string>& names) {
    if (options.strict && !names.empty())
      faults += fmt::format("\n  {}: {}", what, fmt::join(names, ", "));
  };
  list("missing", result.missing_keys);
  list("extra", result.unexpected_keys);
  if (!faults.empty()) fail("{}: the tensors do not fit, so nothing was loaded{}", op, faults);

  for (auto& [place, tensor] : changes) tensor = converted(tensor, place->value());
  for (const auto& [place, tensor] : changes) place->replace(tensor);
  return result;
}

}  // namespace ricci::nn
