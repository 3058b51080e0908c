// Scatters as gathers, and those that depend on data in parallel.
#include <thread>

#include "api/harness.hpp"

namespace ricci::test {
namespace {

using testing::HasSubstr;
using testing::Not;

/// Small whole numbers, whose sums are exact in any order.
Tensor counts(const Shape& shape, std::int64_t limit, DType dtype = F32) {
  std::int64_t size = 1;
  for (const std::int64_t extent : shape) size *= extent;
  static const Formula formula("x[i] := (i * i * 31 + i * 17) // 7 % limit (i in 0:n)");
  return formula({{"n", size}, {"limit", limit}}).astype(dtype).reshape(shape);
}

class ScatterTest : public OnDevice {
 protected:
  /// Gives the plan.
  std::string expect_as_reference(const std::string& text, const std::vector<Argument>& arguments) {
    const auto copies_on = [&](const Device& place) {
      std::vector<Argument> copies = arguments;
      for (Argument& each : copies) each.value = std::get<Tensor>(each.value).copy().to(place);
      return copies;
    };
    const Tensor expected = Formula(text)(copies_on("reference")).to("cpu");
    for (const int threads : {1, 7, 2}) {
      set_num_threads(threads);
      const Tensor actual = Formula(text)(copies_on(device)).to("cpu");
      EXPECT_TRUE(all(equal(actual, expected)).item<bool>()) << text;
    }
    const std::string explanation = Formula(text).explain(copies_on(device));
    return explanation.substr(explanation.find("kernel 1"));
  }
};

SUITE_ON(planned_devices(), Scatters, ScatterTest);

TEST_P(Scatters, ThatAreAffineBecomeGathers) {
  const std::vector<Argument> arguments = {
      {"x", counts({37}, 9)}, {"w", counts({5}, 4)}, {"y", counts({90}, 3)}};
  for (const char* write :
       {"y[i+a] +=", "y[40 + i - 3a] -=", "y[2i+a] =", "y[pad(3i+2a-9)] +=", "y[pad(5i+a)] +=",
        "y[pad(80 - 4i + 6a)] =", "y[clamp(4i-a-20)] +=", "y[mod(7i+a)] +=", "y[reflect(6i-11a)] =",
        "(max) y[2i+3a] =", "(mean) y[i+a] +=", "(*) y[i+20-5a] ="}) {
    EXPECT_THAT(expect_as_reference(std::string(write) + " x[i] * w[a]", arguments),
                Not(HasSubstr("scatters")))
        << write;
  }
  for (const char* text :
       {"z[3i+a+b] := x[i] * w[a] * w[b] * y[0]", "z[i+a, i-a] := x[i] * w[a] * y[0]",
        "z[i, 2i+a, a] := x[i] * w[a] * y[0]"}) {
    EXPECT_THAT(expect_as_reference(text, arguments), Not(HasSubstr("scatters"))) << text;
  }
}

TEST_P(Scatters, ThroughShortMarginsAddOnlyThose) {
  const std::vector<Argument> arguments = {
      {"x", counts({37}, 9)}, {"w", counts({5}, 4)}, {"y", counts({37}, 3)}};
  for (const char* edge : {"mod", "reflect"}) {
    for (const char* place : {"i+a-2", "i+a", "i-a", "i+8a-16", "i+a-18", "38-i-a"}) {
      const std::string text = std::string("y[") + edge + "(" + place + ")] += x[i] * w[a]";
      EXPECT_THAT(expect_as_reference(text, arguments), Not(HasSubstr("turn"))) << text;
    }
  }
}

TEST_P(Scatters, IntoFewRowsOfManySumEachRowOnce) {
  const Tensor table = counts({400, 9}, 5);
  const std::vector<Argument> arguments = {
      {"E", table}, {"id", counts({6, 25}, 40, DType::I64)}, {"x", counts({6, 25, 9}, 7)}};
  for (const char* text :
       {"E[id[b,n], d] += x[b,n,d]", "E[399 - 3 * id[b,n], 8 - d] -= x[b,n,d] * x[0,k,0]"}) {
    expect_as_reference(text, arguments);
  }
}

TEST_P(Scatters, OfManyWideRowsAreSortedAndLeaveTheRestOfTheTableAlone) {
  const std::string plan =
      expect_as_reference("E[id[n], d] += x[n,d]", {{"E", counts({20000, 64}, 5)},
                                                    {"id", counts({2100}, 900, DType::I64)},
                                                    {"x", counts({2100, 64}, 7)}});
  EXPECT_EQ(plan.find("sorts") != std::string::npos, device.name() != "reference");
}

TEST_P(Scatters, OfNegativeZerosKeepTheirSign) {
  const Tensor sums =
      Formula("E[id[n], d] += x[n,d]")({{"E", full({700, 4}, -0.0, F32, device)},
                                        {"id", counts({300}, 90, DType::I64).to(device)},
                                        {"x", full({300, 4}, -0.0, F32, device)}});
  EXPECT_TRUE(all(1.0 / sums < 0.0).item<bool>());
}

TEST_P(Scatters, WithAStrideMultiplyNoInsertedZeros) {
  const std::string text =
      Formula("y[i] := x[3i+a] * w[a]").explain({{"x", iota({304})}, {"w", iota({7})}}, {"x"});
  // One phase has three taps, and the other two have two.
  EXPECT_THAT(text, HasSubstr("a in 0:3)"));
  EXPECT_THAT(text, HasSubstr("a in 0:2, a_phase in 0:2)"));
}

TEST_P(Scatters, NeverMultiplyAnInfiniteWeightByPadding) {
  const Tensor w = list({1, kInf}, wide);
  EXPECT_THAT(Formula("y[i+a] := x[i] * w[a]")({{"x", ones({3}, wide, device)}, {"w", w}}),
              Is(wide, {4}, {1, kInf, kInf, kInf}));
}

TEST_P(Scatters, ThatDependOnDataAreSharedAmongTasks) {
  const bool has_cores = std::thread::hardware_concurrency() > 1;
  for (const char* reducer : {"(+)", "(max)"}) {
    for (const DType dtype : {F32, I64}) {
      const std::string few = expect_as_reference(std::string(reducer) + " H[k[n]] += w[n]",
                                                  {{"H", counts({50}, 3, dtype)},
                                                   {"k", counts({200003}, 50, I32)},
                                                   {"w", counts({200003}, 9, dtype)}});
      const std::string many = expect_as_reference(std::string(reducer) + " H[k[n], d] = w[n, d]",
                                                   {{"H", counts({4001, 40}, 3, dtype)},
                                                    {"k", counts({3000}, 4001, I64)},
                                                    {"w", counts({3000, 40}, 9, dtype)}});
      if (!device.has_host_memory()) continue;
      for (const std::string& plan : {few, many}) {
        EXPECT_EQ(
            testing::Value(plan, testing::ContainsRegex("([2-9]|[0-9][0-9]) tasks, scatters")),
            has_cores)
            << plan;
      }
    }
  }
}

TEST_P(Scatters, SumOtherIndicesFirst) {
  EXPECT_THAT(expect_as_reference("y[p[i], j] := x[i,k] * w[k,j]", {{"p", counts({60}, 20, I64)},
                                                                    {"x", counts({60, 50}, 5)},
                                                                    {"w", counts({50, 33}, 5)}}),
              testing::ContainsRegex(R"(\.terms\[i, j\] = x[.a-z]*\[i, k\] \* w[.a-z]*\[k, j\])"));
}

TEST_P(Scatters, OfAFewPointsNeedNoRoomForTheWholeTarget) {
  const Tensor y = ones({1 << 22}, U8, device);
  const Tensor places = list({7, 3, 7}, I64);
  reset_stats();
  const std::int64_t held = stats().peak_bytes;
  Formula("y[p[i]] = i + 10")({{"y", y}, {"p", places}});
  EXPECT_LT(stats().peak_bytes - held, 4096);
  EXPECT_THAT(y.slice(0, {2, 9}), Is(U8, {7}, {1, 11, 1, 1, 1, 22, 1}));
}

}  // namespace
}  // namespace ricci::test
