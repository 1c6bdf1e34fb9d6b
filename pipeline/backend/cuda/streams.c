#include "pipeline/backend/cuda/streams.h"

#include "pipeline/backend/cuda/filters.h"
#include "pipeline/backend/cuda/staged.h"
#include "pipeline/backend/cuda/steps.h"
#include "platform/clock.h"

// Kernels count lines and blocks in ints.
#define MOST_PIXELS_AT_ONCE ((size_t)1 << 30)
#define MOST_MAPPED_BYTES ((size_t)256 << 10)
// If it took less than this, asking for kernels only looked them up.
#define LEAST_LOADING_S 1e-4

static CudaPass run_pass(CudaPass pass) {
    if (pass.batch->staged) {
        cuda_queue_staged(&pass);
    } else {
        const Samples source = pass_source(&pass);
        pass_measure(&pass, &source);
    }
    return pass;
}

// Adds up the stream memory that the pass takes. This also loads its kernels.
static bool measure_pass(CudaPass pass, size_t *bytes) {
    Span span = span_begin(STAGE_START_KERNELS, pass.batch->thread);
    pass = run_pass(pass);
    span_end(&span, 0, 0);
    if (pass.loading_seconds > LEAST_LOADING_S)
        timeline_add(pass.batch->timeline, &span);
    *bytes = pass.layout.used;
    return pass.ok;
}

static bool release_memory(CudaStream *stream, Error *error) {
    if (!stream->memory)
        return true;
    const bool is_idle = CUDA_CALL(error, cuStreamSynchronize, stream->handle);
    Error later;
    const bool is_freed = CUDA_CALL(is_idle ? error : &later, cuMemFree, stream->memory);
    stream->memory = 0;
    stream->memory_bytes = 0;
    return is_idle && is_freed;
}

void cuda_stream_destroy(CudaStream *stream) {
    Error ignored;
    release_memory(stream, &ignored);
    for (int pass = 0; pass < FFT_PASS_COUNT; pass++)
        cuda_fft_destroy(&stream->fft[pass]);
    if (stream->turn_over)
        CUDA_CALL(&ignored, cuEventDestroy, stream->turn_over);
    if (stream->handle)
        CUDA_CALL(&ignored, cuStreamDestroy, stream->handle);
}

static bool reserve_memory(CudaStream *stream, size_t bytes, const Batch *batch, Error *error) {
    if (bytes <= stream->memory_bytes)
        return true;
    Span span = span_begin(STAGE_START_MEMORY, batch->thread);
    const bool ok = release_memory(stream, error) && CUDA_CALL(error, cuMemAlloc, &stream->memory, bytes);
    span_end(&span, bytes, 0);
    timeline_add(batch->timeline, &span);
    stream->memory = ok ? stream->memory : 0;
    stream->memory_bytes = ok ? bytes : 0;
    return ok;
}

// A few records reach the host sooner if the kernel writes them there, which it can if they are pinned.
static Record *mapped_records(const CudaBackend *backend, const Batch *batch) {
    if (!batch->is_urgent || batch->only_images || backend->execution->memory != MEMORY_PINNED ||
        batch->extras || batch->staged || batch_record_bytes(batch) > MOST_MAPPED_BYTES)
        return NULL;
    return gpu_pointer(gpu_mapping(batch->records));
}

// Queues as many of the batch's frames from `*first` on as fit into the stream's memory.
static bool queue_part(CudaPass pass, CudaStream *stream, size_t *first) {
    const Batch *whole = pass.batch;
    Batch part =
        batch_part(whole, *first, divide_up(MOST_PIXELS_AT_ONCE, frame_pixels(&whole->frames.format)));
    pass.batch = &part;
    for (;; part = batch_part(whole, *first, divide_up(part.frames.count, 2))) {
        const bool can_shrink = part.frames.count > 1;
        size_t bytes;
        if (!measure_pass(pass, &bytes))
            return false;
        if (can_shrink && bytes > stream->most_bytes)
            continue;
        if (reserve_memory(stream, bytes, &part, pass.error))
            break;
        if (pass.error->fault != FAULT_MEMORY)
            return false;
        if (!can_shrink)
            return FAIL(pass.error, FAULT_MEMORY,
                        "the GPU is out of memory: one frame of %dx%d needs %.1f MB there",
                        part.frames.format.width, part.frames.format.height, (double)bytes / 1e6);
        stream->most_bytes = bytes - 1;
    }
    *first += part.frames.count;
    pass.mapped_records = mapped_records(pass.backend, &part);
    pass.layout.base = gpu_pointer(stream->memory);
    return run_pass(pass).ok &&
           (!part.timeline || cuda_timer_mark(pass.timer, pass.stream, NULL, pass.error));
}

// The back end's mutex must be held. A run's batches are short, and so one slow row can hold up a stream.
static int streams_for(const CudaBackend *backend, const Batch *batch) {
    const bool is_uploaded = batch->is_pushed && !batch->frames.on_gpu;
    return is_uploaded ? lesser_int(backend->stream_limit, backend->pushed_streams) : backend->stream_limit;
}

// Batches on different streams take turns. An upload waits for the one before, so that each has the whole
// link. Resident batches would all end together, with no kernel to hide their downloads, so each waits for
// the kernels of the one before last.
static bool take_turn(CudaPass *pass) {
    CudaBackend *backend = pass->backend;
    CudaStream *stream = &backend->streams[pass->stream_index];
    const int distance = pass->batch->frames.on_gpu ? 2 : 1;
    bool ok = true;
    mutex_lock(&backend->mutex);
    const int count = streams_for(backend, pass->batch);
    if (count > distance && !pass->batch->is_urgent) {
        ok = stream->turn_over ||
             CUDA_CALL(pass->error, cuEventCreate, &stream->turn_over, CU_EVENT_DISABLE_TIMING);
        pass->turn_begins = backend->streams[(pass->stream_index + count - distance) % count].turn_over;
        pass->turn_over = stream->turn_over;
    }
    mutex_unlock(&backend->mutex);
    return ok;
}

// Under WDDM work may wait in the driver until somebody asks after it.
static bool flush(const CudaBackend *backend, CuStream stream, Error *error) {
    const CuResult result =
        gpu_facts(backend->gpu)->batches_launches ? cuda.cuStreamQuery(stream) : CU_SUCCESS;
    return result == CU_NOT_READY || cuda_succeeded(result, "cuStreamQuery", error);
}

static bool queue_on(CudaBackend *backend, int index, SlotContext *slot, const Batch *batch, Error *error) {
    CudaStream *stream = &backend->streams[index];
    mutex_lock(&stream->mutex);
    bool ok =
        (stream->handle || CUDA_CALL(error, cuStreamCreate, &stream->handle, CU_STREAM_NON_BLOCKING)) &&
        (!batch->frames.ready || CUDA_CALL(error, cuStreamWaitEvent, stream->handle, batch->frames.ready, 0));
    CudaPass pass = {.backend = backend,
                     .batch = batch,
                     .stream = stream->handle,
                     .stream_index = index,
                     .timer = &slot->timer,
                     .ok = true,
                     .error = error};
    ok = ok && take_turn(&pass);
    for (size_t first = 0; ok && first < batch->frames.count;)
        ok = queue_part(pass, stream, &first);
    ok = ok && CUDA_CALL(error, cuEventRecord, slot->done, stream->handle) &&
         flush(backend, stream->handle, error);
    slot->stream = stream->handle;
    if (!ok)
        cuda_abandon(slot);
    mutex_unlock(&stream->mutex);
    return ok;
}

void cuda_abandon(SlotContext *slot) {
    Error ignored;
    if (slot->stream)
        CUDA_CALL(&ignored, cuStreamSynchronize, slot->stream);
    cuda_timer_reset(&slot->timer);
}

static int next_stream(CudaBackend *backend, const Batch *batch) {
    mutex_lock(&backend->mutex);
    const int index = batch->is_urgent ? 0 : backend->next_stream % streams_for(backend, batch);
    backend->next_stream = index + 1;
    mutex_unlock(&backend->mutex);
    return index;
}

// Goes on with the first stream alone, which gets the others' memory. False if they had none.
static bool give_up_streams(CudaBackend *backend) {
    bool has_helped = false;
    mutex_lock(&backend->mutex);
    backend->stream_limit = 1;
    mutex_unlock(&backend->mutex);
    for (int i = 1; i < backend->execution->streams; i++) {
        CudaStream *stream = &backend->streams[i];
        Error ignored;
        mutex_lock(&stream->mutex);
        has_helped = has_helped || stream->memory;
        release_memory(stream, &ignored);
        mutex_unlock(&stream->mutex);
    }
    return has_helped;
}

bool cuda_submit(CudaBackend *backend, SlotContext *slot, const Batch *batch, Error *error) {
    slot->timeline = batch->timeline;
    // There is always a second try: another thread may have freed the memory in the meantime.
    for (bool is_first_try = true;; is_first_try = false) {
        if (queue_on(backend, next_stream(backend, batch), slot, batch, error))
            return true;
        if (error->fault != FAULT_MEMORY || !(give_up_streams(backend) || is_first_try))
            return false;
    }
}
