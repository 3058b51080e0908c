// The devices of all OpenCL platforms, and their limits.
#include <fmt/format.h>

#include <fmt/ranges.h>
#include <algorithm>
#include <array>
#include <bit>
#include <csignal>
#include <cstdlib>
#include <limits>
#include <utility>
#include <vector>

#include "backend/opencl/device.hpp"
#include "core/check.hpp"

namespace ricci::backend {
namespace opencl {
namespace {

/// From cl_khr_icd: the loader knows of no driver.
constexpr cl_int kPlatformNotFound = -1001;

/// Larger groups and more local memory only let fewer groups run at once.
constexpr std::size_t kMostThreads = 256;
constexpr cl_ulong kMostLocalBytes = 32 << 10;

template <typename T>
T info(cl_device_id device, cl_device_info what) {
  return value_of<T>(api().clGetDeviceInfo, "clGetDeviceInfo", device, what);
}

std::string text(cl_device_id device, cl_device_info what) {
  return text_of(api().clGetDeviceInfo, "clGetDeviceInfo", device, what);
}

bool has_extension(cl_device_id device, std::string_view name) {
  const std::string all = fmt::format(" {} ", text(device, CL_DEVICE_EXTENSIONS));
  return all.find(fmt::format(" {} ", name)) != std::string::npos;
}

/// What the device lacks; null if it will do.
const char* obstacle(cl_device_id device) {
  if (info<cl_bool>(device, CL_DEVICE_AVAILABLE) == CL_FALSE) return "is not available";
  if (info<cl_bool>(device, CL_DEVICE_COMPILER_AVAILABLE) == CL_FALSE) return "has no compiler";
  if (text(device, CL_DEVICE_VERSION) < "OpenCL 1.2") return "is older than OpenCL 1.2";
  if (info<cl_bool>(device, CL_DEVICE_ENDIAN_LITTLE) == CL_FALSE) return "is big-endian";
  if (text(device, CL_DEVICE_PROFILE) != "FULL_PROFILE" &&
      !has_extension(device, "cles_khr_int64")) {
    return "has no 64-bit integers";
  }
  return nullptr;
}

int most_threads(cl_device_id device) {
  std::vector<std::size_t> extents(info<cl_uint>(device, CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS));
  check(api().clGetDeviceInfo(device, CL_DEVICE_MAX_WORK_ITEM_SIZES,
                              std::span(extents).size_bytes(), extents.data(), nullptr),
        "clGetDeviceInfo");
  const auto in_all = info<std::size_t>(device, CL_DEVICE_MAX_WORK_GROUP_SIZE);
  return static_cast<int>(std::bit_floor(std::min({extents.at(0), in_all, kMostThreads})));
}

Hardware describe(cl_platform_id platform, cl_device_id device) {
  const auto singles = info<cl_device_fp_config>(device, CL_DEVICE_SINGLE_FP_CONFIG);
  Hardware hardware = {
      .platform = platform,
      .id = device,
      .type = info<cl_device_type>(device, CL_DEVICE_TYPE),
      .compiler = fmt::format(
          "{}\n{}\n{}\n{}",
          text_of(api().clGetPlatformInfo, "clGetPlatformInfo", platform, CL_PLATFORM_VERSION),
          text(device, CL_DEVICE_NAME), text(device, CL_DEVICE_VERSION),
          text(device, CL_DRIVER_VERSION)),
      .largest_buffer =
          static_cast<std::int64_t>(info<cl_ulong>(device, CL_DEVICE_MAX_MEM_ALLOC_SIZE)),
      .divides_exactly = (singles & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0};

  gpu::Properties& properties = hardware.properties;
  properties.memory_bytes =
      static_cast<std::int64_t>(info<cl_ulong>(device, CL_DEVICE_GLOBAL_MEM_SIZE));
  // Some drivers count a grid's threads in an int.
  properties.most_groups = std::numeric_limits<std::int32_t>::max() / kMostThreads;
  properties.argument_bytes =
      static_cast<std::int64_t>(info<std::size_t>(device, CL_DEVICE_MAX_PARAMETER_SIZE));

  plan::Target& target = properties.target;
  target.cores = static_cast<int>(info<cl_uint>(device, CL_DEVICE_MAX_COMPUTE_UNITS));
  target.has_fma = (singles & CL_FP_FMA) != 0;
  target.has_f64 = has_extension(device, "cl_khr_fp64");
  target.group.threads = most_threads(device);
  target.group.memory_bytes = static_cast<std::int64_t>(
      std::min(info<cl_ulong>(device, CL_DEVICE_LOCAL_MEM_SIZE), kMostLocalBytes));
  // One pointer is kept for the words.
  target.group.buffers =
      std::min(target.group.buffers, static_cast<int>(properties.argument_bytes / 8) - 1);

  properties.description = fmt::format(
      "{} ({}), {} compute unit{}, {:.1f} GiB{}", text(device, CL_DEVICE_NAME),
      text_of(api().clGetPlatformInfo, "clGetPlatformInfo", platform, CL_PLATFORM_NAME),
      target.cores, target.cores == 1 ? "" : "s",
      static_cast<double>(properties.memory_bytes) / (1 << 30), target.has_f64 ? "" : ", no f64");
  return hardware;
}

/// What a function that lists handles gives; none where it answers `nothing`.
template <typename Handle, typename Function, typename... Subject>
std::vector<Handle> list(Function* function, const char* call, cl_int nothing, Subject... subject) {
  cl_uint count = 0;
  const cl_int status = function(subject..., 0, nullptr, &count);
  if (status == nothing) return {};
  check(status, call);
  std::vector<Handle> handles(count);
  if (count > 0) check(function(subject..., count, handles.data(), nullptr), call);
  return handles;
}

/// The vectoriser of PoCL 3 crashes or hangs on some valid kernels that load vectors between
/// barriers in a loop, and no option of a single program turns it off.
Hardware with_workarounds(Hardware hardware) {
  if (hardware.compiler.find(" PoCL 3.") != std::string::npos)
    setenv("POCL_WORK_GROUP_METHOD", "loops", /*replace=*/0);  // NOLINT(concurrency-mt-unsafe)
  return hardware;
}

void add_devices(cl_platform_id platform, Found& found) {
  for (cl_device_id device :
       list<cl_device_id>(api().clGetDeviceIDs, "clGetDeviceIDs", CL_DEVICE_NOT_FOUND, platform,
                          CL_DEVICE_TYPE_ALL)) {
    if (const char* lack = obstacle(device)) {
      found.obstacles.push_back(fmt::format("{} {}", text(device, CL_DEVICE_NAME), lack));
    } else {
      found.devices.push_back(with_workarounds(describe(platform, device)));
    }
  }
}

/// Drivers built on LLVM take over the process's signals as they start. Julia stops its threads
/// by SIGSEGV, and dies when two of them reach LLVM's handler, which works only once.
class KeptSignalHandlers {
 public:
  KeptSignalHandlers() {
    for (int signal = 1; signal < kSignals; ++signal)
      sigaction(signal, nullptr, &handlers_[signal]);
  }
  ~KeptSignalHandlers() {
    for (int signal = 1; signal < kSignals; ++signal) {
      if (handlers_[signal].sa_handler != SIG_DFL) sigaction(signal, &handlers_[signal], nullptr);
    }
  }
  KeptSignalHandlers(const KeptSignalHandlers&) = delete;
  KeptSignalHandlers& operator=(const KeptSignalHandlers&) = delete;

 private:
  static constexpr int kSignals = 32;
  std::array<struct sigaction, kSignals> handlers_ = {};
};

}  // namespace

Hardware describe_usable(cl_device_id device) {
  if (const char* lack = obstacle(device)) fail("{} {}", text(device, CL_DEVICE_NAME), lack);
  return with_workarounds(describe(info<cl_platform_id>(device, CL_DEVICE_PLATFORM), device));
}

Found find_devices() {
  const KeptSignalHandlers kept;
  Found found;
  // One broken driver must not hide the others.
  const auto attempt = [&](const auto& action) {
    try {
      action();
    } catch (const Error& error) {
      found.obstacles.emplace_back(error.what());
    }
  };
  std::vector<cl_platform_id> platforms;
  attempt([&] {
    platforms = list<cl_platform_id>(api().clGetPlatformIDs, "clGetPlatformIDs", kPlatformNotFound);
  });
  for (cl_platform_id platform : platforms) attempt([&] { add_devices(platform, found); });
  if (found.obstacles.empty()) {
    found.obstacles.emplace_back(platforms.empty() ? "the OpenCL loader finds no driver"
                                                   : "no OpenCL driver finds a device");
  }
  std::ranges::stable_partition(
      found.devices, [](const Hardware& each) { return (each.type & CL_DEVICE_TYPE_GPU) != 0; });
  return found;
}

}  // namespace opencl

gpu::Discovery gpu::discover_opencl() {
  const opencl::Found found = opencl::find_devices();
  Discovery discovery;
  for (const opencl::Hardware& hardware : found.devices) {
    const auto open = [hardware](const std::string& name) {
      opencl::Hardware named = hardware;
      named.properties.name = name;
      return opencl::make_device(named);
    };
    discovery.devices.push_back({hardware.properties.description, open});
  }
  if (discovery.devices.empty()) {
    discovery.absence =
        fmt::format("{}; install your GPU's OpenCL driver, or PoCL to run on the processor",
                    fmt::join(found.obstacles, "; "));
  }
  return discovery;
}

}  // namespace ricci::backend
