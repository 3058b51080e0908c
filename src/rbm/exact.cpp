// What can be computed without chains: the pseudolikelihood, and log Z of a small machine.
#include <algorithm>
#include <cmath>

#include "rbm/pair.hpp"
#include "ricci/elementwise.hpp"
#include "ricci/ops.hpp"
#include "ricci/random.hpp"

namespace ricci::rbm {
namespace {

/// The elements that one round of a long computation holds.
constexpr std::int64_t kRoom = 1 << 22;
constexpr double kMostBits = 26;

std::int64_t states_of_site(const Units& units) {
  return units.kind.has_classes() ? units.classes : 2;
}

double bits_of(const Units& units) {
  return units.kind.is_discrete() ? static_cast<double>(units.sites) *
                                        std::log2(static_cast<double>(states_of_site(units)))
                                  : INFINITY;
}

Tensor wide(const Tensor& x) { return x.to(Device()).astype(DType::F64); }

/// `w` has the axes of `listed` first.
Tensor by_enumeration(const Units& listed, const Units& other, const Tensor& w) {
  std::vector<std::int64_t> places;
  std::int64_t count = 1;
  for (std::int64_t site = 0; site < listed.sites; ++site, count *= states_of_site(listed))
    places.push_back(count);
  const Tensor place = from_vector(places).to(listed.device);
  const std::int64_t round =
      std::max<std::int64_t>(kRoom / std::max(listed.size(), other.size()), 1);
  Tensors parts;
  for (std::int64_t first = 0; first < count; first += round) {
    const Tensor x =
        run("y@ := i8(where((first + b) // place[s] % states == c + on, 1, off)) (b in 0:count, c "
            "in 0:classes)",
            {{"first", first},
             {"place", place},
             {"states", states_of_site(listed)},
             {"on", std::int64_t{listed.kind.has_classes() ? 0 : 1}},
             {"off", std::int64_t{listed.kind.off}},
             {"count", std::min(round, count - first)},
             {"classes", listed.classes}});
    parts.push_back(logsumexp(other.cgf({x, w}) - listed.energy(x)));
  }
  return logsumexp(wide(stack(parts)));
}

/// Integrates out `other`, and then the normal that is left, one unit after another. The table has
/// the precision, and the field in its last row and column.
Tensor of_gaussians(const Units& own, const Units& other, const Tensor& w) {
  constexpr std::int64_t kMostUnits = 4096;
  const std::int64_t n = own.size();
  if (n > kMostUnits)
    refuse("log_partition: both layers have over {} units\n  use ais", kMostUnits);
  const Arguments arguments = {{"w", wide(w)},
                               {"theta", wide(own.parameters[0])},
                               {"gamma", wide(own.parameters[1])},
                               {"pull", wide(other.parameters[0])},
                               {"stiffness", wide(other.parameters[1])}};
  const Tensor precision =
      run("y[i,j] := w[i,0,k,0] * w[j,0,k,0] / abs(stiffness[k,0]) |> (i == j) * "
          "abs(gamma[i,0]) - _",
          arguments);
  const Tensor field =
      run("y[i] := w[i,0,k,0] * pull[k,0] / abs(stiffness[k,0]) |> theta[i,0] + _", arguments);
  Tensor table =
      run("y[i,j] := p[pad(i),pad(j)] + (i == n) * f[pad(j)] + (j == n) * f[pad(i)] "
          "(i in 0:n+1, j in 0:n+1)",
          {{"p", precision}, {"f", field}, {"n", n}});
  Tensors pivots;
  for (std::int64_t unit = 0; unit < n; ++unit) {
    // A copy, so that a gradient does not keep every table.
    const Tensor row = table.index({0}).copy();
    pivots.push_back(row.index({0}));
    table = run("y[i,j] := rest[i,j] - r[i] * (r[j] / pivot)",
                {{"rest", table.index({Slice{.start = 1}, Slice{.start = 1}})},
                 {"r", row.slice(0, {.start = 1})},
                 {"pivot", pivots.back()}});
  }
  const Tensor diagonal = stack(pivots);
  if (!all(diagonal > 0.0).item<bool>())
    refuse("log_partition: w is too large for the gammas, so Z is infinite");
  return sum(wide(other.cgf({other.no_field(1)}))) +
         (sum(log(2 * M_PI / diagonal)) - table.reshape({})) / 2.0;
}

/// For some samples, the sum of the log-probabilities of some sites: of all those in `sites`, or of
/// the one that each sample has `picked`. Index k is a site's state.
Tensor sum_over_sites(const Pair& pair, const Tensor& x, const Tensor& inputs, const Slice& sites,
                      const std::optional<Tensor>& picked = {}) {
  const Units& units = pair.visible;
  const std::string_view site = picked ? "clamp(picked[b])" : "s";
  const std::string_view axis = picked ? "_" : "s";
  const std::string state =
      fmt::format("(where(k == c + on, 1, off) - {}(x[b,{},c]))", to_string(units.dtype), site);
  const Arguments arguments = {{"x", x.slice(1, sites)},
                               {"w", pair.w.slice(0, sites)},
                               {"theta", units.parameters[0].slice(0, sites)},
                               {"inputs", inputs},
                               {"picked", picked.value_or(Tensor())},
                               {"on", std::int64_t{units.kind.has_classes() ? 0 : 1}},
                               {"off", std::int64_t{units.kind.off}},
                               {"states", states_of_site(units)}};
  const Tensor changed =
      run(fmt::format("y[b,{},k,t,d] := {} * w[{},c,t,d] |> _ + inputs[b,t,d] (k in 0:states)",
                      axis, state, site),
          arguments);
  const Tensor gains = run(
      fmt::format("y[b,{},k] := {} * theta[{},c] (k in 0:states)", axis, state, site), arguments);
  const Tensor after = pair.hidden.cgf({changed.reshape({-1, inputs.size(1), inputs.size(2)})})
                           .reshape(gains.shape());
  return run("(logsumexp) z[b,s] := after[b,s,k] - before[b] + gains[b,s,k]\ny[b] := -z[b,s]",
             {{"after", after}, {"before", pair.hidden.cgf({inputs})}, {"gains", gains}});
}

Tensor mean_over_sites(const Pair& pair, const Tensor& x, const Tensor& inputs,
                       std::int64_t at_once) {
  Tensor total = sum_over_sites(pair, x, inputs, {0, at_once});
  for (std::int64_t site = at_once; site < x.size(1); site += at_once)
    total = total + sum_over_sites(pair, x, inputs, {site, site + at_once});
  return total / static_cast<double>(x.size(1));
}

Tensor plain_log_z(const Units& visible, const Units& hidden, const Tensor& w) {
  const Tensor turned = w.permute({2, 3, 0, 1});
  if (visible.kind.name == "gaussian" && hidden.kind.name == "gaussian") {
    return visible.size() <= hidden.size() ? of_gaussians(visible, hidden, w)
                                           : of_gaussians(hidden, visible, turned);
  }
  const double bits = std::min(bits_of(visible), bits_of(hidden));
  if (std::isinf(bits))
    refuse("log_partition: neither layer is discrete, so none can be enumerated\n  use ais");
  if (bits > kMostBits) {
    refuse(
        "log_partition: the machine is too large to enumerate: its smaller layer has 2^{:.0f} "
        "states, and the limit is 2^{}\n  use ais",
        std::ceil(bits), kMostBits);
  }
  return bits == bits_of(visible) ? by_enumeration(visible, hidden, w)
                                  : by_enumeration(hidden, visible, turned);
}

/// In F64 on the host.
Tensor exact_log_z(const Pair& pair) {
  const Tensor log_z = plain_log_z(pair.visible, pair.hidden, pair.w);
  return pair.shifts ? log_z - wide(pair.shifts->energy) : log_z;
}

}  // namespace

Tensor log_pseudolikelihood(const RBM& machine, const Tensor& v, const std::optional<Tensor>& key) {
  constexpr std::string_view op = "log_pseudolikelihood";
  const Pair pair(machine);
  const Units& units = pair.visible;
  if (!units.kind.is_discrete())
    refuse("{}: it needs binary, spin or Potts units, but the visible ones are {}", op,
           units.kind.name);
  const auto [x, leading] = units.take(op, "v", v);
  std::optional<Tensor> picked;
  if (key) {
    require_key(op, *key, units.device);
    picked = random::randint(*key, {x.size(0)}, 0, units.sites, DType::I64, units.device);
  }
  const std::int64_t per_site = states_of_site(units) * pair.hidden.size();
  const std::int64_t sites = key ? 1 : std::clamp<std::int64_t>(kRoom / per_site, 1, units.sites);
  const std::int64_t samples = std::max<std::int64_t>(kRoom / per_site / sites, 1);
  Tensors parts = {zeros({0}, units.dtype, units.device)};
  for (std::int64_t first = 0; first < x.size(0); first += samples) {
    const Slice part = {first, first + samples};
    const Tensor some = x.slice(0, part);
    const Tensor inputs = pair.inputs_of_hidden(some);
    parts.push_back(picked ? sum_over_sites(pair, some, inputs, {}, picked->slice(0, part))
                           : mean_over_sites(pair, some, inputs, sites));
  }
  return concatenate(parts).reshape(leading);
}

double log_partition(const RBM& machine) {
  require_constant("log_partition", machine);
  return exact_log_z(Pair(machine)).item<double>();
}

Tensor log_likelihood(const RBM& machine, const Tensor& v, std::optional<double> log_z) {
  const Pair pair(machine);
  const auto [x, leading] = pair.visible.take("log_likelihood", "v", v);
  const Tensor energy = pair.free_energy(x);
  if (log_z) return (-*log_z - energy).reshape(leading);
  return (-asarray(exact_log_z(pair), energy.dtype(), energy.device()) - energy).reshape(leading);
}

}  // namespace ricci::rbm
