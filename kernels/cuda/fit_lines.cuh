// What the fused and the staged fit kernels share: a group of threads takes one line at a time.
#pragma once

#include "kernels/cuda/arguments.h"
#include "kernels/cuda/device.cuh"

INLINE int group_index() {
    return (int)(blockIdx.x * FIT_ROWS + threadIdx.x / LANE_STEP);
}

INLINE int group_count() {
    return (int)(gridDim.x * FIT_ROWS);
}

INLINE float *group_scratch(const FitCommon &common) {
    return common.scratch + (size_t)group_index() * common.scratch_floats;
}

// Without its samples and its extremes.
INLINE Line bare_line(const FitCommon &common, int frame, int y) {
    Line line = {};
    line.stored = image_row(&common.stored, frame, y);
    line.gray = image_row(&common.gray, frame, y);
    line.clip_level =
        clip_level(common.settings.clipping, float_from_bits((uint32_t)common.frame_tops[frame]));
    return line;
}

INLINE void set_extremes(Line &line, Extremes extremes) {
    line.scale = scale_of(extremes);
    line.top = extremes.top;
}
