// One place in a run's ring: the buffers of a batch on its way from the files to the sink.
#pragma once

#include "pipeline/from_files/nlm_batcher.h"
#include "platform/memory.h"

// It is from backend_allocate.
typedef struct {
    void *data;
    size_t size;
    const Backend *owner;
} HostMemory;

// Where a back end's RowReader finds a slot's frames. It lasts, since a failing GPU's batch is read again.
typedef struct {
    RowReader reader;
    const struct Intake *intake;
    Flag has_failed;
} RowSource;

typedef struct {
    Task *task;    // the scheduler's, with the back end
    Buffer frames; // FrameRefs, with the neighbours
    Neighbourhood neighbours;
    Buffer noise;    // what `neighbours` points to
    Buffer problems; // Errors of frames that could not be read
    HostMemory pixels, records, extras, candidates, images[IMAGE_COUNT];
    unsigned images_wanted;
    bool in_flight;
    Frames held;           // the last frames that were submitted, as long as `pixels` has room for them
    bool was_read_by_rows; // they went straight to the back end, and `pixels` does not hold them
    bool suits_rows;       // the frames that it has room for can be read that way
    RowSource rows;
    Measured measured;
    int thread; // the worker that fills it
} Slot;

static inline FrameRef *slot_frames(const Slot *slot) {
    return (FrameRef *)slot->frames.data + slot->neighbours.before;
}

static inline size_t with_neighbours(const Neighbourhood *layout, size_t frames) {
    return (size_t)layout->before + frames + (size_t)layout->after;
}

// Gives a new slot memory of these sizes if it can, so that this slow step is done before the feed is locked.
void slot_prepare(Slot *slot, Engine *engine, size_t pixel_bytes, size_t record_bytes);
// Estimates all the host memory that the frames will take on their way through this slot.
uint64_t slot_footprint(const Slot *slot, const Engine *engine, const BatchFrames *next);
// Makes room for the frames, with their records and the wanted images.
bool slot_reserve(Slot *slot, Engine *engine, const BatchFrames *next, Error *error);
// Gives a slot that was read by rows the kind of memory for its pixels that its back end moves fastest.
bool slot_own_pixels(Slot *slot, Error *error);
// Copies the frames' references into the slot. slot_fill releases them.
bool slot_take(Slot *slot, const BatchFrames *next, Error *error);
void slot_release_memory(Slot *slot);
void slot_destroy(Slot *slot);

// Completes `measured`, once the back end is done.
bool slot_finish(Slot *slot, const Engine *engine, Error *error);
