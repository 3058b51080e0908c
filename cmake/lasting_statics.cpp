// Other threads may be compiling or computing while the process exits, so no static object of the
// library, LLVM's included, is ever destroyed. Their destructors register here and are forgotten.
// The symbol is hidden, so the rest of the process is not affected.
//
// Nothing in the library may include <iostream>: the last of its statics to go flushes std::cout.

// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" [[gnu::visibility("hidden")]] int __cxa_atexit(void (*)(void*), void*, void*) noexcept {
  return 0;
}
