// The fused fit of the rows that fit.cu has left, with room for whole rows in GPU memory.
#define FOR_LONG_ROWS
#include "kernels/cuda/fused_fit.cuh"

template <int RADIUS> INLINE void fit_left_rows(const FusedFitArguments &args) {
    if (!*args.any_wide)
        return;
    for_each_line(args.common, [&](int index) {
        if (!lanes_votes(args.common.records[index].status == LEFT_FOR_LATER))
            return;
        int count = FIRST_KNOWN;
        do
            count = next_known_count(count);
        while (!measure_with<RADIUS>(args, index, count, group_scratch(args.common),
                                     args.common.scratch_floats / 3));
    });
}

KERNEL(fit_wide, FusedFitArguments, FIT_THREADS, LONG_FIT_BLOCKS) {
    fit_left_rows<SMALL_SCAN_RADIUS>(args);
}

KERNEL(fit_wide_large, FusedFitArguments, FIT_THREADS, LONG_FIT_BLOCKS) {
    fit_left_rows<LARGE_SCAN_RADIUS>(args);
}
