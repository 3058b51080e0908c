// A checkpoint is a safetensors file. docs/training.md lists its names.
#include <algorithm>
#include <charconv>

#include "api/keys.hpp"
#include "core/check.hpp"
#include "nn/modules/loading.hpp"
#include "nn/modules/state.hpp"
#include "ops/checks.hpp"
#include "ricci/train.hpp"
#include "train/optimizer.hpp"

namespace ricci::train {
namespace {

constexpr int kVersion = 2;
constexpr const char* kVersionKey = "ricci.checkpoint";
constexpr std::string_view kOptimizer = "optimizer.";

using Places = std::vector<nn::NamedParameter>;

Tensor counter(std::int64_t value) { return from_vector<std::int64_t>({value}, {}); }

optim::State state_of(std::string_view op, const nn::Module& model, const Optimizers& optimizers) {
  const Places named = model.named_parameters();
  return {optimizers, kOptimizer, [&](const nn::Parameter& parameter, std::size_t n) {
            const auto found = std::ranges::find(named, parameter, &nn::NamedParameter::parameter);
            if (found == named.end())
              fail("{}: the optimiser's parameter {} is not in the model", op, n);
            return found->name;
          }};
}

/// The places of all that a checkpoint holds. The counters and the key have theirs here.
struct Contents {
  nn::Parameter step;
  nn::Parameter key;
  optim::State state;
  Places places = {};

  Contents(std::string_view op, const nn::Module& model, const Optimizers& optimizers,
           const Position& position)
      : step(counter(position.step)),
        key(position.key.value_or(counter(0))),
        state(state_of(op, model, optimizers)) {
    places.push_back({"step", step});
    if (position.key) places.push_back({"key", key});
    for (const auto& [name, place] : nn::saved_members(model))
      places.push_back({"model." + name, place});
    places.insert(places.end(), state.places.begin(), state.places.end());
  }

  /// Every module has a sequence of keys, though most never use it.
  void add_keys(const nn::Module& model, const std::function<bool(const std::string&)>& is_wanted) {
    nn::for_each_module(model, [&](const std::string& prefix, const nn::Module::Impl& state) {
      const std::string name = "random." + prefix + "keys";
      if (is_wanted(name)) places.push_back({name, state.keys});
    });
  }
};

int version_of(const std::string& op, const io::Metadata& metadata) {
  const auto found = metadata.find(kVersionKey);
  if (found == metadata.end()) {
    fail(
        "{}: it is no checkpoint, since it has no version\n"
        "  for plain weights, pass what io.load_all reads to the model's load_state_dict",
        op);
  }
  const std::string& text = found->second;
  int version = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), version);
  if (end != text.data() + text.size() || error == std::errc::invalid_argument ||
      (error == std::errc() && version < 1)) {
    fail("{}: its version is damaged", op);
  }
  if (error == std::errc() && version <= kVersion) return version;
  fail("{}: it has version {}, but this Ricci reads only up to {}\n  use a newer release", op, text,
       kVersion);
}

}  // namespace

void save_checkpoint(const std::filesystem::path& path, const nn::Module& model,
                     const Optimizers& optimizers, const Position& position) {
  constexpr std::string_view op = "save_checkpoint";
  require_at_least(op, "step", position.step, 0);
  if (position.key) require_key(op, *position.key);
  if (path.extension() != ".safetensors") {
    fail("{}: the name {} must end in .safetensors", op, path.string());
  }
  Contents contents(op, model, optimizers, position);
  contents.add_keys(model, [](const std::string&) { return true; });
  io::save(path, nn::values_of(contents.places),
           {.metadata = {{kVersionKey, std::to_string(kVersion)}}});
}

Position load_checkpoint(const std::filesystem::path& path, const nn::Module& model,
                         const Optimizers& optimizers) {
  const std::string op = "cannot load " + path.string();
  const int version = version_of(op, io::metadata(path));
  std::vector<io::NamedTensor> tensors = io::load_all(path);
  const auto find = [&](std::string_view name) {
    return std::ranges::find(tensors, name, &io::NamedTensor::name);
  };
  const bool has_key = find("key") != tensors.end();
  Contents contents(op, model, optimizers, {0, has_key ? std::optional(counter(0)) : std::nullopt});
  // A module without tensors may have come or gone since, as a dropout does for inference.
  contents.add_keys(model, [&](const std::string& name) { return find(name) != tensors.end(); });
  // Version 1 has neither of these, and a model may have changed its type since.
  const auto is_master = [](const std::string& name) {
    return name.starts_with(kOptimizer) && name.ends_with(".master");
  };
  std::erase_if(contents.places, [&](const nn::NamedParameter& place) {
    if (is_master(place.name)) return find(place.name) == tensors.end();
    return version == 1 && place.name.starts_with(kOptimizer) && place.name.ends_with(".step");
  });
  std::erase_if(tensors, [&](const io::NamedTensor& each) {
    if (each.name.starts_with(kOptimizer) && optimizers.empty()) return true;
    return (each.name.starts_with("random.") || is_master(each.name)) &&
           std::ranges::count(contents.places, each.name, &nn::NamedParameter::name) == 0;
  });
  optim::require_counts(op, tensors, kOptimizer);
  nn::load_into(op, contents.places, tensors);
  contents.state.store_counts(version > 1);
  return {contents.step.value().item<std::int64_t>(),
          has_key ? std::optional(contents.key.value()) : std::nullopt};
}

}  // namespace ricci::train
