#include "pipeline/slot.h"

static void block_release(HostBlock *block, Engine *engine) {
    engine_release(engine, block->data);
    *block = (HostBlock){0};
}

static bool block_reserve(const Slot *slot, HostBlock *block, Engine *engine, size_t bytes, Error *error) {
    if (bytes <= block->size)
        return true;
    block_release(block, engine);
    Span span = span_begin(STAGE_START_MEMORY, slot->thread);
    const bool ok = engine_allocate(engine, bytes, &block->data, error);
    span_end(&span, bytes, 0);
    timeline_add(engine_timeline(engine), &span);
    *block = ok ? (HostBlock){block->data, bytes} : (HostBlock){0};
    return ok;
}

void slot_prepare(Slot *slot, Engine *engine, size_t pixel_bytes, size_t record_bytes) {
    Error ignored;
    if (!slot->pixels.data && block_reserve(slot, &slot->pixels, engine, pixel_bytes, &ignored))
        block_reserve(slot, &slot->records, engine, record_bytes, &ignored);
}

static size_t with_neighbours(const SlabLayout *layout, size_t frames) {
    return (size_t)layout->before + frames + (size_t)layout->after;
}

static size_t records_in_frame(const Slot *slot, const Engine *engine, const FrameFormat *format) {
    return slot->images_wanted & ONLY_IMAGES ? 0 : engine_records_per_frame(engine, format);
}

bool slot_reserve(Slot *slot, Engine *engine, const Slab *slab, Error *error) {
    const FrameFormat *format = &slab->frames->format;
    const size_t frames = slab->count;
    const Backend *backend = engine_backend(engine);
    const size_t records = frames * records_in_frame(slot, engine, format);
    slot->held.count = 0;
    bool ok = (slot->backend || backend->create_slot(backend->context, &slot->backend, error)) &&
              block_reserve(slot, &slot->pixels, engine,
                            with_neighbours(&slab->layout, frames) * frame_bytes(format), error) &&
              block_reserve(slot, &slot->records, engine, records * sizeof(Record), error);
    for (int image = 0; ok && image < IMAGE_COUNT; image++)
        if (slot->images_wanted >> image & 1)
            ok = block_reserve(slot, &slot->images[image], engine,
                               frames * frame_pixels(format) * sizeof(float), error);
    return ok;
}

bool slot_take(Slot *slot, const Slab *slab, Error *error) {
    const size_t count = with_neighbours(&slab->layout, slab->count), period = (size_t)slab->layout.period;
    slot->frames.size = slot->noise.size = 0;
    if (!buffer_append(&slot->frames, slab->frames, count * sizeof *slab->frames, error))
        return false;
    // Slabs overlap, so each has frames of its own.
    if (period && (!buffer_append(&slot->noise, slab->layout.noise, period * sizeof(double), error) ||
                   !feed_duplicate((FrameRef *)slot->frames.data, count, error)))
        return false;
    slot->slab = slab->layout;
    slot->slab.noise = (const double *)slot->noise.data;
    slot->measured.format = slab->frames->format;
    slot->measured.frames = slab->count;
    return true;
}

void slot_release_memory(Slot *slot, Engine *engine) {
    slot->held.count = 0;
    block_release(&slot->pixels, engine);
    block_release(&slot->records, engine);
    for (int image = 0; image < IMAGE_COUNT; image++)
        block_release(&slot->images[image], engine);
}

void slot_destroy(Slot *slot, Engine *engine) {
    const Backend *backend = engine_backend(engine);
    if (slot->backend)
        backend->destroy_slot(backend->context, slot->backend);
    slot_release_memory(slot, engine);
    buffer_free(&slot->frames);
    buffer_free(&slot->problems);
    buffer_free(&slot->noise);
}

// In a slab, a frame that fails keeps its place as a black neighbour, which resembles nothing.
static bool read_slab(Slot *slot, FeedReader *reader, Error *error) {
    FrameRef *frames = (FrameRef *)slot->frames.data;
    const size_t bytes = frame_bytes(&frames->format), first = (size_t)slot->slab.before;
    for (size_t i = 0; i < with_neighbours(&slot->slab, slot->measured.frames); i++) {
        char *pixels = (char *)slot->pixels.data + i * bytes;
        Error problem;
        if (feed_read(reader, &frames[i], pixels, &problem))
            continue;
        memset(pixels, 0, bytes);
        frames[i].is_margin = true;
        if (i >= first && i - first < slot->measured.frames &&
            !buffer_append(&slot->problems, &problem, sizeof problem, error))
            return false;
    }
    return true;
}

static void move_frame(void *frames, size_t bytes, size_t from, size_t to) {
    if (frames && from != to)
        memcpy((char *)frames + to * bytes, (char *)frames + from * bytes, bytes);
}

static void leave_out_unread(Slot *slot) {
    Measured *measured = &slot->measured;
    size_t kept = 0;
    for (size_t i = 0; i < measured->frames; i++) {
        if (slot_frames(slot)[i].is_margin)
            continue;
        move_frame(slot_frames(slot), sizeof(FrameRef), i, kept);
        move_frame((void *)measured->pixels, frame_bytes(&measured->format), i, kept);
        move_frame(slot->records.data, measured->records_per_frame * sizeof(Record), i, kept);
        for (int image = 0; image < IMAGE_COUNT; image++)
            move_frame((void *)measured->images[image], frame_pixels(&measured->format) * sizeof(float), i,
                       kept);
        kept++;
    }
    measured->frames = kept;
}

static bool read_frames(Slot *slot, FeedReader *reader, Error *error) {
    Measured *measured = &slot->measured;
    FrameRef *frames = slot_frames(slot);
    const size_t bytes = frame_bytes(&measured->format), taken = measured->frames;
    bool ok = true;
    measured->frames = 0;
    for (size_t i = 0; ok && i < taken; i++) {
        Error problem;
        if (feed_read(reader, &frames[i], (char *)slot->pixels.data + measured->frames * bytes, &problem)) {
            // A swap, since the frames that failed have to be released too.
            const FrameRef failed = frames[measured->frames];
            frames[measured->frames++] = frames[i];
            frames[i] = failed;
        } else {
            ok = buffer_append(&slot->problems, &problem, sizeof problem, error);
        }
    }
    return ok;
}

bool slot_read(Slot *slot, Engine *engine, FeedReader *reader, int thread, Error *error) {
    const Measured *measured = &slot->measured;
    Span span = span_begin(STAGE_READ, thread);
    const bool ok = slot->slab.period ? read_slab(slot, reader, error) : read_frames(slot, reader, error);
    span_end(&span, with_neighbours(&slot->slab, measured->frames) * frame_bytes(&measured->format),
             measured->frames);
    timeline_add(engine_timeline(engine), &span);
    return ok;
}

static Frames slot_pixels(const Slot *slot) {
    const FrameFormat *format = &slot->measured.format;
    return (Frames){.format = *format,
                    .pixels =
                        (const char *)slot->pixels.data + (size_t)slot->slab.before * frame_bytes(format),
                    .row_pitch = frame_row_bytes(format),
                    .frame_pitch = frame_bytes(format),
                    .count = slot->measured.frames,
                    .first_frame = slot_frames(slot)->frame,
                    .slab = slot->slab};
}

static bool refuse_frames(Slot *slot, const Feed *feed, Error cause, Error *error) {
    const FrameRef *frames = slot_frames(slot);
    for (size_t i = 0; i < slot->measured.frames; i++) {
        Error problem = cause;
        error_prefix(&problem, "%s", feed_source_path(feed, frames[i].source));
        if (!buffer_append(&slot->problems, &problem, sizeof problem, error))
            return false;
    }
    slot->measured.frames = 0;
    return true;
}

bool slot_submit(Slot *slot, Engine *engine, const Feed *feed, int thread, bool alone, Error *error) {
    const Backend *backend = engine_backend(engine);
    const Frames frames = slot_pixels(slot);
    Batch batch;
    if (!frames.count)
        return true;
    if (!engine_prepare_batch(engine, &frames, &batch, error))
        return refuse_frames(slot, feed, *error, error);
    slot->held = frames;
    batch.records = slot->records.data;
    batch.thread = thread;
    batch.alone = alone;
    batch.only_images = slot->images_wanted & ONLY_IMAGES;
    batch.staged = batch.staged || slot->images_wanted;
    for (int image = 0; image < IMAGE_COUNT; image++) {
        batch.images[image] = slot->images_wanted >> image & 1 ? slot->images[image].data : NULL;
        slot->measured.images[image] = batch.images[image];
    }
    slot->in_flight = backend->submit(backend->context, slot->backend, &batch, error);
    return slot->in_flight;
}

bool slot_finish(Slot *slot, Engine *engine, int thread, Error *error) {
    const Backend *backend = engine_backend(engine);
    Measured *measured = &slot->measured;
    slot->in_flight = false;
    if (!backend->finish(backend->context, slot->backend, thread, error))
        return false;
    measured->pixels = slot->held.pixels;
    measured->records = slot->records.data;
    measured->records_per_frame = records_in_frame(slot, engine, &measured->format);
    if (slot->slab.period)
        leave_out_unread(slot);
    for (size_t i = 0; measured->records_per_frame && i < measured->frames; i++) {
        const FrameRef *frame = &slot_frames(slot)[i];
        Record *records = (Record *)slot->records.data + i * measured->records_per_frame;
        if (records->source == frame->source && records->frame == frame->frame)
            continue;
        for (size_t k = 0; k < measured->records_per_frame; k++) {
            records[k].source = frame->source;
            records[k].frame = frame->frame;
        }
    }
    return true;
}
