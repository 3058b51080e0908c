// For both languages. A stand-in includes no standard header, which would cost more than a kernel.
#pragma once

#include "interface.h"

static MockThread mock_thread;

#define mock_with_warp(kind, count, from, to, ...)                 \
  ({                                                               \
    MockStep mock_step = {kind, count, {__VA_ARGS__}, from, to}; \
    mock_thread.with_warp(__LINE__, &mock_step);                   \
  })
#define mock_word_from_warp(kind, count, word) \
  ({ int mock_word; mock_with_warp(kind, count, 0, &mock_word, word); mock_word; })

#ifndef MOCK_SYNTAX_ONLY
// A vector notices when it is moved from or to an address that is no multiple of its size.
#define MOCK_VECTOR(name, bytes, ...)                                      \
  struct __attribute__((aligned(bytes), may_alias)) name {                 \
    __VA_ARGS__                                                            \
    name(const name& other) { *this = other; }                             \
    void operator=(const name& other) {                                    \
      const char* from = (const char*)&other;                              \
      volatile unsigned long both = (unsigned long)this | (unsigned long)from; \
      if (both % bytes != 0) return mock_thread.misaligned();              \
      __builtin_memcpy((void*)this, from, bytes);                          \
    }                                                                      \
  };
MOCK_VECTOR(int2, 8, int x, y; int2(int x, int y) : x(x), y(y) {})
MOCK_VECTOR(int4, 16, int x, y, z, w; int4(int x, int y, int z, int w) : x(x), y(y), z(z), w(w) {})
#endif

// The threads of a group take turns, and so do groups, so one copy of a shared array serves. The
// linker marks the ends of the section, and gives null where there is none.
#define MOCK_SHARED static __attribute__((section("mock_shared")))
extern "C" __attribute__((weak, visibility("hidden"))) char __start_mock_shared[];
extern "C" __attribute__((weak, visibility("hidden"))) char __stop_mock_shared[];
