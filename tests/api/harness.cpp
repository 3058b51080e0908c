#include "api/harness.hpp"
#include "devices/cast.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace ricci::test {
namespace {

void collect(const Tensor& tensor, Values& values) {
  if (tensor.ndim() == 0) return values.push_back(tensor.item<double>());
  if (!tensor.device().has_host_memory() && tensor.is_contiguous()) {
    return collect(tensor.to("cpu"), values);
  }
  for (std::int64_t n = 0; n < tensor.size(0); ++n) collect(tensor.index({n}), values);
}

bool is_close(double actual, double expected, double tolerance) {
  if (std::isnan(expected)) return std::isnan(actual);
  if (std::isinf(expected)) return actual == expected;
  return std::abs(actual - expected) <= tolerance * (1 + std::abs(expected));
}

struct TensorMatcher {
  using is_gtest_matcher = void;

  DType dtype;
  Shape shape;
  Values values;
  double tolerance;

  bool MatchAndExplain(const Tensor& tensor, std::ostream* /*explanation*/) const {
    return tensor.dtype() == dtype && tensor.shape() == shape &&
           std::ranges::equal(values_of(tensor), values, [this](double actual, double expected) {
             return is_close(actual, expected, tolerance);
           });
  }

  void DescribeTo(std::ostream* stream) const {
    *stream << to_string(dtype) << " of shape " << testing::PrintToString(shape) << " with "
            << testing::PrintToString(values);
  }

  void DescribeNegationTo(std::ostream* stream) const { DescribeTo(&(*stream << "not ")); }
};

}  // namespace

Values values_of(const Tensor& tensor) {
  Values values;
  if (tensor.size() > 0) collect(tensor, values);
  return values;
}

testing::Matcher<const Tensor&> Is(DType dtype, const Shape& shape, const Values& values,
                                   double tolerance) {
  return TensorMatcher{dtype, shape, values, tolerance};
}

testing::Matcher<const Tensor&> Is(const Tensor& expected, double tolerance) {
  return Is(expected.dtype(), expected.shape(), values_of(expected), tolerance);
}

bool start_together(const Tensor& a, const Tensor& b) {
  if (a.device().has_host_memory()) return a.data() == b.data();
  const auto first_of = [](const Tensor& x) {
    return x.index(std::vector<Selector>(x.ndim(), std::int64_t{0}));
  };
  const Tensor kept = first_of(a).copy();
  const bool follows = std::ranges::all_of(std::array{0, 1}, [&](int mark) {
    first_of(a).fill(mark);
    return first_of(b).item<int>() == mark;
  });
  first_of(a).copy_from(kept);
  return follows;
}

testing::AssertionResult refuses(const std::function<void()>& call,
                                 const std::vector<std::string>& parts) {
  try {
    call();
    // A GPU raises what data has done wrong at its next wait.
    for (const std::string& name : gpu_devices()) Device(name).synchronize();
  } catch (const Error& error) {
    for (const std::string& part : parts) {
      if (std::string_view(error.what()).find(part) != std::string_view::npos) continue;
      return testing::AssertionFailure() << "'" << part << "' is not in:\n" << error.what();
    }
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "it was not refused";
}

Tensor OnDevice::make(DType dtype, const Shape& shape, const Values& values) const {
  const std::vector<Number> numbers(values.begin(), values.end());
  try {
    return from_numbers(numbers, shape, dtype, device);
  } catch (const Error& error) {
    if (std::string_view(error.what()).find("cannot hold") == std::string_view::npos) throw;
    return cast_numbers(numbers, shape, dtype, device);
  }
}

Tensor OnDevice::list(const Values& values, DType dtype) const {
  return make(dtype, {std::ssize(values)}, values);
}

Tensor OnDevice::iota(const Shape& shape, DType dtype) const {
  Values values(std::reduce(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies()));
  std::iota(values.begin(), values.end(), 0.0);
  return make(dtype, shape, values);
}

std::vector<Tensor> OnDevice::layouts_of(const Tensor& dense) const {
  const auto copied = [&](const Tensor& view) {
    return make(view.dtype(), view.shape(), values_of(view));
  };
  const Tensor column = dense.unsqueeze(-1);
  Shape widened = column.shape();
  widened.back() = 3;
  Values interleaved = values_of(column.broadcast_to(widened));
  for (std::size_t n = 0; n < interleaved.size(); ++n) {
    if (n % 3 != 1) interleaved[n] = 99;
  }
  return {dense, copied(dense.transpose()).transpose(), copied(dense.flip()).flip(),
          make(dense.dtype(), widened, interleaved).index({Ellipsis{}, 1}),
          dense.with_origin(Shape(dense.shape().size(), -2))};
}

std::vector<DType> OnDevice::all_types() const {
  std::vector<DType> types(kAllTypes.begin(), kAllTypes.end());
  std::erase_if(types, [&](DType dtype) { return !device.supports(dtype); });
  return types;
}

}  // namespace ricci::test
