// Fit: a row's candidates in their order, each in the samples that its width bounds, until one is a peak.
#pragma once

#include "kernels/fit/one_peak.h"
#include "kernels/fit/several_peaks.h"

INLINE Range samples_for(const FitSettings *settings, const Line *line, Candidate candidate) {
    // The margin serves second differences, and a neighbour's noise.
    const int half = reach_of(settings, candidate) + (settings->capacity > 1 ? NOISE_SPAN / 2 : 4);
    const int count = greater_int(2 * half, line->is_steady ? (int)NOISE_SPAN : (int)SHARED_NOISE_SPAN);
    return range_inside(candidate.top - count / 2, count, settings->length);
}

// Narrows the line to `range`, and normalises that into `room`, so that nothing further away has any effect.
// `room` may be where those denoised samples are.
INLINE Line focused_line(Line line, Range range, float *room) {
    const int count = range_count(range);
    line.denoised += range.first - line.known.first;
    line.blurred_along += range.first - line.known.first;
    line.known = range;
    Lanes low = lanes_set(INFINITY), high = lanes_set(-INFINITY);
    ROLLED
    for (int i = 0; i < count; i += LANES) {
        const Lanes values = lanes_load(line.denoised + i, count - i);
        low = lanes_lesser(values, low);
        high = lanes_greater(values, high);
    }
    const Extremes extremes = {0.0F - lanes_greatest(lanes_mul(low, lanes_set(-1))), lanes_greatest(high), 0};
    line.scale = scale_of(extremes);
    lanes_sync();
    ROLLED
    for (int i = 0; i < count; i += LANES) {
        const Lanes above = lanes_sub(lanes_load(line.denoised + i, count - i), lanes_set(line.scale.low));
        lanes_store(room + i, lanes_mul(above, lanes_set(line.scale.inverse)));
    }
    lanes_sync();
    line.normalized = room;
    return line;
}

// Fills the row's peaks from `count` candidates, and gives the line as they were fitted to it. `line` has
// room for a whole row in `normalized`. Without a provider all of it is known.
INLINE Line fit_chosen(const FitSettings *settings, bool has_neighbours, Line line,
                       const Candidate *candidates, int count, Provider *provide, void *context,
                       Peak *peaks) {
    const int together = has_neighbours && settings->peaks > 1 ? count : 1;
    const Peak nothing = no_peak();
    Line focused = line;
    if (!has_neighbours)
        *peaks = nothing;
    ROLLED
    for (int i = 0; has_neighbours && i < settings->capacity; i++)
        store_peak(&peaks[i], &nothing);
    ROLLED
    for (int first = 0; first < count && candidates[first].score > 0; first += together) {
        Range range = samples_for(settings, &line, candidates[first]);
        ROLLED
        for (int i = 1; i < together && candidates[i].score > 0; i++)
            range = range_spanning(range, samples_for(settings, &line, candidates[i]));
        if (provide)
            provide(context, range, &line);
        focused = focused_line(line, range, (float *)line.normalized);
        if (has_neighbours ? fit_several_peaks(settings, &focused, candidates + first, together, peaks)
                           : fit_candidate(settings, &focused, candidates[first], peaks))
            break;
    }
    return focused;
}
