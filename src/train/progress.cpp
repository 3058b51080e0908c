#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <utility>

#include "ricci/train.hpp"

namespace ricci::train {
namespace {

bool is_terminal() {
  static const bool answer = isatty(STDERR_FILENO) != 0;
  return answer;
}

std::string clock_time(double seconds) {
  const auto whole = static_cast<std::int64_t>(std::clamp(seconds + 0.5, 0.0, 1e9));
  if (whole < 3600) return fmt::format("{}:{:02}", whole / 60, whole % 60);
  return fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

}  // namespace

Progress::Progress(std::int64_t total, std::string unit, std::int64_t done)
    : total_(total), unit_(std::move(unit)), first_(done) {}

bool Progress::is_due(std::int64_t done) const {
  using namespace std::chrono_literals;
  return done >= total_ || Clock::now() - shown_ >= (is_terminal() ? 200ms : 3000ms);
}

void Progress::show(std::int64_t done, std::string_view note) {
  if (!is_due(done)) return;
  shown_ = Clock::now();
  const double seconds = std::max(std::chrono::duration<double>(shown_ - start_).count(), 1e-9);
  const double rate = (static_cast<double>(done) - static_cast<double>(first_)) / seconds;
  const bool is_over = done >= total_;
  std::string line = fmt::format("{}/{} {}, {:.1f} a second", done, total_, unit_, rate);
  if (is_over) line += ", took " + clock_time(seconds);
  if (!is_over && rate > 0)
    line += ", " + clock_time((static_cast<double>(total_) - static_cast<double>(done)) / rate) +
            " left";
  if (!note.empty()) line.append(", ").append(note);
  // The escape clears the rest of the line.
  line = is_terminal() ? "\r" + line + "\x1B[K" + (is_over ? "\n" : "") : line + "\n";
  std::fputs(line.c_str(), stderr);
}

}  // namespace ricci::train
