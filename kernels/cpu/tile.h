// Transposes 8 x 8 samples of 8 or 16 bits.
#pragma once

#include "kernels/exact.h"

enum { TILE = 8 };

#if defined(FOR_AVX2) || defined(FOR_AVX512)
#include <immintrin.h>
#define HAVE_TILES

typedef __m128i Words;

INLINE Words words_load(const char *from, size_t sample_bytes) {
    return sample_bytes == 2 ? _mm_loadu_si128((const __m128i *)from)
                             : _mm_cvtepu8_epi16(_mm_loadl_epi64((const __m128i *)from));
}

INLINE void words_store(char *to, Words words, size_t sample_bytes) {
    if (sample_bytes == 2)
        _mm_storeu_si128((__m128i *)to, words);
    else
        _mm_storel_epi64((__m128i *)to, _mm_packus_epi16(words, words));
}

INLINE void words_interleave(Words a, Words b, Words *low, Words *high) {
    *low = _mm_unpacklo_epi16(a, b);
    *high = _mm_unpackhi_epi16(a, b);
}

#elif defined(FOR_NEON)
#include <arm_neon.h>
#define HAVE_TILES

typedef uint16x8_t Words;

INLINE Words words_load(const char *from, size_t sample_bytes) {
    return sample_bytes == 2 ? vld1q_u16((const uint16_t *)from) : vmovl_u8(vld1_u8((const uint8_t *)from));
}

INLINE void words_store(char *to, Words words, size_t sample_bytes) {
    if (sample_bytes == 2)
        vst1q_u16((uint16_t *)to, words);
    else
        vst1_u8((uint8_t *)to, vmovn_u16(words));
}

INLINE void words_interleave(Words a, Words b, Words *low, Words *high) {
    *low = vzip1q_u16(a, b);
    *high = vzip2q_u16(a, b);
}
#endif

#ifdef HAVE_TILES
// Three perfect shuffles of eight rows are their transpose.
INLINE void transpose_tile(const char *from, size_t from_pitch, size_t sample_bytes, char *to,
                           size_t to_pitch) {
    Words rows[4][TILE];
    UNROLL
    for (size_t i = 0; i < TILE; i++)
        rows[0][i] = words_load(from + i * from_pitch, sample_bytes);
    UNROLL
    for (size_t pass = 1; pass < 4; pass++) {
        UNROLL
        for (size_t i = 0; i < TILE / 2; i++)
            words_interleave(rows[pass - 1][i], rows[pass - 1][i + TILE / 2], &rows[pass][2 * i],
                             &rows[pass][2 * i + 1]);
    }
    UNROLL
    for (size_t i = 0; i < TILE; i++)
        words_store(to + i * to_pitch, rows[3][i], sample_bytes);
}
#endif
