// The search of a band on a GPU. A warp takes a band, and each of its threads a run of cells at a time.
#include "kernels/cuda/arguments.h"
#include "kernels/cuda/first_level.cuh"
#include "kernels/find/candidates.h"
#include "kernels/survey/colour.h"

// A thread's run of cells. It has none if `first` is not below `count`.
struct Run {
    int level, count; // the level has so many cells
    int first;
};

// Half a warp pads a level of each pyramid.
template <bool IN_COLOUR>
INLINE void pad_level(const SearchSettings &search, Search memory, int level, int count) {
    constexpr int PADS = RUN_CELLS + 2 * RUN_MARGIN;
    const int lane = crew_first() % PADS, last = count - 1, inwards = lesser_int(3, last);
    const bool is_before = lane < RUN_MARGIN, is_colour = crew_first() >= PADS;
    float *cells = (IN_COLOUR && is_colour ? memory.colour : memory.gray) + search.offsets[level];
    crew_sync();
    const float beyond =
        cell_beyond(cells[is_before ? 0 : last], cells[is_before ? inwards : last - inwards]);
    if (IN_COLOUR || !is_colour)
        cells[lane - RUN_MARGIN + (is_before ? 0 : count)] = beyond;
    crew_sync();
}

INLINE void sum_short_level(const float *cells, int count, bool has_gaps, float *next) {
    if (4 * crew_first() >= count)
        return;
    const float4 quad = ((const float4 *)cells)[crew_first()];
    ((float2 *)next)[crew_first()] =
        make_float2(cell_pair(quad.x, quad.y, has_gaps), cell_pair(quad.z, quad.w, has_gaps));
}

// The last levels are so short that the warp scores them all at once. This makes those after `own`, and deals
// out their runs.
template <bool IN_COLOUR, bool HAS_GAPS>
INLINE Run make_short_levels(const SearchSettings &search, Search memory, Run own) {
    DO_NOT_UNROLL
    for (Run run = own; run.level < search.last_level;) {
        const int from = search.offsets[run.level], to = search.offsets[run.level + 1];
        sum_short_level(memory.gray + from, run.count, HAS_GAPS, memory.gray + to);
        if (IN_COLOUR)
            sum_short_level(memory.colour + from, run.count, HAS_GAPS, memory.colour + to);
        run = {run.level + 1, (run.count + 1) >> 1, run.first - ((run.count + RUN_CELLS - 1) & -RUN_CELLS)};
        pad_level<IN_COLOUR>(search, memory, run.level, run.count);
        own = run.first >= 0 ? run : own;
    }
    return own;
}

constexpr int RUN_BOXES = RUN_CELLS + 2 * RUN_MARGIN - 1;

// Sums a run's cells to boxes, of which every second one is a cell of the next level.
INLINE void sum_run(const float *run, bool has_gaps, float *boxes, bool makes_next, float *next) {
    float cells[RUN_BOXES + 1];
    UNROLL
    for (int i = 0; i <= RUN_BOXES; i += 4) {
        const float4 quad = *(const float4 *)(run - RUN_MARGIN + i);
        cells[i] = quad.x, cells[i + 1] = quad.y, cells[i + 2] = quad.z, cells[i + 3] = quad.w;
    }
    UNROLL
    for (int i = 0; i < RUN_BOXES; i++)
        boxes[i] = cell_pair(cells[i], cells[i + 1], has_gaps);
    const float *own = boxes + RUN_MARGIN;
    if (makes_next)
        store_four(next, own[0], own[2], own[4], own[6]);
}

// Sets the best key of each two cells of a run. The cells beyond the row's end are level, and so are no
// ridges.
template <bool IN_COLOUR, bool HAS_GAPS, int DISTANCE>
INLINE void score_run(const Scoring &scoring, Search memory, int from, bool makes_next, int to, int *keys) {
    float gray[RUN_BOXES], colour[RUN_BOXES];
    sum_run(memory.gray + from, HAS_GAPS, gray, makes_next, memory.gray + to);
    if (IN_COLOUR)
        sum_run(memory.colour + from, HAS_GAPS, colour, makes_next, memory.colour + to);
    UNROLL
    for (int i = 0; i < RUN_CELLS; i++) {
        const float score = IN_COLOUR ? colour_score(&scoring, gray + RUN_MARGIN + i, colour + RUN_MARGIN + i,
                                                     DISTANCE, HAS_GAPS)
                                      : gray_score(&scoring, gray + RUN_MARGIN + i, DISTANCE, HAS_GAPS);
        keys[i / 2] = i % 2 ? greater_int(ridge_key(score, i), keys[i / 2]) : ridge_key(score, i);
    }
}

// The whole warp calls this, each thread with a key of its own run.
INLINE void keep_ridges(Search memory, int key, int least, Run run, Kept &kept) {
    const unsigned wanted = warp_ballot(WHOLE_WARP, key > least);
    if (key > least)
        put_ridge(memory.kept, kept.count + count_bits(wanted & ((1U << crew_first()) - 1)),
                  kept_ridge(key, run.level, run.first));
    kept.count += count_bits(wanted);
}

INLINE void keep_groups(const SearchSettings &search, Search memory, const int *keys, int least, Run run,
                        Kept &kept) {
    const int halves[2] = {greater_int(keys[0], keys[1]), greater_int(keys[2], keys[3])},
              best = greater_int(halves[0], halves[1]);
    kept.best = greater_int(best, kept.best);
    if (search.group_shift == 3) {
        keep_ridges(memory, best, least, run, kept);
    } else if (!warp_ballot(WHOLE_WARP, best > least)) {
        return;
    } else if (search.group_shift == 2) {
        for (const int key : halves)
            keep_ridges(memory, key, least, run, kept);
    } else {
        UNROLL
        for (int i = 0; i < RUN_CELLS / 2; i++)
            keep_ridges(memory, keys[i], least, run, kept);
    }
}

template <bool IN_COLOUR, bool HAS_GAPS>
INLINE Kept score_levels(const StepArguments &args, const Survey &survey, Signal colour, Search memory) {
    const FitSettings &settings = args.work.settings;
    const SearchSettings &search = settings.search;
    Kept kept = {0, 0};
    DO_NOT_UNROLL
    for (int level = search.first_level; level <= args.last_round; level++) {
        const int count = level_cells(settings.length, level);
        const bool makes_next = level < args.last_round;
        Run run = {level, count, RUN_CELLS * crew_first()};
        pad_level<IN_COLOUR>(search, memory, level, count);
        if (!makes_next)
            run = make_short_levels<IN_COLOUR, HAS_GAPS>(search, memory, run);
        const int from = search.offsets[run.level], to = search.offsets[level + 1];
        const int least = (int)float_bits(least_useful_score(&search, kept.best)) | KEY_TAG;
        const Scoring scoring =
            level_scoring(&args.work, &survey, IN_COLOUR ? colour : SIGNAL_GRAY, run.level);
        const auto score = [&](auto score_one) {
            DO_NOT_UNROLL
            for (int start = 0; start < count; start += RUN_CELLS * WARP_SIZE) {
                int keys[RUN_CELLS / 2] = {};
                if (run.first < run.count)
                    score_one(scoring, memory, from + run.first, makes_next, to + (run.first >> 1), keys);
                keep_groups(search, memory, keys, least, run, kept);
                run.first += RUN_CELLS * WARP_SIZE;
            }
        };
        if (side_distance(&search, level) == 2)
            score([](auto &&...all) { score_run<IN_COLOUR, HAS_GAPS, 2>(all...); });
        else
            score([](auto &&...all) { score_run<IN_COLOUR, HAS_GAPS, 3>(all...); });
        kept.best = crew_greatest(kept.best);
    }
    return kept;
}

// A warp's task is a band, or in STEP_VOTE a band in one signal. IS_PLAIN is the result of is_plain_search.
template <bool IS_PLAIN> INLINE void search_task(const StepArguments &args, int task, float *room) {
    const Work &work = args.work;
    const FitSettings &settings = work.settings;
    const SearchSettings &search = settings.search;
    const bool votes = !IS_PLAIN && args.step == STEP_VOTE;
    // The frames share --dark and --flat. If they take turns, each row of those is read from the cache.
    const bool takes_turns = !IS_PLAIN && work.source.mixing.dark;
    const int each = takes_turns ? work.frames : votes ? SIGNAL_COUNT * voting_rows(&settings) : search.bands;
    const int slow = (int)((unsigned)task / (unsigned)each), fast = task - slow * each;
    const int frame = takes_turns ? fast : slow, index = takes_turns ? slow : fast;
    const int number = votes ? voting_band(&settings, index / SIGNAL_COUNT) : index;
    const Band band = {frame, band_first_line(&settings, number), search.band_lines, settings.length,
                       search.first_level};
    const Survey survey = work.surveys[frame];
    const Signal colour = IS_PLAIN ? SIGNAL_GRAY : votes ? (Signal)(index % SIGNAL_COUNT) : survey.colour;
    Search memory = search_in(&search, room);
    float *gray = memory.gray + search.offsets[search.first_level];
    const Image &stored = work.source.stored;
    const Seen seen = !IS_PLAIN ? sum_band(work.source, colour, band, gray, gray + search.pyramid_floats)
                      : stored.type == SAMPLE_U16 ? sum_whole_band<SAMPLE_U16>(stored, band, gray)
                                                  : sum_whole_band<SAMPLE_U8>(stored, band, gray);
    const int top = crew_greatest((int)float_bits(seen.top + 0.0F));
    if (crew_first() == 0 && top > 0 && stored.type != SAMPLE_U8 && !votes)
        atomic_max(&work.tops[frame], top);
    memory.has_gaps = !IS_PLAIN && work.source.has_gaps && warp_ballot(WHOLE_WARP, seen.has_gaps);
    const Kept kept = colour != SIGNAL_GRAY ? memory.has_gaps
                                                  ? score_levels<true, true>(args, survey, colour, memory)
                                                  : score_levels<true, false>(args, survey, colour, memory)
                      : memory.has_gaps ? score_levels<false, true>(args, survey, colour, memory)
                                            : score_levels<false, false>(args, survey, colour, memory);
    const int wanted = votes ? 1 : search.candidates;
    pick_candidates(&work, memory, colour, frame, number, kept, wanted, IS_PLAIN || wanted <= FEW_CANDIDATES,
                    votes ? vote_of(&work, frame, index / SIGNAL_COUNT, colour)
                          : band_candidates(&work, frame, number));
}

template <bool IS_PLAIN> INLINE void search_in_shared_memory(const StepArguments &args) {
    float *room = (float *)dynamic_shared() + (int)(threadIdx.x / WARP_SIZE) * args.warp_floats;
    if (grid_warp() < args.tasks)
        search_task<IS_PLAIN>(args, grid_warp(), room);
}

KERNEL(find_plain, StepArguments, BLOCK_WARPS *WARP_SIZE, 10) {
    search_in_shared_memory<true>(args);
}

KERNEL(find, StepArguments, BLOCK_WARPS *WARP_SIZE, 8) {
    search_in_shared_memory<false>(args);
}

KERNEL(find_in_long_rows, StepArguments, WARP_SIZE, 16) {
    float *room = args.work.scratch + (size_t)grid_warp() * (size_t)args.warp_floats;
    for (int task = grid_warp(); task < args.tasks; task += grid_warps()) {
        crew_sync();
        search_task<false>(args, task, room);
    }
}
