// A factor is cut into lines: blocks of eight positions along the row or the column index, one for
// each lane down a warp. An instruction takes two lines of the left factor and one of the right.
//
// The order of the terms in an instruction is free, as long as both factors agree. Here a lane
// always has the terms that lie where its sums would, so that sums can become a left factor.
#include "plan/gpu/emit/matrix_terms.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "plan/loop/operators.hpp"

namespace ricci::plan::gpu {
namespace {

using loop::Element;

/// Where a word of a fragment lies.
struct Slot {
  int line = 0;
  int word = 0;
};

/// Of a lane's `number`th term, from its first.
int term_place(int number) {
  return Spread{.threads = kLanesAcross, .run = kSumsInRun}.place(number);
}

class MatrixTerms {
 public:
  MatrixTerms(const Chunk& chunk, const Weights* weights)
      : chunk_(chunk),
        frame_(chunk.facts.frame),
        builder_(frame_.builder()),
        statement_(chunk.facts.stage.statement),
        schedule_(chunk.facts.stage.schedule),
        instruction_(*schedule_.matrix),
        inner_(schedule_.inner),
        weights_(weights),
        lane_(frame_.thread() & (kLanesAcross * kLanesDown - 1)) {
    std::vector<ir::ExprPtr> reads = statement_.body->operands;
    if (!ir::contains(chunk.facts.indices.at(reads[0].get()), schedule_.row))
      std::swap(reads[0], reads[1]);
    sides_ = {side_of(reads[0], schedule_.row, instruction_.left),
              side_of(reads[1], schedule_.column, instruction_.right)};
    for (std::size_t n = 0; n < chunk.tile.points.size(); ++n) numbers_[chunk.tile.points[n]] = n;
  }

  void emit() {
    const auto steps = [&](bool is_masked) {
      const std::int64_t span = schedule_.spreads[inner_].span();
      if (is_masked && weights_ == nullptr) {
        return builder_.loop(frame_.constant(0), frame_.constant(span),
                             frame_.constant(instruction_.depth),
                             [&](Value start) { masked_step(start); });
      }
      for (int start = 0; start < span; start += instruction_.depth) {
        is_masked ? masked_step(frame_.constant(start)) : plain_step(frame_.constant(start));
      }
    };
    const Value is_plain = ends_in_zeros() ? chunk_.passes : chunk_.passes & chunk_.is_full;
    builder_.branch(is_plain, [&] { steps(false); }, [&] { steps(true); });
  }

 private:
  struct Side {
    ir::ExprPtr read;
    int index = -1;
    ir::IndexSet indices = 0;
    /// In the order in which the instruction takes them.
    std::vector<Slot> slots = {};
    /// The distance between two lines.
    int step = 0;
    /// The first point of each line.
    std::vector<Point> lines = {};
  };

  /// By line, then by word.
  using Words = std::map<Point, std::vector<Value>>;
  using Both = std::array<Words, 2>;

  Point line_of(const Side& side, Point point) const {
    for (int index = 0; index < std::ssize(point); ++index) {
      if (!ir::contains(side.indices, index)) point[index] = 0;
    }
    point[side.index] -= point[side.index] % side.step;
    return point;
  }

  Side side_of(const ir::ExprPtr& read, int index, const Fragment& fragment) const {
    Side side{read, index, chunk_.facts.indices.at(read.get())};
    const int per_word = instruction_.factors_per_word();
    for (int element = 0; element < fragment.elements; element += per_word) {
      const Cell cell = fragment.cell(0, element);
      side.slots.push_back({cell.down / kLanesDown, cell.across / (kLanesAcross * per_word)});
    }
    side.step = schedule_.spreads[index].threads * schedule_.spreads[index].run;
    for (const Point& point : chunk_.tile.points) side.lines.push_back(line_of(side, point));
    std::ranges::sort(side.lines);
    side.lines.erase(std::unique(side.lines.begin(), side.lines.end()), side.lines.end());
    return side;
  }

  int words_in_line() const {
    return instruction_.depth / (kLanesAcross * instruction_.factors_per_word());
  }
  bool is_in_registers(const Side& side) const {
    return weights_ != nullptr && &side == sides_.data();
  }
  const Stage& holder_of(const Side& side) const {
    return frame_.nest().stages[frame_.nest().holder_of(side.read->access.tensor)];
  }

  /// Whether both factors are 0 past the end of the reduced index, as windows and weights are.
  bool ends_in_zeros() const {
    return std::ranges::all_of(sides_, [&](const Side& side) {
      const Stage& holder = holder_of(side);
      for (std::size_t axis = 0; holder.role == Role::Window && axis < holder.reach.size();
           ++axis) {
        if (side.read->access.subscripts[axis].affine == ir::Affine::of(inner_))
          return holder.statement.indices[axis].extent == statement_.indices[inner_].extent;
      }
      return is_in_registers(side);
    });
  }

  /// The warp's first position along the side's index, plus `down`; and `across` along the terms.
  Evaluator evaluator_at(const Side& side, Value down, Value across) const {
    Site site = chunk_.site;
    const int lanes = schedule_.lanes_along(side.index);
    site.offsets[side.index] = chunk_.tile.lanes[side.index] / lanes * kLanesDown + down;
    site.offsets[inner_] = across;
    site.hanging |= ir::only(inner_);
    return {chunk_.facts, std::move(site)};
  }

  Value first_term() const { return (lane_ & (kLanesAcross - 1)) * kSumsInRun; }

  Evaluator own_elements(const Side& side, Value start) const {
    return evaluator_at(side, lane_ / kLanesAcross, start + first_term());
  }

  Words element_by_element(const Side& side, Value start) const {
    Evaluator evaluator = own_elements(side, start);
    const int per_word = instruction_.factors_per_word();
    Words words;
    for (const Point& line : side.lines) {
      const auto element = [&](int number) {
        Point point = line;
        point[inner_] = term_place(number);
        if (!is_in_registers(side)) return evaluator.at(side.read, point);
        point[inner_] += static_cast<int>(start.as_integer().value_or(0));
        return weights_->at(point);
      };
      for (int word = 0; word < words_in_line(); ++word) {
        const Value low = element(word * per_word);
        words[line].push_back(builder_.factors(instruction_.factor, low,
                                               per_word == 2 ? element(2 * word + 1) : Value{}));
      }
    }
    return words;
  }

  /// Two lines at a time, where there are pairs.
  Words by_squares(const Side& side, Value start) const {
    const Stage& holder = holder_of(side);
    bool is_turned = false;
    for (std::size_t own = 0; own < holder.reach.size(); ++own) {
      is_turned |=
          holder.pitches[own] == 1 && ir::contains(indices_of({holder.reach[own]}), side.index);
    }
    const Spread& spread = schedule_.spreads[side.index];
    std::vector<Slot> slots = side.slots;
    if (side.index == schedule_.column && spread.copies / spread.run % 2 == 0) {
      for (const Slot& slot : side.slots) slots.push_back({1, slot.word});
    }
    Value down = frame_.constant(0);
    Value across = start;
    for (int bit = 0; 1 << bit < std::ssize(slots); ++bit) {
      const Value is_set = lane_ / kLanesDown >> bit & 1;
      down = down + is_set * (slots[1 << bit].line * side.step);
      across = across + is_set * (slots[1 << bit].word * kLanesDown);
    }
    Value& along_rows = is_turned ? across : down;
    along_rows = along_rows + (lane_ & (kLanesDown - 1));
    Evaluator evaluator = evaluator_at(side, down, across);
    Words words;
    for (const Point& line : side.lines) {
      if (words.contains(line)) continue;
      const Evaluator::Address from = evaluator.address(side.read->access, line);
      const Value loaded = builder_.load_fragments(from.buffer, static_cast<int>(slots.size()),
                                                   from.offset, is_turned);
      for (int n = 0; n < std::ssize(slots); ++n) {
        std::vector<Value>& own = words[further(side, line, slots[n].line)];
        own.resize(words_in_line());
        own[slots[n].word] = builder_.extract(loaded, n);
      }
    }
    return words;
  }

  static Point further(const Side& side, Point line, int lines) {
    line[side.index] += lines * side.step;
    return line;
  }

  Both load(Value start) const {
    const auto words_of = [&](const Side& side) {
      return holder_of(side).is_packed ? by_squares(side, start) : element_by_element(side, start);
    };
    return {words_of(sides_[0]), words_of(sides_[1])};
  }

  /// Calls `use(numbers, left, right)` for each instruction, with the points of its sums.
  template <typename Use>
  void for_each_instruction(const Both& words, const Use& use) const {
    for (const Point& first : chunk_.tile.points) {
      if (first[schedule_.column] % kSumsInRun != 0 ||
          first[schedule_.row] % (2 * sides_[0].step) != 0)
        continue;
      std::array<Value, 2> factors;
      for (const int n : {0, 1}) {
        std::vector<Value> own;
        for (const auto& [line, word] : sides_[n].slots)
          own.push_back(words[n].at(further(sides_[n], line_of(sides_[n], first), line))[word]);
        factors[n] = builder_.join(own);
      }
      std::vector<std::size_t> numbers;
      for (int element = 0; element < instruction_.sums.elements; ++element) {
        const Cell cell = instruction_.sums.cell(0, element);
        Point point = further(sides_[0], first, cell.down / kLanesDown);
        point[schedule_.column] += cell.across;
        numbers.push_back(numbers_.at(point));
      }
      use(numbers, factors[0], factors[1]);
    }
  }

  void multiply(const Both& words) const {
    for_each_instruction(
        words, [&](const std::vector<std::size_t>& numbers, Value left, Value right) {
          std::vector<Value> sums;
          sums.reserve(numbers.size());
          for (const std::size_t number : numbers) sums.push_back(chunk_.sums.get(number).value);
          const Value more =
              builder_.matrix_product(instruction_.factor, left, right, builder_.join(sums));
          for (int n = 0; n < std::ssize(numbers); ++n)
            chunk_.sums.set(numbers[n], {builder_.extract(more, n)});
        });
  }

  void plain_step(Value start) const { multiply(load(start)); }

  /// Leaves the factors at which `keeps(point)` holds, and makes the others 0.
  template <typename Keeps>
  void mask(Words& words, const Keeps& keeps) const {
    const int per_word = instruction_.factors_per_word();
    for (auto& [line, own] : words) {
      Point point = line;
      for (int word = 0; word < std::ssize(own); ++word) {
        Value bits = like(own[word], 0);
        for (int half = 0; half < per_word; ++half) {
          point[inner_] = term_place(word * per_word + half);
          bits = bits |
                 select(keeps(point), like(bits, per_word == 1 ? -1 : 0xffffLL << 16 * half), 0);
        }
        own[word] = own[word] & bits;
      }
    }
  }

  /// Whether any is infinite or NaN: one more in an exponent of all ones reaches the sign.
  Value has_wild_factor(const Words& words) const {
    constexpr std::array<std::int64_t, 3> kExponents = {0x7c007c00, 0x7f807f80, 0x7f800000};
    const std::int64_t exponents = kExponents[static_cast<int>(instruction_.factor)];
    const std::int64_t ones = exponents & ~(exponents << 1);
    Value all = builder_.integer(0, {Element::I32});
    for (const auto& [line, own] : words) {
      for (const Value word : own) all = all | ((word & exponents) + ones);
    }
    return not_equal(all & (exponents + ones), 0);
  }

  /// Exact where a term that the filter drops has a factor that is not finite, which 0 would turn
  /// into NaN. It is rare, and so may be slow.
  void term_by_term(const Both& words, Value start) const {
    builder_.loop(
        frame_.constant(0), frame_.constant(instruction_.depth), frame_.constant(1),
        [&](Value term) {
          Both single = words;
          for (Words& own : single)
            mask(own,
                 [&](const Point& point) { return equal(first_term() + point[inner_], term); });
          Site site = chunk_.site;
          site.offsets[inner_] = start + term;
          site.hanging |= ir::only(inner_);
          Evaluator evaluator(chunk_.facts, site);
          const Value zeros = builder_.join(
              std::vector(instruction_.sums.elements, builder_.real(0, {Element::F32})));
          for_each_instruction(single, [&](const std::vector<std::size_t>& numbers, Value left,
                                           Value right) {
            const Value terms = builder_.matrix_product(instruction_.factor, left, right, zeros);
            for (int n = 0; n < std::ssize(numbers); ++n) {
              const Value passes = evaluator.at(statement_.filter, chunk_.tile.points[numbers[n]]);
              const Value sum = chunk_.sums.get(numbers[n]).value;
              chunk_.sums.set(numbers[n], {select(passes, sum + builder_.extract(terms, n), sum)});
            }
          });
        });
  }

  void masked_step(Value start) const {
    Both words = load(start);
    const ir::IndexSet filtered =
        statement_.filter ? chunk_.facts.indices.at(statement_.filter.get()) : 0;
    const bool ends_early = !ends_in_zeros() && chunk_.is_full.as_integer() != 1;
    Value is_wild;
    for (const int n : {0, 1}) {
      if (is_in_registers(sides_[n])) continue;
      const bool sees_filter = (filtered & chunk_.facts.kept & ~sides_[n].indices) == 0;
      Evaluator evaluator = own_elements(sides_[n], start);
      if (ends_early)
        mask(words[n],
             [&](const Point& point) { return evaluator.in_range(ir::only(inner_), point); });
      if (!sees_filter) {
        is_wild = builder_.vote(has_wild_factor(words[n]));
      } else if (statement_.filter) {
        mask(words[n], [&](const Point& point) { return evaluator.at(statement_.filter, point); });
      }
    }
    if (!is_wild) return multiply(words);
    builder_.branch(is_wild, [&] { term_by_term(words, start); }, [&] { multiply(words); });
  }

  const Chunk& chunk_;
  Frame& frame_;
  loop::Builder& builder_;
  const ir::Statement& statement_;
  const Schedule& schedule_;
  const MatrixInstruction& instruction_;
  int inner_;
  const Weights* weights_;
  Value lane_;
  /// The left factor, and the right one.
  std::array<Side, 2> sides_;
  /// Of the tile's points.
  std::map<Point, std::size_t> numbers_;
};

}  // namespace

void emit_matrix_terms(const Chunk& chunk, const Weights* weights) {
  MatrixTerms(chunk, weights).emit();
}

}  // namespace ricci::plan::gpu
