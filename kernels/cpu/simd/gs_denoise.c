// GsDenoise, and the findMinMaxRow and normalization that follow it.
#include "kernels/cpu/kernels.h"
#include "kernels/cpu/wide_rows.h"

// The radii of blurs 1 and 2 have unrolled versions.
enum { SMALL_RADIUS = 4, LARGE_RADIUS = 8 };

INLINE Wide wide_blur_step(Wide sum, Wide tap, Wide before, Wide after) {
    return wide_fused(tap, wide_add(before, after), sum);
}

// Several rows at once convert each input row once for all of them.
INLINE void along_unrolled(const Rows *gray, SampleType type, int y, const float *taps, int radius,
                           float *sharp, size_t pitch) {
    const void *rows[2 * LARGE_RADIUS + ROWS_AT_ONCE];
    Wide weights[LARGE_RADIUS + 1];
    for (int i = 0; i < 2 * radius + ROWS_AT_ONCE; i++)
        rows[i] = row_at(gray, y - radius + i);
    for (int k = 0; k <= radius; k++)
        weights[k] = wide_set(taps[k]);
    const int length = gray->width;
    FOR_EACH_VECTOR(x, length) {
        Wide values[2 * LARGE_RADIUS + ROWS_AT_ONCE];
        UNROLL
        for (int i = 0; i < 2 * radius + ROWS_AT_ONCE; i++)
            values[i] = wide_gray(rows[i], type, x);
        UNROLL
        for (int i = 0; i < ROWS_AT_ONCE; i++) {
            Wide sum = wide_mul(weights[0], values[i + radius]);
            UNROLL
            for (int k = 1; k <= radius; k++)
                sum = wide_blur_step(sum, weights[k], values[i + radius - k], values[i + radius + k]);
            wide_store(sharp + (size_t)i * pitch + x, sum);
        }
    }
}

// One pass over the row for each tap.
INLINE void along_any(const Rows *gray, SampleType type, int y, Blur blur, float *sharp) {
    const int length = gray->width, last = length - WIDE;
    const void *centre = row_at(gray, y);
    Wide tap = wide_set(blur.taps[0]);
    // The last vector overlaps another, so it is summed apart.
    Wide last_sum = wide_mul(tap, wide_gray(centre, type, last));
    for (int x = 0; x < last; x += WIDE)
        wide_store(sharp + x, wide_mul(tap, wide_gray(centre, type, x)));
    for (int k = 1; k <= blur.radius; k++) {
        const void *before = row_at(gray, y - k), *after = row_at(gray, y + k);
        tap = wide_set(blur.taps[k]);
        last_sum = wide_blur_step(last_sum, tap, wide_gray(before, type, last), wide_gray(after, type, last));
        for (int x = 0; x < last; x += WIDE)
            wide_store(sharp + x, wide_blur_step(wide_load(sharp + x), tap, wide_gray(before, type, x),
                                                 wide_gray(after, type, x)));
    }
    wide_store(sharp + last, last_sum);
}

INLINE void along(const Rows *gray, SampleType type, int y, int count, Blur blur, float *sharp,
                  size_t pitch) {
    if (count == ROWS_AT_ONCE && blur.radius == SMALL_RADIUS)
        along_unrolled(gray, type, y, blur.taps, SMALL_RADIUS, sharp, pitch);
    else if (count == ROWS_AT_ONCE && blur.radius == LARGE_RADIUS)
        along_unrolled(gray, type, y, blur.taps, LARGE_RADIUS, sharp, pitch);
    else
        for (int i = 0; i < count; i++)
            along_any(gray, type, y + i, blur, sharp + (size_t)i * pitch);
}

static void blur_along(const Rows *gray, int y, int count, Blur blur, float *sharp, size_t pitch) {
    if (gray->type == SAMPLE_U8)
        along(gray, SAMPLE_U8, y, count, blur, sharp, pitch);
    else if (gray->type == SAMPLE_U16)
        along(gray, SAMPLE_U16, y, count, blur, sharp, pitch);
    else
        along(gray, SAMPLE_F32, y, count, blur, sharp, pitch);
}

typedef struct {
    Wide low, high;
} Bounds;

INLINE Bounds no_bounds(void) {
    const Bounds bounds = {wide_set(INFINITY), wide_set(-INFINITY)};
    return bounds;
}

INLINE Bounds widened(Bounds bounds, Wide values) {
    const Bounds wider = {wide_lesser(values, bounds.low), wide_greater(values, bounds.high)};
    return wider;
}

INLINE Extremes extremes_of(Bounds bounds, const float *row, int length) {
    Extremes extremes = {wide_extreme(bounds.low, -1), wide_extreme(bounds.high, 1), 0};
    FOR_EACH_VECTOR(x, length) {
        const unsigned equal = wide_equal_bits(wide_load(row + x), wide_set(extremes.high));
        if (equal) {
            extremes.top = x + lowest_bit(equal);
            break;
        }
    }
    return extremes;
}

INLINE Bounds across_unrolled(const float *sharp, int length, const float *taps, int radius,
                              float *denoised) {
    Wide weights[LARGE_RADIUS + 1];
    for (int k = 0; k <= radius; k++)
        weights[k] = wide_set(taps[k]);
    Bounds bounds = no_bounds();
    FOR_EACH_VECTOR(x, length) {
        // NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): the radius is never negative
        Wide sum = wide_mul(weights[0], wide_load(sharp + x));
        UNROLL
        for (int k = 1; k <= radius; k++)
            sum = wide_blur_step(sum, weights[k], wide_load_beside(sharp + x, -k),
                                 wide_load_beside(sharp + x, k));
        wide_store(denoised + x, sum);
        bounds = widened(bounds, sum);
    }
    return bounds;
}

// Four sums at a time hide the latency of a long chain of additions.
INLINE Bounds across_any(const float *sharp, int length, Blur blur, float *denoised) {
    enum { CHAINS = 4 };
    Bounds bounds = no_bounds();
    for (int first = 0; first < length; first += CHAINS * WIDE) {
        const float *centres[CHAINS];
        Wide sums[CHAINS];
        UNROLL
        for (int i = 0; i < CHAINS; i++) {
            centres[i] = sharp + lesser_int(first + i * WIDE, length - WIDE);
            sums[i] = wide_mul(wide_set(blur.taps[0]), wide_load(centres[i]));
        }
        for (int k = 1; k <= blur.radius; k++) {
            const Wide tap = wide_set(blur.taps[k]);
            UNROLL
            for (int i = 0; i < CHAINS; i++)
                sums[i] = wide_blur_step(sums[i], tap, wide_load(centres[i] - k), wide_load(centres[i] + k));
        }
        UNROLL
        for (int i = 0; i < CHAINS; i++) {
            wide_store(denoised + (centres[i] - sharp), sums[i]);
            bounds = widened(bounds, sums[i]);
        }
    }
    return bounds;
}

INLINE Bounds across(float *sharp, int length, Blur blur, float *denoised) {
    for (int k = 1; k <= blur.radius; k++) {
        sharp[-k] = sharp[mirrored(-k, length)];
        sharp[length - 1 + k] = sharp[mirrored(length - 1 + k, length)];
    }
    if (blur.radius == SMALL_RADIUS)
        return across_unrolled(sharp, length, blur.taps, SMALL_RADIUS, denoised);
    if (blur.radius == LARGE_RADIUS)
        return across_unrolled(sharp, length, blur.taps, LARGE_RADIUS, denoised);
    return across_any(sharp, length, blur, denoised);
}

static void blur_across(float *sharp, int length, Blur blur, float *denoised) {
    across(sharp, length, blur, denoised);
}

static Extremes blur_across_to_extremes(float *sharp, int length, Blur blur, float *denoised) {
    return extremes_of(across(sharp, length, blur, denoised), denoised, length);
}

static Extremes find_min_max(const float *denoised, int length) {
    Bounds bounds = no_bounds();
    FOR_EACH_VECTOR(x, length) {
        bounds = widened(bounds, wide_load(denoised + x));
    }
    return extremes_of(bounds, denoised, length);
}

// As normalized_value.
static void normalize(const float *denoised, int count, Scale scale, float *normalized) {
    const Wide inverse = wide_set(scale.inverse);
    FOR_EACH_VECTOR(x, count) {
        const Wide above = wide_sub(wide_load(denoised + x), wide_set(scale.low)),
                   estimate = wide_mul(above, inverse);
        wide_store(normalized + x,
                   wide_fused(wide_fused(estimate, wide_set(-scale.span), above), inverse, estimate));
    }
}

void SIMD_NAME(add_gs_denoise)(CpuKernels *kernels) {
    kernels->blur_along = blur_along;
    kernels->blur_across = blur_across;
    kernels->blur_across_to_extremes = blur_across_to_extremes;
    kernels->find_min_max = find_min_max;
    kernels->normalize = normalize;
}
