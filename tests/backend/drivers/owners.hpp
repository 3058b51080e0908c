// Another library on a mock driver, with a queue and buffers of its own. Its work is only queued.
#pragma once

#include <dlfcn.h>
#include <gtest/gtest.h>

#include <cstdint>
#include <cstring>
#include <deque>
#include <memory>
#include <ricci/ricci.hpp>
#include <string>
#include <vector>

namespace ricci::test {

using Floats = std::vector<float>;

class Owner {
 public:
  virtual ~Owner() = default;

  virtual Device device() const = 0;
  /// The host cannot address it.
  virtual void* allocate(std::size_t count) = 0;
  virtual void write(void* buffer, const Floats& values) = 0;
  /// Waits for its own queue alone.
  virtual Floats read(void* buffer, std::size_t count) = 0;

  void* holding(const Floats& values) {
    void* buffer = allocate(values.size());
    write(buffer, values);
    return buffer;
  }

  void* queue = nullptr;

 protected:
  explicit Owner(const std::string& kind)
      : library_(dlopen((MOCK_FOLDER "/libmock_" + kind + ".so").c_str(), RTLD_NOW)) {}

  template <typename Result = int, typename... Args>
  Result call(const char* name, Args... args) const {
    return reinterpret_cast<Result (*)(Args...)>(dlsym(library_, name))(args...);
  }

  std::vector<void*> buffers;

 private:
  void* library_;
};

class CudaOwner final : public Owner {
 public:
  explicit CudaOwner(int ordinal = 0) : Owner("cuda"), ordinal_(ordinal) {
    context_ = native_queue("cuda:" + std::to_string(ordinal)).context;
    in_context("cuStreamCreate", &queue, 1U);
  }

  ~CudaOwner() override {
    in_context("cuStreamDestroy_v2", queue);
    for (void* buffer : buffers) in_context("cuMemFree_v2", buffer);
  }

  Device device() const override { return cuda_device(queue, ordinal_); }

  void* allocate(std::size_t count) override {
    in_context("cuMemAlloc_v2", &buffers.emplace_back(), count * sizeof(float));
    return buffers.back();
  }

  void write(void* buffer, const Floats& values) override {
    in_context("cuMemcpyHtoDAsync_v2", buffer, staged_.emplace_back(values).data(),
               values.size() * sizeof(float), queue);
  }

  Floats read(void* buffer, std::size_t count) override {
    const Floats& values = read_later(buffer, count);
    in_context("cuStreamSynchronize", queue);
    return values;
  }

  const Floats& read_later(void* buffer, std::size_t count) {
    Floats& values = staged_.emplace_back(count);
    in_context("cuMemcpyDtoHAsync_v2", values.data(), buffer, count * sizeof(float), queue);
    return values;
  }

 private:
  template <typename... Args>
  void in_context(const char* name, Args... args) const {
    void* popped = nullptr;
    call("cuCtxPushCurrent_v2", context_);
    EXPECT_EQ(call(name, args...), 0) << name;
    call("cuCtxPopCurrent_v2", &popped);
  }

  int ordinal_;
  void* context_;
  std::deque<Floats> staged_;
};

class MetalOwner final : public Owner {
 public:
  explicit MetalOwner(int ordinal = 0)
      : Owner("metal"), device_(native_queue("metal:" + std::to_string(ordinal)).context) {
    queue = send(device_, "newCommandQueue");
  }

  ~MetalOwner() override {
    read(allocate(1), 1);
    for (void* buffer : buffers) send(buffer, "release");
    send(queue, "release");
  }

  Device device() const override { return metal_device(queue); }

  void* allocate(std::size_t count) override { return make(count, kPrivate); }

  void write(void* buffer, const Floats& values) override {
    void* staged = make(values.size(), kShared);
    std::memcpy(send(staged, "contents"), values.data(), values.size() * sizeof(float));
    copy(staged, buffer, values.size(), false);
  }

  Floats read(void* buffer, std::size_t count) override {
    void* staged = make(count, kShared);
    copy(buffer, staged, count, true);
    const auto* first = static_cast<const float*>(send(staged, "contents"));
    return {first, first + count};
  }

  void* allocate_shared(std::size_t count) { return make(count, kShared); }

 private:
  static constexpr std::size_t kShared = 0;
  static constexpr std::size_t kPrivate = 32;

  template <typename... Args>
  void* message(void* receiver, const char* selector, Args... args) const {
    return call<void*>("objc_msgSend", receiver, call<void*>("sel_registerName", selector),
                       args...);
  }

  template <typename... Args>
  void* send(void* receiver, const char* selector, Args... args) const {
    void* pool = call<void*>("objc_autoreleasePoolPush");
    void* result = message(receiver, selector, args...);
    call<void>("objc_autoreleasePoolPop", pool);
    return result;
  }

  void* make(std::size_t count, std::size_t storage) {
    return buffers.emplace_back(
        send(device_, "newBufferWithLength:options:", count * sizeof(float), storage));
  }

  void copy(void* from, void* to, std::size_t count, bool waits) const {
    void* pool = call<void*>("objc_autoreleasePoolPush");
    void* batch = message(queue, "commandBuffer");
    void* encoder = message(batch, "blitCommandEncoder");
    message(encoder, "copyFromBuffer:sourceOffset:toBuffer:destinationOffset:size:", from, 0UL, to,
            0UL, count * sizeof(float));
    message(encoder, "endEncoding");
    message(batch, "commit");
    if (waits) message(batch, "waitUntilCompleted");
    call<void>("objc_autoreleasePoolPop", pool);
  }

  void* device_;
};

inline std::unique_ptr<Owner> make_owner(const std::string& kind, int ordinal = 0) {
  if (kind == "cuda") return std::make_unique<CudaOwner>(ordinal);
  return std::make_unique<MetalOwner>(ordinal);
}

}  // namespace ricci::test
