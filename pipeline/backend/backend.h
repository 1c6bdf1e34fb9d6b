// What the CPU and CUDA back ends have in common: batches are submitted to slots, and finished there.
#pragma once

#include "pipeline/plan/batch.h"

// Where the memory lies that a back end's kernels work on.
typedef enum { WORKS_IN_HOST_MEMORY, WORKS_IN_GPU_MEMORY } MemoryKind;

// What a back end is and what suits it. The code above it asks these, and never which back end it has.
typedef struct {
    const char *name; // as --backend takes it
    char device[160]; // "NVIDIA H100 80GB HBM3", "avx2, 8 threads"
    MemoryKind memory;
    int ordinal; // a GPU's number, or -1
    Gpu *gpu;    // for WORKS_IN_GPU_MEMORY; engine_gpu hands it to those who probe or describe it
    // It works on this many batches after `submit` has returned. With 0, `submit` does all the work.
    int queue_depth;
    // It takes a fused batch's rows from a RowReader, all before `submit` returns.
    bool reads_rows;

    size_t batch_bytes;          // of frames that are read into host memory
    size_t resident_batch_bytes; // of frames in GPU memory
    size_t pushed_batch_factor;  // for frames that are in host memory already
    size_t nlm_batch_pixels;
    int filter_batches; // how many long batches of a filter keep it busy
} BackendInfo;

// What a back end keeps about one batch in flight.
typedef struct SlotContext SlotContext;

// What a back end has done.
typedef struct {
    Mutex mutex;
    uint64_t frames;
    Error failure; // after which its batches went to its fallback
    Flag has_failed;
} BackendLedger;

// Several threads may call at once, each with its own slot.
typedef struct Backend {
    BackendInfo info;
    void *context;
    void (*destroy)(void *context);
    bool (*allocate)(void *context, size_t bytes, void **memory, Error *error);
    void (*release)(void *context, void *memory);
    bool (*submit)(void *context, SlotContext *slot, const Batch *batch, Error *error);
    // A back end without a queue leaves these seven NULL.
    bool (*create_slot)(void *context, SlotContext **slot, Error *error);
    void (*destroy_slot)(void *context, SlotContext *slot);
    bool (*is_done)(void *context, SlotContext *slot);
    bool (*finish)(void *context, SlotContext *slot, int thread, Error *error);
    bool (*was_held_up)(const SlotContext *slot);
    bool (*takes_quickly)(void *context, const Batch *batch);
    bool (*mark_stream)(void *context, SlotContext *slot, CuStream stream, CuEvent *mark, Error *error);
    // Its owner sets these two. The fallback has no queue, and may be NULL.
    BackendLedger *ledger;
    const struct Backend *fallback;
} Backend;

static inline bool backend_works_on_host(const Backend *backend) {
    return backend->info.memory == WORKS_IN_HOST_MEMORY;
}

bool backend_has_failed(const Backend *backend);
// Whether backend_submit would only queue this batch, and not hold up its thread with work or copies.
bool backend_takes_quickly(const Backend *backend, const Batch *batch);
// Gives the frames in its ledger.
uint64_t backend_frames_done(const Backend *backend);

// This host memory is what the back end moves fastest: pinned, on CUDA. Any thread may call these two.
bool backend_allocate(const Backend *backend, size_t bytes, void **memory, Error *error);
void backend_release(const Backend *backend, void *memory);

// A place for one batch at a time on one back end. With only `backend` set, it is ready.
typedef struct {
    const Backend *backend;
    SlotContext *context;
    Batch batch;     // the latest
    double submit_s; // how long backend_submit took for it
    bool fell_back;
} BackendSlot;

// If a back end with a fallback fails, that one does this and all later batches in host memory.
// After a failure nothing is in flight. After a success the batch's memory must stay until backend_finish.
bool backend_submit(BackendSlot *slot, const Batch *batch, Error *error);
// False if backend_submit has done all the work, and left nothing to finish.
bool backend_has_queued(const BackendSlot *slot);
bool backend_is_done(const BackendSlot *slot);
// Whether backend_submit spent much of its time waiting for earlier batches to get out of the way.
bool backend_was_held_up(const BackendSlot *slot);
bool backend_finish(BackendSlot *slot, int thread, Error *error);
// Adds frames of the finished batch to the ledger of the back end that did them.
void backend_credit(const BackendSlot *slot, size_t frames);
// Marks the work that a caller's stream holds now, for Frames.ready. The slot must take no batches.
bool backend_mark_stream(BackendSlot *slot, CuStream stream, CuEvent *mark, Error *error);
void backend_close_slot(BackendSlot *slot);
