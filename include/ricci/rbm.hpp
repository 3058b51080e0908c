// Restricted Boltzmann machines. A batch has any leading axes, and then those of its layer. It may
// be any view of any type; what lies outside the layer's domain is refused. Results are `f32`, or
// `f64` where the parameters are.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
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
  /// `kind` is "binary", "spin", "potts", "gaussian", "relu" or "drelu". It copies the parameters,
  /// which are in the order of the constructors below.
  Layer(std::string_view kind, const Tensors& parameters);
  /// With every theta 0 and every gamma 1.
  static Layer neutral(std::string_view kind, const Shape& shape, DType dtype = DType::F32,
                       const Device& device = {});

  const std::string& kind() const { return kind_; }
  Shape shape() const;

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
  /// The axes of `w` are those of `visible` and then those of `hidden`. It is copied.
  RBM(Layer visible, Layer hidden, const Tensor& w);

  const Layer& visible() const { return visible_; }
  const Layer& hidden() const { return hidden_; }
  Tensor w() const { return tensor("w"); }

  Tensor energy(const Tensor& v, const Tensor& h) const;
  /// `v` has the weight `exp(-beta * free_energy)`.
  Tensor free_energy(const Tensor& v, double beta = 1) const;

  Tensor mean_h_from_v(const Tensor& v, double beta = 1) const;
  Tensor mean_v_from_h(const Tensor& h, double beta = 1) const;
  Tensor sample_h_from_v(const Tensor& key, const Tensor& v, double beta = 1) const;
  Tensor sample_v_from_h(const Tensor& key, const Tensor& h, double beta = 1) const;
  /// Gibbs sweeps, each to the hidden layer and back.
  Tensor sample_v_from_v(const Tensor& key, const Tensor& v,
                         const GibbsOptions& options = {}) const;

  /// The visible means for the hidden means.
  Tensor reconstruct(const Tensor& v, double beta = 1) const;
  /// The mean absolute change of a unit under `sample_v_from_v`.
  Tensor reconstruction_error(const Tensor& key, const Tensor& v,
                              const GibbsOptions& options = {}) const;

 private:
  Layer visible_;
  Layer hidden_;
};

// Training. `weights` has a number from 0 up for each sample.

/// Fits the visible layer alone to the data, makes the hidden one neutral, and draws a small `w`.
RICCI_API void initialize(const RBM& machine, const Tensor& key, const Tensor& data,
                          const std::optional<Tensor>& weights = {});

/// Makes the parameters add up to 0 over the classes of each Potts site. No probability changes.
RICCI_API void zerosum(const RBM& machine);

/// What a step has left.
struct Report {
  /// How many steps have been taken.
  std::int64_t step = 0;
  /// The mean free energy of the batch less that of the chains, with the penalties.
  Tensor loss;
  Tensor batch;
  Tensor chains;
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
};

/// Contrastive divergence. Gives the last chains. If it diverges it throws, and leaves the machine
/// and the checkpoint as they last were when all was finite.
RICCI_API Tensor train(const RBM& machine, const Tensor& key, const Tensor& data,
                       const optim::Optimizer& optimizer, const TrainOptions& options = {});

/// A checkpoint of the machine alone.
RICCI_API void save(const std::filesystem::path& path, const RBM& machine);
/// The machine in a checkpoint of `save` or `train`.
RICCI_API RBM load(const std::filesystem::path& path, const Device& device = {});

// Evaluation.

/// For each sample, the mean over its sites of the log-probability of one given all the others.
/// The visible layer must be discrete.
RICCI_API Tensor log_pseudolikelihood(const RBM& machine, const Tensor& v);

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

}  // namespace ricci::rbm
