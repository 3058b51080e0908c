// Contrastive divergence: down the gradient of the free energy of the data less that of the chains.
#include <algorithm>
#include <cmath>
#include <utility>

#include "rbm/files.hpp"
#include "rbm/fitting.hpp"
#include "rbm/side.hpp"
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
  for (const double factor : {options.l1, options.l2, options.l2l1, options.l2_fields}) {
    if (!(factor >= 0) || std::isinf(factor))
      refuse("{}: a penalty must be finite and at least 0, but one is {}", kOp, factor);
  }
  check_following(kOp, options.damping, options.epsilon_v, options.epsilon_h);
  if (options.start && (options.chains || !options.persistent))
    refuse("{}: start gives the persistent chains, so it goes without chains or persistent", kOp);
  const nn::Parameters own = machine.parameters();
  for (const nn::Parameter& parameter : optimizer.parameters()) {
    if (std::ranges::count(own, parameter) == 0)
      refuse("{}: the optimiser has parameters that are not the machine's", kOp);
  }
}

}  // namespace

class Trainer::Impl {
 public:
  Impl(RBM machine, const Tensor& key, const Tensor& data, optim::Optimizer optimizer,
       TrainOptions options);

  std::int64_t steps_taken() const { return at_.step; }
  Tensor chains() const { return shaped(chains_); }
  Report step();

 private:
  Tensor shaped(const Tensor& x) const { return visible_.give(x, {x.size(0)}); }
  nn::Module saved() const;
  void save() const;
  /// Gives whether there is a checkpoint to go on from.
  bool resume();
  void prepare(const Tensor& x, const Tensor& weights) const;
  Tensor penalty(const Pair& pair) const;
  Tensor descend(const Tensor& key, const Tensor& x, const Tensor& weights);
  void keep_if_sound(const Tensor& loss);

  RBM machine_;
  optim::Optimizer optimizer_;
  TrainOptions options_;
  /// For its shape.
  Units visible_;
  ricci::train::Position at_;
  std::optional<ricci::train::Batches> batches_;
  Tensor key_of_sweeps_;
  Tensor chains_;
  std::vector<io::NamedTensor> good_;
  std::int64_t good_step_ = 0;
};

Trainer::Impl::Impl(RBM machine, const Tensor& key, const Tensor& data, optim::Optimizer optimizer,
                    TrainOptions options)
    : machine_(std::move(machine)),
      optimizer_(std::move(optimizer)),
      options_(std::move(options)),
      visible_(machine_.visible()),
      at_{0, key} {
  check(machine_, optimizer_, options_);
  require_key(kOp, key, visible_.device);
  const Tensor x = take_samples(kOp, visible_, data);
  const Tensor weights = take_weights(kOp, visible_, data, options_.weights);
  if (options_.start) {
    chains_ = visible_.take(kOp, "start", *options_.start).x.astype(visible_.dtype).copy();
    require_at_least(kOp, "the number of chains", chains_.size(0), 1);
  } else {
    chains_ = visible_.sample(random::split(key, 3).index({0}),
                              {visible_.no_field(options_.chains.value_or(options_.batch_size))});
  }
  const bool resumes = resume();
  keep_if_sound(chains_);
  if (!resumes) {
    prepare(x, weights);
    save();
  }
  const Tensor keys = random::split(at_.key.value_or(key), 3);
  key_of_sweeps_ = keys.index({2});
  batches_.emplace(Tensors{x, weights},
                   ricci::train::BatchOptions{
                       .batch_size = std::min(options_.batch_size, x.size(0)),
                       .key = options_.shuffle ? std::optional(keys.index({1})) : std::nullopt,
                       .drop_last = true});
}

Report Trainer::Impl::step() {
  if (!batches_ || at_.step >= options_.steps)
    refuse("{}: all {} steps have been taken", kOp, options_.steps);
  const Tensors batch = (*batches_)(at_.step);
  const Tensor loss = descend(random::fold_in(key_of_sweeps_, at_.step++), batch[0], batch[1]);
  const bool saves = at_.step % options_.checkpoint_every == 0 || at_.step == options_.steps;
  if (saves || at_.step % kCheckEvery == 0) keep_if_sound(loss);
  if (saves) save();
  return {at_.step, loss, shaped(batch[0]), chains(), batch[1]};
}

nn::Module Trainer::Impl::saved() const {
  return as_saved(machine_, options_.persistent ? std::optional(chains()) : std::nullopt);
}

void Trainer::Impl::save() const {
  if (options_.checkpoint)
    ricci::train::save_checkpoint(*options_.checkpoint, saved(), optimizer_, at_);
}

bool Trainer::Impl::resume() {
  std::error_code ignored;
  if (!options_.checkpoint || !std::filesystem::exists(*options_.checkpoint, ignored)) return false;
  if (!options_.resume) {
    refuse("{}: {} exists\n  set resume to go on from it, or name another file", kOp,
           options_.checkpoint->string());
  }
  const nn::Module all = saved();
  const ricci::train::Position found =
      ricci::train::load_checkpoint(*options_.checkpoint, all, optimizer_);
  at_ = {found.step, found.key ? found.key : at_.key};
  if (options_.persistent)
    chains_ = visible_.take(kOp, "the checkpoint's chains", all.tensor("chains")).x;
  return true;
}

void Trainer::Impl::prepare(const Tensor& x, const Tensor& weights) const {
  if (machine_.standardization().offset_v) {
    follow_visible(machine_, x, weights, options_.epsilon_v);
    if (options_.damping > 0) follow_hidden(machine_, x, weights, 1, options_.epsilon_h);
  }
  if (options_.rescale) normalize_hidden(machine_);
}

Tensor Trainer::Impl::penalty(const Pair& pair) const {
  const bool is_plain = options_.penalize_plain;
  Tensor total =
      run("norm[t,d] := abs(w[s,c,t,d])\nsquares[t,d] := abs2(w[s,c,t,d])\n"
          "y := (l1 * norm[t,d] + l2 / 2 * squares[t,d] + l2l1 / 2 * abs2(norm[t,d]))",
          {{"w", is_plain ? pair.w : machine_.w().reshape(pair.w.shape())},
           {"l1", options_.l1},
           {"l2", options_.l2},
           {"l2l1", options_.l2l1 / static_cast<double>(visible_.size())}});
  const Tensors own = parameters_of(machine_.visible());
  for (std::size_t n = 0; options_.l2_fields > 0 && n < own.size(); ++n) {
    if (visible_.kind.parameters[n].role != Role::Theta) continue;
    const Tensor theta = is_plain && pair.shifts ? own[n] + pair.shifts->visible : own[n];
    total = total + sum(abs2(theta)) * (options_.l2_fields / 2);
  }
  return total;
}

Tensor Trainer::Impl::descend(const Tensor& key, const Tensor& x, const Tensor& weights) {
  chains_ = Pair(machine_).sweep(key, options_.persistent ? chains_ : x, options_.sweeps);
  Tensor loss = optimizer_.minimize([&] {
    const Pair pair(machine_);
    const Tensor negative = pair.free_energy(chains_);
    // A chain that starts from a sample has that sample's weight.
    const Tensor gap = mean(pair.free_energy(x) * weights) -
                       mean(options_.persistent ? negative : negative * weights);
    const bool is_free = options_.l1 + options_.l2 + options_.l2l1 + options_.l2_fields == 0;
    return is_free ? gap : gap + penalty(pair);
  });
  if (machine_.standardization().offset_h && options_.damping > 0)
    follow_hidden(machine_, x, weights, options_.damping, options_.epsilon_h);
  if (options_.zerosum) zerosum(machine_);
  if (options_.rescale) normalize_hidden(machine_);
  return loss;
}

void Trainer::Impl::keep_if_sound(const Tensor& loss) {
  std::vector<io::NamedTensor> now = machine_.state_dict();
  const std::optional<std::string> flaw = flaw_of(machine_);
  if (!flaw && is_finite(loss) && is_finite(chains_)) {
    for (io::NamedTensor& each : now) each.tensor = each.tensor.copy();
    good_ = std::move(now);
    good_step_ = at_.step;
    return;
  }
  if (good_.empty())
    refuse("{}: the machine is not finite to begin with{}", kOp, flaw ? "\n  " + *flaw : "");
  // In place, since the caller may own the memory.
  for (const auto& [name, tensor] : good_) machine_.tensor(name).copy_from(tensor);
  const bool has_eta = machine_.visible().kind() == "prelu" || machine_.hidden().kind() == "prelu";
  refuse(
      "{}: it diverged after step {}, so the machine is as it was then{}\n"
      "  go on with a new optimiser and a lower learning rate, or a penalty{}",
      kOp, good_step_, options_.checkpoint ? ", and the last checkpoint is kept" : "",
      has_eta ? "\n  a pReLU's eta may have reached -1 or 1, which an xReLU avoids" : "");
}

Trainer::Trainer(const RBM& machine, const Tensor& key, const Tensor& data,
                 const optim::Optimizer& optimizer, const TrainOptions& options)
    : impl_(std::make_shared<Impl>(machine, key, data, optimizer, options)) {}

std::int64_t Trainer::steps() const { return impl_->steps_taken(); }

Tensor Trainer::chains() const { return impl_->chains(); }

Report Trainer::step() const { return impl_->step(); }

Tensor train(const RBM& machine, const Tensor& key, const Tensor& data,
             const optim::Optimizer& optimizer, const TrainOptions& options) {
  const Trainer trainer(machine, key, data, optimizer, options);
  ricci::train::Progress progress(options.steps, "steps", trainer.steps());
  while (trainer.steps() < options.steps) {
    const Report report = trainer.step();
    if (options.callback) options.callback(report);
    if (options.progress && progress.is_due(report.step))
      progress.show(report.step, fmt::format("loss {:.3f}", report.loss.item<double>()));
  }
  return trainer.chains();
}

}  // namespace ricci::rbm
