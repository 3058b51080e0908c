#include <chrono>
#include <csignal>
#include <iomanip>
#include <iostream>

#include "devices.hpp"
#include "gradients.hpp"
#include "inputs.hpp"
#include "outputs.hpp"
#include "request.hpp"
#include "ricci/profiler.hpp"

namespace ricci::cli {
namespace {

using Clock = std::chrono::steady_clock;

void report(std::chrono::duration<double, std::milli> time) {
  const Stats counts = stats();
  std::cerr << std::fixed << std::setprecision(1) << "milliseconds: " << time.count()
            << "\nkernels_compiled: " << counts.kernels_compiled
            << "\nlaunches: " << counts.launches << "\npeak_bytes: " << counts.peak_bytes << '\n';
}

void run_or_explain(const Request& request) {
  const Device device(request.device);
  const std::string text = read_formula(request);
  const bool wants_gradients = !request.gradients.empty();
  const std::vector<std::string> results =
      request.results.empty() ? Formula(text).outputs() : request.results;
  const Outputs outputs(request, wants_gradients ? gradient_names(request.gradients) : results);
  if (wants_gradients && outputs.targets().size() != request.gradients.size()) {
    throw Error("with --grad NAME, the only results to write are the gradients dNAME");
  }
  const Formula formula(text, {.base = request.base,
                               .outputs = wants_gradients ? results : outputs.targets(),
                               .device = device});

  const std::vector<Input> inputs = read_inputs(request, device);
  std::vector<Argument> arguments;
  for (const Input& input : inputs) arguments.push_back({input.name, input.value});

  const std::vector<std::optional<Operand>> cotangents =
      wants_gradients ? take_cotangents(formula, arguments) : std::vector<std::optional<Operand>>();
  if (request.command == Command::Explain) {
    const std::string explanation = request.lists_passes
                                        ? formula.explain_passes(arguments)
                                        : formula.explain(arguments, request.gradients);
    std::cout << explanation << (explanation.ends_with('\n') ? "" : "\n");
    return;
  }
  device.synchronize();
  reset_stats();
  const Clock::time_point start = Clock::now();
  const std::vector<Tensor> values =
      wants_gradients ? gradients_of(formula, arguments, request.gradients, cotangents)
                      : formula.run(arguments);
  device.synchronize();
  if (request.stats) report(Clock::now() - start);
  outputs.deliver(values);
}

int carry_out(int argc, char** argv) {
  const std::variant<Request, int> parsed = parse_request(argc, argv);
  const Request* const request = std::get_if<Request>(&parsed);
  if (request == nullptr) return std::get<int>(parsed);

  if (request->threads) set_num_threads(*request->threads);
  std::optional<Profiler> profiler;
  if (request->profiles || request->trace_file) profiler.emplace();
  if (request->command == Command::Devices) {
    list_devices();
  } else if (request->command == Command::Check) {
    check_device(*request);
  } else if (request->command == Command::Bench) {
    bench_device(*request);
  } else if (request->command == Command::Rbm) {
    run_rbm(request->rbm, request->device);
  } else {
    run_or_explain(*request);
  }
  if (!std::cout.flush()) throw Error("cannot write to standard output");
  if (profiler && request->profiles) std::cerr << profiler->table();
  if (profiler && request->trace_file) profiler->save_trace(*request->trace_file);
  return 0;
}

}  // namespace
}  // namespace ricci::cli

int main(int argc, char** argv) {
  // A limit on the size of files then fails a write, where the signal would leave half a file.
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    return ricci::cli::carry_out(argc, argv);
  } catch (const std::bad_alloc&) {
    std::cerr << "error: out of memory\n";
  } catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
  }
  return 1;
}
