// Compiles the shared code of the passes after GsFit for this instruction set.
#include "kernels/fit/refine.h"

#include "kernels/cpu/kernels.h"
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

static void refine_any_line(const Refining *refining, Record *records, FitExtras *extras) {
    refine_line(*refining, records, extras);
}

void SIMD_NAME(add_refine)(CpuKernels *kernels) {
    kernels->compare_row = compare_row;
    kernels->settle_frame = settle_frame;
    kernels->note_known_peaks = note_known_peaks;
    kernels->refine_line = refine_any_line;
}
