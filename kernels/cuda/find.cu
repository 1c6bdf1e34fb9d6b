// Find and choose. A block blurs a row and finds its candidates, and a few threads follow the line through a
// frame.
#define FOR_LONG_ROWS
#include "kernels/cuda/blur_row.cuh"
#include "kernels/fit/candidates.h"

// The denoised row comes first in `memory`. The pyramid then takes the place of the row blurred along.
INLINE Pyramid pyramid_of_row(const FindArguments &args, int index, float *memory) {
    const BlurSource &source = args.source;
    const int length = source.gray.width, frame = index / source.gray.height;
    float *rest = memory + whole_quads(length);
    if (args.denoised) {
        TEAM_LOOP(x, 0, length) memory[x] = args.denoised[(size_t)index * length + x];
    } else {
        const float top = blur_row_along(source, frame, index % source.gray.height, {0, length}, team_first(),
                                         TEAM_STEP, rest);
        if (args.frame_tops) {
            const int bits = warp_max((int)float_bits(top));
            if (team_first() % WARP_SIZE == 0)
                atomic_max(args.frame_tops + frame, bits);
        }
        team_sync();
        blur_row_across(source, rest + whole_quads(source.across.radius), length, team_first(), TEAM_STEP,
                        memory);
    }
    team_sync();
    const Pyramid pyramid = pyramid_over(&args.settings, memory, length, rest);
    build_pyramid(&pyramid);
    return pyramid;
}

INLINE void find_in_rows(const FindArguments &args, float *memory) {
    __shared__ Candidate candidates[MOST_CANDIDATES];
    const int count = args.list.count ? *args.list.count : args.lines;
    // The warps take turns at picking, since each belongs to one of the multiprocessor's schedulers.
    int picker = (int)(blockIdx.x % (blockDim.x / WARP_SIZE)) * WARP_SIZE;
    for (int i = (int)blockIdx.x; i < count; i += (int)gridDim.x) {
        const int index = args.list.count ? args.list.lines[i] : i;
        const Pyramid pyramid = pyramid_of_row(args, index, memory);
        if (team_first() - crew_first() == picker) {
            pick_candidates(&pyramid, candidates);
            CREW_LOOP(k, 0, args.settings.candidates)
            args.candidates[(size_t)index * args.settings.candidates + k] = candidates[k];
        }
        picker = picker + WARP_SIZE < TEAM_STEP ? picker + WARP_SIZE : 0;
        team_sync();
    }
}

KERNEL(find, FindArguments, MOST_FIND_THREADS, 4) {
    find_in_rows(args, (float *)dynamic_shared());
}

KERNEL(find_in_long_rows, FindArguments, MOST_FIND_THREADS, 4) {
    find_in_rows(args, args.scratch + blockIdx.x * args.scratch_floats);
}

KERNEL(follow, FollowArguments, LANE_STEP, 1) {
    __shared__ PathEnds ends[2];
    const size_t first = (size_t)blockIdx.x * args.lines;
    follow_line(args.candidates + first * FOLLOWED_CANDIDATES, args.lines, args.least_gain, ends,
                args.links + first);
}
