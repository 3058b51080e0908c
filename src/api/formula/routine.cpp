#include "api/formula/routine.hpp"

#include <fmt/format.h>

#include <fmt/ranges.h>
#include <set>
#include <utility>

#include "api/formula/call.hpp"
#include "api/tensor_impl.hpp"
#include "ir/rewrite/reverse_axes.hpp"
#include "ir/rewrite/walk.hpp"
#include "runtime/execute/planning.hpp"

namespace ricci {

ir::Program as_it_runs(const ir::Program& program) {
  return program.is_column_major ? with_new_axes_reversed(program) : program;
}

Routine::Routine(ir::Program program, backend::Device& device, runtime::Label label)
    : program_(std::move(program)),
      executable_(as_it_runs(program_), device, label),
      label_(std::move(label)) {
  for (std::size_t n = 0; program_.is_column_major && n < program_.tensors.size(); ++n) {
    if (program_.tensors[n].argument >= 0) continue;
    const Dims& strides = executable_.tensors()[n].layout.strides;
    program_.tensors[n].layout.strides = {strides.rbegin(), strides.rend()};
  }
  std::set<int> written;
  for (const ir::Statement& statement : program_.statements) {
    const int target = statement.target.tensor;
    if (program_.tensors[target].argument >= 0) written.insert(target);
  }
  written_.assign(written.begin(), written.end());
}

std::vector<Tensor> Routine::run(std::span<const Argument> arguments) const {
  std::vector<backend::Address> addresses;
  std::vector<double> scalars;
  collect_operands(executable_, arguments, addresses, scalars);
  runtime::Executable::Frame frame;
  executable_.run(device_of(arguments, {}), addresses, scalars, frame);
  std::vector<Tensor> results;
  for (const int tensor : program_.results) results.push_back(result(tensor, arguments, frame));
  return results;
}

Tensor Routine::result(int tensor, std::span<const Argument> arguments,
                       const runtime::Executable::Frame& frame) const {
  const ir::TensorInfo& info = program_.tensors[tensor];
  if (info.argument >= 0) return std::get<Tensor>(arguments[info.argument].value);
  return make_tensor(frame.storages[tensor], info.dtype, info.layout);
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
    return std::make_shared<const Routine>(std::move(program), *device_of(arguments, {}), label_);
  });
}

void collect_operands(const runtime::Executable& executable, std::span<const Argument> arguments,
                      std::vector<backend::Address>& addresses, std::vector<double>& scalars) {
  addresses.clear();
  for (const Argument& argument : arguments) {
    const auto* tensor = std::get_if<Tensor>(&argument.value);
    addresses.push_back(tensor != nullptr ? address_of(*tensor) : backend::Address{});
  }
  scalars.clear();
  for (const int position : executable.scalars()) {
    scalars.push_back(std::get<double>(arguments[position].value));
  }
}

}  // namespace ricci
