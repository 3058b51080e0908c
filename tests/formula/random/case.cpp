#include "formula/random/case.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <deque>
#include <map>

namespace ricci::test {
namespace {

struct Outcome {
  std::string refusal;
  /// The outputs, and the inputs that are written in place.
  std::map<std::string, Snapshot> tensors;
  /// What was changed and should not have been.
  std::string damage;
};

bool same(const Bytes& a, const Bytes& b) {
  return a.size() == b.size() && (a.empty() || std::memcmp(a.data(), b.data(), a.size()) == 0);
}

Snapshot snapshot_of(const Input& input, const Bytes& buffer) {
  return {input.view.dtype, input.view.shape, input.view.origin, input.view.gather(buffer)};
}

void inspect_buffer(const Case& example, std::size_t number, const GuardedBlock& buffer,
                    Outcome& outcome) {
  const Bytes now = buffer.bytes();
  Bytes allowed = example.buffers[number];
  for (const Input& input : example.inputs) {
    if (input.buffer != number || !input.written || !outcome.refusal.empty()) continue;
    const Snapshot& elements = outcome.tensors[input.name] = snapshot_of(input, now);
    input.view.scatter(elements.bytes, allowed);
  }
  if (!same(now, allowed) || !buffer.margins_are_intact()) {
    outcome.damage += fmt::format("buffer {} changed outside what may be written. ", number);
  }
}

Outcome run(const Case& example, const Formula& formula, bool ends_at_guard) {
  std::deque<GuardedBlock> buffers;
  for (const Bytes& bytes : example.buffers) {
    const auto user = std::ranges::find(example.inputs, buffers.size(), &Input::buffer);
    buffers.emplace_back(bytes, user != example.inputs.end() ? user->view.dtype : DType::U8,
                         *formula.options().device, ends_at_guard);
  }
  std::vector<Argument> arguments;
  for (const Input& input : example.inputs) {
    arguments.push_back({input.name, buffers[input.buffer].tensor(input.view)});
  }
  for (const Scalar& scalar : example.scalars) arguments.push_back({scalar.name, scalar.value});

  Outcome outcome;
  try {
    const std::vector<Tensor> results = formula.run(arguments);
    for (std::size_t n = 0; n < results.size(); ++n) {
      outcome.tensors[formula.outputs()[n]] = Snapshot::of(results[n]);
    }
  } catch (const Error& error) {
    // A GPU that finds it only at its next wait says so in a last line.
    const std::string message = error.what();
    const std::string late = fmt::format("\n  {} found this", formula.options().device->name());
    outcome.refusal = message.substr(0, message.find(late));
  }
  for (std::size_t n = 0; n < buffers.size(); ++n) inspect_buffer(example, n, buffers[n], outcome);
  return outcome;
}

Formula formula_of(const Case& example, const Device& device) {
  return Formula(example.text,
                 {.base = example.base, .outputs = example.outputs, .device = device});
}

/// For each element of the tensor `name`; all 0 where it is exact.
std::vector<double> tolerances_of(Case example, const std::string& name, std::size_t count) {
  if (std::ranges::count(example.inexact, name) == 0) return std::vector<double>(count);
  example.text = example.error_text;
  example.outputs = {"e_" + name};
  example.scalars.push_back({"eps", example.eps});
  const Outcome outcome = run(example, formula_of(example, "reference"), true);
  if (!outcome.refusal.empty())
    throw Error("the bound on the error is refused: " + outcome.refusal);
  return outcome.tensors.at(example.outputs[0]).reals();
}

Shape position_of(std::int64_t element, const Shape& shape) {
  Shape position(shape.size());
  for (std::size_t axis = shape.size(); axis-- > 0; element /= shape[axis]) {
    position[axis] = element % shape[axis];
  }
  return position;
}

template <typename T>
std::string list_differences(const std::vector<T>& actual, const std::vector<T>& expected,
                             const std::vector<double>& tolerances, const Shape& shape) {
  std::string list;
  int count = 0;
  for (std::int64_t n = 0; n < std::ssize(actual); ++n) {
    const T a = actual[n];
    const T b = expected[n];
    if (a == b || (std::isnan(a) && std::isnan(b))) continue;
    const double gap = std::abs(static_cast<double>(a) - static_cast<double>(b));
    if (std::isfinite(gap) && gap < tolerances.at(n)) continue;
    if (++count > 4) continue;
    list += fmt::format("\n    at {}: {}, not {} (tolerance {:.3g})", show(position_of(n, shape)),
                        a, b, tolerances[n]);
  }
  return count == 0 ? "" : fmt::format("{} of {} elements differ{}", count, actual.size(), list);
}

std::string compare(const Case& example, const std::string& name, const Snapshot& actual,
                    const Snapshot& expected) {
  if (actual.header() != expected.header()) return actual.header() + ", not " + expected.header();
  if (same(actual.bytes, expected.bytes)) return "";
  const std::vector<double> tolerances =
      tolerances_of(example, name, actual.bytes.size() / size_of(actual.dtype));
  if (is_float(actual.dtype)) {
    return list_differences(actual.reals(), expected.reals(), tolerances, actual.shape);
  }
  const std::string list =
      list_differences(actual.integers(), expected.integers(), tolerances, actual.shape);
  return list.empty() ? "a bool is stored as a byte other than 0 or 1" : list;
}

std::string compare(const Case& example, const Outcome& actual, const Outcome& expected) {
  if (!expected.refusal.empty() && !example.may_be_refused) return "refused: " + expected.refusal;
  if (actual.refusal != expected.refusal) {
    return fmt::format("the refusal is \"{}\", not \"{}\"", actual.refusal, expected.refusal);
  }
  if (!expected.damage.empty()) return "on reference, " + expected.damage;
  if (!actual.damage.empty()) return actual.damage;
  for (const auto& [name, tensor] : expected.tensors) {
    const std::string difference = compare(example, name, actual.tensors.at(name), tensor);
    if (!difference.empty()) return fmt::format("{} ({}): {}", name, tensor.header(), difference);
  }
  return "";
}

std::string first_values(const Input& input, const Bytes& buffer) {
  constexpr std::int64_t kShown = 12;
  std::int64_t size = 1;
  for (const std::int64_t extent : input.view.shape) size *= extent;
  if (size > kShown) return "";
  std::string text = ":";
  for (const double value : snapshot_of(input, buffer).reals()) text += fmt::format(" {}", value);
  return text;
}

}  // namespace

std::string describe(const Case& example) {
  std::string text = fmt::format("{}\n  base {}, outputs", example.text, example.base);
  for (const std::string& output : example.outputs) text += " " + output;
  for (const Input& input : example.inputs) {
    const View& view = input.view;
    text +=
        fmt::format("\n  {}: {}{} at {}, strides {}, offset {} in buffer {}{}", input.name,
                    to_string(view.dtype), show(view.shape), show(view.origin), show(view.strides),
                    view.offset, input.buffer, first_values(input, example.buffers[input.buffer]));
  }
  for (const auto& [name, value] : example.scalars) {
    const auto* real = std::get_if<double>(&value);
    text += real != nullptr ? fmt::format("\n  {}: {:#}", name, *real)
                            : fmt::format("\n  {}: {}", name, std::get<std::int64_t>(value));
  }
  return text;
}

std::string compare_devices(const Case& example, const Device& device) {
  const Outcome expected = run(example, formula_of(example, "reference"), true);
  const Formula formula = formula_of(example, device);
  set_num_threads(1);
  const Outcome alone = run(example, formula, true);
  if (std::string difference = compare(example, alone, expected); !difference.empty()) {
    return difference;
  }
  // The addresses change too, since the bits may not depend on those either.
  for (const int threads : {2, 7}) {
    set_num_threads(threads);
    const Outcome shared = run(example, formula, threads == 7);
    const auto agrees = [&](const auto& entry) {
      return same(entry.second.bytes, shared.tensors.at(entry.first).bytes);
    };
    if (shared.refusal != alone.refusal || !shared.damage.empty() ||
        !std::ranges::all_of(alone.tensors, agrees)) {
      return fmt::format("another run, with {} threads on the host, gives other bits. {}", threads,
                         compare(example, shared, expected));
    }
  }
  return "";
}

}  // namespace ricci::test
