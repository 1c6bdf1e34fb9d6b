// normalization, GsFit and EvaluateError after the scan, which left only each row's extremes.
//
// Eight threads blur the few samples around a row's maximum again, into shared memory, and fit them there.
// A row whose peak needs more samples is left for a second kernel, which has room for whole rows.
#include "kernels/cuda/fit_lines.cuh"
#include "kernels/cuda/ordered_key.cuh"
#include "kernels/evaluate_error.h"

// The status of a record that the second kernel has to write.
constexpr uint32_t LEFT_FOR_LATER = ROW_STATUS_COUNT;

INLINE int group_least(int value) {
    UNROLL
    for (int bits = LANES / 2; bits > 0; bits /= 2)
        value = lesser_int(value, warp_shuffle_xor(group_members(), value, bits));
    return value;
}

// `top` is only the start of the eight pixels that hold the maximum.
INLINE Extremes combine_strips(const FusedFitArguments &args, int frame, int y) {
    int low = INT32_MAX, high = INT32_MIN, top = 0;
    for (int strip = lane_first(); strip < args.strips; strip += LANES) {
        const size_t index = ((size_t)frame * args.strips + strip) * args.common.settings.lines + y;
        const int4 part = load_constant((const int4 *)(args.extremes + index));
        low = lesser_int(low, part.x);
        if (part.y > high) {
            high = part.y;
            top = strip * STRIP_WIDTH + (lowest_bit((uint32_t)part.z) - 1) * SCAN_LANE_PIXELS;
        }
    }
    const int highest = ~group_least(~high);
    return {key_value(group_least(low)), key_value(highest), group_least(high == highest ? top : INT32_MAX)};
}

template <typename Sample> INLINE float gray_at(const char *row, int x) {
    const float value = (float)load_constant((const Sample *)row + x);
    return sizeof(Sample) == sizeof(float) ? tamed(value) : value;
}

// The sharp row for CHUNKS * LANES positions from `first`. Away from the borders no address needs mirroring.
template <typename Sample, int RADIUS, int CHUNKS, bool INSIDE>
INLINE void blur_along(const FusedFitArguments &args, int frame, int y, int first, float *sharp) {
    const Image &gray = args.common.gray;
    const char *rows[2 * RADIUS + 1];
    UNROLL
    for (int i = 0; i <= 2 * RADIUS; i++)
        rows[i] = (const char *)image_row(&gray, frame,
                                          INSIDE ? y - RADIUS + i : mirrored(y - RADIUS + i, gray.height));
    const auto chunk = [&](int index) {
        const int x = first + lane_first() + index * LANES, column = INSIDE ? x : mirrored(x, gray.width);
        float sum = args.taps.along[0] * gray_at<Sample>(rows[RADIUS], column);
        UNROLL
        for (int k = 1; k <= RADIUS; k++)
            sum = blur_step(sum, args.taps.along[k], gray_at<Sample>(rows[RADIUS - k], column),
                            gray_at<Sample>(rows[RADIUS + k], column));
        return sum;
    };
    if (INSIDE) {
        float sums[CHUNKS];
        UNROLL
        for (int index = 0; index < CHUNKS; index++)
            sums[index] = chunk(index);
        UNROLL
        for (int index = 0; index < CHUNKS; index++)
            lanes_store(sharp + index * LANES, sums[index]);
    } else {
        DO_NOT_UNROLL
        for (int index = 0; index < CHUNKS; index++)
            lanes_store(sharp + index * LANES, chunk(index));
    }
}

template <int RADIUS> constexpr int SHARP_CHUNKS = (FIRST_KNOWN + 2 * RADIUS) / LANES;

template <typename Sample, int RADIUS>
INLINE void fill_sharp(const FusedFitArguments &args, int frame, int y, Range known, float *padded) {
    constexpr int CHUNKS = SHARP_CHUNKS<RADIUS>;
    const Image &gray = args.common.gray;
    DO_NOT_UNROLL
    for (int first = known.first - RADIUS; first < known.end + RADIUS; first += CHUNKS * LANES) {
        float *to = padded + (first - (known.first - RADIUS));
        if (y >= RADIUS && y + RADIUS < gray.height && first >= 0 && first + CHUNKS * LANES <= gray.width)
            blur_along<Sample, RADIUS, CHUNKS, true>(args, frame, y, first, to);
        else
            blur_along<Sample, RADIUS, CHUNKS, false>(args, frame, y, first, to);
    }
}

// Fills the line's known samples, and finds the maximum among its eight pixels.
template <int RADIUS>
INLINE void fill_line(const FusedFitArguments &args, int frame, int y, Extremes extremes, float *padded,
                      float *normalized, Line &line) {
    lanes_sync();
    if (args.common.gray.type == SAMPLE_U16)
        fill_sharp<uint16_t, RADIUS>(args, frame, y, line.known, padded);
    else if (args.common.gray.type == SAMPLE_U8)
        fill_sharp<uint8_t, RADIUS>(args, frame, y, line.known, padded);
    else if (RADIUS == SMALL_SCAN_RADIUS)
        fill_sharp<float, RADIUS>(args, frame, y, line.known, padded);
    lanes_sync();

    const float divisor = normalizing_divisor(extremes);
    int top = INT32_MAX;
    for (int i = lane_first(); i < range_count(line.known); i += LANES) {
        const float *sharp = padded + RADIUS + i;
        float denoised = args.taps.across[0] * sharp[0];
        UNROLL
        for (int k = 1; k <= RADIUS; k++)
            denoised = blur_step(denoised, args.taps.across[k], sharp[-k], sharp[k]);
        normalized[i] = (denoised - extremes.low) / divisor;
        if (denoised == extremes.high)
            top = lesser_int(top, i);
    }
    line.top = line.known.first + lesser_int(group_least(top), range_count(line.known) - 1);
    line.sharp = padded + RADIUS;
    line.normalized = normalized;
    lanes_sync();
}

// Measures line `index` from `count` samples, in memory of three parts of `part` floats.
template <int RADIUS>
INLINE bool measure_with(const FusedFitArguments &args, int index, int count, float *memory, size_t part) {
    const FitCommon &common = args.common;
    const int frame = index / common.settings.lines, y = index % common.settings.lines;
    const Extremes extremes = combine_strips(args, frame, y);
    Line line = bare_line(common, frame, y);
    set_extremes(line, extremes);
    line.known = known_around(&common.settings, extremes.top, count);
    line.work = memory + 2 * part;
    fill_line<RADIUS>(args, frame, y, extremes, memory, memory + part, line);
    return measure_highest_peak(&common.settings, &line, common.first_frame + frame, y,
                                common.records + index);
}

template <int RADIUS> INLINE void fit_narrow(const FusedFitArguments &args) {
    // Three times this is 8 or 24 modulo 32, which gives the four lines of a warp their own banks.
    constexpr int PART = SHARP_CHUNKS<LARGE_SCAN_RADIUS> * LANES;
    __shared__ float memory[FIT_ROWS][3 * PART];
    const int index = group_index();
    if (index >= args.common.lines)
        return;
    if (!measure_with<RADIUS>(args, index, FIRST_KNOWN, memory[threadIdx.x / LANES], PART) &&
        lane_first() == 0) {
        args.common.records[index].status = LEFT_FOR_LATER;
        atomic_max(args.any_wide, 1);
    }
}

template <int RADIUS> INLINE void fit_wide(const FusedFitArguments &args) {
    if (!*args.any_wide)
        return;
    for (int index = group_index(); index < args.common.lines; index += group_count()) {
        if (!lanes_any(args.common.records[index].status == LEFT_FOR_LATER))
            continue;
        int count = FIRST_KNOWN;
        do
            count = next_known_count(count);
        while (!measure_with<RADIUS>(args, index, count, group_scratch(args.common),
                                     args.common.scratch_floats / 3));
    }
}

#ifndef FIT_BLOCKS
#define FIT_BLOCKS 6
#endif

KERNEL(fit, FusedFitArguments, FIT_THREADS, FIT_BLOCKS) {
    fit_narrow<SMALL_SCAN_RADIUS>(args);
}

KERNEL(fit_large, FusedFitArguments, FIT_THREADS, 4) {
    fit_narrow<LARGE_SCAN_RADIUS>(args);
}

KERNEL(fit_wide, FusedFitArguments, FIT_THREADS, 3) {
    fit_wide<SMALL_SCAN_RADIUS>(args);
}

KERNEL(fit_wide_large, FusedFitArguments, FIT_THREADS, 3) {
    fit_wide<LARGE_SCAN_RADIUS>(args);
}
