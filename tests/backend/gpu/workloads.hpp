// Formulas that are planned for GPUs and not run, so that they may have any size.
#pragma once

#include <ostream>
#include <string>
#include <vector>

#include "ir/bind.hpp"
#include "plan/plan.hpp"

namespace ricci::test {

struct Workload {
  std::string name;
  std::string text;
  std::vector<ir::ArgumentInfo> arguments;
  /// Whether it stands for the gradients of all its float tensors.
  bool is_gradient = false;
  int base = 0;

  friend void PrintTo(const Workload& workload, std::ostream* out) { *out << workload.name; }
};

/// A dense argument.
ir::ArgumentInfo input(std::string_view name, Dims shape, DType dtype = DType::F32);

/// The rows of the benchmark, and the gradients that it times.
std::vector<Workload> benchmark_workloads();

Workload product_layer(DType dtype, std::int64_t side);
Workload convolution(DType dtype, bool is_channels_last);
/// As the op writes it.
Workload causal_attention(DType dtype, const Dims& shape);

/// Every `step`th of the worked examples that have a result, and the gradients of those.
std::vector<Workload> example_workloads(int step);

/// As the `cuda` device describes a card, but without cuBLAS. A group has so much shared memory.
plan::Target cuda_card(int architecture, int cores, std::int64_t kibibytes);
inline plan::Target t4() { return cuda_card(75, 40, 64); }
inline plan::Target a100() { return cuda_card(80, 108, 163); }
inline plan::Target h100() { return cuda_card(90, 132, 227); }

ir::Program program_of(const Workload& workload);
plan::Plan plan_of(const Workload& workload, const plan::Target& target);

inline const loop::Kernel& kernel_of(const plan::Step& step) {
  return std::get<loop::Kernel>(step.code);
}

}  // namespace ricci::test
