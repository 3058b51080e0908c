#include "api/rows.hpp"

#include <array>
#include <functional>
#include <string>
#include <utility>

#include "api/formula/call.hpp"
#include "api/formula/launch.hpp"
#include "api/grad/trace.hpp"
#include "core/lazy.hpp"
#include "ir/rewrite/edit.hpp"

namespace ricci {
namespace {

constexpr std::size_t kCachedPlans = 256;

/// Everything but the arguments that a program depends on.
using Signature = std::array<std::int64_t, 4>;
/// Completes a program that has only the tensors of its arguments.
using Complete = std::function<void(ir::Program&)>;

ir::Program program_for(std::span<const Argument> arguments, const Complete& complete) {
  ir::Program program;
  for (int n = 0; n < std::ssize(arguments); ++n) {
    const auto& tensor = std::get<Tensor>(arguments[n].value);
    const Layout layout = {tensor.shape(), tensor.strides(), Dims(tensor.shape().size())};
    program.tensors.push_back({std::string(arguments[n].name), tensor.dtype(), layout, n, n});
  }
  complete(program);
  program.results = {program.statements.front().target.tensor};
  return program;
}

Tensor run(std::span<const Argument> arguments, const Signature& signature, std::string_view name,
           const Complete& complete) {
  using Cache = runtime::BoundedCache<Routine>;
  static constinit Lazy<Cache> plans;
  const std::shared_ptr<backend::Device>& device = device_of(arguments, {});
  std::string key = device->context_key() + '\n';
  key.append(reinterpret_cast<const char*>(signature.data()), sizeof(signature));
  key.append(name).append(1, '\n');
  append_key(key, arguments, std::array<Alias, 2>());
  const auto routine = plans.get([] { return Cache(kCachedPlans); }).get(key, [&] {
    ir::Program program = program_for(arguments, complete);
    runtime::Label label = {program.statements.front().text};
    return std::make_shared<const Routine>(std::move(program), std::move(label));
  });
  return ricci::run({routine, arguments, device}).front();
}

void add_scan(ir::Program& program, std::string_view op, int axis, ir::Reducer reducer) {
  const ir::TensorInfo x = program.tensors.front();
  const int y = add_tensor(program.tensors, "result", is_float(x.dtype) ? x.dtype : DType::I64,
                           x.layout.shape);
  ir::Statement statement = over_whole(program.tensors, y);
  statement.write = ir::Write::Define;
  statement.reducer = reducer;
  statement.body = ir::read({0, statement.target.subscripts}, x.dtype);
  if (x.dtype == DType::Bool) statement.body = ir::cast(statement.body, DType::I64);
  statement.kind = ir::Scan{axis};
  statement.text = op;
  program.statements.push_back(std::move(statement));
}

void add_sort(ir::Program& program, const ir::Sort& sort, std::int64_t count) {
  ir::Statement statement = over_whole(program.tensors, 0);
  statement.body = element_at(program.tensors, statement.target);
  Dims shape = program.tensors.front().layout.shape;
  if (count < shape[sort.index]) statement.target.subscripts[sort.index].edge = ir::Edge::Pad;
  shape[sort.index] = count;
  statement.target.tensor = add_tensor(program.tensors, "order", DType::I64, shape);
  statement.write = ir::Write::Define;
  statement.kind = sort;
  statement.text = "a sort";
  program.statements.push_back(std::move(statement));
}

}  // namespace

Tensor run_scan(std::string_view op, const Tensor& x, int axis, ir::Reducer reducer) {
  const Argument argument = {"x", x};
  return run({&argument, 1}, {0, axis, static_cast<int>(reducer)}, op,
             [&](ir::Program& program) { add_scan(program, op, axis, reducer); });
}

void require_zero(const Tensor& words, const std::string& name,
                  const std::function<std::string(std::array<std::int64_t, 2>)>& describe) {
  const Argument argument = {"words", words};
  run({&argument, 1}, {2}, name, [&](ir::Program& program) {
    ir::Statement copy =
        over_whole(program.tensors, add_tensor(program.tensors, "found", DType::I64, {2}));
    copy.body = element_at(program.tensors, {0, copy.target.subscripts});
    copy.kind = ir::SubscriptCheck{1, name, "", 0, describe};
    copy.text = "a check";
    program.statements.push_back(std::move(copy));
  });
}

Tensor run_sort(const Tensor& x, int axis, bool descending, std::int64_t count) {
  const Argument argument = {"x", tape::detached(x)};
  return run({&argument, 1}, {1, axis, descending ? 1 : 0, count}, "",
             [&](ir::Program& program) { add_sort(program, {axis, descending}, count); });
}

}  // namespace ricci
