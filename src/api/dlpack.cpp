// DLPack, in both directions, with the structs of before and after version 1.0.
#include <dlpack/dlpack.h>

#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

#include "api/tensor_impl.hpp"
#include "core/check.hpp"
#include "ricci/foreign.hpp"
#include "ricci/grad.hpp"

#ifndef DLPACK_MAJOR_VERSION
// What version 1.0 of the specification adds, for systems whose header is older.
struct DLPackVersion {
  std::uint32_t major;
  std::uint32_t minor;
};
struct DLManagedTensorVersioned {
  DLPackVersion version;
  void* manager_ctx;
  void (*deleter)(DLManagedTensorVersioned* self);
  std::uint64_t flags;
  DLTensor dl_tensor;
};
#endif

namespace ricci {
namespace {

constexpr std::uint64_t kReadOnly = 1;
constexpr std::uint64_t kCopied = 2;
constexpr std::uint8_t kBoolCode = 6;
constexpr int kCudaManaged = 13;
// The limit of NumPy. Ricci's own is lower, and is checked once the shape has been read.
constexpr int kMostAxes = 64;

DLDataType code_of(DType dtype) {
  std::uint8_t code = is_float(dtype) ? kDLFloat : is_unsigned(dtype) ? kDLUInt : kDLInt;
  if (dtype == DType::Bool) code = kBoolCode;
  if (dtype == DType::BF16) code = kDLBfloat;
  if (is_complex(dtype)) code = kDLComplex;
  return {code, static_cast<std::uint8_t>(8 * size_of(dtype)), 1};
}

DType dtype_from(DLDataType type) {
  for (int n = 0; n <= static_cast<int>(DType::C128); ++n) {
    const DLDataType known = code_of(static_cast<DType>(n));
    if (known.code == type.code && known.bits == type.bits && type.lanes == 1) {
      return static_cast<DType>(n);
    }
  }
  fail("no element type holds DLPack's type of code {}, {} bits and {} lanes", type.code, type.bits,
       type.lanes);
}

/// The name of Ricci's own device there.
std::string home_of(DlpackDevice where) {
  if (where.type == kDLCPU || where.type == kDLCUDAHost || where.type == kDLROCMHost) return "cpu";
  if (where.type == kDLCUDA || where.type == kCudaManaged) return fmt::format("cuda:{}", where.id);
  if (where.type == kDLOpenCL) return fmt::format("opencl:{}", where.id);
  if (where.type == kDLMetal) return fmt::format("metal:{}", where.id);
  fail("the array is on a device of DLPack type {}\n  move it to the CPU first", where.type);
}

Device device_for(const DLTensor& source, const std::optional<Device>& chosen) {
  // A later version has types that this header's enumeration may lack.
  const std::string home = home_of(std::bit_cast<DlpackDevice>(source.device));
  if (!chosen) return home;
  const auto kind_of = [](const std::string& name) { return name.substr(0, name.find(':')); };
  if (kind_of(home) != kind_of(home_of(dlpack_device(*chosen)))) {
    fail("the array is on {}, whose memory device {} cannot borrow", home, chosen->name());
  }
  return *chosen;
}

/// As bytes, the elements are aligned.
Tensor copy_misaligned(const Memory& memory, DType dtype, Shape shape, BorrowOptions options) {
  Shape strides = borrow(memory, DType::U8, shape, options).strides();
  for (std::int64_t& stride : strides) {
    if (__builtin_mul_overflow(stride, size_of(dtype), &stride)) fail("a stride overflows");
  }
  const Tensor copy = empty(shape, dtype, options.device);
  const Shape sizes = shape;
  shape.push_back(size_of(dtype));
  strides.push_back(1);
  options.strides = strides;
  borrow(memory, DType::U8, shape, options).copy_to_host(copy.data());
  // A write would never reach the array.
  return borrow(copy.data(), dtype, sizes,
                {.read_only = true, .release = [copy] {}, .device = options.device});
}

template <typename Managed>
Tensor consume(Managed* managed, const DlpackOptions& chosen, bool read_only) {
  const DLTensor& source = managed->dl_tensor;
  if (source.ndim < 0 || source.ndim > kMostAxes || (source.ndim > 0 && source.shape == nullptr)) {
    fail("the DLPack tensor has no valid shape");
  }
  const DType dtype = dtype_from(source.dtype);
  const Shape shape(source.shape, source.shape + source.ndim);
  const Memory memory = {source.data, static_cast<std::int64_t>(source.byte_offset)};
  BorrowOptions options = {.read_only = read_only || chosen.read_only,
                           .device = device_for(source, chosen.device)};
  if (source.strides != nullptr) {
    options.strides.emplace(source.strides, source.strides + source.ndim);
  }
  const auto release = [managed, run = chosen.run_deleter] {
    run ? run([managed] { drop_dlpack(managed); }) : drop_dlpack(managed);
  };
  const auto address = reinterpret_cast<std::uintptr_t>(source.data) + source.byte_offset;
  if (chosen.copy_misaligned && options.device.has_host_memory() && address % size_of(dtype) != 0) {
    Tensor copy = copy_misaligned(memory, dtype, shape, options);
    release();
    return copy;
  }
  // A refusal leaves it with its producer.
  const auto is_taken = std::make_shared<bool>(false);
  options.release = [is_taken, release] {
    if (*is_taken) release();
  };
  Tensor tensor = borrow(memory, dtype, shape, std::move(options));
  *is_taken = true;
  return tensor;
}

template <typename Managed>
struct Exported {
  Tensor tensor;
  Shape shape;
  Shape strides;
  Managed managed{};
  std::shared_ptr<const Memory> loan = nullptr;
};

template <typename Managed>
Managed* produce(const Tensor& tensor) {
  require_untraced(tensor, "DLPack");
  using Context = Exported<Managed>;
  auto context = std::make_unique<Context>(Context{tensor, tensor.shape(), tensor.strides()});
  context->loan = lend_memory(tensor);
  Memory memory = *context->loan;
  // Many consumers of pointers ignore the offset.
  if (tensor.device().backend()->has_pointers()) {
    memory = {static_cast<std::byte*>(memory.handle) + memory.byte_offset};
  }
  Managed& managed = context->managed;
  managed.dl_tensor = {.data = memory.handle,
                       .device = std::bit_cast<DLDevice>(dlpack_device(tensor.device())),
                       .ndim = tensor.ndim(),
                       .dtype = code_of(tensor.dtype()),
                       .shape = context->shape.data(),
                       .strides = context->strides.data(),
                       .byte_offset = static_cast<std::uint64_t>(memory.byte_offset)};
  managed.deleter = [](Managed* self) { delete static_cast<Context*>(self->manager_ctx); };
  managed.manager_ctx = context.release();
  return &managed;
}

}  // namespace

Tensor from_dlpack(DLManagedTensor* managed, const DlpackOptions& options) {
  if (managed == nullptr) fail("the DLPack tensor is null");
  return consume(managed, options, false);
}

Tensor from_dlpack(DLManagedTensorVersioned* managed, const DlpackOptions& options) {
  if (managed == nullptr) fail("the DLPack tensor is null");
  if (managed->version.major != 1) fail("DLPack version {} is not known", managed->version.major);
  return consume(managed, options, (managed->flags & kReadOnly) != 0);
}

DLManagedTensor* to_dlpack(const Tensor& tensor) {
  if (tensor.read_only()) {
    fail("DLPack before version 1.0 cannot mark a tensor as read-only\n  use copy()");
  }
  return produce<DLManagedTensor>(tensor);
}

DLManagedTensorVersioned* to_dlpack_versioned(const Tensor& tensor, bool is_copy) {
  auto* managed = produce<DLManagedTensorVersioned>(tensor);
  managed->version = {1, 0};
  managed->flags = (tensor.read_only() ? kReadOnly : 0) | (is_copy ? kCopied : 0);
  return managed;
}

void drop_dlpack(DLManagedTensor* managed) noexcept {
  if (managed != nullptr && managed->deleter != nullptr) managed->deleter(managed);
}

void drop_dlpack(DLManagedTensorVersioned* managed) noexcept {
  if (managed != nullptr && managed->deleter != nullptr) managed->deleter(managed);
}

DlpackDevice dlpack_device(const Device& device) {
  if (device.has_host_memory()) return {kDLCPU, 0};
  const std::string& name = device.name();
  const DLDeviceType type = name.starts_with("cuda")    ? kDLCUDA
                            : name.starts_with("metal") ? kDLMetal
                                                        : kDLOpenCL;
  const std::size_t colon = name.find(':');
  return {type, colon != std::string::npos ? std::stoi(name.substr(colon + 1)) : 0};
}

}  // namespace ricci
