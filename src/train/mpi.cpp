#include "train/mpi.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>

#include "core/check.hpp"

namespace ricci::distributed {
namespace {

// In Open MPI a handle is a pointer, and a predefined one is the address of a global.
using Handle = void*;
constexpr int kThreadSerialized = 2;
constexpr std::uint64_t kLeaving = 0;
/// Counts are ints.
constexpr std::int64_t kLongestMessage = 1 << 27;

struct Api {
  int (*initialized)(int*);
  int (*finalized)(int*);
  int (*init_thread)(int*, char***, int, int*);
  int (*finalize)();
  int (*abort)(Handle, int);
  int (*comm_dup)(Handle, Handle*);
  int (*comm_rank)(Handle, int*);
  int (*comm_size)(Handle, int*);
  int (*allgather)(const void*, int, Handle, void*, int, Handle, Handle);
  int (*iallreduce)(const void*, void*, int, Handle, Handle, Handle, Handle*);
  int (*waitall)(int, Handle*, void*);
  int (*bcast)(void*, int, Handle, int, Handle);
  Handle world, byte, f32, f64, sum;
};

Api load() {
  const char* chosen = std::getenv("RICCI_MPI_LIBRARY");
  void* library = nullptr;
  // Its plug-ins look for its symbols among the global ones.
  for (const char* name : {"libmpi.so.40", "libmpi.40.dylib"}) {
    if (library == nullptr)
      library = dlopen(chosen != nullptr ? chosen : name, RTLD_NOW | RTLD_GLOBAL);
  }
  if (library == nullptr) {
    fail(
        "mpirun started this process, but Open MPI's library cannot be loaded\n"
        "  set RICCI_MPI_LIBRARY to the path of libmpi.so.40");
  }
  const auto find = [&]<typename T>(T& entry, const char* name) {
    entry = reinterpret_cast<T>(dlsym(library, name));
    if (entry == nullptr) fail("the MPI library has no {}, so it is not Open MPI's", name);
  };
  Api api = {};
  find(api.initialized, "MPI_Initialized");
  find(api.finalized, "MPI_Finalized");
  find(api.init_thread, "MPI_Init_thread");
  find(api.finalize, "MPI_Finalize");
  find(api.abort, "MPI_Abort");
  find(api.comm_dup, "MPI_Comm_dup");
  find(api.comm_rank, "MPI_Comm_rank");
  find(api.comm_size, "MPI_Comm_size");
  find(api.allgather, "MPI_Allgather");
  find(api.iallreduce, "MPI_Iallreduce");
  find(api.waitall, "MPI_Waitall");
  find(api.bcast, "MPI_Bcast");
  find(api.world, "ompi_mpi_comm_world");
  find(api.byte, "ompi_mpi_byte");
  find(api.f32, "ompi_mpi_float");
  find(api.f64, "ompi_mpi_double");
  find(api.sum, "ompi_mpi_op_sum");
  return api;
}

/// MPI's default handler ends the whole job with a message, so no call returns an error.
struct Job {
  Api api = {};
  Membership own = {};
  /// Apart from whatever else the program sends.
  Handle group = nullptr;
  pid_t process = getpid();
  /// Once ranks have disagreed, no further call can be matched.
  bool is_broken = false;
  std::mutex mutex = {};

  /// By rank.
  std::vector<std::uint64_t> compare(std::uint64_t intent) {
    std::vector<std::uint64_t> all(own.size);
    api.allgather(&intent, sizeof(intent), api.byte, all.data(), sizeof(intent), api.byte, group);
    is_broken = std::ranges::count(all, intent) != own.size;
    return all;
  }
};

Job& job();

void leave(void*) {
  Job& all = job();
  int is_over = 0;
  all.api.finalized(&is_over);
  if (is_over != 0 || getpid() != all.process) return;
  if (!all.is_broken && all.mutex.try_lock()) {
    all.compare(kLeaving);
    if (!all.is_broken) return static_cast<void>(all.api.finalize());
  }
  fmt::print(stderr, "error: rank {} has ended before the others, which ends the job\n",
             all.own.rank);
  std::fflush(nullptr);
  all.api.abort(all.api.world, 1);
}

/// Refuses to be one of several tasks that another launcher has started, each of which would train
/// alone and overwrite the files of the others.
void require_alone() {
  const auto number = [](const char* name) {
    const char* text = std::getenv(name);
    return text != nullptr ? std::strtol(text, nullptr, 10) : -1;
  };
  // The one script of a batch job sees SLURM_NTASKS too, but is in no step.
  const bool is_in_step =
      number("PMIX_RANK") >= 0 || number("SLURM_PROCID") > 0 || number("SLURM_STEP_ID") >= 0;
  const char* slurm = number("SLURM_STEP_NUM_TASKS") >= 0 ? "SLURM_STEP_NUM_TASKS"
                      : is_in_step                        ? "SLURM_NTASKS"
                                                          : "PMI_SIZE";
  const auto refuse_above = [&](long most, std::initializer_list<const char*> names) {
    for (const char* name : names) {
      if (number(name) <= most) continue;
      fail(
          "{}={} says that this is one of several tasks, but another launcher than Open MPI's "
          "mpirun "
          "started them\n  use mpirun, or unset that variable if the tasks are independent",
          name, number(name));
    }
  };
  refuse_above(1, {"PMI_SIZE", slurm, "MV2_COMM_WORLD_SIZE", "WORLD_SIZE"});
  refuse_above(0, {"PMIX_RANK", "PMI_RANK", "PALS_RANKID", "SLURM_PROCID"});
}

Job* join() {
  // A rank's own subprocess inherits its environment, but is no member of the job.
  constexpr const char* kMember = "RICCI_MPI_JOINED";
  if (std::getenv(kMember) != nullptr) return new Job;
  if (std::getenv("OMPI_COMM_WORLD_SIZE") == nullptr) {
    require_alone();
    return new Job;
  }
  auto* all = new Job{load()};
  setenv(kMember, "1", 1);
  const Api& api = all->api;
  int is_started = 0;
  api.initialized(&is_started);
  if (is_started == 0) {
    int provided = 0;
    api.init_thread(nullptr, nullptr, kThreadSerialized, &provided);
    // The library's own `atexit` forgets its handlers, so this asks the C library's.
    using Register = int (*)(void (*)(void*), void*, void*);
    reinterpret_cast<Register>(dlsym(RTLD_DEFAULT, "__cxa_atexit"))(leave, nullptr, nullptr);
  }
  api.comm_dup(api.world, &all->group);
  api.comm_rank(all->group, &all->own.rank);
  api.comm_size(all->group, &all->own.size);
  return all;
}

/// Never destroyed, since the process leaves the job as it exits.
Job& job() {
  static Job* const instance = join();
  return *instance;
}

}  // namespace

Membership membership() { return job().own; }

Collective::Collective(std::string_view op, std::uint64_t fingerprint) : lock_(job().mutex) {
  Job& all = job();
  if (getpid() != all.process) fail("{}: a forked process is no rank of the job", op);
  if (all.is_broken) fail("{}: the ranks have been out of step since an earlier call", op);
  const std::uint64_t intent = fingerprint | 1;
  const std::vector<std::uint64_t> intents = all.compare(intent);
  for (int rank = 0; rank < all.own.size; ++rank) {
    if (intents[rank] == kLeaving) fail("{}: rank {} has ended", op, rank);
    if (intents[rank] == intent) continue;
    fail("{}: rank {} is in another call than rank {}, or has tensors of other shapes or types", op,
         rank, all.own.rank);
  }
}

Collective::~Collective() {
  // The others now wait for messages that will never come.
  if (std::uncaught_exceptions() > 0) job().is_broken = true;
}

void Collective::start_sum(void* data, std::int64_t count, DType dtype) {
  const Api& api = job().api;
  // MPI_IN_PLACE.
  const void* const in_place = reinterpret_cast<const void*>(1);
  for (std::int64_t first = 0; first < count; first += kLongestMessage) {
    api.iallreduce(in_place, static_cast<std::byte*>(data) + first * size_of(dtype),
                   static_cast<int>(std::min(count - first, kLongestMessage)),
                   dtype == DType::F64 ? api.f64 : api.f32, api.sum, job().group,
                   &requests_.emplace_back());
  }
}

void Collective::wait() {
  if (!requests_.empty())
    job().api.waitall(static_cast<int>(requests_.size()), requests_.data(), nullptr);
  requests_.clear();
}

void Collective::broadcast(std::span<std::byte> bytes) {
  while (!bytes.empty()) {
    const std::size_t count = std::min<std::size_t>(bytes.size(), kLongestMessage);
    job().api.bcast(bytes.data(), static_cast<int>(count), job().api.byte, 0, job().group);
    bytes = bytes.subspan(count);
  }
}

}  // namespace ricci::distributed
