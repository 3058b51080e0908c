// While `jit` traces a function, its calls are noted here and not run, and their results are
// placeholders. Views need no note: each is a layout over a storage, as ever.
#pragma once

#include <map>
#include <set>
#include <string_view>
#include <unordered_map>

#include "api/formula/launch.hpp"
#include "api/jit/recording.hpp"

namespace ricci::capture {

class Recorder {
 public:
  /// The one that is tracing on this thread, or null.
  static Recorder* current();

  /// Makes another the current one for its lifetime. With none, calls run at once, as those must
  /// that set up lasting state.
  class Pause {
   public:
    explicit Pause(Recorder* instead = nullptr);
    ~Pause();
    Pause(const Pause&) = delete;
    Pause& operator=(const Pause&) = delete;

   private:
    Recorder* previous_;
  };

  /// Each gives the stand-in for what it adds.
  Tensor add_argument(const Operand& argument);
  Tensor add_memory(const Form& form);
  Tensors add(const Call& call);
  /// An action that takes no tensors runs ahead of all kernels.
  Tensors add(Action action, const Tensors& inputs, const std::vector<Form>& outputs);
  /// The one element of a tensor on `cpu`.
  Tensor number_in(const Tensor& tensor);

  const Tensor& read(const Place& place);
  void write(const Place& place, Tensor tensor);
  /// Only the first guard on each piece of state counts, since the function may change it.
  void guard(const void* state, std::function<bool()> holds);

  /// Whether `jit` itself has refused something that eager code may do.
  bool has_refused = false;

  Recording finish(std::span<const Operand> outputs) &&;

 private:
  struct Held {
    Tensor first;
    Tensor now;
  };

  Tensor stand_in(Slot slot, const Tensor* real = nullptr);
  Value value_of(const Operand& operand);
  void note_write(const Tensor& tensor);
  Tensors add_as_it_is(const Call& call);
  Tensors add_on_copies(const Call& call);

  Recording recording_;
  /// The weak pointer keeps another storage from having the address.
  std::unordered_map<const runtime::Storage*, std::pair<std::weak_ptr<runtime::Storage>, int>> slots_;
  /// For each input, its stand-in and the storage that this call has for it.
  std::vector<std::pair<std::shared_ptr<runtime::Storage>, Tensor>> inputs_;
  std::map<Place, Held> places_;
  std::set<const void*> guarded_;
};

inline bool is_tracing() { return Recorder::current() != nullptr; }

[[noreturn]] void refuse_reading(std::string_view reader);
[[noreturn]] void refuse_escaped();

}  // namespace ricci::capture
