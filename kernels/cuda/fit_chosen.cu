// The fused fit of chosen candidates. A group of threads blurs the samples that a candidate reaches again.
#define FOR_LONG_ROWS
#include "kernels/cuda/blur_row.cuh"
#include "kernels/cuda/fit_lines.cuh"
#include "kernels/fit/chosen.h"

// A narrow line's samples fit into shared memory.
constexpr int SHARED_PART = 176;

struct RowToBlur {
    const ChosenFitArguments &args;
    int frame, y;
    float *shared;
};

INLINE void blur_range(void *context, Range range, Line *line) {
    const RowToBlur &row = *(const RowToBlur *)context;
    const BlurSource &source = row.args.source;
    line->known = {range.first / QUAD * QUAD, range.end};
    const int count = range_count(line->known);
    const size_t part = chosen_part_floats(source.across, count);
    float *memory = part <= SHARED_PART ? row.shared : group_scratch(row.args.common);
    line->blurred_along = memory + whole_quads(source.across.radius);
    line->denoised = memory + part;
    line->normalized = line->denoised + (range.first - line->known.first);
    line->work = memory + 2 * part;
    lanes_sync();
    blur_row_along(source, row.frame, row.y, line->known, lane_first(), LANE_STEP, memory);
    lanes_sync();
    blur_row_across(source, line->blurred_along, count, lane_first(), LANE_STEP, memory + part);
    lanes_sync();
}

template <bool HAS_NEIGHBOURS> INLINE void fit_listed(const ChosenFitArguments &args) {
    __shared__ __align__(16) float shared[FIT_THREADS / LANE_STEP][CHOSEN_PARTS * SHARED_PART + LANE_STEP];
    const FitCommon &common = args.common;
    const FitSettings settings = common.settings;
    for_each_of(common, args.list.count ? *args.list.count : common.lines, args.taken, [&](int i) {
        const int index = args.list.count ? args.list.lines[i] : i;
        RowToBlur row = {args, index / settings.lines, index % settings.lines,
                         shared[threadIdx.x / LANE_STEP]};
        int count = 0;
        Line line = bare_line(common, row.frame, row.y);
        Record *records = common.records + (size_t)index * settings.peaks;
        const Candidate *chosen =
            chosen_candidates(&settings, args.candidates + (size_t)index * settings.search.candidates,
                              args.links + index, records, &line, &count);
        Peak own;
        Peak *peaks = HAS_NEIGHBOURS
                          ? (Peak *)(group_scratch(common) +
                                     CHOSEN_PARTS * chosen_part_floats(args.source.across, settings.length))
                          : &own;
        line = fit_chosen(&settings, HAS_NEIGHBOURS, line, chosen, count, blur_range, &row, peaks);
        if (HAS_NEIGHBOURS) {
            evaluate_line(&settings, &line, peaks, common.first_frame + row.frame, row.y, records);
            note_peaks(common, index, &line, peaks);
        } else {
            evaluate_lone_peak(&settings, &line, &own, common.first_frame + row.frame, row.y, records);
        }
    });
}

KERNEL(fit_one, ChosenFitArguments, FIT_THREADS, LONG_FIT_BLOCKS) {
    fit_listed<false>(args);
}

KERNEL(fit_several, ChosenFitArguments, FIT_THREADS, LONG_FIT_BLOCKS) {
    fit_listed<true>(args);
}
