// The refinement of the lines that refine_plain.cu does not take. A group of threads takes one line at a
// time.
#define FOR_LONG_ROWS
#include "kernels/fit/refine.h"

#include "kernels/cuda/fit_lines.cuh"

KERNEL(refine, RefineArguments, FIT_THREADS, LONG_FIT_BLOCKS) {
    const FitCommon &common = args.common;
    const FitSettings settings = common.settings;
    for_each_of(common, args.left.count ? *args.left.count : common.lines, nullptr, [&](int i) {
        const int index = args.left.count ? args.left.lines[i] : i;
        const int frame = index / settings.lines, y = index % settings.lines;
        Refining refining = {&settings,
                             bare_line(common, frame, y),
                             rows_near(args.fitted.gray, frame, y),
                             args.fitted.along,
                             args.laws[frame],
                             settings.capacity == 1 ? NULL
                                                    : common.known + (size_t)index * settings.capacity};
        refining.line.work = group_scratch(common);
        const size_t first = (size_t)index * settings.peaks;
        refine_line(refining, common.records + first, args.extras + first);
    });
}
