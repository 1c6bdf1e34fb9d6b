// GsDenoise for a part of one row, by any number of threads.
#pragma once

#include "kernels/cuda/arguments.h"
#include "kernels/cuda/samples.cuh"

struct Quad {
    float at[QUAD];
};

INLINE Quad quad_of(float4 four) {
    return {{four.x, four.y, four.z, four.w}};
}

INLINE void store_quad(float *to, const Quad &quad) {
    *(float4 *)to = make_float4(quad.at[0], quad.at[1], quad.at[2], quad.at[3]);
}

// Reads one sample, or four from an aligned address, and leaves them unconverted.
template <typename Sample, int COUNT> INLINE Quad load_quad(const char *from) {
    Quad quad = {};
    if (COUNT == 1) {
        quad.at[0] = unconverted(load_constant((const Sample *)from));
    } else if (sizeof(Sample) == 1) {
        const uint32_t four = load_constant((const uint32_t *)from);
        UNROLL
        for (int i = 0; i < QUAD; i++)
            quad.at[i] = float_from_bits(permute_bytes(four, 0, 0x4440 + i));
    } else if (sizeof(Sample) == 2) {
        const uint2 pairs = load_constant((const uint2 *)from);
        quad = {{unconverted((uint16_t)pairs.x), unconverted((uint16_t)(pairs.x >> 16)),
                 unconverted((uint16_t)pairs.y), unconverted((uint16_t)(pairs.y >> 16))}};
    } else {
        quad = quad_of(load_constant((const float4 *)from));
    }
    UNROLL
    for (int i = 0; i < COUNT && sizeof(Sample) == sizeof(float); i++)
        quad.at[i] = finite_or_nan(quad.at[i]);
    return quad;
}

// `address(k)` is that of the samples k rows away. `top` grows to the greatest of the row's own, unconverted.
template <typename Sample, int COUNT, bool IS_UNROLLED, typename Address>
INLINE Quad blur_samples_along(Blur along, Address address, float &top) {
    constexpr bool is_float = sizeof(Sample) == sizeof(float);
    const auto tap_at = [&](int k) {
        return load_constant(along.taps + k) * (is_float ? 1 : WHOLE_ALONG_SCALE);
    };
    const Quad centre = load_quad<Sample, COUNT>(address(0));
    Quad sum = {};
    const auto add_pair = [&](int k, const Quad &before, const Quad &after) {
        const float tap = tap_at(k);
        UNROLL
        for (int i = 0; i < COUNT; i++)
            sum.at[i] = is_float
                            ? blur_step_over_gaps(sum.at[i], tap, before.at[i], after.at[i], centre.at[i])
                            : blur_step(sum.at[i], tap, before.at[i], after.at[i]);
    };
    UNROLL
    for (int i = 0; i < COUNT; i++) {
        sum.at[i] = tap_at(0) * centre.at[i];
        top = fmaxf(top, centre.at[i]);
    }
    int k = 1;
    DO_NOT_UNROLL
    for (; IS_UNROLLED && k + QUAD - 1 <= along.radius; k += QUAD) {
        UNROLL
        for (int i = k; i < k + QUAD; i++)
            add_pair(i, load_quad<Sample, COUNT>(address(-i)), load_quad<Sample, COUNT>(address(i)));
    }
    DO_NOT_UNROLL
    for (; k <= along.radius; k++)
        add_pair(k, load_quad<Sample, COUNT>(address(-k)), load_quad<Sample, COUNT>(address(k)));
    UNROLL
    for (int i = 0; i < COUNT && !is_float; i++)
        sum.at[i] *= WHOLE_ACROSS_SCALE;
    return sum;
}

// Aligned samples away from the frame's borders go four at a time, and the rest singly.
template <typename Sample>
INLINE float blur_range_along(const BlurSource &source, int frame, int y, Range range, int thread,
                              int threads, float *to) {
    const Image &gray = source.gray;
    const char *row = (const char *)image_row(&gray, frame, y);
    const ptrdiff_t pitch = (ptrdiff_t)gray.row_pitch;
    const bool is_inside = y >= source.along.radius && y + source.along.radius < gray.height;
    const int first_quad = greater_int(range.first, 0),
              end_of_quads = lesser_int(whole_quads(range.end), gray.width / QUAD * QUAD);
    const int in_quads = source.is_aligned && is_inside ? greater_int(end_of_quads - first_quad, 0) : 0;
    float top = 0;
    DO_NOT_UNROLL
    for (int x = first_quad + QUAD * thread; x < first_quad + in_quads; x += QUAD * threads) {
        const char *own = row + x * sizeof(Sample);
        store_quad(to + (x - range.first), blur_samples_along<Sample, QUAD, true>(
                                               source.along, [&](int k) { return own + k * pitch; }, top));
    }
    DO_NOT_UNROLL
    for (int i = range.first + thread; i + in_quads < range.end || i < first_quad; i += threads) {
        const int x = i < first_quad ? i : i + in_quads;
        const char *own = row + mirrored(x, gray.width) * sizeof(Sample);
        const auto plain = [&](int k) { return own + k * pitch; };
        const auto at_border = [&](int k) { return own + (mirrored(y + k, gray.height) - y) * pitch; };
        to[x - range.first] = (is_inside ? blur_samples_along<Sample, 1, true>(source.along, plain, top)
                                         : blur_samples_along<Sample, 1, false>(source.along, at_border, top))
                                  .at[0];
    }
    return sizeof(Sample) == sizeof(float) ? top : (float)float_bits(top);
}

// `range` begins at a multiple of QUAD. Its first sample goes to to[whole_quads(source.across.radius)].
// Returns the greatest gray sample that this thread has met.
INLINE float blur_row_along(const BlurSource &source, int frame, int y, Range range, int thread, int threads,
                            float *to) {
    const int margin = whole_quads(source.across.radius);
    const Range wide = {range.first - margin, range.end + margin};
    return source.gray.type == SAMPLE_U8
               ? blur_range_along<uint8_t>(source, frame, y, wide, thread, threads, to)
           : source.gray.type == SAMPLE_U16
               ? blur_range_along<uint16_t>(source, frame, y, wide, thread, threads, to)
               : blur_range_along<float>(source, frame, y, wide, thread, threads, to);
}

INLINE void blur_row_across(const BlurSource &source, const float *blurred_along, int count, int thread,
                            int threads, float *denoised) {
    const Blur blur = source.across;
    if (blur.radius != QUAD || source.may_have_gaps) {
        DO_NOT_UNROLL
        for (int x = thread; x < count; x += threads) {
            const float *at = blurred_along + x;
            float sum = load_constant(blur.taps) * *at;
            DO_NOT_UNROLL
            for (int k = 1; k <= blur.radius; k++)
                sum = blur_step_over_gaps(sum, load_constant(blur.taps + k), at[-k], at[k], *at);
            denoised[x] = sum;
        }
        return;
    }
    float taps[QUAD + 1];
    UNROLL
    for (int k = 0; k <= QUAD; k++)
        taps[k] = load_constant(blur.taps + k);
    DO_NOT_UNROLL
    for (int x = QUAD * thread; x < count; x += QUAD * threads) {
        const float4 *fours = (const float4 *)(blurred_along + x);
        const Quad quads[3] = {quad_of(fours[-1]), quad_of(fours[0]), quad_of(fours[1])};
        const auto at = [&](int i) { return quads[(QUAD + i) / QUAD].at[(QUAD + i) % QUAD]; };
        Quad sum;
        UNROLL
        for (int i = 0; i < QUAD; i++) {
            sum.at[i] = taps[0] * at(i);
            UNROLL
            for (int k = 1; k <= QUAD; k++)
                sum.at[i] = blur_step(sum.at[i], taps[k], at(i - k), at(i + k));
        }
        store_quad(denoised + x, sum);
    }
}
