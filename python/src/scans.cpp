// Scans and sorts. They take PyTorch's arguments, and `axis` as another name for `dim`.

#include "ricci/scans.hpp"

#include <string>

#include "binding.hpp"
#include "ricci/error.hpp"

namespace ricci::python {
namespace {

using Axis = Optional<int, to_int>;
using Type = Optional<DType, to_dtype>;

int sort_axis(const char* op, const Axis& dim, const Axis& axis) {
  if (dim.value && axis.value) {
    throw Error(std::string(op) + ": dim and axis are the same argument\n  pass one of them");
  }
  return dim.value.value_or(axis.value.value_or(-1));
}

/// NumPy would flatten where none is given, so the last axis is no safe default.
int scan_axis(const char* op, const Tensor& x, const Axis& dim, const Axis& axis) {
  if (!dim.value && !axis.value && x.ndim() > 1) {
    throw Error(std::string(op) + ": the input has " + std::to_string(x.ndim()) +
                " axes\n  pass dim, or flatten it with reshape(-1)");
  }
  return sort_axis(op, dim, axis);
}

template <typename Call>
nb::object named_pair(const Call& call) {
  const Sorted sorted = without_gil(call);
  return nb::module_::import_("ricci._sorted").attr("Sorted")(sorted.values, sorted.indices);
}

/// Defines each op both as a function and as a method.
struct Ops {
  nb::module_& module;
  nb::class_<Tensor>& tensor;

  template <typename Function, typename... Extras>
  void define(const char* name, Function function, const Extras&... extras) const {
    module.def(name, function, "input"_a, extras...);
    tensor.def(name, function, extras...);
  }

  void typed_scan(const char* name, Tensor (*scan)(const Tensor&, int, std::optional<DType>),
                  const char* doc) const {
    const auto function = [=](const TensorLike& x, Axis dim, Type dtype, Axis axis) {
      return scan(x, scan_axis(name, x, dim, axis), dtype.value);
    };
    define(name, function, "dim"_a = nb::none(), nb::kw_only(), "dtype"_a = nb::none(),
           "axis"_a = nb::none(), ReleasesGil(), doc);
  }
};

Tensor call_logcumsumexp(const TensorLike& x, Axis dim, Axis axis) {
  return logcumsumexp(x, scan_axis("logcumsumexp", x, dim, axis));
}

nb::object call_sort(const TensorLike& x, Axis dim, Flag descending, Flag stable, Axis axis) {
  return named_pair([&] { return sort(x, sort_axis("sort", dim, axis), descending, stable); });
}

Tensor call_argsort(const TensorLike& x, Axis dim, Flag descending, Flag stable, Axis axis) {
  return argsort(x, sort_axis("argsort", dim, axis), descending, stable);
}

nb::object call_topk(const TensorLike& x, Int64 k, Axis dim, Flag largest, Flag sorted, Axis axis) {
  return named_pair([&] { return topk(x, k, sort_axis("topk", dim, axis), largest, sorted); });
}

}  // namespace

void bind_scans(nb::module_& module, nb::class_<Tensor>& tensor) {
  const Ops ops{module, tensor};
  ops.typed_scan("cumsum", cumsum, "The running sum along `dim`.");
  ops.typed_scan("cumprod", cumprod, "The running product along `dim`.");
  ops.define("logcumsumexp", call_logcumsumexp, "dim"_a = nb::none(), nb::kw_only(),
             "axis"_a = nb::none(), ReleasesGil(), "The running `logsumexp` along `dim`.");
  ops.define("sort", call_sort, "dim"_a = nb::none(), "descending"_a = false, "stable"_a = false,
             nb::kw_only(), "axis"_a = nb::none(),
             "The values and indices in order along `dim`, by default the last. Always stable.");
  ops.define("argsort", call_argsort, "dim"_a = nb::none(), "descending"_a = false,
             "stable"_a = false, nb::kw_only(), "axis"_a = nb::none(), ReleasesGil(),
             "The indices of `sort`.");
  ops.define("topk", call_topk, "k"_a, "dim"_a = nb::none(), "largest"_a = true, "sorted"_a = true,
             nb::kw_only(), "axis"_a = nb::none(),
             "The values and indices of the `k` greatest or least elements, always in order.");
}

}  // namespace ricci::python
