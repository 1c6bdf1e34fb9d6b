// The Gauss-Newton fit of a richer model than GsFit's, from a start that is already close: one or two
// pseudo-Voigt peaks on a sloping ground, with weights, and integrated over each pixel.
#pragma once

#include "kernels/fit/gs_fit.h"

typedef struct {
    float height, center, sigma; // sigma is the width at half height over 2.3548
    float share;                 // of the Lorentzian
} Profile;

// Positions count from the first sample. The ground is base + slope (x - pivot).
typedef struct {
    float base, slope, pivot;
    Profile peaks[2];
} Model;

// The terms that the equations have room for. Each caller's is a constant, so that they stay in registers.
typedef struct {
    bool has_slope, has_share;
    int peaks;
} Form;

typedef struct {
    const float *values; // NaN samples take no part
    const float *beside; // the light of other peaks that has been taken out of them, or NULL
    int count;
    bool frees_slope, frees_share, over_pixels, weighs;
    float ground_variance, gain, least_variance; // the noise at a level of the model, to any scale
} ModelSamples;

enum { MOST_TERMS = 10, MOST_PRODUCTS = MOST_TERMS * (MOST_TERMS + 1) / 2 };

// The normal equations, row by row up to the diagonal.
typedef struct {
    float matrix[MOST_PRODUCTS], right[MOST_TERMS];
    float squares; // of the weighted residuals
} Equations;

INLINE int terms_of_peak(Form form) {
    return 3 + form.has_share;
}

// A peak's terms are its height, width, share and centre. Those of peak 0 come last.
INLINE int first_term(Form form, int peak) {
    return 1 + form.has_slope + (form.peaks - 1 - peak) * terms_of_peak(form);
}

INLINE int center_term(Form form, int peak) {
    return first_term(form, peak) + terms_of_peak(form) - 1;
}

INLINE int term_count(Form form) {
    return center_term(form, 0) + 1;
}

INLINE int on_or_below(int row, int column) {
    return row * (row + 1) / 2 + column;
}

// Three of these points integrate a pixel to 0.2% of the height at sigma 0.4.
#define PIXEL_NODE 0.387298335F
#define PIXEL_NODE_WEIGHT (5.0F / 18)

// Adds the peak's terms at the distances `z`. The first is the peak itself, at a height of 1.
INLINE void add_peak_terms(bool has_share, float share, Lanes z, float weight, Lanes *terms) {
    const Lanes zz = lanes_mul(z, z);
    Lanes shape = lanes_mul(lanes_bell(zz), lanes_set(weight)), fall = shape;
    if (has_share) {
        const Lanes lorentzian =
            lanes_div(lanes_set(1), lanes_fused(zz, lanes_set(0.5F / LN_2), lanes_set(1)));
        const Lanes weighted = lanes_mul(lorentzian, lanes_set(weight)), excess = lanes_sub(weighted, shape);
        fall = lanes_fused(lanes_mul(weighted, lorentzian), lanes_set(share / LN_2),
                           lanes_mul(shape, lanes_set(1 - share)));
        shape = lanes_fused(excess, lanes_set(share), shape);
        terms[2] = lanes_add(terms[2], excess);
    }
    terms[0] = lanes_add(terms[0], shape);
    terms[1] = lanes_fused(fall, zz, terms[1]);
    terms[2 + has_share] = lanes_fused(fall, z, terms[2 + has_share]);
}

INLINE Lanes profile_z(Profile peak, int first) {
    return lanes_mul(lanes_sub(lanes_from(first), lanes_set(peak.center)), lanes_set(1 / peak.sigma));
}

INLINE void peak_terms(bool has_share, bool over_pixels, Profile peak, int first, Lanes *terms) {
    const Lanes z = profile_z(peak, first);
    UNROLL_INLINED
    for (int k = 0; k < 3 + has_share; k++)
        terms[k] = lanes_set(0);
    add_peak_terms(has_share, peak.share, z, over_pixels ? 1 - 2 * PIXEL_NODE_WEIGHT : 1, terms);
    if (!over_pixels)
        return;
    const Lanes node = lanes_set(PIXEL_NODE / peak.sigma);
    add_peak_terms(has_share, peak.share, lanes_sub(z, node), PIXEL_NODE_WEIGHT, terms);
    add_peak_terms(has_share, peak.share, lanes_add(z, node), PIXEL_NODE_WEIGHT, terms);
}

INLINE Lanes profile_light(bool over_pixels, Profile peak, int first) {
    Lanes terms[4];
    if (peak.share == 0)
        peak_terms(false, over_pixels, peak, first, terms);
    else
        peak_terms(true, over_pixels, peak, first, terms);
    return lanes_mul(terms[0], lanes_set(peak.height));
}

// The model at eight samples. The weights of NaN samples are 0, and their residuals NaN.
typedef struct {
    Lanes terms[MOST_TERMS], residual, variance, weight;
} ModelBlock;

INLINE void model_block(Form form, const ModelSamples *samples, const Model *model, int first,
                        ModelBlock *block) {
    const int left = samples->count - first;
    Lanes level = lanes_set(model->base);
    block->terms[0] = lanes_set(1);
    if (form.has_slope) {
        block->terms[1] = lanes_sub(lanes_from(first), lanes_set(model->pivot));
        level = lanes_fused(block->terms[1], lanes_set(model->slope), level);
    }
    UNROLL_INLINED
    for (int peak = 0; peak < form.peaks; peak++) {
        Lanes *terms = block->terms + first_term(form, peak);
        peak_terms(form.has_share, samples->over_pixels, model->peaks[peak], first, terms);
        level = lanes_fused(terms[0], lanes_set(model->peaks[peak].height), level);
    }
    block->residual = lanes_sub(lanes_load(samples->values + first, left), level);
    if (samples->beside)
        level = lanes_add(level, lanes_load(samples->beside + first, left));
    block->variance =
        lanes_greater(lanes_fused(level, lanes_set(samples->gain), lanes_set(samples->ground_variance)),
                      lanes_set(samples->least_variance));
    block->weight = lanes_if_number(
        block->residual, samples->weighs ? lanes_div(lanes_set(1), block->variance) : lanes_set(1));
}

INLINE void set_up_equations(Form form, const ModelSamples *samples, const Model *model,
                             Equations *equations) {
    const int terms = term_count(form);
    Lanes matrix[MOST_PRODUCTS], right[MOST_TERMS], squares = lanes_set(0);
    UNROLL_INLINED
    for (int row = 0; row < terms; row++) {
        right[row] = squares;
        UNROLL_INLINED
        for (int column = 0; column <= row; column++)
            matrix[on_or_below(row, column)] = squares;
    }
    ROLLED
    for (int i = 0; i < samples->count; i += LANES) {
        ModelBlock block;
        model_block(form, samples, model, i, &block);
        const Lanes residual = lanes_if_number(block.residual, block.residual);
        squares = lanes_fused(lanes_mul(block.weight, residual), residual, squares);
        UNROLL_INLINED
        for (int row = 0; row < terms; row++) {
            const Lanes weighted = lanes_mul(block.weight, block.terms[row]);
            right[row] = lanes_fused(weighted, residual, right[row]);
            UNROLL_INLINED
            for (int column = 0; column <= row; column++)
                matrix[on_or_below(row, column)] =
                    lanes_fused(weighted, block.terms[column], matrix[on_or_below(row, column)]);
        }
    }
    equations->squares = lanes_sum(squares);
    UNROLL_INLINED
    for (int row = 0; row < terms; row++) {
        equations->right[row] = lanes_sum(right[row]);
        UNROLL_INLINED
        for (int column = 0; column <= row; column++)
            equations->matrix[on_or_below(row, column)] = lanes_sum(matrix[on_or_below(row, column)]);
    }
}

// The terms with a bit in `held` keep their values, and so do those that the others already describe.
INLINE void factorize_model(Form form, const float *matrix, unsigned held, float *factors) {
    UNROLL_INLINED
    for (int row = 0; row < term_count(form); row++) {
        float unscaled[MOST_TERMS] = {0}, pivot = matrix[on_or_below(row, row)];
        UNROLL_INLINED
        for (int column = 0; column < row; column++) {
            float value = matrix[on_or_below(row, column)];
            UNROLL_INLINED
            for (int k = 0; k < column; k++)
                value = fused(-unscaled[k], factors[on_or_below(column, k)], value);
            unscaled[column] = value;
            factors[on_or_below(row, column)] = value * factors[on_or_below(column, column)];
            pivot = fused(-value, factors[on_or_below(row, column)], pivot);
        }
        const bool is_free = !(held >> row & 1) && pivot > LEAST_PIVOT_SHARE * matrix[on_or_below(row, row)];
        factors[on_or_below(row, row)] = is_free ? 1 / pivot : 0;
    }
}

INLINE void solve_model(Form form, const float *factors, const float *right, float *step) {
    UNROLL_INLINED
    for (int row = 0; row < term_count(form); row++) {
        step[row] = right[row];
        UNROLL_INLINED
        for (int k = 0; k < row; k++)
            step[row] = fused(-factors[on_or_below(row, k)], step[k], step[row]);
    }
    UNROLL_INLINED
    for (int row = term_count(form) - 1; row >= 0; row--) {
        step[row] *= factors[on_or_below(row, row)];
        UNROLL_INLINED
        for (int k = row + 1; k < term_count(form); k++)
            step[row] = fused(-factors[on_or_below(k, row)], step[k], step[row]);
    }
}

// Gives the column of the inverse matrix that belongs to the centre of `peak`.
INLINE void center_response(Form form, const float *factors, int peak, float *response) {
    float unit[MOST_TERMS];
    UNROLL_INLINED
    for (int k = 0; k < term_count(form); k++)
        unit[k] = k == center_term(form, peak);
    solve_model(form, factors, unit, response);
}

// Gives a bit for the term of each share that stands at 0 or 1 and that `step` would take beyond.
INLINE unsigned shares_at_bounds(Form form, const Model *model, const float *step) {
    unsigned bits = 0;
    UNROLL_INLINED
    for (int peak = 0; peak < form.peaks * form.has_share; peak++) {
        const int term = first_term(form, peak) + 2;
        const float share = model->peaks[peak].share;
        bits |= (unsigned)((share <= 0 && step[term] < 0) || (share >= 1 && step[term] > 0)) << term;
    }
    return bits;
}

INLINE void find_step(Form form, const ModelSamples *samples, const Model *model, const Equations *equations,
                      float *factors, float *step) {
    unsigned held = (unsigned)(form.has_slope && !samples->frees_slope) << 1;
    UNROLL_INLINED
    for (int peak = 0; peak < form.peaks * form.has_share; peak++)
        held |= (unsigned)!samples->frees_share << (first_term(form, peak) + 2);
    ROLLED
    for (;;) {
        factorize_model(form, equations->matrix, held, factors);
        solve_model(form, factors, equations->right, step);
        const unsigned more = shares_at_bounds(form, model, step) & ~held;
        if (!more)
            return;
        held |= more;
    }
}

// Moves the model by this `part` of `step`, and gives the step's relative size. If only less of it is safe,
// this takes that and gives infinity.
INLINE float take_model_step(Form form, const float *step, float part, Model *model) {
    float size = 0, most = part;
    UNROLL_INLINED
    for (int peak = 0; peak < form.peaks; peak++) {
        const float *own = step + first_term(form, peak), inverse = 1 / model->peaks[peak].height;
        size = greater(greater(fabsf(own[0]), fabsf(own[1])) * inverse, size);
        size = greater(CENTER_STEP_WEIGHT * fabsf(step[center_term(form, peak)]) * inverse, size);
        if (form.has_share && own[2] != 0) {
            const float change = own[2] * inverse, share = model->peaks[peak].share;
            size = greater(SHARE_STEP_WEIGHT * fabsf(change), size);
            // The margin takes the share to its very bound, whatever the rounding.
            most = lesser(((change > 0 ? 1 - share : share) + 1e-3F) / fabsf(change), most);
        }
    }
    const float scale = lesser(LONGEST_MODEL_STEP / size, most);
    model->base = fused(step[0], scale, model->base);
    if (form.has_slope)
        model->slope = fused(step[1], scale, model->slope);
    UNROLL_INLINED
    for (int peak = 0; peak < form.peaks; peak++) {
        Profile *profile = &model->peaks[peak];
        const float *own = step + first_term(form, peak), relative = scale / profile->height;
        profile->center = fused(step[center_term(form, peak)] * relative, profile->sigma, profile->center);
        profile->height *= fused(own[0], relative, 2) / fused(-own[0], relative, 2);
        profile->sigma *= fused(own[1], relative, 2) / fused(-own[1], relative, 2);
        if (form.has_share)
            profile->share = lesser(greater(fused(own[2], relative, profile->share), 0), 1);
    }
    return scale < part ? INFINITY : size;
}

INLINE bool is_plausible_profile(Profile peak, int count) {
    const Gaussian shape = {peak.height, 0, peak.center, peak.sigma, 1 / peak.sigma};
    return is_plausible(shape, count);
}

typedef struct {
    float factors[MOST_PRODUCTS]; // L D L^T, with the inverse of D on the diagonal
    float squares;                // of the weighted residuals, before the last step
    bool converged;
} ModelFit;

INLINE void fit_model(Form form, const ModelSamples *samples, Model *model, ModelFit *fit) {
    fit->converged = false;
    ROLLED
    for (int evaluation = 1; evaluation <= MAX_MODEL_EVALUATIONS && !fit->converged; evaluation++) {
        Equations equations = {{0}, {0}, 0};
        float step[MOST_TERMS], gain = 0;
        set_up_equations(form, samples, model, &equations);
        find_step(form, samples, model, &equations, fit->factors, step);
        fit->squares = equations.squares;
        UNROLL_INLINED
        for (int k = 0; k < term_count(form); k++)
            gain = fused(step[k], equations.right[k], gain);
        // A fit that takes long swings about its end, as on a faint line, and half steps settle it.
        const float size = take_model_step(form, step, evaluation > FULL_MODEL_STEPS ? 0.5F : 1, model);
        UNROLL_INLINED
        for (int peak = 0; peak < form.peaks; peak++)
            if (!is_plausible_profile(model->peaks[peak], samples->count) ||
                fit->factors[on_or_below(center_term(form, peak), center_term(form, peak))] == 0)
                return;
        const float least_gain =
            FINAL_MODEL_ERRORS * FINAL_MODEL_ERRORS * equations.squares / (float)samples->count;
        fit->converged = size < MODEL_TOLERANCE || (is_finite(size) && gain < least_gain);
    }
}
