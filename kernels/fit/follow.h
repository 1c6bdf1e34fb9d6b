// Choose: --follow takes one of each row's candidates, or none, along the best path through the frame.
//
// It is Viterbi's method. A candidate gains by its score against the frame's usual one, and a move costs by
// how far it strays from both the place and the slope before it. A step costs no more than a few good rows
// gain.
#pragma once

#include "kernels/fit/line.h"

enum { NO_CANDIDATE = FOLLOWED_CANDIDATES, PATH_STATES };

// The best path that ends in each state of one row.
typedef struct {
    float worth[PATH_STATES], position[PATH_STATES], slope[PATH_STATES];
} PathEnds;

// For each state of a row, the state of the row before on the best path to it, and what kind of move that is.
typedef union {
    uint8_t from[LANES];
    uint64_t all;
} PathLinks;

enum { STATE_BITS = 7, IS_FREE_MOVE = 8, IS_NEAR_MOVE = 16 };
// The places in a row's links that follow_line fills in the end.
enum { LINK_CHOICE, LINK_IS_STEADY };

// Gives the mean of the rows' best scores, each weighted by itself and cut off at `most`. Rows without the
// line hardly count, however many they are.
INLINE float weighted_score(const Candidate *candidates, int lines, float scale, float most, float *work) {
    Lanes sum = lanes_set(0), squares = lanes_set(0);
    for (int y = 0; y < lines; y += LANES) {
        lanes_sync();
        for (int i = lane_first(); i < LANES; i += LANE_STEP)
            work[i] = y + i < lines
                          ? lesser(candidates[(size_t)(y + i) * FOLLOWED_CANDIDATES].score * scale, most)
                          : 0;
        lanes_sync();
        const Lanes scores = lanes_load(work, LANES);
        sum = lanes_add(sum, scores);
        squares = lanes_fused(scores, scores, squares);
    }
    return lanes_sum(squares) / greater(lanes_sum(sum), 1e-30F);
}

INLINE float usual_score(const Candidate *candidates, int lines, float *work) {
    float highest = 1e-30F;
    for (int y = lane_first(); y < lines; y += LANE_STEP)
        highest = greater(candidates[(size_t)y * FOLLOWED_CANDIDATES].score, highest);
    highest = lanes_greatest(lanes_set(highest));
    // Each round takes weight from a few glints that outshine the line.
    float usual = 1;
    for (int round = 0; round < USUAL_SCORE_ROUNDS; round++)
        usual = weighted_score(candidates, lines, 1 / highest, usual, work);
    return greater(usual * highest, 1e-30F);
}

INLINE float gain_of(Candidate candidate, float inverse_usual, float least_gain) {
    const float share = candidate.score * inverse_usual;
    const float gain = fused(BRIGHTNESS_GAIN, lesser(share, 2), lesser(share, 1)) - LEAST_GAINING_SHARE;
    return candidate.score > 0 ? greater(gain, least_gain) : -INFINITY;
}

INLINE void extend_path(const PathEnds *before, int state, Candidate candidate, float gain, PathEnds *after,
                        PathLinks *links) {
    const float position = (float)candidate.top, free_move = (float)candidate.distance * FREE_MOVE_SHARE;
    const bool is_none = state == NO_CANDIDATE;
    float best = before->worth[NO_CANDIDATE] - (is_none ? 0 : END_COST), slope = 0;
    int from = NO_CANDIDATE;
    UNROLL
    for (int i = 0; i < NO_CANDIDATE; i++) {
        const float move = position - before->position[i];
        const float stray = lesser(fabsf(move), fabsf(move - before->slope[i]));
        const float cost = lesser(greater(stray - free_move, 0) * MOVE_COST, STEP_COST);
        const float worth = before->worth[i] - (is_none ? END_COST : cost);
        const bool is_better = worth > best;
        from = is_better ? i | (cost == 0 ? IS_FREE_MOVE : 0) | (cost < NEAR_MOVE_COST ? IS_NEAR_MOVE : 0)
                         : from;
        slope = is_better ? move : slope;
        best = is_better ? worth : best;
    }
    // Only differences count, and this keeps them exact in a long frame.
    after->worth[state] = (best - before->worth[NO_CANDIDATE]) + gain;
    after->position[state] = position;
    after->slope[state] = fabsf(slope) <= STEEPEST_SLOPE ? slope : 0;
    links->from[state] = (uint8_t)(is_none ? from & STATE_BITS : from);
}

// Goes back along the best path from `state` in the last row. Rows are steady if they lie in a stretch of
// STEADY_ROWS with no step and few moves that cost anything.
INLINE void trace_back(PathLinks *links, int lines, int state) {
    uint32_t free_moves = 0; // one bit for each of the latest rows
    int free_count = 0, stretch = 0, steady_from = lines;
    // A row's links are one load, which waits neither for `state` nor for the rows after it.
    enum { AHEAD = 4 };
    uint64_t coming[AHEAD];
    UNROLL
    for (int i = 0; i < AHEAD; i++)
        coming[i] = links[greater_int(lines - 1 - i, 0)].all;
    LIGHT_LOOP
    for (int y = lines - 1; y >= 0; y--) {
        const uint64_t all = coming[0];
        UNROLL
        for (int i = 1; i < AHEAD; i++)
            coming[i - 1] = coming[i];
        coming[AHEAD - 1] = links[greater_int(y - AHEAD, 0)].all;
        links[y].from[LINK_CHOICE] = (uint8_t)state;
        links[y].from[LINK_IS_STEADY] = false;
        if (free_count >= LEAST_FREE_MOVES) {
            for (int row = y; row < lesser_int(y + stretch + 1, steady_from); row++)
                links[row].from[LINK_IS_STEADY] = true;
            steady_from = y;
        }
        const int link = (int)(all >> 8 * state & 0xFF), is_free = (link & IS_FREE_MOVE) != 0;
        const bool goes_on = link & IS_NEAR_MOVE;
        free_count = goes_on ? free_count + is_free - (int)(free_moves >> (STEADY_ROWS - 1) & 1) : 0;
        free_moves = goes_on ? free_moves << 1 | (uint32_t)is_free : 0;
        stretch = goes_on ? lesser_int(stretch + 1, STEADY_ROWS) : 0;
        state = link & STATE_BITS;
    }
}

enum { OWN_STATES = (PATH_STATES + LANE_STEP - 1) / LANE_STEP };

INLINE void load_candidates(const Candidate *candidates, int y, Candidate own[OWN_STATES]) {
    UNROLL
    for (int i = 0; i < OWN_STATES; i++)
        own[i] = candidates[(size_t)y * FOLLOWED_CANDIDATES +
                            lesser_int(lane_first() + i * LANE_STEP, NO_CANDIDATE - 1)];
}

// Writes each row's choice, which may be NO_CANDIDATE, to its links. `ends` has two elements.
INLINE void follow_line(const Candidate *candidates, int lines, float least_gain, PathEnds *ends,
                        PathLinks *links) {
    const float inverse_usual = 1 / usual_score(candidates, lines, ends->worth);
    lanes_sync();
    for (int state = lane_first(); state < PATH_STATES; state += LANE_STEP) {
        ends->worth[state] = state == NO_CANDIDATE ? 0 : -INFINITY;
        ends->position[state] = ends->slope[state] = 0;
    }
    Candidate coming[OWN_STATES];
    load_candidates(candidates, 0, coming);
    for (int y = 0; y < lines; y++) {
        Candidate own[OWN_STATES];
        memcpy(own, coming, sizeof own);
        // A GPU's thread does not wait for this load before the next row.
        load_candidates(candidates, lesser_int(y + 1, lines - 1), coming);
        lanes_sync();
        UNROLL
        for (int i = 0; i < OWN_STATES; i++) {
            const int state = lane_first() + i * LANE_STEP;
            // A line begins at the frame's border for nothing.
            const float gain =
                state == NO_CANDIDATE ? 0 : gain_of(own[i], inverse_usual, least_gain) + (y ? 0 : END_COST);
            if (state < PATH_STATES)
                extend_path(&ends[y % 2], state, own[i], gain, &ends[1 - y % 2], &links[y]);
        }
    }
    lanes_sync();
    if (lane_first() != 0)
        return;
    const PathEnds *last = &ends[lines % 2];
    int state = NO_CANDIDATE;
    for (int i = 0; i < NO_CANDIDATE; i++)
        state = last->worth[i] > last->worth[state] ? i : state;
    trace_back(links, lines, state);
}

// Gives those of a row's candidates that are to be fitted, and their number. `first_fit` is the row's record.
INLINE const Candidate *chosen_candidates(const FitSettings *settings, const Candidate *of_row,
                                          const PathLinks *links, const Record *first_fit, Line *line,
                                          int *count) {
    const int choice = settings->follows ? links->from[LINK_CHOICE] : 0;
    line->is_steady = settings->trusts_steady && links->from[LINK_IS_STEADY];
    *count = settings->is_second_fit && misfit_of(first_fit) < GOOD_MISFIT ? 0
             : settings->follows                                           ? choice != NO_CANDIDATE
                                                                           : settings->search.candidates;
    return of_row + (*count ? choice : 0);
}
