// The times of kernels, as a table and as a Chrome trace.
#include "ricci/profiler.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <tuple>

#include "io/context.hpp"
#include "io/replacement.hpp"
#include "runtime/launch_log.hpp"

namespace ricci {
namespace {

using runtime::Clock;

double seconds_in(Clock::duration time) { return std::chrono::duration<double>(time).count(); }

/// In thousands of millions.
std::string rate_of(double amount, double seconds) {
  return amount > 0 && seconds > 0 ? fmt::format("{:.1f}", 1e-9 * amount / seconds) : "-";
}

/// Formulas that start alike are numbered.
std::map<runtime::Label, std::string> names_in(const runtime::LaunchLog::Totals& totals) {
  std::map<runtime::Label, std::string> names;
  for (const auto& [key, total] : totals) names.try_emplace(key.first->formula);
  std::map<std::string, int> seen;
  for (auto& [label, name] : names) {
    const int number = ++seen[label.brief];
    name = number == 1 ? label.brief : fmt::format("{} ({})", label.brief, number);
  }
  return names;
}

nlohmann::json event_of(const runtime::TimedLaunch& launch, const std::string& formula,
                        Clock::time_point origin, int thread) {
  const runtime::KernelFacts& facts = *launch.facts;
  const double seconds = seconds_in(launch.time);
  return {{"name", facts.kernel},
          {"cat", launch.device},
          {"ph", "X"},
          {"pid", 0},
          {"tid", thread},
          {"ts", 1e6 * seconds_in(launch.start - origin)},
          {"dur", 1e6 * seconds},
          {"args",
           {{"formula", formula},
            {"GFLOP/s", rate_of(facts.operations, seconds)},
            {"GB/s", rate_of(facts.bytes, seconds)}}}};
}

}  // namespace

struct Profiler::Impl {
  runtime::LaunchLog log;
};

Profiler::Profiler() : impl_(std::make_unique<Impl>()) {}

Profiler::~Profiler() = default;

void Profiler::stop() { impl_->log.stop(); }

bool Profiler::is_running() const { return impl_->log.listens(); }

std::vector<KernelProfile> Profiler::kernels() const {
  // A formula has a plan for each set of layouts, and their kernels count as one.
  std::map<std::tuple<std::string, std::string, int, std::string>, KernelProfile> joined;
  std::map<std::string, double> by_formula;
  const runtime::LaunchLog::Totals totals = impl_->log.totals();
  const std::map<runtime::Label, std::string> names = names_in(totals);
  for (const auto& [key, total] : totals) {
    const auto& [label, kernel, number, operations, bytes] = *key.first;
    const std::string& formula = names.at(label);
    const KernelProfile none = {formula, kernel, key.second};
    KernelProfile& sum =
        joined.try_emplace({formula, kernel, number, key.second}, none).first->second;
    sum.calls += total.calls;
    sum.seconds += seconds_in(total.time);
    sum.operations += operations * static_cast<double>(total.calls);
    sum.bytes += bytes * static_cast<double>(total.calls);
    by_formula[formula] += seconds_in(total.time);
  }
  std::vector<KernelProfile> all;
  for (auto& [key, sum] : joined) all.push_back(std::move(sum));
  std::ranges::stable_sort(all, std::greater(), [&](const KernelProfile& each) {
    return std::tie(by_formula.at(each.formula), each.formula, each.seconds);
  });
  return all;
}

std::string Profiler::table() const {
  constexpr std::string_view kRow = "{:>10} {:>6} {:>7} {:>8} {:>7}  {}\n";
  const std::vector<KernelProfile> all = kernels();
  double whole = 0;
  for (const KernelProfile& each : all) whole += each.seconds;
  const bool has_one_device =
      std::ranges::all_of(all, [&](const auto& each) { return each.device == all[0].device; });
  std::string text = fmt::format(kRow, "ms", "share", "calls", "GFLOP/s", "GB/s", "kernel");
  const KernelProfile* last = nullptr;
  for (const KernelProfile& each : all) {
    if (last == nullptr || last->formula != each.formula) text += each.formula + '\n';
    last = &each;
    text +=
        fmt::format(kRow, fmt::format("{:.3f}", 1e3 * each.seconds),
                    fmt::format("{:.0f}%", whole > 0 ? 100 * each.seconds / whole : 0), each.calls,
                    rate_of(each.operations, each.seconds), rate_of(each.bytes, each.seconds),
                    has_one_device ? each.kernel : each.kernel + " on " + each.device);
  }
  return text + fmt::format("{:>10.3f} in all\n", 1e3 * whole);
}

void Profiler::save_trace(const std::filesystem::path& path) const {
  constexpr std::size_t kChunkBytes = 1 << 20;
  io::in_context(fmt::format("cannot write {}", path.string()), [&] {
    io::Folders folders;
    io::Replacement file(path, folders);
    std::map<std::thread::id, int> threads;
    std::string text = R"({"displayTimeUnit":"ms","traceEvents":[)";
    const auto flush = [&] {
      file.write(std::as_bytes(std::span<const char>(text)));
      text.clear();
    };
    const std::vector<runtime::TimedLaunch> launches = impl_->log.launches();
    // Asked for second, so that it names them all even while the log still listens.
    const std::map<runtime::Label, std::string> names = names_in(impl_->log.totals());
    for (const runtime::TimedLaunch& launch : launches) {
      text += threads.empty() ? "\n" : ",\n";
      const int thread = threads.try_emplace(launch.thread, threads.size()).first->second;
      text += event_of(launch, names.at(launch.facts->formula), impl_->log.start(), thread)
                  .dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
      if (text.size() > kChunkBytes) flush();
    }
    text += "\n]}\n";
    flush();
    file.finish();
    file.commit();
  });
}

}  // namespace ricci
