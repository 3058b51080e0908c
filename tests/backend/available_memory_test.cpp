#include "backend/available_memory.hpp"

#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

namespace ricci::backend {
namespace {

class AvailableMemory : public testing::Test {
 protected:
  void TearDown() override { std::filesystem::remove_all(root); }

  void write(const char* name, const char* text) const {
    const std::filesystem::path path = root + name;
    std::filesystem::create_directories(path.parent_path());
    std::ofstream(path) << text;
  }

  std::string root = testing::TempDir() + "ricci_memory_" + std::to_string(getpid());
};

TEST_F(AvailableMemory, IsTheInstalledMemoryWhereTheSystemTellsNothing) {
  EXPECT_EQ(available_memory(root), sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
}

TEST_F(AvailableMemory, CountsUnusedMemoryAndSwap) {
  write("/proc/meminfo", "MemTotal: 900 kB\nMemAvailable:  100 kB\nSwapFree:  20 kB\n");
  write("/sys/fs/cgroup/memory.max", "max\n");
  EXPECT_EQ(available_memory(root), 120 * 1024);
}

TEST_F(AvailableMemory, StaysWithinAContainersLimit) {
  write("/proc/meminfo", "MemAvailable: 100 kB\n");
  write("/sys/fs/cgroup/memory/memory.limit_in_bytes", "9000\n");
  write("/sys/fs/cgroup/memory/memory.stat", "cache 5\ntotal_rss 2000\n");
  EXPECT_EQ(available_memory(root), 7000);
  write("/sys/fs/cgroup/memory.max", "5000\n");
  write("/sys/fs/cgroup/memory.stat", "anon 1000\nfile 3000\n");
  EXPECT_EQ(available_memory(root), 4000);
}

}  // namespace
}  // namespace ricci::backend
