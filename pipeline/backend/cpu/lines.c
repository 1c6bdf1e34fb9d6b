#include "pipeline/backend/cpu/lines.h"

void cpu_raw_to_gray(const CpuJob *job, const Rows *stored, const Rows *unlit, int y, float *spare,
                     float *gray) {
    job->kernels->raw_to_gray(&job->batch->plan.gray, stored, job->batch->frames.to_unlit ? unlit : NULL, y,
                              spare, gray);
}

size_t cpu_gray_spare_bytes(const Plan *plan) {
    return plan->gray.is_mosaic ? MOSAIC_SPARE_ROWS * (size_t)plan->fit.length * sizeof(float) : 0;
}

// Rows that were just read, turned or converted are in the cache already.
static LaterRow later_row(const Batch *batch, const Rows *gray, int y) {
    const Plan *plan = &batch->plan;
    if (batch->row_reader || batch->staged || plan->transposes || plan->converts ||
        gray->width < plan->fit.length)
        return (LaterRow){0};
    return (LaterRow){row_at(gray, y + plan->along.radius + ROWS_AT_ONCE), sample_bytes(gray->type)};
}

Extremes cpu_finish_blur(const CpuJob *job, const Rows *gray, int y, float *blurred_along, float *denoised) {
    const CpuKernels *kernels = job->kernels;
    const Plan *plan = &job->batch->plan;
    const bool has_gaps =
        plan->fit.search.may_have_gaps && kernels->mend_along(gray, y, plan->along, blurred_along);
    const Extremes extremes = kernels->blur_across(blurred_along, gray->width, plan->across,
                                                   later_row(job->batch, gray, y), denoised);
    if (!has_gaps)
        return extremes;
    kernels->mend_across(blurred_along, gray->width, plan->across, denoised);
    return kernels->find_min_max(denoised, gray->width);
}

Line cpu_bare_line(const FitSettings *settings, const Rows *stored, const Rows *gray, int y) {
    Line line = {.known = whole_line(settings), .stored = row_at(stored, y), .gray = row_at(gray, y)};
    if (settings->is_mosaic) {
        line.stored_above = (mosaic_index(y - 1, stored->height) - y) * (ptrdiff_t)stored->pitch;
        line.stored_below = (mosaic_index(y + 1, stored->height) - y) * (ptrdiff_t)stored->pitch;
    }
    return line;
}
