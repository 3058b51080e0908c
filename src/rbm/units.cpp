#include "rbm/units.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <map>
#include <numeric>

#include "ricci/elementwise.hpp"
#include "ricci/ops.hpp"
#include "ricci/random.hpp"

namespace ricci::rbm {
namespace {

constexpr std::array<std::string_view, 4> kNames = {"p0", "p1", "p2", "p3"};

std::int64_t product(const Shape& sizes) {
  return std::accumulate(sizes.begin(), sizes.end(), std::int64_t{1}, std::multiplies());
}

/// Puts the parameters, and `input` if there is one, into a text of kinds.hpp.
std::string filled(const Units& units, std::string_view text, std::string_view input = {}) {
  const std::size_t thetas = units.kind.thetas();
  const auto theta = [&](std::size_t n) {
    return input.empty() ? fmt::format("p{}[s,c]", n)
                         : fmt::format("(beta * (p{}[s,c] + gain * {}))", n, input);
  };
  const auto gamma = [&](std::size_t n) {
    return fmt::format("({}abs(p{}[s,c]))", input.empty() ? "" : "beta * ", thetas + n);
  };
  return fmt::format(fmt::runtime(text), fmt::arg("T", theta(0)), fmt::arg("U", theta(1)),
                     fmt::arg("G", gamma(0)), fmt::arg("H", gamma(1)),
                     fmt::arg("X", fmt::format("{}(x@)", to_string(units.dtype))));
}

/// The statements up to `y@`. A single expression becomes the finaliser of the product.
std::string formula_for(const Units& units, Quantity quantity, bool is_product, bool holds,
                        bool overwrites) {
  const std::string_view real = to_string(units.dtype);
  const auto [value, steps] = units.kind.recipe(quantity, units.dtype);
  const std::string field =
      fmt::format(fmt::runtime(is_product ? "{}(x[b,t,d]) * w[t,d,s,c]" : "{}(x@)"), real);
  std::string result =
      fmt::format("{}({})", real, filled(units, value, steps.empty() ? "_" : "f@"));
  if (holds) result = fmt::format("where(fixed@, {}(old@), {})", real, result);
  const std::string_view target = overwrites ? "y@ =" : "y@ :=";
  // A quantity that ignores the field still takes its shape from it.
  if (steps.empty() && result.find('_') == result.npos) result = "where(false, _, " + result + ")";
  if (steps.empty()) return fmt::format("{} {} |> {}", target, field, result);
  return fmt::format("f@ := {}\n{}{} {}", field, filled(units, steps, "f@"), target, result);
}

Tensor evaluate(const Units& units, Quantity quantity, const Field& field, Arguments arguments,
                bool holds = false, bool overwrites = false) {
  thread_local std::map<std::tuple<const Kind*, DType, Quantity, bool, bool, bool>, std::string>
      texts;
  std::string& text =
      texts[{&units.kind, units.dtype, quantity, field.w.has_value(), holds, overwrites}];
  if (text.empty()) {
    text = formula_for(units, quantity, field.w.has_value(), holds, overwrites) +
           (quantity == Quantity::Cgf ? "\ntotal[b] := y@" : "");
  }
  arguments.insert(arguments.end(), {{"x", field.x},
                                     {"w", field.w.value_or(Tensor())},
                                     {"gain", field.gain},
                                     {"beta", field.beta}});
  for (std::size_t n = 0; n < units.parameters.size(); ++n)
    arguments.push_back({kNames.at(n), units.parameters[n]});
  return run(text, arguments);
}

/// The parameters of the dReLU that a kind with a skew stands for, in one launch.
Tensors both_sides(const Kind& kind, const Tensors& own) {
  const Tensor all =
      run(std::string(kind.sides) +
              "y[n,s,c] := where(n < 2, theta[s,c] + delta[s,c] * where(n == 0, up[s,c], "
              "-down[s,c]), gamma[s,c] * where(n == 2, up[s,c], down[s,c])) (n in 0:4)",
          {{"theta", own[0]}, {"gamma", own[1]}, {"delta", own[2]}, {"skew", own[3]}});
  return {all.index({0}), all.index({1}), all.index({2}), all.index({3})};
}

}  // namespace

Tensors parameters_of(const Layer& layer) {
  const Kind& kind = kind_named(layer.kind());
  const Shape shape = layer.shape();
  const std::int64_t classes = kind.has_classes() ? shape.back() : 1;
  Tensors parameters;
  for (const Slot& slot : kind.parameters) {
    const Tensor value = layer.tensor(slot.name);
    if (value.shape() != shape) {
      refuse("{} has shape {}, but its layer has shape {}", slot.name, spelled(value.shape()),
             spelled(shape));
    }
    parameters.push_back(value.reshape({product(shape) / classes, classes}));
  }
  return parameters;
}

void put(const Tensor& target, const Tensor& values) {
  target.copy_from(values.reshape(target.shape()));
}

std::optional<std::string> flaw_of(const Layer& layer) {
  for (const Slot& slot : kind_named(layer.kind()).parameters) {
    if (first_failure("", slot.domain, layer.tensor(slot.name).reshape({1, -1, 1})))
      return fmt::format("{} layer: {} must be {}", layer.kind(), slot.name, slot.domain_in_words);
  }
  return std::nullopt;
}

Units::Units(const Layer& layer)
    : kind(kind_named(layer.kind())), shape(layer.shape()), parameters(parameters_of(layer)) {
  sites = parameters[0].size(0);
  classes = parameters[0].size(1);
  dtype = parameters[0].dtype() == DType::F64 ? DType::F64 : DType::F32;
  device = parameters[0].device();
  if (!kind.sides.empty()) parameters = both_sides(kind, parameters);
}

Batch Units::take_inputs(std::string_view op, std::string_view name, const Tensor& x) const {
  if (x.device() != device) {
    refuse("{0}: {1} is on {2}, but the parameters are on {3}\n  move it with {1}.to(\"{3}\")", op,
           name, x.device().name(), device.name());
  }
  if (x.shape().size() < shape.size() ||
      !std::equal(shape.rbegin(), shape.rend(), x.shape().rbegin())) {
    refuse("{}: {} has shape {}, which does not end in that of its layer, {}", op, name,
           spelled(x.shape()), spelled(shape));
  }
  Shape leading(x.shape().begin(), x.shape().end() - std::ssize(shape));
  return {x.reshape({product(leading), sites, classes}), leading};
}

Batch Units::take(std::string_view op, std::string_view name, const Tensor& x) const {
  Batch batch = take_inputs(op, name, x);
  if (x.dtype() == DType::Bool && kind.off == 0 && !kind.has_classes()) return batch;
  const std::optional<std::int64_t> failure =
      first_failure(kind.domain_steps, kind.domain, batch.x);
  if (!failure) return batch;
  Shape position(x.ndim());
  std::int64_t rest = *failure;
  for (int axis = x.ndim(); axis-- > 0; rest /= x.size(axis)) position[axis] = rest % x.size(axis);
  const std::vector<Selector> selectors(position.begin(), position.end());
  refuse("{}: {} holds {:g} at {}, but the units of a {} layer are {}", op, name,
         x.index(selectors).item<double>(), spelled(position), kind.name, kind.domain_in_words);
}

Tensor Units::give(const Tensor& x, Shape leading) const {
  leading.insert(leading.end(), shape.begin(), shape.end());
  return x.reshape(leading);
}

Tensor Units::no_field(std::int64_t count) const {
  return zeros({}, dtype, device).broadcast_to({count, sites, classes});
}

Tensor Units::energy(const Tensor& x) const {
  Arguments arguments = {{"x", x}};
  for (std::size_t n = 0; n < parameters.size(); ++n)
    arguments.push_back({kNames.at(n), parameters[n]});
  return run("total[b] := " + filled(*this, kind.energy), arguments);
}

Tensor Units::cgf(const Field& field) const { return evaluate(*this, Quantity::Cgf, field, {}); }

Tensor Units::compute(Quantity quantity, const Field& field) const {
  return evaluate(*this, quantity, field, {});
}

Tensor Units::sample(const Tensor& key, const Field& field, const std::optional<Held>& held,
                     const std::optional<Tensor>& into) const {
  Arguments arguments = {{"key", key}};
  if (kind.thetas() > 1) arguments.push_back({"other", random::fold_in(key, std::int64_t{0})});
  if (held) arguments.insert(arguments.end(), {{"fixed", held->fixed}, {"old", held->old}});
  if (into) arguments.push_back({"y", *into});
  return evaluate(*this, Quantity::Sample, field, arguments, held.has_value(), into.has_value());
}

std::optional<std::int64_t> first_failure(std::string_view steps, std::string_view condition,
                                          const Tensor& x) {
  if (x.size() == 0) return std::nullopt;
  try {
    // A failure makes a subscript leave its axis, which is checked though nothing needs the result.
    run(fmt::format("{}seen := x[b,s,where({}, c, -1)]\nnone[k] := 0 (k in 0:0)", steps, condition),
        {{"x", x}});
    x.device().synchronize();
    return std::nullopt;
  } catch (const Error&) {
    const Tensor holds = run(fmt::format("{}y@ := u8({})", steps, condition), {{"x", x}});
    if (all(holds).item<bool>()) throw;
    return argmin(holds).item<std::int64_t>();
  }
}

bool is_finite(const Tensor& tensor) {
  return !first_failure("", "isfinite(x@)", tensor.reshape({1, tensor.size(), 1}));
}

void require_constant(std::string_view op, const RBM& machine) {
  if (std::ranges::none_of(machine.state_dict(), is_traced, &io::NamedTensor::tensor)) return;
  refuse(
      "{}: it gives a plain number, through which no gradient passes\n"
      "  use log_likelihood, or call it outside the function whose gradient is taken",
      op);
}

void require_key(std::string_view op, const Tensor& key, const Device& device) {
  if (key.dtype() != DType::I64 || key.ndim() != 0) {
    refuse(
        "{}: key is {} of shape {}, but a key is i64 of shape ()\n  make one with random.key(seed)",
        op, to_string(key.dtype()), spelled(key.shape()));
  }
  if (key.device() != Device() && key.device() != device) {
    refuse("{}: key is on {}, but the parameters are on {}\n  move it with key.to(\"cpu\")", op,
           key.device().name(), device.name());
  }
}

void require_at_least(std::string_view op, std::string_view name, std::int64_t value,
                      std::int64_t least) {
  if (value < least) refuse("{}: {} must be at least {}, but is {}", op, name, least, value);
}

void require_size(std::string_view op, std::string_view name, double value) {
  if (value >= 0 && std::isfinite(value)) return;
  refuse("{}: {} must be finite and at least 0, but is {}", op, name, value);
}

}  // namespace ricci::rbm
