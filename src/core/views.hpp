// Views as functions from one layout to the next; `Tensor` documents what each means.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "core/layout.hpp"
#include "ricci/shape.hpp"

namespace ricci::views {

Layout index(const Layout& layout, std::span<const Selector> selectors);
Layout slice(const Layout& layout, int axis, const Slice& slice);
Layout flip(const Layout& layout, const Axes& axes);
Layout permute(const Layout& layout, const std::vector<int>& axes);
Layout transpose(const Layout& layout);
Layout transpose(const Layout& layout, int first, int second);
Layout broadcast_to(const Layout& layout, const Dims& shape);
Layout squeeze(const Layout& layout, const Axes& axes);
/// The first position of an axis, which may be empty.
Layout without_axis(const Layout& layout, int axis);
Layout unsqueeze(const Layout& layout, int axis);
Layout diagonal(const Layout& layout, std::int64_t offset, int first, int second);
Layout windows(const Layout& layout, int axis, std::int64_t size, std::int64_t step);
Layout with_origin(const Layout& layout, const Dims& origin);

/// `shape` with its -1, if it has one, worked out. Refuses a change in the number of elements.
Dims resolve_reshape(const Layout& layout, const Dims& shape);

/// The same elements in row-major order under a resolved shape, if strides can express that.
std::optional<Layout> reshape(const Layout& layout, const Dims& shape);

}  // namespace ricci::views
