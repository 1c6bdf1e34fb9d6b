// Everything that kernels use beyond plain C++, threadIdx and its kin, __shared__ and __syncthreads.
// The tests' stand-in driver supplies its own version of this part, and runs the kernels on the host.
#pragma once

#include "kernels/exact.h"

#ifdef __CUDACC__

// Without this, a thread that takes the address of its arguments may copy them.
#if __CUDA_ARCH__ >= 700
#define IN_PLACE __grid_constant__
#else
#define IN_PLACE
#endif

// A kernel takes one structure, `args`. `threads` and `blocks` are its launch bounds.
#define KERNEL(name, Arguments, threads, blocks)                                                             \
    extern "C" __global__ void __launch_bounds__(threads, blocks) name(const IN_PLACE Arguments args)

// The block's dynamic shared memory, aligned to 16 bytes.
INLINE void *dynamic_shared() {
    extern __shared__ uint4 dynamic_shared_memory[];
    return dynamic_shared_memory;
}

// `members` names the lanes of the warp that take part. All of them must make the call.
template <typename T> INLINE T warp_shuffle(unsigned members, T value, int lane) {
    return __shfl_sync(members, value, lane);
}

template <typename T> INLINE T warp_shuffle_xor(unsigned members, T value, int bits) {
    return __shfl_xor_sync(members, value, bits);
}

// Lanes that have no such neighbour get their own value.
template <typename T> INLINE T warp_shuffle_up(unsigned members, T value, int distance) {
    return __shfl_up_sync(members, value, distance);
}

template <typename T> INLINE T warp_shuffle_down(unsigned members, T value, int distance) {
    return __shfl_down_sync(members, value, distance);
}

INLINE unsigned warp_ballot(unsigned members, bool vote) {
    return __ballot_sync(members, vote);
}

INLINE void warp_sync(unsigned members) {
    __syncwarp(members);
}

INLINE void atomic_max(int *target, int value) {
    atomicMax(target, value);
}

// Returns the value before.
INLINE int atomic_add(int *target, int value) {
    return atomicAdd(target, value);
}

// Picks bytes of `low` (0 to 3) and `high` (4 to 7), one for each hexadecimal digit of `selector`.
INLINE uint32_t permute_bytes(uint32_t low, uint32_t high, uint32_t selector) {
    return __byte_perm(low, high, selector);
}

// The greater of each 16-bit half.
INLINE uint32_t max_halves(uint32_t a, uint32_t b) {
    return __vmaxu2(a, b);
}

// Adds the 16-bit halves to `sum` whose byte in `weights` is 1.
INLINE uint32_t add_halves(uint32_t halves, uint32_t weights, uint32_t sum) {
#if __CUDA_ARCH__ >= 610
    return __dp2a_lo(halves, weights, sum);
#else
    return sum + (halves & 0xFFFF) * (weights & 1) + (halves >> 16) * (weights >> 8);
#endif
}

// Adds the bytes to `sum` whose place in `weights` is 1.
INLINE uint32_t add_bytes(uint32_t bytes, uint32_t weights, uint32_t sum) {
#if __CUDA_ARCH__ >= 610
    return __dp4a(bytes, weights, sum);
#else
    return sum + __vsadu4(bytes & weights * 0xFF, 0);
#endif
}

// Use this only for memory that no kernel writes while this one runs.
template <typename T> INLINE T load_constant(const T *address) {
    return __ldg(address);
}

// This leaves the caches to what will be read again.
template <typename T> INLINE T load_once(const T *address) {
    return __ldcs(address);
}

// Compilers split a plain store of a float4 into four, which then meet in the same banks.
INLINE void store_four(float *to, float x, float y, float z, float w) {
    if (__isShared(to))
        asm volatile("st.shared.v4.f32 [%0], {%1, %2, %3, %4};" ::"r"((uint32_t)__cvta_generic_to_shared(to)),
                     "f"(x), "f"(y), "f"(z), "f"(w)
                     : "memory");
    else
        *(float4 *)to = make_float4(x, y, z, w);
}

INLINE void prefetch_to_cache(const void *address) {
    asm volatile("prefetch.global.L1 [%0];" ::"l"(address));
}

INLINE void prefetch_to_outer_cache(const void *address) {
    asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}

// The GPU's wall clock, which runs on while a kernel is switched out.
INLINE uint64_t timer_nanoseconds() {
    uint64_t now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    return now;
}

INLINE uint64_t timer_cycles() {
    return (uint64_t)clock64();
}

#else
#include "tests/stand_in/device.h"
#endif

constexpr unsigned WHOLE_WARP = 0xFFFFFFFFU;
constexpr int WARP_SIZE = 32;

#define MEMBER __device__ __forceinline__

INLINE int grid_warp() {
    return (int)(blockIdx.x * (blockDim.x / WARP_SIZE) + threadIdx.x / WARP_SIZE);
}

INLINE int grid_warps() {
    return (int)(gridDim.x * (blockDim.x / WARP_SIZE));
}

INLINE int warp_max(int value) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
    return __reduce_max_sync(WHOLE_WARP, value);
#else
    for (int bits = WARP_SIZE / 2; bits > 0; bits /= 2)
        value = greater_int(value, warp_shuffle_xor(WHOLE_WARP, value, bits));
    return value;
#endif
}

INLINE int warp_min(int value) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
    return __reduce_min_sync(WHOLE_WARP, value);
#else
    return ~warp_max(~value);
#endif
}

INLINE int warp_sum(int value) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
    return __reduce_add_sync(WHOLE_WARP, value);
#else
    for (int bits = WARP_SIZE / 2; bits > 0; bits /= 2)
        value += warp_shuffle_xor(WHOLE_WARP, value, bits);
    return value;
#endif
}
