#include "rbm/files.hpp"

#include <map>

#include "rbm/pair.hpp"
#include "ricci/ops.hpp"
#include "ricci/train.hpp"

namespace ricci::rbm {

nn::Module as_saved(const RBM& machine, const std::optional<Tensor>& chains) {
  nn::Module all;
  all.add_module("rbm", machine);
  if (chains) all.add_buffer("chains", *chains);
  return all;
}

void save(const std::filesystem::path& path, const RBM& machine) {
  ricci::train::save_checkpoint(path, as_saved(machine));
}

RBM load(const std::filesystem::path& path, const Device& device) {
  std::map<std::string, Tensor> tensors;
  for (const auto& [name, tensor] : io::load_all(path)) tensors[name] = tensor;
  const auto layer_for = [&](std::string_view side) {
    for (const Kind& kind : all_kinds()) {
      const auto found =
          tensors.find(fmt::format("model.rbm.{}.{}.{}", side, kind.name, kind.parameters[0].name));
      if (found != tensors.end())
        return Layer::neutral(kind.name, found->second.shape(), found->second.dtype());
    }
    refuse("cannot load {}: it holds no machine's {} layer", path.string(), side);
  };
  const Layer visible = layer_for("visible");
  const Layer hidden = layer_for("hidden");
  Shape shape = visible.shape();
  for (const std::int64_t size : hidden.shape()) shape.push_back(size);
  const auto w = tensors.find("model.rbm.w");
  if (w == tensors.end() || w->second.shape() != shape) {
    refuse("cannot load {}: it holds no w of shape {}", path.string(), spelled(shape));
  }
  Standardization blank;
  if (tensors.contains("model.rbm.offset_v")) blank.offset_v = zeros(visible.shape());
  if (tensors.contains("model.rbm.scale_v")) blank.scale_v = ones(visible.shape());
  RBM machine(visible, hidden, zeros(shape), blank);
  const auto chains = tensors.find("model.chains");
  ricci::train::load_checkpoint(
      path,
      as_saved(machine, chains != tensors.end() ? std::optional(chains->second) : std::nullopt));
  for (const auto& [name, tensor] : machine.state_dict()) {
    if (!is_finite(tensor)) refuse("cannot load {}: {} is not finite", path.string(), name);
  }
  if (const auto flaw = flaw_of(machine)) refuse("cannot load {}: {}", path.string(), *flaw);
  machine.to(device);
  return machine;
}

}  // namespace ricci::rbm
