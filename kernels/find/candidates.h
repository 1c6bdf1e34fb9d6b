// From a band's picked ridges to its candidates: where each one's line is, and whether it is a line at all.
#pragma once

#include "kernels/find/picking.h"
#include "kernels/source.h"
#include "kernels/team.h"

typedef struct {
    Place place;
    float height;
} Top;

INLINE int highest_key(const float *cells, int count, int distance, bool has_gaps) {
    enum { PLACE_MASK = 31 };
    int best = 0;
    DO_NOT_UNROLL
    QUAD_LOOP(i, count) {
        const float side = quick_max(cell_pair(cells[i - distance], cells[i - distance + 1], has_gaps),
                                     cell_pair(cells[i + distance], cells[i + distance + 1], has_gaps));
        best = greater_int(
            (int)(float_bits(cell_pair(cells[i], cells[i + 1], has_gaps) - side) & ~(uint32_t)PLACE_MASK) | i,
            best);
    }
    return quad_greatest(best);
}

// Gives the highest ridge of the level that is `finer` than the place's, within `reach` cells of its middle.
// There are at most 32 of those.
INLINE Top highest_near(const Work *work, Pyramid pyramid, Place place, int finer, int reach) {
    const SearchSettings *search = &work->settings.search;
    const int level = place.level - finer, middle = ((place.cell + 1) << finer) - 1,
              first = greater_int(middle - reach, 0);
    const int count = lesser_int(middle + reach, level_cells(work->settings.length, level)) - first;
    const Pyramid cells = from_cell(pyramid, search->offsets[level] + first);
    const int distance = side_distance(search, level);
    const int key = cells.has_gaps ? highest_key(cells.at, count, distance, true)
                                   : highest_key(cells.at, count, distance, false);
    const float height = float_from_bits((uint32_t)key & ~31U);
    const Top top = {{level, first + (key & 31)}, height < GREATEST_CELL ? height * per_box(level) : 0};
    return top;
}

// A core that is paler than its halo leaves a ridge of colour on each side, or one wide one with a dip. This
// gives the highest ridge of the gray value within the colour's reach.
INLINE Top core_near(const Work *work, Pyramid gray, Place place) {
    Top core = {place, 0};
    DO_NOT_UNROLL
    for (int finer = 0; finer <= lesser_int(2, place.level - work->settings.search.first_level); finer++) {
        const Top other = highest_near(work, gray, place, finer, finer ? 2 << finer : 4);
        core = other.height > core.height ? other : core;
    }
    return core;
}

// Says whether the colour at `place` comes again on the other side of `core`, or in it.
INLINE bool is_inside_colour(const Work *work, Pyramid colour, float cast, Place place, Place core) {
    const SearchSettings *search = &work->settings.search;
    const Pyramid cells = from_cell(colour, search->offsets[place.level]);
    const int middle = ((core.cell + 1) << core.level >> place.level) - 1,
              last = level_cells(work->settings.length, place.level) - 1;
    const int beyond = lesser_int(greater_int(2 * middle - place.cell, 0), last);
    const float of_box = cast * box_of(place.level) * (float)search->band_lines;
    const float other =
        greater(box_at(cells, beyond),
                box_at(cells, lesser_int(greater_int(beyond + (beyond > place.cell ? 1 : -1), 0), last)));
    return other - of_box > LEAST_HALO_SHARE * (box_at(cells, place.cell) - of_box);
}

// The gray value is sharper than a JPEG file's colours, and has one top where the core is white. The colour
// is fitted only where something gray, such as the edge of a square, hides the line's own ridge. Moves the
// place to the line's core, and says whether it is to be fitted in the colour.
INLINE bool settle_in_colour(const Work *work, Pyramid gray, Pyramid excess, Signal signal, int frame,
                             Place *place) {
    const SearchSettings *search = &work->settings.search;
    const float coloured = height_at(search, excess, *place), own = height_at(search, gray, *place);
    const float implied = own_mix(&work->source, signal) * coloured;
    if (own > coloured)
        return false;
    const Top core = core_near(work, gray, *place);
    if (core.height > LEAST_CORE_SHARE * coloured &&
        is_inside_colour(work, excess, work->surveys[frame].casts[signal], *place, core.place)) {
        *place = core.place;
        return false;
    }
    return coloured > 0 && own < LEAST_BRIGHTNESS_SHARE * implied;
}

// A line goes before the sheet or glow that it lies on. It shows as a far narrower ridge within the wide one,
// higher than any smooth top has.
INLINE Place narrow_top(const Work *work, Pyramid pyramid, const Noise *noise, Place place) {
    const SearchSettings *search = &work->settings.search;
    if (place.level - 2 < search->first_level)
        return place;
    Top top = {place, NARROW_TOP_SHARE * height_at(search, pyramid, place)};
    DO_NOT_UNROLL
    for (int finer = 2; finer <= lesser_int(3, place.level - search->first_level); finer++) {
        Top other = highest_near(work, pyramid, place, finer, 1 << finer);
        const int level = other.place.level;
        other.height -=
            RIDGE_DEVIATIONS * score_noise(search, noise, level) / (search->weights[level] * box_of(level));
        if (!(0.5F * (float)finer * other.height > top.height) ||
            other.height <
                SHARP_TOP_SHARE * highest_near(work, pyramid, place, finer - 1, 1 << (finer - 1)).height)
            continue;
        top = other;
        top.height *= 0.5F * (float)finer;
    }
    return top.place;
}

// Says whether the row's samples from `start` on owe their height to one of them.
INLINE bool has_lone_sample(const Work *work, int frame, int y, int start, int count) {
    const int last = work->settings.length - 1;
    float top = -INFINITY, beside = 0, further = 0;
    int place = start;
    DO_NOT_UNROLL
    for (int i = 0; i < count + 4; i++) {
        const int offset = (i & 1 ? 1 : -1) * (i < count + 2 ? 1 : 2);
        const int x =
            i < count ? start + i : place + (place + offset < 0 || place + offset > last ? -offset : offset);
        const float sample =
            signal_at(&work->source, SIGNAL_GRAY, frame, lesser_int(greater_int(x, 0), last), y);
        place = i < count && sample > top ? x : place;
        top = i < count ? greater(sample, top) : top;
        beside += i >= count && i < count + 2 ? sample : 0;
        further += i >= count + 2 ? sample : 0;
    }
    return beside - further < work->settings.search.spike_shoulders * (top - 0.5F * further);
}

// Says whether a box owes most of its height to one row of the band, as under a cosmic ray. The rows beside
// the band count too, since an emission line may reach into it with only one.
INLINE bool has_lone_row(const Work *work, Pyramid pyramid, int frame, int band, Place place) {
    const SearchSettings *search = &work->settings.search;
    const int first = band_first_line(&work->settings, band), last = work->settings.length - 1;
    float top = -INFINITY, all = 0, beside = -INFINITY;
    for (int y = greater_int(first - 1, 0);
         y < lesser_int(first + search->band_lines + 1, work->settings.lines); y++) {
        const bool is_inside = y >= first && y < first + search->band_lines;
        float sum = 0;
        DO_NOT_UNROLL
        for (int i = 0; i < 2 << place.level; i++)
            sum += signal_at(&work->source, SIGNAL_GRAY, frame,
                             lesser_int((place.cell << place.level) + i, last), y);
        top = is_inside ? greater(sum, top) : top;
        all += is_inside ? sum : 0;
        beside = is_inside ? beside : greater(sum, beside);
    }
    const float mean = all / (float)search->band_lines;
    return top - mean >
           0.5F * fused(height_at(search, pyramid, place), box_of(place.level), greater(beside - mean, 0));
}

// A spike leaves the cells beside its own as low as the sides, so few boxes need their samples read.
INLINE bool is_spike(const Work *work, Pyramid pyramid, int frame, int band, Place place) {
    const SearchSettings *search = &work->settings.search;
    if (place.level > 1 || search->spike_shoulders == 0)
        return false;
    if (search->band_lines > 1)
        return has_lone_row(work, pyramid, frame, band, place);
    const Pyramid cells = from_cell(pyramid, search->offsets[place.level] + place.cell);
    const Ridge ridge = ridge_at(cells, 0, side_distance(search, place.level));
    const float all = (ridge.top - ridge.high_side) + ((cells.at[-1] + cells.at[2]) - ridge.high_side);
    return all < (1 + 2 * search->spike_shoulders) *
                     (greater(cells.at[0], cells.at[1]) - 0.5F * ridge.high_side) &&
           has_lone_sample(work, frame, band, place.cell << place.level, 2 << place.level);
}

// Beside a wide core that is burnt to white, the line's colour is clipped, and stays so while the brightness
// climbs on.
INLINE bool is_halo(const Work *work, Pyramid gray, int frame, int band, Place place, float position) {
    const SearchSettings *search = &work->settings.search;
    const float white = work->surveys[frame].white;
    const Pyramid cells = from_cell(gray, search->offsets[place.level]);
    if (!(-height_at(search, gray, place) > HALO_CLIMB * white * (float)search->band_lines))
        return false;
    const int distance = side_distance(search, place.level), y = band_first_line(&work->settings, band);
    const bool climbs_on = box_at(cells, place.cell + distance) > box_at(cells, place.cell - distance);
    const int own = nearest_int(position),
              side = own + (climbs_on ? distance : -distance) * (1 << place.level);
    return lesser(stored_at(&work->source, frame, own, y),
                  stored_at(&work->source, frame, lesser_int(greater_int(side, 0), work->settings.length - 1),
                            y)) > HALO_LEVEL * white;
}

// With --width, a ridge in the widest box may be the top of something wider still.
INLINE bool is_too_wide(const Work *work, Pyramid pyramid, Place place) {
    const SearchSettings *search = &work->settings.search;
    if (!search->drops_wider || place.level < search->last_level)
        return false;
    const Pyramid cells = from_cell(pyramid, search->offsets[place.level]);
    const Ridge ridge = ridge_at(cells, place.cell, side_distance(search, place.level));
    const int last = level_cells(work->settings.length, place.level) - 1,
              distance = 2 * side_distance(search, place.level);
    const float further = greater(box_at(cells, greater_int(place.cell - distance, -2)),
                                  box_at(cells, lesser_int(place.cell + distance, last + 1)));
    return ridge.top - further > WIDER_THAN_BOX * (ridge.top - ridge.high_side);
}

INLINE Candidate describe_candidate(const Work *work, Search memory, Signal colour, int frame, int band,
                                    int index) {
    const KeptRidge kept = {memory.picked.keys[index], memory.picked.places[index]};
    const Pyramid gray = {memory.gray, memory.has_gaps}, excess = {memory.colour, memory.has_gaps};
    const SearchSettings *search = &work->settings.search;
    const float score = key_score(kept.key);
    Place found = place_of(kept);
    const bool by_colour =
        colour != SIGNAL_GRAY && settle_in_colour(work, gray, excess, colour, frame, &found);
    const Place top = work->settings.peaks == 1 && !by_colour
                          ? narrow_top(work, gray, &work->surveys[frame].noise[0], found)
                          : found;
    const bool is_plain =
        score > RIDGE_DEVIATIONS * score_noise(search, &work->surveys[frame].noise[0], found.level);
    const bool top_is_spike = is_plain && colour == SIGNAL_GRAY && is_spike(work, gray, frame, band, top);
    const Place place = top_is_spike ? found : top;
    const Pyramid pyramid = by_colour ? excess : gray;
    const bool spike = top_is_spike && top.level == found.level;
    const float position =
        clamped(ridge_position(search, pyramid, place), 0, (float)(work->settings.length - 1));
    const bool is_no_line = is_too_wide(work, pyramid, place) ||
                            (colour != SIGNAL_GRAY && is_halo(work, gray, frame, band, place, position));
    const Candidate candidate = {position, is_no_line ? 0 : score * (spike ? LEAST_RIVAL_SHARE : 1),
                                 (uint8_t)place.level, by_colour, spike};
    return candidate;
}

INLINE void store_candidate(const Work *work, Search memory, Signal colour, int frame, int band, int index,
                            int found, bool is_ordered, Candidate *candidates) {
    const Candidate none = {0, 0, (uint8_t)(is_ordered ? NO_LEVEL : 0), false, false};
    const Candidate candidate =
        index < found ? describe_candidate(work, memory, colour, frame, band, index) : none;
    const int place = is_ordered && index < found ? picks_before(memory, index) : index;
    if (quad_first() == 0)
        candidates[place] = candidate;
}

// The whole crew calls this. It picks the best ridges that lie apart, and each of its quads describes one.
INLINE void pick_candidates(const Work *work, Search memory, Signal colour, int frame, int band, Kept kept,
                            int wanted, bool wants_few, Candidate *candidates) {
    enum { QUADS = CREW_STEP / QUAD_STEP };
    const bool is_ordered = work->settings.has_traces && wanted > 1;
    const int found = pick_ridges(work, memory, kept, wanted, wants_few), quad = crew_first() / QUAD_STEP;
    if (is_ordered)
        count_marks(&work->settings.search, memory);
    // Before a loop, a GPU would prepare for every branch in it, however rare.
    if ((int)QUADS == FEW_CANDIDATES && wants_few) {
        if (quad < wanted)
            store_candidate(work, memory, colour, frame, band, quad, found, is_ordered, candidates);
        return;
    }
    for (int i = quad; i < wanted; i += QUADS)
        store_candidate(work, memory, colour, frame, band, i, found, is_ordered, candidates);
}
