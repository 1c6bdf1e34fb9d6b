// Find: a row's few best candidates, by how far each stands above its own surroundings.
//
// Level l of a pyramid holds the means of 2^l samples. An element's score is its height above the higher of
// the two that lie RIDGE_STEPS elements away, so that an edge or a ramp scores nothing. The levels up to
// FINE_LEVEL share one score for each element of that level. No sum depends on who computes it, so a GPU
// block shares out the same loops that a CPU's compiler vectorises. The team builds the pyramid, and one crew
// picks from it.
#pragma once

#include "kernels/fit/line.h"
#include "kernels/team.h"

typedef struct {
    const SearchSettings *settings;
    const float *row;
    int length;
    float *levels;   // from level 1 on
    int32_t *scores; // from FINE_LEVEL on; the bits of a float that is not negative are in its order
} Pyramid;

// `memory` holds search_floats.
INLINE Pyramid pyramid_over(const SearchSettings *settings, const float *row, int length, float *memory) {
    Pyramid pyramid = {settings, row, length, NULL, NULL};
    pyramid.levels = memory;
    pyramid.scores = (int32_t *)(void *)(memory + level_floats(settings, length));
    return pyramid;
}

INLINE int level_count(const Pyramid *pyramid, int level) {
    return (pyramid->length + (1 << level) - 1) >> level;
}

// Each level has room as if the row were rounded up to whole elements of the last.
INLINE int padded_length(const Pyramid *pyramid) {
    return level_count(pyramid, pyramid->settings->last_level) << pyramid->settings->last_level;
}

INLINE float *level_at(const Pyramid *pyramid, int level) {
    const int whole = padded_length(pyramid);
    return pyramid->levels + (whole - (whole >> (level - 1))) + (2 * level - 1) * LEVEL_PADDING;
}

INLINE int scores_before(const Pyramid *pyramid, int level) {
    const int whole = padded_length(pyramid);
    return (whole >> (FINE_LEVEL - 1)) - (whole >> (level - 1));
}

INLINE void halve(const float *RESTRICT from, int count, bool may_have_gaps, float *RESTRICT to) {
    const int pairs = count / 2, last = (count - 1) / 2;
    if (may_have_gaps) {
        TEAM_LOOP(i, 0, pairs) to[i] = mean_of_numbers(from[2 * i], from[2 * i + 1]);
    } else {
        TEAM_LOOP(i, 0, pairs) to[i] = 0.5F * (from[2 * i] + from[2 * i + 1]);
    }
    if (team_first() < LEVEL_PADDING) {
        const float before = mean_of_numbers(from[0], from[lesser_int(1, count - 1)]);
        const float after = mean_of_numbers(from[2 * last], from[count - 1]);
        TEAM_LOOP(i, 0, LEVEL_PADDING) {
            to[-1 - i] = before;
            to[pairs + i] = after;
        }
    }
    team_sync();
}

// A side that is NaN says nothing, and with both the height is 0.
INLINE float ridge_height(float before, float at, float after) {
    const float side = greater(before, is_number(after) ? after : before);
    return greater(at - side, 0);
}

INLINE float ridge_at(const float *at) {
    return ridge_height(at[-RIDGE_STEPS], at[0], at[RIDGE_STEPS]);
}

// The row itself has no padding.
INLINE float sample_near(const Pyramid *pyramid, int x) {
    return pyramid->row[lesser_int(greater_int(x, 0), pyramid->length - 1)];
}

INLINE void score_fine_levels(const Pyramid *pyramid) {
    const SearchSettings *settings = pyramid->settings;
    const float *RESTRICT halves = level_at(pyramid, 1), *RESTRICT quarters = level_at(pyramid, FINE_LEVEL);
    int32_t *RESTRICT scores = pyramid->scores;
    const float half_weight = settings->first_level <= 1,
                quarter_weight = settings->first_level <= FINE_LEVEL;
    const int count = level_count(pyramid, FINE_LEVEL);
    TEAM_LOOP(i, 0, count) {
        const float narrow = half_weight * greater(ridge_at(halves + 2 * i), ridge_at(halves + 2 * i + 1));
        scores[i] = (int32_t)float_bits(greater(narrow, quarter_weight * ridge_at(quarters + i)));
    }
    if (settings->first_level > 0)
        return;
    team_sync();
    // Only a local maximum counts, and two samples away there may be a valley already.
    const float *RESTRICT row = pyramid->row;
    const int end = pyramid->length / 4 - 1;
    TEAM_LOOP(i, 1, end) {
        const float *at = row + 4 * (ptrdiff_t)i;
        const float best =
            greater(greater(ridge_height(at[-2], at[0], at[2]), ridge_height(at[-1], at[1], at[3])),
                    greater(ridge_height(at[0], at[2], at[4]), ridge_height(at[1], at[3], at[5])));
        scores[i] = greater_int(scores[i], (int32_t)float_bits(best));
    }
}

INLINE void build_pyramid(const Pyramid *pyramid) {
    const SearchSettings *settings = pyramid->settings;
    ROLLED
    for (int level = 1; level <= settings->last_level; level++)
        halve(level == 1 ? pyramid->row : level_at(pyramid, level - 1), level_count(pyramid, level - 1),
              settings->may_have_gaps, level_at(pyramid, level));
    const int all = scores_before(pyramid, settings->last_level + 1);
    TEAM_LOOP(i, level_count(pyramid, FINE_LEVEL), all) pyramid->scores[i] = 0;
    team_sync();
    score_fine_levels(pyramid);
    float weight = 1;
    ROLLED
    for (int level = FINE_LEVEL + 1; level <= settings->last_level; level++) {
        const float *RESTRICT values = level_at(pyramid, level);
        int32_t *RESTRICT scores = pyramid->scores + scores_before(pyramid, level);
        const int count = level < settings->first_level ? 0 : level_count(pyramid, level);
        weight *= LEVEL_WEIGHT;
        TEAM_LOOP(i, 0, count) scores[i] = (int32_t)float_bits(weight * ridge_at(values + i));
    }
    team_sync();
}

// Gives the greatest score and its place. The place takes the score's lowest bits, so that one pass finds
// both.
INLINE float best_score(const Pyramid *pyramid, int *place) {
    const int count = scores_before(pyramid, pyramid->settings->last_level + 1);
    const int32_t *scores = pyramid->scores;
    const int low_bits = (2 << ((float_bits((float)count) >> 23) - 127)) - 1;
    int best = 0;
    LIGHT_LOOP
    for (int i = crew_first(); i < count; i += CREW_STEP)
        best = greater_int((scores[i] | low_bits) - i, best);
    best = crew_greatest(best);
    *place = ~best & low_bits;
    return float_from_bits((uint32_t)(best & ~low_bits));
}

// Gives the first place of the greatest of `count` values from `first` on, or the one nearest to their middle
// if all are NaN.
INLINE int highest_among(const float *values, int length, int first, int count) {
    int top = lesser_int(greater_int(first + count / 2, 0), length - 1);
    float highest = -INFINITY;
    CREW_LOOP(i, greater_int(first, 0), lesser_int(first + count, length)) {
        top = values[i] > highest ? i : top;
        highest = greater(values[i], highest);
    }
    return crew_place_of_greatest(highest, top);
}

// Follows an element down the pyramid to the sample at its top.
INLINE int top_below(const Pyramid *pyramid, int level, int element) {
    ROLLED
    for (; level > FINE_LEVEL; level--)
        element =
            highest_among(level_at(pyramid, level - 1), level_count(pyramid, level - 1), 2 * element - 1, 4);
    return highest_among(pyramid->row, pyramid->length, 4 * element - 1, 6);
}

// A hot pixel has the blur's own shape. So may a speckle on a wide top, but it makes little of the score.
INLINE bool looks_like_spike(const Pyramid *pyramid, int top, float score) {
    const float at = pyramid->row[top];
    const float bend = at - 0.5F * (sample_near(pyramid, top - 1) + sample_near(pyramid, top + 1));
    const float height = ridge_height(sample_near(pyramid, top - 4), at, sample_near(pyramid, top + 4));
    return height > LEAST_SPIKE_SHARE * score && bend > pyramid->settings->spike_bend * height;
}

// Gives the height of the sample at `top` above a ground that is flat from `distance` to twice as far, or 0.
INLINE float height_on_plateau(const Pyramid *pyramid, int top, int distance) {
    float low = INFINITY, high = -INFINITY;
    ROLLED
    for (int step = 3; step <= 6; step++) {
        const float before = sample_near(pyramid, top - step * distance / 3);
        const float after = sample_near(pyramid, top + step * distance / 3);
        low = lesser(before, lesser(after, low));
        high = greater(before, greater(after, high));
    }
    const float height = pyramid->row[top] - high;
    return high - low < PLATEAU_UNEVENNESS * height ? height : 0;
}

// A sheet has steep sides: it is nearly as wide at three quarters of its height as at one.
INLINE bool looks_like_sheet(const Pyramid *pyramid, int level, int top) {
    const int finer = level - 3, middle = top >> finer, count = level_count(pyramid, finer);
    const float *values = level_at(pyramid, finer), *own = level_at(pyramid, level) + (top >> level);
    const float ground = greater(own[-RIDGE_STEPS], own[RIDGE_STEPS]), height = values[middle] - ground;
    int upper = 0, lower = 0;
    CREW_LOOP(i, greater_int(middle - 8 * RIDGE_STEPS, 0), lesser_int(middle + 8 * RIDGE_STEPS, count)) {
        upper += values[i] > fused(0.75F, height, ground);
        lower += values[i] > fused(0.25F, height, ground);
    }
    return (float)crew_sum(upper) > SHEET_WIDTH_RATIO * (float)crew_sum(lower);
}

// A line on a sheet or on a blob is what is meant, although the thing beneath it may be higher.
INLINE bool narrow_to_line(const Pyramid *pyramid, int level, Candidate *candidate) {
    const int finer = greater_int(level - 3, 1), reach = candidate->distance >> finer;
    const int element = highest_among(level_at(pyramid, finer), level_count(pyramid, finer),
                                      (candidate->top >> finer) - reach, 2 * reach + 1);
    const int top = finer < FINE_LEVEL ? highest_among(pyramid->row, pyramid->length, 2 * element - 1, 4)
                                       : top_below(pyramid, finer, element);
    int nearest = INT32_MAX;
    CREW_LOOP(doublings, 0, level - FINE_LEVEL) {
        const int distance = FINE_DISTANCE / 2 << doublings;
        if (height_on_plateau(pyramid, top, distance) > LEAST_SHARE_ON_PLATEAU * candidate->score) {
            nearest = distance;
            break;
        }
    }
    nearest = -crew_greatest(-nearest);
    if (nearest == INT32_MAX || looks_like_spike(pyramid, top, 0))
        return false;
    candidate->top = top;
    candidate->distance = greater_int(nearest, FINE_DISTANCE);
    return true;
}

INLINE Candidate describe_candidate(const Pyramid *pyramid, int level, int element, float score) {
    Candidate candidate = {score, top_below(pyramid, level, element), RIDGE_STEPS << level};
    if (level > FINE_LEVEL && pyramid->settings->first_level <= FINE_LEVEL &&
        narrow_to_line(pyramid, level, &candidate))
        return candidate;
    if (level <= FINE_LEVEL + 1 ? looks_like_spike(pyramid, candidate.top, score)
                                : looks_like_sheet(pyramid, level, candidate.top))
        candidate.score *= level <= FINE_LEVEL + 1 ? SPIKE_WEIGHT : SHEET_WEIGHT;
    return candidate;
}

INLINE Range elements_around(const Pyramid *pyramid, int level, int position, int reach) {
    const Range around = {(position >> level) - reach, (position >> level) + reach + 1},
                all = {0, level_count(pyramid, level)};
    return range_overlap(around, all);
}

// Clears the scores that the same thing has at other places and levels.
INLINE void clear_around(const Pyramid *pyramid, int own_level, int element) {
    const bool keeps_close = pyramid->settings->first_level == 0;
    const int middle = (element << own_level) + (1 << own_level) / 2;
    crew_sync();
    ROLLED
    for (int level = keeps_close ? own_level : FINE_LEVEL; level < own_level; level++) {
        const Range range = elements_around(pyramid, level, middle, 3 << (own_level - level - 1));
        int32_t *scores = pyramid->scores + scores_before(pyramid, level);
        CREW_LOOP(i, range.first, range.end) scores[i] = 0;
    }
    CREW_LOOP(level, own_level, pyramid->settings->last_level + 1) {
        const Range range =
            elements_around(pyramid, level, middle, keeps_close && level == FINE_LEVEL ? 0 : 1);
        int32_t *scores = pyramid->scores + scores_before(pyramid, level);
        UNROLL
        for (int i = 0; i < 3; i++)
            if (range.first + i < range.end)
                scores[range.first + i] = 0;
    }
    crew_sync();
}

// Puts `candidate` among the `count` that are in the order of falling score, unless its top is there already.
INLINE int insert_candidate(Candidate *candidates, int count, int most, Candidate candidate) {
    int place = 0;
    ROLLED
    for (int i = 0; i < count; i++) {
        if (candidates[i].top == candidate.top)
            return count;
        place += candidates[i].score >= candidate.score;
    }
    crew_sync();
    if (crew_first() == 0 && place < most) {
        ROLLED
        for (int i = lesser_int(count, most - 1); i > place; i--)
            candidates[i] = candidates[i - 1];
        candidates[place] = candidate;
    }
    crew_sync();
    return lesser_int(count + 1, most);
}

INLINE bool is_local_maximum(const Pyramid *pyramid, int top) {
    return !(sample_near(pyramid, top - 1) > pyramid->row[top]) &&
           !(sample_near(pyramid, top + 1) > pyramid->row[top]);
}

// A peak that the border cuts has only one side to stand out from, as has a ramp's end. So it counts little.
INLINE Candidate candidate_at_border(const Pyramid *pyramid, int direction) {
    const int end = direction > 0 ? 0 : pyramid->length - 1;
    const int top = highest_among(pyramid->row, pyramid->length, direction > 0 ? 0 : end - 2, 3);
    const Candidate candidate = {
        SHEET_WEIGHT * greater(pyramid->row[top] - sample_near(pyramid, end + direction * FINE_DISTANCE), 0),
        top, FINE_DISTANCE};
    return candidate;
}

// Fills all settings->candidates places; those that are left over get a score of 0.
INLINE void pick_candidates(const Pyramid *pyramid, Candidate *candidates) {
    const SearchSettings *settings = pyramid->settings;
    const int most = settings->candidates;
    int count = 0;
    ROLLED
    for (int round = 0; round < ROUNDS_PER_CANDIDATE * most; round++) {
        int place = 0, level = FINE_LEVEL;
        const float score = best_score(pyramid, &place);
        if (!(score > (count == most ? candidates[most - 1].score
                       : count       ? settings->least_share * candidates[0].score
                                     : 0)))
            break;
        ROLLED
        while (place >= scores_before(pyramid, level + 1))
            level++;
        const int element = place - scores_before(pyramid, level);
        const Candidate candidate = describe_candidate(pyramid, level, element, score);
        clear_around(pyramid, level, element);
        if (settings->first_level > 0 || is_local_maximum(pyramid, candidate.top))
            count = insert_candidate(candidates, count, most, candidate);
    }
    ROLLED
    for (int direction = -1; direction <= 1 && settings->keeps_cut_peaks; direction += 2) {
        const Candidate candidate = candidate_at_border(pyramid, direction);
        if (candidate.score > (count ? settings->least_share * candidates[0].score : 0) &&
            is_local_maximum(pyramid, candidate.top))
            count = insert_candidate(candidates, count, most, candidate);
    }
    const Candidate none = {0, 0, 0};
    crew_sync();
    CREW_LOOP(i, count, most) candidates[i] = none;
    crew_sync();
}
