// Lanes as eight neighbouring threads of a warp. Included by lanes.h.
#pragma once

#include "kernels/cuda/device.cuh"

typedef float Lanes;
enum { LANE_STEP = LANES };

INLINE int lane_first() {
    return (int)(threadIdx.x % LANES);
}

INLINE unsigned group_shift() {
    return threadIdx.x % WARP_SIZE / LANES * LANES;
}

// The four rows of a warp take different branches, so each names only its own threads.
INLINE unsigned group_members() {
    return 0xFFU << group_shift();
}

INLINE bool lanes_any(bool vote) {
    return (warp_ballot(group_members(), vote) & group_members()) != 0;
}

INLINE void lanes_sync() {
    warp_sync(group_members());
}

INLINE Lanes lanes_set(float value) {
    return value;
}

INLINE Lanes lanes_from(int first) {
    return (float)(first + lane_first());
}

INLINE Lanes lanes_load(const float *from, int count) {
    return lane_first() < count ? from[lane_first()] : canonical_nan();
}

INLINE void lanes_store(float *to, Lanes values) {
    to[lane_first()] = values;
}

INLINE Lanes lanes_add(Lanes a, Lanes b) {
    return a + b;
}

INLINE Lanes lanes_sub(Lanes a, Lanes b) {
    return a - b;
}

INLINE Lanes lanes_mul(Lanes a, Lanes b) {
    return a * b;
}

INLINE Lanes lanes_div(Lanes a, Lanes b) {
    return a / b;
}

INLINE Lanes lanes_greater(Lanes a, Lanes b) {
    return fmaxf(a, b);
}

INLINE Lanes lanes_lesser(Lanes a, Lanes b) {
    return fminf(a, b);
}

INLINE Lanes lanes_fused(Lanes a, Lanes b, Lanes c) {
    return fused(a, b, c);
}

INLINE Lanes lanes_abs(Lanes a) {
    return fabsf(a);
}

INLINE Lanes lanes_if_number(Lanes test, Lanes value) {
    return is_number(test) ? value : 0.0F;
}

INLINE Lanes lanes_add_to_exponent(Lanes value, Lanes shifted) {
    return float_from_bits(float_bits(value) + (float_bits(shifted) << 23));
}

INLINE unsigned lanes_equal_bits(Lanes a, Lanes b) {
    return warp_ballot(group_members(), a == b) >> group_shift() & 0xFFU;
}

INLINE float lanes_sum(Lanes a) {
    UNROLL
    for (int bits = LANES / 2; bits > 0; bits /= 2)
        a += warp_shuffle_xor(group_members(), a, bits);
    return a;
}

INLINE float lanes_greatest(Lanes a) {
    UNROLL
    for (int bits = LANES / 2; bits > 0; bits /= 2)
        a = fmaxf(a, warp_shuffle_xor(group_members(), a, bits));
    return a + 0.0F;
}
