// Holds the tables of which lane has which element against those of NVIDIA's CuTe.
// The build leaves it out where that is missing, but the linter reads every file.
#if __has_include(<cute/atom/mma_traits_sm80.hpp>)
#include <gtest/gtest.h>

// The traits need this before them.
#include <cute/tensor.hpp>
//
#include <cute/atom/mma_traits_sm80.hpp>

#include "plan/matrix_instruction.hpp"

namespace ricci::test {
namespace {

/// CuTe's layouts lead from a lane and an element to a place in a column-major matrix.
template <typename Layout>
void expect_same(const plan::Fragment& ours, int height) {
  ASSERT_EQ(ours.elements, cute::size<1>(Layout{}));
  for (int lane = 0; lane < 32; ++lane) {
    for (int element = 0; element < ours.elements; ++element) {
      const plan::Cell cell = ours.cell(lane, element);
      EXPECT_EQ(cell.down + cell.across * height, Layout{}(lane, element))
          << "lane " << lane << ", element " << element;
    }
  }
}

template <typename Operation>
void expect_same(const plan::MatrixInstruction& ours) {
  using Traits = cute::MMA_Traits<Operation>;
  EXPECT_TRUE(typename Traits::Shape_MNK{} ==
              cute::make_shape(ours.rows, ours.columns, ours.depth));
  expect_same<typename Traits::ALayout>(ours.left, ours.rows);
  expect_same<typename Traits::BLayout>(ours.right, ours.columns);
  expect_same<typename Traits::CLayout>(ours.sums, ours.rows);
}

TEST(MatrixInstructions, HaveTheLanesThatCuteGivesThem) {
  using enum plan::Factor;
  expect_same<cute::SM80_16x8x8_F32F16F16F32_TN>(plan::mma_sync(F16, 8));
  expect_same<cute::SM80_16x8x16_F32F16F16F32_TN>(plan::mma_sync(F16, 16));
  expect_same<cute::SM80_16x8x16_F32BF16BF16F32_TN>(plan::mma_sync(BF16, 16));
  expect_same<cute::SM80_16x8x8_F32TF32TF32F32_TN>(plan::mma_sync(TF32, 8));
}

}  // namespace
}  // namespace ricci::test
#endif
