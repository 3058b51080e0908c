// Writes LLVM IR into one function, in terms of the loop IR's types.
#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <span>
#include <string_view>

#include "backend/cpu/host.hpp"
#include "backend/cpu/llvm.hpp"
#include "plan/loop/kernel.hpp"

namespace ricci::backend::cpu {

/// One lane is an LLVM scalar, and an F16 is held as its bits.
class Emitter {
 public:
  Emitter(const Host& host, LLVMValueRef function);

  const Host& host() const { return host_; }
  LLVMContextRef context() const { return context_; }
  LLVMBuilderRef builder() const { return builder_.get(); }

  LLVMTypeRef type(loop::Type type) const;
  LLVMTypeRef type(loop::Element element) const { return type({element, 1}); }
  LLVMTypeRef pointer_type() const { return LLVMPointerTypeInContext(context_, 0); }

  LLVMValueRef integer(std::int64_t value, loop::Element element = loop::Element::I64) const;
  /// `lane`, a scalar, in each of `lanes` lanes.
  LLVMValueRef broadcast(LLVMValueRef lane, int lanes) const;
  /// These three take scalars as vectors of one lane. `b` may be null.
  LLVMValueRef extract(LLVMValueRef value, int lane) const;
  LLVMValueRef insert(LLVMValueRef value, int lane, LLVMValueRef element) const;
  LLVMValueRef shuffle(LLVMValueRef a, LLVMValueRef b, std::span<const int> pattern) const;
  LLVMValueRef any(LLVMValueRef mask) const;
  LLVMValueRef all(LLVMValueRef mask) const;

  LLVMValueRef declare_intrinsic(std::string_view name,
                                 std::initializer_list<LLVMTypeRef> overloads) const;
  /// Calls a function of `runtime_symbols()` that returns nothing.
  void call_external(const char* name, std::initializer_list<LLVMValueRef> arguments) const;
  LLVMValueRef call(LLVMValueRef function, std::span<const LLVMValueRef> arguments) const;
  LLVMValueRef call(LLVMValueRef function, std::initializer_list<LLVMValueRef> arguments) const {
    return call(function, std::span(arguments.begin(), arguments.size()));
  }

  LLVMValueRef stack_slot(LLVMTypeRef type) const;

  LLVMBasicBlockRef new_block() const;
  LLVMBasicBlockRef block() const { return LLVMGetInsertBlock(builder()); }
  void continue_in(LLVMBasicBlockRef block) const;

  struct Incoming {
    LLVMValueRef value;
    LLVMBasicBlockRef block;
  };
  LLVMValueRef phi(std::initializer_list<Incoming> sources) const;

  /// Runs one of two pieces of code, of which `likely` is expected. They give values or both null.
  LLVMValueRef choose(LLVMValueRef condition, const std::function<LLVMValueRef()>& likely,
                      const std::function<LLVMValueRef()>& otherwise) const;

  /// Says how often a conditional jump goes each way.
  void set_odds(LLVMValueRef jump, int first, int second) const;
  void set_metadata(LLVMValueRef instruction, std::string_view kind,
                    std::initializer_list<LLVMMetadataRef> fields) const;
  void add_attribute(LLVMValueRef function, std::string_view name) const;

 private:
  const Host& host_;
  LLVMValueRef function_;
  LLVMModuleRef module_;
  LLVMContextRef context_;
  Owned<LLVMBuilderRef, LLVMDisposeBuilder> builder_;
};

int lanes_of(LLVMValueRef value);

}  // namespace ricci::backend::cpu
