// LANE_STEP neighbouring threads of a warp share a row. Included by lanes.h.
#pragma once

#include "kernels/cuda/device.cuh"

// A file whose rows may need long windows defines this before its includes.
#ifdef FOR_LONG_ROWS
enum { LANE_STEP = LONG_ROW_THREADS };
#define ROLLED DO_NOT_UNROLL
#define HOT_LOOP UNROLL_TWICE
#define LIGHT_LOOP UNROLL_FOUR_TIMES
#define INLINE_IN_SHORT_ROWS NOINLINE
#else
enum { LANE_STEP = SHORT_ROW_THREADS };
#define ROLLED
#define HOT_LOOP
#define LIGHT_LOOP
#define INLINE_IN_SHORT_ROWS INLINE
#endif

INLINE int lane_first() {
    return (int)(threadIdx.x % LANE_STEP);
}

INLINE unsigned group_shift() {
    return threadIdx.x % WARP_SIZE / LANE_STEP * LANE_STEP;
}

// The rows of a warp take different branches, so each names only its own threads.
INLINE unsigned group_members() {
    return ((1U << LANE_STEP) - 1) << group_shift();
}

INLINE unsigned lanes_votes(bool vote) {
    return (warp_ballot(group_members(), vote) & group_members()) >> group_shift();
}

INLINE void lanes_sync() {
    warp_sync(group_members());
}

template <typename T> INLINE T lanes_partner(T value, int bits) {
    return warp_shuffle_xor(group_members(), value, bits);
}

// These take one instruction each, where a comparison and a choice would take two.
#define LANE_GREATER fmaxf
#define LANE_LESSER fminf
