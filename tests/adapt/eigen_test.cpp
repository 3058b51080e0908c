#include "ricci/adapt/eigen.hpp"

#include "adapt/checks.hpp"

namespace ricci::test {
namespace {

using Eigen::MatrixXf;
using testing::ElementsAre;
using RowMajor = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

static_assert(!Adapted<Eigen::MatrixXcf>);

template <typename Matrix = MatrixXf>
Matrix numbered() {
  return Matrix{{0, 1, 2, 3}, {4, 5, 6, 7}, {8, 9, 10, 11}};
}

/// Each element of the tensor is at the address of Eigen's.
template <typename Dense>
void expect_shared(Dense&& dense) {
  const Tensor tensor = dense;
  constexpr bool kIsVector = std::remove_cvref_t<Dense>::IsVectorAtCompileTime;
  ASSERT_EQ(tensor.shape(), (kIsVector ? Shape{dense.size()} : Shape{dense.rows(), dense.cols()}));
  EXPECT_FALSE(tensor.read_only());
  for (Eigen::Index i = 0; i < dense.rows(); ++i) {
    for (Eigen::Index j = 0; j < dense.cols(); ++j) {
      const Tensor element = kIsVector ? tensor.index({i + j}) : tensor.index({i, j});
      EXPECT_EQ(element.data(), &dense(i, j));
    }
  }
}

template <typename Matrix>
void expect_views_shared() {
  auto m = numbered<Matrix>();
  expect_shared(m);
  expect_shared(m.block(1, 1, 2, 3));
  expect_shared(m.row(1));
  expect_shared(m.col(2).tail(2));
  expect_shared(m.transpose());
  expect_shared(m.diagonal(1));
}

TEST(Eigen, SharesColumnMajorViews) { expect_views_shared<MatrixXf>(); }

TEST(Eigen, SharesRowMajorViews) { expect_views_shared<RowMajor>(); }

TEST(Eigen, SharesArraysMapsAndRefs) {
  MatrixXf m = numbered();
  expect_shared(numbered<Eigen::Array<int, 3, 4>>());
  expect_shared(m.array());
  expect_shared(EigenMap<MatrixXf>(m.data(), 2, 2, {6, 2}));
  expect_shared(Eigen::Map<Eigen::VectorXf, 0, Eigen::InnerStride<3>>(m.data() + 1, 4));
  expect_shared(Eigen::Ref<MatrixXf>(m.bottomRows(2)));
  expect_shared(MatrixXf(0, 3));
  expect_shared(MatrixXf(0, 3).diagonal());
}

TEST(Eigen, IsAnArgumentAndATarget) {
  const MatrixXf a = numbered();
  MatrixXf c = MatrixXf::Zero(4, 4);
  const Formula product("C[i,j] = A[i,k] * B[k,j]");
  product({{"C", c.topRightCorner(3, 3)}, {"A", a}, {"B", a.transpose()}});
  EXPECT_EQ(MatrixXf(c.topRightCorner(3, 3)), MatrixXf(a * a.transpose()));
  EXPECT_EQ(sum(c).item<float>(), c.topRightCorner(3, 3).sum());
}

TEST(Eigen, IsReadOnlyIfConst) {
  const MatrixXf m = numbered();
  EXPECT_TRUE(Tensor(m).read_only());
  EXPECT_TRUE(Tensor(m.row(1)).read_only());
  EXPECT_TRUE(Tensor(m.diagonal()).read_only());
  EXPECT_TRUE(Tensor(Eigen::Map<const MatrixXf>(m.data(), 2, 2)).read_only());
  const Eigen::MatrixBase<MatrixXf>& base = m;
  EXPECT_EQ(Tensor(base).data(), m.data());
}

TEST(Eigen, IsMovedAndKeptIfTemporary) {
  MatrixXf m = numbered();
  const float* address = m.data();
  const Tensor moved = std::move(m);
  const Tensor fixed = Eigen::Vector4d(1, 2, 3, 4);
  EXPECT_EQ(moved.data(), address);
  EXPECT_THAT(values(moved.index({1})), ElementsAre(4, 5, 6, 7));
  EXPECT_THAT(values(fixed), ElementsAre(1, 2, 3, 4));
}

TEST(Eigen, EvaluatesAnExpressionIntoAReadOnlyCopy) {
  MatrixXf m = numbered();
  const Tensor reversed = m.row(0).reverse();
  const Tensor product = m.topRows(2) * m.topRows(2).transpose();
  m.setZero();
  EXPECT_TRUE(reversed.read_only());
  EXPECT_THAT(values(reversed), ElementsAre(3, 2, 1, 0));
  EXPECT_THAT(values(product), ElementsAre(14, 38, 38, 126));
}

TEST(Eigen, HasTheNarrowFloats) {
  const Eigen::Vector2f x(1.5F, -2);
  const Tensor half = x.cast<Eigen::half>();
  const Tensor brain = x.cast<Eigen::bfloat16>();
  EXPECT_THAT(values(half), ElementsAre(1.5, -2));
  EXPECT_THAT(values(brain), ElementsAre(1.5, -2));
}

TEST(Eigen, MapsAStridedTensor) {
  const Tensor part = counting(3, 4).index({Slice{.step = -1}, Slice{.start = 1, .step = 2}});
  const MatrixXf expected{{9, 11}, {5, 7}, {1, 3}};
  EXPECT_EQ(MatrixXf(as_eigen<MatrixXf>(part)), expected);
  EXPECT_EQ(MatrixXf(as_eigen<const RowMajor>(part)), expected);
  const Tensor back = as_eigen<MatrixXf>(part);
  EXPECT_EQ(back.data(), part.data());
  EXPECT_EQ(back.strides(), part.strides());

  const Tensor column = part.index({Slice{}, 1});
  as_eigen<Eigen::Vector3f>(column)(2) = 30;
  as_eigen<Eigen::RowVectorXf>(column)(1) = 70;
  EXPECT_THAT(values(column), ElementsAre(11, 70, 30));
}

TEST(Eigen, RefusesWhatItCannotMap) {
  using AtMostTwo = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, 0, 2, 2>;
  const Tensor x = counting(3, 4);
  const Tensor broadcast = counting(1, 4).broadcast_to({3, 4});
  EXPECT_THAT([&] { as_eigen<Eigen::VectorXf>(x); }, refuses("rank 1"));
  EXPECT_THAT([&] { as_eigen<Eigen::Matrix3f>(x); }, refuses("axis 1 of the view has size 3"));
  EXPECT_THAT([&] { as_eigen<AtMostTwo>(x); }, refuses("has size 2"));
  EXPECT_THAT([&] { as_eigen<Eigen::MatrixXd>(x); }, refuses("holds f64"));
  EXPECT_THAT([&] { as_eigen<const MatrixXf>(broadcast); }, refuses("stride of 0"));
}

}  // namespace
}  // namespace ricci::test
