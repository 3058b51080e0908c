#include "linalg/host.hpp"

#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>

#include "api/grad/custom.hpp"
#include "api/grad/recomputation.hpp"
#include "api/grad/trace.hpp"
#include "api/jit/recorder.hpp"
#include "api/transfer.hpp"
#include "api/vmap/hidden_axes.hpp"
#include "backend/cpu/threads.hpp"
#include "core/check.hpp"
#include "ops/checks.hpp"
#include "ops/floats.hpp"
#include "ricci/ops.hpp"

namespace ricci::linalg {
namespace {

capture::Form form_of(const Job::Result& result, const Tensor& input) {
  Shape shape = batch_of(input);
  shape.insert(shape.end(), result.shape.begin(), result.shape.end());
  const std::array types = {input.dtype(), input.dtype(), real_type(input.dtype()), DType::I64};
  return {types.at(result.kind), shape, input.device()};
}

class Batch {
 public:
  Batch(bool (*kernel)(Matrices), std::int64_t count) : kernel_(kernel), count_(count) {}

  /// Room in 64 bits for matrices, or for what has only `rank` axes besides the batch.
  Tensor add(Shape shape, DType dtype, std::size_t rank) {
    const std::int64_t rows = rank == 0 ? 1 : shape[shape.size() - rank];
    const std::int64_t columns = rank == 2 ? shape.back() : 1;
    if (rank == 2) std::ranges::copy(std::array{columns, stride_for(rows)}, shape.end() - 2);
    const Tensor room = empty(shape, is_complex(dtype) ? DType::C128 : DType::F64);
    firsts_.push_back({host_address(room), rows, columns});
    steps_.push_back(room.size() / count_ * size_of(room.dtype()));
    return rank == 2 ? first_columns(room, rows).transpose(-2, -1) : room;
  }

  /// Gives the first matrix that fails, or else the count.
  std::int64_t run() {
    constexpr std::int64_t kBytesForThreads = 1 << 14;
    failed_ = count_;
    const int workers = count_ * steps_[0] < kBytesForThreads ? 1 : backend::cpu::thread_count();
    backend::cpu::run_tasks(count_, workers, run_some, this);
    if (error_) std::rethrow_exception(error_);
    return failed_;
  }

 private:
  static void run_some(const void* context, std::int64_t begin, std::int64_t end, int) noexcept {
    const auto& self = *static_cast<const Batch*>(context);
    try {
      std::vector<Matrix> matrices = self.firsts_;
      for (std::int64_t n = begin; n < end; ++n) {
        for (std::size_t each = 0; each < matrices.size(); ++each)
          matrices[each].data =
              static_cast<std::byte*>(self.firsts_[each].data) + n * self.steps_[each];
        if (self.kernel_(matrices)) continue;
        std::int64_t known = self.failed_;
        while (n < known && !self.failed_.compare_exchange_weak(known, n)) {
        }
      }
    } catch (...) {
      std::call_once(self.first_error_, [&] { self.error_ = std::current_exception(); });
    }
  }

  bool (*kernel_)(Matrices);
  std::int64_t count_;
  std::vector<Matrix> firsts_;
  std::vector<std::int64_t> steps_;
  mutable std::atomic<std::int64_t> failed_ = 0;
  mutable std::once_flag first_error_;
  mutable std::exception_ptr error_;
};

Tensors results_for_empty(const Job& job, const Tensor& input) {
  Tensors results;
  for (const Job::Result& result : job.results) {
    const auto [dtype, shape, device, is_number] = form_of(result, input);
    const Tensor& made = results.emplace_back(zeros(shape, dtype, device));
    if (result.is_one_if_empty) (result.shape.empty() ? made : made.diagonal(0, -2, -1)).fill(true);
    if (result.kind == Job::Result::Position) made.copy_from(arange(shape.back(), dtype, device));
  }
  return results;
}

Tensors compute(const Job& job, const Tensors& inputs) {
  const tape::Recomputation::Pause own_business;
  const Tensor& first = inputs.front();
  if (inputs.back().size() == 0) return results_for_empty(job, first);
  const std::int64_t count = first.size() / first.size(-2) / first.size(-1);
  Batch batch(job.kernels.at(is_complex(first.dtype()) ? 1 : 0), count);
  Tensors wide;
  for (const Tensor& input : inputs) {
    wide.push_back(batch.add(input.shape(), input.dtype(), 2));
    wide.back().copy_from(input.to(Device()));
  }
  Tensors results;
  for (const Job::Result& result : job.results) {
    const capture::Form form = form_of(result, first);
    results.push_back(result.kind == Job::Result::InPlace
                          ? wide.back()
                          : batch.add(form.shape, form.dtype, result.shape.size()));
  }
  if (const std::int64_t failed = batch.run(); failed < count) {
    fail("{}: {}{}", job.op, count > 1 ? fmt::format("at position {} of the batch, ", failed) : "",
         job.failure);
  }
  for (std::size_t n = 0; n < results.size(); ++n) {
    const Tensor narrow = empty(results[n].shape(), form_of(job.results[n], first).dtype);
    narrow.copy_from(narrow.dtype() == DType::I64 ? results[n].astype(DType::I64) : results[n]);
    results[n] = narrow.to(first.device());
  }
  return results;
}

Tensors compute_or_note(const Job& job, Tensors inputs) {
  std::vector<Argument> arguments;
  for (Tensor& input : inputs) arguments.push_back({"", input = tape::detached(input)});
  if (const std::optional<runtime::Examples> examples = hidden::innermost(arguments)) {
    for (Tensor& input : inputs) input = hidden::reveal(input, *examples);
    Tensors results = compute_or_note(job, inputs);
    for (Tensor& result : results) result = hidden::hide(result, *examples);
    return results;
  }
  capture::Recorder* const recorder = capture::Recorder::current();
  if (recorder == nullptr) return compute(job, inputs);
  std::vector<capture::Form> forms;
  for (const Job::Result& result : job.results) forms.push_back(form_of(result, inputs.front()));
  const auto again = [job](std::span<const Operand> given) {
    Tensors tensors;
    for (const Operand& each : given) tensors.push_back(std::get<Tensor>(each));
    tensors = compute(job, tensors);
    return std::vector<Operand>(tensors.begin(), tensors.end());
  };
  return recorder->add({.run = again, .is_ordered = true}, inputs, forms);
}

}  // namespace

Tensors run(const Job& job, const Tensors& inputs, const Pullback& pullback) {
  const auto forward = [&](const Tensors& given) {
    OutputsAndResiduals both = {run(job, given, pullback), given};
    both.residuals.insert(both.residuals.end(), both.outputs.begin(), both.outputs.end());
    return both;
  };
  const auto rule = [pullback, count = std::ssize(inputs)](const Tensors& kept,
                                                           const Tensors& cotangents) {
    return pullback({kept.begin(), kept.begin() + count}, {kept.begin() + count, kept.end()},
                    cotangents);
  };
  return tape::call_with_rule([&](const Tensors& given) { return compute_or_note(job, given); },
                              forward, rule, inputs);
}

Tensor as_matrices(std::string_view op, const Tensor& a) {
  require_rank(op, {"the matrix", a}, 2, kMaxRank, "(..., rows, columns)");
  return a.astype(ops::inexact_type(a.dtype()));
}

Tensor as_squares(std::string_view op, const Tensor& a) {
  if (a.ndim() < 2 || a.size(-2) == a.size(-1)) return as_matrices(op, a);
  fail("{}: the matrix must be square, but its shape is {}", op, format_dims(a.shape()));
}

Tensor conjugate(const Tensor& a) { return is_complex(a.dtype()) ? conj(a) : a; }

}  // namespace ricci::linalg
