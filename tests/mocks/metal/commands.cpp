// The mock of Metal: queues, command buffers and encoders. Work runs as late as it may.
#include <cstring>
#include <deque>
#include <functional>
#include <map>
#include <utility>

#include "mocks/metal/objects.hpp"

namespace ricci::mock {
namespace {

constexpr Word kSlots = 31;
constexpr Word kMostInlineBytes = 4096;
/// A queue has no more command buffers than this that have not completed.
constexpr std::size_t kQueueDepth = 64;

enum class Status : Word { NotEnqueued = 0, Committed = 2, Completed = 4, Error = 5 };

struct Size {
  Word width;
  Word height;
  Word depth;
};

struct CommandBuffer;

struct Queue : Object {
  Word receive(Message& message) override;
  bool responds(std::string_view selector) const override { return selector == "commandBuffer"; }
  void run_oldest();

  int device = 0;
  std::deque<std::shared_ptr<CommandBuffer>> committed;
};

struct CommandBuffer : Object {
  Word receive(Message& message) override;
  Word commit(bool fails);
  Word wait();

  template <typename Kind>
  Word begin_encoding(const Message& message);

  std::shared_ptr<Queue> queue;
  /// Each holds on to what it uses.
  std::vector<std::function<void()>> commands;
  Status status = Status::NotEnqueued;
  bool is_encoding = false;
  std::string failure;
};

class Encoder : public Object {
 public:
  explicit Encoder(std::shared_ptr<CommandBuffer> batch) : batch_(std::move(batch)) {}

  void check_release() const override { require(!batch_, "an encoder is released before its end"); }

  Word receive(Message& message) final {
    require(batch_ != nullptr, "the encoder has ended");
    if (message == "endEncoding") {
      std::exchange(batch_, nullptr)->is_encoding = false;
    } else if (!encode(message)) {
      return Object::receive(message);
    }
    return 0;
  }

 protected:
  /// Whether it knows the selector.
  virtual bool encode(Message& message) = 0;

  void add(std::function<void()> command) { batch_->commands.push_back(std::move(command)); }

  void require_device(int device) const {
    require(device == batch_->queue->device, "an object belongs to another device");
  }

  /// A buffer, and the offset that follows it.
  Argument take_place(Message& message) const {
    const std::shared_ptr<Memory> memory = message.take_object<Buffer>()->memory;
    require_device(memory->device());
    const Word offset = message.take();
    require(offset % 4 == 0, "an offset is no multiple of 4");
    memory->range(offset, 1);
    return {memory, offset};
  }

 private:
  std::shared_ptr<CommandBuffer> batch_;
};

class BlitEncoder final : public Encoder {
 public:
  using Encoder::Encoder;

 private:
  bool encode(Message& message) override {
    if (message != "copyFromBuffer:sourceOffset:toBuffer:destinationOffset:size:") return false;
    const Argument from = take_place(message);
    const Argument to = take_place(message);
    const Word size = message.take();
    require(size % 4 == 0, "a size is no multiple of 4");
    add([=] {
      std::memcpy(to.memory->range(to.offset, size), from.memory->range(from.offset, size), size);
    });
    return true;
  }
};

class ComputeEncoder final : public Encoder {
 public:
  using Encoder::Encoder;

 private:
  bool encode(Message& message) override {
    if (message == "setComputePipelineState:") {
      pipeline_ = message.take_object<Pipeline>();
      require_device(pipeline_->device);
    } else if (message == "setBuffer:offset:atIndex:") {
      bind(take_place(message), message);
    } else if (message == "setBytes:length:atIndex:") {
      const char* bytes = message.take<const char*>();
      const Word length = message.take();
      require(length <= kMostInlineBytes, "more than 4 KiB must be in a buffer");
      bind({.bytes = {bytes, bytes + length}}, message);
    } else if (message == "dispatchThreadgroups:threadsPerThreadgroup:") {
      const Word groups = take_width(message);
      dispatch(groups, take_width(message));
    } else {
      return false;
    }
    return true;
  }

  static Word take_width(Message& message) {
    const auto size = message.take<Size>();
    require(size.width > 0 && size.height == 1 && size.depth == 1,
            "a size is empty, or has more than one dimension");
    return size.width;
  }

  void bind(Argument argument, Message& message) {
    const Word slot = message.take();
    require(slot < kSlots, "there are only 31 slots");
    bound_[slot] = std::move(argument);
  }

  // Metal keeps what is bound. The mock forgets it, so that an old binding hides no missing one.
  void dispatch(Word groups, Word threads) {
    require(pipeline_ != nullptr, "there is no pipeline");
    require(threads <= pipeline_->most_threads, "a group is too large for its pipeline");
    require(groups <= UINT32_MAX / threads, "the grid is too large");
    const std::shared_ptr<const Kernel> kernel = pipeline_->kernel;
    std::vector<Argument> arguments;
    for (const auto& [slot, is_pointer] : kernel->parameters()) {
      auto binding = bound_.extract(slot);
      require(!binding.empty(), "nothing is bound to an argument");
      const auto& [memory, offset, bytes] = arguments.emplace_back(std::move(binding.mapped()));
      require(is_pointer ? memory != nullptr
              : memory   ? memory->size() - offset >= kernel->words_bytes()
                         : bytes.size() == kernel->words_bytes(),
              "what is bound does not fit its argument");
    }
    require(bound_.empty(), "something is bound to no argument");
    add([=] { kernel->run(arguments, groups, threads); });
  }

  std::shared_ptr<Pipeline> pipeline_;
  std::map<Word, Argument> bound_;
};

Word Queue::receive(Message& message) {
  if (message == "device") return autoreleased(make_device(device));
  if (message != "commandBuffer") return Object::receive(message);
  if (message.must_fail()) return 0;
  if (committed.size() == kQueueDepth) run_oldest();
  const auto batch = std::make_shared<CommandBuffer>();
  batch->queue = std::static_pointer_cast<Queue>(shared_from_this());
  return autoreleased(batch);
}

void Queue::run_oldest() {
  const std::shared_ptr<CommandBuffer> batch = std::move(committed.front());
  committed.pop_front();
  const auto commands = std::exchange(batch->commands, {});
  try {
    for (const auto& command : commands) command();
  } catch (const Misuse& misuse) {
    report("a command buffer", misuse);
    batch->failure = misuse.what;
  }
  batch->status = batch->failure.empty() ? Status::Completed : Status::Error;
}

Word CommandBuffer::receive(Message& message) {
  if (message == "computeCommandEncoder") return begin_encoding<ComputeEncoder>(message);
  if (message == "blitCommandEncoder") return begin_encoding<BlitEncoder>(message);
  if (message == "commit") return commit(message.must_fail());
  if (message == "waitUntilCompleted") return wait();
  if (message == "status") return static_cast<Word>(status);
  if (message == "error") return status == Status::Error ? autoreleased_error(failure) : 0;
  return Object::receive(message);
}

template <typename Kind>
Word CommandBuffer::begin_encoding(const Message& message) {
  require(status == Status::NotEnqueued, "the command buffer was committed");
  require(!is_encoding, "another encoder has not ended");
  if (message.must_fail()) return 0;
  is_encoding = true;
  return autoreleased(
      std::make_shared<Kind>(std::static_pointer_cast<CommandBuffer>(shared_from_this())));
}

Word CommandBuffer::commit(bool fails) {
  require(status == Status::NotEnqueued, "the command buffer was committed before");
  require(!is_encoding, "an encoder has not ended");
  status = Status::Committed;
  if (fails) {
    failure = "the mock's GPU hung";
    commands.clear();
  }
  queue->committed.push_back(std::static_pointer_cast<CommandBuffer>(shared_from_this()));
  while (settings().runs_at_commit && !queue->committed.empty()) queue->run_oldest();
  return 0;
}

Word CommandBuffer::wait() {
  require(status != Status::NotEnqueued, "the command buffer is not committed, so this would hang");
  ++control().waits;
  while (status == Status::Committed) queue->run_oldest();
  return 0;
}

}  // namespace

std::shared_ptr<Object> make_queue(int device) {
  const auto queue = std::make_shared<Queue>();
  queue->device = device;
  return queue;
}

}  // namespace ricci::mock
