#include "capi/support.hpp"

#include <fmt/ranges.h>
#include <array>
#include <memory>
#include <new>
#include <string>

#include "ricci/foreign.hpp"

namespace ricci::capi {
namespace {

/// No struct will ever be this large.
constexpr std::size_t kLargestStruct = 4096;
/// Ricci's own limit is lower, and is checked once the shape has been read.
constexpr int kMostAxes = 64;

/// In the order of their codes, which unlike that of `DType` may never change.
constexpr std::array kTypes = {DType::Bool, DType::U8,  DType::U16, DType::U32,  DType::I8,
                               DType::I16,  DType::I32, DType::I64, DType::F16,  DType::BF16,
                               DType::F32,  DType::F64, DType::C64, DType::C128, DType::U64};

thread_local std::string last_message;
thread_local const char* last_error = "";

void require_fit(const Result& result) {
  const Tensor& place = (*result.place)->value;
  const auto form_of = [](const Tensor& tensor) {
    return fmt::format("{} of shape ({}) on {}", to_string(tensor.dtype()),
                       fmt::join(tensor.shape(), ", "), tensor.device().name());
  };
  if (place.dtype() != result.value.dtype() || place.shape() != result.value.shape() ||
      place.device() != result.value.device()) {
    refuse("{} is {}, but the tensor for it is {}\n  pass a null handle to get a new tensor",
           result.name, form_of(result.value), form_of(place));
  }
  if (place.read_only()) refuse("the tensor for {} is read-only", result.name);
  for (int axis = 0; axis < place.ndim() && place.size() > 0; ++axis) {
    if (place.size(axis) > 1 && place.strides()[axis] == 0) {
      refuse("the tensor for {} has a stride of 0, so its elements overlap", result.name);
    }
  }
}

/// It may say so of two buffers of a GPU that do not.
bool may_overlap(const Tensor& a, const Tensor& b) {
  const auto bytes_of = [](const Tensor& tensor) {
    const Memory memory = memory_of(tensor);
    std::int64_t first = reinterpret_cast<std::intptr_t>(memory.handle) + memory.byte_offset;
    std::int64_t end = first + size_of(tensor.dtype());
    for (int axis = 0; axis < tensor.ndim(); ++axis) {
      const std::int64_t reach =
          (tensor.size(axis) - 1) * tensor.strides()[axis] * size_of(tensor.dtype());
      (reach < 0 ? first : end) += reach;
    }
    return std::pair(first, end);
  };
  if (a.size() == 0 || b.size() == 0) return false;
  const auto [a_first, a_end] = bytes_of(a);
  const auto [b_first, b_end] = bytes_of(b);
  return a_first < b_end && b_first < a_end;
}

}  // namespace

ricci_status note_failure(const char* function) noexcept {
  const auto note = [&](ricci_status status, const char* what) {
    try {
      last_message = fmt::format("{}: {}", function, what);
      last_error = last_message.c_str();
    } catch (const std::exception&) {
      last_error = "the host has run out of memory";
    }
    return status;
  };
  try {
    throw;
  } catch (const Error& error) {
    return note(RICCI_REFUSED, error.what());
  } catch (const std::bad_alloc&) {
    return note(RICCI_NO_MEMORY, "the host has run out of memory");
  } catch (const std::exception& error) {
    return note(RICCI_INTERNAL_ERROR, error.what());
  } catch (...) {
    return note(RICCI_INTERNAL_ERROR, "an unknown exception");
  }
}

void require_size(std::size_t size, std::size_t first_size, std::string_view name) {
  if (size >= first_size && size <= kLargestStruct) return;
  refuse("the size of {} is {}\n  set it to the struct's sizeof", name, size);
}

void require_zeros(const void* given, std::size_t from, std::size_t size, std::string_view name) {
  const auto* bytes = static_cast<const char*>(given);
  if (size <= from || std::all_of(bytes + from, bytes + size, std::logical_not())) return;
  refuse("{} sets a field that this release lacks\n  use a later libricci", name);
}

DType dtype_from(ricci_dtype dtype) {
  if (dtype < RICCI_BOOL || dtype > std::ssize(kTypes)) {
    refuse("{} is the code of no element type\n  use one such as RICCI_F32", dtype);
  }
  return kTypes.at(dtype - RICCI_BOOL);
}

ricci_dtype code_of(DType dtype) {
  return RICCI_BOOL + static_cast<int>(std::ranges::find(kTypes, dtype) - kTypes.begin());
}

Shape shape_from(const std::int64_t* sizes, std::int32_t ndim, std::string_view name) {
  if (ndim > kMostAxes) refuse("{} has {} axes, which is too many", name, ndim);
  const std::span all = list_of(sizes, ndim, name);
  return {all.begin(), all.end()};
}

Device device_from(const ricci_device* device) {
  return device != nullptr ? device->value : Device();
}

const Tensor& tensor_from(const ricci_tensor* tensor, std::string_view name) {
  return required(tensor, name).value;
}

std::optional<Tensor> optional_from(const ricci_tensor* tensor) {
  return tensor != nullptr ? std::optional(tensor->value) : std::nullopt;
}

Tensors tensors_from(ricci_tensor* const* tensors, std::int32_t count, std::string_view name) {
  Tensors all;
  for (const ricci_tensor* each : list_of(tensors, count, name)) {
    if (each == nullptr) refuse("{}[{}] is null", name, all.size());
    all.push_back(each->value);
  }
  return all;
}

Operand operand_from(const ricci_argument& argument) {
  if (argument.tensor != nullptr) return argument.tensor->value;
  if (argument.number_type == RICCI_F64) return argument.real;
  if (argument.number_type == RICCI_I64) return argument.integer;
  if (argument.number_type == RICCI_BOOL) return argument.integer != 0;
  refuse(
      "the tensor of argument {} is null\n"
      "  for a number, set number_type to RICCI_F64, RICCI_I64 or RICCI_BOOL",
      argument.name != nullptr ? argument.name : "without a name");
}

void deliver(std::vector<Result> results) {
  std::erase_if(results, [](const Result& result) { return result.place == nullptr; });
  for (const Result& written : results) {
    if (*written.place == nullptr) continue;
    require_fit(written);
    // What a formula writes in place is an argument, and may be where another result goes.
    for (Result& other : results) {
      if (&other != &written && may_overlap(other.value, (*written.place)->value)) {
        other.value = other.value.copy();
      }
    }
  }
  std::vector<std::pair<ricci_tensor**, std::unique_ptr<ricci_tensor>>> made;
  for (const Result& result : results) {
    if (*result.place != nullptr) {
      (*result.place)->value.copy_from(result.value);
    } else {
      made.emplace_back(result.place, std::make_unique<ricci_tensor>(ricci_tensor{result.value}));
    }
  }
  for (auto& [place, handle] : made) {
    if (*place == nullptr) *place = handle.release();
  }
}

}  // namespace ricci::capi

const char* ricci_last_error() { return ricci::capi::last_error; }
