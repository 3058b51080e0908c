// Measures what the machine can do at best, to compare the benchmark's times with.
//
//   ceiling THREADS          fused multiply-adds per second, in single precision
//   ceiling THREADS BYTES    bytes read and written per second by a copy that touches BYTES

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <barrier>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#ifdef __AVX__
#include <immintrin.h>
#endif

namespace {

#if defined(__AVX512F__)
constexpr int kLanes = 16;
#elif defined(__AVX__)
constexpr int kLanes = 8;
#else
constexpr int kLanes = 4;
#endif

using Vector = float __attribute__((vector_size(kLanes * sizeof(float))));

/// The shortest time in which all threads, started together, finish `work(thread)`.
double best_seconds(int threads, const std::function<void(int)>& work) {
  using Clock = std::chrono::steady_clock;
  constexpr int kTrials = 15;
  std::vector<Clock::time_point> marks;
  std::barrier barrier(threads, [&]() noexcept { marks.push_back(Clock::now()); });
  std::vector<std::thread> pool;
  pool.reserve(threads);
  for (int thread = 0; thread < threads; ++thread) {
    pool.emplace_back([&, thread] {
      barrier.arrive_and_wait();
      for (int trial = 0; trial < kTrials; ++trial) {
        work(thread);
        barrier.arrive_and_wait();
      }
    });
  }
  for (auto& thread : pool) thread.join();
  auto best = Clock::duration::max();
  for (int trial = 0; trial < kTrials; ++trial)
    best = std::min(best, marks[trial + 1] - marks[trial]);
  return std::chrono::duration<double>(best).count();
}

double fma_rate(int threads) {
  // Enough independent sums to cover the latency of every FMA unit.
  constexpr int kChains = kLanes == 8 ? 12 : 20;
  constexpr int kSteps = 1'000'000;
  const double seconds = best_seconds(threads, [](int) {
    volatile float opaque = 0.5F;
    const Vector half = Vector{} + opaque;
    std::array<Vector, kChains> sums{};
    for (auto& sum : sums) sum += opaque;
    for (int step = 0; step < kSteps; ++step) {
#pragma GCC unroll 20
      for (auto& sum : sums) sum = sum * half + half;
    }
    for (const auto& sum : sums) opaque = sum[0];
  });
  return 1.0 * threads * kSteps * kChains * kLanes / seconds;
}

void store_past_cache(Vector* to, Vector value) {
#if defined(__AVX512F__)
  _mm512_stream_ps(reinterpret_cast<float*>(to), value);
#elif defined(__AVX__)
  _mm256_stream_ps(reinterpret_cast<float*>(to), value);
#else
  *to = value;
#endif
}

double bandwidth(int threads, std::size_t bytes) {
  constexpr std::size_t kHugePage = 2 << 20;
  const std::size_t capacity = (bytes / kHugePage + 1) * kHugePage;
  const std::unique_ptr<void, decltype(&std::free)> memory(std::aligned_alloc(kHugePage, capacity),
                                                           &std::free);
#ifdef MADV_HUGEPAGE
  madvise(memory.get(), capacity, MADV_HUGEPAGE);
#endif
  auto* data = static_cast<Vector*>(memory.get());
  const std::size_t count = bytes / sizeof(Vector) / 2 / threads;
  const std::size_t passes = std::max<std::size_t>(1, (128 << 20) / bytes);
  std::fill_n(data, 2 * count * threads, Vector{});
  const auto copy_seconds = [&](auto store) {
    return best_seconds(threads, [&](int thread) {
      Vector* from = data + 2 * count * thread;
      for (std::size_t pass = 0; pass < passes; ++pass) {
        for (std::size_t i = 0; i < count; ++i) store(from + count + i, from[i] + 1.0F);
        asm volatile("" ::: "memory");
      }
    });
  };
  const double cached = copy_seconds([](Vector* to, Vector value) { *to = value; });
  const double streamed =
      copy_seconds([](Vector* to, Vector value) { store_past_cache(to, value); });
  return static_cast<double>(bytes * passes) / std::min(cached, streamed);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 2) {
    std::fputs("usage: ceiling THREADS [BYTES]\n", stderr);
    return 2;
  }
  const int threads = std::stoi(argv[1]);
  std::printf("%g\n", argc > 2 ? bandwidth(threads, std::stoull(argv[2])) : fma_rate(threads));
}
