// findMinMaxRow and normalization.
#pragma once

#include "kernels/exact.h"

// NaNs are skipped and a zero is +0. A row of nothing but NaNs has low = +infinity and high = -infinity.
typedef struct {
    float low, high;
    int top; // the first position of `high`
} Extremes;

// high - low, or 0 for a row that has no usable range.
INLINE float extremes_span(Extremes extremes) {
    const float span = extremes.high - extremes.low;
    return span > 0 && is_finite(span) ? span : 0;
}

// What to divide by after subtracting `low`: a flat row becomes zeros.
INLINE float normalizing_divisor(Extremes extremes) {
    const float span = extremes_span(extremes);
    return span > 0 ? span : 1;
}
