#include "pipeline/backend/backend.h"

#include "platform/clock.h"

bool backend_has_failed(const Backend *backend) {
    return flag_get(&backend->ledger->has_failed);
}

bool backend_takes_quickly(const Backend *backend, const Batch *batch) {
    return backend->takes_quickly && backend->takes_quickly(backend->context, batch);
}

uint64_t backend_frames_done(const Backend *backend) {
    mutex_lock(&backend->ledger->mutex);
    const uint64_t frames = backend->ledger->frames;
    mutex_unlock(&backend->ledger->mutex);
    return frames;
}

// False if the failure is the caller's to report.
static bool retire(const Backend *backend, const Error *failure) {
    if (!backend->fallback || (failure->fault != FAULT_DEVICE && failure->fault != FAULT_MEMORY))
        return false;
    BackendLedger *ledger = backend->ledger;
    mutex_lock(&ledger->mutex);
    if (!flag_get(&ledger->has_failed))
        ledger->failure = *failure;
    flag_set(&ledger->has_failed, true);
    mutex_unlock(&ledger->mutex);
    return true;
}

// All back ends' memory is from memory_allocate, so that one can release another's.
bool backend_allocate(const Backend *backend, size_t bytes, void **memory, Error *error) {
    bytes = bytes ? bytes : 1;
    return backend->allocate(backend->context, bytes, memory, error) ||
           (error->fault == FAULT_DEVICE && retire(backend, error) &&
            backend->fallback->allocate(backend->fallback->context, bytes, memory, error));
}

void backend_release(const Backend *backend, void *memory) {
    if (memory)
        backend->release(backend->context, memory);
}

static bool fall_back(BackendSlot *slot, int thread, Error *error) {
    const Backend *fallback = slot->backend->fallback;
    slot->fell_back = true;
    slot->batch.thread = thread;
    return fallback->submit(fallback->context, NULL, &slot->batch, error);
}

static bool recover(BackendSlot *slot, int thread, Error *error) {
    return !slot->batch.frames.on_gpu && retire(slot->backend, error) && fall_back(slot, thread, error);
}

static bool open_slot(BackendSlot *slot, Error *error) {
    const Backend *backend = slot->backend;
    return slot->context || !backend->create_slot ||
           backend->create_slot(backend->context, &slot->context, error);
}

bool backend_mark_stream(BackendSlot *slot, CuStream stream, CuEvent *mark, Error *error) {
    return open_slot(slot, error) &&
           slot->backend->mark_stream(slot->backend->context, slot->context, stream, mark, error);
}

bool backend_submit(BackendSlot *slot, const Batch *batch, Error *error) {
    const Backend *backend = slot->backend;
    slot->batch = *batch;
    slot->fell_back = false;
    if (backend_has_failed(backend) && !batch->frames.on_gpu)
        return fall_back(slot, batch->thread, error);
    const double start = clock_now();
    const bool ok = open_slot(slot, error) && backend->submit(backend->context, slot->context, batch, error);
    slot->submit_s = clock_now() - start;
    return ok || recover(slot, batch->thread, error);
}

bool backend_has_queued(const BackendSlot *slot) {
    return slot->context && !slot->fell_back;
}

bool backend_is_done(const BackendSlot *slot) {
    return !backend_has_queued(slot) || slot->backend->is_done(slot->backend->context, slot->context);
}

bool backend_was_held_up(const BackendSlot *slot) {
    return slot->context && slot->backend->was_held_up(slot->context);
}

bool backend_finish(BackendSlot *slot, int thread, Error *error) {
    return !backend_has_queued(slot) ||
           slot->backend->finish(slot->backend->context, slot->context, thread, error) ||
           recover(slot, thread, error);
}

void backend_credit(const BackendSlot *slot, size_t frames) {
    BackendLedger *ledger = (slot->fell_back ? slot->backend->fallback : slot->backend)->ledger;
    mutex_lock(&ledger->mutex);
    ledger->frames += frames;
    mutex_unlock(&ledger->mutex);
}

void backend_close_slot(BackendSlot *slot) {
    if (slot->context)
        slot->backend->destroy_slot(slot->backend->context, slot->context);
    slot->context = NULL;
}
