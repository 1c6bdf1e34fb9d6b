// A frame's noise as a function of the level, pooled from its rows, and the `center_err` that follows from
// it.
#pragma once

#include "kernels/fit/row_noise.h"
#include "kernels/team.h"

// The variance is ground + gain (level - ground_level) / unit, in squares of `unit` gray levels.
typedef struct {
    float unit, inverse_unit;
    float ground_level, ground, gain;
    float usual_excess; // the ratio of the rows' own estimates to it
    bool holds;         // enough rows have told it to replace each one's own estimate
} FrameNoise;

typedef struct {
    float first, second;
} SumPair;

// The team fills in two terms for each row, and a group for each adds them in the order of the lanes. The
// padding puts those groups on different banks of a GPU's shared memory.
typedef struct {
    float of_rows[2][POOLED_ROWS + LANES];
    float sums[2];
} RowTerms;

typedef struct {
    const float *levels, *deviations;
    int count;
    RowTerms *terms;
} NoiseSeries;

// A choice in place of the mask would keep compilers from vectorising the loops.
INLINE void set_terms(NoiseSeries series, int row, bool counts, float first, float second) {
    const uint32_t mask = counts ? UINT32_MAX : 0;
    series.terms->of_rows[0][row] = float_from_bits(float_bits(first) & mask);
    series.terms->of_rows[1][row] = float_from_bits(float_bits(second) & mask);
}

NOINLINE SumPair sum_terms(RowTerms *terms, int count) {
    // So many are loaded at once. POOLED_ROWS is a multiple of it.
    enum { STRETCH = 8 * LANES };
    const int padded = (count + STRETCH - 1) / STRETCH * STRETCH;
    TEAM_LOOP(i, count, padded) terms->of_rows[0][i] = terms->of_rows[1][i] = 0;
    team_sync();
    ROLLED
    for (int term = team_first() / LANE_STEP; term < 2; term += TEAM_STEP / LANE_STEP) {
        Lanes lanes = lanes_set(0);
        ROLLED
        for (int first = 0; first < padded; first += STRETCH) {
            UNROLL
            for (int i = 0; i < STRETCH; i += LANES)
                lanes = lanes_add(lanes, lanes_load(&terms->of_rows[term][first + i], LANES));
        }
        const float sum = lanes_sum(lanes);
        if (lane_first() == 0)
            terms->sums[term] = sum;
    }
    team_sync();
    const SumPair sums = {terms->sums[0], terms->sums[1]};
    return sums;
}

// The rows that tell anything.
typedef struct {
    float count, mean_level;
} TellingRows;

INLINE TellingRows telling_rows(NoiseSeries series) {
    TEAM_LOOP(i, 0, series.count) set_terms(series, i, is_number(series.levels[i]), 1, series.levels[i]);
    const SumPair sums = sum_terms(series.terms, series.count);
    const TellingRows rows = {sums.first, sums.second / sums.first};
    return rows;
}

// One row of a series in the law's units.
typedef struct {
    float above, variance;
} RowNoise;

INLINE RowNoise row_in_units(const FrameNoise *law, NoiseSeries series, int row) {
    const float deviation = series.deviations[row] * law->inverse_unit;
    const RowNoise noise = {(series.levels[row] - law->ground_level) * law->inverse_unit,
                            deviation * deviation};
    return noise;
}

// Gives about the geometric mean of variance / x, from sums of the floats' leading bits, which are exact.
INLINE float rough_ratio(const FrameNoise *law, NoiseSeries series, bool rises) {
    enum { DROPPED_BITS = 20, BITS_OF_ONE = 0x3F800000 >> DROPPED_BITS };
    TEAM_LOOP(i, 0, series.count) {
        const RowNoise row = row_in_units(law, series, i);
        const float ratio = row.variance / (rises ? row.above : 1);
        set_terms(series, i, is_finite(ratio) & (ratio > 0),
                  (float)((int)(float_bits(ratio) >> DROPPED_BITS) - BITS_OF_ONE), 1);
    }
    const SumPair sums = sum_terms(series.terms, series.count);
    return sums.second > 0
               ? float_from_bits((uint32_t)((int)(sums.first / sums.second) + BITS_OF_ONE) << DROPPED_BITS)
               : 0;
}

INLINE float least_variance(float ground) {
    return greater(LEAST_GROUND_SHARE * ground, LEAST_VARIANCE);
}

// Fits variance = base + k x and gives k, where x is the level above the law's ground if `rises`, and else 1.
// Rows far above that have an edge or a cosmic ray, and are left out.
NOINLINE float fit_variances(FrameNoise law, NoiseSeries series, bool rises) {
    const float base = rises ? law.ground : 0, least = least_variance(base);
    float slope = GEOMETRIC_SHORTFALL * rough_ratio(&law, series, rises);
    ROLLED
    for (int round = 0; round < POOLING_ROUNDS; round++) {
        TEAM_LOOP(i, 0, series.count) {
            const RowNoise row = row_in_units(&law, series, i);
            const float x = rises ? row.above : 1, inverse = 1 / greater(fused(x, slope, base), least);
            const float t = x * inverse, u = (row.variance - base) * inverse;
            set_terms(series, i, row.variance * inverse < OUTLIER_VARIANCES, t * u, t * t);
        }
        const SumPair sums = sum_terms(series.terms, series.count);
        const float found = sums.first / sums.second;
        slope = is_finite(found) ? greater(found, 0) : slope;
    }
    return slope;
}

INLINE float variance_at(const FrameNoise *law, float level) {
    return greater(fused((level - law->ground_level) * law->inverse_unit, law->gain, law->ground),
                   least_variance(law->ground));
}

// Noise that does not rise with the level is taken as even, since the line may have less than the ground.
INLINE FrameNoise law_through(FrameNoise law, NoiseSeries flanks) {
    law.gain = fit_variances(law, flanks, true);
    if (law.gain == 0)
        law.ground = fit_variances(law, flanks, false);
    return law;
}

// The bits of a float that is not negative are in its order.
INLINE float greatest_deviation(NoiseSeries series) {
    float greatest = 0;
    CREW_LOOP(i, 0, series.count) greatest = greater(series.deviations[i], greatest);
    return float_from_bits((uint32_t)crew_greatest((int)float_bits(greatest)));
}

// Gives the sum of the ratios of the rows' variances to the law's.
INLINE float summed_excess(const FrameNoise *law, NoiseSeries series) {
    TEAM_LOOP(i, 0, series.count) {
        const RowNoise row = row_in_units(law, series, i);
        const float ratio =
            row.variance / greater(fused(row.above, law->gain, law->ground), least_variance(law->ground));
        set_terms(series, i, is_number(ratio), ratio, 0);
    }
    return sum_terms(series.terms, series.count).first;
}

// The whole team calls this, and shares `terms`.
INLINE FrameNoise frame_noise_of(const FitSettings *settings, const ComparedRows *compared,
                                 const PooledRows *pooled, RowTerms *terms) {
    const int count = compared_rows(settings).count;
    const NoiseSeries grounds = {compared->ground_levels, compared->ground_deviations, count, terms},
                      flanks = {compared->flank_levels, compared->flank_deviations, count, terms},
                      own = {pooled->levels, pooled->deviations, pooled_rows(settings).count, terms};
    const FrameNoise even = {1, 1, 0, 1, 0, 1, false};
    const float unit = greatest_deviation(own);
    const TellingRows own_rows = telling_rows(own);
    FrameNoise of_ground = {unit, 1 / unit, telling_rows(grounds).mean_level,   0,
                            0,    1,        own_rows.count >= LEAST_POOLED_ROWS};
    if (!is_finite(of_ground.inverse_unit + of_ground.ground_level))
        return even;
    of_ground.ground = fit_variances(of_ground, grounds, false);
    const FrameNoise across = law_through(of_ground, own);
    const float told = telling_rows(flanks).count, level = own_rows.mean_level;
    if (told < LEAST_POOLED_ROWS)
        return across;
    // Both estimates can only err upwards: one by the profile's corners, and the other by the line's bends.
    FrameNoise along = law_through(of_ground, flanks);
    // By Wilson and Hilferty, chance leaves a mean of so many squares above the cube of this.
    const float spread = 2 / (9 * told), root = 1 - spread - COMPARED_DOUBT * sqrtf(spread);
    if (!(variance_at(&along, level) < root * root * root * variance_at(&across, level)))
        return across;
    along.usual_excess = summed_excess(&along, own) / own_rows.count;
    return along;
}

// Gives the record of row y its final `center_err`. A row that is far rougher than the law keeps that excess.
INLINE void settle_error(const FitSettings *settings, const FrameNoise *law, int y, Record *record) {
    const Pending pending = pending_of(record);
    if (pending.is_typical && law->holds) {
        const float expected = variance_at(law, flank_level(settings, record)) * border_noise(settings, y);
        const float own = own_deviation(record) * law->inverse_unit;
        const float excess = greater(fused(own, own, -OUTLIER_VARIANCES * law->usual_excess * expected), 0);
        const float error = pending.unit_error * law->unit * sqrtf(expected + excess);
        record->center_err = is_finite(error) ? error : record->center_err;
    }
    if (!refines(settings))
        record->source = 0;
}
