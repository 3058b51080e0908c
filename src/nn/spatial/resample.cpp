#include "nn/spatial/resample.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/check.hpp"
#include "nn/spatial/phases.hpp"
#include "ops/linear_map.hpp"

namespace ricci::nn {
namespace {

using Kind = Resampling::Kind;

/// The statements for one axis, where `u` is an element of the input and `i` one of the result.
class Matrix {
 public:
  Matrix(Script& script, const Resampling& resampling, int axis, std::string_view real)
      : script_(script),
        resampling_(resampling),
        axis_(axis),
        real_(real),
        length_(script.bind(numbered("length", axis), resampling.length)),
        size_(script.bind(numbered("size", axis), resampling.size)),
        scale_(script.bind(numbered("scale", axis), resampling.scale)) {}

  /// Defines `from` and `weight` for this axis. A tap that has no element reads position -1.
  std::string tables(bool is_transposed) const {
    const Band band = is_transposed ? readers() : reads();
    const std::string other = fmt::format("({} + t)", band.first);
    const std::string i = is_transposed ? other : "r";
    const std::string u = is_transposed ? "r" : other;
    const std::string ranges =
        fmt::format("(r in 0:{}, t in 0:{})", is_transposed ? length_ : size_,
                    script_.bind(numbered("taps", axis_), band.taps));
    return fmt::format("from{0}[r,t] := {1} ? {2} : -1 {3}; weight{0}[r,t] := {4}({5}) {3}; ",
                       axis_, are_linked(i, u), other, ranges, real_, weight(i, u));
  }

  /// Where result `i` lies in the input. PyTorch finds the nearest element in f32, whatever the
  /// type.
  std::string source(const std::string& i) const {
    const double half = resampling_.is_centred ? 0.5 : 0;
    if (resampling_.kind == Kind::Nearest) {
      return fmt::format("min(i64(f32(f32({}) * f32({} + {}))), {} - 1)", scale_, i, half, length_);
    }
    return fmt::format("clip({0}({1}) * {0}({2} + {3}) - {3}, 0, {4} - 1)", real_, scale_, i, half,
                       length_);
  }

 private:
  /// Holds all that position `r` of one side is linked to on the other.
  struct Band {
    std::string first;
    std::int64_t taps = 0;
  };

  Band reads() const {
    if (resampling_.kind == Kind::Linear) return {fmt::format("i64({})", source("r")), 2};
    return {adaptive_start("r", length_, size_),
            adaptive_width(resampling_.length, resampling_.size)};
  }

  Band readers() const {
    const auto& [kind, length, size, scale, is_centred] = resampling_;
    if (kind == Kind::Area)
      return {adaptive_start("r", size_, length_), adaptive_width(size, length)};
    if (length == 1 || scale == 0) return {"0", size};
    // Solves `source` for the ends of the stretch that reaches `r`, with room for its rounding.
    const double half = is_centred ? 0.5 : 0;
    const double start = kind == Kind::Linear ? half - 1 : 0;
    const double stretch = (kind == Kind::Linear ? 2 : 1) / scale;
    const double slack = std::ldexp(static_cast<double>(size) + stretch + 1, -20);
    return {fmt::format("i64(ceil((r + {}) / {} - {}))", start, scale_,
                        script_.bind(numbered("margin", axis_), half + slack)),
            static_cast<std::int64_t>(stretch + 2 * slack) + 1};
  }

  std::string are_linked(const std::string& i, const std::string& u) const {
    if (resampling_.kind == Kind::Nearest) return fmt::format("{} == {}", source(i), u);
    if (resampling_.kind == Kind::Linear) return fmt::format("abs({} - {}) < 1", source(i), u);
    return fmt::format("{1} <= {0} && {0} < {2}", u, adaptive_start(i, length_, size_),
                       adaptive_end(i, length_, size_));
  }

  std::string weight(const std::string& i, const std::string& u) const {
    if (resampling_.kind == Kind::Nearest) return "1";
    if (resampling_.kind == Kind::Linear) return fmt::format("1 - abs({} - {})", source(i), u);
    return fmt::format("1 / ({} - {})", adaptive_end(i, length_, size_),
                       adaptive_start(i, length_, size_));
  }

  Script& script_;
  const Resampling& resampling_;
  int axis_;
  std::string_view real_;
  std::string length_;
  std::string size_;
  std::string scale_;
};

/// The axes that change. The last one is the dearest, so it gets the fewest elements: it ends those
/// that shrink, and leads those that grow.
std::vector<int> order_of_passes(const std::vector<Resampling>& axes, bool is_transposed) {
  std::vector<int> shrinking;
  std::vector<int> growing;
  for (int axis = 0; axis < std::ssize(axes); ++axis) {
    const Resampling& each = axes[axis];
    if (each.size == each.length && each.scale == 1) continue;
    ((each.size < each.length) != is_transposed ? shrinking : growing).push_back(axis);
  }
  shrinking.insert(shrinking.end(), growing.rbegin(), growing.rend());
  return shrinking;
}

Tensor apply(const Planes& planes, const std::vector<Resampling>& axes, const Tensor& x,
             bool is_transposed) {
  if (auto enlarged = is_transposed ? std::nullopt : enlarge_by_phases(planes, axes, x))
    return *enlarged;
  Script script(planes.op);
  std::string latest = script.bind("x", x);
  const Words indices = numbered_run("i", planes.dims);
  std::string text;
  for (const int axis : order_of_passes(axes, is_transposed)) {
    const Matrix matrix(script, axes[axis], axis, x.dtype() == DType::F64 ? "f64" : "f32");
    const std::string& i = indices[axis];
    const std::string next = numbered("z", axis);
    Words places = indices;
    std::string ending;
    if (axes[axis].kind == Kind::Nearest && !is_transposed) {
      text += fmt::format("from{0}[r] := {1} (r in 0:size{0}); ", axis, matrix.source("r"));
      places[axis] = fmt::format("clamp(from{}[{}])", axis, i);
    } else {
      text += matrix.tables(is_transposed);
      places[axis] = fmt::format("pad(from{}[{},t])", axis, i);
      ending = fmt::format(" * weight{}[{},t]", axis, i);
    }
    text += fmt::format("{} := {}{}; ", planes.access(next, indices), planes.access(latest, places),
                        ending);
    latest = next;
  }
  return script.run(fmt::format("{}{} := {}({})", text, planes.access("y", indices),
                                to_string(x.dtype()), planes.access(latest, indices)));
}

}  // namespace

Tensor resample(const Planes& planes, const Tensor& input, const std::vector<Resampling>& axes) {
  const auto map = [planes, axes](const Tensor& x, bool is_transposed) {
    return apply(planes, axes, x, is_transposed);
  };
  return planes.leave(apply_linear(map, planes.enter(input)));
}

std::string adaptive_start(std::string_view i, std::string_view length, std::string_view size) {
  return fmt::format("({} * {} // {})", i, length, size);
}

std::string adaptive_end(std::string_view i, std::string_view length, std::string_view size) {
  return fmt::format("((({0} + 1) * {1} + {2} - 1) // {2})", i, length, size);
}

std::int64_t adaptive_width(std::int64_t length, std::int64_t size) {
  if (length == 0 || size == 0) return 0;
  // A window starts at most `size - gcd` parts in `size` into its first element.
  return (length - std::gcd(length, size) + size - 1) / size + 1;
}

}  // namespace ricci::nn
