// Included by wide.h; scalar.h says what each operation does.
#pragma once

#include "kernels/exact.h"

#include <immintrin.h>

typedef __m256 Wide;
enum { WIDE = 8 };

INLINE Wide wide_set(float value) {
    return _mm256_set1_ps(value);
}

INLINE Wide wide_load(const float *from) {
    return _mm256_loadu_ps(from);
}

INLINE Wide wide_load_u8(const uint8_t *from) {
    return _mm256_cvtepi32_ps(_mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)from)));
}

INLINE Wide wide_load_colour(const uint8_t *from, int colour) {
    const __m256i bytes =
        _mm256_inserti128_si256(_mm256_castsi128_si256(_mm_loadu_si128((const __m128i *)from)),
                                _mm_loadu_si128((const __m128i *)(from + 8)), 1);
    // A negative index gives a byte of 0.
    const __m256i indices =
        _mm256_add_epi32(_mm256_setr_epi32(0, 3, 6, 9, 4, 7, 10, 13), _mm256_set1_epi32(colour - 256));
    return _mm256_cvtepi32_ps(_mm256_shuffle_epi8(bytes, indices));
}

INLINE Wide wide_load_u16(const uint16_t *from) {
    return _mm256_cvtepi32_ps(_mm256_cvtepu16_epi32(_mm_loadu_si128((const __m128i *)from)));
}

INLINE void wide_store(float *to, Wide value) {
    _mm256_storeu_ps(to, value);
}

INLINE Wide wide_add(Wide a, Wide b) {
    return _mm256_add_ps(a, b);
}

INLINE Wide wide_sub(Wide a, Wide b) {
    return _mm256_sub_ps(a, b);
}

INLINE Wide wide_mul(Wide a, Wide b) {
    return _mm256_mul_ps(a, b);
}

INLINE Wide wide_div(Wide a, Wide b) {
    return _mm256_div_ps(a, b);
}

INLINE Wide wide_fused(Wide a, Wide b, Wide c) {
    return _mm256_fmadd_ps(a, b, c);
}

INLINE Wide wide_lesser(Wide a, Wide b) {
    return _mm256_min_ps(a, b);
}

INLINE Wide wide_greater(Wide a, Wide b) {
    return _mm256_max_ps(a, b);
}

INLINE Wide wide_add_to_exponent(Wide value, Wide shifted) {
    const __m256i exponent = _mm256_slli_epi32(_mm256_castps_si256(shifted), 23);
    return _mm256_castsi256_ps(_mm256_add_epi32(_mm256_castps_si256(value), exponent));
}

INLINE unsigned wide_equal_bits(Wide a, Wide b) {
    return (unsigned)_mm256_movemask_ps(_mm256_cmp_ps(a, b, _CMP_EQ_OQ));
}

INLINE float wide_greatest(Wide values) {
    const __m128 four = _mm_max_ps(_mm256_castps256_ps128(values), _mm256_extractf128_ps(values, 1));
    const __m128 two = _mm_max_ps(four, _mm_movehl_ps(four, four));
    return _mm_cvtss_f32(_mm_max_ss(two, _mm_movehdup_ps(two)));
}

INLINE Wide wide_sqrt(Wide a) {
    return _mm256_sqrt_ps(a);
}

INLINE Wide wide_abs(Wide a) {
    return _mm256_andnot_ps(_mm256_set1_ps(-0.0F), a);
}

INLINE Wide wide_if_less(Wide a, Wide b, Wide then, Wide otherwise) {
    return _mm256_blendv_ps(otherwise, then, _mm256_cmp_ps(a, b, _CMP_LT_OQ));
}

INLINE unsigned wide_less_bits(Wide a, Wide b) {
    return (unsigned)_mm256_movemask_ps(_mm256_cmp_ps(a, b, _CMP_LT_OQ));
}

INLINE Wide wide_max(Wide a, Wide b) {
    return _mm256_max_ps(a, b);
}

INLINE Wide wide_min(Wide a, Wide b) {
    return _mm256_min_ps(a, b);
}

INLINE Wide wide_evens(Wide low, Wide high) {
    return _mm256_castpd_ps(
        _mm256_permute4x64_pd(_mm256_castps_pd(_mm256_shuffle_ps(low, high, 0x88)), 0xD8));
}

INLINE Wide wide_pair_sums(Wide low, Wide high) {
    const Wide sums = _mm256_add_ps(_mm256_shuffle_ps(low, high, 0x88), _mm256_shuffle_ps(low, high, 0xDD));
    return _mm256_castpd_ps(_mm256_permute4x64_pd(_mm256_castps_pd(sums), 0xD8));
}
