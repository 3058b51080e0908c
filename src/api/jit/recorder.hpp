// While `jit` traces a function, its calls are noted here and not run, and their results are
// placeholders. Views need no note: each is a layout over a storage, as ever.
#pragma once

#include <map>
#include <optional>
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

  /// A recording for one run takes the tensors of places as they are.
  enum class Use : bool { Lasting, Once };
  explicit Recorder(Use use = Use::Lasting) : use_(use) {}
  bool is_lasting() const { return use_ == Use::Lasting; }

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
  /// The function has found that nothing reached this gradient, which may be a captured one.
  void note_absent(const Tensor& gradient);

  /// Whether `jit` itself has refused something that eager code may do.
  bool has_refused = false;

  /// Between these, the calls are those of all steps of a loop. With `is_pure`, they may change
  /// nothing that is older than its steps.
  void open_loop(const runtime::Examples& steps, bool is_reversed, bool is_pure);
  /// `carried` has all steps' first values, along a hidden axis. The calls that follow write them.
  void note_carried(const Tensors& carried);
  void close_loop();
  /// Forgets the calls of the open loop.
  void drop_loop();
  /// Refuses within a loop, whose steps `scan` then takes one by one.
  void require_no_loop(std::string_view what) const;

  /// Those of its stand-ins that somebody still holds.
  Tensors stand_ins_in_use() const;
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

  struct OpenLoop {
    Loop loop;
    runtime::Examples steps;
    bool is_pure = false;
  };

  Use use_;
  std::optional<OpenLoop> open_;
  Recording recording_;
  /// The weak pointer keeps another storage from having the address.
  std::unordered_map<const runtime::Storage*, std::pair<std::weak_ptr<runtime::Storage>, int>>
      slots_;
  /// For each input, its stand-in and the storage that this call has for it.
  std::vector<std::pair<std::shared_ptr<runtime::Storage>, Tensor>> inputs_;
  std::map<Place, Held> places_;
  std::set<const void*> guarded_;
};

inline bool is_tracing() { return Recorder::current() != nullptr; }
/// Whether the calls will run again and again, and so not on the memory that they see now.
inline bool is_tracing_for_jit() { return is_tracing() && Recorder::current()->is_lasting(); }

[[noreturn]] void refuse_reading(std::string_view reader);
[[noreturn]] void refuse_escaped();

}  // namespace ricci::capture
