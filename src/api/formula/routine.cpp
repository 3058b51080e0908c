#include "api/formula/routine.hpp"

#include <fmt/format.h>

#include <fmt/ranges.h>
#include <set>
#include <utility>

#include "ir/rewrite/reverse_axes.hpp"
#include "ir/rewrite/walk.hpp"
#include "runtime/execute/planning.hpp"

namespace ricci {

ir::Program as_it_runs(const ir::Program& program) {
  return program.is_column_major ? with_new_axes_reversed(program) : program;
}

Routine::Routine(ir::Program program, runtime::Label label)
    : program_(std::move(program)), label_(std::move(label)) {
  for (ir::TensorInfo& tensor : program_.tensors) {
    if (!program_.is_column_major || tensor.argument >= 0) continue;
    const Dims& shape = tensor.layout.shape;
    const Dims strides = dense_layout({shape.rbegin(), shape.rend()}).strides;
    tensor.layout.strides = {strides.rbegin(), strides.rend()};
  }
  std::set<int> written;
  for (const ir::Statement& statement : program_.statements) {
    const int target = statement.target.tensor;
    if (program_.tensors[target].argument >= 0) written.insert(target);
  }
  written_.assign(written.begin(), written.end());
}

const runtime::Executable& Routine::executable(backend::Device& device) const {
  const runtime::Executable* known = executable_.load(std::memory_order_acquire);
  if (known != nullptr) return *known;
  const runtime::Call only = {label_};
  auto made = std::make_unique<const runtime::Executable>(as_it_runs(program_), device,
                                                          std::span(&only, 1));
  return executable_.compare_exchange_strong(known, made.get()) ? *made.release() : *known;
}

std::shared_ptr<const Derivative> Routine::derivative(const diff::Request& request) const {
  const std::string key =
      fmt::format("{};{};{}", fmt::join(request.inputs, ","), fmt::join(request.outputs, ","),
                  fmt::join(request.unseeded, ","));
  return derivatives_.get(key, [&] {
    diff::Gradient gradient = diff::differentiate(program_, request);
    gradient.program.is_column_major = program_.is_column_major;
    runtime::Label label = {"the gradient of " + label_.brief, label_.hash};
    return std::make_shared<const Derivative>(std::move(gradient), std::move(label));
  });
}

Derivative::Derivative(diff::Gradient gradient, runtime::Label label)
    : gradient_(std::move(gradient)), label_(std::move(label)) {
  const ir::Program& program = gradient_.program;
  std::set<int> used(program.results.begin(), program.results.end());
  for (const ir::Statement& statement : program.statements) {
    for (const ir::ExprPtr& read : reads_of(statement)) used.insert(read->access.tensor);
  }
  for (const int tensor : used) {
    if (program.tensors[tensor].argument >= 0) needed_.push_back(tensor);
  }
}

std::shared_ptr<const Routine> Derivative::routine_for(std::span<const Argument> arguments) const {
  const auto strides_of = [&](int tensor) -> const Shape& {
    return std::get<Tensor>(arguments[gradient_.program.tensors[tensor].argument].value).strides();
  };
  std::string key = runtime::allows_tf32() ? "t" : "";
  for (const int tensor : needed_) {
    const std::span<const std::byte> bytes = std::as_bytes(std::span(strides_of(tensor)));
    key.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  }
  return routines_.get(key, [&] {
    ir::Program program = gradient_.program;
    for (const int tensor : needed_) program.tensors[tensor].layout.strides = strides_of(tensor);
    return std::make_shared<const Routine>(std::move(program), label_);
  });
}

}  // namespace ricci
