#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <unistd.h>
#include <cstdlib>
#include <limits>
#include <vector>

#include "ricci/error.hpp"
#include "runtime/counters.hpp"
#include "runtime/memory_pool.hpp"

namespace ricci::runtime {
namespace {

using backend::Address;
using backend::Buffer;

constexpr std::int64_t kMebibyte = 1 << 20;

/// Keeps account of allocations, and has no memory behind them.
class CountingDevice : public backend::Device {
 public:
  std::int64_t room = std::numeric_limits<std::int64_t>::max();
  std::int64_t held = 0;
  std::int64_t blocks = 0;
  std::int64_t allocations = 0;

  Buffer allocate(std::int64_t bytes) override {
    if (bytes > room - held) return {};
    held += bytes;
    ++blocks;
    ++allocations;
    return {std::malloc(1)};
  }

  void free(Buffer buffer, std::int64_t bytes) noexcept override {
    held -= bytes;
    --blocks;
    std::free(buffer.handle);
  }

  const std::string& name() const override { return name_; }
  std::string description() const override { return name_; }
  const plan::Target& target() const override { std::abort(); }
  bool has_host_memory() const override { return false; }
  int workers() const override { return 1; }
  void copy_in(Address, const void*, std::int64_t) override { std::abort(); }
  void copy_out(void*, Address, std::int64_t) override { std::abort(); }
  std::shared_ptr<const backend::Kernel> compile(const backend::KernelSource&) override {
    std::abort();
  }
  void launch(const std::shared_ptr<const backend::Kernel>&, const backend::Launch&) override {
    std::abort();
  }
  void wait() override {}

 private:
  std::string name_ = "counting";
};

class Pool : public testing::Test {
 protected:
  /// Holds `count` blocks at once, and then frees them.
  void churn(std::int64_t bytes, int count = 1) {
    std::vector<Buffer> buffers(count);
    for (Buffer& buffer : buffers) buffer = pool.allocate(bytes);
    for (const Buffer buffer : buffers) pool.free(buffer, bytes);
  }

  std::shared_ptr<CountingDevice> device = std::make_shared<CountingDevice>();
  MemoryPool pool{device};
};

TEST_F(Pool, ReusesABlockForNearlyTheSameSize) {
  for (const std::int64_t bytes : {0, 1, 64}) churn(bytes);
  EXPECT_EQ(device->allocations, 1);
  for (const std::int64_t less : {0, 4, 4000}) churn(64 * kMebibyte - less);
  EXPECT_EQ(device->allocations, 2);
}

TEST_F(Pool, WastesAtMostAnEighth) {
  for (std::int64_t bytes = 513; bytes < 4096 * kMebibyte; bytes = bytes * 5 / 4) {
    const Buffer buffer = pool.allocate(bytes);
    EXPECT_GE(device->held, bytes);
    EXPECT_LE(device->held, bytes + bytes / 8);
    pool.free(buffer, bytes);
    pool.release();
  }
}

TEST_F(Pool, HandsOutTheBlockThatWasFreedLast) {
  const Buffer first = pool.allocate(100);
  const Buffer second = pool.allocate(100);
  EXPECT_NE(first.handle, second.handle);
  pool.free(first, 100);
  pool.free(second, 100);
  const Buffer again = pool.allocate(100);
  EXPECT_EQ(again.handle, second.handle);
  pool.free(again, 100);
}

TEST_F(Pool, IsBoundedInBytes) {
  for (std::int64_t size = 1; size < 1000; size += 7) {
    churn(size * kMebibyte, 3);
    ASSERT_LE(device->held, std::max(MemoryPool::kBytesPerShelf, size * kMebibyte * 3 * 4));
  }
  EXPECT_LE(device->held, std::max(MemoryPool::kBytesPerShelf,
                                   sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / 8));
}

TEST_F(Pool, IsBoundedInBlocks) {
  churn(8, 10000);
  EXPECT_EQ(device->blocks, MemoryPool::kBlocksPerShelf);
  pool.release();
  EXPECT_EQ(device->held, 0);
}

TEST_F(Pool, KeepsALargeBlockThroughABurstOfSmallOnes) {
  churn(64 * kMebibyte);
  churn(8, 10000);
  const std::int64_t before = device->allocations;
  churn(64 * kMebibyte);
  EXPECT_EQ(device->allocations, before);
}

TEST_F(Pool, GivesItsBlocksBackBeforeItRefuses) {
  device->room = 100 * kMebibyte;
  churn(64 * kMebibyte);
  churn(96 * kMebibyte);
  EXPECT_EQ(device->held, 96 * kMebibyte);

  const std::int64_t live = counters.live_bytes;
  for (const std::int64_t bytes : {101 * kMebibyte, std::numeric_limits<std::int64_t>::max()}) {
    EXPECT_THAT([&] { pool.allocate(bytes); },
                testing::ThrowsMessage<Error>(testing::HasSubstr("out of memory")));
  }
  EXPECT_EQ(device->held, 0);
  EXPECT_EQ(counters.live_bytes, live);
}

}  // namespace
}  // namespace ricci::runtime
