#include "ricci/adapt/mdspan.hpp"

#include <array>

#include "adapt/checks.hpp"

namespace ricci::test {
namespace {

using testing::ElementsAre;

// A stand-in of rank 2, since not every supported compiler has <mdspan>.

using Pair = std::array<std::int16_t, 2>;

struct Extents {
  Extents(std::int16_t rows, std::int16_t columns) : sizes{rows, columns} {}
  Pair sizes;
};

struct Strided {
  Strided(Extents extents, Pair strides) : extents(extents), strides(strides) {}
  int operator()(int i, int j) const { return offset + i * strides[0] + j * strides[1]; }
  Extents extents;
  Pair strides;
  int offset = 0;
  bool is_strided = true;
};

struct RowMajor : Strided {
  explicit RowMajor(Extents extents) : Strided(extents, {extents.sizes[1], 1}) {}
};

template <typename T, typename Mapping = Strided, std::size_t Rows = std::dynamic_extent>
struct View {
  using index_type = std::int16_t;
  using extents_type = Extents;
  using mapping_type = Mapping;
  using reference = T&;

  View(T* data, Mapping map) : data(data), map(map) {}
  static constexpr std::size_t rank() { return 2; }
  static constexpr std::size_t static_extent(int n) { return n == 0 ? Rows : std::dynamic_extent; }
  T* const& data_handle() const { return data; }
  const Mapping& mapping() const { return map; }
  index_type extent(std::size_t n) const { return map.extents.sizes[n]; }
  index_type stride(std::size_t n) const { return map.strides[n]; }
  bool is_strided() const { return map.is_strided; }
  T& operator()(int i, int j) const { return data[map(i, j)]; }

  T* data;
  Mapping map;
};

struct Scaled : View<float> {
  using reference = float;
};
struct ByHandle : View<float> {
  std::shared_ptr<float> data_handle() const;
};
static_assert(Adapted<View<float>> && !Adapted<Scaled> && !Adapted<ByHandle>);

TEST(Mdspan, IsAnArgumentAndATarget) {
  std::array<float, 6> x = {0, 1, 2, 3, 4, 5};
  const View<float> corners(x.data(), {{2, 2}, {2, 3}});
  EXPECT_EQ(Tensor(corners).data(), x.data());
  EXPECT_THAT(values(corners), ElementsAre(0, 3, 2, 5));
  Formula("A[i,j] = A[j,i]")({{"A", corners}});
  EXPECT_THAT(x, ElementsAre(0, 1, 3, 2, 4, 5));
  EXPECT_TRUE(Tensor(View<const float>(x.data(), corners.map)).read_only());
}

TEST(Mdspan, StartsWhereItsMappingDoes) {
  std::array<float, 4> x = {0, 1, 2, 3};
  View<float> view(x.data(), {{1, 2}, {1, 2}});
  view.map.offset = 1;
  EXPECT_THAT(values(view), ElementsAre(1, 3));
}

TEST(Mdspan, NeedsOnlyFourMembers) {
  struct Bare {
    static constexpr int rank() { return 1; }
    const int* data_handle() const { return &numbers[2]; }
    int extent(int) const { return 3; }
    int stride(int) const { return -1; }
    int numbers[3] = {1, 2, 3};
  };
  EXPECT_THAT(values(Bare()), ElementsAre(3, 2, 1));
}

TEST(Mdspan, WithoutStridesIsRefused) {
  float x = 0;
  View<float> view(&x, {{1, 1}, {1, 1}});
  view.map.is_strided = false;
  EXPECT_THAT([&] { values(view); }, refuses("no strides"));
}

TEST(Mdspan, SharesAStridedTensor) {
  const Tensor part = counting(3, 5).index({Slice{.start = 1}, Slice{.step = 2}}).transpose();
  const auto view = as_mdspan<View<float>>(part);
  EXPECT_EQ(view(2, 1), 14);
  const Tensor back = view;
  EXPECT_EQ(back.data(), part.data());
  EXPECT_EQ(back.strides(), part.strides());

  const Tensor row = counting(2, 3).flip(0).index({Slice{.stop = 1}});
  EXPECT_EQ((as_mdspan<View<const float, RowMajor, 1>>(row)(0, 2)), 5);
}

TEST(Mdspan, RefusesWhatItCannotShare) {
  const auto strided = [](const Tensor& x) { return [x] { as_mdspan<View<float>>(x); }; };
  const Tensor x = counting(3, 2).transpose();
  EXPECT_THAT(strided(x.flip(0)), refuses("step back"));
  EXPECT_THAT(strided(x.index({0}).broadcast_to({2, 3})), refuses("overlap"));
  EXPECT_THAT(strided(x.index({0}).windows(0, 2)), refuses("overlap"));
  EXPECT_THAT(strided(x.index({0})), refuses("rank 2"));
  EXPECT_THAT(strided(empty({200, 200})), refuses("too narrow"));
  EXPECT_THAT(([&] { as_mdspan<View<float, RowMajor>>(x); }), refuses("use layout_stride"));
  EXPECT_THAT(([&] { as_mdspan<View<float, Strided, 3>>(x); }), refuses("has size 3"));
}

}  // namespace
}  // namespace ricci::test
