// Loops that the threads of a GPU block share out, and that one thread runs alone on a CPU.
//
// The team is the whole block. A crew is one warp of it, for work that is too small for more.
#pragma once

#include "kernels/lanes.h"

#ifdef __cplusplus
#include "kernels/cuda/team.cuh"
#else

enum { TEAM_STEP = 1, CREW_STEP = 1 };

INLINE int team_first(void) {
    return 0;
}

INLINE void team_sync(void) {}

INLINE int crew_first(void) {
    return 0;
}

INLINE void crew_sync(void) {}

INLINE int crew_greatest(int value) {
    return value;
}

INLINE int crew_sum(int value) {
    return value;
}

// Gives the least `place` among the threads that have the greatest `value`, which must not be NaN.
INLINE int crew_place_of_greatest(float value, int place) {
    (void)value;
    return place;
}

#endif

// NOLINTBEGIN(bugprone-macro-parentheses): `i` is declared
#define TEAM_LOOP(i, first, end) ROLLED for (int i = (first) + team_first(); i < (end); i += TEAM_STEP)
#define CREW_LOOP(i, first, end) ROLLED for (int i = (first) + crew_first(); i < (end); i += CREW_STEP)
// NOLINTEND(bugprone-macro-parentheses)
