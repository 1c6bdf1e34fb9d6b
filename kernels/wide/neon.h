// Included by wide.h; scalar.h says what each operation does.
#pragma once

#include "kernels/exact.h"

#include <arm_neon.h>

typedef float32x4_t Wide;
enum { WIDE = 4 };

INLINE Wide wide_set(float value) {
    return vdupq_n_f32(value);
}

INLINE Wide wide_load(const float *from) {
    return vld1q_f32(from);
}

INLINE Wide wide_load_u8(const uint8_t *from) {
    uint32_t bytes;
    memcpy(&bytes, from, sizeof bytes);
    return vcvtq_f32_u32(vmovl_u16(vget_low_u16(vmovl_u8(vcreate_u8(bytes)))));
}

INLINE Wide wide_load_colour(const uint8_t *from, int colour) {
    // The halves overlap by four bytes. An index beyond them gives a byte of 0.
    const int32_t indices[WIDE] = {colour - 256, colour + 3 - 256, colour + 10 - 256, colour + 13 - 256};
    const uint8x16_t bytes = vcombine_u8(vld1_u8(from), vld1_u8(from + 4));
    return vcvtq_f32_u32(vreinterpretq_u32_u8(vqtbl1q_u8(bytes, vreinterpretq_u8_s32(vld1q_s32(indices)))));
}

INLINE Wide wide_load_u16(const uint16_t *from) {
    return vcvtq_f32_u32(vmovl_u16(vld1_u16(from)));
}

INLINE void wide_store(float *to, Wide value) {
    vst1q_f32(to, value);
}

INLINE Wide wide_add(Wide a, Wide b) {
    return vaddq_f32(a, b);
}

INLINE Wide wide_sub(Wide a, Wide b) {
    return vsubq_f32(a, b);
}

INLINE Wide wide_mul(Wide a, Wide b) {
    return vmulq_f32(a, b);
}

INLINE Wide wide_div(Wide a, Wide b) {
    return vdivq_f32(a, b);
}

INLINE Wide wide_fused(Wide a, Wide b, Wide c) {
    return vfmaq_f32(c, a, b);
}

INLINE Wide wide_lesser(Wide a, Wide b) {
    return vbslq_f32(vcltq_f32(a, b), a, b);
}

INLINE Wide wide_greater(Wide a, Wide b) {
    return vbslq_f32(vcgtq_f32(a, b), a, b);
}

INLINE Wide wide_add_to_exponent(Wide value, Wide shifted) {
    const uint32x4_t exponent = vshlq_n_u32(vreinterpretq_u32_f32(shifted), 23);
    return vreinterpretq_f32_u32(vaddq_u32(vreinterpretq_u32_f32(value), exponent));
}

INLINE unsigned wide_equal_bits(Wide a, Wide b) {
    const uint32_t weights[WIDE] = {1, 2, 4, 8};
    return vaddvq_u32(vandq_u32(vceqq_f32(a, b), vld1q_u32(weights)));
}

INLINE float wide_greatest(Wide values) {
    return vmaxvq_f32(values);
}

INLINE Wide wide_sqrt(Wide a) {
    return vsqrtq_f32(a);
}

INLINE Wide wide_abs(Wide a) {
    return vabsq_f32(a);
}

INLINE Wide wide_if_less(Wide a, Wide b, Wide then, Wide otherwise) {
    return vbslq_f32(vcltq_f32(a, b), then, otherwise);
}

INLINE unsigned wide_less_bits(Wide a, Wide b) {
    const uint32_t weights[WIDE] = {1, 2, 4, 8};
    return vaddvq_u32(vandq_u32(vcltq_f32(a, b), vld1q_u32(weights)));
}

INLINE Wide wide_max(Wide a, Wide b) {
    return vmaxnmq_f32(a, b);
}

INLINE Wide wide_min(Wide a, Wide b) {
    return vminnmq_f32(a, b);
}

INLINE Wide wide_evens(Wide low, Wide high) {
    return vuzp1q_f32(low, high);
}

INLINE Wide wide_pair_sums(Wide low, Wide high) {
    return vpaddq_f32(low, high);
}
