// The worked examples in formulas.jsonl, on every device, with the inputs in several layouts.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <fstream>
#include <nlohmann/json.hpp>
#include <regex>
#include <sstream>

#include "devices/choice.hpp"
#include "formula/gradients.hpp"
#include "formula/memory.hpp"
#include "ricci/formula.hpp"

namespace ricci::test {
namespace {

using Json = nlohmann::json;

const std::vector<Json>& cases() {
  static const std::vector<Json> all = [] {
    std::ifstream file(data_file("formulas.jsonl"));
    std::vector<Json> lines;
    for (std::string line; std::getline(file, line);) lines.push_back(Json::parse(line));
    return lines;
  }();
  return all;
}

Number number_of(const Json& value) {
  if (value.is_string()) return std::stod(value.get<std::string>());
  if (value.is_boolean()) return value.get<bool>();
  return value.is_number_integer() ? Number(value.get<std::int64_t>()) : value.get<double>();
}

Snapshot snapshot_of(const Json& tensor, DType dtype) {
  std::vector<Number> values;
  for (const Json& value : tensor["data"]) values.push_back(number_of(value));
  return {dtype, tensor["shape"].get<Shape>(), tensor["origin"].get<Shape>(),
          encode(values, dtype)};
}

Snapshot snapshot_of(const Json& tensor) {
  return snapshot_of(tensor, parse_dtype(tensor["dtype"].get<std::string>()));
}

View view_of(const Snapshot& tensor, std::string_view layout) {
  const std::size_t rank = tensor.shape.size();
  View view{tensor.dtype, tensor.shape, tensor.origin, Shape(rank), layout == "offset" ? 3 : 0};
  std::int64_t stride = 1;
  for (std::size_t n = 0; n < rank; ++n) {
    const std::size_t axis = layout == "permuted" ? n : rank - 1 - n;
    view.strides[axis] = stride * (layout == "stepped" ? 2 : 1);
    stride = view.strides[axis] * (view.shape[axis] + (layout == "offset" ? 1 : 0));
  }
  for (std::size_t axis = 0; axis < rank && layout == "flipped"; ++axis) view.flip(axis);
  return view;
}

/// The arguments of one call, in guarded memory.
class Call {
 public:
  Call(const Json& inputs, const Device& device, std::string_view layout) {
    for (auto input = inputs.begin(); input != inputs.end(); ++input) {
      if (input->is_object()) {
        arguments_.push_back(
            {input.key(), place(input.key(), snapshot_of(*input), device, layout)});
      } else {
        std::visit([&](auto x) { arguments_.push_back({input.key(), x}); }, number_of(*input));
      }
    }
  }

  const std::vector<Argument>& arguments() const { return arguments_; }

  /// The elements of the argument named `target` may have become `result`, and nothing else
  /// changed.
  void expect_unchanged(const std::string& target = "", const Snapshot& result = {}) {
    for (Placed& input : placed_) {
      const Bytes now = input.block.bytes();
      if (input.name == target && input.view.gather(now) == result.bytes) {
        input.view.scatter(result.bytes, input.before);
      }
      EXPECT_TRUE(now == input.before && input.block.margins_are_intact()) << input.name;
    }
  }

 private:
  struct Placed {
    std::string name;
    View view;
    Bytes before;
    GuardedBlock block;

    Placed(std::string key, View layout, Bytes bytes, const Device& device)
        : name(std::move(key)),
          view(std::move(layout)),
          before(std::move(bytes)),
          block(before, view.dtype, device, true) {}
  };

  Tensor place(const std::string& name, const Snapshot& elements, const Device& device,
               std::string_view layout) {
    const View view = view_of(elements, layout);
    Bytes bytes(view.reach(), std::byte{0xFF});
    view.scatter(elements.bytes, bytes);
    return placed_.emplace_back(name, view, bytes, device).block.tensor(view);
  }

  std::deque<Placed> placed_;
  std::vector<Argument> arguments_;
};

double tolerance_of(DType dtype) {
  if (dtype == DType::F64) return 1e-11;
  if (dtype == DType::F32) return 1e-4;
  return dtype == DType::F16 ? 2e-3 : 2e-2;
}

void expect_result(const Snapshot& actual, const Json& result) {
  ASSERT_EQ(actual.header(), snapshot_of(result).header());
  if (!is_float(actual.dtype)) {
    EXPECT_EQ(actual.integers(), snapshot_of(result).integers());
    return;
  }
  const std::vector<double> values = actual.reals();
  const std::vector<double> expected = snapshot_of(result, DType::F64).reals();
  for (std::size_t n = 0; n < values.size(); ++n) {
    const double tolerance = tolerance_of(actual.dtype) * (1 + std::abs(expected[n]));
    EXPECT_THAT(values[n], ::testing::NanSensitiveDoubleNear(
                               expected[n], std::isfinite(tolerance) ? tolerance : 0))
        << "element " << n;
  }
}

/// The message without the lines that echo the formula, each of which has its carets below it.
std::string without_echo(const std::string& message) {
  std::istringstream stream(message);
  std::vector<std::string> lines;
  for (std::string line; std::getline(stream, line);) {
    if (line.find_first_not_of(" ^") == std::string::npos && !lines.empty()) {
      lines.pop_back();
    } else {
      lines.push_back(line);
    }
  }
  return ::testing::PrintToString(lines);
}

void check(const Json& example, const Device& device, std::string_view layout) {
  const auto text = example["formula"].get<std::string>();
  SCOPED_TRACE(example["name"].get<std::string>() + ": " + text);
  Call call(example["inputs"], device, layout);
  try {
    const Formula formula(text, {.base = example["base"].get<int>(), .device = device});
    const Tensor result = formula(call.arguments());
    device.synchronize();
    ASSERT_TRUE(example.contains("result")) << "it was not refused";
    EXPECT_EQ(result.device(), device);
    expect_result(Snapshot::of(result), example["result"]);
    const bool is_new =
        text.find(":=") != std::string::npos && text.find_first_of(";\n") == std::string::npos;
    call.expect_unchanged(is_new ? "" : formula.outputs()[0], Snapshot::of(result));
  } catch (const Error& error) {
    ASSERT_TRUE(example.contains("error")) << error.what();
    for (const Json& part : example["error"]) {
      EXPECT_THAT(without_echo(error.what()), ::testing::HasSubstr(part.get<std::string>()));
    }
    call.expect_unchanged();
  } catch (const InternalError& error) {
    ADD_FAILURE() << error.what();
  }
}

/// Whether every subscript is affine, edges allowed.
bool is_affine(const std::string& text) {
  static const std::regex other(R"(\[[^\]]*(\[|//))");
  return !std::regex_search(text, other);
}

void expect_gradients(const Tensors& gradients, const FloatCall& call, const Json& example) {
  for (std::size_t n = 0; n < gradients.size(); ++n) {
    const std::string& name = call.names()[n];
    SCOPED_TRACE("the gradient for " + name);
    Json expected = example["inputs"][name];
    expected["data"] = example["gradients"].at(name);
    expect_result(Snapshot::of(gradients[n]), expected);
  }
}

void check_gradient(const Json& example, const Device& device, std::string_view layout) {
  const auto text = example["formula"].get<std::string>();
  SCOPED_TRACE(example["name"].get<std::string>() + ": " + text);
  const Formula formula(text, {.base = example["base"].get<int>(), .device = device});
  Json seed = example["result"];
  seed["data"] = example["cotangent"];
  const Json seeds = {{"cotangent", seed}};
  Call cotangents(seeds, device, layout);
  const Tensor cotangent = std::get<Tensor>(cotangents.arguments()[0].value);

  const Call inputs(example["inputs"], device, layout);
  const FloatCall call(formula, inputs.arguments());
  if (call.inputs().empty()) return;
  if (layout == "dense") {
    SCOPED_TRACE(call.gradient_text());
    expect_gradients(call.gradients_from_text({cotangent}), call, example);
    if (is_affine(text)) {
      EXPECT_THAT(call.gradient_text(), ::testing::Not(::testing::HasSubstr("scatters")));
    }
  }
  const auto [outputs, pullback] = vjp(call, call.inputs());
  set_num_threads(1);
  const Tensors gradients = pullback({cotangent});
  expect_gradients(gradients, call, example);
  for (const int threads : {7, 2}) {
    set_num_threads(threads);
    EXPECT_TRUE(
        std::ranges::equal(pullback({cotangent}), gradients, {}, Snapshot::of, Snapshot::of));
  }
  cotangents.expect_unchanged();
}

struct Trial {
  std::string device;
  std::string layout;
  const Json* example = nullptr;

  std::string name() const {
    return as_test_name(device + "_" + layout + "_" + (*example)["name"].get<std::string>());
  }
  friend void PrintTo(const Trial& trial, std::ostream* stream) { *stream << trial.name(); }
};

/// Of the examples that have `key`. The layouts vary fastest, so that a sample meets them all.
std::vector<Trial> trials_with(const char* key) {
  std::vector<Trial> trials;
  for (const std::string& device : tested_devices()) {
    for (const Json& example : cases()) {
      if (!example.contains(key)) continue;
      for (const char* layout : {"dense", "permuted", "flipped", "stepped", "offset"}) {
        trials.push_back({device, layout, &example});
      }
    }
  }
  return trials;
}

/// On a device that lacks `f64`, an example with such inputs must be refused as they are placed.
void check_or_expect_refusal(const Trial& trial, decltype(check) checker) {
  const Device device(trial.device);
  const Json& inputs = (*trial.example)["inputs"];
  const bool has_f64 = std::any_of(inputs.begin(), inputs.end(), [](const Json& input) {
    return input.is_object() && input["dtype"] == "f64";
  });
  const auto run = [&] { checker(*trial.example, device, trial.layout); };
  if (!has_f64 || device.supports(DType::F64)) return run();
  EXPECT_THAT(run, ::testing::ThrowsMessage<Error>(::testing::AllOf(
                       ::testing::HasSubstr("f64"), ::testing::HasSubstr(device.name()))));
}

class Cases : public ::testing::TestWithParam<Trial> {};
class GradientCases : public Cases {};

TEST_P(Cases, GiveTheirResultOrTheirRefusal) { check_or_expect_refusal(GetParam(), check); }

TEST_P(GradientCases, GiveTheirGradients) { check_or_expect_refusal(GetParam(), check_gradient); }

INSTANTIATE_TEST_SUITE_P(, Cases, ::testing::ValuesIn(trials_with("formula")),
                         [](const auto& test) { return test.param.name(); });
INSTANTIATE_TEST_SUITE_P(, GradientCases, ::testing::ValuesIn(trials_with("gradients")),
                         [](const auto& test) { return test.param.name(); });

}  // namespace
}  // namespace ricci::test
