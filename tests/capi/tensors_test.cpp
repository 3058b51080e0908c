// The C interface: ownership, views, formulas, tapes and refusals.
#include <array>
#include <cstddef>
#include <thread>

#include "capi/harness.hpp"

namespace ricci::test {
namespace {

using testing::ElementsAre;

// Programs that are built already depend on these.
static_assert(sizeof(ricci_array) == 72 && offsetof(ricci_array, read_only) == 64);
constexpr std::size_t kFirstSize = 40;
static_assert(sizeof(ricci_argument) == 40 &&
              offsetof(ricci_formula_options, prefers_f64) == kFirstSize);
static_assert(sizeof(ricci_conv_options) == 144 && sizeof(ricci_pool_options) == 88);
static_assert(sizeof(ricci_attention_options) == 48 && sizeof(ricci_recurrent_options) == 48);
static_assert(sizeof(ricci_rbm_layer) == 24 && sizeof(ricci_stats) == 40);

class Handles : public CInterface {
 protected:
  Handles() {
    array.memory = values.data();
    array.byte_size = sizeof(values);
    array.dtype = RICCI_F32;
    array.ndim = 2;
    array.shape = shape.data();
  }
  ~Handles() override { ricci_formula_free(formula); }

  static void count(void* counter) { ++*static_cast<int*>(counter); }

  ricci_tensor* borrowed() {
    ricci_tensor** made = place();
    EXPECT_OK(ricci_tensor_borrow(nullptr, &array, nullptr, nullptr, made));
    return *made;
  }

  static ricci_argument named(const char* name, const ricci_tensor* tensor) {
    return {name, tensor, 0, 0, 0};
  }

  std::array<float, 6> values = {1, 2, 3, 4, 5, 6};
  std::array<std::int64_t, 2> shape = {2, 3};
  ricci_array array = sized<ricci_array>();
  ricci_formula* formula = nullptr;
};

TEST_F(Handles, ViewsShareTheMemoryAndTheLastReleasesIt) {
  int released = 0;
  ricci_tensor* whole = nullptr;
  ricci_tensor* turned = nullptr;
  ricci_tensor* part = nullptr;
  EXPECT_OK(ricci_tensor_borrow(nullptr, &array, count, &released, &whole));
  EXPECT_OK(ricci_tensor_permute(whole, 2, std::array{1, 0}.data(), &turned));
  EXPECT_OK(ricci_tensor_slice(turned, 0, 2, 2, -2, &part));
  EXPECT_REFUSED(ricci_tensor_slice(turned, 0, 2, 2, 1, place()), "axis of size 3");
  ricci_tensor_free(whole);
  ricci_tensor_free(turned);

  auto seen = sized<ricci_array>();
  EXPECT_OK(ricci_tensor_describe(part, &seen));
  EXPECT_EQ(static_cast<char*>(seen.memory) + seen.byte_offset,
            reinterpret_cast<char*>(&values[2]));
  EXPECT_THAT(Shape(seen.strides, seen.strides + seen.ndim), ElementsAre(-2, 3));
  std::array<float, 4> read = {};
  EXPECT_REFUSED(ricci_tensor_read(part, read.data(), 12), "room for 12");
  EXPECT_OK(ricci_tensor_read(part, read.data(), sizeof(read)));
  EXPECT_THAT(read, ElementsAre(3, 6, 1, 4));
  EXPECT_EQ(released, 0);
  ricci_tensor_free(part);
  EXPECT_EQ(released, 1);
}

TEST_F(Handles, EveryTypeKeepsItsCode) {
  const std::array names = {"bool", "u8",  "u16", "u32",  "i8",  "i16",
                            "i32",  "i64", "f16", "bf16", "f32", "f64"};
  for (ricci_dtype code = RICCI_BOOL; code <= RICCI_F64; ++code) {
    ricci_tensor** converted = place();
    EXPECT_OK(ricci_tensor_astype(borrowed(), code, converted));
    EXPECT_EQ(to_string(tensor_of(*converted).dtype()), names.at(code - 1));
    EXPECT_NE(tensor_of(*converted).data(), values.data());
  }
}

TEST_F(Handles, ABadArrayIsRefusedAndReleasedOnce) {
  const auto expect_refused = [&](const char* part, const auto& spoil) {
    ricci_array bad = array;
    spoil(bad);
    int released = 0;
    ricci_tensor* tensor = nullptr;
    EXPECT_REFUSED(ricci_tensor_borrow(nullptr, &bad, count, &released, &tensor), part);
    EXPECT_EQ(released, 1);
    EXPECT_EQ(tensor, nullptr);
  };
  const std::array<std::int64_t, 2> wide = {4, 1};
  const std::array<std::int64_t, 2> backwards = {3, -1};
  expect_refused("null", [](ricci_array& a) { a.memory = nullptr; });
  expect_refused("aligned", [](ricci_array& a) { a.byte_offset = 1, a.byte_size = 0; });
  expect_refused("0:28", [&](ricci_array& a) { a.strides = wide.data(); });
  expect_refused("-8:", [&](ricci_array& a) { a.strides = backwards.data(); });
  expect_refused("overflows", [](ricci_array& a) { a.byte_offset = INT64_MAX; });
  expect_refused("element type", [](ricci_array& a) { a.dtype = 0; });
  expect_refused("element type", [](ricci_array& a) { a.dtype = 16; });
  expect_refused("shape is null", [](ricci_array& a) { a.shape = nullptr; });
  expect_refused("-1", [](ricci_array& a) { a.ndim = -1; });
  expect_refused("sizeof", [](ricci_array& a) { a.size = 0; });
}

TEST_F(Handles, AStructOfALaterReleaseWorksUnlessItSetsANewField) {
  struct {
    ricci_array known;
    std::int64_t added;
  } later = {array, 0};
  later.known.size = sizeof(later);
  EXPECT_OK(ricci_tensor_borrow(nullptr, &later.known, nullptr, nullptr, place()));
  later.added = 1;
  EXPECT_REFUSED(ricci_tensor_borrow(nullptr, &later.known, nullptr, nullptr, place()), "later");
}

TEST_F(Handles, NullIsRefusedOrIgnored) {
  EXPECT_REFUSED(ricci_device_open(nullptr, nullptr), "null");
  EXPECT_REFUSED(ricci_tensor_borrow(nullptr, nullptr, nullptr, nullptr, place()), "array is null");
  EXPECT_REFUSED(ricci_matmul(borrowed(), nullptr, place()), "ricci_matmul: b is null");
  EXPECT_REFUSED(ricci_matmul(borrowed(), borrowed(), nullptr), "null");
  EXPECT_REFUSED(ricci_formula_run(nullptr, nullptr, 0, nullptr, 0), "formula is null");
  EXPECT_REFUSED(
      ricci_lstm(borrowed(), nullptr, nullptr, nullptr, 2, nullptr, place(), nullptr, nullptr),
      "weights is null");
  EXPECT_REFUSED(ricci_tensor_from_dlpack(nullptr, nullptr, place()), "null");
  ricci_tensor_free(nullptr);
  ricci_tape_free(nullptr);
  ricci_device_free(nullptr);
  ricci_rbm_free(nullptr);
}

TEST_F(Handles, EachThreadHasItsOwnMessage) {
  EXPECT_REFUSED(ricci_formula_new("y[i] :=", nullptr, &formula), "y[i] :=");
  std::thread([] {
    EXPECT_STREQ(ricci_last_error(), "");
    EXPECT_REFUSED(ricci_set_num_threads(-1), "-1");
  }).join();
  EXPECT_THAT(ricci_last_error(), testing::StartsWith("ricci_formula_new"));
}

TEST_F(Handles, AFormulaTakesNumbersAndFillsTheCallersBuffers) {
  const std::array outputs = {"s", "y"};
  const ricci_formula_options options = {sizeof(options), 1, 2, outputs.data(), nullptr, 0, 0};
  EXPECT_OK(ricci_formula_new("s := x[i,j]; y[j] := c * x[k,j]", &options, &formula));
  EXPECT_STREQ(ricci_formula_output_name(formula, 1), "y");
  const std::array arguments = {named("x", borrowed()),
                                ricci_argument{"c", nullptr, RICCI_F64, 0, 0.5}};
  const Tensor y = zeros({3});
  std::array<ricci_tensor*, 2> results = {nullptr, handle_of(y.flip())};
  EXPECT_OK(ricci_formula_run(formula, arguments.data(), 2, results.data(), 2));
  EXPECT_EQ(tensor_of(*place() = results[0]).item<float>(), 21);
  EXPECT_THAT(y.to_vector<float>(), ElementsAre(4.5, 3.5, 2.5));
  const char* text = nullptr;
  EXPECT_OK(ricci_formula_explain(formula, arguments.data(), 2, &text));
  EXPECT_THAT(text, testing::HasSubstr("kernel"));

  // One result that does not fit leaves all as they were.
  const Tensor s = zeros({});
  results = {handle_of(s), handle_of(zeros({4}))};
  EXPECT_REFUSED(ricci_formula_run(formula, arguments.data(), 2, results.data(), 2), "(3)");
  EXPECT_EQ(s.item<float>(), 0);
  EXPECT_REFUSED(ricci_formula_run(formula, arguments.data(), 2, results.data(), 1), "2 outputs");
}

TEST_F(Handles, ColumnMajorResultsAndGradientsHaveTheSameValues) {
  const char* text = "h[i,k,j] := x[i,j] * x[i,k]; h[i,j,j] += 1; y[i,j] := h[i,j,k]^2";
  const ricci_formula_options options = {kFirstSize, 0, 0, nullptr, nullptr, 1, -1};
  const Tensor input = noise({2, 3});
  const Tensor seed = noise({2, 3});
  const Vjp expected =
      vjp([&](const Tensors& x) { return Formula(text).run({{"x", x[0]}}); }, {input});
  ricci_tensor* x = handle_of(input);
  ricci_tensor* dy = handle_of(seed);
  const ricci_argument argument = named("x", x);
  ricci_tensor** y = place();
  ricci_tensor** dx = place();
  ricci_tape* tape = nullptr;
  EXPECT_OK(ricci_formula_new(text, &options, &formula));
  EXPECT_OK(ricci_tape_start(&x, 1, &tape));
  EXPECT_OK(ricci_formula_run(formula, &argument, 1, y, 1));
  EXPECT_OK(ricci_tape_stop(tape, y, 1));
  EXPECT_OK(ricci_tape_pull(tape, &dy, 1, dx, 1));
  ricci_tape_free(tape);
  expect_same(*y, expected.outputs[0]);
  expect_same(*dx, expected.pullback({seed})[0]);
  EXPECT_THAT(tensor_of(*y).strides(), ElementsAre(1, 2));
  EXPECT_THAT(tensor_of(*dx).strides(), ElementsAre(1, 2));
}

TEST_F(Handles, AResultMayGoWhereAnotherWasWrittenInPlace) {
  const std::array outputs = {"z", "y"};
  const ricci_formula_options options = {sizeof(options), 0, 2, outputs.data(), nullptr, 0, 0};
  EXPECT_OK(ricci_formula_new("y[i] += x[i]; z[i] := 2 * x[i]", &options, &formula));
  const Tensor y = full({2}, 10.0);
  const std::array arguments = {named("x", handle_of(ones({2}))), named("y", handle_of(y))};
  std::array<ricci_tensor*, 2> results = {handle_of(y), nullptr};
  EXPECT_OK(ricci_formula_run(formula, arguments.data(), 2, results.data(), 2));
  EXPECT_THAT(y.to_vector<float>(), ElementsAre(2, 2));
  EXPECT_THAT(tensor_of(*place() = results[1]).to_vector<float>(), ElementsAre(11, 11));

  const Tensor z = zeros({2});
  results = {handle_of(z), handle_of(zeros({1}).broadcast_to({2}))};
  EXPECT_REFUSED(ricci_formula_run(formula, arguments.data(), 2, results.data(), 2), "stride of 0");
  EXPECT_THAT(z.to_vector<float>(), ElementsAre(0, 0));
}

TEST_F(Handles, ReadOnlyMemoryIsNeverWritten) {
  array.read_only = 1;
  ricci_tensor* x = borrowed();
  EXPECT_OK(ricci_formula_new("x[i,j] = 0", nullptr, &formula));
  const ricci_argument argument = named("x", x);
  EXPECT_REFUSED(ricci_formula_run(formula, &argument, 1, nullptr, 0), "read-only");
  EXPECT_REFUSED(ricci_tensor_copy(handle_of(zeros({2, 3})), nullptr, &x), "read-only");
  DLManagedTensor* managed = nullptr;
  EXPECT_REFUSED(ricci_tensor_to_dlpack(x, &managed), "read-only");
  EXPECT_EQ(values[0], 1);
}

TEST_F(Handles, TapesNestAndOutliveAnOverwriteOfBorrowedMemory) {
  ricci_tensor* x = borrowed();
  ricci_tensor* one = handle_of(ones({}));
  ricci_tensor* all_ones = handle_of(ones({2, 3}));
  EXPECT_OK(ricci_formula_new("s := x[i,j]^3", nullptr, &formula));
  const ricci_argument argument = named("x", x);
  ricci_tape* outer = nullptr;
  ricci_tape* inner = nullptr;
  ricci_tensor** sum = place();
  ricci_tensor** slope = place();
  ricci_tensor** curvature = place();
  EXPECT_REFUSED(ricci_tape_start(std::array{x, x}.data(), 2, &outer), "twice");
  EXPECT_OK(ricci_tape_start(&x, 1, &outer));
  EXPECT_OK(ricci_tape_start(&x, 1, &inner));
  EXPECT_OK(ricci_formula_run(formula, &argument, 1, sum, 1));
  EXPECT_REFUSED(ricci_tape_pull(inner, &one, 1, slope, 1), "stop it first");
  EXPECT_OK(ricci_tape_stop(inner, sum, 1));
  EXPECT_REFUSED(ricci_tape_stop(inner, sum, 1), "already");
  EXPECT_OK(ricci_tape_pull(inner, &one, 1, slope, 1));
  EXPECT_OK(ricci_tape_stop(outer, slope, 1));
  EXPECT_OK(ricci_tape_pull(outer, &all_ones, 1, curvature, 1));
  EXPECT_THAT(tensor_of(*slope).to_vector<float>(), ElementsAre(3, 12, 27, 48, 75, 108));
  EXPECT_THAT(tensor_of(*curvature).to_vector<float>(), ElementsAre(6, 12, 18, 24, 30, 36));

  EXPECT_OK(ricci_tape_pull(inner, place(), 1, curvature, 1));
  EXPECT_THAT(tensor_of(*curvature).to_vector<float>(), testing::Each(0));
  EXPECT_OK(ricci_tensor_copy(all_ones, nullptr, &x));
  ricci_tensor** again = place();
  EXPECT_OK(ricci_tape_pull(inner, &one, 1, again, 1));
  EXPECT_THAT(tensor_of(*again).to_vector<float>(), ElementsAre(3, 12, 27, 48, 75, 108));
  ricci_tape_free(inner);
  ricci_tape_free(outer);
}

}  // namespace
}  // namespace ricci::test
