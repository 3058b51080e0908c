#include "plan/loop/rounds.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "plan/loop/cells.hpp"
#include "plan/loop/operators.hpp"
#include "plan/loop/transcribe.hpp"

namespace ricci::loop {
namespace {

enum class Turn : bool { Survey, Final };

class Joiner {
 public:
  Joiner(const Rounds& rounds, const plan::Target& target, std::vector<Cells>& cells, Turn turn)
      : rounds_(rounds), builder_(target), cells_(cells), turn_(turn) {}

  std::optional<JoinedRounds> run() && {
    for_each_held(false, [&](int memory) { cells_[memory].open(builder_, memory); });
    is_going_ = builder_.variable(builder_.boolean(true));
    const Value first = builder_.integer(0);
    builder_.loop(first, builder_.parameter(rounds_.count), builder_.integer(1), [&](Value round) {
      round_ = round;
      const auto has_guard = [](const Rounds::Piece& piece) { return piece.guard.has_value(); };
      const bool may_end = std::ranges::any_of(rounds_.pieces, has_guard);
      builder_.branch(may_end ? builder_.get(is_going_) : builder_.boolean(true), [&] {
        for_each_held(true, [&](int memory) { cells_[memory].open(builder_, {}); });
        write_from(0);
      });
    });
    for_each_held(false, [&](int memory) { cells_[memory].close(builder_, memory); });
    if (!is_aligned_) return {};
    return JoinedRounds{builder_.finish(), scratch_bytes_};
  }

 private:
  bool may_hold(int number) const {
    const Rounds::Memory& memory = rounds_.memories[number];
    return memory.advance == 0 && !memory.may_overlap_another && cells_[number].can_hold();
  }

  void for_each_held(bool is_temporary, const std::function<void(int)>& act) const {
    for (int n = 0; turn_ == Turn::Final && n < std::ssize(cells_); ++n) {
      if (may_hold(n) && rounds_.memories[n].is_temporary == is_temporary) act(n);
    }
  }

  void write_from(std::size_t first) {
    for (std::size_t n = first; n < rounds_.pieces.size(); ++n) {
      const Rounds::Piece& piece = rounds_.pieces[n];
      const auto redirect = [&](const Transfer& each) {
        return transfer(each, each.buffer == kScratch ? piece.scratch : piece.buffers[each.buffer]);
      };
      transcribe(builder_, *piece.kernel, {piece.parameters, piece.first_scalar, redirect});
      if (!piece.guard) continue;
      const auto [memory, least, most] = *piece.guard;
      const Value word = transfer({Op::Load, 0, {}, builder_.integer(0), {}, {}}, {memory});
      return builder_.branch((builder_.integer(least) <= word) & (word <= builder_.integer(most)),
                             [&] { write_from(n + 1); },
                             [&] { builder_.set(is_going_, builder_.boolean(false)); });
    }
  }

  Value transfer(Transfer access, Rounds::Place place) {
    const Rounds::Memory& memory = rounds_.memories[place.memory];
    const std::int64_t size = std::max(bits_of(access.type.element) / 8, 1);
    is_aligned_ = is_aligned_ && place.byte_offset % size == 0 && memory.advance % size == 0;
    // The offsets of a gather may have 32 bits, which do for a temporary.
    if (!memory.is_temporary && (place.byte_offset != 0 || memory.advance != 0))
      access.offset = builder_.convert(Op::Convert, access.offset, Element::I64);
    access.offset = shifted(access.offset, place.byte_offset / size);
    if (may_hold(place.memory)) {
      if (turn_ == Turn::Final) return cells_[place.memory].write(access);
      cells_[place.memory].survey(access);
    }
    access.buffer = memory.is_temporary ? kScratch : place.memory;
    if (memory.is_temporary) access.offset = shifted(access.offset, room_for(place.memory) / size);
    if (memory.advance != 0)
      access.offset = access.offset + round_ * step_of(memory.advance / size);
    return write(builder_, access);
  }

  Value shifted(Value offset, std::int64_t elements) {
    return offset + builder_.integer(elements, offset.type());
  }

  /// A parameter, since it may come from the number of rounds.
  Value step_of(std::int64_t elements) {
    Value& step = steps_[elements];
    return step ? step : step = builder_.parameter(elements);
  }

  /// Where a temporary starts in the scratch memory.
  std::int64_t room_for(int memory) {
    constexpr std::int64_t kAlignment = 64;
    const auto [entry, is_new] = rooms_.try_emplace(memory, scratch_bytes_);
    if (is_new) scratch_bytes_ += (rounds_.memories[memory].bytes / kAlignment + 1) * kAlignment;
    return entry->second;
  }

  const Rounds& rounds_;
  Builder builder_;
  /// By memory.
  std::vector<Cells>& cells_;
  Turn turn_;
  Value round_;
  Value is_going_;
  std::map<std::int64_t, Value> steps_;
  std::map<int, std::int64_t> rooms_;
  std::int64_t scratch_bytes_ = 0;
  bool is_aligned_ = true;
};

}  // namespace

std::optional<JoinedRounds> join(const Rounds& rounds, const plan::Target& target) {
  std::vector<Cells> cells;
  for (const Rounds::Memory& memory : rounds.memories) cells.emplace_back(memory.bytes);
  if (!Joiner(rounds, target, cells, Turn::Survey).run()) return {};
  return Joiner(rounds, target, cells, Turn::Final).run();
}

}  // namespace ricci::loop
