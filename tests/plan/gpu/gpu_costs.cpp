// The cost model's estimates of recorded plans, for scripts/fit_gpu_costs.py.
//
// The first line of its input lists the records, and it answers whether each still describes a
// plan. Each further line lists the constants of `GpuCosts`, and it answers with the cycles.
#include <bit>
#include <iostream>
#include <list>
#include <nlohmann/json.hpp>

#include "backend/gpu/workloads.hpp"
#include "plan/gpu/choices.hpp"
#include "plan/gpu/costs.hpp"

namespace ricci::test {
namespace {

using Json = nlohmann::json;

class Candidate {
 public:
  explicit Candidate(const Json& record) {
    const Json& limits = record["target"];
    for (const Json& each : limits["matrices"])
      matrices_.push_back(plan::mma_sync(each[0].get<plan::Factor>(), each[1]));
    target_ = {.cores = limits["cores"],
               .l3_bytes = limits["cache_bytes"],
               .group = {.threads = limits["threads"],
                         .memory_bytes = limits["memory_bytes"],
                         .buffers = limits["buffers"],
                         .core_memory_bytes = limits["core_memory_bytes"],
                         .has_shuffles = limits["has_shuffles"],
                         .copies_ahead = limits["copies_ahead"]},
               .matrices = matrices_,
               .allows_tf32 = limits["allows_tf32"]};
    Workload workload = {"", record["formula"], {}};
    const auto text_of = [](const Json& value) -> std::string_view {
      return value.get_ref<const std::string&>();
    };
    for (const Json& each : record["shapes"])
      workload.arguments.push_back(
          input(text_of(each[0]), each[1].get<Dims>(), parse_dtype(text_of(record["dtype"]))));
    for (const Json& name : record["numbers"])
      workload.arguments.push_back({.name = text_of(name), .number = 0.5});
    partition_ = plan::gpu::partition(simplify(program_of(workload), target_), target_);
    is_usable_ = make_choice(partition_, target_, text_of(record["choice"]));
  }

  bool is_usable() const { return is_usable_; }

  double cycles(const plan::GpuCosts& costs) const {
    plan::Target target = target_;
    target.group.costs = &costs;
    return estimate_cycles(partition_, target);
  }

 private:
  std::vector<plan::MatrixInstruction> matrices_;
  plan::Target target_;
  plan::gpu::Partition partition_;
  bool is_usable_ = false;
};

void serve() {
  std::string line;
  std::getline(std::cin, line);
  std::list<Candidate> candidates;
  Json answer = Json::array();
  for (const Json& record : Json::parse(line))
    answer.push_back(candidates.emplace_back(record).is_usable());
  while (std::cout << answer << '\n' << std::flush && std::getline(std::cin, line)) {
    using Constants = std::array<double, sizeof(plan::GpuCosts) / sizeof(double)>;
    const auto costs = std::bit_cast<plan::GpuCosts>(Json::parse(line).get<Constants>());
    answer.clear();
    for (const Candidate& candidate : candidates) answer.push_back(candidate.cycles(costs));
  }
}

}  // namespace
}  // namespace ricci::test

int main() {
  try {
    ricci::test::serve();
  } catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
    return 1;
  }
}
