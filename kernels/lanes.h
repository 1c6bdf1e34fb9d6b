// Eight floats side by side: the unit in which one row is fitted on every back end.
//
// On a CPU one thread holds them all; on a GPU a few threads share them. Sample i of a sum goes to lane
// i mod 8, and lanes_sum adds the lanes in one fixed tree, so the bits are the same. Code outside the Lanes
// type runs alike in all of a row's threads. lanes_plain.h says what each operation does.
#pragma once

#include "kernels/exact.h"

enum { LANES = 8 };

// This many GPU threads share a row. In a short window, more would repeat the scalar work too often, and
// fewer would need too many registers. In a long one, the slowest row sets the kernel's time.
enum { SHORT_ROW_THREADS = 4, LONG_ROW_THREADS = LANES };

#if defined(__cplusplus)
#include "kernels/cuda/lanes.cuh"
#else

// The threads of a row share out scalar work with: for (i = lane_first(); i < n; i += LANE_STEP).
enum { LANE_STEP = 1 };

INLINE int lane_first(void) {
    return 0;
}

// Returns the votes of the row's threads, one bit for each.
INLINE unsigned lanes_votes(bool vote) {
    return vote;
}

// Orders the row's writes to memory before its reads, and reads before writes.
INLINE void lanes_sync(void) {}

// Returns `value` as the thread holds it whose number differs from this one's in `bits`.
INLINE float lanes_partner(float value, int bits) {
    (void)bits;
    return value;
}

// These go before loops. A GPU waits longer for the fit's instructions than for its data, so there only the
// hottest loop is unrolled. Outside the fit, so are light loops that would else wait for each load.
#define ROLLED
#define HOT_LOOP
#define LIGHT_LOOP

// A kernel for short rows calls such a function in few places, and keeps what it takes in registers.
#define INLINE_IN_SHORT_ROWS NOINLINE

#define LANE_GREATER greater
#define LANE_LESSER lesser

#endif

// A few loops over single samples have a vector version for the CPU. A GPU's threads share the plain loop
// already, and the other would spill more registers.
enum { TAKES_WHOLE_VECTORS = LANE_STEP == 1 };

// In a long row, the threads take several steps of a walk at once.
enum { SHARES_WALKS = (int)LANE_STEP == (int)LANES };

#if defined(FOR_AVX2) || defined(FOR_AVX512)
#include "kernels/cpu/lanes_avx2.h"
#else
#include "kernels/lanes_plain.h"
#endif

// Computes exp(-z^2 / 2) from z^2, by the steps of exact_exp2.
INLINE Lanes lanes_bell(Lanes z_squared) {
    const Lanes x = lanes_greater(lanes_mul(z_squared, lanes_set(-0.5F * LOG2_E)), lanes_set(EXP2_FLOOR));
    const Lanes shifted = lanes_add(x, lanes_set(ROUNDING_SHIFT));
    const Lanes f = lanes_sub(x, lanes_sub(shifted, lanes_set(ROUNDING_SHIFT)));
    Lanes power = lanes_fused(f, lanes_set(EXP2_C5), lanes_set(EXP2_C4));
    power = lanes_fused(f, power, lanes_set(EXP2_C3));
    power = lanes_fused(f, power, lanes_set(EXP2_C2));
    power = lanes_fused(f, power, lanes_set(EXP2_C1));
    return lanes_add_to_exponent(lanes_fused(f, power, lanes_set(1.0F)), shifted);
}

// Adds 1 to `count` in each lane whose value is not NaN.
INLINE Lanes lanes_count(Lanes count, Lanes values) {
    return lanes_add(count, lanes_if_number(values, lanes_set(1.0F)));
}
