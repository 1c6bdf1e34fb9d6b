// Lanes as an array. It defines the operations, and compilers turn its loops into NEON. Included by lanes.h.
#pragma once

#include "kernels/exact.h"

typedef struct {
    float at[LANES];
} Lanes;

#define RETURN_EACH_LANE(value)                                                                              \
    Lanes result;                                                                                            \
    for (int i = 0; i < LANES; i++)                                                                          \
        result.at[i] = (value);                                                                              \
    return result

INLINE Lanes lanes_set(float value) {
    RETURN_EACH_LANE(value);
}

// first, first + 1, ...
INLINE Lanes lanes_from(int first) {
    RETURN_EACH_LANE((float)(first + i));
}

// Reads `count` values, if that is fewer than LANES, and fills up with NaN.
INLINE Lanes lanes_load(const float *from, int count) {
    if (count >= LANES) {
        RETURN_EACH_LANE(from[i]);
    }
    RETURN_EACH_LANE(i < count ? from[i] : canonical_nan());
}

// Writes all lanes.
INLINE void lanes_store(float *to, Lanes values) {
    memcpy(to, values.at, sizeof values.at);
}

INLINE Lanes lanes_add(Lanes a, Lanes b) {
    RETURN_EACH_LANE(a.at[i] + b.at[i]);
}

INLINE Lanes lanes_sub(Lanes a, Lanes b) {
    RETURN_EACH_LANE(a.at[i] - b.at[i]);
}

INLINE Lanes lanes_mul(Lanes a, Lanes b) {
    RETURN_EACH_LANE(a.at[i] * b.at[i]);
}

INLINE Lanes lanes_div(Lanes a, Lanes b) {
    RETURN_EACH_LANE(a.at[i] / b.at[i]);
}

INLINE Lanes lanes_fused(Lanes a, Lanes b, Lanes c) {
    RETURN_EACH_LANE(fused(a.at[i], b.at[i], c.at[i]));
}

INLINE Lanes lanes_abs(Lanes a) {
    RETURN_EACH_LANE(fabsf(a.at[i]));
}

// `b` where `a` is NaN. `b` is never NaN, and no caller depends on the sign of a zero.
INLINE Lanes lanes_greater(Lanes a, Lanes b) {
    RETURN_EACH_LANE(greater(a.at[i], b.at[i]));
}

INLINE Lanes lanes_lesser(Lanes a, Lanes b) {
    RETURN_EACH_LANE(lesser(a.at[i], b.at[i]));
}

// `value`, but 0 where `test` is NaN.
INLINE Lanes lanes_if_number(Lanes test, Lanes value) {
    RETURN_EACH_LANE(is_number(test.at[i]) ? value.at[i] : 0.0F);
}

// value * 2^n, where `shifted` is n + ROUNDING_SHIFT.
INLINE Lanes lanes_add_to_exponent(Lanes value, Lanes shifted) {
    RETURN_EACH_LANE(float_from_bits(float_bits(value.at[i]) + (float_bits(shifted.at[i]) << 23)));
}

// Bit i is set where lane i is equal.
INLINE unsigned lanes_equal_bits(Lanes a, Lanes b) {
    unsigned bits = 0;
    for (int i = 0; i < LANES; i++)
        bits |= (unsigned)(a.at[i] == b.at[i]) << i;
    return bits;
}

INLINE float lanes_sum(Lanes a) {
    return ((a.at[0] + a.at[4]) + (a.at[2] + a.at[6])) + ((a.at[1] + a.at[5]) + (a.at[3] + a.at[7]));
}

// Of lanes without NaN; a zero comes back as +0.
INLINE float lanes_greatest(Lanes a) {
    float greatest = a.at[0];
    for (int i = 1; i < LANES; i++)
        greatest = greater(a.at[i], greatest);
    return greatest + 0.0F;
}
