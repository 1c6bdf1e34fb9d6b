// A peak's outline before any fit: what it stands on, and where it crosses half its height.
#pragma once

#include "kernels/fit/line.h"

// Where a peak crosses half its height, relative to its top.
typedef struct {
    int top;
    float floor, height; // what it stands on, and its height above that
    float before, after;
    bool cut;
} Outline;

// How far from `top` the row falls below `level` for good, at most to position `last`. The wider the peak,
// the longer a dip has to be, so that noise and speckle do not end it early.
INLINE float half_width(const Line *line, int top, int direction, int last, float level, bool *ran_out) {
    const float *from = normalized_at(line, top);
    const int room = (last - top) * direction;
    int above = 0;
    ROLLED
    while (SHARES_WALKS && above + LANE_STEP <= room &&
           !lanes_votes(from[(ptrdiff_t)(above + 1 + lane_first()) * direction] < level))
        above += LANE_STEP;
    int distance = above + 1;
    ROLLED
    for (; distance <= room && distance <= above + 1 + above / DIP_DIVISOR; distance++)
        if (!(from[(ptrdiff_t)distance * direction] < level))
            above = distance;
    *ran_out = distance <= above + 1 + above / DIP_DIVISOR;
    if (above == room)
        return (float)above + 0.5F;
    const float inner = from[(ptrdiff_t)above * direction], outer = from[(ptrdiff_t)(above + 1) * direction];
    return (float)above + greater((inner - level) / (inner - outer), 0);
}

// Traces the peak within `bounds`. False if that takes samples which are not known.
INLINE bool trace_outline(const FitSettings *settings, const Line *line, int top, float floor, Range bounds,
                          Outline *outline) {
    const Range reach = range_overlap(bounds, line->known);
    const float height = *normalized_at(line, top) - floor, level = fused(0.5F, height, floor);
    bool ran_out_before, ran_out_after;
    outline->top = top;
    outline->floor = floor;
    outline->height = height;
    outline->before = half_width(line, top, -1, reach.first, level, &ran_out_before);
    outline->after = half_width(line, top, 1, reach.end - 1, level, &ran_out_after);
    outline->cut =
        outline->before >= (float)top + 0.5F || outline->after >= (float)(settings->length - top) - 0.5F;
    return !(ran_out_before && reach.first > bounds.first) && !(ran_out_after && reach.end < bounds.end);
}

// Gives the higher of the lowest values on each side. A side that the border cuts short says nothing.
INLINE float higher_side(const FitSettings *settings, int top, int distance, float before, float after) {
    const bool has_before = top >= distance, has_after = top + distance < settings->length;
    return has_before && has_after ? greater(before, after)
           : has_before            ? before
           : has_after             ? after
                                   : lesser(before, after);
}

// Finds what the peak at `top` stands on. It looks twice as far in each round, up to twice `distance`, until
// the peak's height stops growing. False if it still grows there; the peak then stands on something
// wider, and its floor is the one within `distance`.
INLINE bool find_floor(const FitSettings *settings, const Line *line, int top, int distance, float *floor) {
    enum { ROUNDS = 4 };
    const float *at = normalized_at(line, top), height = *at;
    const int stride = distance / FINE_DISTANCE, least = line->known.first - top,
              most = line->known.end - 1 - top;
    float before = height, after = height, heights[ROUNDS];
    UNROLL
    for (int round = 0; round < ROUNDS; round++) {
        UNROLL
        for (int step = round ? (RIDGE_STEPS << round) / 2 + 1 : 1; step <= RIDGE_STEPS << round; step++) {
            before = LANE_LESSER(at[greater_int(-step * stride, least)], before);
            after = LANE_LESSER(at[lesser_int(step * stride, most)], after);
        }
        *floor = higher_side(settings, top, (RIDGE_STEPS << round) * stride, before, after) + 0.0F;
        heights[round] = height - *floor;
        if (round >= 2 && heights[round] < SETTLED_GROWTH * heights[round - 1])
            return true;
    }
    *floor = height - heights[ROUNDS - 2];
    return false;
}
