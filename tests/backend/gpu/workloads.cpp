#include "backend/gpu/workloads.hpp"

#include <deque>
#include <fstream>
#include <nlohmann/json.hpp>

#include "backend/cuda/toolkit.hpp"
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

Workload product_layer(DType dtype, std::int64_t side) {
  return {"linear-gelu",
          "y[i,j] := x[i,k] * w[j,k] |> gelu(_ + b[j])",
          {input("x", {side, side}, dtype), input("w", {side, side}, dtype),
           input("b", {side}, dtype)}};
}

Workload convolution(DType dtype, bool is_channels_last) {
  Workload workload = {
      "convolution",
      "y[n,o,p,q] := x[n,c,pad(p+a-1),pad(q+b-1)] * w[o,c,a,b] (p in 0:56, q in 0:56)",
      {input("x", {64, 64, 56, 56}, dtype), input("w", {64, 64, 3, 3}, dtype)}};
  if (!is_channels_last) return workload;
  workload.arguments[0].layout.strides = {56L * 56 * 64, 1, 56L * 64, 64};
  workload.arguments[1].layout.strides = {9L * 64, 1, 3L * 64, 64};
  return workload;
}

Workload causal_attention(DType dtype, const Dims& shape) {
  const std::string text = R"(
    s[b,h,i,j] := q[b,h,i,d] * k[b,h,j,d] if j <= i |> f32(_) * scale
    (max) top[b,h,i] := stop_gradient(s[b,h,i,j]) if j <= i |> where(_ == -inf, 0, _)
    p[b,h,i,j] := exp(s[b,h,i,j] - top[b,h,i]) if j <= i
    share[b,h,i] := p[b,h,i,j] if j <= i |> where(_ == 0, 0, 1 / _)
    o[b,h,i,e] := p[b,h,i,j] * v[b,h,j,e] if j <= i |> )";
  return {"attention",
          text + std::string(to_string(dtype)) + "(_ * share[b,h,i])",
          {input("q", shape, dtype), input("k", shape, dtype), input("v", shape, dtype),
           real("scale")}};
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

plan::Target cuda_card(int architecture, int cores, std::int64_t kibibytes) {
  plan::Target target = {.cores = cores,
                         .group = {.threads = 256,
                                   .memory_bytes = kibibytes << 10,
                                   .buffers = 128,
                                   .core_memory_bytes = (kibibytes + 1) << 10}};
  backend::cuda::add_instructions(target, architecture);
  return target;
}

ir::Program program_of(const Workload& workload) {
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
  return workload.is_gradient ? gradient_of(program, static_cast<int>(workload.arguments.size()))
                              : program;
}

plan::Plan plan_of(const Workload& workload, const plan::Target& target) {
  return make_plan(program_of(workload), target, plan::Describe::Yes);
}

}  // namespace ricci::test
