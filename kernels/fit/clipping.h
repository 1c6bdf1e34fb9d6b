// Clipped samples. The true light is at least what they hold, and the fit takes them as just that.
#pragma once

#include "kernels/fit/job.h"

// The gray value of a colour frame rises until all three colours are clipped.
#define WHITE_SHARE 0.98F

// So many cells have their stored levels read at once.
enum { CLIPPED_AT_ONCE = 4 };

// Gives the stored levels of the middle samples of `count` cells from `first` on.
INLINE void cell_levels(const Work *work, const CellSpan *span, int first, int count, float *levels) {
    const int samples = span_samples(span);
    stored_run(&work->source, span->frame, span->y, span->anchor + first * samples + samples / 2, samples,
               count, levels);
}

// Most peaks show by their three middle cells that their top is neither high nor flat.
INLINE bool may_be_clipped(const Work *work, const CellSpan *span, float level) {
    float middle[3];
    cell_levels(work, span, -1, 3, middle);
    return middle[0] == middle[1] || middle[1] == middle[2] ||
           greater(greater(middle[0], middle[2]), middle[1]) > 0.5F * level;
}

// Sets the job's clip level from the cells within `reach`, and whether those within `box` reach it. A top
// that is flatter than a peak could be by chance is clipped at any level.
INLINE void find_clipping(const Work *work, const CellSpan *span, const float *raw, int box, int reach,
                          Job *job) {
    const Survey *survey = &work->surveys[span->frame];
    const Clipping clipping = work->settings.clipping;
    float top = 0, foot = INFINITY, far_top = 0;
    int run = 0, longest = 0;
    job->clip_level = clip_level(clipping, frame_top(work, span->frame));
    const int last = may_be_clipped(work, span, job->clip_level) ? box : -box - 1;
    DO_NOT_UNROLL
    for (int first = -box; first <= last; first += CLIPPED_AT_ONCE) {
        float levels[CLIPPED_AT_ONCE];
        cell_levels(work, span, first, CLIPPED_AT_ONCE, levels);
        UNROLL
        for (int i = 0; i < CLIPPED_AT_ONCE; i++) {
            if (first + i > last)
                break;
            const float level = is_number(raw[(first + i) * CELL_PITCH]) ? levels[i] : 0;
            run = level < top ? 0 : level > top ? 1 : run + 1;
            longest = level > top ? 1 : greater_int(run, longest);
            top = greater(level, top);
            foot = lesser(level, foot);
        }
    }
    if (longest >= LEAST_FLAT_SAMPLES && clipping.finds_flat_tops && top > 0) {
        const float missing_drop = (top - foot) * squared((float)longest / (float)(2 * box + 1));
        if (missing_drop > FLAT_TOP_DEVIATIONS * greater(survey->step, survey->noise[0].deviation))
            job->clip_level = lesser(top, job->clip_level);
    }
    job->is_clipped = top >= job->clip_level;
    const int farthest = reach > 0 && !job->is_clipped && job->clip_level < INFINITY ? reach : -reach - 1;
    DO_NOT_UNROLL
    for (int first = -reach; first <= farthest; first += CLIPPED_AT_ONCE) {
        float levels[CLIPPED_AT_ONCE];
        unsigned high = 0;
        UNROLL
        for (int i = 0; i < CLIPPED_AT_ONCE; i++)
            high |= (unsigned)((first + i <= reach) & (raw[(first + i) * CELL_PITCH] > 0.5F)) << i;
        if (!high)
            continue;
        cell_levels(work, span, first, CLIPPED_AT_ONCE, levels);
        UNROLL
        for (int i = 0; i < CLIPPED_AT_ONCE; i++)
            far_top = greater(high >> i & 1 ? levels[i] : 0, far_top);
    }
    job->clip_level =
        greater(top, far_top) >= job->clip_level && span->signal == SIGNAL_GRAY ? job->clip_level : INFINITY;
}

// Turns the weights of job j's clipped cells negative, and gives how many of them lie within `reach` of
// `center`.
INLINE int mark_clipped_cells(const Work *work, const CellSpan *span, const Job *job, Range window,
                              float least_white, float center, float reach, Cells cells, int j) {
    int count = 0;
    DO_NOT_UNROLL
    for (int first = window.first; first < window.end; first += CLIPPED_AT_ONCE) {
        // A cell on a flank is clipped as soon as its inner sample is.
        int inner[CLIPPED_AT_ONCE];
        float levels[CLIPPED_AT_ONCE];
        UNROLL
        for (int i = 0; i < CLIPPED_AT_ONCE; i++)
            inner[i] = span->anchor + (first + i) * span_samples(span) +
                       ((float)(first + i) < center ? span_samples(span) - 1 : 0);
        stored_levels(&work->source, span->frame, span->y, inner, CLIPPED_AT_ONCE, levels);
        UNROLL
        for (int i = 0; i < CLIPPED_AT_ONCE; i++) {
            const int at = (first + i) * CELL_PITCH + j;
            if (first + i >= window.end || levels[i] < job->clip_level ||
                (has_colours(&work->source) && cells.raw[at] < least_white))
                continue;
            cells.weights[at] = -cells.weights[at];
            count += fabsf((float)(first + i) - center) < reach;
        }
    }
    return count;
}

// Gives the least drop between two stored samples that is a notch's wall.
INLINE float sheer_drop(const Work *work, int frame) {
    return WALL_SHARE * (work->source.stored.type == SAMPLE_U8 ? work->settings.clipping.full_scale
                                                               : frame_top(work, frame));
}

// Gives a place a little before the first sheer drop from `first` on, or `end`.
INLINE int first_drop(const Work *work, const CellSpan *span, int first, int end, float sheer) {
    float level = 0;
    DO_NOT_UNROLL
    for (int x = first; x < end; x += LEVELS_AT_ONCE) {
        float levels[LEVELS_AT_ONCE], drop = 0;
        stored_run(&work->source, span->frame, span->y, x, 1, LEVELS_AT_ONCE, levels);
        UNROLL
        for (int i = 0; i < LEVELS_AT_ONCE; i++) {
            drop = quick_max(level - levels[i], drop);
            level = levels[i];
        }
        if (drop > sheer)
            return greater_int(x - 2, first);
    }
    return end;
}

// A top that has wrapped round or gone black is a notch: the light climbs to full scale, drops sheer, and
// later rises as sheer. Says whether the row has one near `position` whose middle is elsewhere.
INLINE bool is_beside_notch(const Work *work, const CellSpan *span, float position, float sheer) {
    const int reach = 2 * span->half << span->shift,
              last = lesser_int(span->anchor + reach, work->settings.length - 1);
    float before = 0, level = 0;
    int fall = -1;
    DO_NOT_UNROLL
    for (int x = first_drop(work, span, greater_int(span->anchor - reach, 0), last, sheer); x < last; x++) {
        const float next = stored_at(&work->source, span->frame, x, span->y);
        if (fall >= 0 && next - level > sheer) {
            const float middle = 0.5F * (float)(fall + x - 1),
                        outer = stored_at(&work->source, span->frame, x + 1, span->y);
            return x - fall > 1 && outer > 0.5F * sheer && fabsf(position - middle) > 1 &&
                   fabsf(position - middle) < (float)(x - fall + (span->half << span->shift));
        }
        fall = fall < 0 && level - next > sheer && before > 0.5F * sheer ? x : fall;
        before = level;
        level = next;
    }
    return false;
}
