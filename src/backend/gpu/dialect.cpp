#include "backend/gpu/dialect.hpp"

namespace ricci::backend::gpu {
namespace {

// Without cl_khr_fp16 a half can still be loaded and stored through a pointer.
constexpr Dialect kOpenCl = {
    .header = "#pragma OPENCL FP_CONTRACT OFF\n",
    .f16_functions = R"(float from_f16(i16 bits) {
  return vload_half(0, (const __private half*)&bits);
}
i16 f16_from_f32(float x) {
  i16 bits;
  vstore_half_rte(x, 0, (__private half*)&bits);
  return bits;
}
)",
    .f64_header = "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n",
    .f16_from_f64 = R"(i16 f16_from_f64(double x) {
  i16 bits;
  vstore_half_rte(x, 0, (__private half*)&bits);
  return bits;
}
)",
    .entry = "__kernel __attribute__((reqd_work_group_size({}, 1, 1))) void",
    .words_by_value = "const Words words",
    .words_in_buffer = "__global const Words* restrict words",
    .global_space = "__global ",
    .shared_space = "__local ",
    .no_alias = "restrict ",
    .group = "get_group_id(0)",
    .thread = "get_local_id(0)",
    .shared_barrier = "barrier(CLK_LOCAL_MEM_FENCE)",
    .full_barrier = "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)",
    .waits_after_blocks = true,
    .make_words = "(int{})({})",
    .f32_to_bits = "as_int({})",
    .f32_from_bits = "as_float({})",
    .f64_to_bits = "as_long({})",
    .f64_from_bits = "as_double({})",
};

// Macros, since an older card lacks the instructions that its kernels do not use. A fragment is
// volatile, so that it stays among the barriers and outside branches that not all lanes take.
constexpr std::string_view kCudaWarpFunctions = R"ptx(#ifdef __CUDACC_RTC__
#define in_shared(p) (u32)__cvta_generic_to_shared(p)
#define copy_ahead(cache, bytes, to, from, exists) \
  asm volatile("cp.async." #cache ".shared.global [%0], [%1], " #bytes ", %2;" \
               :: "r"(in_shared(to)), "l"(from), "r"((exists) ? bytes : 0) : "memory")
#define await_copies() asm volatile("cp.async.wait_all;" ::: "memory")
#define load_fragments_1(turn, d, from) \
  asm volatile("ldmatrix.sync.aligned.m8n8.x1" turn ".shared.b16 {%0}, [%1];" \
               : "=r"(d[0]) : "r"(in_shared(from)) : "memory")
#define load_fragments_2(turn, d, from) \
  asm volatile("ldmatrix.sync.aligned.m8n8.x2" turn ".shared.b16 {%0, %1}, [%2];" \
               : "=r"(d[0]), "=r"(d[1]) : "r"(in_shared(from)) : "memory")
#define load_fragments_4(turn, d, from) \
  asm volatile("ldmatrix.sync.aligned.m8n8.x4" turn ".shared.b16 {%0, %1, %2, %3}, [%4];" \
               : "=r"(d[0]), "=r"(d[1]), "=r"(d[2]), "=r"(d[3]) : "r"(in_shared(from)) : "memory")
#define matrix_product_2(depth, type, d, a0, a1, b0) \
  asm volatile("mma.sync.aligned.m16n8k" #depth ".row.col.f32." #type "." #type ".f32 " \
               "{%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};" \
               : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3]) : "r"(a0), "r"(a1), "r"(b0))
#define matrix_product_4(depth, type, d, a0, a1, a2, a3, b0, b1) \
  asm volatile("mma.sync.aligned.m16n8k" #depth ".row.col.f32." #type "." #type ".f32 " \
               "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
               : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3]) \
               : "r"(a0), "r"(a1), "r"(a2), "r"(a3), "r"(b0), "r"(b1))
#define factors_f16(d, low, high) \
  asm("{ .reg .b16 l, h; cvt.rn.f16.f32 l, %1; cvt.rn.f16.f32 h, %2; mov.b32 %0, {l, h}; }" \
      : "=r"(d) : "f"(low), "f"(high))
#define factors_bf16(d, low, high) \
  asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(d) : "f"(high), "f"(low))
#define factors_tf32(d, x) asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(d) : "f"(x))
#if __CUDA_ARCH__ >= 800
static __device__ float minimumf(float a, float b) {
  asm("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  return a;
}
static __device__ float maximumf(float a, float b) {
  asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  return a;
}
#endif
static __device__ float quick_exp2f(float x) {
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}
#endif
)ptx";

// cuda_fp16.h comes with the toolkit and not with NVRTC, so halves are converted in PTX.
constexpr Dialect kCuda = {
    .header = "",
    .f16_functions = R"(#ifdef __CUDACC_RTC__
static __device__ float from_f16(i16 bits) {
  float x;
  asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(bits));
  return x;
}
static __device__ i16 f16_from_f32(float x) {
  i16 bits;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(x));
  return bits;
}
#endif
)",
    .f16_from_f64 = R"(#ifdef __CUDACC_RTC__
static __device__ i16 f16_from_f64(double x) {
  i16 bits;
  asm("cvt.rn.f16.f64 %0, %1;" : "=h"(bits) : "d"(x));
  return bits;
}
#endif
)",
    .entry = R"(extern "C" __global__ void __launch_bounds__({}))",
    // Unless told how many groups at a time will do, ptxas spills to make room for another.
    .resident_groups = ", {}",
    .words_by_value = "const Words words",
    .words_in_buffer = "const Words* __restrict__ words",
    .global_space = "",
    .shared_space = "__shared__ ",
    .shared_pointer_space = "",
    .no_alias = "__restrict__ ",
    .group = "blockIdx.x",
    .thread = "threadIdx.x",
    .shared_barrier = "__syncthreads()",
    .full_barrier = "__syncthreads()",
    .make_words = "make_int{}({})",
    .most_declared_bytes = 48 << 10,
    .exchange = "__shfl_xor_sync(0xffffffffu, {}, {})",
    .warp_functions = kCudaWarpFunctions,
    .single_suffix = "f",
    .f32_to_bits = "__float_as_int({})",
    .f32_from_bits = "__int_as_float({})",
    .f64_to_bits = "__double_as_longlong({})",
    .f64_from_bits = "__longlong_as_double({})",
};

// Safe maths alone still contracts, and compilers differ in the pragma that they know.
constexpr Dialect kMetal = {
    .header = R"(#include <metal_stdlib>
#pragma STDC FP_CONTRACT OFF
#pragma METAL fp contract(off)
using namespace metal;
)",
    .f16_functions = R"(static float from_f16(i16 bits) { return (float)as_type<half>(bits); }
static i16 f16_from_f32(float x) { return as_type<i16>((half)x); }
)",
    .entry = "[[max_total_threads_per_threadgroup({})]] kernel void",
    .binding = " [[buffer({})]]",
    .words_by_value = "constant Words& words",
    .words_in_buffer = "constant Words& words",
    .member_in_buffer = ".",
    .further_arguments =
        ",\n    uint group [[threadgroup_position_in_grid]]"
        ",\n    uint lane [[thread_position_in_threadgroup]]",
    .global_space = "device ",
    .shared_space = "threadgroup ",
    .no_alias = "__restrict ",
    .assumes_no_aliases = true,
    .group = "group",
    .thread = "lane",
    .shared_barrier = "threadgroup_barrier(mem_flags::mem_threadgroup)",
    .full_barrier = "threadgroup_barrier(mem_flags::mem_threadgroup | mem_flags::mem_device)",
    .make_words = "int{}({})",
    .exchange = "simd_shuffle_xor({}, (u16){})",
    // Metal does not promise that neighbouring positions share a SIMD group.
    .warp_arguments =
        ",\n    uint warp [[simdgroup_index_in_threadgroup]]"
        ",\n    uint warp_size [[threads_per_simdgroup]]"
        ",\n    uint warp_lane [[thread_index_in_simdgroup]]",
    .thread_by_warp = "(warp * warp_size + warp_lane)",
    .f32_to_bits = "as_type<i32>({})",
    .f32_from_bits = "as_type<float>({})",
};

}  // namespace

const Dialect& dialect_of(Language language) {
  if (language == Language::OpenCl) return kOpenCl;
  return language == Language::Cuda ? kCuda : kMetal;
}

}  // namespace ricci::backend::gpu
