#include "backend/cpu/emitter.hpp"

#include <algorithm>
#include <vector>

#include "core/check.hpp"

namespace ricci::backend::cpu {

using loop::Element;

int lanes_of(LLVMValueRef value) {
  LLVMTypeRef type = LLVMTypeOf(value);
  const bool is_vector = LLVMGetTypeKind(type) == LLVMVectorTypeKind;
  return is_vector ? static_cast<int>(LLVMGetVectorSize(type)) : 1;
}

Emitter::Emitter(const Host& host, LLVMValueRef function)
    : host_(host),
      function_(function),
      module_(LLVMGetGlobalParent(function)),
      context_(LLVMGetModuleContext(module_)),
      builder_(LLVMCreateBuilderInContext(context_)) {
  continue_in(new_block());
}

LLVMTypeRef Emitter::type(loop::Type type) const {
  LLVMTypeRef lane = type.element == Element::F32 ? LLVMFloatTypeInContext(context_)
                     : type.element == Element::F64
                         ? LLVMDoubleTypeInContext(context_)
                         : LLVMIntTypeInContext(context_, bits_of(type.element));
  return type.lanes == 1 ? lane : LLVMVectorType(lane, type.lanes);
}

LLVMValueRef Emitter::integer(std::int64_t value, Element element) const {
  return LLVMConstInt(type(element), static_cast<std::uint64_t>(value), value < 0 ? 1 : 0);
}

LLVMValueRef Emitter::broadcast(LLVMValueRef lane, int lanes) const {
  if (lanes == 1) return lane;
  if (LLVMIsConstant(lane) != 0) {
    std::vector<LLVMValueRef> copies(lanes, lane);
    return LLVMConstVector(copies.data(), lanes);
  }
  LLVMValueRef blank = LLVMGetPoison(LLVMVectorType(LLVMTypeOf(lane), lanes));
  return LLVMBuildShuffleVector(builder(), insert(blank, 0, lane), blank,
                                LLVMConstNull(type({Element::I32, lanes})), "");
}

LLVMValueRef Emitter::extract(LLVMValueRef value, int lane) const {
  if (lanes_of(value) == 1) return value;
  return LLVMBuildExtractElement(builder(), value, integer(lane), "");
}

LLVMValueRef Emitter::insert(LLVMValueRef value, int lane, LLVMValueRef element) const {
  if (lanes_of(value) == 1) return element;
  return LLVMBuildInsertElement(builder(), value, element, integer(lane), "");
}

LLVMValueRef Emitter::shuffle(LLVMValueRef a, LLVMValueRef b, std::span<const int> pattern) const {
  if (lanes_of(a) == 1) {
    a = b != nullptr ? insert(broadcast(a, 2), 1, b) : broadcast(a, 2);
    b = nullptr;
  }
  if (b == nullptr) b = LLVMGetPoison(LLVMTypeOf(a));
  std::vector<LLVMValueRef> picks;
  picks.reserve(pattern.size());
  for (const int lane : pattern) picks.push_back(integer(lane, Element::I32));
  LLVMValueRef picked =
      LLVMBuildShuffleVector(builder(), a, b, LLVMConstVector(picks.data(), picks.size()), "");
  return pattern.size() > 1 ? picked : LLVMBuildExtractElement(builder(), picked, integer(0), "");
}

LLVMValueRef Emitter::any(LLVMValueRef mask) const {
  if (lanes_of(mask) == 1) return mask;
  LLVMTypeRef word = LLVMIntTypeInContext(context_, lanes_of(mask));
  return LLVMBuildIsNotNull(builder(), LLVMBuildBitCast(builder(), mask, word, ""), "");
}

LLVMValueRef Emitter::all(LLVMValueRef mask) const {
  if (lanes_of(mask) == 1) return mask;
  LLVMTypeRef word = LLVMIntTypeInContext(context_, lanes_of(mask));
  return LLVMBuildICmp(builder(), LLVMIntEQ, LLVMBuildBitCast(builder(), mask, word, ""),
                       LLVMConstAllOnes(word), "");
}

LLVMValueRef Emitter::declare_intrinsic(std::string_view name,
                                        std::initializer_list<LLVMTypeRef> overloads) const {
  const unsigned id = LLVMLookupIntrinsicID(name.data(), name.size());
  ensure(id != 0, "LLVM lacks an intrinsic");
  std::vector<LLVMTypeRef> types(overloads);
  return LLVMGetIntrinsicDeclaration(module_, id, types.data(), types.size());
}

void Emitter::call_external(const char* name, std::initializer_list<LLVMValueRef> arguments) const {
  LLVMValueRef function = LLVMGetNamedFunction(module_, name);
  if (function == nullptr) {
    std::vector<LLVMTypeRef> types(arguments.size());
    std::ranges::transform(arguments, types.begin(), LLVMTypeOf);
    LLVMTypeRef nothing = LLVMVoidTypeInContext(context_);
    function =
        LLVMAddFunction(module_, name, LLVMFunctionType(nothing, types.data(), types.size(), 0));
    add_attribute(function, "nounwind");
    // Registers are then saved around the call alone, and not throughout the loop that holds it.
    add_attribute(function, "cold");
  }
  call(function, arguments);
}

LLVMValueRef Emitter::stack_slot(LLVMTypeRef type) const {
  // Only a slot of the entry block has a fixed place in the frame.
  const Owned<LLVMBuilderRef, LLVMDisposeBuilder> entry(LLVMCreateBuilderInContext(context_));
  LLVMBasicBlockRef first = LLVMGetEntryBasicBlock(function_);
  LLVMPositionBuilder(entry.get(), first, LLVMGetFirstInstruction(first));
  return LLVMBuildAlloca(entry.get(), type, "");
}

LLVMValueRef Emitter::call(LLVMValueRef function, std::span<const LLVMValueRef> arguments) const {
  // The C API only reads the arguments.
  return LLVMBuildCall2(builder(), LLVMGlobalGetValueType(function), function,
                        const_cast<LLVMValueRef*>(arguments.data()), arguments.size(), "");
}

LLVMBasicBlockRef Emitter::new_block() const {
  return LLVMAppendBasicBlockInContext(context_, function_, "");
}

void Emitter::continue_in(LLVMBasicBlockRef block) const {
  LLVMBasicBlockRef last = LLVMGetLastBasicBlock(function_);
  if (last != block) LLVMMoveBasicBlockAfter(block, last);
  LLVMPositionBuilderAtEnd(builder(), block);
}

LLVMValueRef Emitter::phi(std::initializer_list<Incoming> sources) const {
  LLVMValueRef phi = LLVMBuildPhi(builder(), LLVMTypeOf(sources.begin()->value), "");
  for (Incoming source : sources) LLVMAddIncoming(phi, &source.value, &source.block, 1);
  return phi;
}

LLVMValueRef Emitter::choose(LLVMValueRef condition, const std::function<LLVMValueRef()>& likely,
                             const std::function<LLVMValueRef()>& otherwise) const {
  LLVMBasicBlockRef first = new_block();
  LLVMBasicBlockRef second = new_block();
  LLVMBasicBlockRef join = new_block();
  set_odds(LLVMBuildCondBr(builder(), condition, first, second), 15, 1);
  const auto write = [&](LLVMBasicBlockRef start, const std::function<LLVMValueRef()>& code) {
    continue_in(start);
    LLVMValueRef value = code();
    LLVMBuildBr(builder(), join);
    return Incoming{value, block()};
  };
  const Incoming a = write(first, likely);
  const Incoming b = write(second, otherwise);
  continue_in(join);
  return a.value != nullptr ? phi({a, b}) : nullptr;
}

void Emitter::set_odds(LLVMValueRef jump, int first, int second) const {
  constexpr std::string_view kWeights = "branch_weights";
  set_metadata(jump, "prof",
               {LLVMMDStringInContext2(context_, kWeights.data(), kWeights.size()),
                LLVMValueAsMetadata(integer(first, Element::I32)),
                LLVMValueAsMetadata(integer(second, Element::I32))});
}

void Emitter::set_metadata(LLVMValueRef instruction, std::string_view kind,
                           std::initializer_list<LLVMMetadataRef> fields) const {
  std::vector<LLVMMetadataRef> copy(fields);
  LLVMMetadataRef node = LLVMMDNodeInContext2(context_, copy.data(), copy.size());
  LLVMSetMetadata(instruction, LLVMGetMDKindIDInContext(context_, kind.data(), kind.size()),
                  LLVMMetadataAsValue(context_, node));
}

void Emitter::add_attribute(LLVMValueRef function, std::string_view name) const {
  const unsigned kind = LLVMGetEnumAttributeKindForName(name.data(), name.size());
  LLVMAddAttributeAtIndex(function, LLVMAttributeFunctionIndex,
                          LLVMCreateEnumAttribute(context_, kind, 0));
}

}  // namespace ricci::backend::cpu
