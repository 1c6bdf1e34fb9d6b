// Walking a row of at least WIDE samples in vectors.
#pragma once

#include "kernels/cpu/wide.h"
#include "kernels/raw_to_gray.h"

// The last vector overlaps the one before it, so the body must not mind doing samples twice.
// NOLINTBEGIN(bugprone-macro-parentheses): `x` is declared
#define FOR_EACH_VECTOR(x, length)                                                                           \
    for (int next_##x = 0, x = 0; next_##x < (length);                                                       \
         next_##x += WIDE, (x) = lesser_int(next_##x, (length)-WIDE))
// NOLINTEND(bugprone-macro-parentheses)

// wide_load(from + offset), for an offset below WIDE. It may read the whole vectors before and after `from`.
INLINE Wide wide_load_beside(const float *from, int offset) {
#ifdef FOR_AVX512
    // Every such load would straddle two cache lines.
    const float *first = offset < 0 ? from - WIDE : from;
    const __m512i steps = _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    const __m512i places = _mm512_add_epi32(steps, _mm512_set1_epi32(offset < 0 ? WIDE + offset : offset));
    return _mm512_permutex2var_ps(wide_load(first), places, wide_load(first + WIDE));
#else
    return wide_load(from + offset);
#endif
}

// As gray_sample.
INLINE Wide wide_gray(const void *row, SampleType type, int x) {
    if (type == SAMPLE_U8)
        return wide_load_u8((const uint8_t *)row + x);
    if (type == SAMPLE_U16)
        return wide_load_u16((const uint16_t *)row + x);
    const Wide value = wide_load((const float *)row + x);
    return wide_add(value, wide_sub(value, value));
}

// The greatest element, times `sign`. None may be NaN.
INLINE float wide_extreme(Wide values, float sign) {
    float elements[WIDE], greatest = -INFINITY;
    wide_store(elements, wide_mul(values, wide_set(sign)));
    for (int count = WIDE / 2; count > 0; count /= 2)
        for (int i = 0; i < count; i++)
            elements[i] = greater(elements[i], elements[i + count]);
    return greater(elements[0], greatest) * sign + 0.0F;
}
