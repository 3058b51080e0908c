// Another library's queues and buffers, on the mocks. They run work as late as they may, so what
// is not ordered gives wrong values.
#include "backend/drivers/mocked.hpp"
#include "backend/drivers/owners.hpp"
#include "ricci.h"

namespace ricci::test {
namespace {

using testing::ElementsAre;

class WithOwner : public Mocked {
 protected:
  explicit WithOwner(const std::string& mocked) : Mocked(mocked) {
    select_mock("cuda");
    select_mock("metal");
    owner = make_owner(kind);
  }

  Tensor borrowed(const Memory& memory, const Shape& shape, BorrowOptions options = {}) const {
    options.device = owner->device();
    return borrow(memory, DType::F32, shape, std::move(options));
  }

  std::unique_ptr<Owner> owner;
};

SUITE_ON_EACH_MOCK(Foreign, WithOwner);

TEST_P(Foreign, WorkIsOrderedWithTheOwnersAndNothingCrosses) {
  void* x = owner->holding({1, 2, 3, 4});
  void* y = owner->allocate(2);
  const Tensor evens = borrowed({x, 12}, {2}, {.strides = Shape{-2}});
  const Tensor target = borrowed({y}, {2});
  reset_stats();
  control.waits = 0;
  for (int round = 0; round < 3; ++round) {
    Formula("y[i] = 10 * x[i]")({{"x", evens}, {"y", target}});
  }
  owner->write(x, {5, 6, 7, 8});
  EXPECT_EQ(control.waits, 0);
  EXPECT_THAT(owner->read(y, 2), ElementsAre(40, 20));
  EXPECT_EQ(stats().bytes_transferred, 0);
  EXPECT_THAT(evens.to_vector<float>(), ElementsAre(8, 6));
  owner->write(x, {0, 0, 0, 9});
  EXPECT_EQ(evens.index({0}).item<float>(), 9);
}

TEST_P(Foreign, TheOwnerReadsAResultInItsQueue) {
  const Tensor doubled = borrowed({owner->holding({1, 2})}, {2}) * 2.0;
  EXPECT_EQ(native_queue(doubled.device()).queue, owner->queue);
  EXPECT_THAT(owner->read(memory_of(doubled).handle, 2), ElementsAre(2, 4));
}

TEST_P(Foreign, ReleaseRunsOnceAfterQueuedWork) {
  std::vector<std::int64_t> kernels_at_release;
  const auto release = [&] { kernels_at_release.push_back(control.kernels_run); };
  Tensor view = borrowed({owner->holding({1, 2})}, {2}, {.release = release}).flip();
  const Tensor doubled = view * 2.0;
  EXPECT_THAT(kernels_at_release, testing::IsEmpty());
  view = {};
  EXPECT_THAT(kernels_at_release, ElementsAre(1));
}

TEST_P(Foreign, TwoLoansOfOneBufferAreSeenToOverlap) {
  Floats values(2000);
  for (std::size_t n = 0; n < values.size(); ++n) values[n] = static_cast<float>(n);
  void* x = owner->holding(values);
  borrowed({x}, {2000}).copy_from(borrowed({x}, {2000}).flip());
  EXPECT_EQ(owner->read(x, 2000), Floats(values.rbegin(), values.rend()));
}

TEST_P(Foreign, AWriteBesideOrIntoASavedTensorLeavesItsGradient) {
  void* both = owner->holding({1, 2, 3, 4});
  const Vjp square =
      vjp([](const Tensors& x) { return Tensors{x[0] * x[0]}; }, {borrowed({both}, {2})});
  const Tensor second = borrowed({both, 8}, {2});
  second.fill(1.0);
  EXPECT_THAT(square.pullback({second})[0].to_vector<float>(), ElementsAre(2, 4));
  borrowed({both, 4}, {2}).fill(0.0);
  EXPECT_THAT(square.pullback({second})[0].to_vector<float>(), ElementsAre(0, 4));
}

TEST_P(Foreign, BadMemoryIsRefusedAndReleased) {
  void* x = owner->allocate(4);
  const auto other = make_owner(kind, 1);
  int released = 0;
  const auto attempt = [&](Memory memory, const Shape& shape, std::optional<Shape> strides = {}) {
    return [&, memory, shape, strides] {
      borrowed(memory, shape, {.strides = strides, .release = [&] { ++released; }});
    };
  };
  EXPECT_THAT(attempt({}, {1}), Refuses("null"));
  EXPECT_THAT(attempt({x, 2}, {1}), Refuses("aligned"));
  EXPECT_THAT(attempt({x}, {5}), Refuses("0:20", "0:16"));
  EXPECT_THAT(attempt({x}, {2}, Shape{-1}), Refuses("-4:4"));
  EXPECT_THAT(attempt({x, 0, 8}, {3}), Refuses("0:12", "0:8"));
  EXPECT_THAT(attempt({other->allocate(4)}, {1}), Refuses("another"));
  // Objective-C has no safe way to ask about what is no object.
  EXPECT_THAT(attempt({kind == "cuda" ? &released : owner->queue}, {1}),
              Refuses(kind == "cuda" ? "host memory" : "no MTLBuffer"));
  EXPECT_EQ(released, 7);
  EXPECT_THAT([&] { borrowed({x}, {4}, {.read_only = true}).fill(0.0); }, Refuses("read-only"));
}

TEST_P(Foreign, AnEmptyTensorNeedsNoMemory) {
  EXPECT_EQ(sum(borrowed({}, {0, 3})).item<float>(), 0);
}

TEST_P(Foreign, AQueueHasOneDeviceWhileItIsUsed) {
  std::optional<Device> device = owner->device();
  const std::string name = device->name();
  EXPECT_THAT(name, testing::StartsWith(kind + ":0@"));
  EXPECT_EQ(owner->device(), device);
  EXPECT_EQ(Device(name), device);
  EXPECT_THAT(make_owner(kind, 1)->device().name(), testing::StartsWith(kind + ":1@"));
  device.reset();
  EXPECT_THAT([&] { Device(name).name(); }, Refuses("no device"));
  void* own = native_queue(kind).queue;
  EXPECT_EQ(kind == "cuda" ? cuda_device(own) : metal_device(own), Device(kind));
}

TEST_P(Foreign, QueuesShareKernelsAndLeaveNothingBehind) {
  const auto use = [&] {
    const auto brief = make_owner(kind);
    EXPECT_EQ(sum(ones({300}, DType::F32, brief->device())).item<float>(), 300);
  };
  use();
  const std::int64_t handles = control.handles;
  reset_stats();
  for (int round = 0; round < 3; ++round) use();
  EXPECT_EQ(stats().kernels_compiled, 0);
  EXPECT_EQ(control.handles, handles);
}

TEST_P(Foreign, AMoveBetweenQueuesStaysOnTheGpu) {
  const Tensor x = borrowed({owner->holding({1, 2})}, {2});
  EXPECT_THAT([&] { return x + ones({2}, DType::F32, kind); }, Refuses(x.device().name(), "to("));
  reset_stats();
  const Tensor moved = x.flip().to(kind);
  EXPECT_EQ(stats().bytes_transferred, 0);
  EXPECT_THAT(moved.to_vector<float>(), ElementsAre(2, 1));
}

TEST_P(Foreign, DlpackSharesAViewInBothForms) {
  const Tensor x = arange(0.0, 6.0, 1.0, DType::F32, kind).reshape({2, 3});
  const Tensor view = x.transpose().index({Slice{.step = -2}});
  from_dlpack(to_dlpack(view)) *= 10.0;
  from_dlpack(to_dlpack_versioned(view)) += 1.0;
  EXPECT_THAT(x.to_vector<float>(), ElementsAre(1, 1, 21, 31, 4, 51));
}

TEST_P(Foreign, TheCInterfaceTakesTheQueue) {
  ricci_device* device = nullptr;
  ASSERT_EQ(kind == "cuda" ? ricci_device_from_cuda(owner->queue, 0, &device)
                           : ricci_device_from_metal(owner->queue, &device),
            RICCI_OK);
  EXPECT_EQ(ricci_device_name(device), owner->device().name());
  ricci_device_free(device);
}

class Streams : public WithOwner {
 protected:
  Streams() : WithOwner("cuda") {}
  CudaOwner& other() const { return static_cast<CudaOwner&>(*owner); }
};

TEST_F(Streams, ADeviceWaitsForAStreamAndTheHostDoesNot) {
  void* x = owner->holding({1, 2});
  const Device device = cuda_device_of(x);
  wait_for_stream(device, owner->queue);
  const Tensor doubled = borrow(Memory{x}, DType::F32, {2}, {.device = device}) * 2.0;
  EXPECT_EQ(control.waits, 0);
  EXPECT_THAT(doubled.to_vector<float>(), ElementsAre(2, 4));
  EXPECT_EQ(cuda_device_of(CudaOwner(1).allocate(1)), Device("cuda:1"));
}

TEST_F(Streams, LentMemoryIsNotReusedUnderItsBorrower) {
  Tensor lent = lend_to_stream(full({2}, 3.0, DType::F32, "cuda"), owner->queue);
  void* pointer = memory_of(lent).handle;
  const Floats& seen = other().read_later(pointer, 2);
  lent = {};
  const Tensor next = full({2}, 4.0, DType::F32, "cuda");
  ASSERT_EQ(memory_of(next).handle, pointer);
  next.device().synchronize();
  owner->read(pointer, 1);
  EXPECT_THAT(seen, ElementsAre(3, 3));
}

TEST_F(Streams, APointerMayLieInsideItsAllocation) {
  auto* last = static_cast<float*>(owner->holding({1, 2, 3})) + 2;
  EXPECT_THAT(borrowed({last}, {3}, {.strides = Shape{-1}}).to_vector<float>(),
              ElementsAre(3, 2, 1));
  EXPECT_THAT([&] { borrowed({last}, {2}); }, Refuses("8:16", "0:12"));
}

TEST_F(Streams, OnlyOneOfTheDevicesContextWillDo) {
  EXPECT_THAT([&] { cuda_device(owner->queue, 1); }, Refuses("primary context"));
  EXPECT_THAT([] { cuda_device(reinterpret_cast<void*>(2)); }, Refuses("per-thread"));
  EXPECT_THAT([] { wait_for_stream("cpu", nullptr); }, Refuses("no CUDA streams"));
  EXPECT_EQ(cuda_device(nullptr), cuda_device(reinterpret_cast<void*>(1)));
}

class ForeignMetal : public WithOwner {
 protected:
  ForeignMetal() : WithOwner("metal") {}
};

TEST_F(ForeignMetal, AReadOfSharedStorageWaitsForTheOwner) {
  void* x = static_cast<MetalOwner&>(*owner).allocate_shared(2);
  owner->write(x, {1, 2});
  EXPECT_THAT(borrowed({x}, {2}).to_vector<float>(), ElementsAre(1, 2));
  EXPECT_THAT([&] { borrow(Memory{x}, DType::F64, {1}, {.device = owner->device()}); },
              Refuses("no f64"));
  EXPECT_THAT([&] { metal_device(x); }, Refuses("no MTLCommandQueue"));
}

}  // namespace
}  // namespace ricci::test
