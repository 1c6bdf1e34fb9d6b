// The refinement of a batch's records. A group of threads takes one line at a time.
#define FOR_LONG_ROWS
#include "kernels/fit/refine.h"

#include "kernels/cuda/fit_lines.cuh"

KERNEL(refine, RefineArguments, FIT_THREADS, LONG_FIT_BLOCKS) {
    const FitCommon &common = args.common;
    const FitSettings settings = common.settings;
    for_each_of(common, common.lines, nullptr, [&](int index) {
        const int frame = index / settings.lines, y = index % settings.lines;
        Refining refining = {&settings,
                             bare_line(common, frame, y),
                             rows_near(args.fitted, frame, y),
                             args.along,
                             args.laws[frame],
                             settings.capacity == 1 ? NULL
                                                    : common.known + (size_t)index * settings.capacity};
        refining.line.work = group_scratch(common);
        const size_t first = (size_t)index * settings.peaks;
        refine_line(refining, common.records + first, args.extras + first);
    });
}
