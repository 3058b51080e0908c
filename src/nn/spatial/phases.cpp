#include "nn/spatial/phases.hpp"

#include <fmt/format.h>

#include <bit>
#include <cmath>

namespace ricci::nn {
namespace {

using Kind = Resampling::Kind;

class Phases {
 public:
  Phases(const Planes& planes, const std::vector<Resampling>& axes)
      : planes_(planes), axes_(axes) {}

  bool fits() const {
    constexpr std::int64_t kMostTerms = 128;
    std::int64_t terms = 1;
    for (const auto& [kind, length, size, scale, is_centred] : axes_) {
      if (kind == Kind::Area || length < 2 || size % length != 0 || size / length > kMostTerms ||
          (kind == Kind::Linear && !is_centred) ||
          !std::has_single_bit<std::uint64_t>(size / length) ||
          scale != static_cast<double>(length) / static_cast<double>(size) || size > 1 << 22) {
        return false;
      }
      terms *= size / length * (kind == Kind::Linear ? 2 : 1);
    }
    return terms <= kMostTerms && axes_.back().size > axes_.back().length;
  }

  Tensor apply(const Tensor& x) const {
    Script script(planes_.op);
    script.bind("x", x);
    Words indices;
    Words ranges;
    Shape shape = x.shape();
    const int first_axis = x.ndim() - planes_.dims - (planes_.is_channels_last ? 1 : 0);
    for (int axis = 0; axis < planes_.dims; ++axis) {
      const Resampling& each = axes_[axis];
      indices.insert(indices.end(), {numbered("i", axis), numbered("r", axis)});
      ranges.push_back(fmt::format("i{0} in 0:{1}, r{0} in 0:{2}", axis,
                                   script.bind(numbered("length", axis), each.length),
                                   each.size / each.length));
      shape[first_axis + axis] = each.size;
    }
    return script
        .run(fmt::format("{} := {}({}) ({})", planes_.access("y", indices), to_string(x.dtype()),
                         value({}), joined(ranges, ", ")))
        .reshape(shape);
  }

 private:
  /// At these places of the first axes.
  std::string value(const Words& places) const {
    const int axis = static_cast<int>(places.size());
    if (axis == planes_.dims) return planes_.access("x", places);
    const auto at = [&](const char* pattern) {
      Words longer = places;
      longer.push_back(fmt::format(fmt::runtime(pattern), axis));
      return value(longer);
    };
    const std::int64_t factor = axes_[axis].size / axes_[axis].length;
    const std::string own = at("i{}");
    const bool is_last = axis + 1 == planes_.dims;
    // Along the lanes, a masked load is far quicker than a clamped one.
    const std::string before =
        is_last ? fmt::format("where(i{} > 0, {}, {})", axis, at("pad(i{}-1)"), own)
                : at("clamp(i{}-1)");
    const std::string after =
        is_last ? fmt::format("where(i{0} < length{0} - 1, {1}, {2})", axis, at("pad(i{}+1)"), own)
                : at("clamp(i{}+1)");
    std::string text;
    for (std::int64_t phase = factor - 1; phase >= 0; --phase) {
      const double shift = (static_cast<double>(phase) + 0.5) / static_cast<double>(factor) - 0.5;
      const std::string term =
          axes_[axis].kind == Kind::Nearest || shift == 0
              ? own
              : fmt::format("({} * {} + {} * {})", std::abs(shift), shift < 0 ? before : after,
                            1 - std::abs(shift), own);
      text = text.empty() ? term : fmt::format("where(r{} == {}, {}, {})", axis, phase, term, text);
    }
    return text;
  }

  const Planes& planes_;
  const std::vector<Resampling>& axes_;
};

}  // namespace

std::optional<Tensor> enlarge_by_phases(const Planes& planes, const std::vector<Resampling>& axes,
                                        const Tensor& x) {
  const Phases phases(planes, axes);
  return phases.fits() ? std::optional(phases.apply(x)) : std::nullopt;
}

}  // namespace ricci::nn
