// Walking a row of at least WIDE samples in vectors.
#pragma once

#include "kernels/cpu/wide.h"
#include "kernels/raw_to_gray.h"

// The last vector overlaps the one before it, so the body must not mind doing samples twice.
#define FOR_EACH_VECTOR(x, length)                                                                           \
    for (int next_##x = 0, x = 0; next_##x < (length);                                                       \
         next_##x += WIDE, (x) = lesser_int(next_##x, (length)-WIDE))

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
