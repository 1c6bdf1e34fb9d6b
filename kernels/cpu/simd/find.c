// Finding and following: the shared code, compiled for this instruction set.
#include "kernels/cpu/kernels.h"
#include "kernels/cpu/wide.h"
#include "kernels/fit/candidates.h"

static void find_candidates(const SearchSettings *settings, const float *row, int length, float *memory,
                            Candidate *candidates) {
    const Pyramid pyramid = pyramid_over(settings, row, length, memory);
    build_pyramid(&pyramid);
    pick_candidates(&pyramid, candidates);
}

static void follow(const Candidate *candidates, int lines, float least_gain, PathLinks *links) {
    PathEnds ends[2];
    follow_line(candidates, lines, least_gain, ends, links);
}

void SIMD_NAME(add_find)(CpuKernels *kernels) {
    kernels->find_candidates = find_candidates;
    kernels->follow_line = follow;
}
