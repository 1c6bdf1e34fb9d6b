// The choice: whether a frame's rows form a line, and which candidate each of them takes.
#pragma once

#include "kernels/choose/path.h"

enum { SCORED_BANDS = 128, MOST_SQUADS = 32 };

typedef struct {
    float scores[SCORED_BANDS], result;
    int sum;
    PathEnds ends[SQUAD_STEP == 1 ? 1 : MOST_SQUADS][2];
} ChoiceRoom;

// Spikes have fallen behind since the candidates were picked.
INLINE int best_candidate(const Work *work, int frame, int band) {
    const Candidate *candidates = band_candidates(work, frame, band);
    int best = 0;
    for (int i = 1; i < PATH_CANDIDATES; i++)
        best = candidates[i].score > candidates[best].score ? i : best;
    return best;
}

INLINE const Candidate *best_of_band(const Frame *frame, int band) {
    return band_candidates(frame->work, frame->frame, band) + best_candidate(frame->work, frame->frame, band);
}

// Gives the best score that lasts from a band to a later one, as that of a cosmic ray or a glint does not.
INLINE float lasting_score(const Frame *frame, int band) {
    const int bands = frame->work->settings.search.bands;
    const int other =
        band + LASTING_BANDS < bands ? band + LASTING_BANDS : greater_int(band - LASTING_BANDS, 0);
    const Candidate *own = band_candidates(frame->work, frame->frame, band),
                    *later = band_candidates(frame->work, frame->frame, other);
    float best = 0;
    for (int i = 0; i < PATH_CANDIDATES; i++)
        for (int k = 0; k < PATH_CANDIDATES; k++) {
            const bool is_near = fabsf(own[i].position - later[k].position) <
                                 fused(LASTING_BANDS, FREE_MOVE, box_of(own[i].level));
            best = greater(is_near ? lesser(own[i].score, later[k].score) : 0, best);
        }
    return best;
}

// Sets the usual score of the frame's line, and the median level of the bands that have half of it.
INLINE void measure_usual_line(Frame *frame, ChoiceRoom *room) {
    const int bands = frame->work->settings.search.bands, count = lesser_int(bands, SCORED_BANDS);
    TEAM_LOOP(i, count) room->scores[i] = lasting_score(frame, i * bands / count);
    const float usual =
        team_ranked(room->scores, count, (int)(USUAL_SCORE_SHARE * (float)count), &room->result);
    int strong = 0;
    TEAM_LOOP(i, count) {
        const bool is_strong = room->scores[i] > 0.5F * usual;
        const int band = i * bands / count;
        room->scores[i] = is_strong ? (float)best_of_band(frame, band)->level : -1;
        strong += is_strong;
    }
    strong = team_sum(strong, &room->sum);
    frame->per_usual = 1 / greater(usual, 1e-37F);
    frame->usual_level =
        strong ? team_ranked(room->scores, count, strong / 2, &room->result) : (float)MOST_LEVELS;
}

// Says whether a band has a candidate that would count without a line.
INLINE bool has_plain_candidate(const Frame *frame, int band) {
    const Candidate *best = best_of_band(frame, band);
    return clearness(frame, best) > LONE_SIGNIFICANCE - RIDGE_DEVIATIONS;
}

// Says whether the path is straight through a band and its neighbours. One that only jumps from row to row
// shows no line.
INLINE bool runs_smoothly(const Frame *frame, const Choice *choices, int band) {
    const int last = frame->work->settings.search.bands - 1;
    const Choice before = choices[greater_int(band - 1, 0)], own = choices[band],
                 after = choices[lesser_int(band + 1, last)];
    const Candidate *candidates = band_candidates(frame->work, frame->frame, 0);
    if (before.kind != SEED_ON_PATH || own.kind != SEED_ON_PATH || after.kind != SEED_ON_PATH)
        return false;
    const Candidate middle = candidates[own.candidate];
    const float bend = fused(middle.position, -2,
                             candidates[before.candidate].position + candidates[after.candidate].position);
    return fabsf(bend) < 2 * fused(box_of(middle.level), FREE_MOVE_BOXES, FREE_MOVE);
}

// The whole team calls this.
INLINE bool follow_line(const Frame *frame, const Choice *choices, ChoiceRoom *room) {
    const FitSettings *settings = &frame->work->settings;
    const int squad = team_first() / SQUAD_STEP, squads = lesser_int(TEAM_STEP / SQUAD_STEP, MOST_SQUADS);
    TEAM_LOOP(band, settings->search.bands) weigh_candidates(frame, band);
    team_sync();
    for (int chunk = squad; squad < squads && chunk < settings->path.chunks; chunk += squads)
        follow_chunk(frame, chunk, room->ends[squad]);
    team_sync();
    if (settings->path.following == FOLLOWS_ALWAYS && !settings->path.is_trace)
        return true;
    int on_path = 0, off_path = 0, crowded = 0;
    TEAM_LOOP(band, settings->search.bands) {
        const Candidate *candidates = band_candidates(frame->work, frame->frame, band);
        const float best = best_of_band(frame, band)->score;
        const bool is_on_path = runs_smoothly(frame, choices, band);
        on_path += is_on_path;
        off_path += !is_on_path && best * frame->per_usual > FAINT_SHARE && has_plain_candidate(frame, band);
        crowded += candidates[PATH_CANDIDATES - 1].score > CROWDED_SHARE * best;
    }
    on_path = team_sum(on_path, &room->sum);
    off_path = team_sum(off_path, &room->sum);
    crowded = team_sum(crowded, &room->sum);
    // A trace has no ends, and so is laid through noise too. There it seldom meets a candidate.
    if (settings->path.following == FOLLOWS_ALWAYS)
        return (float)on_path >= LEAST_TRACE_SHARE * (float)settings->search.bands;
    return on_path > 0 && (float)on_path >= LEAST_PATH_SHARE * (float)(on_path + off_path) &&
           2 * crowded < settings->search.bands;
}

// A rough line can leave the path for a row, which then skips it although it has a plain candidate close by.
INLINE bool has_strayed(const Frame *frame, int band, Choice choice) {
    if (choice.kind != SEED_IN_GAP || frame->work->settings.path.is_trace)
        return false;
    const Candidate *own = best_of_band(frame, band),
                    *line = band_candidates(frame->work, frame->frame, 0) + choice.candidate;
    return fabsf(own->position - line->position) < 2 * box_of(line->level) &&
           own->score < SAME_LINE_RATIO * line->score && line->score < SAME_LINE_RATIO * own->score;
}

// The whole team calls this.
INLINE void choose_in_frame(const Work *work, int index, ChoiceRoom *room) {
    const FitSettings *settings = &work->settings;
    Choice *choices = work->choices + (size_t)index * (size_t)settings->search.bands;
    Frame frame = {work,
                   index,
                   0,
                   0,
                   {work->surveys[index].noise[0], work->surveys[index].noise[1]},
                   settings->path.may_fade && work->surveys[index].colour == SIGNAL_GRAY};
    measure_usual_line(&frame, room);
    const bool is_line = settings->path.following != FOLLOWS_NEVER && follow_line(&frame, choices, room);
    const bool may_be_blotch =
        !is_line && settings->path.following != FOLLOWS_NEVER && work->surveys[index].colour != SIGNAL_GRAY;
    const float least_lone = may_be_blotch ? LONE_WHITE_SHARE * work->surveys[index].white : 0;
    TEAM_LOOP(band, settings->search.bands) {
        if (is_line && choices[band].kind != SEED_NONE && !has_strayed(&frame, band, choices[band]))
            continue;
        const SeedKind kind = is_line && choices[band].kind == SEED_NONE
                                  ? has_plain_candidate(&frame, band) ? SEED_OFF_PATH : SEED_NONE
                              : may_stand_alone(work, index, best_of_band(&frame, band)) &&
                                      best_of_band(&frame, band)->score > least_lone
                                  ? SEED_LONE
                                  : SEED_NONE;
        const Choice choice = {band * PATH_CANDIDATES + best_candidate(work, index, band), (int32_t)kind};
        choices[band] = choice;
    }
}
