#include "pipeline/engine/examine.h"

#include "pipeline/backend/way.h"
#include "pipeline/engine/stack_noise.h"
#include "platform/memory.h"

static void lay_out_results(Batch *batch, unsigned images, ScratchLayout *layout) {
    batch->records = scratch_take(layout, batch_record_bytes(batch));
    batch->extras = scratch_take(layout, batch_records(batch) * sizeof(FitExtras));
    batch->candidates = scratch_take(layout, work_candidate_bytes(&batch->plan.fit));
    for (int image = 0; image < IMAGE_COUNT; image++)
        if (images >> image & 1)
            batch->images[image] = scratch_take(layout, batch_pixels(batch) * sizeof(float));
}

bool engine_examine(Engine *engine, const Frames *frames, size_t index, unsigned images, Batch *batch,
                    Error *error) {
    Batch whole = engine_prepare_batch(engine, frames);
    NoiseLaw noise = {0};
    if (!take_as_stack(engine, &whole, &noise, error))
        return false;
    *batch = batch_part(&whole, index, 1);
    batch->staged = batch->staged || images;
    batch->helpers = scheduler_helpers(engine_scheduler(engine));
    batch->timeline = NULL;
    ScratchLayout sizes = {0};
    lay_out_results(batch, images, &sizes);
    ScratchLayout layout = {memory_allocate(sizes.used), 0};
    if (!layout.base)
        return FAIL_NO_MEMORY(error);
    lay_out_results(batch, images, &layout);
    BackendSlot slot = {.backend = frames->on_gpu ? engine_home_gpu(engine) : engine_backend(engine)};
    const bool ok = backend_submit(&slot, batch, error) && backend_finish(&slot, 0, error);
    backend_close_slot(&slot);
    batch->frames.neighbours.noise = NULL;
    if (!ok)
        memory_release(layout.base);
    return ok;
}

bool engine_replay_staged(Engine *engine, const Frames *frames, Timeline *timeline, Error *error) {
    Batch batch = engine_prepare_batch(engine, frames);
    NoiseLaw noise = {0};
    void *records;
    BackendSlot slot = {.backend = engine_backend(engine)};
    if (!take_as_stack(engine, &batch, &noise, error) ||
        !backend_allocate(slot.backend, batch_record_bytes(&batch), &records, error))
        return false;
    batch.records = records;
    batch.staged = true;
    // The first pass loads kernels and touches memory.
    bool ok = true;
    for (int pass = 0; ok && pass < 2; pass++) {
        batch.timeline = pass ? timeline : NULL;
        ok = backend_submit(&slot, &batch, error) && backend_finish(&slot, 0, error);
    }
    backend_close_slot(&slot);
    backend_release(slot.backend, records);
    return ok;
}
