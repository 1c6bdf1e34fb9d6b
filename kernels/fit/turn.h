// One peak's turn in the refinement: its window, its samples without the other peaks, and its start.
#pragma once

#include "kernels/fit/flux.h"
#include "kernels/fit/frame_noise.h"
#include "kernels/fit/known_peaks.h"
#include "kernels/fit/peak.h"
#include "kernels/gs_denoise.h"

typedef struct Refining {
    const FitSettings *settings;
    Line line;       // only its stored and gray rows; `work` has room for two rows and their margins
    NearRows fitted; // blurred by `along`, these give the samples
    Blur along;
    FrameNoise law;
    KnownPeak *known; // `capacity` of them
} Refining;

// Values are in its heights above its offset, and positions count from `range`.
typedef struct {
    int own, partner; // the second is fitted together with it, or is -1
    float offset, height;
    Range range;
    Model model;
    ModelSamples samples;
} Turn;

INLINE float *beside_in(const Refining *refining) {
    return refining->line.work + refining->settings->length + WORK_MARGIN;
}

INLINE Profile profile_in_turn(const Turn *turn, Profile shape) {
    shape.height /= turn->height;
    shape.center -= (float)turn->range.first;
    return shape;
}

// The order of the sums is that of GsDenoise, so the staged path may hand over its image instead.
INLINE void load_blurred(const FitSettings *settings, NearRows rows, Blur along, const Turn *turn,
                         float *to) {
    const Range range = turn->range;
    const Lanes offset = lanes_set(turn->offset), inverse = lanes_set(1 / turn->height);
    ROLLED
    for (int x = range.first; x < range.end; x += LANES) {
        // Whole vectors are read faster, and the count is applied when the values are used.
        const int left = settings->length - x;
        const Lanes middle = lanes_gray(rows.row, rows.type, x, left);
        Lanes sum = along.radius ? lanes_mul(lanes_set(along.taps[0]), middle) : middle;
        ROLLED
        for (int k = 1; k <= along.radius; k++) {
            const Lanes pair = lanes_add(lanes_gray(near_row(settings, rows, -k), rows.type, x, left),
                                         lanes_gray(near_row(settings, rows, k), rows.type, x, left));
            sum =
                lanes_fused(lanes_set(along.taps[k]), lanes_number_or(pair, lanes_add(middle, middle)), sum);
        }
        lanes_store(to + (x - range.first), lanes_mul(lanes_sub(sum, offset), inverse));
    }
}

// Takes the light of all peaks but the turn's out of its samples.
INLINE void take_out_others(const Refining *refining, Turn *turn) {
    const FitSettings *settings = refining->settings;
    const int count = range_count(turn->range);
    float *values = refining->line.work, *beside = beside_in(refining);
    turn->samples.beside = NULL;
    ROLLED
    for (int other = 0; settings->capacity > 1 && other < settings->capacity; other++) {
        const Profile shape = profile_in_turn(turn, refining->known[other].shape);
        const float distance = greater(-shape.center, shape.center - (float)count);
        if (other == turn->own || other == turn->partner || !(shape.height > 0) ||
            (shape.share == 0 && distance > PEAK_REACH_SIGMAS * shape.sigma))
            continue;
        ROLLED
        for (int i = 0; i < count; i += LANES) {
            const Lanes light = profile_light(settings->refinement.over_pixels, shape, i);
            lanes_store(values + i, lanes_sub(lanes_load(values + i, LANES), light));
            lanes_store(beside + i,
                        turn->samples.beside ? lanes_add(lanes_load(beside + i, LANES), light) : light);
        }
        turn->samples.beside = beside;
    }
}

INLINE void move_turn(Turn *turn, Range range) {
    const float shift = (float)(turn->range.first - range.first);
    turn->model.pivot += shift;
    turn->model.peaks[0].center += shift;
    turn->model.peaks[1].center += shift;
    turn->range = range;
    turn->samples.count = range_count(range);
}

// `is_own_row` asks for the row as it was recorded, without any blur.
INLINE_IN_SHORT_ROWS void load_samples(const Refining *refining, Range range, bool is_own_row, Turn *turn) {
    const FitSettings *settings = refining->settings;
    const NearRows own_row = {refining->line.gray, 0, 0, settings->gray_type};
    const Blur none = {NULL, 0};
    move_turn(turn, range);
    turn->samples.values = refining->line.work;
    lanes_sync();
    load_blurred(settings, is_own_row ? own_row : refining->fitted, is_own_row ? none : refining->along, turn,
                 refining->line.work);
    take_out_others(refining, turn);
    lanes_sync();
}

// Gives the unclipped peak that overlaps peak `own` most, or -1. Fits in turns would part those too slowly.
INLINE int partner_of(const Refining *refining, int own) {
    const Profile shape = refining->known[own].shape;
    float least = refining->settings->refinement.is_voigt ? VOIGT_PARTNER_SIGMAS : PARTNER_SIGMAS;
    int partner = -1;
    ROLLED
    for (int i = 0; i < refining->settings->capacity && !refining->known[own].is_clipped; i++) {
        const KnownPeak other = refining->known[i];
        const float distance =
            2 * fabsf(other.shape.center - shape.center) / (other.shape.sigma + shape.sigma);
        if (i != own && other.shape.height > 0 && !other.is_clipped && distance < least) {
            least = distance;
            partner = i;
        }
    }
    return partner;
}

// The variances are relative to that of the first fit's flanks.
INLINE Turn start_turn(const Refining *refining, int own, const Record *record) {
    const Refinement *refinement = &refining->settings->refinement;
    const FrameNoise *law = &refining->law;
    const Profile shape = refining->known[own].shape;
    const float inverse = 1 / variance_at(law, flank_level(refining->settings, record));
    const float gain = law->gain * (shape.height * law->inverse_unit) * inverse,
                ground = variance_at(law, record->offset) * inverse;
    Turn turn = {own,
                 -1,
                 record->offset,
                 shape.height,
                 {0, 0},
                 {0, 0, shape.center, {shape, shape}},
                 {NULL, NULL, 0, refinement->has_slope, refinement->is_voigt, refinement->over_pixels,
                  refinement->weighs, ground, gain, (ground + gain) / MOST_WEIGHT_RATIO}};
    turn.model.peaks[0].height = 1;
    return turn;
}

INLINE Range window_of(const FitSettings *settings, Profile shape, float sigmas) {
    if (settings->window)
        return fixed_window(settings, nearest_sample(shape, settings->length));
    return range_around(settings, shape.center, greater(sigmas * shape.sigma, LEAST_HALF_WINDOW));
}

INLINE float window_sigmas(const Refinement *refinement, bool widens) {
    return widens ? VOIGT_WINDOW_SIGMAS : refinement->has_slope ? SLOPE_WINDOW_SIGMAS : WINDOW_SIGMAS;
}

// Loads the samples to fit. A Voigt's wings need a wide window, which ends where other light begins.
INLINE void load_window(const Refining *refining, bool may_widen, Turn *turn) {
    const FitSettings *settings = refining->settings;
    const Refinement *refinement = &settings->refinement;
    const KnownPeak own = refining->known[turn->own];
    const bool widens = may_widen && refinement->is_voigt && !own.is_clipped && !settings->window;
    const float sigmas = window_sigmas(refinement, widens);
    Range range = window_of(settings, own.shape, sigmas);
    if (turn->partner >= 0)
        range = range_spanning(range, window_of(settings, refining->known[turn->partner].shape, sigmas));
    load_samples(refining, range, own.is_clipped, turn);
    if (!widens || turn->partner >= 0)
        return;
    const int middle = range.first + nearest_sample(turn->model.peaks[0], turn->samples.count);
    const int reach = clear_reach(turn->samples.values, turn->samples.count, turn->model.peaks[0]);
    lanes_sync(); // the fit will overwrite what the walk has read
    const Range around = {middle - reach, middle + reach + 1},
                clear =
                    range_spanning(around, window_of(settings, own.shape, window_sigmas(refinement, false)));
    turn->samples.values += clear.first - range.first;
    if (turn->samples.beside)
        turn->samples.beside += clear.first - range.first;
    move_turn(turn, clear);
}

// Puts NaN in place of the clipped samples, and gives the lowest of them.
INLINE float leave_out_clipped(const Refining *refining, const Turn *turn) {
    const FitSettings *settings = refining->settings;
    float top = 0, lowest = INFINITY, *values = refining->line.work - turn->range.first;
    ROLLED
    for (int x = turn->range.first + lane_first(); x < turn->range.end; x += LANE_STEP)
        top = greater(level_at_pixel(settings, &refining->line, x), top);
    const float level = lesser(lanes_greatest(lanes_set(top)), settings->clipping.level);
    ROLLED
    for (int x = turn->range.first + lane_first(); x < turn->range.end; x += LANE_STEP)
        if (level_at_pixel(settings, &refining->line, x) >= level) {
            lowest = lesser(values[x], lowest);
            values[x] = canonical_nan();
        }
    lanes_sync();
    return -lanes_greatest(lanes_set(-lowest));
}
