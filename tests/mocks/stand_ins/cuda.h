// As much of CUDA C++ as the printer may use, for a host compiler.
#include "common.h"

#define __shared__ MOCK_SHARED
#define __syncthreads() mock_thread.barrier(__LINE__)
#define threadIdx mock_thread.lane
#define blockIdx mock_thread.group

#define make_int2 int2
#define make_int4 int4
#define __shfl_xor_sync(lanes, word, distance) mock_word_from_warp(kMockExchange, distance, word)
#define __any_sync(lanes, holds) mock_word_from_warp(kMockVote, 0, holds)

#define __float_as_int(x) __builtin_bit_cast(int, (float)(x))
#define __int_as_float(x) __builtin_bit_cast(float, (int)(x))
#define __double_as_longlong(x) __builtin_bit_cast(long long, (double)(x))
#define __longlong_as_double(x) __builtin_bit_cast(double, (long long)(x))

// In place of the kernel's own, which are PTX.
#define from_f16(bits) ((float)__builtin_bit_cast(_Float16, (short)(bits)))
#define f16_from_f32(x) __builtin_bit_cast(short, (_Float16)(float)(x))
#define f16_from_f64(x) __builtin_bit_cast(short, (_Float16)(double)(x))
#define copy_ahead(cache, bytes, to, from, exists) mock_thread.start_copy(to, (exists) ? from : 0, bytes)
#define await_copies() mock_thread.finish_copies()
#define mock_fragments(count, turn, d, from) \
  mock_with_warp(sizeof(turn) > 1 ? kMockTurnedFragments : kMockFragments, count, from, d)
#define load_fragments_1(...) mock_fragments(1, __VA_ARGS__)
#define load_fragments_2(...) mock_fragments(2, __VA_ARGS__)
#define load_fragments_4(...) mock_fragments(4, __VA_ARGS__)
#define mock_kind_f16 kMockF16
#define mock_kind_bf16 kMockBF16
#define mock_kind_tf32 kMockTF32
#define matrix_product_2(depth, type, d, a0, a1, b0) mock_with_warp(mock_kind_##type, depth, 0, d, a0, a1, 0, 0, b0)
#define matrix_product_4(depth, type, d, ...) mock_with_warp(mock_kind_##type, depth, 0, d, __VA_ARGS__)
static inline unsigned mock_bf16(float x) {
  const unsigned bits = __float_as_int(x);
  return x != x ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}
#define factors_f16(d, low, high) d = (unsigned short)f16_from_f32(low) | (unsigned)f16_from_f32(high) << 16
#define factors_bf16(d, low, high) d = mock_bf16(low) | mock_bf16(high) << 16
#define factors_tf32(d, x) d = (x) != (x) ? 0x7fffe000 : (__float_as_int(x) + 0x1000) & ~0x1fff
static inline float maximumf(float a, float b) {
  if (a != a || b != b) return __int_as_float(0x7fffffff);
  return a == b ? __int_as_float(__float_as_int(a) & __float_as_int(b)) : a > b ? a : b;
}
#define minimumf(a, b) (-maximumf(-(a), -(b)))
#define quick_exp2f(x) ((x) < -126 ? 0.0f : exp2f(x))

extern "C" {
double fmax(double, double);
float fmaxf(float, float), exp2f(float);
double sqrt(double), fabs(double), floor(double), ceil(double), trunc(double), rint(double);
double sin(double), cos(double), tan(double);
double copysign(double, double), fmod(double, double), pow(double, double);
double fma(double, double, double);
float sqrtf(float), fabsf(float), floorf(float), ceilf(float), truncf(float), rintf(float);
float sinf(float), cosf(float), tanf(float);
float copysignf(float, float), fmodf(float, float), powf(float, float);
float fmaf(float, float, float);
}
