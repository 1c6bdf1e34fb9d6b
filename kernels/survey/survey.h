// The survey: a frame's noise and levels, from short stretches that are spread over it.
//
// Each stretch is taken less the same stretch a few rows on. Lines cancel in that however crowded they are,
// and a median passes over the stretches in which something does not.
#pragma once

#include "kernels/source.h"
#include "kernels/team.h"
#include "kernels/tuning.h"

typedef struct {
    float fine[MOST_PROBES], coarse[MOST_PROBES], result;
    int sum;
} SurveyRoom;

// Each back end defines this. It reads PROBE_LENGTH samples from `x` on, and NaN beyond the row's end.
INLINE void read_probe(const Samples *source, Signal signal, int frame, int x, int y, float *samples);

typedef struct {
    int x, y, lag, length;
    bool seeks_ground;
} Probe;

INLINE int probe_count(const FitSettings *settings) {
    const int in_row = 2 * settings->length / PROBE_LENGTH + 1;
    return settings->lines >= MOST_PROBES ? MOST_PROBES : lesser_int(in_row * settings->lines, MOST_PROBES);
}

// Steps by the golden ratio fall into step with nothing.
INLINE Probe probe_place(const FitSettings *settings, int index, int count) {
    const int lag = settings->lines > PROBE_LAG ? PROBE_LAG : settings->lines - 1;
    const uint64_t places = (uint64_t)greater_int(settings->length - PROBE_LENGTH + 1, 1);
    const bool is_short = settings->seeks_ground && settings->length < SHORTEST_PROBED;
    const Probe probe = {(int)((uint64_t)((uint32_t)index * 0x9E3779B9U) * places >> 32),
                         index * (settings->lines - lag) / count, lag,
                         is_short ? greater_int(settings->length / 6, LEAST_PROBE_LENGTH) : PROBE_LENGTH,
                         settings->seeks_ground};
    return probe;
}

// Gives the root mean square of the values that are numbers, without overflow, or -1 if none is.
INLINE float root_mean_square(const float *values, int count) {
    float greatest = 0, squares = 0, used = 0;
    UNROLL_INLINED
    for (int i = 0; i < count; i++)
        greatest = greater(fabsf(values[i]), greatest);
    const float inverse = greatest > 1e-36F ? 1 / greatest : 0;
    UNROLL_INLINED
    for (int i = 0; i < count; i++) {
        squares += is_finite(values[i]) ? squared(values[i] * inverse) : 0;
        used += (float)is_finite(values[i]);
    }
    const float root = greatest * sqrtf(squares / used);
    return is_finite(root) ? root : -1;
}

// A peak may fill most of a short line, and need not cancel against its neighbour's. So the stretch moves
// to where both lines are lowest. Their sum decides that, which is independent of the noise in their
// difference.
INLINE int place_on_ground(const Samples *source, Signal signal, int frame, Probe probe) {
    const int length = probe.length, places = source->stored.width - length + 1;
    int best = probe.x;
    float lowest = INFINITY;
    DO_NOT_UNROLL
    for (int i = 0; i < GROUND_PLACES; i++) {
        const int x = (probe.x + i * places / GROUND_PLACES) % places;
        const float level = signal_at(source, signal, frame, x + length / 2, probe.y) +
                            signal_at(source, signal, frame, x + length / 2, probe.y + probe.lag);
        best = level < lowest ? x : best;
        lowest = level < lowest ? level : lowest;
    }
    return best;
}

// Gives the deviation from the third difference of four boxes, in which the flank of a wide peak cancels, or
// -1.
INLINE float coarse_on_flank(const float *differences) {
    float sum = 0;
    UNROLL
    for (int i = 0; i < PROBE_LENGTH; i++)
        sum = fused(differences[i], i < 4 ? 1 : i < 8 ? -3 : i < 12 ? 3 : -1, sum);
    return is_finite(sum) ? 0.117F * fabsf(sum) : -1;
}

// Sets the deviation of one sample as the stretch shows it, from neighbours and from boxes of four.
INLINE void measure_probe(const Samples *source, Signal signal, int frame, Probe probe, float *fine,
                          float *coarse) {
    float samples[PROBE_LENGTH], later[PROBE_LENGTH], bends[PROBE_LENGTH - 2], boxes[2] = {0, 0};
    const int length = probe.length;
    if (probe.seeks_ground)
        probe.x = place_on_ground(source, signal, frame, probe);
    read_probe(source, signal, frame, probe.x, probe.y, samples);
    read_probe(source, signal, frame, probe.x, probe.y + probe.lag, later);
    UNROLL
    for (int i = 0; i < PROBE_LENGTH; i++) {
        // NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): a probe is never empty
        samples[i] = i < length ? samples[i] - (probe.lag ? later[i] : 0) : canonical_nan();
        boxes[i / 4 % 2] += i < PROBE_LENGTH / 2 ? samples[i] : -samples[i];
    }
    UNROLL
    for (int i = 0; i < PROBE_LENGTH - 2; i++)
        bends[i] = fused(samples[i + 1], -2, samples[i] + samples[i + 2]);
    // The factors hold the differences' variances, and by how much a median falls short of the deviation.
    *fine = root_mean_square(bends, PROBE_LENGTH - 2) * (probe.lag ? 0.302F : 0.427F);
    *fine *= length < PROBE_LENGTH ? 0.96F + 0.56F / (float)(length - 2) : 1;
    *coarse = !probe.lag           ? 0
              : probe.seeks_ground ? coarse_on_flank(samples)
                                   : root_mean_square(boxes, 2) * 0.3F;
}

// Gives the median of the values that are not negative, or 0.
INLINE float median_of_told(const float *values, int count, SurveyRoom *room) {
    int told = 0;
    TEAM_LOOP(i, count) told += values[i] >= 0;
    told = team_sum(told, &room->sum);
    return greater(team_ranked(values, count, told / 2, &room->result), 0);
}

// With `between_lines`, the stretches are as short as can be, and seek the ground.
INLINE Noise measure_noise(const Work *work, const Samples *source, Signal signal, int frame, float step,
                           bool between_lines, SurveyRoom *room) {
    const int count = probe_count(&work->settings);
    TEAM_LOOP(i, count) {
        Probe probe = probe_place(&work->settings, i, count);
        probe.length = between_lines ? LEAST_PROBE_LENGTH : probe.length;
        probe.seeks_ground = probe.seeks_ground || between_lines;
        measure_probe(source, signal, frame, probe, &room->fine[i], &room->coarse[i]);
    }
    const float fine = greater(median_of_told(room->fine, count, room), 0.289F * step); // that of rounding
    const float ratio = median_of_told(room->coarse, count, room) / fine;
    const float sharing = ratio > LEAST_SHARED_NOISE ? lesser(ratio, MOST_SHARED_NOISE) : 1;
    const Noise noise = {fine, sharing, greater(fine * sharing, LEAST_NOISE_STEPS * step)};
    return noise;
}

// Non-local means leave smooth blotches of the noise, which only the stored samples can tell from a line.
INLINE Noise signal_noise(const Work *work, Signal signal, int frame, float step, bool between_lines,
                          SurveyRoom *room) {
    Samples source = work->source;
    Noise noise = {0, 0, 0};
    DO_NOT_UNROLL
    for (int is_stored = work->settings.is_denoised; is_stored >= 0; is_stored--) {
        const float least = BLOTCH_SHARE * noise.detection;
        source.gray.data = is_stored ? NULL : work->source.gray.data;
        noise = measure_noise(work, &source, signal, frame, step, between_lines, room);
        noise.detection = greater(least, noise.detection);
    }
    return noise;
}

// A sensor may stand in the high bits of a word. Only samples that differ can show that.
INLINE float stored_step(const Work *work, int frame, SurveyRoom *room) {
    const FitSettings *settings = &work->settings;
    if (work->source.stored.type != SAMPLE_U16)
        return is_finite(settings->clipping.full_scale) ? 1 : 0;
    const int count = probe_count(settings), first = (int)stored_at(&work->source, frame, 0, 0);
    TEAM_LOOP(i, count) {
        const Probe probe = probe_place(settings, i, count);
        int bits = 0;
        const void *row = image_row(&work->source.stored, (size_t)frame, probe.y);
        UNROLL_ON_GPU
        for (int k = 0; k < PROBE_LENGTH; k++)
            bits |= (int)stored_level(row, SAMPLE_U16, work->source.stored.channels,
                                      lesser_int(probe.x + k, settings->length - 1));
        room->fine[i] = bits == first || !bits ? -INFINITY : -(float)(bits & -bits);
    }
    const float step = -team_ranked(room->fine, count, 0, &room->result);
    return step <= 256 ? step : 1;
}

// Ranks the first sample of each stretch: its signal, or with SIGNAL_COUNT its stored level.
INLINE float ranked_level(const Work *work, Signal signal, int frame, bool is_median, SurveyRoom *room) {
    const int count = probe_count(&work->settings);
    TEAM_LOOP(i, count) {
        const Probe probe = probe_place(&work->settings, i, count);
        const float level = signal == SIGNAL_COUNT
                                ? stored_at(&work->source, frame, probe.x, probe.y)
                                : signal_at(&work->source, signal, frame, probe.x, probe.y);
        room->fine[i] = is_number(level) ? level : 0;
    }
    return team_ranked(room->fine, count, is_median ? count / 2 : 0, &room->result);
}

// A deeper frame does not say what its white is. The next power of two above its levels stands in.
INLINE float white_level(const Work *work, int frame, SurveyRoom *room) {
    if (work->source.stored.type == SAMPLE_U8)
        return work->settings.clipping.full_scale;
    const float top = greater(ranked_level(work, SIGNAL_COUNT, frame, false, room), 1e-30F);
    return float_from_bits((float_bits(top) + 0x7FFFFFU) & 0x7F800000U);
}

// The whole team calls this.
INLINE void survey_frame(const Work *work, int frame, SurveyRoom *room) {
    const SearchSettings *search = &work->settings.search;
    const bool in_colour = search->votes || search->colour != SIGNAL_GRAY, writes = team_first() == 0;
    Survey *survey = &work->surveys[frame];
    const float step = stored_step(work, frame, room), white = in_colour ? white_level(work, frame, room) : 1;
    // Where lines are crowded, most stretches hold the noise of their light too, and their slant. The noise
    // law needs the ground's noise, and a faint line between them has to stand out only from that.
    const bool may_be_crowded = work->settings.peaks > 1 && work->settings.length >= SHORTEST_PROBED;
    float between_lines = INFINITY;
    DO_NOT_UNROLL
    for (int kind = -may_be_crowded; kind <= in_colour; kind++) {
        const Signal signal = (Signal)(kind > 0 ? greater_int((int)search->colour, SIGNAL_RED) : SIGNAL_GRAY);
        Noise noise = signal_noise(work, signal, frame, step, kind < 0, room);
        const float share = squared(between_lines / noise.deviation);
        if (kind == 0 && share < CROWDED_NOISE_SHARE)
            noise.detection =
                lesser(greater(between_lines * noise.sharing, LEAST_NOISE_STEPS * step), noise.detection);
        between_lines = noise.deviation;
        if (writes && kind >= 0)
            survey->noise[kind] = survey->noise[1] = noise;
        if (writes && kind == 0)
            survey->ground_share = share < CROWDED_NOISE_SHARE ? greater(share, 1e-4F) : 1;
    }
    DO_NOT_UNROLL
    for (int colour = SIGNAL_GRAY; colour < SIGNAL_COUNT; colour++) {
        const bool is_wanted = colour != SIGNAL_GRAY && (search->votes || colour == (int)search->colour);
        const float cast = is_wanted ? ranked_level(work, (Signal)colour, frame, true, room) : 0;
        if (writes)
            survey->casts[colour] = cast;
    }
    if (!writes)
        return;
    survey->step = step;
    survey->white = white;
    survey->colour = search->colour;
    work->tops[frame] = 0;
}
