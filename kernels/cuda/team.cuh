// The GPU's version of team.h, which includes it and says what each operation does.
#pragma once

#include "kernels/cuda/samples.cuh"

#define TEAM_STEP ((int)blockDim.x)

constexpr int CREW_STEP = WARP_SIZE;

INLINE int team_first() {
    return (int)threadIdx.x;
}

INLINE void team_sync() {
    __syncthreads();
}

INLINE int crew_first() {
    return (int)(threadIdx.x % WARP_SIZE);
}

INLINE void crew_sync() {
    warp_sync(WHOLE_WARP);
}

INLINE int crew_greatest(int value) {
    return warp_max(value);
}

INLINE int crew_sum(int value) {
    return warp_sum(value);
}

INLINE int crew_place_of_greatest(float value, int place) {
    const int key = ordered_key(value);
    return warp_min(key == warp_max(key) ? place : INT32_MAX);
}
