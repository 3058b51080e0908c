// Instructions in which the lanes of a warp, or of a vector, together compute
// `sums += left × right`.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace ricci::plan {

/// The type of both factors, but for the last, whose left factor is a U8 and its right one an I8.
/// The sums are F32 or I32.
enum class Factor : std::uint8_t { F16, BF16, TF32, I16, I8, U8ByI8 };

/// As PTX spells it.
constexpr std::string_view name_of(Factor factor) {
  return std::array{"f16", "bf16", "tf32", "s16", "s8", "u8.s8"}.at(static_cast<int>(factor));
}

/// A place in a matrix. In either factor, `across` runs along the reduced index.
struct Cell {
  int down = 0;
  int across = 0;
  bool operator==(const Cell&) const = default;
};

/// Which lane holds which element: each set bit of the two numbers adds its step.
struct Fragment {
  std::array<Cell, 5> lane_steps;
  std::array<Cell, 3> element_steps;
  /// In each lane.
  int elements = 0;

  constexpr Cell cell(int lane, int element) const {
    Cell sum;
    const auto add = [&](const auto& steps, int number) {
      for (const Cell step : steps) {
        if (number % 2 != 0) sum = {sum.down + step.down, sum.across + step.across};
        number /= 2;
      }
    };
    add(lane_steps, lane);
    add(element_steps, element);
    return sum;
  }
};

struct MatrixInstruction {
  Factor factor = Factor::F16;
  int rows = 0;
  int columns = 0;
  int depth = 0;
  /// Rows by depth, columns by depth, and rows by columns.
  Fragment left;
  Fragment right;
  Fragment sums;

  /// In a register of 32 bits.
  constexpr int factors_per_word() const {
    return factor == Factor::TF32 ? 1 : factor >= Factor::I8 ? 4 : 2;
  }
};

/// A CPU's: each lane multiplies the factors in one word by those in another, and adds them up.
constexpr MatrixInstruction dot_product(Factor factor) {
  MatrixInstruction instruction = {factor, 1, 1, 0, {}, {}, {}};
  instruction.depth = instruction.factors_per_word();
  return instruction;
}

/// In every fragment of a GPU so many lanes lie side by side, and so many below one another. A
/// lane's sums come in runs of two.
constexpr int kLanesAcross = 4;
constexpr int kLanesDown = 8;
constexpr int kSumsInRun = 2;

/// PTX's `mma.sync.aligned.m16n8k<depth>.row.col`.
constexpr MatrixInstruction mma_sync(Factor factor, int depth) {
  const auto lanes = [](int run) {
    return std::array<Cell, 5>{{{0, run}, {0, 2 * run}, {1, 0}, {2, 0}, {4, 0}}};
  };
  const Fragment sums = {lanes(2), {{{0, 1}, {8, 0}}}, 4};
  if (factor == Factor::TF32) {
    return {factor, 16, 8, depth, {lanes(1), {{{8, 0}, {0, 4}}}, 4}, {lanes(1), {{{0, 4}}}, 2},
            sums};
  }
  return {factor,
          16,
          8,
          depth,
          {lanes(2), {{{0, 1}, {8, 0}, {0, 8}}}, depth / 2},
          {lanes(2), {{{0, 1}, {0, 8}}}, depth / 4},
          sums};
}

}  // namespace ricci::plan
