// The pass after GsFit for --weights, --ground, --shape, --pixel-area and --columns. It starts from a line's
// records, and fits the row blurred along the line, whose samples have independent noise.
#pragma once

#include "kernels/fit/evaluate_error.h"
#include "kernels/fit/turn.h"

typedef struct {
    bool converged;
    float center_deviation; // for the noise that `ModelSamples` describes
} Refit;

// Replaces the turn's values by their residuals, and gives the centre's deviation if there is a `fit`.
INLINE float leave_residuals(Form form, const ModelFit *fit, const Turn *turn) {
    float response[MOST_TERMS] = {0};
    if (fit)
        center_response(form, fit->factors, 0, response);
    Lanes variance = lanes_set(0);
    ROLLED
    for (int i = 0; i < turn->samples.count; i += LANES) {
        ModelBlock block;
        model_block(form, &turn->samples, &turn->model, i, &block);
        lanes_store((float *)turn->samples.values + i, block.residual);
        Lanes pull = lanes_set(0);
        UNROLL_INLINED
        for (int k = 0; k < term_count(form); k++)
            pull = lanes_fused(block.terms[k], lanes_set(response[k]), pull);
        pull = lanes_mul(pull, block.weight);
        variance = lanes_fused(lanes_mul(pull, pull), block.variance, variance);
    }
    lanes_sync();
    return sqrtf(lanes_sum(variance)) * turn->model.peaks[0].sigma / turn->model.peaks[0].height;
}

INLINE Refit refit_as(bool has_slope, bool has_share, int peaks, Turn *turn) {
    const Form form = {has_slope, has_share, peaks};
    Turn own = *turn; // a local copy can stay in registers
    ModelFit fit = {{0}, 0, false};
    fit_model(form, &own.samples, &own.model, &fit);
    const Refit refit = {fit.converged, fit.converged ? leave_residuals(form, &fit, &own) : 0};
    turn->model = own.model;
    return refit;
}

// A fit that converges leaves its residuals in place of the values.
INLINE_IN_SHORT_ROWS Refit refit_turn(Turn *turn) {
    if (turn->partner >= 0)
        return refit_as(true, true, 2, turn);
    if (turn->samples.frees_share)
        return turn->samples.frees_slope ? refit_as(true, true, 1, turn) : refit_as(false, true, 1, turn);
    return turn->samples.frees_slope ? refit_as(true, false, 1, turn) : refit_as(false, false, 1, turn);
}

// A clipped peak's flanks tell a slope, but no shape. As in GsFit, its clipped samples count if the flanks
// alone give a lower top.
INLINE Refit refit_clipped(const Refining *refining, Turn *turn) {
    turn->samples.weighs = turn->samples.frees_share = false;
    const Turn start = *turn;
    load_window(refining, false, turn);
    const float lowest = leave_out_clipped(refining, turn);
    const Refit refit = refit_turn(turn);
    if (refit.converged && turn->model.base + turn->model.peaks[0].height >= lowest)
        return refit;
    *turn = start;
    load_window(refining, false, turn);
    return refit_turn(turn);
}

INLINE Refit refit_unclipped(const Refining *refining, Turn *turn) {
    turn->partner = partner_of(refining, turn->own);
    if (turn->partner >= 0)
        turn->model.peaks[1] = profile_in_turn(turn, refining->known[turn->partner].shape);
    UNROLL
    for (int i = 0; i < 2; i++)
        if (turn->samples.frees_share && turn->model.peaks[i].share == 0)
            turn->model.peaks[i].share = FIRST_SHARE;
    load_window(refining, true, turn);
    return refit_turn(turn);
}

INLINE Profile profile_in_levels(const Turn *turn, int peak) {
    Profile shape = turn->model.peaks[peak];
    shape.height *= turn->height;
    shape.center += (float)turn->range.first;
    return shape;
}

INLINE float ground_under_peak(const Turn *turn) {
    return fused(turn->model.slope, turn->model.peaks[0].center - turn->model.pivot, turn->model.base);
}

INLINE void record_shape(const Turn *turn, Record *record) {
    record->sigma = turn->model.peaks[0].sigma;
    record->amplitude = turn->model.peaks[0].height * turn->height;
    record->offset = fused(ground_under_peak(turn), turn->height, turn->offset) + 0.0F;
}

// Gives the rms that the residuals would have after the blur across, so that it means the same as GsFit's.
INLINE float blurred_rms(const FitSettings *settings, const float *residuals, int count) {
    const float scale = -0.25F * LOG2_E / settings->blur_variance;
    Lanes sum = lanes_set(0);
    ROLLED
    for (int lag = 0; lag < count && (float)lag * (float)lag <= BLUR_LAG_VARIANCES * settings->blur_variance;
         lag++) {
        const Lanes weight = lanes_set(lag ? 2 * exact_exp2((float)lag * (float)lag * scale) : 1);
        ROLLED
        for (int i = 0; i < count - lag; i += LANES) {
            const Lanes product = lanes_mul(lanes_load(residuals + i, count - i),
                                            lanes_load(residuals + i + lag, count - lag - i));
            sum = lanes_fused(lanes_if_number(product, product), weight, sum);
        }
    }
    return settings->blur_noise * sqrtf(greater(lanes_sum(sum), 0) / numbers_among(residuals, count));
}

// A row that GsFit could not describe is trusted only if this model does.
INLINE void record_refit(const FitSettings *settings, const Turn *turn, Refit refit, Record *record) {
    const Profile peak = turn->model.peaks[0];
    const float *residuals = turn->samples.values;
    const int count = turn->samples.count;
    if (record->status == ROW_SATURATED) {
        record->rms = storable(residual_among(residuals, count).rms * turn->height);
    } else {
        const bool is_described =
            record->status == ROW_OK || !exceeds_noise(residual_among(residuals, count), peak.height,
                                                       roughness(residuals, count, 1, INFINITY));
        record->status = is_near_border(settings, peak.center + (float)turn->range.first, peak.sigma)
                             ? ROW_EDGE
                         : is_described ? ROW_OK
                                        : ROW_POOR_FIT;
        record->center_err = storable(refit.center_deviation * (own_deviation(record) / turn->height));
        record->rms = storable(blurred_rms(settings, residuals, count) * turn->height);
    }
    record->center = (double)(settings->first_position + turn->range.first) + (double)peak.center;
    record_shape(turn, record);
}

INLINE float flux_reach(float sigma) {
    return fused(2 * FLUX_SIGMAS, sigma, 4);
}

INLINE Range flux_range(const FitSettings *settings, const Turn *turn) {
    const Profile shape = profile_in_levels(turn, 0);
    return range_around(settings, shape.center, flux_reach(shape.sigma));
}

INLINE float turn_flux(const Refining *refining, Turn turn) {
    turn.partner = -1;
    load_samples(refining, flux_range(refining->settings, &turn), true, &turn);
    ROLLED
    for (int i = 0; i < turn.samples.count; i += LANES) {
        const Lanes ground = lanes_fused(lanes_sub(lanes_from(i), lanes_set(turn.model.pivot)),
                                         lanes_set(turn.model.slope), lanes_set(turn.model.base));
        lanes_store(refining->line.work + i, lanes_sub(lanes_load(turn.samples.values + i, LANES), ground));
    }
    lanes_sync();
    return flux_of(turn.samples.values, turn.samples.count, turn.model.peaks[0], turn.samples.over_pixels) *
           turn.height;
}

// For a peak that keeps its first fit.
INLINE void leave_first_residuals(const Refining *refining, Turn *turn) {
    const Form form = {false, true, 1};
    load_window(refining, false, turn);
    if (refining->known[turn->own].is_clipped)
        leave_out_clipped(refining, turn);
    leave_residuals(form, NULL, turn);
}

INLINE void learn_shapes(const Refining *refining, const Turn *turn) {
    lanes_sync();
    if (refining->settings->capacity > 1 && lane_first() == 0) {
        refining->known[turn->own].shape = profile_in_levels(turn, 0);
        if (turn->partner >= 0)
            refining->known[turn->partner].shape = profile_in_levels(turn, 1);
    }
    lanes_sync();
}

// Improves what is known of peak `own`. Its last turn also completes its record, and is left for extras_of.
INLINE Turn refine_peak(const Refining *refining, int own, bool is_last, Record *record) {
    const FitSettings *settings = refining->settings;
    const Refinement *refinement = &settings->refinement;
    const bool is_clipped = refining->known[own].is_clipped;
    const bool refits =
        pending_of(record).may_refit &&
        (is_clipped ? refinement->has_slope && record->status == ROW_SATURATED : changes_fit(refinement));
    const Turn start = start_turn(refining, own, record);
    Turn turn = start;
    Refit refit = {false, 0};
    if (refits)
        refit = is_clipped ? refit_clipped(refining, &turn) : refit_unclipped(refining, &turn);
    // A fit that has moved far describes something else.
    const bool is_better =
        refit.converged && fabsf(profile_in_levels(&turn, 0).center - start.model.peaks[0].center) <
                               MOST_REFIT_SIGMAS * greater(start.model.peaks[0].sigma, 1);
    if (is_better)
        learn_shapes(refining, &turn);
    if (!is_last)
        return turn;
    if (is_better) {
        record_refit(settings, &turn, refit, record);
    } else {
        turn = start;
        record->status = refits && row_is_trusted(record->status) ? (uint32_t)ROW_POOR_FIT : record->status;
        if (refinement->over_pixels)
            record_shape(&turn, record);
        if (refinement->wants_skew)
            leave_first_residuals(refining, &turn);
    }
    record->source = 0;
    return turn;
}

INLINE FitExtras no_extras(void) {
    const FitExtras extras = {canonical_nan(), canonical_nan(), 0, 0};
    return extras;
}

INLINE FitExtras extras_of(const Refining *refining, const Turn *turn) {
    const Refinement *refinement = &refining->settings->refinement;
    FitExtras extras = no_extras();
    if (refinement->wants_skew)
        extras.skew = storable(skew_of(turn->samples.values, turn->samples.count, turn->model.peaks[0]));
    if (refinement->wants_flux)
        extras.flux = storable(turn_flux(refining, *turn));
    extras.share = turn->model.peaks[0].share;
    extras.slope = turn->model.slope * turn->height;
    return extras;
}

INLINE KnownPeak lone_peak(const FitSettings *settings, const Record *record) {
    return known_peak(settings, record->amplitude, center_in_region(settings, record), record->sigma,
                      pending_of(record).unit_error == 0);
}

// Peaks of nearly one height may have changed places.
INLINE void sort_records(int count, Record *records, FitExtras *extras) {
    ROLLED
    for (int i = 1; i < count; i++) {
        ROLLED
        for (int place = i; place > 0 && records[place - 1].amplitude < records[place].amplitude; place--) {
            const Record record = records[place];
            const FitExtras extra = extras[place];
            records[place] = records[place - 1];
            extras[place] = extras[place - 1];
            records[place - 1] = record;
            extras[place - 1] = extra;
            records[place].peak = (uint32_t)place;
            records[place - 1].peak = (uint32_t)place - 1;
        }
    }
}

// Completes those of a line's records that are pending. `refining.known` is needed only for several peaks.
INLINE void refine_line(Refining refining, Record *records, FitExtras *extras) {
    const FitSettings *settings = refining.settings;
    KnownPeak lone = lone_peak(settings, records);
    if (settings->capacity == 1)
        refining.known = &lone;
    // Lorentzian wings reach all the other peaks.
    const int sweeps = settings->refinement.is_voigt && settings->capacity > 1 ? VOIGT_SWEEPS : 1;
    ROLLED
    for (int turn = 0; turn < sweeps * settings->peaks; turn++) {
        const int own = turn % settings->peaks;
        const bool is_last = turn / settings->peaks == sweeps - 1;
        Record record = records[own];
        FitExtras extra = no_extras();
        const bool is_pending = pending_of(&record).is_pending;
        if (is_pending) {
            const Turn done = refine_peak(&refining, own, is_last, &record);
            if (is_last)
                extra = extras_of(&refining, &done);
        }
        lanes_sync();
        if (is_last && (is_pending || !settings->is_second_fit) && lane_first() == 0) {
            records[own] = record;
            extras[own] = extra;
        }
    }
    if (lane_first() == 0)
        sort_records(settings->peaks, records, extras);
}
