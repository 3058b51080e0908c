#include "formula/memory.hpp"
#include "devices/cast.hpp"

#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <new>
#include <utility>

namespace ricci::test {
namespace {

constexpr std::byte kMargin{0xFD};

/// Any strides over the one axis of `flat`. Each axis is a window along it, with a step.
Tensor strided(Tensor flat, const View& view) {
  std::int64_t lowest = view.offset;
  for (std::size_t axis = 0; axis < view.shape.size(); ++axis) {
    const std::int64_t stride = view.strides[axis];
    const std::int64_t distance = stride * (view.shape[axis] - 1);
    lowest += std::min<std::int64_t>(distance, 0);
    flat = flat.windows(0, std::abs(distance) + 1).slice(-1, {.step = stride != 0 ? stride : 1});
  }
  return flat.index({lowest}).broadcast_to(view.shape);
}

}  // namespace

std::vector<std::int64_t> View::offsets() const {
  std::vector<std::int64_t> outer = {offset};
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const std::int64_t size = shape[axis];
    const std::int64_t stride = strides[axis];
    std::vector<std::int64_t> inner(outer.size() * size);
    std::int64_t* next = inner.data();
    for (const std::int64_t start : outer) {
      for (std::int64_t n = 0; n < size; ++n) *next++ = start + n * stride;
    }
    outer = std::move(inner);
  }
  return outer;
}

std::int64_t View::reach() const {
  std::int64_t last = offset;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 0) return 0;
    last += std::max<std::int64_t>(strides[axis], 0) * (shape[axis] - 1);
  }
  return (last + 1) * size_of(dtype);
}

void View::flip(std::size_t axis) {
  if (shape[axis] > 0) offset += strides[axis] * (shape[axis] - 1);
  strides[axis] = -strides[axis];
}

Bytes View::gather(std::span<const std::byte> buffer) const {
  const std::vector<std::int64_t> places = offsets();
  const int size = size_of(dtype);
  Bytes elements(places.size() * size);
  std::byte* next = elements.data();
  for (const std::int64_t place : places) {
    std::memcpy(std::exchange(next, next + size), &buffer[place * size], size);
  }
  return elements;
}

void View::scatter(std::span<const std::byte> elements, std::span<std::byte> buffer) const {
  const int size = size_of(dtype);
  const std::byte* next = elements.data();
  for (const std::int64_t place : offsets()) {
    std::memcpy(&buffer[place * size], std::exchange(next, next + size), size);
  }
}

GuardedBuffer::GuardedBuffer(std::span<const std::byte> bytes, bool ends_at_guard) {
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  const std::size_t size = (bytes.size() / page + 3) * page;
  void* start = mmap(nullptr, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) throw std::bad_alloc();
  mapped_ = {static_cast<std::byte*>(start), size};
  open_ = mapped_.subspan(page, size - 2 * page);
  mprotect(open_.data(), open_.size(), PROT_READ | PROT_WRITE);
  used_ = ends_at_guard ? open_.last(bytes.size()) : open_.first(bytes.size());
  std::memset(open_.data(), std::to_integer<int>(kMargin), open_.size());
  std::copy(bytes.begin(), bytes.end(), used_.begin());
}

GuardedBuffer::~GuardedBuffer() { munmap(mapped_.data(), mapped_.size()); }

bool GuardedBuffer::margins_are_intact() const {
  const std::size_t size = open_.size() - used_.size();
  const std::byte* margin = open_.data() + (used_.data() == open_.data() ? used_.size() : 0);
  return margin[0] == kMargin && std::memcmp(margin, margin + 1, size - 1) == 0;
}

Tensor GuardedBuffer::tensor(const View& view, const Device& device) const {
  std::byte* first = used_.data() + (view.reach() > 0 ? view.offset * size_of(view.dtype) : 0);
  return borrow(first, view.dtype, view.shape, {.strides = view.strides, .device = device})
      .with_origin(view.origin);
}

GuardedBlock::GuardedBlock(std::span<const std::byte> bytes, DType dtype, const Device& device,
                           bool ends_at_guard)
    : device_(device), margin_(ends_at_guard ? 256 : 259) {
  if (device.has_host_memory()) {
    host_.emplace(bytes, ends_at_guard);
    return;
  }
  Bytes whole(bytes.size() + 2 * margin_ * size_of(dtype), kMargin);
  std::ranges::copy(bytes, whole.begin() + margin_ * size_of(dtype));
  whole_ = from_bytes(whole, dtype, {std::ssize(whole) / size_of(dtype)}, device);
}

Bytes GuardedBlock::bytes() const {
  return host_ ? host_->bytes() : Snapshot::of(whole_.slice(0, {margin_, -margin_})).bytes;
}

bool GuardedBlock::margins_are_intact() const {
  if (host_) return host_->margins_are_intact();
  const Bytes intact(margin_ * size_of(whole_.dtype()), kMargin);
  return Snapshot::of(whole_.slice(0, {0, margin_})).bytes == intact &&
         Snapshot::of(whole_.slice(0, {-margin_})).bytes == intact;
}

Tensor GuardedBlock::tensor(const View& view) const {
  if (host_) return host_->tensor(view, device_);
  const Tensor flat = whole_.slice(0, {margin_});
  return (view.reach() > 0 ? strided(flat, view) : flat.slice(0, {0, 0}).reshape(view.shape))
      .with_origin(view.origin);
}

Snapshot Snapshot::of(const Tensor& tensor) {
  Bytes bytes(tensor.size() * size_of(tensor.dtype()));
  tensor.copy_to_host(bytes.data());
  return {tensor.dtype(), tensor.shape(), tensor.origin(), std::move(bytes)};
}

std::vector<double> Snapshot::reals() const {
  return from_bytes(bytes, dtype, shape, "reference").to_vector<double>();
}

std::vector<std::int64_t> Snapshot::integers() const {
  return from_bytes(bytes, dtype, shape, "reference").to_vector<std::int64_t>();
}

std::string Snapshot::header() const {
  return fmt::format("{}{} at {}", to_string(dtype), show(shape), show(origin));
}

Bytes encode(std::span<const Number> values, DType dtype) {
  return Snapshot::of(cast_numbers(values, {std::ssize(values)}, dtype, "reference")).bytes;
}

std::string show(const Shape& shape) {
  std::string text;
  for (const std::int64_t size : shape) text += (text.empty() ? "" : ", ") + std::to_string(size);
  return "[" + text + "]";
}

}  // namespace ricci::test
