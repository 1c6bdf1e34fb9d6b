// Included by wide.h; scalar.h says what each operation does.
#pragma once

#include "kernels/exact.h"

#include <immintrin.h>

typedef __m512 Wide;
enum { WIDE = 16 };

INLINE Wide wide_set(float value) {
    return _mm512_set1_ps(value);
}

INLINE Wide wide_load(const float *from) {
    return _mm512_loadu_ps(from);
}

INLINE Wide wide_load_u8(const uint8_t *from) {
    return _mm512_cvtepi32_ps(_mm512_cvtepu8_epi32(_mm_loadu_si128((const __m128i *)from)));
}

INLINE Wide wide_load_colour(const uint8_t *from, int colour) {
    const __m512i bytes =
        _mm512_permutexvar_epi32(_mm512_setr_epi32(0, 1, 2, 0, 3, 4, 5, 0, 6, 7, 8, 0, 9, 10, 11, 0),
                                 _mm512_maskz_loadu_epi32(0xFFF, from));
    // A negative index gives a byte of 0.
    const __m512i indices = _mm512_add_epi32(_mm512_set4_epi32(9, 6, 3, 0), _mm512_set1_epi32(colour - 256));
    return _mm512_cvtepi32_ps(_mm512_shuffle_epi8(bytes, indices));
}

INLINE Wide wide_load_u16(const uint16_t *from) {
    return _mm512_cvtepi32_ps(_mm512_cvtepu16_epi32(_mm256_loadu_si256((const __m256i *)from)));
}

INLINE void wide_store(float *to, Wide value) {
    _mm512_storeu_ps(to, value);
}

INLINE Wide wide_add(Wide a, Wide b) {
    return _mm512_add_ps(a, b);
}

INLINE Wide wide_sub(Wide a, Wide b) {
    return _mm512_sub_ps(a, b);
}

INLINE Wide wide_mul(Wide a, Wide b) {
    return _mm512_mul_ps(a, b);
}

INLINE Wide wide_div(Wide a, Wide b) {
    return _mm512_div_ps(a, b);
}

INLINE Wide wide_fused(Wide a, Wide b, Wide c) {
    return _mm512_fmadd_ps(a, b, c);
}

INLINE Wide wide_lesser(Wide a, Wide b) {
    return _mm512_min_ps(a, b);
}

INLINE Wide wide_greater(Wide a, Wide b) {
    return _mm512_max_ps(a, b);
}

INLINE Wide wide_add_to_exponent(Wide value, Wide shifted) {
    const __m512i exponent = _mm512_slli_epi32(_mm512_castps_si512(shifted), 23);
    return _mm512_castsi512_ps(_mm512_add_epi32(_mm512_castps_si512(value), exponent));
}

INLINE unsigned wide_equal_bits(Wide a, Wide b) {
    return _mm512_cmp_ps_mask(a, b, _CMP_EQ_OQ);
}

INLINE float wide_greatest(Wide values) {
    return _mm512_reduce_max_ps(values);
}

INLINE Wide wide_sqrt(Wide a) {
    return _mm512_sqrt_ps(a);
}

INLINE Wide wide_abs(Wide a) {
    return _mm512_abs_ps(a);
}

INLINE Wide wide_if_less(Wide a, Wide b, Wide then, Wide otherwise) {
    return _mm512_mask_blend_ps(_mm512_cmp_ps_mask(a, b, _CMP_LT_OQ), otherwise, then);
}

INLINE unsigned wide_less_bits(Wide a, Wide b) {
    return _mm512_cmp_ps_mask(a, b, _CMP_LT_OQ);
}

INLINE Wide wide_max(Wide a, Wide b) {
    return _mm512_max_ps(a, b);
}

INLINE Wide wide_min(Wide a, Wide b) {
    return _mm512_min_ps(a, b);
}

INLINE Wide wide_evens(Wide low, Wide high) {
    return _mm512_permutex2var_ps(
        low, _mm512_set_epi32(30, 28, 26, 24, 22, 20, 18, 16, 14, 12, 10, 8, 6, 4, 2, 0), high);
}

INLINE Wide wide_pair_sums(Wide low, Wide high) {
    return _mm512_add_ps(wide_evens(low, high),
                         wide_evens(_mm512_movehdup_ps(low), _mm512_movehdup_ps(high)));
}
