// What the fused and the staged fit kernels share: a group of threads takes one line at a time.
#pragma once

#include "kernels/cuda/arguments.h"
#include "kernels/cuda/device.cuh"

INLINE int group_index() {
    return (int)((blockIdx.x * FIT_THREADS + threadIdx.x) / LANE_STEP);
}

// A block takes neighbouring lines together. They take much the same way through the fit, so its threads
// share the instructions that they fetch. With a zeroed counter in `taken`, each block takes the next lines
// when it is free; that pays where lines differ much in cost.
template <typename Work>
INLINE void for_each_of(const FitCommon &common, int count, int32_t *taken, Work work) {
    // There are two, so that one is written while the other may still be read.
    __shared__ int next[2];
    const int own = (int)(threadIdx.x / LANE_STEP);
    int first = group_index() - own;
    const int groups = lesser_int(common.groups - first, FIT_THREADS / LANE_STEP);
    for (int turn = 0; first < count; turn = 1 - turn) {
        if (own < groups && first + own < count)
            work(first + own);
        if (threadIdx.x == 0)
            next[turn] = common.groups + (taken ? atomic_add(taken, groups) : first);
        __syncthreads();
        first = next[turn];
    }
}

INLINE float *group_scratch(const FitCommon &common) {
    return common.scratch + (size_t)group_index() * common.scratch_floats;
}

// The caller must still set the line's samples and extremes.
INLINE Line bare_line(const FitCommon &common, int frame, int y) {
    Line line = {};
    line.known = whole_line(&common.settings);
    line.stored = image_row(&common.stored, frame, y);
    line.gray = image_row(&common.gray, frame, y);
    if (common.settings.is_mosaic) {
        line.stored_above =
            (mosaic_index(y - 1, common.stored.height) - y) * (ptrdiff_t)common.stored.row_pitch;
        line.stored_below =
            (mosaic_index(y + 1, common.stored.height) - y) * (ptrdiff_t)common.stored.row_pitch;
    }
    line.clip_level =
        clip_level(common.settings.clipping, float_from_bits((uint32_t)common.frame_tops[frame]));
    return line;
}

INLINE NearRows rows_near(const Image &image, int frame, int y) {
    return {image_row(&image, frame, y), (ptrdiff_t)image.row_pitch, y, image.type};
}

INLINE void note_peaks(const FitCommon &common, int index, const Line *line, const Peak *peaks) {
    if (common.known)
        note_known_peaks(&common.settings, line, peaks,
                         common.known + (size_t)index * common.settings.capacity);
}
