// Included by wide.h. Loads and stores need no alignment.
#pragma once

#include "kernels/exact.h"

typedef float Wide;
enum { WIDE = 1 };

INLINE Wide wide_set(float value) {
    return value;
}

INLINE Wide wide_load(const float *from) {
    return *from;
}

INLINE Wide wide_load_u8(const uint8_t *from) {
    return (float)*from;
}

// Loads one colour, from 0 to 2, of pixels that have three bytes.
INLINE Wide wide_load_colour(const uint8_t *from, int colour) {
    return (float)from[colour];
}

INLINE Wide wide_load_u16(const uint16_t *from) {
    return (float)*from;
}

INLINE void wide_store(float *to, Wide value) {
    *to = value;
}

INLINE Wide wide_add(Wide a, Wide b) {
    return a + b;
}

INLINE Wide wide_sub(Wide a, Wide b) {
    return a - b;
}

INLINE Wide wide_mul(Wide a, Wide b) {
    return a * b;
}

INLINE Wide wide_div(Wide a, Wide b) {
    return a / b;
}

INLINE Wide wide_fused(Wide a, Wide b, Wide c) {
    return fused(a, b, c);
}

INLINE Wide wide_lesser(Wide a, Wide b) {
    return lesser(a, b);
}

INLINE Wide wide_greater(Wide a, Wide b) {
    return greater(a, b);
}

// value * 2^n, where `shifted` is n + ROUNDING_SHIFT.
INLINE Wide wide_add_to_exponent(Wide value, Wide shifted) {
    return float_from_bits(float_bits(value) + (float_bits(shifted) << 23));
}

// Bit i is set where element i is equal.
INLINE unsigned wide_equal_bits(Wide a, Wide b) {
    return a == b;
}

// Returns the greatest element; a zero may have either sign. No element may be NaN.
INLINE float wide_greatest(Wide values) {
    return values;
}

INLINE Wide wide_sqrt(Wide a) {
    return sqrtf(a);
}

INLINE Wide wide_abs(Wide a) {
    return fabsf(a);
}

// Gives `then` where a < b, and `otherwise` elsewhere, as where either is NaN.
INLINE Wide wide_if_less(Wide a, Wide b, Wide then, Wide otherwise) {
    return a < b ? then : otherwise;
}

// Bit i is set where element i of `a` is less.
INLINE unsigned wide_less_bits(Wide a, Wide b) {
    return a < b;
}

// These two take no NaN, and a zero may have either sign.
INLINE Wide wide_max(Wide a, Wide b) {
    return quick_max(a, b);
}

INLINE Wide wide_min(Wide a, Wide b) {
    return quick_min(a, b);
}

// Gives every second element of the two, from the first on.
INLINE Wide wide_evens(Wide low, Wide high) {
    (void)high;
    return low;
}

// Adds each two neighbours of the two.
INLINE Wide wide_pair_sums(Wide low, Wide high) {
    return low + high;
}
