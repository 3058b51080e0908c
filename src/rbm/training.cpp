// Contrastive divergence: down the gradient of the free energy of the data less that of the chains.
#include <algorithm>
#include <cmath>

#include "rbm/files.hpp"
#include "rbm/fitting.hpp"
#include "ricci/elementwise.hpp"
#include "ricci/ops.hpp"
#include "ricci/random.hpp"
#include "ricci/train.hpp"

namespace ricci::rbm {
namespace {

constexpr std::string_view kOp = "train";
/// Looking at the parameters waits for the device, so it is done only so often.
constexpr std::int64_t kCheckEvery = 50;

void check(const RBM& machine, const optim::Optimizer& optimizer, const TrainOptions& options) {
  require_at_least(kOp, "steps", options.steps, 0);
  require_at_least(kOp, "batch_size", options.batch_size, 1);
  require_at_least(kOp, "sweeps", options.sweeps, 1);
  require_at_least(kOp, "chains", options.chains.value_or(1), 1);
  require_at_least(kOp, "checkpoint_every", options.checkpoint_every, 1);
  for (const double factor : {options.l1, options.l2, options.l2l1}) {
    if (!(factor >= 0) || std::isinf(factor))
      refuse("{}: a penalty must be finite and at least 0, but one is {}", kOp, factor);
  }
  const nn::Parameters own = machine.parameters();
  for (const nn::Parameter& parameter : optimizer.parameters()) {
    if (std::ranges::count(own, parameter) == 0)
      refuse("{}: the optimiser has parameters that are not the machine's", kOp);
  }
}

class Training {
 public:
  Training(const RBM& machine, const optim::Optimizer& optimizer, const TrainOptions& options)
      : machine_(machine), optimizer_(optimizer), options_(options), visible_(machine.visible()) {}

  Tensor run(const Tensor& key, const Tensor& data) {
    require_key(kOp, key, visible_.device);
    const Tensor x = take_samples(kOp, visible_, data);
    const Tensor weights = take_weights(kOp, visible_, data, options_.weights);
    start(key);
    const Tensor keys = random::split(*at_.key, 3);
    const ricci::train::Batches batches({x, weights},
                                        {.batch_size = std::min(options_.batch_size, x.size(0)),
                                         .key = keys.index({1}),
                                         .drop_last = true});
    ricci::train::Progress progress(options_.steps, "steps", at_.step);
    while (at_.step < options_.steps) {
      const Tensors batch = batches(at_.step);
      const Tensor loss = step(random::fold_in(keys.index({2}), at_.step++), batch[0], batch[1]);
      const bool saves = at_.step % options_.checkpoint_every == 0 || at_.step == options_.steps;
      if (saves || at_.step % kCheckEvery == 0) keep_if_finite(loss);
      if (saves) save();
      if (options_.callback) options_.callback({at_.step, loss, shaped(batch[0]), shaped(chains_)});
      if (options_.progress && progress.is_due(at_.step))
        progress.show(at_.step, fmt::format("loss {:.3f}", loss.item<double>()));
    }
    return shaped(chains_);
  }

 private:
  Tensor shaped(const Tensor& x) const { return visible_.give(x, {x.size(0)}); }

  nn::Module saved() const {
    return as_saved(machine_, options_.persistent ? std::optional(shaped(chains_)) : std::nullopt);
  }

  void save() const {
    if (options_.checkpoint)
      ricci::train::save_checkpoint(*options_.checkpoint, saved(), optimizer_, at_);
  }

  void start(const Tensor& key) {
    at_.key = key;
    chains_ = visible_.sample(random::split(key, 3).index({0}),
                              {visible_.no_field(options_.chains.value_or(options_.batch_size))});
    std::error_code ignored;
    const bool resumes =
        options_.checkpoint && std::filesystem::exists(*options_.checkpoint, ignored);
    if (resumes && !options_.resume) {
      refuse("{}: {} exists\n  set resume to go on from it, or name another file", kOp,
             options_.checkpoint->string());
    }
    if (resumes) {
      const nn::Module all = saved();
      const ricci::train::Position found =
          ricci::train::load_checkpoint(*options_.checkpoint, all, optimizer_);
      at_ = {found.step, found.key.value_or(key)};
      if (options_.persistent)
        chains_ = visible_.take(kOp, "the checkpoint's chains", all.tensor("chains")).x;
    }
    keep_if_finite(chains_);
    if (!resumes) save();
  }

  Tensor penalty(const Tensor& w) const {
    return rbm::run(
        "norm[t,d] := abs(w[s,c,t,d])\nsquares[t,d] := abs2(w[s,c,t,d])\n"
        "y := (l1 * norm[t,d] + l2 / 2 * squares[t,d] + l2l1 / 2 * abs2(norm[t,d]))",
        {{"w", w},
         {"l1", options_.l1},
         {"l2", options_.l2},
         {"l2l1", options_.l2l1 / static_cast<double>(visible_.size())}});
  }

  Tensor step(const Tensor& key, const Tensor& x, const Tensor& weights) {
    chains_ = Pair(machine_).sweep(key, options_.persistent ? chains_ : x, options_.sweeps);
    Tensor loss = optimizer_.minimize([&] {
      const Pair pair(machine_);
      const Tensor negative = pair.free_energy(chains_);
      // A chain that starts from a sample has that sample's weight.
      const Tensor gap = mean(pair.free_energy(x) * weights) -
                         mean(options_.persistent ? negative : negative * weights);
      return options_.l1 + options_.l2 + options_.l2l1 > 0 ? gap + penalty(pair.w) : gap;
    });
    if (options_.zerosum) zerosum(machine_);
    return loss;
  }

  void keep_if_finite(const Tensor& loss) {
    std::vector<io::NamedTensor> now = machine_.state_dict();
    if (is_finite(loss) && is_finite(chains_) &&
        std::ranges::all_of(now, is_finite, &io::NamedTensor::tensor)) {
      for (io::NamedTensor& each : now) each.tensor = each.tensor.copy();
      good_ = std::move(now);
      good_step_ = at_.step;
      return;
    }
    if (good_.empty()) refuse("{}: the machine is not finite to begin with", kOp);
    machine_.load_state_dict(good_);
    refuse(
        "{}: it diverged after step {}, so the machine is as it was then{}\n"
        "  go on with a new optimiser and a lower learning rate, or a penalty",
        kOp, good_step_, options_.checkpoint ? ", and the last checkpoint is kept" : "");
  }

  const RBM& machine_;
  const optim::Optimizer& optimizer_;
  const TrainOptions& options_;
  /// For its shape.
  Units visible_;
  ricci::train::Position at_;
  Tensor chains_;
  std::vector<io::NamedTensor> good_;
  std::int64_t good_step_ = 0;
};

}  // namespace

Tensor train(const RBM& machine, const Tensor& key, const Tensor& data,
             const optim::Optimizer& optimizer, const TrainOptions& options) {
  check(machine, optimizer, options);
  return Training(machine, optimizer, options).run(key, data);
}

}  // namespace ricci::rbm
