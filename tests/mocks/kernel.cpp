#include "mocks/kernel.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <boost/context/detail/fcontext.hpp>
#include <cstring>
#include <deque>
#include <utility>

#include "mocks/compiler.hpp"
#include "mocks/state.hpp"
#include "mocks/warp.hpp"

namespace ricci::mock {
namespace {

// The bare switch, since Boost's fibre would unwind through a kernel that is left at a barrier.
namespace context = boost::context::detail;

constexpr std::size_t kStackBytes = 1 << 20;
/// In place of the line of a barrier.
constexpr int kReturned = 0;

struct Group {
  const MockKernel& kernel;
  void* const* arguments;
  unsigned threads;
  bool is_reversed;

  unsigned lane(unsigned turn) const { return is_reversed ? threads - 1 - turn : turn; }
};

// Of the one fibre that is running.
context::fcontext_t scheduler;
int stopped_at;
unsigned running_lane;
/// Null unless it has stopped for its warp.
MockStep* pending_step;

/// What a kernel has done wrong. Nothing can be thrown through it.
const char* offence;

struct Copy {
  void* to;
  const void* from;
  int bytes;
};

/// By lane, those that are under way.
std::vector<std::vector<Copy>>& copies() {
  static auto& all = *new std::vector<std::vector<Copy>>;
  return all;
}

void stop_at(int line) {
  stopped_at = line;
  scheduler = context::jump_fcontext(scheduler, nullptr).fctx;
}

void stop_for_warp(int line, MockStep* step) {
  pending_step = step;
  stop_at(line);
}

void misaligned() { offence = "a vector is not aligned"; }

/// What it is about to overwrite is lost at once, and what it brings comes as late as may be.
void start_copy(void* to, const void* from, int bytes) {
  if (settings().architecture < 80) offence = "the card cannot copy ahead";
  if ((reinterpret_cast<std::uintptr_t>(to) | reinterpret_cast<std::uintptr_t>(from)) % bytes != 0)
    misaligned();
  std::memset(to, kPoison, bytes);
  copies()[running_lane].push_back({to, from, bytes});
}

void finish_copies() {
  for (const auto& [to, from, bytes] : copies()[running_lane])
    from != nullptr ? std::memcpy(to, from, bytes) : std::memset(to, 0, bytes);
  copies()[running_lane].clear();
}

void run_fibre(context::transfer_t from) {
  scheduler = from.fctx;
  const Group& group = *static_cast<const Group*>(from.data);
  group.kernel.run(group.arguments);
  if (!copies()[running_lane].empty()) offence = "a thread ends with a copy under way";
  stop_at(kReturned);
}

context::fcontext_t make_fibre(unsigned lane) {
  static auto& stacks = *new std::deque<GuardedPages>;
  while (stacks.size() <= lane) stacks.emplace_back(kStackBytes);
  // Staggered, or the tops of all stacks would share one set of the cache.
  const std::size_t gap = std::size_t{lane} * 320;
  return context::make_fcontext(stacks[lane].end() - gap, kStackBytes - gap, run_fibre);
}

/// Runs the lanes from `first` on up to their next barrier, and gives its line.
int run_warp(Group& group, unsigned first, std::vector<context::fcontext_t>& fibres) {
  const unsigned count = std::min(kWarp, group.threads - first);
  std::array<MockStep*, kWarp> steps = {};
  while (true) {
    int line = kReturned;
    for (unsigned turn = 0; turn < count; ++turn) {
      const unsigned place = group.is_reversed ? count - 1 - turn : turn;
      group.kernel.thread->lane.x = running_lane = first + place;
      fibres[running_lane] = context::jump_fcontext(fibres[running_lane], &group).fctx;
      steps[place] = std::exchange(pending_step, nullptr);
      if (turn == 0) line = stopped_at;
      require(stopped_at == line, "the threads of a group do not reach the same barrier");
    }
    if (steps[0] == nullptr) return line;
    run_in_warp(std::span(steps).first(count));
  }
}

void run_with_barriers(Group group) {
  std::vector<context::fcontext_t> fibres(group.threads);
  for (unsigned lane = 0; lane < group.threads; ++lane) fibres[lane] = make_fibre(lane);
  copies().assign(group.threads, {});
  const unsigned warps = (group.threads + kWarp - 1) / kWarp;
  int line = kReturned;
  do {
    for (unsigned turn = 0; turn < warps; ++turn) {
      const int own =
          run_warp(group, (group.is_reversed ? warps - 1 - turn : turn) * kWarp, fibres);
      if (turn == 0) line = own;
      require(own == line, "the threads of a group do not reach the same barrier");
    }
  } while (line != kReturned);
}

void run_without_barriers(const Group& group) {
  for (unsigned turn = 0; turn < group.threads; ++turn) {
    group.kernel.thread->lane.x = group.lane(turn);
    group.kernel.run(group.arguments);
  }
}

/// While it lasts, the thread and the fibres that it makes treat subnormals as the settings say.
class FloatMode {
#if defined(__x86_64__)
 public:
  FloatMode() {
    constexpr unsigned kFlushInputsAndResults = 0x8040;
    if (settings().flushes_subnormals) __builtin_ia32_ldmxcsr(saved_ | kFlushInputsAndResults);
  }
  ~FloatMode() { __builtin_ia32_ldmxcsr(saved_); }

 private:
  unsigned saved_ = __builtin_ia32_stmxcsr();
#endif
};

/// A kernel is linked to nothing, and finds its functions and conversions of halves in these.
void load_support_libraries() {
  for (const char* name : {"libm.so.6", "libgcc_s.so.1"}) {
    if (dlopen(name, RTLD_NOW | RTLD_GLOBAL) == nullptr) throw CompileError{dlerror()};
  }
}

}  // namespace

Kernel::Kernel(const HostSource& source, Dialect dialect)
    : parameters_(source.parameters),
      most_threads_(source.most_threads),
      has_barrier_(source.has_barrier),
      has_launch_memory_(source.has_launch_memory) {
  load_support_libraries();
  void* library = dlopen(compile_for_host(source, dialect).c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) throw CompileError{dlerror()};
  library_.reset(library, dlclose);
  loaded_ = static_cast<const MockKernel*>(dlsym(library, "mock_kernel"));
  *loaded_->thread = {{}, {}, stop_at, stop_for_warp, start_copy, finish_copies, misaligned};
}

void Kernel::run(const std::vector<Argument>& arguments, unsigned groups, unsigned threads,
                 std::size_t launch_bytes) const {
  std::vector<void*> places;
  for (const auto& [memory, offset, bytes] : arguments) {
    places.push_back(memory ? memory->data() + offset : const_cast<char*>(bytes.data()));
  }
  [[maybe_unused]] const FloatMode mode;
  const bool is_odd_launch = control().kernels_run++ % 2 != 0;
  if (settings().is_dry) return;
  if (settings().drops_last_group) --groups;
  for (unsigned turn = 0; turn < groups; ++turn) {
    loaded_->thread->group.x = is_odd_launch ? groups - 1 - turn : turn;
    std::fill(loaded_->shared_begin, loaded_->shared_end, static_cast<char>(kPoison));
    const Group group = {*loaded_, places.data(), threads, is_odd_launch != (turn % 2 != 0)};
    has_barrier_ ? run_with_barriers(group) : run_without_barriers(group);
    if (offence != nullptr) throw Misuse{std::exchange(offence, nullptr)};
    const auto is_untouched = [](char byte) { return byte == static_cast<char>(kPoison); };
    require(!has_launch_memory_ || std::all_of(loaded_->shared_begin + launch_bytes,
                                               loaded_->shared_end, is_untouched),
            "a kernel writes more shared memory than its launch supplies");
  }
  for (const Argument& argument : arguments) {
    if (argument.memory) argument.memory->check_margins();
  }
}

}  // namespace ricci::mock
