#include "pipeline/from_files/slot.h"

#include "pipeline/backend/way.h"

#include "pipeline/engine/whole_frame.h"

// Smaller frames stay in the cache even when they are read whole.
#define LEAST_BYTES_BY_ROWS ((size_t)512 << 10)

static void release_memory(HostMemory *memory) {
    backend_release(memory->owner, memory->data);
    *memory = (HostMemory){0};
}

static bool reserve_memory(const Slot *slot, HostMemory *memory, Engine *engine, size_t bytes, Error *error) {
    // Pinning would be wasted on pixels that are read whole only after a failure.
    const Backend *own = slot->task->place.backend;
    const Backend *owner = memory == &slot->pixels && slot->suits_rows && own->fallback ? own->fallback : own;
    if (bytes <= memory->size && (memory->owner == own || memory->owner == owner || !bytes))
        return true;
    release_memory(memory);
    Span span = span_begin(STAGE_START_MEMORY, slot->thread);
    const bool ok = backend_allocate(owner, bytes, &memory->data, error);
    span_end(&span, bytes, 0);
    timeline_add(engine_timeline(engine), &span);
    *memory = ok ? (HostMemory){memory->data, bytes, owner} : (HostMemory){0};
    return ok;
}

void slot_prepare(Slot *slot, Engine *engine, size_t pixel_bytes, size_t record_bytes) {
    Error ignored;
    if (!slot->pixels.data && reserve_memory(slot, &slot->pixels, engine, pixel_bytes, &ignored))
        reserve_memory(slot, &slot->records, engine, record_bytes, &ignored);
}

static size_t records_in_frame(const Slot *slot, const Engine *engine, const FrameFormat *format) {
    return slot->images_wanted & ONLY_IMAGES ? 0 : engine_records_per_frame(engine, format);
}

uint64_t slot_footprint(const Slot *slot, const Engine *engine, const BatchFrames *next) {
    // A record becomes a line of CSV in a buffer that grows in steps. The staged path keeps these images, and
    // a stabilised one for --noise photon.
    enum { TEXT_BYTES = 256, STAGED_IMAGES = 4 };
    const Options *options = engine_options(engine);
    const FrameFormat *format = &next->frames->format;
    const uint64_t image = frame_pixels(format) * sizeof(float);
    uint64_t stored = stored_bytes(next->frames);
    if (backend_works_on_host(slot->task->place.backend) && (slot->images_wanted || is_staged(options)))
        stored += frame_bytes(format) + (STAGED_IMAGES + options->measuring.noise.is_photon) * image;
    uint64_t results = records_in_frame(slot, engine, format) * (sizeof(Record) + TEXT_BYTES);
    for (unsigned wanted = slot->images_wanted; wanted;
         wanted >>= 1) // ONLY_IMAGES stands for the converted copy
        results += (wanted & 1) * image;
    return with_neighbours(&next->neighbours, next->count) * stored + next->count * results;
}

static bool can_read_by_rows(const Slot *slot, const Engine *engine, const BatchFrames *next) {
    const Options *options = engine_options(engine);
    if (!slot->task->place.backend->info.reads_rows || slot->images_wanted || is_staged(options) ||
        frame_bytes(&next->frames->format) < LEAST_BYTES_BY_ROWS)
        return false;
    if (options->selection.pairs != PAIRS_NONE)
        return false;
    // A pipe's frames are gone once they are released, so a fallback could not read them again.
    for (size_t i = 0; i < next->count; i++)
        if (!feed_has_plain_rows(&next->frames[i]) ||
            (slot->task->place.backend->fallback && next->frames[i].plane.memory))
            return false;
    return true;
}

static size_t candidate_bytes(const Engine *engine, const FrameFormat *format) {
    const Batch batch = engine_prepare_batch(engine, &(Frames){.format = *format});
    return work_candidate_bytes(&batch.plan.fit);
}

bool slot_reserve(Slot *slot, Engine *engine, const BatchFrames *next, Error *error) {
    const FrameFormat *format = &next->frames->format;
    const size_t frames = next->count;
    const size_t records = frames * records_in_frame(slot, engine, format);
    slot->held.count = 0;
    slot->suits_rows = can_read_by_rows(slot, engine, next);
    bool ok =
        reserve_memory(slot, &slot->pixels, engine,
                       with_neighbours(&next->neighbours, frames) * stored_bytes(next->frames), error) &&
        reserve_memory(slot, &slot->records, engine, records * sizeof(Record), error) &&
        reserve_memory(slot, &slot->extras, engine, records * sizeof(FitExtras), error);
    for (int image = 0; ok && image < IMAGE_COUNT; image++)
        if (slot->images_wanted >> image & 1)
            ok = reserve_memory(slot, &slot->images[image], engine,
                                frames * frame_pixels(format) * sizeof(float), error);
    if (ok && slot->images_wanted & WITH_CANDIDATES)
        ok = reserve_memory(slot, &slot->candidates, engine, candidate_bytes(engine, format), error);
    return ok;
}

bool slot_own_pixels(Slot *slot, Error *error) {
    HostMemory *pixels = &slot->pixels;
    const size_t bytes = pixels->size;
    if (pixels->owner == slot->task->place.backend)
        return true;
    release_memory(pixels);
    if (!backend_allocate(slot->task->place.backend, bytes, &pixels->data, error))
        return false;
    *pixels = (HostMemory){pixels->data, bytes, slot->task->place.backend};
    slot->held.pixels = pixels->data;
    return true;
}

bool slot_take(Slot *slot, const BatchFrames *next, Error *error) {
    const size_t count = with_neighbours(&next->neighbours, next->count),
                 period = (size_t)next->neighbours.period;
    slot->frames.size = slot->noise.size = 0;
    if (!buffer_append(&slot->frames, next->frames, count * sizeof *next->frames, error))
        return false;
    // Batches with neighbours overlap, so each has frames of its own.
    if (period && (!buffer_append(&slot->noise, next->neighbours.noise, period * sizeof(NoiseLaw), error) ||
                   !feed_duplicate((FrameRef *)slot->frames.data, count, error)))
        return false;
    slot->neighbours = next->neighbours;
    slot->neighbours.noise = (const NoiseLaw *)slot->noise.data;
    slot->measured.format = next->frames->format;
    slot->measured.frames = next->count;
    return true;
}

void slot_release_memory(Slot *slot) {
    slot->held.count = 0;
    release_memory(&slot->pixels);
    release_memory(&slot->records);
    release_memory(&slot->extras);
    release_memory(&slot->candidates);
    for (int image = 0; image < IMAGE_COUNT; image++)
        release_memory(&slot->images[image]);
}

void slot_destroy(Slot *slot) {
    slot_release_memory(slot);
    buffer_free(&slot->frames);
    buffer_free(&slot->problems);
    buffer_free(&slot->noise);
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
        move_frame(slot->records.data, measured->records_per_frame * sizeof(Record), i, kept);
        move_frame(slot->extras.data, measured->records_per_frame * sizeof(FitExtras), i, kept);
        for (int image = 0; image < IMAGE_COUNT; image++)
            move_frame((void *)measured->images[image], frame_pixels(&measured->format) * sizeof(float), i,
                       kept);
        kept++;
    }
    measured->frames = kept;
}

bool slot_finish(Slot *slot, const Engine *engine, Error *error) {
    Measured *measured = &slot->measured;
    if (slot->was_read_by_rows && flag_get(&slot->rows.has_failed))
        return FAIL(error, FAULT_INPUT, "a GPU failed, and its frames could not be read again");
    measured->refs = slot_frames(slot);
    measured->records = slot->records.data;
    measured->extras = slot->extras.data;
    measured->records_per_frame = records_in_frame(slot, engine, &measured->format);
    if (slot->neighbours.period)
        leave_out_unread(slot);
    if (measured->frames > 0) {
        const FrameRef last = last_of(&slot_frames(slot)[measured->frames - 1]);
        measured->last_source = last.source;
        measured->last_frame = last.frame;
    }
    for (size_t i = 0; measured->records_per_frame && i < measured->frames; i++)
        finish_frame_records((Record *)slot->records.data + i * measured->records_per_frame,
                             measured->records_per_frame, slot_frames(slot)[i].source,
                             slot_frames(slot)[i].frame);
    return true;
}
