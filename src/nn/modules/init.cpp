#include "ricci/nn/init.hpp"

#include <atomic>
#include <cmath>
#include <numbers>
#include <utility>

#include "api/jit/recorder.hpp"
#include "core/check.hpp"
#include "core/layout.hpp"
#include "nn/arguments.hpp"
#include "nn/modules/state.hpp"
#include "ricci/elementwise.hpp"
#include "ricci/random.hpp"

namespace ricci::nn {
namespace {

std::atomic<std::int64_t> current_seed = 0;
std::atomic<std::int64_t> weights_drawn = 0;
std::atomic<std::int64_t> modules_made = 0;
thread_local bool is_copying = false;

Tensor key_at(std::int64_t position) {
  return random::fold_in(random::key(current_seed), position);
}

struct Fans {
  double in = 0;
  double out = 0;
};

Fans fans_of(std::string_view op, const Tensor& tensor) {
  require_rank(op, {"tensor", tensor}, 2, kMaxRank, "(outputs, inputs, kernel...)");
  if (tensor.size() == 0) return {1, 1};
  const auto size = static_cast<double>(tensor.size());
  return {size / static_cast<double>(tensor.size(0)), size / static_cast<double>(tensor.size(1))};
}

enum class Law : bool { Uniform, Normal };

/// Fills with `mean` plus `width` times a standard normal draw, or a uniform one from -1 to 1.
Tensor fill(std::string_view op, const Tensor& tensor, Law law, double mean, double width,
            const std::optional<Tensor>& key) {
  require_float(op, {{"tensor", tensor}});
  require_writable(op, {"tensor", tensor});
  if (!(width >= 0) || !std::isfinite(mean + width)) {
    fail("{}: the values must be finite and their spread at least 0, but it is {} around {}", op,
         width, mean);
  }
  const Tensor used = key ? *key : init::next_key();
  const DType type = tensor.dtype();
  tensor.copy_from(law == Law::Normal
                       ? random::normal(used, tensor.shape(), type, tensor.device()) * width + mean
                       : random::uniform(used, tensor.shape(), type, mean - width, mean + width,
                                         tensor.device()));
  return tensor;
}

Tensor with_deviation(std::string_view op, const Tensor& tensor, Law law, double deviation,
                      const std::optional<Tensor>& key) {
  return fill(op, tensor, law, 0, deviation * (law == Law::Uniform ? std::numbers::sqrt3 : 1), key);
}

Tensor xavier(std::string_view op, const Tensor& tensor, Law law, double gain,
              const std::optional<Tensor>& key) {
  const auto [in, out] = fans_of(op, tensor);
  return with_deviation(op, tensor, law, gain * std::sqrt(2 / (in + out)), key);
}

Tensor kaiming(std::string_view op, const Tensor& tensor, Law law,
               const init::KaimingOptions& options) {
  const auto [in, out] = fans_of(op, tensor);
  if (options.mode != "fan_in" && options.mode != "fan_out") {
    fail("{}: mode must be 'fan_in' or 'fan_out', but is '{}'", op, options.mode);
  }
  const double gain = init::calculate_gain(options.nonlinearity, options.a);
  return with_deviation(op, tensor, law, gain / std::sqrt(options.mode == "fan_in" ? in : out),
                        options.key);
}

}  // namespace

void manual_seed(std::int64_t seed) {
  current_seed = seed;
  weights_drawn = modules_made = 0;
}

void without_drawing(const std::function<void()>& make) {
  const bool before = std::exchange(is_copying, true);
  const auto restore = [](const bool* old) { is_copying = *old; };
  const std::unique_ptr<const bool, decltype(restore)> restorer(&before, restore);
  make();
}

std::int64_t new_module_seed() {
  if (is_copying) return 0;
  const capture::Recorder::Pause at_once;
  return key_at(-++modules_made).item<std::int64_t>();
}

namespace init {

Tensor next_key() {
  if (is_copying) return key_at(0);
  capture::Recorder* const recorder = capture::Recorder::current();
  if (recorder == nullptr) return key_at(weights_drawn++);
  const capture::Action draw = {
      .run = [](std::span<const Operand>) { return std::vector<Operand>{next_key()}; },
      .undo = [] { --weights_drawn; }};
  return recorder->add(draw, {}, {{.dtype = DType::I64}}).front();
}

double calculate_gain(std::string_view nonlinearity, std::optional<double> param) {
  if (nonlinearity == "linear" || nonlinearity == "sigmoid" || nonlinearity.starts_with("conv"))
    return 1;
  if (nonlinearity == "tanh") return 5.0 / 3;
  if (nonlinearity == "relu") return std::numbers::sqrt2;
  if (nonlinearity == "selu") return 0.75;
  if (nonlinearity == "leaky_relu") return std::sqrt(2 / (1 + std::pow(param.value_or(0.01), 2)));
  fail(
      "calculate_gain: there is no nonlinearity '{}'\n"
      "  they are linear, sigmoid, tanh, relu, selu and leaky_relu",
      nonlinearity);
}

Tensor uniform_(const Tensor& tensor, double a, double b, const std::optional<Tensor>& key) {
  return fill("uniform_", tensor, Law::Uniform, a / 2 + b / 2, b / 2 - a / 2, key);
}

Tensor normal_(const Tensor& tensor, double mean, double std, const std::optional<Tensor>& key) {
  return fill("normal_", tensor, Law::Normal, mean, std, key);
}

Tensor xavier_uniform_(const Tensor& tensor, double gain, const std::optional<Tensor>& key) {
  return xavier("xavier_uniform_", tensor, Law::Uniform, gain, key);
}

Tensor xavier_normal_(const Tensor& tensor, double gain, const std::optional<Tensor>& key) {
  return xavier("xavier_normal_", tensor, Law::Normal, gain, key);
}

Tensor kaiming_uniform_(const Tensor& tensor, const KaimingOptions& options) {
  return kaiming("kaiming_uniform_", tensor, Law::Uniform, options);
}

Tensor kaiming_normal_(const Tensor& tensor, const KaimingOptions& options) {
  return kaiming("kaiming_normal_", tensor, Law::Normal, options);
}

}  // namespace init
}  // namespace ricci::nn
