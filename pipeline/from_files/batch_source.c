#include "pipeline/from_files/batch_source.h"

#include "pipeline/from_files/slot.h"

static size_t pending_count(const BatchSource *source) {
    return source->pending.size / sizeof(FrameRef) - source->pending_first;
}

static const FrameRef *pending_frames(const BatchSource *source) {
    return (const FrameRef *)source->pending.data + source->pending_first;
}

static bool take_pending(BatchSource *source, Error *error) {
    size_t frames, bytes;
    engine_batch_limits(source->engine, false, &frames, &bytes);
    source->pending.size = source->pending_first = 0;
    frames = frames < source->frame_limit ? frames : source->frame_limit;
    if (!buffer_reserve(&source->pending, frames * sizeof(FrameRef), error))
        return false;
    source->pending.size =
        feed_take(source->feed, frames, bytes, (FrameRef *)source->pending.data) * sizeof(FrameRef);
    return true;
}

bool batch_source_open(BatchSource *source, Engine *engine, Feed *feed, NoiseFound *noise, Error *error) {
    *source = (BatchSource){.engine = engine, .feed = feed, .frame_limit = SIZE_MAX};
    if (engine_options(engine)->measuring.filter != FILTER_NLM)
        return true;
    BatchFrames first;
    if (!nlm_batcher_open(engine, feed, noise, &source->nlm, error) ||
        !batch_source_peek(source, &first, error))
        return false;
    if (first.count && engine_needs_gpus_first(engine, &first.frames->format,
                                               with_neighbours(&first.neighbours, first.count)))
        engine_await_gpus(engine);
    return true;
}

void batch_source_close(BatchSource *source) {
    if (pending_count(source))
        feed_release(source->feed, pending_frames(source), pending_count(source));
    buffer_free(&source->pending);
    nlm_batcher_close(source->nlm);
}

bool batch_source_peek(BatchSource *source, BatchFrames *next, Error *error) {
    if (source->nlm)
        return nlm_batcher_peek(source->nlm, source->frame_limit, next, error);
    *next = (BatchFrames){0};
    if (!pending_count(source) && !take_pending(source, error))
        return false;
    if (!pending_count(source))
        return true;
    next->frames = pending_frames(source);
    size_t count = engine_batch_frames(source->engine, &next->frames->format, false);
    count = count < pending_count(source) ? count : pending_count(source);
    next->count = count < source->frame_limit ? count : source->frame_limit;
    return true;
}

void batch_source_advance(BatchSource *source, const BatchFrames *next) {
    if (source->nlm)
        nlm_batcher_advance(source->nlm, next);
    else
        source->pending_first += next->count;
}
