// Which products go to cuBLAS, and what comes back.
#include <ricci/ricci.hpp>

#include "backend/drivers/mocked.hpp"

namespace ricci::test {
namespace {

using testing::HasSubstr;
using testing::Not;

class LargeProducts : public Mocked {
 protected:
  LargeProducts() : Mocked("cuda") {}

  /// Small whole numbers, whose sums are exact in any order.
  static Tensor sample(int seed, const Shape& shape, DType dtype = DType::F32) {
    return floor(random::uniform(random::key(seed), shape) * 3.0 - 1.0).astype(dtype);
  }

  const Device device{"cuda"};
};

TEST_F(LargeProducts, GiveWhatTheCpuGivesInEveryOrientation) {
  const Tensor a = sample(1, {2, 260, 530}).index({Slice{}, Slice{}, Slice{3, 523}});
  struct Case {
    const char* text;
    Shape shape;
    DType dtype;
  };
  for (const auto& [text, shape, dtype] :
       {Case{"C[n,i,j] := A[n,i,k] * B[n,k,j]", {2, 520, 500}, DType::F32},
        Case{"C[n,j,i] := A[n,i,k] * B[n,j,k]", {2, 500, 520}, DType::F64},
        Case{"C[n,i,j] := A[n,k,i] * B[k,j]", {260, 500}, DType::F16}}) {
    const Formula product(text);
    const Tensor left = a.astype(dtype);
    const Tensor right = sample(2, shape, dtype);
    const std::vector<Argument> there = {{"A", left.to(device)}, {"B", right.to(device)}};
    EXPECT_THAT(product.explain(there), HasSubstr("by cuBLAS")) << text;
    EXPECT_TRUE(all(product(there).to("cpu") == product({{"A", left}, {"B", right}})).item<bool>())
        << text;
  }
}

TEST_F(LargeProducts, AreGeneratedWhereTheLibraryCannotTakeThem) {
  const Tensor x = empty({1024, 1024}, DType::F32, device);
  const auto explained = [&](const char* text, const Tensor& a) {
    return Formula(text).explain({{"A", a}, {"B", x}});
  };
  EXPECT_THAT(explained("C[i,j] := A[i,k] * B[k,j]", x), HasSubstr("by cuBLAS"));
  EXPECT_THAT(explained("C[i,j] := A[i,k] * B[k,j]", x.flip()), Not(HasSubstr("cuBLAS")));
  EXPECT_THAT(explained("C[i,j] := A[i,k] * B[k,j] if k <= i", x), Not(HasSubstr("cuBLAS")));
  EXPECT_THAT(explained("(max) C[i,j] := A[i,k] * B[k,j]", x), Not(HasSubstr("cuBLAS")));
}

}  // namespace
}  // namespace ricci::test
