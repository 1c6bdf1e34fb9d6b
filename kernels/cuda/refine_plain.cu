// The refinement of lone peaks whose samples fit into shared memory. The other lines are listed
// for refine.cu, which has room for anything and takes three times as long.
#include "kernels/cuda/blur_row.cuh"
#include "kernels/cuda/fit_lines.cuh"
#include "kernels/fit/refine.h"

// A line's memory has two such parts, for the work and for the samples blurred along. The flux comes last,
// and takes both.
constexpr int PART = 128;

// Blurs the widest window that the peak may ask for, and hands it over as the staged path does its image. A
// clipped peak takes its own row instead. False if the window is too long.
INLINE bool prepare_window(const BlurSource &source, int frame, int y, Refining *refining) {
    const FitSettings *settings = refining->settings;
    const Refinement *refinement = &settings->refinement;
    const KnownPeak own = *refining->known;
    if (!refinement->wants_skew && !(own.is_clipped ? refinement->has_slope : changes_fit(refinement)))
        return true;
    Range window =
        window_of(settings, own.shape, window_sigmas(refinement, refinement->is_voigt && !own.is_clipped));
    window.first = window.first / QUAD * QUAD;
    if (range_count(window) > PART - LANES)
        return false;
    float *blurred = refining->line.work + PART;
    if (!own.is_clipped)
        blur_row_along(source, frame, y, window, lane_first(), LANE_STEP, blurred);
    refining->fitted.row = blurred - window.first;
    return true;
}

INLINE bool refine_plain_line(const RefineArguments &args, int index, float *memory) {
    // As a constant, this leaves out all the code for neighbours.
    FitSettings settings = args.common.settings;
    settings.capacity = 1;
    const int frame = index / settings.lines, y = index % settings.lines;
    Record record = args.common.records[index];
    FitExtras extras = no_extras();
    if (pending_of(&record).is_pending) {
        KnownPeak known = lone_peak(&settings, &record);
        Refining refining = {&settings,
                             bare_line(args.common, frame, y),
                             {memory, 0, y, SAMPLE_F32},
                             {NULL, 0},
                             args.laws[frame],
                             &known};
        refining.line.work = memory;
        if (!prepare_window(args.fitted, frame, y, &refining))
            return false;
        const Turn turn = refine_peak(&refining, 0, true, &record);
        if (settings.refinement.wants_flux && range_count(flux_range(&settings, &turn)) > 2 * PART)
            return false;
        extras = extras_of(&refining, &turn);
    } else if (settings.is_second_fit) {
        return true;
    }
    lanes_sync();
    if (lane_first() == 0) {
        args.common.records[index] = record;
        args.extras[index] = extras;
    }
    return true;
}

KERNEL(refine_plain, RefineArguments, FIT_THREADS, 4) {
    // With an odd number of quads, the lines of a warp use different banks of shared memory.
    __shared__ __align__(16) float memories[SHORT_FIT_ROWS][2 * PART + QUAD];
    const int index = (int)(blockIdx.x * SHORT_FIT_ROWS + threadIdx.x / LANE_STEP);
    if (index < args.common.lines && !refine_plain_line(args, index, memories[threadIdx.x / LANE_STEP]) &&
        lane_first() == 0)
        args.left.lines[atomic_add(args.left.count, 1)] = index;
}
