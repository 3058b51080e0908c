// The reasoning about strides, against enumeration of every element.
#include "core/layout.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <set>

#include "core/views.hpp"

namespace ricci {
namespace {

constexpr int kCases = 5000;

Dims offsets_of(const Layout& layout) {
  Dims offsets = {layout.offset};
  for (int axis = 0; axis < layout.rank(); ++axis) {
    Dims longer;
    for (const std::int64_t offset : offsets) {
      for (std::int64_t n = 0; n < layout.shape[axis]; ++n) {
        longer.push_back(offset + n * layout.strides[axis]);
      }
    }
    offsets = longer;
  }
  return offsets;
}

std::string describe(const Layout& layout) {
  return "shape " + format_dims(layout.shape) + ", strides " + format_dims(layout.strides);
}

class RandomLayouts : public testing::Test {
 protected:
  std::int64_t draw(std::int64_t least, std::int64_t most) {
    return least + static_cast<std::int64_t>(random_() % (most - least + 1));
  }

  /// About half of the axes continue the next one without a gap.
  Layout any_layout(std::int64_t least_size) {
    Layout layout = dense_layout(Dims(draw(0, 4), 1));
    layout.offset = draw(0, 9);
    std::int64_t continued = 1;
    for (int axis = layout.rank() - 1; axis >= 0; --axis) {
      layout.shape[axis] = draw(least_size, 4);
      layout.strides[axis] = draw(0, 1) == 0 ? continued : draw(-12, 12);
      continued = layout.shape[axis] * layout.strides[axis];
    }
    return layout;
  }

  Dims any_shape_of(std::int64_t size) {
    Dims shape;
    while (size > 1 && shape.size() < 6) {
      const std::int64_t factor = draw(1, 8);
      if (size % factor != 0) continue;
      shape.push_back(factor);
      size /= factor;
    }
    shape.push_back(size);
    return shape;
  }

 private:
  std::mt19937_64 random_{2};
};

TEST_F(RandomLayouts, OverlapThemselvesExactlyWhenTwoOffsetsAreEqual) {
  for (int n = 0; n < kCases; ++n) {
    const Layout layout = any_layout(0);
    const Dims offsets = offsets_of(layout);
    const bool repeats = std::set(offsets.begin(), offsets.end()).size() < offsets.size();
    ASSERT_EQ(overlaps_itself(layout), repeats) << describe(layout);
  }
}

TEST_F(RandomLayouts, SpanFromTheLowestOffsetToTheHighest) {
  for (int n = 0; n < kCases; ++n) {
    const Layout layout = any_layout(1);
    const auto [lowest, highest] = std::ranges::minmax(offsets_of(layout));
    ASSERT_EQ(span_of(layout).begin, lowest) << describe(layout);
    ASSERT_EQ(span_of(layout).end, highest + 1) << describe(layout);
  }
}

TEST_F(RandomLayouts, AreDenseExactlyWhenTheOffsetsCountUp) {
  for (int n = 0; n < kCases; ++n) {
    const Layout layout = any_layout(0);
    Layout dense = dense_layout(layout.shape);
    dense.offset = layout.offset;
    ASSERT_EQ(is_dense(layout), offsets_of(layout) == offsets_of(dense)) << describe(layout);
  }
}

/// The only layout of `shape` that could have `offsets`: each stride is read off its first step.
Layout candidate_for(const Dims& offsets, const Dims& shape) {
  Layout layout = dense_layout(shape);
  layout.offset = offsets.front();
  for (int axis = 0; axis < layout.rank(); ++axis) {
    if (shape[axis] > 1) layout.strides[axis] = offsets[layout.strides[axis]] - offsets.front();
  }
  return layout;
}

TEST_F(RandomLayouts, ReshapeToAViewWheneverStridesCanExpressIt) {
  for (int n = 0; n < kCases; ++n) {
    const Layout layout = any_layout(1);
    const Dims shape = any_shape_of(layout.size());
    SCOPED_TRACE(describe(layout) + " to " + format_dims(shape));
    const Dims offsets = offsets_of(layout);
    const std::optional<Layout> view = views::reshape(layout, shape);
    ASSERT_EQ(view.has_value(), offsets_of(candidate_for(offsets, shape)) == offsets);
    ASSERT_EQ(offsets_of(view.value_or(layout)), offsets);
  }
}

TEST(Layout, OfAHugeSteppedSliceDoesNotOverlapItself) {
  const Layout whole = dense_layout({1 << 20, 1 << 20, 1 << 20});
  const Layout stepped = views::slice(views::slice(whole, 1, {.step = -3}), 2, {.step = 7});
  EXPECT_FALSE(overlaps_itself(views::transpose(stepped)));
  EXPECT_TRUE(overlaps_itself(views::windows(stepped, 2, 3, 2)));
  EXPECT_FALSE(overlaps_itself(views::windows(stepped, 2, 3, 3)));
}

}  // namespace
}  // namespace ricci
