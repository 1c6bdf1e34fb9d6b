#include "pipeline/backend/cuda/backend.h"

#include "pipeline/backend/cuda/pass.h"
#include "pipeline/backend/cuda/pieces.h"
#include "pipeline/backend/cuda/streams.h"
#include "pipeline/plan/dark_flat.h"

#include <stdio.h>
#include <stdlib.h>

extern const GpuImage gpu_image_find;

// All streams together try to stay within this share of the GPU's memory.
enum { MEMORY_DIVISOR = 4 };
// Two streams hide the kernels of long batches. On an H100, their uploads over four were 5% to 8% slower.
enum { PUSHED_STREAMS = 2 };

// Pinning our own huge pages is faster than cuMemHostAlloc, and threads can fill them in at the same time.
static bool pin(CudaBackend *backend, void *memory, size_t bytes, Error *error) {
    for (size_t byte = 0; byte < bytes; byte += PAGE_BYTES)
        ((volatile char *)memory)[byte] = 0;
    if (!gpu_enter(backend->gpu, error))
        return false;
    gpu_pin(backend->gpu, memory, bytes);
    gpu_leave(backend->gpu);
    return true;
}

static bool allocate(void *context, size_t bytes, void **memory, Error *error) {
    CudaBackend *backend = context;
    *memory = memory_allocate(bytes);
    if (!*memory)
        return FAIL_NO_MEMORY(error);
    if (backend->execution->memory == MEMORY_PAGEABLE || pin(backend, *memory, bytes, error))
        return true;
    memory_release(*memory);
    *memory = NULL;
    return false;
}

static void release(void *context, void *memory) {
    CudaBackend *backend = context;
    Error ignored;
    if (backend->execution->memory == MEMORY_PINNED && gpu_enter(backend->gpu, &ignored)) {
        CUDA_CALL(&ignored, cuMemHostUnregister, memory); // fails for memory that could not be pinned
        gpu_leave(backend->gpu);
    }
    memory_release(memory);
}

static bool create_slot(void *context, SlotContext **created, Error *error) {
    CudaBackend *backend = context;
    SlotContext slot = {0};
    if (!gpu_enter(backend->gpu, error))
        return false;
    *created = malloc(sizeof slot);
    const bool ok =
        *created ? gpu_create_wait_event(backend->execution->sync, &slot.done, error) : FAIL_NO_MEMORY(error);
    gpu_leave(backend->gpu);
    if (ok) {
        **created = slot;
    } else {
        free(*created);
        *created = NULL;
    }
    return ok;
}

static void destroy_slot(void *context, SlotContext *slot) {
    CudaBackend *backend = context;
    Error ignored;
    if (gpu_enter(backend->gpu, &ignored)) {
        CUDA_CALL(&ignored, cuEventDestroy, slot->done);
        cuda_timer_destroy(&slot->timer);
        if (slot->frames)
            CUDA_CALL(&ignored, cuMemFree, slot->frames);
        gpu_leave(backend->gpu);
    }
    free(slot);
}

static bool submit(void *context, SlotContext *slot, const Batch *batch, Error *error) {
    CudaBackend *backend = context;
    if (!gpu_enter(backend->gpu, error))
        return false;
    slot->was_held_up = false;
    const bool ok = (batch->row_reader ? cuda_submit_in_pieces : cuda_submit)(backend, slot, batch, error);
    gpu_leave(backend->gpu);
    return ok;
}

static bool was_held_up(const SlotContext *slot) {
    return slot->was_held_up;
}

// A copy to or from ordinary memory holds up its thread. Records are in this back end's memory, and images
// need not be.
static bool takes_quickly(void *context, const Batch *batch) {
    CudaBackend *backend = context;
    return backend->execution->memory == MEMORY_PINNED && !gpu_refused_pinning(backend->gpu) &&
           !batch->only_images && (batch->frames.on_gpu || gpu_is_pinned(backend->gpu, batch->frames.pixels));
}

static bool mark_stream(void *context, SlotContext *slot, CuStream stream, CuEvent *mark, Error *error) {
    CudaBackend *backend = context;
    if (!gpu_enter(backend->gpu, error))
        return false;
    const bool ok = CUDA_CALL(error, cuEventRecord, slot->done, stream);
    gpu_leave(backend->gpu);
    *mark = slot->done;
    return ok;
}

// A batch that has failed counts as done, so that `finish` tells why.
static bool is_done(void *context, SlotContext *slot) {
    CudaBackend *backend = context;
    Error ignored;
    if (!gpu_enter(backend->gpu, &ignored))
        return true;
    const bool done = cuda.cuEventQuery(slot->done) != CU_NOT_READY;
    gpu_leave(backend->gpu);
    return done;
}

static bool finish(void *context, SlotContext *slot, int thread, Error *error) {
    CudaBackend *backend = context;
    if (!gpu_enter(backend->gpu, error)) {
        cuda_abandon(slot);
        return false;
    }
    Span span = span_begin(STAGE_WAIT, thread);
    bool ok = gpu_wait(slot->done, backend->execution->sync, error);
    span_end(&span, 0, 0);
    timeline_add(slot->timeline, &span);
    ok = ok && cuda_timer_report(&slot->timer, &backend->clock, slot->timeline, error);
    if (!ok)
        cuda_abandon(slot);
    gpu_leave(backend->gpu);
    return ok;
}

static void destroy(void *context) {
    CudaBackend *backend = context;
    Error ignored;
    if (backend->gpu && gpu_enter(backend->gpu, &ignored)) {
        for (int i = 0; i < backend->execution->streams; i++)
            cuda_stream_destroy(&backend->streams[i]);
        cuda_uploaders_destroy(backend);
        cuda_clock_destroy(&backend->clock);
        if (backend->constants)
            CUDA_CALL(&ignored, cuMemFree, backend->constants);
        gpu_leave(backend->gpu);
    }
    if (backend->gpu)
        gpu_close(backend->gpu);
    for (int i = 0; i < backend->execution->streams; i++)
        mutex_destroy(&backend->streams[i].mutex);
    mutex_destroy(&backend->clock.mutex);
    mutex_destroy(&backend->mutex);
    free(backend);
}

static bool upload_constants(CudaBackend *backend, const RunPlan *run_plan, Error *error) {
    const size_t correction = dark_flat_bytes(&run_plan->gray);
    backend->along = run_plan->along;
    backend->across = run_plan->across;
    backend->gray = run_plan->gray;
    struct {
        const void *values;
        size_t bytes;
    } parts[] = {{run_plan->along.taps, ((size_t)run_plan->along.radius + 1) * sizeof(float)},
                 {run_plan->across.taps, ((size_t)run_plan->across.radius + 1) * sizeof(float)},
                 {run_plan->gray.dark, correction},
                 {run_plan->gray.gain, correction},
                 {run_plan->positions.values, (size_t)run_plan->positions.count * sizeof(double)}};
    enum { PARTS = sizeof parts / sizeof *parts };
    ScratchLayout layout = {0};
    for (int i = 0; i < PARTS; i++)
        scratch_take(&layout, parts[i].bytes);
    CuStream *stream = &backend->streams[0].handle;
    bool ok = CUDA_CALL(error, cuStreamCreate, stream, CU_STREAM_NON_BLOCKING) &&
              CUDA_CALL(error, cuMemAlloc, &backend->constants, layout.used);
    layout = (ScratchLayout){gpu_pointer(backend->constants), 0};
    for (int i = 0; ok && i < PARTS; i++) {
        if (!parts[i].bytes)
            continue;
        const void *on_gpu = scratch_take(&layout, parts[i].bytes);
        ok = CUDA_CALL(error, cuMemcpyHtoDAsync, gpu_address(on_gpu), parts[i].values, parts[i].bytes,
                       *stream);
        parts[i].values = on_gpu;
    }
    backend->along.taps = parts[0].values;
    backend->across.taps = parts[1].values;
    backend->gray.dark = parts[2].values;
    backend->gray.gain = parts[3].values;
    backend->positions = parts[4].values;
    return ok && CUDA_CALL(error, cuStreamSynchronize, *stream);
}

// Loading a kernel here finds a GPU that has no image while --backend auto can still take the CPU.
static bool prepare_gpu(CudaBackend *backend, const RunPlan *run_plan, GpuChoice choice, Timeline *timeline,
                        Error *error) {
    Span span = span_begin(STAGE_START_DRIVER, 0);
    bool ok = gpu_open_in(choice.ordinal, choice.context, &backend->gpu, error);
    span_end(&span, 0, 0);
    if (!ok || !gpu_enter(backend->gpu, error))
        return false;
    timeline_add(timeline, &span);
    span = span_begin(STAGE_START_KERNELS, 0);
    CuFunction kernel;
    ok = gpu_kernel(backend->gpu, &gpu_image_find, "find_plain", &kernel, error) &&
         upload_constants(backend, run_plan, error) &&
         (!uses_fft(&run_plan->options->measuring) || cufft_load(gpu_facts(backend->gpu), error));
    span_end(&span, 0, 0);
    timeline_add(timeline, &span);
    gpu_leave(backend->gpu);
    return ok;
}

static BackendInfo cuda_info(const CudaBackend *backend) {
    BackendInfo info = {
        .name = "cuda",
        .memory = WORKS_IN_GPU_MEMORY,
        .ordinal = gpu_facts(backend->gpu)->ordinal,
        .gpu = backend->gpu,
        .queue_depth = backend->execution->streams,
        // On its own it uploads whole batches, which events can time. Under WDDM small copies are dear.
        .reads_rows = backend->execution->backend == BACKEND_AUTO && !backend->execution->takes_one_backend &&
                      backend->execution->memory == MEMORY_PINNED &&
                      !gpu_facts(backend->gpu)->batches_launches,
        .batch_bytes = 8 << 20, // hides the cost of a CUDA call
        // It fills the GPU many times over. GPUs of 64 GiB are so fast that the small kernels at the end of
        // 256 MiB would take an eighth of the time, so they get twice as much.
        .resident_batch_bytes = (gpu_facts(backend->gpu)->memory_bytes >> 30 >= 64 ? 512 : 256) << 20,
        // Such frames need no ring, so longer uploads cost nothing and leave fewer gaps.
        .pushed_batch_factor = 8,
        // Each batch reads its neighbours again, which a GPU is fast enough to notice.
        .nlm_batch_pixels = 1 << 24,
        // A copy to or from ordinary memory holds up its thread.
        .filter_batches = 3,
    };
    snprintf(info.device, sizeof info.device, "%s", gpu_facts(backend->gpu)->name);
    return info;
}

bool cuda_backend_create(const RunPlan *run_plan, GpuChoice choice, Timeline *timeline, Backend *created,
                         Error *error) {
    const Execution *execution = &run_plan->options->execution;
    CudaBackend *backend = calloc(1, sizeof *backend + (size_t)execution->streams * sizeof(CudaStream));
    if (!backend)
        return FAIL_NO_MEMORY(error);
    backend->execution = execution;
    backend->first_track = choice.place * TRACKS_FOR_EACH_GPU;
    backend->stream_limit = execution->streams;
    backend->pushed_streams =
        options_given(run_plan->options, "streams") ? execution->streams : PUSHED_STREAMS;
    mutex_init(&backend->mutex);
    mutex_init(&backend->clock.mutex);
    for (int i = 0; i < execution->streams; i++)
        mutex_init(&backend->streams[i].mutex);
    if (!prepare_gpu(backend, run_plan, choice, timeline, error)) {
        destroy(backend);
        return false;
    }
    const GpuFacts *gpu = gpu_facts(backend->gpu);
    for (int i = 0; i < execution->streams; i++)
        backend->streams[i].most_bytes = gpu->memory_bytes / MEMORY_DIVISOR / (size_t)execution->streams;
    *created = (Backend){cuda_info(backend), backend,      destroy, allocate, release,     submit,
                         create_slot,        destroy_slot, is_done, finish,   was_held_up, takes_quickly,
                         mark_stream,        NULL,         NULL};
    return true;
}
