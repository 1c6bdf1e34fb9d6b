#include "pipeline/backend.h"

Batch batch_part(const Batch *batch, size_t first, size_t count) {
    Batch part = *batch;
    const size_t left = batch->frames.count - first;
    part.frames.count = count < left ? count : left;
    part.frames.pixels = (const char *)batch->frames.pixels + first * batch->frames.frame_pitch;
    part.frames.first_frame += (uint32_t)first;
    part.records += first * (size_t)batch->plan.fit.lines * (size_t)batch->plan.fit.peaks;
    for (int image = 0; image < IMAGE_COUNT; image++)
        if (part.images[image])
            part.images[image] += first * frame_pixels(&batch->frames.format);
    return part;
}

uint64_t batch_traffic(const Batch *batch, Stage stage) {
    const uint64_t stored = batch_bytes(batch), image = batch_pixels(batch) * sizeof(float);
    switch (stage) {
    case STAGE_UPLOAD:
    case STAGE_SCAN:
        return stored;
    case STAGE_TRANSPOSE:
        return 2 * stored;
    case STAGE_RAW_TO_GRAY:
        return stored + image;
    case STAGE_GS_DENOISE:
        return 4 * image;
    case STAGE_FIND_MIN_MAX_ROW:
        return image;
    case STAGE_NORMALIZATION:
        return 2 * image;
    default:
        return batch_record_bytes(batch);
    }
}
