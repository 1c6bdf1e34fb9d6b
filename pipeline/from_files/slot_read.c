#include "pipeline/from_files/slot_read.h"

static FeedReader *reader_of(const Intake *intake, int thread, Error *error) {
    FeedReader **reader = &intake->readers[thread];
    return *reader || feed_reader_create(intake->feed, reader, error) ? *reader : NULL;
}

static void show_rows(const Slot *slot, const Intake *intake, size_t frame, Range rows, const void *pixels) {
    const Sink *sink = intake->sink;
    if (sink->on_first_rows && slot->measured.is_examined && frame == 0)
        sink->on_first_rows(sink->context, &slot->measured.format, rows.first, range_count(rows), pixels);
}

static bool note_unread(Slot *slot, Feed *feed, const FrameRef *frame, const Error *problem, Error *error) {
    // The frame is not at fault, so the run ends and can be resumed.
    if (problem->fault == FAULT_MEMORY) {
        *error = *problem;
        return false;
    }
    return buffer_append(&slot->problems, problem, sizeof *problem, error) &&
           feed_note_missing(feed, frame->source, frame->frame, 1, error);
}

// Among neighbours, a frame that fails keeps its place as a black neighbour, which resembles nothing.
static bool read_with_neighbours(Slot *slot, Feed *feed, FeedReader *reader, Error *error) {
    FrameRef *frames = (FrameRef *)slot->frames.data;
    const size_t bytes = frame_bytes(&frames->format), first = (size_t)slot->neighbours.before;
    for (size_t i = 0; i < with_neighbours(&slot->neighbours, slot->measured.frames); i++) {
        char *pixels = (char *)slot->pixels.data + i * bytes;
        Error problem;
        if (feed_read(reader, &frames[i], pixels, &problem))
            continue;
        memset(pixels, 0, bytes);
        frames[i].is_margin = true;
        const bool is_own = i >= first && i - first < slot->measured.frames;
        if ((is_own || problem.fault == FAULT_MEMORY) &&
            !note_unread(slot, feed, &frames[i], &problem, error))
            return false;
    }
    return true;
}

static bool read_frames(Slot *slot, Feed *feed, FeedReader *reader, Error *error) {
    Measured *measured = &slot->measured;
    FrameRef *frames = slot_frames(slot);
    const size_t bytes = stored_bytes(frames), taken = measured->frames;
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
            ok = note_unread(slot, feed, &frames[i], &problem, error);
        }
    }
    return ok;
}

static Frames slot_pixels(const Slot *slot) {
    const FrameFormat *format = &slot->measured.format;
    return (Frames){.format = *format,
                    .pixels = (const char *)slot->pixels.data +
                              (size_t)slot->neighbours.before * frame_bytes(format),
                    .row_pitch = frame_row_bytes(format),
                    .frame_pitch = stored_bytes(slot_frames(slot)),
                    .to_unlit = slot_frames(slot)->is_pair ? (ptrdiff_t)frame_bytes(format) : 0,
                    .count = slot->measured.frames,
                    .first_frame = slot_frames(slot)->frame,
                    .neighbours = slot->neighbours};
}

static bool read_whole(Slot *slot, const Intake *intake, Error *error) {
    const Measured *measured = &slot->measured;
    FeedReader *reader = reader_of(intake, slot->thread, error);
    if (!reader)
        return false;
    Span span = span_begin(STAGE_READ, slot->thread);
    const bool ok = slot->neighbours.period ? read_with_neighbours(slot, intake->feed, reader, error)
                                            : read_frames(slot, intake->feed, reader, error);
    span_end(&span, with_neighbours(&slot->neighbours, measured->frames) * stored_bytes(slot_frames(slot)),
             measured->frames);
    timeline_add(engine_timeline(intake->engine), &span);
    if (ok && measured->frames)
        show_rows(slot, intake, 0, (Range){0, measured->format.height}, slot_pixels(slot).pixels);
    return ok;
}

static bool submit(Slot *slot, const Intake *intake, const RowReader *row_reader, bool alone, Error *error) {
    Engine *engine = intake->engine;
    const Frames frames = slot_pixels(slot);
    if (!frames.count)
        return true;
    Batch batch = engine_prepare_batch(engine, &frames);
    if (slot_frames(slot)->band)
        batch.plan.gray.first_frame = frames.first_frame - (uint32_t)engine_options(engine)->selection.roi.y;
    slot->held = frames;
    slot->was_read_by_rows = row_reader != NULL;
    batch.records = slot->records.data;
    batch.extras = slot->extras.data;
    batch.row_reader = row_reader;
    batch.thread = slot->thread;
    batch.helpers = alone ? scheduler_helpers(engine_scheduler(engine)) : NULL;
    batch.stop = intake->stop;
    batch.only_images = slot->images_wanted & ONLY_IMAGES;
    batch.staged = batch.staged || slot->images_wanted;
    for (int image = 0; image < IMAGE_COUNT; image++) {
        batch.images[image] = slot->images_wanted >> image & 1 ? slot->images[image].data : NULL;
        slot->measured.images[image] = batch.images[image];
    }
    slot->measured.candidates = batch.candidates =
        slot->images_wanted & WITH_CANDIDATES ? slot->candidates.data : NULL;
    slot->measured.candidates_per_band = batch.plan.fit.search.candidates;
    slot->measured.band_lines = batch.plan.fit.search.band_lines;
    slot->in_flight = backend_submit(&slot->task->place, &batch, error);
    return slot->in_flight;
}

static bool read_rows(void *context, size_t frame, Range rows, void *to, int thread) {
    Slot *slot = context;
    RowSource *source = &slot->rows;
    const FrameRef *wanted = &slot_frames(slot)[frame];
    Error ignored;
    FeedReader *reader = reader_of(source->intake, thread, &ignored);
    if (!reader || !feed_read_rows(reader, wanted, rows.first, range_count(rows), to, &ignored)) {
        flag_set(&source->has_failed, true);
        return false;
    }
    show_rows(slot, source->intake, frame, rows, to);
    return true;
}

bool slot_fill(Slot *slot, const Intake *intake, bool alone, Error *error) {
    bool ok = true, needs_reading = true;
    if (slot->suits_rows) {
        // Nothing is in flight if a read has failed. Reading whole frames then finds which
        // are at fault, and why.
        slot->rows = (RowSource){.reader = {slot, read_rows}, .intake = intake};
        ok = submit(slot, intake, &slot->rows.reader, alone, error);
        needs_reading = ok && flag_get(&slot->rows.has_failed);
    }
    if (needs_reading) {
        slot->in_flight = false;
        slot->held.count = 0;
        ok = read_whole(slot, intake, error);
    }
    feed_release(intake->feed, (const FrameRef *)slot->frames.data, slot->frames.size / sizeof(FrameRef));
    return ok && (!needs_reading || submit(slot, intake, NULL, alone, error));
}

void slot_read_held(Slot *slot, const Intake *intake) {
    Error ignored;
    FeedReader *reader = reader_of(intake, 0, &ignored);
    if (slot->was_read_by_rows && slot->held.count && !slot_own_pixels(slot, &ignored))
        slot->held.count = 0;
    for (size_t i = 0; slot->was_read_by_rows && i < slot->held.count; i++)
        if (!reader || !feed_read(reader, &slot_frames(slot)[i],
                                  (char *)slot->pixels.data + i * slot->held.frame_pitch, &ignored))
            slot->held.count = 0;
}
