#include "backend/cpu/access.hpp"

#include <algorithm>
#include <bit>
#include <vector>

namespace ricci::backend::cpu {
namespace {

using loop::Element;
using loop::Type;

int element_bytes(Type type) { return bits_of(type.element) / 8; }

LLVMValueRef plain_load(const Emitter& out, Type type, LLVMValueRef address) {
  LLVMValueRef load = LLVMBuildLoad2(out.builder(), out.type(type), address, "");
  LLVMSetAlignment(load, element_bytes(type));
  return load;
}

LLVMValueRef plain_store(const Emitter& out, LLVMValueRef address, LLVMValueRef value,
                         int alignment) {
  LLVMValueRef store = LLVMBuildStore(out.builder(), value, address);
  LLVMSetAlignment(store, alignment);
  return store;
}

/// Calls one of LLVM's masked accesses. Later versions have no alignment after the address.
LLVMValueRef masked_access(const Emitter& out, std::string_view name, Type type,
                           LLVMValueRef address, std::vector<LLVMValueRef> arguments) {
  LLVMValueRef function = out.declare_intrinsic(name, {out.type(type), LLVMTypeOf(address)});
  if (LLVMCountParams(function) > arguments.size()) {
    arguments.insert(std::ranges::find(arguments, address) + 1,
                     out.integer(element_bytes(type), Element::I32));
  }
  return out.call(function, arguments);
}

LLVMValueRef or_all_lanes(const Emitter& out, LLVMValueRef mask, Type type) {
  return mask != nullptr ? mask : LLVMConstAllOnes(out.type({Element::Bool, type.lanes}));
}

}  // namespace

LLVMValueRef emit_load(const Emitter& out, Type type, LLVMValueRef address, LLVMValueRef mask) {
  LLVMValueRef zero = LLVMConstNull(out.type(type));
  if (lanes_of(address) > 1) {
    return masked_access(out, "llvm.masked.gather", type, address,
                         {address, or_all_lanes(out, mask, type), zero});
  }
  const auto whole = [&] { return plain_load(out, type, address); };
  if (mask == nullptr) return whole();
  const auto partial = [&] {
    if (type.lanes == 1) return zero;
    return masked_access(out, "llvm.masked.load", type, address, {address, mask, zero});
  };
  if (type.lanes > 1 && bits_of(type.element) >= out.host().masked_access_bits) return partial();
  return out.choose(out.all(mask), whole, partial);
}

void emit_store(const Emitter& out, Type type, LLVMValueRef address, LLVMValueRef value,
                LLVMValueRef mask) {
  const auto whole = [&]() -> LLVMValueRef {
    plain_store(out, address, value, element_bytes(type));
    return nullptr;
  };
  const auto partial = [&]() -> LLVMValueRef {
    if (type.lanes == 1) return nullptr;
    masked_access(out, lanes_of(address) > 1 ? "llvm.masked.scatter" : "llvm.masked.store", type,
                  address, {value, address, or_all_lanes(out, mask, type)});
    return nullptr;
  };
  if (lanes_of(address) == 1 && mask == nullptr) {
    whole();
  } else if (lanes_of(address) > 1 || (type.lanes > 1 && out.host().target.has_masks)) {
    partial();
  } else {
    // Without mask registers, a masked store takes many cycles even if every lane is on.
    out.choose(out.all(mask), whole, partial);
  }
}

void emit_stream_store(const Emitter& out, Type type, LLVMValueRef address, LLVMValueRef value) {
  const int bytes = element_bytes(type) * type.lanes;
  // AArch64 streams only pairs of registers, and would cut a single one in two.
  if (bytes < (out.host().is_x86 ? 16 : 32) || !std::has_single_bit<unsigned>(bytes)) {
    return emit_store(out, type, address, value, nullptr);
  }
  LLVMBuilderRef builder = out.builder();
  const int alignment = std::min(bytes, out.host().target.vector_bytes);
  LLVMValueRef number = LLVMBuildPtrToInt(builder, address, out.type(Element::I64), "");
  LLVMValueRef excess = LLVMBuildAnd(builder, number, out.integer(alignment - 1), "");
  out.choose(
      LLVMBuildIsNull(builder, excess, ""),
      [&]() -> LLVMValueRef {
        out.set_metadata(plain_store(out, address, value, alignment), "nontemporal",
                         {LLVMValueAsMetadata(out.integer(1, Element::I32))});
        return nullptr;
      },
      [&]() -> LLVMValueRef {
        plain_store(out, address, value, element_bytes(type));
        return nullptr;
      });
}

void emit_stream_fence(const Emitter& out) {
  if (out.host().is_x86) {
    out.call(out.declare_intrinsic("llvm.x86.sse.sfence", {}), {});
  } else {
    LLVMBuildFence(out.builder(), LLVMAtomicOrderingRelease, 0, "");
  }
}

void keep_loads_apart(const Emitter& out) {
  if (out.host().target.vector_registers > 16) return;
  LLVMBuildFence(out.builder(), LLVMAtomicOrderingAcquire, /*singleThread=*/1, "");
}

void emit_prefetch(const Emitter& out, LLVMValueRef address, bool is_for_writing) {
  constexpr int kIntoSecondCache = 2;
  constexpr int kData = 1;
  out.call(out.declare_intrinsic("llvm.prefetch", {out.pointer_type()}),
           {address, out.integer(is_for_writing ? 1 : 0, Element::I32),
            out.integer(kIntoSecondCache, Element::I32), out.integer(kData, Element::I32)});
}

}  // namespace ricci::backend::cpu
