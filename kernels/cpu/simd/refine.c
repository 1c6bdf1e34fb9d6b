// Compiles the shared code of the passes after GsFit for this instruction set.
#include "kernels/fit/refine.h"

#include "kernels/cpu/kernels.h"
#include "kernels/cpu/prefetch.h"
#include "kernels/cpu/wide.h"

static FrameNoise settle_frame(const FitSettings *settings, const ComparedRows *compared, Record *records) {
    PooledRows pooled;
    RowTerms terms;
    const int count = pooled_rows(settings).count;
    for (int i = 0; i < count; i++)
        pool_row(settings, records, i, &pooled);
    const FrameNoise law = frame_noise_of(settings, compared, &pooled, &terms);
    for (int y = 0; y < settings->lines; y++)
        for (int peak = 0; peak < settings->peaks; peak++)
            settle_error(settings, &law, y, records++);
    return law;
}

// A large frame has left the cache since its fit, and the line is likely to go on where it is.
static void prefetch_later_row(const Refining *refining, const Record *record) {
    enum { ROWS_AHEAD = 4 };
    const FitSettings *settings = refining->settings;
    const Refinement *refinement = &settings->refinement;
    const float reach = refinement->wants_flux
                            ? flux_reach(record->sigma)
                            : window_sigmas(refinement, refinement->is_voigt) * record->sigma;
    const Range range = range_around(settings, center_in_region(settings, record), reach);
    const size_t bytes = sample_bytes(refining->fitted.type);
    const char *row = near_row(settings, refining->fitted, refining->along.radius + ROWS_AHEAD);
    prefetch_bytes(row + (size_t)range.first * bytes, (size_t)range_count(range) * bytes + CACHE_LINE_BYTES);
}

static void refine_any_line(const Refining *refining, Record *records, FitExtras *extras) {
    if (pending_of(records).is_pending)
        prefetch_later_row(refining, records);
    refine_line(*refining, records, extras);
}

void SIMD_NAME(add_refine)(CpuKernels *kernels) {
    kernels->compare_row = compare_row;
    kernels->settle_frame = settle_frame;
    kernels->note_known_peaks = note_known_peaks;
    kernels->refine_line = refine_any_line;
}
