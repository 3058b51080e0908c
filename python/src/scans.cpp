// Scans and sorts. They take PyTorch's arguments.

#include <string>

#include "define.hpp"

namespace ricci::python {
namespace {

/// NumPy would flatten where none is given, so the last axis is no safe default.
int scan_axis(const char* op, const Tensor& x, std::optional<int> dim) {
  if (dim || x.ndim() <= 1) return dim.value_or(-1);
  throw Error(std::string(op) + ": the input has " + std::to_string(x.ndim()) +
              " axes\n  pass dim, or flatten it with reshape(-1)");
}

using Axis = std::optional<int>;

}  // namespace

void bind_scans(nb::module_& module) {
  const auto dim = ("dim"_a = nb::none());
  const auto dtype = ("dtype"_a = nb::none());
  define(
      module, "cumsum",
      +[](const Tensor& x, Axis axis, std::optional<DType> type) {
        return cumsum(x, scan_axis("cumsum", x, axis), type);
      },
      "input"_a, dim, nb::kw_only(), dtype, "The running sum along `dim`.");
  define(
      module, "cumprod",
      +[](const Tensor& x, Axis axis, std::optional<DType> type) {
        return cumprod(x, scan_axis("cumprod", x, axis), type);
      },
      "input"_a, dim, nb::kw_only(), dtype, "The running product along `dim`.");
  define(
      module, "logcumsumexp",
      +[](const Tensor& x, Axis axis) {
        return logcumsumexp(x, scan_axis("logcumsumexp", x, axis));
      },
      "input"_a, dim, "The running `logsumexp` along `dim`.");
  define(
      module, "sort",
      +[](const Tensor& x, Axis axis, bool descending, bool stable) {
        return sort(x, axis.value_or(-1), descending, stable);
      },
      "input"_a, dim, "descending"_a = false, "stable"_a = false,
      "The values and indices in order along `dim`, by default the last. Always stable.");
  define(
      module, "argsort",
      +[](const Tensor& x, Axis axis, bool descending, bool stable) {
        return argsort(x, axis.value_or(-1), descending, stable);
      },
      "input"_a, dim, "descending"_a = false, "stable"_a = false, "The indices of `sort`.");
  define(
      module, "topk",
      +[](const Tensor& x, std::int64_t k, Axis axis, bool largest, bool sorted) {
        return topk(x, k, axis.value_or(-1), largest, sorted);
      },
      "input"_a, "k"_a, dim, "largest"_a = true, "sorted"_a = true,
      "The values and indices of the `k` greatest or least elements, always in order.");
}

}  // namespace ricci::python
