// The host's version of CUDA's built-ins and of the first part of kernels/cuda/device.cuh. C++.
#pragma once

extern "C" {
#include "tests/stand_in/lanes.h"
}

// Unrolling would only slow the build.
#undef UNROLL
#define UNROLL

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl*): these are CUDA's names
// Blocks run one after another, so one copy is enough. The driver poisons this section before each.
#ifdef __ELF__
#define __shared__ static __attribute__((section("block_shared")))
#else
#define __shared__ static
#endif
#define __device__
#define __constant__
#define __forceinline__ inline
#define __noinline__
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __syncthreads() lane_barrier(__FILE__, __LINE__)
// NOLINTEND(bugprone-reserved-identifier,cert-dcl*)

#define VECTORS(name, T)                                                                                     \
    struct alignas(2 * sizeof(T)) name##2 {                                                                  \
        T x, y;                                                                                              \
    };                                                                                                       \
    struct alignas(4 * sizeof(T)) name##4 {                                                                  \
        T x, y, z, w;                                                                                        \
    };                                                                                                       \
    INLINE name##2 make_##name##2(T x, T y) {                                                                \
        return {x, y};                                                                                       \
    }                                                                                                        \
    INLINE name##4 make_##name##4(T x, T y, T z, T w) {                                                      \
        return {x, y, z, w};                                                                                 \
    }
VECTORS(uchar, unsigned char)
VECTORS(ushort, unsigned short)
VECTORS(uint, unsigned)
VECTORS(int, int)
VECTORS(float, float)
#undef VECTORS

#define KERNEL(name, Arguments, threads, blocks) EXPANDED_KERNEL(name, Arguments, threads)
#define EXPANDED_KERNEL(name, Arguments, threads)                                                            \
    static void name##_body(const Arguments &args);                                                          \
    __attribute__((constructor)) static void name##_register() {                                             \
        static_assert(sizeof(Arguments) <= 4096, "too large for a kernel's parameters");                     \
        static Kernel kernel;                                                                                \
        kernel = {#name, __BASE_FILE__, nullptr, sizeof(Arguments), threads, 0, nullptr};                    \
        kernel.run = [](const void *args) { name##_body(*static_cast<const Arguments *>(args)); };           \
        kernel_register(&kernel);                                                                            \
    }                                                                                                        \
    static void name##_body([[maybe_unused]] const Arguments &args)

#define CALLER Site site = {__builtin_FILE(), __builtin_LINE()}

INLINE void *dynamic_shared() {
    return block_shared_memory;
}

template <typename T> INLINE T warp_shuffle(unsigned members, T value, int lane, CALLER) {
    static_assert(sizeof(T) <= sizeof(uint64_t), "too large for a shuffle");
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof value);
    bits = lane_exchange(members, bits, lane & (LANES_IN_WARP - 1), site.file, site.line);
    memcpy(&value, &bits, sizeof value);
    return value;
}

template <typename T> INLINE T warp_shuffle_xor(unsigned members, T value, int bits, CALLER) {
    return warp_shuffle(members, value, lane_index() ^ bits, site);
}

template <typename T> INLINE T warp_shuffle_up(unsigned members, T value, int distance, CALLER) {
    const int lane = lane_index();
    return warp_shuffle(members, value, lane >= distance ? lane - distance : lane, site);
}

template <typename T> INLINE T warp_shuffle_down(unsigned members, T value, int distance, CALLER) {
    const int lane = lane_index();
    return warp_shuffle(members, value, lane + distance < LANES_IN_WARP ? lane + distance : lane, site);
}

INLINE unsigned warp_ballot(unsigned members, bool vote, CALLER) {
    return (unsigned)lane_exchange(members, vote, ALL_VOTES, site.file, site.line);
}

INLINE void warp_sync(unsigned members, CALLER) {
    warp_ballot(members, false, site);
}

#undef CALLER

INLINE void atomic_max(int *target, int value) {
    *target = greater_int(*target, value);
}

INLINE int atomic_add(int *target, int value) {
    return (*target += value) - value;
}

INLINE uint32_t permute_bytes(uint32_t low, uint32_t high, uint32_t selector) {
    const uint64_t bytes = (uint64_t)high << 32 | low;
    uint32_t result = 0;
    for (int i = 0; i < 4; i++)
        result |= (uint32_t)(bytes >> 8 * (selector >> 4 * i & 7) & 0xFF) << 8 * i;
    return result;
}

INLINE uint32_t max_halves(uint32_t a, uint32_t b) {
    return (uint32_t)greater_int(a >> 16, b >> 16) << 16 | (uint32_t)greater_int(a & 0xFFFF, b & 0xFFFF);
}

INLINE uint32_t add_halves(uint32_t halves, uint32_t weights, uint32_t sum) {
    return sum + (halves & 0xFFFF) * (weights & 0xFF) + (halves >> 16) * (weights >> 8);
}

INLINE uint32_t add_bytes(uint32_t bytes, uint32_t weights, uint32_t sum) {
    for (int shift = 0; shift < 32; shift += 8)
        sum += (bytes >> shift & 0xFF) * (weights >> shift & 0xFF);
    return sum;
}

template <typename T> INLINE T load_constant(const T *address) {
    lane_check_read(address, sizeof(T));
    return *address;
}

template <typename T> INLINE T load_once(const T *address) {
    return load_constant(address);
}

INLINE void store_four(float *to, float x, float y, float z, float w) {
    *(float4 *)to = make_float4(x, y, z, w);
}

INLINE void prefetch_to_cache(const void *address) {
    lane_check_read(address, 1);
}

INLINE void prefetch_to_outer_cache(const void *address) {
    prefetch_to_cache(address);
}

// A 1 GHz clock on which each reading takes 10 microseconds.
INLINE uint64_t timer_nanoseconds() {
    static uint64_t now;
    return now += 10000;
}

INLINE uint64_t timer_cycles() {
    static uint64_t now;
    return now += 10000;
}
