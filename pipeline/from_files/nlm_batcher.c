#include "pipeline/from_files/nlm_batcher.h"

#include "io/feed/layout.h"
#include "pipeline/plan/nlm_arguments.h"
#include "pipeline/plan/noise_estimate.h"
#include "platform/memory.h"

#include <stdlib.h>

// Up to this many stacks that take turns, as colour channels do, always share a batch.
enum { FEW_STACKS = 4 };
// More of them do so only within this many pixels, or within two of the back end's usual batches.
enum { MOST_SHARED_PIXELS = 1 << 23 };

typedef struct {
    NoiseSurvey *survey; // while it lasts
    bool is_known;
    NoiseLaw noise;
} ChannelNoise;

struct NlmBatcher {
    Engine *engine;
    Feed *feed;
    NoiseFound *found;
    FeedReader *reader;
    Buffer pixels; // of a frame whose noise is looked at

    FrameRef next; // taken from the feed, and not yet in the window
    bool has_next;

    // The file that the window is in.
    uint32_t source;
    bool is_pipe, is_read; // all of its frames have been taken
    Description about;
    int period;
    size_t reach; // of the filter, in frames
    ChannelNoise *channels;
    NoiseLaw *noise; // Neighbourhood's

    Buffer window;   // of FrameRef: the file's frames, from the next batch's first neighbour or earlier
    size_t done;     // of them, those that need no more filtering
    Buffer gathered; // of FrameRef: a batch that takes only some of the stacks
};

static FrameRef *window_frames(const NlmBatcher *batcher) {
    return (FrameRef *)(void *)batcher->window.data;
}

static size_t window_count(const NlmBatcher *batcher) {
    return batcher->window.size / sizeof(FrameRef);
}

static void drop_frames(NlmBatcher *batcher, size_t count) {
    if (count == 0)
        return;
    feed_release(batcher->feed, window_frames(batcher), count);
    batcher->window.size -= count * sizeof(FrameRef);
    memmove(batcher->window.data, window_frames(batcher) + count, batcher->window.size);
    batcher->done -= count;
}

static void close_file(NlmBatcher *batcher) {
    batcher->done = window_count(batcher);
    drop_frames(batcher, batcher->done);
    for (uint64_t i = 0; batcher->channels && i < batcher->about.channels; i++)
        free(batcher->channels[i].survey);
    free(batcher->channels);
    free(batcher->noise);
    batcher->channels = NULL;
    batcher->noise = NULL;
}

static void describe_file(NlmBatcher *batcher) {
    Description *about = &batcher->about;
    const Options *options = engine_options(batcher->engine);
    *about = (Description){0};
    batcher->is_pipe = feed_source_is_pipe(batcher->feed, batcher->source);
    if (!batcher->is_pipe)
        *about = feed_describe(batcher->feed, batcher->source);
    if (about->slices == 1) { // time is the third axis
        about->slices = about->times;
        about->slice_step = about->time_step;
    }
    if (about->slices <= 1)
        about->slices = about->slice_step = 1;
    if (about->channels <= 1)
        about->channels = about->channel_step = 1;
    if (about->channels == 1 && about->slices >= about->frames) // one stack, however long
        about->slices = UINT64_MAX;
    const bool skips_channels = options->selection.channel.kind == CHANNEL_INDEX &&
                                about->format.channels == 1 && about->channel_step < about->slice_step;
    batcher->period = (int)(about->slice_step / (skips_channels ? about->channels : 1));
    batcher->reach = (size_t)nlm_margin(&options->measuring) * (size_t)batcher->period;
}

static bool open_file(NlmBatcher *batcher, Error *error) {
    batcher->source = batcher->next.source;
    batcher->is_read = false;
    describe_file(batcher);
    batcher->channels = calloc((size_t)batcher->about.channels, sizeof *batcher->channels);
    batcher->noise = calloc((size_t)batcher->period, sizeof *batcher->noise);
    if (!batcher->channels || !batcher->noise)
        return FAIL_NO_MEMORY(error);
    const Measuring *measuring = &engine_options(batcher->engine)->measuring;
    for (uint64_t i = 0; i < batcher->about.channels && !nlm_needs_noise(measuring); i++)
        batcher->channels[i] =
            (ChannelNoise){.is_known = true, .noise.deviation = measuring->noise.deviation};
    return true;
}

static ChannelNoise *channel_of(const NlmBatcher *batcher, const FrameRef *frame) {
    return &batcher->channels[frame->frame / batcher->about.channel_step % batcher->about.channels];
}

static void widen(FoundRange *range, double value) {
    *range = (FoundRange){range->count + 1, range->count ? fmin(range->least, value) : value,
                          fmax(range->greatest, value)};
}

static void settle_noise(const NlmBatcher *batcher, ChannelNoise *channel) {
    if (channel->is_known)
        return;
    const NoiseLaw noise = noise_survey_result(channel->survey);
    free(channel->survey);
    *channel = (ChannelNoise){.is_known = true, .noise = noise};
    widen(&batcher->found->deviation, noise.deviation);
    if (engine_options(batcher->engine)->measuring.noise.is_photon)
        widen(&batcher->found->gain, fabs(noise.gain));
}

static bool survey_frame(NlmBatcher *batcher, const FrameRef *frame, Error *error) {
    ChannelNoise *channel = channel_of(batcher, frame);
    if (channel->is_known)
        return true;
    const Measuring *measuring = &engine_options(batcher->engine)->measuring;
    if (!channel->survey && !(channel->survey = noise_survey_create(measuring)))
        return FAIL_NO_MEMORY(error);
    const FrameFormat *format = &frame->format;
    if (!buffer_reserve(&batcher->pixels, frame_bytes(format), error))
        return false;
    const Batch batch = engine_prepare_batch(batcher->engine, &(Frames){.format = *format});
    if (!feed_read(batcher->reader, frame, batcher->pixels.data, error))
        return error->fault != FAULT_MEMORY; // a bad frame is reported when it is filtered
    noise_survey_add(channel->survey, &batch.plan, batcher->pixels.data, frame_row_bytes(format));
    // Waiting for a pipe's first frames that are not empty could take any amount of memory.
    if (noise_survey_is_done(channel->survey) ||
        (batcher->is_pipe && noise_survey_frames(channel->survey) == NOISE_FRAMES))
        settle_noise(batcher, channel);
    return true;
}

static bool peek(NlmBatcher *batcher) {
    batcher->has_next = batcher->has_next || feed_take(batcher->feed, 1, SIZE_MAX, &batcher->next) > 0;
    return batcher->has_next;
}

// Adds the file's next frame to the window, or finds that there is none.
static bool extend_window(NlmBatcher *batcher, Error *error) {
    batcher->is_read = batcher->is_read || !peek(batcher) || batcher->next.source != batcher->source;
    if (batcher->is_read)
        return true;
    if (!survey_frame(batcher, &batcher->next, error) ||
        !buffer_append(&batcher->window, &batcher->next, sizeof batcher->next, error))
        return false;
    batcher->has_next = false;
    return true;
}

static bool fill_window(NlmBatcher *batcher, size_t count, Error *error) {
    while (window_count(batcher) < count && !batcher->is_read)
        if (!extend_window(batcher, error))
            return false;
    return true;
}

// Whether they are of one stack, or of stacks that take turns.
static bool belong_together(const NlmBatcher *batcher, const FrameRef *a, const FrameRef *b) {
    const uint64_t step = batcher->about.slice_step, slices = batcher->about.slices;
    return a->frame / step / slices == b->frame / step / slices &&
           frame_formats_equal(&a->format, &b->format);
}

// Moves `done` to the next frame that is to be filtered, or to the end of the feed.
static bool find_start(NlmBatcher *batcher, Error *error) {
    for (;; batcher->done++) {
        if (batcher->done > batcher->reach + window_count(batcher) / 2)
            drop_frames(batcher, batcher->done - batcher->reach);
        if (!fill_window(batcher, batcher->done + 1, error))
            return false;
        if (batcher->done == window_count(batcher)) {
            close_file(batcher);
            if (!peek(batcher))
                return true;
            if (!open_file(batcher, error) || !extend_window(batcher, error))
                return false;
        }
        if (!window_frames(batcher)[batcher->done].is_margin)
            return true;
    }
}

// Moves `end` on by up to `most` frames that belong with the batch's first one.
static bool advance(NlmBatcher *batcher, size_t most, bool over_margins, size_t *end, Error *error) {
    for (const size_t limit = *end + most; *end < limit; ++*end) {
        if (!fill_window(batcher, *end + 1, error))
            return false;
        const FrameRef *frames = window_frames(batcher);
        if (*end == window_count(batcher) || (frames[*end].is_margin && !over_margins) ||
            !belong_together(batcher, &frames[batcher->done], &frames[*end]))
            break;
    }
    return true;
}

static bool find_noise(NlmBatcher *batcher, size_t first, size_t end, Error *error) {
    for (size_t i = 0; i < (size_t)batcher->period && first + i < end; i++) {
        ChannelNoise *channel = channel_of(batcher, &window_frames(batcher)[first + i]);
        while (!channel->is_known && !batcher->is_read)
            if (!extend_window(batcher, error))
                return false;
        settle_noise(batcher, channel);
        batcher->noise[i] = channel->noise;
    }
    return true;
}

// A batch with all stacks would grow with their number, as where time is the fastest axis. So this narrows
// `next` to one frame each of its first stacks, with only their own neighbours.
static bool gather_some_stacks(NlmBatcher *batcher, BatchFrames *next, Error *error) {
    const size_t period = (size_t)batcher->period, before = (size_t)next->neighbours.before,
                 later = next->count - 1 + (size_t)next->neighbours.after;
    // All of the stacks must have as many neighbours as the first has.
    const int alike = lesser_int((int)(period - before % period), (int)(later % period + 1));
    const size_t count = (size_t)lesser_int((int)next->count, alike);
    const size_t first = batcher->done - before / period * period,
                 layers = before / period + 1 + later / period;
    if (!find_noise(batcher, batcher->done, batcher->done + count, error))
        return false;
    batcher->gathered.size = 0;
    for (size_t layer = 0; layer < layers; layer++)
        if (!buffer_append(&batcher->gathered, window_frames(batcher) + first + layer * period,
                           count * sizeof(FrameRef), error))
            return false;
    *next = (BatchFrames){
        (const FrameRef *)(void *)batcher->gathered.data,
        count,
        {(int)(before / period * count), (int)(later / period * count), (int)count, 0, batcher->noise}};
    return true;
}

bool nlm_batcher_peek(NlmBatcher *batcher, size_t limit, BatchFrames *next, Error *error) {
    *next = (BatchFrames){0};
    if (!find_start(batcher, error))
        return false;
    const size_t start = batcher->done;
    if (start == window_count(batcher))
        return true;
    size_t first = start, end = start;
    const FrameRef *frames = window_frames(batcher);
    while (first > 0 && start - first < batcher->reach &&
           belong_together(batcher, &frames[first - 1], &frames[start]))
        first--;
    const FrameFormat *format = &frames[start].format;
    const size_t period = (size_t)batcher->period,
                 usual = engine_batch_frames(batcher->engine, format, false);
    const bool is_asked = engine_options(batcher->engine)->execution.batch > 0;
    size_t length = is_asked ? usual
                    : period <= FEW_STACKS
                        ? period * usual
                        : NLM_CPU_FRAMES * period * divide_up(usual, NLM_CPU_FRAMES * period);
    const size_t two_batches = 2 * engine_backend(batcher->engine)->info.nlm_batch_pixels;
    const size_t most =
        (two_batches > MOST_SHARED_PIXELS ? two_batches : MOST_SHARED_PIXELS) / frame_pixels(format);
    const bool takes_some = period > FEW_STACKS && (length + 2 * batcher->reach > most || limit < period);
    if (takes_some)
        length = (size_t)lesser_int((int)period, (int)divide_up(usual, NLM_CPU_FRAMES));
    if (!advance(batcher, length < limit ? length : limit, false, &end, error))
        return false;
    size_t last = end;
    if (!advance(batcher, batcher->reach, true, &last, error) ||
        (!takes_some && !find_noise(batcher, first, last, error)))
        return false;
    *next = (BatchFrames){window_frames(batcher) + first,
                          end - start,
                          {(int)(start - first), (int)(last - end), batcher->period, 0, batcher->noise}};
    return !takes_some || gather_some_stacks(batcher, next, error);
}

void nlm_batcher_advance(NlmBatcher *batcher, const BatchFrames *next) {
    batcher->done += next->count;
}

bool nlm_batcher_open(Engine *engine, Feed *feed, NoiseFound *found, NlmBatcher **batcher, Error *error) {
    NlmBatcher *opened = calloc(1, sizeof *opened);
    if (!opened)
        return FAIL_NO_MEMORY(error);
    *opened = (NlmBatcher){.engine = engine, .feed = feed, .found = found, .is_read = true};
    if (!feed_reader_create(feed, &opened->reader, error)) {
        free(opened);
        return false;
    }
    *batcher = opened;
    return true;
}

void nlm_batcher_close(NlmBatcher *batcher) {
    if (!batcher)
        return;
    close_file(batcher);
    feed_release(batcher->feed, &batcher->next, batcher->has_next);
    feed_reader_destroy(batcher->reader);
    buffer_free(&batcher->pixels);
    buffer_free(&batcher->window);
    buffer_free(&batcher->gathered);
    free(batcher);
}
