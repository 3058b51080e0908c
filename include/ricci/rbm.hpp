// Restricted Boltzmann machines. A batch has any leading axes, and then those of its layer. It may
// be any view of any type; what lies outside the layer's domain is refused. Results are `f32`, or
// `f64` where the parameters are.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ricci/export.hpp"
#include "ricci/nn/module.hpp"
#include "ricci/optim.hpp"

namespace ricci::rbm {

/// Independent units. Under `inputs`, a state `x` has the weight `exp(sum(inputs * x) -
/// energy(x))`. Inputs are a batch, and default to one of zeros.
class RICCI_API Layer : public nn::Module {
 public:
  /// `kind` is "binary", "spin", "potts", "gaussian", "relu", "drelu", "prelu" or "xrelu". It
  /// copies the parameters, which are in the order of the constructors below.
  Layer(std::string_view kind, const Tensors& parameters);
  /// Over these very tensors, which must be all `f32` or all `f64`. It does not read their values.
  static Layer sharing(std::string_view kind, const Tensors& parameters);
  /// With every gamma 1, and all else 0.
  static Layer neutral(std::string_view kind, const Shape& shape, DType dtype = DType::F32,
                       const Device& device = {});

  const std::string& kind() const { return kind_; }
  Shape shape() const;
  /// Refuses values that the constructor would.
  void check() const;
  /// A Gaussian, dReLU, pReLU or xReLU layer as one of the last three, with the same energy.
  Layer as(std::string_view kind) const;

  // One number for each member of the batch.
  Tensor energy(const Tensor& x) const;
  /// The logarithm of the total weight of all states.
  Tensor cgf(const std::optional<Tensor>& inputs = {}) const;

  // One for each unit.
  Tensor mean(const std::optional<Tensor>& inputs = {}) const;
  Tensor var(const std::optional<Tensor>& inputs = {}) const;
  Tensor mode(const std::optional<Tensor>& inputs = {}) const;
  Tensor sample(const Tensor& key, const std::optional<Tensor>& inputs = {}) const;

 private:
  explicit Layer(std::string_view kind) : kind_(kind) {}

  std::string kind_;
};

/// 0 or 1, with the energy `-theta x`.
struct Binary : Layer {
  explicit Binary(const Tensor& theta) : Layer("binary", {theta}) {}
};

/// -1 or 1, with the energy `-theta x`.
struct Spin : Layer {
  explicit Spin(const Tensor& theta) : Layer("spin", {theta}) {}
};

/// One-hot along the last axis, with the energy `-theta x`.
struct Potts : Layer {
  explicit Potts(const Tensor& theta) : Layer("potts", {theta}) {}
};

/// Any number, with the energy `|gamma| x² / 2 - theta x`.
struct Gaussian : Layer {
  Gaussian(const Tensor& theta, const Tensor& gamma) : Layer("gaussian", {theta, gamma}) {}
};

/// The same from 0 up.
struct ReLU : Layer {
  ReLU(const Tensor& theta, const Tensor& gamma) : Layer("relu", {theta, gamma}) {}
};

/// The same with one pair of parameters above 0, and another below.
struct dReLU : Layer {
  dReLU(const Tensor& theta_p, const Tensor& theta_n, const Tensor& gamma_p, const Tensor& gamma_n)
      : Layer("drelu", {theta_p, theta_n, gamma_p, gamma_n}) {}
};

/// A dReLU whose two sides have `theta ± delta / (1 ± eta)` and `gamma / (1 ± eta)`, with `eta`
/// between -1 and 1.
struct pReLU : Layer {
  pReLU(const Tensor& theta, const Tensor& gamma, const Tensor& delta, const Tensor& eta)
      : Layer("prelu", {theta, gamma, delta, eta}) {}
};

/// A pReLU with `eta = xi / (1 + |xi|)`, so that training cannot take it out of range.
struct xReLU : Layer {
  xReLU(const Tensor& theta, const Tensor& gamma, const Tensor& delta, const Tensor& xi)
      : Layer("xrelu", {theta, gamma, delta, xi}) {}
};

/// `w` couples `(v - offset_v) / scale_v` to `(h - offset_h) / scale_h`. Each has the shape of its
/// layer. A centred machine has both offsets, and a standardised one has all four.
struct Standardization {
  std::optional<Tensor> offset_v = {};
  std::optional<Tensor> offset_h = {};
  std::optional<Tensor> scale_v = {};
  std::optional<Tensor> scale_h = {};
};

struct GibbsOptions {
  std::int64_t steps = 1;
  /// The inverse temperature, which multiplies the whole energy.
  double beta = 1;
  /// Bools that broadcast to the batch. A visible unit at a true keeps its value, and so does a
  /// Potts site with any.
  std::optional<Tensor> fixed = {};
};

/// The energy is that of both layers, less the sum of `v w h`.
class RICCI_API RBM : public nn::Module {
 public:
  /// The axes of `w` are those of `visible` and then those of `hidden`. It is copied, and so are
  /// any offsets and scales. Those that the machine then lacks are 0 and 1.
  RBM(Layer visible, Layer hidden, const Tensor& w, const Standardization& standardization = {});
  /// Over these very tensors, which must have the layers' type. It does not read their values.
  /// Training writes into them, but `to` and loading a checkpoint replace them.
  static RBM sharing(Layer visible, Layer hidden, const Tensor& w,
                     const Standardization& standardization = {});

  const Layer& visible() const { return visible_; }
  const Layer& hidden() const { return hidden_; }
  Tensor w() const { return tensor("w"); }

  Standardization standardization() const;
  /// Refuses values that the constructors would.
  void check() const;

  /// The two batches broadcast.
  Tensor energy(const Tensor& v, const Tensor& h) const;
  /// The part of the energy that `w` gives.
  Tensor interaction_energy(const Tensor& v, const Tensor& h) const;
  /// `v` has the weight `exp(-beta * free_energy)`.
  Tensor free_energy(const Tensor& v, double beta = 1) const;

  /// What one layer gives the other through `w`. These take any numbers, such as means.
  Tensor inputs_h_from_v(const Tensor& v) const;
  Tensor inputs_v_from_h(const Tensor& h) const;

  Tensor mean_h_from_v(const Tensor& v, double beta = 1) const;
  Tensor mean_v_from_h(const Tensor& h, double beta = 1) const;
  Tensor sample_h_from_v(const Tensor& key, const Tensor& v, double beta = 1) const;
  Tensor sample_v_from_h(const Tensor& key, const Tensor& h, double beta = 1) const;
  /// Gibbs sweeps, each to the hidden layer and back.
  Tensor sample_v_from_v(const Tensor& key, const Tensor& v,
                         const GibbsOptions& options = {}) const;
  /// Proposes a Gibbs sweep in each step, and accepts it so that `v` gets the weight
  /// `exp(-beta * free_energy(v))`. Unlike a sweep's `beta`, this one leaves the hidden layer
  /// alone.
  Tensor metropolis(const Tensor& key, const Tensor& v, std::int64_t steps = 1,
                    double beta = 1) const;

  /// The visible means for the hidden means.
  Tensor reconstruct(const Tensor& v, double beta = 1) const;
  /// The mean absolute change of a unit under `sample_v_from_v`.
  Tensor reconstruction_error(const Tensor& key, const Tensor& v,
                              const GibbsOptions& options = {}) const;

 private:
  RBM(Layer visible, Layer hidden);
  void adopt(const Tensor& w, const Standardization& standardization) const;

  Layer visible_;
  Layer hidden_;
};

// Other parameters for the same distribution of `v`. `weights` has a number from 0 up for each
// sample.

/// New machines, whose offsets and scales default to 0 and 1.
RICCI_API RBM center(const RBM& machine, const std::optional<Tensor>& offset_v = {},
                     const std::optional<Tensor>& offset_h = {});
RICCI_API RBM standardize(const RBM& machine, const Standardization& standardization = {});
/// A new machine with neither.
RICCI_API RBM plain(const RBM& machine);

/// Changes those offsets and scales that are given, in place.
RICCI_API void set_standardization(const RBM& machine, const Standardization& standardization);

struct FitOptions {
  std::optional<Tensor> weights = {};
  bool visible = true;
  bool hidden = true;
  /// The share of the way that the hidden layer's go.
  double damping = 1;
  /// Added to the variances. A unit that still has none gets a scale of 1.
  double epsilon_v = 0;
  double epsilon_h = 0;
};

/// Sets the offsets to the units' means under the data, and any scales to their deviations.
RICCI_API void fit_standardization(const RBM& machine, const Tensor& data,
                                   const FitOptions& options = {});

/// Makes the parameters of the plain machine add up to 0 over the classes of each Potts site.
RICCI_API void zerosum(const RBM& machine);
/// Divides the hidden units by `factors`, which are above 0. For discrete ones it does nothing, and
/// gives false.
RICCI_API bool rescale_hidden(const RBM& machine, const Tensor& factors);
/// The same, so that each has weights of norm 1 in the plain machine, unless they are all 0.
RICCI_API bool rescale_weights(const RBM& machine);

// Training.

/// Fits independent units to the data, or without data makes them neutral. By default one made-up
/// sample of each state keeps the parameters finite. With `epsilon`, probabilities are kept that
/// far from 0 and 1 instead, and variances grow by it.
RICCI_API void initialize(const Layer& layer, const std::optional<Tensor>& data = {},
                          const std::optional<Tensor>& weights = {},
                          std::optional<double> epsilon = {});
/// Does that for the visible layer, makes the hidden one neutral, and draws a small `w`. Then it
/// fits any offsets and scales to the data.
RICCI_API void initialize(const RBM& machine, const Tensor& key,
                          const std::optional<Tensor>& data = {},
                          const std::optional<Tensor>& weights = {},
                          std::optional<double> epsilon = {});

/// What a step has left.
struct Report {
  /// How many steps have been taken.
  std::int64_t step = 0;
  /// The mean free energy of the batch less that of the chains, with the penalties.
  Tensor loss;
  Tensor batch;
  Tensor chains;
  /// Those of the batch, where those of all the data have a mean of 1.
  Tensor weights = {};
};

struct TrainOptions {
  /// In all, those before a resumed checkpoint included.
  std::int64_t steps = 1000;
  std::int64_t batch_size = 128;
  /// Gibbs sweeps in a step.
  std::int64_t sweeps = 1;
  /// Otherwise the chains start from each batch.
  bool persistent = true;
  /// How many persistent chains there are. The default is `batch_size`.
  std::optional<std::int64_t> chains = {};
  std::optional<Tensor> weights = {};
  /// The factors of `sum(|w|)`, of `sum(w²) / 2`, and of the sum over the hidden units of
  /// `sum(|w|)² / 2V`, with V visible units.
  double l1 = 0;
  double l2 = 0;
  double l2l1 = 0;
  bool zerosum = true;
  std::function<void(const Report&)> callback = {};
  bool progress = false;
  /// It is written at the start, after each `checkpoint_every` steps and at the end. A file that
  /// exists is refused unless `resume` is set.
  std::optional<std::filesystem::path> checkpoint = {};
  std::int64_t checkpoint_every = 1000;
  bool resume = false;
  /// The factor of `sum(theta²) / 2` over the visible layer.
  double l2_fields = 0;
  /// The penalties are those of the equivalent plain machine, or else of the parameters as they
  /// are.
  bool penalize_plain = true;
  /// After each step, rescales continuous hidden units so that `scale_h` is 1, or in a machine
  /// without scales so that the weights of each have a norm of 1.
  bool rescale = false;
  /// The share of the way that the hidden offsets and scales go towards those of each batch.
  double damping = 0.01;
  /// Added to the variances that give the scales.
  double epsilon_v = 0;
  double epsilon_h = 0;
  bool shuffle = true;
  /// The first states of the persistent chains, in place of `chains` draws of the visible layer.
  std::optional<Tensor> start = {};
};

/// Contrastive divergence. Gives the last chains. If it diverges it throws, and leaves the machine
/// and the checkpoint as they last were when all was finite.
RICCI_API Tensor train(const RBM& machine, const Tensor& key, const Tensor& data,
                       const optim::Optimizer& optimizer, const TrainOptions& options = {});

/// The same one step at a time, for a loop of the caller's own. It has no use for the callback and
/// the progress of the options. Copies share their state.
class RICCI_API Trainer {
 public:
  Trainer(const RBM& machine, const Tensor& key, const Tensor& data,
          const optim::Optimizer& optimizer, const TrainOptions& options = {});

  /// How many it has taken.
  std::int64_t steps() const;
  Tensor chains() const;
  /// Refuses to go beyond the steps of the options.
  Report step() const;

 private:
  class Impl;
  std::shared_ptr<Impl> impl_;
};

/// A checkpoint of the machine alone.
RICCI_API void save(const std::filesystem::path& path, const RBM& machine);
/// The machine in a checkpoint of `save` or `train`.
RICCI_API RBM load(const std::filesystem::path& path, const Device& device = {});

// Evaluation.

/// For each sample, the mean over its sites of the log-probability of one given all the others.
/// The visible layer must be discrete. With a key, one random site of each stands for the mean.
RICCI_API Tensor log_pseudolikelihood(const RBM& machine, const Tensor& v,
                                      const std::optional<Tensor>& key = {});

/// Exact. It needs a discrete layer of 2^26 states at most, or two Gaussian ones.
RICCI_API double log_partition(const RBM& machine);

/// Without `log_z`, it takes `log_partition`.
RICCI_API Tensor log_likelihood(const RBM& machine, const Tensor& v,
                                std::optional<double> log_z = {});

struct AisOptions {
  std::int64_t steps = 10000;
  /// The annealing starts from independent units that fit these, or else from the visible layer.
  std::optional<Tensor> data = {};
  bool progress = false;
  /// Those independent units themselves, in place of `data`.
  std::optional<Layer> start = {};
  /// The inverse temperatures, which rise from 0 to 1, in place of `steps` even ones.
  std::vector<double> betas = {};
  /// Gibbs sweeps at each.
  std::int64_t sweeps = 1;
};

struct Estimate {
  double log_z = 0;
  /// A standard error, from the spread of the chains. It cannot see a mode that all of them missed.
  double error = 0;
};

/// Annealed importance sampling, which tends to fall short of log Z.
RICCI_API Estimate ais(const RBM& machine, const Tensor& key, std::int64_t chains = 256,
                       const AisOptions& options = {});
/// The same backwards from `v`. If those are samples of the machine, it tends to exceed log Z.
RICCI_API Estimate reverse_ais(const RBM& machine, const Tensor& key, const Tensor& v,
                               const AisOptions& options = {});

/// Each chain's own estimate of log Z, in `f64` on the host. The mean of their exponentials is an
/// unbiased estimate of Z.
RICCI_API Tensor ais_by_chain(const RBM& machine, const Tensor& key, std::int64_t chains = 256,
                              const AisOptions& options = {});
/// Here the mean of `exp(-estimate)` is one of 1 / Z.
RICCI_API Tensor reverse_ais_by_chain(const RBM& machine, const Tensor& key, const Tensor& v,
                                      const AisOptions& options = {});

}  // namespace ricci::rbm
