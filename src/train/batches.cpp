#include <algorithm>
#include <mutex>
#include <utility>

#include "api/keys.hpp"
#include "api/op_formula.hpp"
#include "core/check.hpp"
#include "core/layout.hpp"
#include "ops/checks.hpp"
#include "ricci/random.hpp"
#include "ricci/train.hpp"

namespace ricci::train {
namespace {

constexpr std::string_view kOp = "Batches";

}  // namespace

struct Batches::State {
  Tensors data;
  BatchOptions options;
  std::int64_t count = 0;

  /// The order of the last epoch that was asked for.
  std::mutex mutex = {};
  std::int64_t epoch = -1;
  Tensor order = {};

  Tensor order_of(std::int64_t wanted) {
    const std::scoped_lock lock(mutex);
    if (epoch != wanted) {
      order = random::permutation(random::fold_in(*options.key, wanted), data[0].size(0), 0, false,
                                  data[0].device());
      epoch = wanted;
    }
    return order;
  }
};

Batches::Batches(Tensors data, const BatchOptions& options) {
  const auto& [batch_size, key, drop_last, rank, ranks] = options;
  if (data.empty()) fail("{}: there is no tensor to cut", kOp);
  for (std::size_t n = 0; n < data.size(); ++n) {
    const std::string name = fmt::format("tensor {}", n);
    require_rank(kOp, {name, data[n]}, 1, kMaxRank, "(samples, ...)");
    require_same_device(kOp, {{"tensor 0", data[0]}, {name, data[n]}});
    require_same_size(kOp, {"tensor 0", data[0], 0}, {name, data[n], 0});
  }
  require_at_least(kOp, "batch_size", batch_size, 1);
  if (rank < 0 || rank >= ranks) fail("{}: there is no rank {} among {}", kOp, rank, ranks);
  if (key) require_key(kOp, *key);
  const std::int64_t samples = data[0].size(0);
  const bool keeps_rest = !drop_last && ranks == 1 && samples % batch_size != 0;
  const std::int64_t count = samples / ranks / batch_size + (keeps_rest ? 1 : 0);
  if (count == 0) {
    fail("{}: {} samples do not fill one batch of {}{}", kOp, samples, batch_size,
         ranks > 1 ? fmt::format(" for each of {} ranks", ranks) : "");
  }
  state_.reset(new State{std::move(data), options, count});
}

std::int64_t Batches::size() const { return state_->count; }

Tensors Batches::operator()(std::int64_t step) const {
  // The order holds only samples that exist, and `clamp` spares the wait for a check.
  static constinit OpFormula take(kOp, "batch[n, ...] := data[clamp(picks[n]), ...]");
  require_at_least(kOp, "step", step, 0);
  const auto& [batch_size, key, drop_last, rank, ranks] = state_->options;
  const std::int64_t first = (step % size() * ranks + rank) * batch_size;
  const Slice part = {first, first + std::min(batch_size, state_->data[0].size(0) - first)};
  const Tensor picks = key ? state_->order_of(step / size()).slice(0, part) : Tensor();
  Tensors batch;
  for (const Tensor& data : state_->data) {
    batch.push_back(key ? take({{"data", data}, {"picks", picks}}) : data.slice(0, part).copy());
  }
  return batch;
}

}  // namespace ricci::train
