// Walking a row of at least WIDE samples in vectors.
#pragma once

#include "kernels/raw_to_gray.h"
#include "kernels/wide/wide.h"

// The last vector overlaps the one before it, so the body must not mind doing samples twice.
// NOLINTBEGIN(bugprone-macro-parentheses): `x` is declared
#define FOR_EACH_VECTOR(x, length)                                                                           \
    for (int next_##x = 0, x = 0; next_##x < (length);                                                       \
         next_##x += WIDE, (x) = lesser_int(next_##x, (length)-WIDE))
// NOLINTEND(bugprone-macro-parentheses)

// This is the vector version of gray_sample.
INLINE Wide wide_gray(const void *row, SampleType type, int x) {
    if (type == SAMPLE_U8)
        return wide_load_u8((const uint8_t *)row + x);
    if (type == SAMPLE_U16)
        return wide_load_u16((const uint16_t *)row + x);
    const Wide value = wide_load((const float *)row + x);
    return wide_add(value, wide_sub(value, value));
}

// This is the vector version of mixed_colours for 8 bits, which compilers are slow to take apart. A zero may
// have either sign.
INLINE Wide wide_mixed_colours(const GraySettings *settings, bool is_excess, const uint8_t *row, int x) {
    const uint8_t *at = row + 3 * (size_t)x;
    const Wide red = wide_load_colour(at, 0), green = wide_load_colour(at, 1), blue = wide_load_colour(at, 2);
    const Wide value =
        wide_fused(blue, wide_set(settings->mix[2]),
                   wide_fused(green, wide_set(settings->mix[1]), wide_scaled(red, settings->mix[0])));
    if (!is_excess)
        return value;
    const Wide knee = wide_scaled(wide_min(wide_min(red, green), blue), -LEAST_LACK);
    return wide_max(wide_fused(wide_set(LACK_WEIGHT), wide_sub(value, knee), knee), value);
}
