// The loop IR: a kernel as a flat list of typed vector instructions with structured control flow.
//
// A kernel holds no name, address or large size, so equal kernels can share their compiled code.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace ricci::loop {

/// Integers have no sign; instructions do. F16 is only loaded, stored and converted.
enum class Element : std::uint8_t { Bool, I8, I16, I32, I64, F16, F32, F64 };

struct Type {
  Element element = Element::I64;
  int lanes = 1;
  bool operator==(const Type&) const = default;
};

constexpr bool is_float(Element element) { return element >= Element::F16; }

constexpr int bits_of(Element element) {
  constexpr std::array<int, 8> kBits = {1, 8, 16, 32, 64, 16, 32, 64};
  return kBits[static_cast<int>(element)];
}

// clang-format off
enum class Op : std::uint8_t {
  Constant,   // `immediate` in every lane: an integer, or the bits of a double
  Parameter,  // word `immediate` of the launch's parameters, an I64
  Scalar,     // float scalar `immediate` of the launch, an F64 or rounded to an F32
  Task,       // which of the launch's tasks this is, an I64; on a GPU a task is a group
  Thread,     // which of its group's threads this is, an I32
  Iota,       // 0, 1, 2, ... across the lanes
  Broadcast,
  Shuffle,    // the lanes of operands 0 and 1, end to end, that `Kernel::patterns[immediate]` picks
  Extract,    // lane `immediate`
  Permute,    // the lanes of operand 0 that the I32s of operand 1 name, modulo their count
  // Integers wrap and are signed; floats round once. Div and Rem truncate, and never get an
  // integer divisor of 0 or an overflow. Min is `a < b ? a : b`, and Max is `a > b ? a : b`.
  Add, Sub, Mul, Div, Rem, Neg, Abs, Min, Max,
  // Floats. Scale is a × 2^b for a whole float b, where the target has it.
  Fma, Sqrt, Floor, Ceil, Trunc, Round, CopySign, Scale,
  // Integers and Bools. A shift stays below the width.
  And, Or, Xor, Not, Shl, ShrSigned, ShrUnsigned,
  // To Bool. Of these only NotEqual and Unordered hold for a NaN.
  Equal, NotEqual, Less, LessEqual, LessUnsigned, Unordered,
  Select,
  Any, All,    // of the lanes, to one Bool
  Convert,     // keeps the signed value; a Bool is 0 or 1; a float must fit the integer type
  ZeroExtend,
  Bitcast,
  Call,        // the C library's `Function(immediate)`, lane by lane: for rare slow paths
  // On a GPU, where every thread of a warp must reach the first five. A CPU may have MatrixProduct.
  Exchange,             // the I32 of the lane whose number differs by the bits of `immediate`
  Vote,                 // whether a Bool holds in any lane
  MatrixProduct,        // left, right, sums; `immediate` is the `plan::Factor`
  LoadFragments,        // offset: lanes 8n to 8n + 7 name the rows of a square of 8 by 8 halves in
                        // shared array `immediate`, and word n of a lane is its part of that
  LoadFragmentsTurned,  // the same, with each square transposed
  Factors,              // one or two F32s, rounded to the `plan::Factor` `immediate`, in an I32
  // `immediate` is the buffer. The offset counts elements of the value's type: one lane addresses
  // consecutive elements, several lanes address one each. A masked-off lane touches no memory and
  // loads as 0. Any address aligned to its element will do.
  Load,         // offset, [mask]
  Store,        // offset, value, [mask]
  StreamStore,  // offset, value: around the caches where the address allows
  Prefetch,     // offset, in elements of `type`; any address will do
  CopyAhead,    // to, from, [mask]: starts a copy into a shared array; masked off, it writes zeros
  AwaitCopies,  // waits for those that this thread has started
  Barrier,      // waits for the group, and orders its shared arrays; with `immediate` 1, buffers too
  Variable,     // initial value
  Get,          // variable
  Set,          // variable, value
  Loop,         // begin, end, step > 0; the value is the counter, I32 or I64; may run no round
  If,           // a one-lane Bool
  Else,
  End,          // of the innermost Loop or If
};
// clang-format on

/// Whether the value never changes within a thread. These open a kernel, outside every block.
constexpr bool is_global(Op op) { return op <= Op::Iota; }

/// QuickExp2 errs by two units of the last place, flushes subnormal results, and comes with matrix
/// instructions. Fmax drops a NaN, and is for a GPU. Minimum and Maximum keep it, and put -0 below
/// 0.
enum class Function : std::uint8_t { Sin, Cos, Tan, Fmod, Pow, Minimum, Maximum, Fmax, QuickExp2 };

/// The buffer of memory that a task has to itself, aligned to 64 bytes.
constexpr int kScratch = -1;

/// Memory that the threads of a group share. It starts and ends at a multiple of 16 bytes.
struct SharedArray {
  Element element = Element::F32;
  int count = 0;
};

/// From the position of a shared array in its kernel to its buffer, and back.
constexpr int shared_buffer(int number) { return -2 - number; }

/// The buffers of a CopyAhead, as its `immediate`.
struct Route {
  std::int32_t to = 0;
  std::int32_t from = 0;
};

/// The most that a thread of a GPU loads or stores at once.
constexpr int kWidestAccess = 16;

struct Instruction {
  Op op = Op::Constant;
  Type type;
  /// Positions of earlier instructions, or -1.
  std::array<int, 3> operands = {-1, -1, -1};
  std::int64_t immediate = 0;
  bool operator==(const Instruction&) const = default;
};

/// One for a GPU is the code of a single thread. It has no scratch, Scale, StreamStore or
/// Prefetch, and no arithmetic on vectors. The offset of a vector is a multiple of its lanes.
struct Kernel {
  std::vector<Instruction> code;
  std::vector<std::vector<int>> patterns;
  /// In a group; 0 for a CPU.
  int threads = 0;
  std::vector<SharedArray> shared = {};
  /// Whether, on a GPU, a buffer that it writes may overlap another.
  bool has_aliases = false;
  /// How many of its groups a core should have registers for; 0 leaves it to the compiler.
  int resident_groups = 0;
  /// On the CPU: whether a task is so long that each round of each loop looks for a request to
  /// stop.
  bool stops_on_request = false;
};

std::int64_t shared_bytes(const Kernel& kernel);

/// Bytes that are equal exactly if the kernels are.
std::string fingerprint(const Kernel& kernel);

std::string to_string(const Kernel& kernel);

}  // namespace ricci::loop
