#include "runtime/execute/tuning.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <chrono>
#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <limits>
#include <map>
#include <nlohmann/json.hpp>
#include <utility>

#include "backend/disk_cache.hpp"
#include "backend/settings.hpp"
#include "runtime/execute/planning.hpp"

namespace ricci::runtime {
namespace {

constexpr int kTunedChoices = 6;
constexpr int kRecordedChoices = 20;
/// Another plan must be so much faster than the model's, or noise would decide.
constexpr double kClearGain = 0.97;

/// Stand-ins for a plan's tensors. The caller's are not touched, since a plan may write them.
class Workbench {
 public:
  explicit Workbench(backend::Device& device) : device_(device) {}
  ~Workbench() {
    for (const auto& [buffer, bytes] : blocks_) device_.free(buffer, bytes);
  }
  Workbench(const Workbench&) = delete;
  Workbench& operator=(const Workbench&) = delete;

  /// Null where memory has run out. Floats of every width read the filling as an ordinary number,
  /// and integers are 0, which is a subscript of any axis. All plans share the arguments.
  backend::Address place(const ir::TensorInfo& tensor, int buffer) {
    const Span span = span_of(tensor.layout);
    backend::Address& address = places_[{buffer, span.end - span.begin, size_of(tensor.dtype)}];
    if (address.buffer.handle == nullptr) address = add(tensor);
    return address;
  }

 private:
  backend::Address add(const ir::TensorInfo& tensor) {
    constexpr std::int64_t kPiece = 1 << 22;
    const Span span = span_of(tensor.layout);
    const std::int64_t size = size_of(tensor.dtype);
    const std::int64_t bytes = (span.end - span.begin) * size;
    const backend::Buffer buffer = device_.allocate(bytes);
    if (buffer.handle == nullptr) return {};
    blocks_.emplace_back(buffer, bytes);
    const std::string filling(std::min(bytes, kPiece), is_float(tensor.dtype) ? '\x3c' : '\0');
    for (std::int64_t done = 0; tensor.argument >= 0 && done < bytes; done += kPiece)
      device_.copy_in({buffer, done}, filling.data(), std::min(bytes - done, kPiece));
    return {buffer, -span.begin * size};
  }

  backend::Device& device_;
  std::map<std::array<std::int64_t, 3>, backend::Address> places_;
  std::vector<std::pair<backend::Buffer, std::int64_t>> blocks_;
};

/// The least of a few rounds, each long enough to hide the wait at its end.
double seconds_of(backend::Device& device, const std::function<void()>& run) {
  constexpr double kRound = 5e-4;
  constexpr int kMostCalls = 64;
  const auto round = [&](int calls) {
    const auto start = std::chrono::steady_clock::now();
    for (int call = 0; call < calls; ++call) run();
    device.wait();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / calls;
  };
  round(1);
  const double once = round(1);
  const auto calls = static_cast<int>(std::clamp<double>(kRound / once, 1, kMostCalls));
  return std::min({once, round(calls), round(calls)});
}

/// Processes that keep their records in one folder compile at once, but take turns on the card.
class Turn {
 public:
  explicit Turn(const char* records)
      : folder_(records == nullptr
                    ? -1
                    : ::open(std::filesystem::absolute(records).parent_path().c_str(),
                             O_RDONLY | O_CLOEXEC)) {
    if (folder_ >= 0) ::flock(folder_, LOCK_EX);
  }
  ~Turn() {
    if (folder_ >= 0) ::close(folder_);
  }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;

 private:
  int folder_;
};

/// Infinite for a plan that does not run here.
double time_plan(plan::Plan plan, backend::Device& device, Workbench& bench, const char* records) {
  constexpr double kNever = std::numeric_limits<double>::infinity();
  std::vector<std::shared_ptr<const backend::Kernel>> kernels;
  try {
    for (plan::Step& step : plan.steps) kernels.push_back(compile(device, step, plan.tensors));
  } catch (const backend::GroupTooLarge&) {
    return kNever;
  }
  const Turn turn(records);
  std::vector<std::vector<backend::Address>> launched;
  std::vector<std::vector<double>> scalars;
  for (const plan::Step& step : plan.steps) {
    scalars.emplace_back(step.scalars.size(), 1).push_back(std::bit_cast<double>(std::int64_t{-1}));
    launched.emplace_back();
    for (int buffer : step.buffers) {
      if (buffer < 0) buffer = step.written;
      if (launched.back().emplace_back(bench.place(plan.tensors[buffer], buffer)).buffer.handle ==
          nullptr)
        return kNever;
    }
  }
  return seconds_of(device, [&] {
    for (std::size_t n = 0; n < kernels.size(); ++n)
      device.launch(kernels[n],
                    {launched[n], plan.steps[n].parameters, scalars[n], plan.steps[n].tasks});
  });
}

/// All that decides what the plans are, and how long they take.
std::string identity_of(const plan::Plan& plan) {
  std::string text;
  for (const plan::Step& step : plan.steps) {
    if (const auto* kernel = std::get_if<loop::Kernel>(&step.code)) text += fingerprint(*kernel);
    text += fmt::format(" {} {}\n", step.tasks, fmt::join(step.parameters, " "));
  }
  return text;
}

void record(const char* path, const plan::Target& target, const std::string& choice,
            double seconds) {
  nlohmann::json line = {{"choice", choice}, {"seconds", seconds}};
  std::vector<std::array<int, 2>> matrices;
  for (const plan::MatrixInstruction& each : target.matrices)
    matrices.push_back({static_cast<int>(each.factor), each.depth});
  const plan::GroupLimits& group = target.group;
  line["target"] = {{"cores", target.cores},
                    {"cache_bytes", target.l3_bytes},
                    {"threads", group.threads},
                    {"memory_bytes", group.memory_bytes},
                    {"core_memory_bytes", group.core_memory_bytes},
                    {"buffers", group.buffers},
                    {"has_shuffles", group.has_shuffles},
                    {"copies_ahead", group.copies_ahead},
                    {"allows_tf32", target.allows_tf32},
                    {"matrices", matrices}};
  std::ofstream(path, std::ios::app) << line << '\n';
}

}  // namespace

bool is_tuning(const plan::Target& target) {
  return target.is_gpu() && (backend::is_switched_on("RICCI_AUTOTUNE") ||
                             std::getenv("RICCI_PLAN_RECORDS") != nullptr);
}

std::string tuned_choice(const ir::Program& program, backend::Device& device, plan::Target target) {
  if (!is_tuning(target)) return {};
  const char* records = std::getenv("RICCI_PLAN_RECORDS");
  const bool tunes = backend::is_switched_on("RICCI_AUTOTUNE");
  const plan::Plan usual = plan_for(program, device, target, plan::Describe::No);
  const std::vector<std::string> choices =
      list_choices(program, target, records != nullptr ? kRecordedChoices : kTunedChoices);
  if (choices.size() < 2) return {};
  const backend::CacheEntry entry({"choice", device.description(), identity_of(usual),
                                   fmt::to_string(fmt::join(choices, "\n"))});
  if (auto known = records == nullptr ? entry.load() : std::nullopt) return std::move(*known);

  Workbench bench(device);
  std::string best;
  double least = std::numeric_limits<double>::infinity();
  for (const std::string& choice : choices) {
    const double seconds = time_plan(plan_for(program, device, target, plan::Describe::No, choice),
                                     device, bench, records);
    if (records != nullptr && std::isfinite(seconds)) record(records, target, choice, seconds);
    if (seconds >= least) continue;
    least = best.empty() ? kClearGain * seconds : seconds;
    best = choice;
  }
  if (!tunes) return {};
  entry.store(best);
  return best;
}

}  // namespace ricci::runtime
