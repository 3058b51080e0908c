#include "backend/gpu/workloads.hpp"

#include <deque>
#include <fstream>
#include <nlohmann/json.hpp>

#include "bench/rows.hpp"
#include "diff/differentiate.hpp"
#include "notation/parse.hpp"

namespace ricci::test {
namespace {

using Json = nlohmann::json;

ir::ArgumentInfo real(std::string_view name) { return {.name = name, .number = 0.5}; }

ir::ArgumentInfo argument_from(std::string_view name, const Json& value) {
  if (value.is_boolean()) return {.name = name, .number = value.get<bool>()};
  if (value.is_number_integer()) return {.name = name, .number = value.get<std::int64_t>()};
  if (!value.is_object()) return real(name);
  ir::ArgumentInfo tensor =
      input(name, value["shape"].get<Dims>(), parse_dtype(value["dtype"].get<std::string>()));
  tensor.layout.origin = value["origin"].get<Dims>();
  return tensor;
}

ir::Program gradient_of(const ir::Program& program, int arguments) {
  diff::Request request = {.inputs = {}, .outputs = program.results, .arguments = arguments};
  for (int n = 0; n < std::ssize(program.tensors); ++n) {
    const ir::TensorInfo& tensor = program.tensors[n];
    if (tensor.argument >= 0 && is_float(tensor.dtype)) request.inputs.push_back(n);
  }
  return diff::differentiate(program, request).program;
}

}  // namespace

ir::ArgumentInfo input(std::string_view name, Dims shape, DType dtype) {
  return {.name = name, .dtype = dtype, .layout = dense_layout(std::move(shape))};
}

std::vector<Workload> benchmark_workloads() {
  static const std::vector<cli::Row> rows = cli::rows(false);
  std::vector<Workload> all;
  for (const cli::Row& row : rows) {
    if (row.text.empty()) continue;
    Workload workload = {row.name, row.text, {}, row.cotangent_shape.has_value()};
    for (const cli::Sample& sample : row.samples) {
      workload.arguments.push_back(input(sample.name, sample.shape, sample.dtype));
    }
    for (const cli::Input& number : row.numbers) workload.arguments.push_back(real(number.name));
    all.push_back(workload);
  }
  return all;
}

std::vector<Workload> example_workloads(int step) {
  // Arguments refer to their names in here.
  static std::deque<Json> examples;
  std::vector<Workload> all;
  std::ifstream file(RICCI_TEST_DATA "/formulas.jsonl");
  int number = 0;
  for (std::string line; std::getline(file, line);) {
    const Json& example = examples.emplace_back(Json::parse(line));
    if (!example.contains("result") || number++ % step != 0) continue;
    Workload workload = {example["name"], example["formula"], {}, false, example["base"]};
    for (const auto& [name, value] : example["inputs"].get_ref<const Json::object_t&>()) {
      workload.arguments.push_back(argument_from(name, value));
    }
    all.push_back(workload);
    workload.name += "-gradient";
    workload.is_gradient = true;
    if (example.contains("gradients")) all.push_back(workload);
  }
  return all;
}

plan::Target t4() {
  return {.cores = 40, .group = {.threads = 256, .memory_bytes = 48 << 10, .buffers = 128}};
}

plan::Target h100() {
  plan::Target target = t4();
  target.cores = 132;
  return target;
}

plan::Plan plan_of(const Workload& workload, const plan::Target& target) {
  const auto formula = notation::parse(workload.text);
  const std::vector outputs = {notation::target_names(*formula).back()};
  // Any size will do for an axis that data would measure.
  std::vector<std::int64_t> measured;
  const auto bind = [&] {
    return ir::bind(*formula, workload.arguments,
                    {.base = workload.base, .outputs = outputs, .measured = measured});
  };
  ir::Program program = bind();
  for (; !program.complete; program = bind()) measured.push_back(5);
  if (!workload.is_gradient) return make_plan(program, target);
  return make_plan(gradient_of(program, static_cast<int>(workload.arguments.size())), target);
}

}  // namespace ricci::test
