// The columns `optimal` and `optimal_err`, after Horne (1986): each row's flux under the trace's own mean
// profile, with weights from the noise and without outlying pixels. It starts from the judged records.
#pragma once

#include "kernels/peak.h"
#include "kernels/source.h"
#include "kernels/team.h"

// The profile is tabled in steps of 1 / PROFILE_STEPS sigmas, over PROFILE_SIGMAS on each side.
enum { PROFILE_STEPS = 6, PROFILE_SIGMAS = 14, PROFILE_HALF = PROFILE_STEPS * PROFILE_SIGMAS };
enum { PROFILE_BINS = 2 * PROFILE_HALF + 1 };

typedef struct {
    float light[PROFILE_BINS], weight[PROFILE_BINS];
    int reach, aperture; // in bins: of the row's part that is fitted, and of the trace's light
    float floor;         // the table's level where the trace has no light
} ProfileRoom;

typedef struct {
    const Work *work;
    int frame, number;
} Trace;

INLINE size_t record_index(Trace trace, int y) {
    const FitSettings *settings = &trace.work->settings;
    return ((size_t)trace.frame * (size_t)settings->lines + (size_t)y) * (size_t)settings->peaks +
           (size_t)trace.number;
}

INLINE const Record *trace_record(Trace trace, int y) {
    return trace.work->records + record_index(trace, y);
}

INLINE float record_position(Trace trace, const Record *record) {
    return (float)(record->center - (double)trace.work->settings.first_position);
}

// Sets where the trace runs in row y, and how wide it is. A row's own centre would follow the noise and add
// it to the flux, so this is a straight line through the trusted rows around it, unless a row that may have a
// step plainly differs. The position is NaN if the row is not along the trace.
INLINE void place_trace(Trace trace, int y) {
    const Work *work = trace.work;
    const Record *own = trace_record(trace, y);
    const Seed seed = alone_peak(work, trace.frame, trace.number, y)->seed;
    const bool is_trusted = row_is_trusted(own->status);
    const float origin = is_trusted ? record_position(trace, own) : seed.position;
    const int lines = work->settings.lines;
    float count = 0, rows = 0, squares = 0, offsets = 0, products = 0, sigmas = 0;
    for (int k = 0; seed.kind >= SEED_ON_PATH && k < lines && (k <= PLACING_ROWS || count < PLACING_ROWS);
         k++)
        for (int side = k ? -1 : 1; side <= 1; side += 2) {
            const int row = side * k;
            const Record *other = y + row >= 0 && y + row < lines ? trace_record(trace, y + row) : NULL;
            if (!other || !row_is_trusted(other->status))
                continue;
            const float offset = record_position(trace, other) - origin;
            count++;
            rows += (float)row;
            squares += squared((float)row);
            offsets += offset;
            products = fused((float)row, offset, products);
            sigmas += other->sigma;
        }
    const float spread = squares - squared(rows) / count;
    const float slope = spread > 0 ? (products - rows * offsets / count) / spread : 0;
    const float offset = (offsets - slope * rows) / count, sigma = sigmas / count;
    const bool may_step = !work->settings.path.is_trace || count == 0;
    const bool differs =
        is_trusted && may_step && !(fabsf(offset) < fused(SHIFT_DEVIATIONS, own->center_err, 0.1F * sigma));
    PeakExtras *extras = peak_extras(work, trace.frame, trace.number, y);
    extras->trace_position = differs ? origin : count > 0 ? origin + offset : canonical_nan();
    extras->trace_sigma = count > 0 ? sigma : own->sigma;
}

INLINE float bell_at(const Record *record, float distance) {
    return record->amplitude * exact_exp2(-0.5F * LOG2_E * lesser(squared(distance / record->sigma), 100));
}

typedef struct {
    float value;  // less `beside`; NaN if the sample tells nothing
    float beside; // the fitted light of the traces beside this one, whose noise stays
} OwnSample;

INLINE OwnSample own_sample(Trace trace, int x, int y) {
    const Work *work = trace.work;
    OwnSample sample = {canonical_nan(), 0};
    if (x < 0 || x >= work->settings.length)
        return sample;
    const float top = frame_top(work, trace.frame);
    if (trace_record(trace, y)->status == ROW_SATURATED &&
        stored_at(&work->source, trace.frame, x, y) >= (top > 0 ? top : work->settings.clipping.full_scale))
        return sample;
    for (int side = -1; side <= 1; side += 2) {
        const Record *other = trace.number + side >= 0 && trace.number + side < work->settings.peaks
                                  ? trace_record(trace, y) + side
                                  : NULL;
        if (other && other->status != ROW_NO_PEAK)
            sample.beside += bell_at(other, (float)x - record_position(trace, other));
    }
    sample.value = signal_at(&work->source, SIGNAL_GRAY, trace.frame, x, y) - sample.beside;
    return sample;
}

INLINE float ground_variance(Trace trace) {
    const Noise *noise = &trace.work->surveys[trace.frame].noise[0];
    return greater(trace.work->laws[trace.frame].ground * squared(noise->deviation * noise->sharing), 1e-30F);
}

// Adds a trusted row to the profile, by its height. A sample far from its row's fit has a cosmic ray, or
// another sky than the rows that it borrowed from. Each bin belongs to one thread of the team.
INLINE void add_to_profile(Trace trace, int y, ProfileRoom *room) {
    const Work *work = trace.work;
    const FrameLaw *law = &work->laws[trace.frame];
    const Record record = *trace_record(trace, y);
    const PeakExtras place = *peak_extras(work, trace.frame, trace.number, y);
    if (!row_is_trusted(record.status) ||
        excess_residual(law, alone_peak(work, trace.frame, trace.number, y)) > 0)
        return;
    const float step = place.trace_sigma / PROFILE_STEPS,
                height = record.amplitude * record.sigma / place.trace_sigma;
    const float of_ground = ground_variance(trace), gain = photon_gain(law);
    // A thread that has the next bin too mostly meets the same sample there.
    int known = INT32_MIN;
    float above = 0;
    bool is_near = false;
    TEAM_LOOP(bin, PROFILE_BINS) {
        const float middle =
            fused((float)(bin - PROFILE_HALF) / PROFILE_STEPS, place.trace_sigma, place.trace_position);
        for (int x = nearest_int(middle - step + 0.5F); (float)x < middle + step; x++) {
            if (x != known) {
                const float fitted = bell_at(&record, (float)x - place.trace_position);
                above = own_sample(trace, x, y).value - record.offset;
                is_near =
                    fabsf(above - fitted) <
                    fused(OUTLIER_DEVIATIONS, sqrtf(fused(gain, fitted, of_ground)), OUTLIER_SHARE * height);
                known = x;
            }
            const float share = is_near ? greater(1 - fabsf((float)x - middle) / step, 0) : 0;
            room->light[bin] += share > 0 ? share * above : 0;
            room->weight[bin] = fused(share, height, room->weight[bin]);
        }
    }
}

// Gives the profile's mean over the bins at these distances on one side, or NaN.
INLINE float profile_mean(const ProfileRoom *room, int side, int from, int to) {
    float light = 0, weight = 0;
    for (int i = from; i <= lesser_int(to, PROFILE_HALF); i++) {
        light += room->light[PROFILE_HALF + side * i];
        weight += room->weight[PROFILE_HALF + side * i];
    }
    return weight > 0 ? light / weight : canonical_nan();
}

// The fitted part ends alike on both sides, where other light rises or the row ends. Its outer part is sky.
INLINE void bound_profile(ProfileRoom *room) {
    int reach = PROFILE_HALF;
    for (int side = -1; side <= 1; side += 2) {
        float low = INFINITY;
        for (int i = 2 * PROFILE_STEPS; i < reach; i += PROFILE_STEPS) {
            const float mean = profile_mean(room, side, i, i + 2 * PROFILE_STEPS);
            reach = mean < low + OTHER_LIGHT_SHARE ? reach : i;
            low = lesser(mean, low);
        }
    }
    room->reach = greater_int(reach, 3 * PROFILE_STEPS);
    room->aperture = lesser_int(greater_int(room->reach / 2, 4 * PROFILE_STEPS), room->reach);
    const float floor = 0.5F * (profile_mean(room, -1, room->aperture + 1, room->reach) +
                                profile_mean(room, 1, room->aperture + 1, room->reach));
    room->floor = is_number(floor) ? floor : 0;
}

// Gives the profile so many bins from its middle.
INLINE float profile_at(const ProfileRoom *room, float bins) {
    if (!(fabsf(bins) < (float)room->aperture))
        return 0;
    const int before = nearest_int(bins - 0.5F), at = PROFILE_HALF + before;
    const float share = bins - (float)before;
    const float weight = fused(share, room->weight[at + 1] - room->weight[at], room->weight[at]);
    return weight > 0
               ? fused(share, room->light[at + 1] - room->light[at], room->light[at]) / weight - room->floor
               : 0;
}

// A row's flux and sky, in heights of the profile and in gray levels.
typedef struct {
    float height, sky, variance;
    int left_out[MOST_OUTLIERS];
} Extraction;

typedef struct {
    Range samples;
    float position, bins_in_pixel;
} Cut;

INLINE OwnSample kept_sample(Trace trace, const Extraction *fit, int x, int y) {
    bool is_kept = true;
    UNROLL
    for (int i = 0; i < MOST_OUTLIERS; i++)
        is_kept = is_kept && fit->left_out[i] != x;
    const OwnSample none = {canonical_nan(), 0};
    return is_kept ? own_sample(trace, x, y) : none;
}

// Solves for the height and the sky, with the variances that the earlier height gives.
INLINE void fit_profile(Trace trace, const ProfileRoom *room, Cut cut, int y, Extraction *fit) {
    const float per_light = photon_gain(&trace.work->laws[trace.frame]) / ground_variance(trace),
                gain = per_light * greater(fit->height, 0);
    float weights = 0, shapes = 0, squares = 0, values = 0, products = 0;
    for (int x = cut.samples.first; x < cut.samples.end; x++) {
        const OwnSample sample = kept_sample(trace, fit, x, y);
        const float value = sample.value - fit->sky,
                    shape = profile_at(room, ((float)x - cut.position) * cut.bins_in_pixel);
        if (!is_number(value))
            continue;
        const float weight =
            1 / fused(per_light, sample.beside, lesser(fused(gain, greater(shape, 0), 1), MOST_WEIGHT_RATIO));
        weights += weight;
        shapes = fused(weight, shape, shapes);
        squares = fused(weight * shape, shape, squares);
        values = fused(weight, value, values);
        products = fused(weight * shape, value, products);
    }
    const float spread = squares - squared(shapes) / weights;
    fit->height = (products - shapes * values / weights) / spread;
    fit->sky += (values - fit->height * shapes) / weights;
    fit->variance = ground_variance(trace) * greater(gain / MOST_WEIGHT_RATIO, 1) / spread;
}

// Gives the sample that lies furthest from the fit, in what is allowed, or -1 if all lie within that. Sets
// the mean square of the deviations.
INLINE int worst_sample(Trace trace, const ProfileRoom *room, Cut cut, int y, const Extraction *fit,
                        float *mean_square) {
    const float gain = photon_gain(&trace.work->laws[trace.frame]), of_ground = ground_variance(trace);
    float worst = 1, squares = 0, count = 0;
    int place = -1;
    for (int x = cut.samples.first; x < cut.samples.end; x++) {
        const float light = fit->height * profile_at(room, ((float)x - cut.position) * cut.bins_in_pixel);
        const OwnSample sample = kept_sample(trace, fit, x, y);
        const float residual = sample.value - fit->sky - light;
        const float deviation = sqrtf(fused(gain, greater(light, 0) + sample.beside, of_ground));
        const float excess =
            fabsf(residual) /
            fused(OUTLIER_DEVIATIONS, deviation, OUTLIER_SHARE * fabsf(light) + 0.02F * fabsf(fit->height));
        place = excess > worst ? x : place;
        worst = greater(excess, worst);
        squares += is_number(residual) && light == 0 ? squared(residual / deviation) : 0;
        count += is_number(residual) && light == 0;
    }
    *mean_square = count > 0 ? squares / count - 3 * sqrtf(2 / count) : 0;
    return place;
}

INLINE void extract_row(Trace trace, const ProfileRoom *room, int y) {
    const PeakExtras *place = peak_extras(trace.work, trace.frame, trace.number, y);
    FitExtras *extras = trace.work->extras + record_index(trace, y);
    if (!is_number(place->trace_position + place->trace_sigma))
        return;
    const float reach = (float)room->reach * place->trace_sigma / PROFILE_STEPS;
    const Cut cut = {
        {nearest_int(place->trace_position - reach), nearest_int(place->trace_position + reach) + 1},
        place->trace_position,
        PROFILE_STEPS / place->trace_sigma};
    Extraction fit = {0, 0, 0, {0}};
    UNROLL
    for (int i = 0; i < MOST_OUTLIERS; i++)
        fit.left_out[i] = -1;
    float sky_variances = 0, sum = 0;
    fit_profile(trace, room, cut, y, &fit);
    for (int left_out = 0, worst = 0; worst >= 0; left_out++) {
        fit_profile(trace, room, cut, y, &fit);
        worst = worst_sample(trace, room, cut, y, &fit, &sky_variances);
        worst = left_out < MOST_OUTLIERS ? worst : -1;
        UNROLL
        for (int i = 0; i < MOST_OUTLIERS; i++)
            fit.left_out[i] = i == left_out ? worst : fit.left_out[i];
    }
    for (int x = cut.samples.first; x < cut.samples.end; x++)
        sum += profile_at(room, ((float)x - cut.position) * cut.bins_in_pixel);
    // Under a sky line, the sky is noisier than the frame's usual ground.
    const float flux = fit.height * sum, error = sqrtf(fit.variance * greater(sky_variances, 1)) * sum;
    extras->optimal = is_finite(flux + error) ? flux : canonical_nan();
    extras->optimal_err = is_finite(flux + error) ? error : canonical_nan();
}

// The whole team calls this.
INLINE void extract_trace(const Work *work, int frame, int number, ProfileRoom *room) {
    const Trace trace = {work, frame, number};
    TEAM_LOOP(y, work->settings.lines) place_trace(trace, y);
    team_sync();
    const int lines = work->settings.lines, count = lesser_int(lines, PROFILE_ROWS);
    TEAM_LOOP(bin, PROFILE_BINS) room->light[bin] = room->weight[bin] = 0;
    for (int i = 0; i < count; i++)
        add_to_profile(trace, (int)((int64_t)i * lines / count), room);
    team_sync();
    if (team_first() == 0)
        bound_profile(room);
    team_sync();
    TEAM_LOOP(y, work->settings.lines) extract_row(trace, room, y);
}
