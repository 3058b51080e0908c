// A traced function with its kernels.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "api/jit/stages.hpp"
#include "runtime/execute/executable.hpp"

namespace ricci::capture {

/// What one call has for a slot.
struct Binding {
  std::shared_ptr<runtime::Storage> storage = nullptr;
  /// In elements.
  std::int64_t offset = 0;
  Number number = {};
  /// Whether the storage has counted this call's writes already, as they were recorded.
  bool has_counted_writes = false;
};
using Bindings = std::vector<Binding>;

/// The inputs of a call. Absent if a place now holds another kind of tensor than was traced.
std::optional<Bindings> bind_inputs(const Recording& recording, std::span<const Operand> arguments);

/// By slot: the same number for inputs that may share memory with one that is written, or -1.
std::vector<int> find_groups(const Recording& recording, const Bindings& bindings);

class Compiled {
 public:
  /// `bindings` are those of the call that was traced.
  Compiled(Recording recording, const Bindings& bindings);

  /// Absent if the recording does not stand for this call.
  std::optional<Bindings> bind(std::span<const Operand> arguments) const;
  std::vector<Operand> run(Bindings bindings) const;

 private:
  const Binding& allocated(int number, Bindings& bindings) const;
  Operand operand_of(const Value& value, Bindings& bindings) const;
  void find_last_uses();
  void run_action(const Step& step, Bindings& bindings) const;
  void run_program(std::size_t stage, Bindings& bindings, int& step) const;

  Recording recording_;
  std::vector<int> groups_;
  std::vector<Stage> stages_;
  /// By stage.
  std::vector<std::unique_ptr<const runtime::Executable>> executables_;
  std::vector<std::vector<int>> done_with_;
};

}  // namespace ricci::capture
