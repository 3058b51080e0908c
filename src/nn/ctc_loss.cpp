// An alignment walks through the target with a blank before, between and after its labels. In each
// step it stays at its place u, or moves on by one, or by two where that skips a blank between two
// different labels. `reach` is the log-probability of all the walks that are at u after step t.

#include "core/check.hpp"
#include "nn/arguments.hpp"
#include "nn/reduction.hpp"
#include "ops/built_formula.hpp"
#include "ricci/nn/losses.hpp"
#include "ricci/scans.hpp"

namespace ricci::nn::functional {
namespace {

constexpr std::string_view kOp = "ctc_loss";

constexpr std::string_view kLabels = R"(
  label[n,u] := where(u % 2 == 1 && u < 2 * lengths[n], targets[n,pad(u // 2)], blank)
  |> i64(_) (u in 0:2 * size(targets, 1) + 1))";

constexpr std::string_view kLosses = R"(
  moves[n,u] := label[n,u] != label[n,clamp(u-2)] && u >= 2 ? 3 : 2
  emits[t,n,u] := {wide}(log_probs[t,n,clamp(label[n,u])])
  (logsumexp) reach[t,n,u] := t == 0 && u == k ? 0 : reach[pad(t-1),n,pad(u-k)] if k < moves[n,u]
  |> _ + emits[t,n,u] (k in 0:3) pad=-inf
  (logsumexp) each[n] := reach[pad(steps[n]-1),n,pad(2 * lengths[n]-k)]
  |> where((steps[n] == 0 && lengths[n] == 0) || (forgives && _ == -inf), 0, -_) (k in 0:2) pad=-inf
  {ending} |> {type}(_))";

/// Gives each target a row.
Tensor in_rows(const Tensor& targets, const Tensor& lengths) {
  const Tensor ends = cumsum(lengths, 0);
  require_among(kOp, {"the running sum of target_lengths", ends},
                {targets.size() + 1, "places where a target can end"});
  return BuiltFormula(kOp, R"(
    (max) longest := lengths[n] |> clip(_, 0, size(targets, 0))
    rows[n,s] := targets[pad(ends[n] - lengths[n] + s)] (s in 0:longest))")(
      {{"targets", targets}, {"lengths", lengths}, {"ends", ends}});
}

std::string_view ending_for(Reduction reduction) {
  if (reduction == Reduction::None) return "loss[n] := each[n]";
  return reduction == Reduction::Sum ? "loss := each[n]"
                                     : "(mean) loss := each[n] / max(lengths[n], 1)";
}

Tensor of_batch(const Tensor& log_probs, const Tensor& targets, const Tensor& steps,
                const Tensor& lengths, const CtcLossOptions& options) {
  const Reduction reduction = parse_reduction(kOp, options.reduction);
  const std::int64_t classes = log_probs.size(2);
  if (options.blank < 0 || options.blank >= classes)
    fail("{}: blank is {}, but there are {} classes, counted from 0", kOp, options.blank, classes);
  require_rank(kOp, {"targets", targets}, 1, 2, "(batch, longest), or the targets end to end");
  if (targets.ndim() == 2)
    require_same_size(kOp, {"log_probs", log_probs, 1}, {"targets", targets, 0});
  require_shape(kOp, {"input_lengths", steps}, {log_probs.size(1)}, "one for each sequence");
  require_shape(kOp, {"target_lengths", lengths}, {log_probs.size(1)}, "one for each sequence");
  require_among(kOp, {"input_lengths", steps},
                {log_probs.size(0) + 1, "lengths that fit log_probs"});
  require_among(kOp, {"target_lengths", lengths},
                {targets.size(-1) + 1, "lengths that fit targets"});

  const Tensor rows = targets.ndim() == 2 ? targets : in_rows(targets, lengths);
  const Tensor label = BuiltFormula(kOp, std::string(kLabels))(
      {{"targets", rows}, {"lengths", lengths}, {"blank", options.blank}});
  const Tensor used = label.slice(1, {.start = 1, .step = 2});
  require_among(kOp, {"targets", used}, {classes, "classes"});
  const std::string text = fmt::format(
      fmt::runtime(kLosses), fmt::arg("wide", to_string(working_type(log_probs.dtype()))),
      fmt::arg("ending", ending_for(reduction)), fmt::arg("type", to_string(log_probs.dtype())));
  return BuiltFormula(kOp, text)({{"log_probs", log_probs},
                                  {"label", label},
                                  {"steps", steps},
                                  {"lengths", lengths},
                                  {"forgives", options.zero_infinity}});
}

}  // namespace

Tensor ctc_loss(const Tensor& log_probs, const Tensor& targets, const Tensor& input_lengths,
                const Tensor& target_lengths, const CtcLossOptions& options) {
  require_same_device(kOp, {{"log_probs", log_probs},
                            {"targets", targets},
                            {"input_lengths", input_lengths},
                            {"target_lengths", target_lengths}});
  require_float(kOp, {{"log_probs", log_probs}});
  require_rank(kOp, {"log_probs", log_probs}, 2, 3, "(steps, batch, classes) or (steps, classes)");
  require_integer(kOp, {"targets", targets});
  require_integer(kOp, {"input_lengths", input_lengths});
  require_integer(kOp, {"target_lengths", target_lengths});
  if (log_probs.ndim() == 3)
    return of_batch(log_probs, targets, input_lengths, target_lengths, options);
  const auto as_vector = [](const Tensor& lengths) { return lengths.reshape({lengths.size()}); };
  return of_batch(log_probs.unsqueeze(1), targets.ndim() == 1 ? targets.unsqueeze(0) : targets,
                  as_vector(input_lengths), as_vector(target_lengths), options)
      .reshape({});
}

}  // namespace ricci::nn::functional
