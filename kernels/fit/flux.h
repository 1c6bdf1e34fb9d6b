// The columns `flux` and `skew`, and how far from a peak its row is free of other light.
#pragma once

#include "kernels/fit/model.h"
#include "kernels/fit/noise.h"

// One side of a peak, from `start` to `room` samples away from its middle, in steps of `width` samples.
typedef struct {
    const float *middle;
    int direction, start, room, width;
} Side;

// Gives the distance of the valley after which the steps' sums rise by more than `least_rise`, or -1.
INLINE int valley_before_rise(Side side, float least_rise) {
    float lowest = INFINITY;
    int valley = side.start;
    ROLLED
    for (int first = side.start; first + side.width - 1 <= side.room; first += side.width) {
        float sum = 0;
        ROLLED
        for (int k = 0; k < side.width; k++)
            sum += side.middle[side.direction * (first + k)];
        if (sum - lowest > least_rise)
            return valley;
        valley = sum < lowest + 0.5F * least_rise ? first + side.width / 2 : valley;
        lowest = lesser(sum, lowest);
    }
    return -1;
}

// Gives the distance up to which the side only falls, but for its noise.
NOINLINE int clear_distance(Side side, float least_rise) {
    const float noise = even_roughness(side.middle + (side.direction > 0 ? side.start : -side.room),
                                       side.room - side.start + 1, 1);
    const int valley =
        valley_before_rise(side, greater(least_rise, CLEAR_RISE_NOISE * noise * sqrtf((float)side.width)));
    return valley < 0 ? side.room : valley;
}

INLINE int nearest_sample(Profile peak, int count) {
    // NOLINTNEXTLINE(bugprone-incorrect-roundings): part of the exact arithmetic
    return (int)(lesser(greater(peak.center, 0), (float)(count - 1)) + 0.5F);
}

// Gives that distance for both sides, so that a slope cancels. The peak's centre counts from the first value.
INLINE_IN_SHORT_ROWS int clear_reach(const float *values, int count, Profile peak) {
    const int middle = nearest_sample(peak, count), room = lesser_int(middle, count - 1 - middle);
    Side side = {values + middle, 0, (int)lesser(fused(CLEAR_FROM_SIGMAS, peak.sigma, 1), (float)room), room,
                 greater_int((int)lesser(peak.sigma, (float)room), 2)};
    const float least_rise = CLEAR_RISE_SHARE * peak.height * (float)side.width;
    // Beside a bright peak there is seldom any such rise, and then the noise need not be known.
    bool rises = false;
    for (int i = lane_first(); i < 2; i += LANE_STEP) {
        side.direction = 2 * i - 1;
        rises = rises || valley_before_rise(side, least_rise) >= 0;
    }
    if (!lanes_votes(rises))
        return room;
    int reach = room;
    for (side.direction = -1; side.direction <= 1; side.direction += 2)
        reach = lesser_int(clear_distance(side, least_rise), reach);
    return reach;
}

typedef struct {
    float count, values, light; // sums over the valid samples
    float lost_light;           // of the others
} LightSums;

INLINE void add_light(const float *values, Range range, Profile peak, bool over_pixels, LightSums *sums) {
    Lanes count = lanes_set(0), total = count, light = count, all = count;
    ROLLED
    for (int x = range.first; x < range.end; x += LANES) {
        const Lanes value = lanes_load(values + x, range.end - x),
                    model = profile_light(over_pixels, peak, x);
        count = lanes_count(count, value);
        total = lanes_add(total, lanes_if_number(value, value));
        light = lanes_add(light, lanes_if_number(value, model));
        all = lanes_add(all, lanes_if_less(lanes_from(x), lanes_set((float)range.end), model));
    }
    const float seen = lanes_sum(light);
    sums->count += lanes_sum(count);
    sums->values += lanes_sum(total);
    sums->light += seen;
    sums->lost_light += lanes_sum(all) - seen;
}

// Gives the light of the peak's Lorentzian part beyond this distance, on one side.
INLINE float wing_light(Profile peak, float distance) {
    const float squared_half_width = 2 * LN_2 * peak.sigma * peak.sigma;
    distance = greater(distance, peak.sigma);
    return peak.height * peak.share * squared_half_width / (distance + squared_half_width / (3 * distance));
}

// Sums `values` above their ground, which is their mean in a band on each side, or 0 if there is no room for
// those. The fitted shape only tells what lies in the bands, beyond them and in invalid pixels.
INLINE_IN_SHORT_ROWS float flux_of(const float *values, int count, Profile peak, bool over_pixels) {
    const int middle = nearest_sample(peak, count), reach = clear_reach(values, count, peak);
    const int least = (int)lesser(fused(LEAST_FLUX_SIGMAS, peak.sigma, 1), (float)count);
    const int half = greater_int(reach / 2, least);
    const Range all = {0, count}, around = {middle - half, middle + half + 1},
                window = range_overlap(around, all);
    const Range before = {middle - reach, around.first}, after = {around.end, middle + reach + 1};
    LightSums inside = {0, 0, 0, 0}, bands = inside;
    add_light(values, window, peak, over_pixels, &inside);
    add_light(values, before, peak, over_pixels, &bands);
    add_light(values, after, peak, over_pixels, &bands);
    const float proportion = bands.count >= LEAST_BAND_SAMPLES ? inside.count / bands.count : 0;
    const float brightness =
        fused(-proportion, bands.values, inside.values) / fused(-proportion, bands.light, inside.light);
    return brightness *
           (inside.light + inside.lost_light + wing_light(peak, peak.center - (float)window.first + 0.5F) +
            wing_light(peak, (float)window.end - 0.5F - peak.center));
}

// Gives the skewness of the Gram-Charlier series, 1 + skew (z^3 - 3 z) / 6, that fits the residuals best. The
// fit's centre has taken up the part 1.5 z of that.
INLINE float skew_of(const float *residuals, int count, Profile peak) {
    Lanes products = lanes_set(0), squares = products;
    ROLLED
    for (int i = 0; i < count; i += LANES) {
        const Lanes residual = lanes_load(residuals + i, count - i), z = profile_z(peak, i),
                    zz = lanes_mul(z, z);
        const Lanes term = lanes_mul(lanes_mul(lanes_sub(zz, lanes_set(1.5F)), z), lanes_bell(zz));
        products = lanes_add(products, lanes_if_number(residual, lanes_mul(term, residual)));
        squares = lanes_add(squares, lanes_if_number(residual, lanes_mul(term, term)));
    }
    return 6 * lanes_sum(products) / (lanes_sum(squares) * peak.height);
}
