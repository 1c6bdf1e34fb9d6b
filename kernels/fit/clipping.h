// What a camera does to a top that is too bright: it cuts it flat, turns it black, or wraps it round.
#pragma once

#include "kernels/fit/noise.h"
#include "kernels/fit/outline.h"

INLINE int run_length(const FitSettings *settings, const Line *line, int top, int direction, Range within,
                      float level) {
    int length = 0;
    ROLLED
    for (int x = top + direction;
         x >= within.first && x < within.end && level_at_pixel(settings, line, x) == level; x += direction)
        length++;
    return length;
}

// Says whether every second sample around `middle` is the mean of its neighbours, as after demosaicing. Two
// equal samples then make a run of three.
INLINE bool is_interpolated(const FitSettings *settings, const Line *line, int middle, float step) {
    bool are_means = middle >= 3 && middle + 3 < settings->length;
    ROLLED
    for (int x = middle - 2; are_means && x <= middle + 2; x += 4) {
        float bend = 0;
        ROLLED
        for (int k = -1; k <= 1; k++)
            bend += (k ? 1.0F : -2.0F) * level_at_pixel(settings, line, x + k);
        are_means = fabsf(bend) <= step;
    }
    return are_means;
}

// Gives the level of a top that is flatter than any peak of this outline could be by chance, or infinity.
INLINE float flat_top_level(const FitSettings *settings, const Line *line, const Outline *outline,
                            const Peak *peak) {
    if (!settings->clipping.finds_flat_tops)
        return INFINITY;
    const float level = level_at_pixel(settings, line, outline->top);
    // In a mosaic each sample counts for its neighbours too.
    const int before = run_length(settings, line, outline->top, -1, peak->window, level);
    const int run = 1 + before + run_length(settings, line, outline->top, 1, peak->window, level) -
                    (settings->is_mosaic ? 4 : 0);
    if (run < LEAST_FLAT_SAMPLES)
        return INFINITY;
    const float flat_share = (float)(run - 1) / (outline->before + outline->after);
    const float missing_drop = LN_2 * flat_share * flat_share * outline->height;
    const float stored = stored_step(settings, line, peak->window), step = stored * line->scale.inverse;
    if (run == 3 && !settings->is_mosaic &&
        is_interpolated(settings, line, outline->top - before + 1, stored))
        return INFINITY;
    const float doubt = greater(peak->noise, settings->least_noise > 0 ? step : 0);
    return missing_drop > FLAT_TOP_DEVIATIONS * doubt && step > 0 && level > 0 ? level : INFINITY;
}

// Says whether any pixel in `range` has all its colours clipped.
INLINE bool has_white(const FitSettings *settings, const Line *line, Range range) {
    float whitest = 0;
    ROLLED
    for (int x = range.first + lane_first(); settings->channels == 3 && x < range.end; x += LANE_STEP) {
        float least = INFINITY;
        ROLLED
        for (int channel = 0; channel < 3; channel++)
            least = lesser(gray_sample(line->stored, settings->stored_type, 3 * x + channel), least);
        whitest = greater(least, whitest);
    }
    return lanes_greatest(lanes_set(whitest)) >= WHITE_SHARE * line->clip_level;
}

// Counts the samples of a flank, from `x` outwards, that are still a tenth of the height above the floor.
INLINE int flank_length(const FitSettings *settings, const Line *line, const Outline *outline, int x,
                        int direction, Range within) {
    const float foot = fused(FOOT_SHARE, outline->height, outline->floor);
    int length = 0;
    ROLLED
    for (; length < LEAST_FLANK && x >= within.first && x < within.end &&
           !(normalized_gray(settings, line, x) < foot);
         x += direction)
        length++;
    return x < within.first || x >= within.end ? LEAST_FLANK : length;
}

// Says whether the light falls from its top to the floor in one sample on one side, and over several on the
// other.
INLINE bool has_one_cliff(const FitSettings *settings, const Line *line, const Outline *outline, Range top,
                          Range within) {
    const int before = flank_length(settings, line, outline, top.first - 1, -1, within);
    const int after = flank_length(settings, line, outline, top.end, 1, within);
    // A difference of two colours may fall as steeply where the stored samples do not.
    const int beyond = before ? top.end : top.first - 1;
    return lesser_int(before, after) == 0 && greater_int(before, after) == LEAST_FLANK &&
           2 * level_at_pixel(settings, line, beyond) < level_at_pixel(settings, line, outline->top);
}

INLINE float jump_from(const FitSettings *settings, const Line *line, int x, int direction) {
    return normalized_gray(settings, line, x + direction) - normalized_gray(settings, line, x);
}

// Gives the first sample from `x` on after which the light changes by `change` or more, or the last one
// before `end`.
INLINE int next_jump(const FitSettings *settings, const Line *line, int x, int end, int direction,
                     float change) {
    ROLLED
    for (; (end - x) * direction > 0; x += direction * LANE_STEP) {
        const int own = x + direction * lane_first();
        const unsigned votes = lanes_votes((end - own) * direction > 0 &&
                                           jump_from(settings, line, own, direction) / change >= 1);
        if (votes)
            return x + direction * lowest_bit(votes);
    }
    return end;
}

INLINE float greatest_jump_by_vectors(const FitSettings *settings, const Line *line, Range range) {
    Lanes greatest = lanes_set(0);
    for (int x = range.first + 1; x < range.end; x += LANES) {
        const Lanes jump =
            lanes_sub(lanes_normalized_gray(settings, line, x), lanes_normalized_gray(settings, line, x - 1));
        greatest = lanes_greater(lanes_if_less(lanes_from(x), lanes_set((float)range.end), lanes_abs(jump)),
                                 greatest);
    }
    return lanes_greatest(greatest);
}

INLINE float greatest_jump(const FitSettings *settings, const Line *line, Range range) {
    if (TAKES_WHOLE_VECTORS)
        return greatest_jump_by_vectors(settings, line, range);
    float greatest = 0;
    ROLLED
    for (int x = range.first + lane_first(); x + 1 < range.end; x += LANE_STEP)
        greatest = greater(fabsf(jump_from(settings, line, x, 1)), greatest);
    return lanes_greatest(lanes_set(greatest));
}

// A top that has wrapped round or gone black is a notch with two sheer walls. Says whether the fit is of one
// wall.
INLINE bool is_beside_a_notch(const FitSettings *settings, const Line *line, const Peak *peak) {
    const float jump = greater(NOTCH_SHARE * peak->visible_height,
                               NOTCH_DEVIATIONS * LEAST_NOISE * peak->noise / settings->step_noise);
    const float greatest = greatest_jump(settings, line, peak->window);
    if (greatest < jump)
        return false;
    // A top that has wrapped round several times is all walls.
    if (greatest > peak->visible_height && reported_shape(settings, peak).sigma > WIDEST_SHEER_SIGMA)
        return true;
    const float position = peak_position(peak);
    ROLLED
    for (int direction = -1; direction <= 1; direction += 2) {
        const int from = direction > 0 ? peak->window.first : peak->window.end - 1,
                  last = direction > 0 ? peak->window.end - 1 : peak->window.first;
        const int far =
            lesser_int(greater_int(last + direction * NOTCH_WINDOWS * range_count(peak->window), 0),
                       settings->length - 1);
        const int fall = next_jump(settings, line, from, last, direction, -jump);
        // A line that also rises at once is only narrow.
        if (fall == last || next_jump(settings, line, from, fall, direction, jump) != fall)
            continue;
        const int rise = next_jump(settings, line, fall, far, direction, jump);
        // One dark sample is a dead pixel or speckle.
        if (rise != far && (rise - fall) * direction > 1 &&
            fabsf(position - 0.5F * (float)(fall + rise + direction)) > 1)
            return true;
    }
    return false;
}

// Sets what the peak, whose window and noise are set, takes from its outline and its stored samples.
INLINE void inspect_top(const FitSettings *settings, const Line *line, const Outline *outline, Peak *peak) {
    peak->cut = outline->cut;
    peak->visible_height = outline->height;
    peak->clip_level = lesser(line->clip_level, flat_top_level(settings, line, outline, peak));
    if (peak->clip_level == INFINITY)
        return;
    const Range upper_half = {outline->top - (int)outline->before - 1,
                              outline->top + (int)outline->after + 2};
    const Range core = range_overlap(upper_half, peak->window);
    float first = INFINITY, last = -1;
    ROLLED
    for (int x = core.first + lane_first(); x < core.end; x += LANE_STEP)
        if (level_at_pixel(settings, line, x) >= peak->clip_level && is_number(*normalized_at(line, x))) {
            first = lesser((float)x, first);
            last = (float)x;
        }
    last = lanes_greatest(lanes_set(last));
    if (last < 0)
        return;
    peak->plateau.first = (int)-lanes_greatest(lanes_set(-first));
    peak->plateau.end = (int)last + 1;
    peak->clipped = true;
    // On a ground that is clipped in one colour, no flank is left to fit.
    peak->skips_clipped = (peak->plateau.first > core.first || peak->plateau.end < core.end);
    peak->is_broken = has_one_cliff(settings, line, outline, peak->plateau, peak->window);
}
