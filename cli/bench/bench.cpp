#include <algorithm>
#include <chrono>
#include <cmath>
#include <iomanip>
#include <iostream>
#include <iterator>

#include "bench/rows.hpp"
#include "devices.hpp"
#include "difference.hpp"
#include "ricci/elementwise.hpp"
#include "ricci/ops.hpp"

namespace ricci::cli {
namespace {

/// Of the greatest element.
constexpr double kTolerance = 1e-4;
constexpr int kRounds = 9;
constexpr int kFewestRounds = 3;
constexpr int kMostCallsInARound = 1000;

/// A row with its inputs on a device.
class Workload {
 public:
  Workload(const Row& row, const Device& device)
      : op_(row.op), inputs_(row.numbers), device_(device), stray_share_(row.stray_share) {
    for (const Sample& sample : row.samples)
      inputs_.push_back({sample.name, sample.make().to(device)});
    if (row.prepare) op_ = row.prepare(tensors());
    if (!op_) formula_.emplace(row.text);
    if (row.cotangent_shape)
      cotangent_ = Sample{"cotangent", *row.cotangent_shape}.make().to(device);
  }

  /// The result, and then any gradients.
  Tensors run() const {
    if (formula_) return call(*formula_, inputs_, cotangent_);
    if (!cotangent_) return op_(tensors());
    auto [results, pullback] = vjp(op_, tensors());
    std::ranges::move(pullback({*cotangent_}), std::back_inserter(results));
    return results;
  }

  /// In seconds for each, from an idle device until it is idle again.
  double time(int calls) const {
    device_.synchronize();
    const auto start = std::chrono::steady_clock::now();
    for (int n = 0; n < calls; ++n) run();
    device_.synchronize();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / calls;
  }

  /// Of the inputs and results: the least that must move.
  double bytes(Tensors moved) const {
    for (const Input& input : inputs_) {
      if (const auto* tensor = std::get_if<Tensor>(&input.value)) moved.push_back(*tensor);
    }
    if (cotangent_) moved.push_back(*cotangent_);
    double total = 0;
    for (const Tensor& tensor : moved)
      total += static_cast<double>(tensor.size() * size_of(tensor.dtype()));
    return total;
  }

  /// How its results differ from those of the same row on another device, if they do.
  std::string difference_from(const Workload& other) const {
    const Tensors actual = run();
    const Tensors expected = other.run();
    for (std::size_t n = 0; n < actual.size(); ++n) {
      const double greatest = max(abs(expected[n])).item<double>();
      const std::string gap = difference(actual[n], expected[n], {kTolerance * greatest});
      if (gap.empty()) continue;
      if (stray_share_ > 0 &&
          mean(actual[n].to(Device()) != expected[n].to(Device())).item<double>() < stray_share_)
        continue;
      return name_of_result(n) + ": " + gap;
    }
    return "";
  }

 private:
  Tensors tensors() const {
    Tensors all;
    for (const Input& input : inputs_) all.push_back(std::get<Tensor>(input.value));
    return all;
  }

  std::string name_of_result(std::size_t n) const {
    if (formula_) return names_of_results(*formula_, inputs_)[n];
    if (!cotangent_) return "result " + std::to_string(n);
    return n == 0 ? "y" : "d" + inputs_[n - 1].name;
  }

  /// It has one of these two.
  std::optional<Formula> formula_;
  Function op_;
  std::vector<Input> inputs_;
  std::optional<Tensor> cotangent_;
  Device device_;
  double stray_share_;
};

/// Each round queues calls for its share of `seconds`, and waits once.
double median_time(const Workload& workload, double seconds) {
  workload.time(1);
  const double estimate = workload.time(1);
  const double calls = std::clamp<double>(seconds / kRounds / estimate, 1, kMostCallsInARound);
  std::vector<double> times(
      static_cast<std::size_t>(std::clamp<double>(seconds / estimate, kFewestRounds, kRounds)));
  for (double& time : times) time = workload.time(static_cast<int>(calls));
  std::ranges::sort(times);
  return times[times.size() / 2];
}

/// `cpu` is the standard for the others. Its own is `reference`, on the small form of the row.
std::string fault_in(const Row& row, const Workload& workload, const Device& device) {
  if (device != Device("cpu")) return workload.difference_from(Workload(row, "cpu"));
  const std::vector<Row> small_rows = rows(true);
  const Row& small = *std::ranges::find(small_rows, row.name, &Row::name);
  return Workload(small, device).difference_from(Workload(small, "reference"));
}

template <typename Cell>
void print_line(const std::string& name, std::initializer_list<Cell> cells,
                const std::string& last) {
  std::cout << std::left << std::setw(18) << name << std::right << std::fixed;
  int column = 0;
  for (const Cell& cell : cells)
    std::cout << std::setprecision(++column == 2 ? 4 : 1) << std::setw(12) << cell;
  std::cout << "  " << last << std::endl;
}

/// Returns whether the results are right.
bool measure(const Row& row, const Device& device, double seconds) {
  const Workload workload(row, device);
  const double first = workload.time(1);
  const double median = median_time(workload, seconds);
  const std::string fault = fault_in(row, workload, device);
  print_line(row.name,
             {1e3 * first, 1e3 * median, 1e-9 * row.flops / median,
              1e-9 * workload.bytes(workload.run()) / median},
             fault.empty() ? "ok" : "WRONG " + fault);
  return fault.empty();
}

}  // namespace

void bench_device(const Request& request) {
  const std::vector<Row> wanted = chosen(rows(request.is_small), request);
  if (request.lists_names) {
    for (const Row& row : wanted) std::cout << row.name << '\n';
    return;
  }
  const Device device(request.device);
  std::cout << device.name() << ": " << device.description() << '\n';
  print_line("row", {"first, ms", "median, ms", "GFLOP/s", "GB/s"}, "result");
  int failures = 0;
  for (const Row& row : wanted) {
    try {
      failures += measure(row, device, request.seconds) ? 0 : 1;
    } catch (const Error& error) {
      print_line<double>(row.name, {}, "FAILED " + indented(error.what(), 2));
      ++failures;
    }
    release_cached_memory();
  }
  if (failures == 0) return;
  throw Error(std::to_string(failures) + " of " + std::to_string(wanted.size()) +
              " rows are wrong or failed on " + device.name());
}

}  // namespace ricci::cli
