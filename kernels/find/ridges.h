// Ridges: how far a box of samples stands above the higher of the two boxes beside it.
//
// A band's samples are summed in pairs, those sums in pairs again, and so on: the levels of a pyramid. Two
// neighbouring cells of a level are a box. An edge, a ramp and a wide sheet are no ridge in a narrow box.
// Each back end has its own loops over the cells; the arithmetic is here.
#pragma once

#include "kernels/tuning.h"
#include "kernels/wide/wide.h"
#include "kernels/work.h"

// This stands for a cell without a valid sample. It loses every comparison, so it needs no test of its own.
#define NO_CELL (-1e30F)
#define GREATEST_CELL 1e29F
// If all of a band's samples are less than this, no sum of them can pass for a gap.
#define ORDINARY_CELL 1e24F

INLINE float cell_of_sample(float sample) {
    return fabsf(sample) < GREATEST_CELL ? sample : NO_CELL;
}

// A valid cell also stands in for an invalid partner.
INLINE float cell_pair(float a, float b, bool has_gaps) {
    return has_gaps && quick_min(a, b) < -GREATEST_CELL ? 2 * quick_max(a, b) : a + b;
}

// Gives the cells beyond a border, which leave a peak that it cuts a part of its height.
INLINE float cell_beyond(float edge, float inner) {
    return inner > -GREATEST_CELL ? fused(-CUT_PEAK_WEIGHT, greater(edge - inner, 0), edge) : edge;
}

// The sides lie so many cells away. The finest level looks closer, between crowded lines.
INLINE int side_distance(const SearchSettings *search, int level) {
    return level == search->first_level ? 2 : 3;
}

// The numbers that turn one level's boxes into scores.
typedef struct {
    float weight, noise;
    float colour_noise, cast, per_halo, own_mix, white_from, per_white;
} Scoring;

// Gives the deviation of a score. Rows are taken to share their noise as a row's samples do.
INLINE float score_noise(const SearchSettings *search, const Noise *noise, int level) {
    return noise->detection * search->noise_shares[level] * (search->band_lines > 1 ? noise->sharing : 1);
}

// Says whether a candidate's fit has any chance to be significant without a line to vouch for it.
INLINE bool may_stand_alone(const Work *work, int frame, const Candidate *candidate) {
    const Noise *noise = &work->surveys[frame].noise[candidate->by_colour];
    return candidate->score > LONE_DEVIATIONS * score_noise(&work->settings.search, noise, candidate->level);
}

INLINE float own_mix(const Samples *source, Signal colour) {
    const float *mix = source->mixing.mix;
    return colour == SIGNAL_RED ? mix[0] : colour == SIGNAL_GREEN ? mix[1] : mix[2];
}

INLINE float colour_cast(const Survey *survey, Signal colour) {
    return colour == SIGNAL_RED     ? survey->casts[SIGNAL_RED]
           : colour == SIGNAL_GREEN ? survey->casts[SIGNAL_GREEN]
                                    : survey->casts[SIGNAL_BLUE];
}

INLINE Scoring level_scoring(const Work *work, const Survey *survey, Signal colour, int level) {
    const SearchSettings *search = &work->settings.search;
    Scoring scoring = {search->weights[level],
                       -RIDGE_DEVIATIONS * score_noise(search, &survey->noise[0], level),
                       0,
                       0,
                       0,
                       0,
                       0,
                       0};
    if (colour == SIGNAL_GRAY)
        return scoring;
    const float samples = box_of(level) * (float)search->band_lines, white = survey->white * samples;
    scoring.colour_noise = -RIDGE_DEVIATIONS * score_noise(search, &survey->noise[1], level);
    scoring.cast = colour_cast(survey, colour) * samples;
    scoring.per_halo = 1 / (FULL_HALO * white);
    scoring.own_mix = own_mix(&work->source, colour);
    scoring.white_from = WHITE_FROM * white;
    scoring.per_white = WHITE_WEIGHT / ((1 - WHITE_FROM) * white);
    return scoring;
}

INLINE Wide ridge_height(const float *boxes, int distance, bool has_gaps) {
    const Wide height =
        wide_sub(wide_load(boxes), wide_max(wide_load(boxes - distance), wide_load(boxes + distance)));
    return has_gaps ? wide_where_less(wide_abs(height), wide_set(GREATEST_CELL), height) : height;
}

INLINE Wide gray_score(const Scoring *scoring, const float *boxes, int distance, bool has_gaps) {
    return wide_fused(ridge_height(boxes, distance, has_gaps), wide_set(scoring->weight),
                      wide_set(scoring->noise));
}

// A line is a ridge of its colour, or a ridge of brightness with that colour in it or on both sides. The
// second finds a core that is burnt to white.
INLINE Wide colour_score(const Scoring *scoring, const float *gray, const float *colour, int distance,
                         bool has_gaps) {
    const Wide zero = wide_set(0), excess = wide_load(colour);
    const Wide beside = wide_min(wide_max(wide_load(colour - 2), wide_load(colour - 1)),
                                 wide_max(wide_load(colour + 1), wide_load(colour + 2)));
    const Wide halo =
        wide_scaled(wide_sub(wide_max(excess, beside), wide_set(scoring->cast)), scoring->per_halo);
    const Wide others = wide_fused(excess, wide_set(-scoring->own_mix), wide_load(gray));
    const Wide white = wide_scaled(wide_sub(others, wide_set(scoring->white_from)), scoring->per_white);
    const Wide weight = wide_mul(wide_clamped(halo, 0, 1),
                                 wide_add(wide_clamped(white, 0, WHITE_WEIGHT), wide_set(BRIGHTNESS_WEIGHT)));
    // A laser adds light. What is darker than both its sides, as a black cable on a red table, is none.
    const Wide darker = wide_min(
        wide_sub(wide_load(gray), wide_min(wide_load(gray - distance), wide_load(gray + distance))), zero);
    const Wide coloured = wide_fused(wide_add(ridge_height(colour, distance, has_gaps), darker),
                                     wide_set(scoring->weight), wide_set(scoring->colour_noise));
    return wide_fused(wide_max(gray_score(scoring, gray, distance, has_gaps), zero), weight,
                      wide_scaled(wide_max(coloured, zero), COLOUR_WEIGHT));
}

// Of each group of a level's cells, only the best ridge is kept. Its key holds its score, and in the low bits
// those of its cell. Keys of positive scores sort as those do.
enum { KEY_TAG = RUN_CELLS - 1, LEVEL_BITS = 4 };

typedef struct {
    int key;
    int place; // the cell, and in the low bits the level
} KeptRidge;

INLINE int ridge_key(float score, int cell) {
    return (int)merged_bits(float_bits(score), (uint32_t)cell, KEY_TAG);
}

INLINE float key_score(int key) {
    return float_from_bits((uint32_t)key & ~(uint32_t)KEY_TAG);
}

// `run` is the first cell of the key's run.
INLINE KeptRidge kept_ridge(int key, int level, int run) {
    const KeptRidge ridge = {key, (run | (key & KEY_TAG)) << LEVEL_BITS | level};
    return ridge;
}

// Scores up to this can be no candidates once there is the key `best`.
INLINE float least_useful_score(const SearchSettings *search, int best) {
    return 0.99F * search->least_share * key_score(best);
}

// A list of ridges. One that has been dropped has the key 0.
typedef struct {
    int *keys, *places;
} Ridges;

INLINE void put_ridge(Ridges ridges, int index, KeptRidge ridge) {
    ridges.keys[index] = ridge.key;
    ridges.places[index] = ridge.place;
}

// One band's memory.
typedef struct {
    float *gray, *colour; // pyramids
    Ridges kept, picked;
    uint32_t *marks;   // at the middles of the picked ones
    int *marks_before; // each word of those
    int *shelves;      // picking.h lays these out
    bool has_gaps;     // some of its cells may be NO_CELL
} Search;

// NOLINTNEXTLINE(readability-non-const-parameter): it is written through the result
INLINE Search search_in(const SearchSettings *search, float *memory) {
    int *kept = (int *)memory, *picked = kept + 2 * search->groups, *marks = picked + 2 * search->candidates;
    float *gray = memory + ridge_words(search);
    const Search parts = {gray,
                          gray + search->pyramid_floats,
                          {kept, kept + search->groups},
                          {picked, picked + search->candidates},
                          (uint32_t *)marks,
                          marks + search->mark_words,
                          marks + 2 * search->mark_words,
                          true};
    return parts;
}

// How many ridges a band has kept, and the best of their keys.
typedef struct {
    int count, best;
} Kept;

// The last band overlaps the one before it.
INLINE int band_first_line(const FitSettings *settings, int band) {
    return lesser_int(band * settings->search.band_lines, settings->lines - settings->search.band_lines);
}
