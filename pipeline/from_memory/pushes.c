#include "pipeline/from_memory/pushes.h"

#include "pipeline/engine/stack_noise.h"
#include "pipeline/engine/whole_frame.h"
#include "pipeline/from_memory/as_read.h"

#include <math.h>
#include <stdlib.h>

// Beside other back ends, a GPU has one batch on its link, one ready to follow, and one in its kernels.
enum { SHARING_GPU_BATCHES = 3 };
// The driver's copy of ordinary memory holds up a thread. A second one keeps the link busy meanwhile.
enum { GPU_FEEDERS = 2 };
// Beside other back ends, a GPU's batch is at most this fraction of an even share of what is left.
enum { SHARE_DIVISOR = 4 };
enum { LAST_BATCH_DIVISOR = 4 };
// Less than this is measured about as soon as a thread wakes up, so it waits for the caller.
enum { LEAST_BYTES_TO_WAKE = 64 << 10 };

typedef enum { PUSH_UNPREPARED, PUSH_PREPARING, PUSH_PREPARED } Preparation;

typedef struct Push {
    PushOrder order;
    Batch whole;
    NoiseLaw noise;     // of its one stack
    BackendSlot marker; // of the work that the caller's stream held at the time of the push
    Preparation preparation;
    bool is_quick;  // as in Offer
    bool was_first; // nothing was in flight before it, so the caller is likely to wait for it
    size_t started; // frames
    int in_flight;  // batches
    bool is_done;
    Error error;
    struct Push *next;
} Push;

struct Pushes {
    Engine *engine;
    Scheduler *scheduler;
    Push *spare; // they keep their markers
    // The scheduler's mutex guards the rest, and the pushes in this list.
    Push *oldest, *newest;
    Push *current;       // the oldest that has frames which are not started
    size_t bytes_left;   // of all such frames
    uint64_t next_index; // of a batch
};

static size_t frames_left(const Push *push) {
    return push->whole.frames.count - push->started;
}

static bool is_heavy(const Push *push) {
    return push->whole.plan.measuring->filter == FILTER_NLM;
}

static bool is_shared(const Pushes *pushes, const Push *push) {
    return pushes->scheduler->count > 1 && !push->whole.frames.on_gpu;
}

// One thread would take as long over such a frame as a GPU over dozens, so idle threads help with its rows.
static bool has_large_frames(const Push *push, const Backend *backend) {
    return frame_bytes(&push->whole.frames.format) > backend->info.batch_bytes;
}

// The CPU takes such batches one by one with all its threads, since each needs much time or memory.
static bool needs_all_threads(const Push *push, const Backend *backend) {
    return is_heavy(push) || (push->whole.staged && has_large_frames(push, backend));
}

// A GPU's batches shrink towards the end, so that all back ends end together, and so that the last download,
// which no kernel hides, is short.
static size_t frames_in_batch(const Pushes *pushes, const Push *push, const Backend *backend) {
    const Frames *frames = &push->whole.frames;
    const size_t usual = engine_batch_frames_on(pushes->engine, backend, &frames->format, frames->on_gpu);
    size_t count = usual;
    if (frames->on_gpu && push->was_first && !is_heavy(push)) {
        while (count > divide_up(usual, LAST_BATCH_DIVISOR) && frames_left(push) < 2 * count)
            count = divide_up(count, 2);
    } else if (!frames->on_gpu && !is_heavy(push) && !push->whole.only_images &&
               !engine_options(pushes->engine)->execution.batch) {
        const size_t most = backend->info.pushed_batch_factor;
        const size_t share = pushes->bytes_left / frame_bytes(&frames->format) / usual /
                             (size_t)(SHARE_DIVISOR * pushes->scheduler->count);
        count *= !is_shared(pushes, push) || share > most ? most : share < 1 ? 1 : share;
    }
    return count < frames_left(push) ? count : frames_left(push);
}

static const Backend *only_backend(const Pushes *pushes, const Push *push) {
    const Scheduler *scheduler = pushes->scheduler;
    const Backend *first = scheduler->sections[0].backend;
    if (push->whole.frames.on_gpu)
        return engine_home_gpu(pushes->engine);
    if (scheduler->in_use || scheduler->count == 1)
        return NULL;
    // A lone frame keeps a GPU's latency, whatever the paces of a full machine were.
    const Backend *gpu = scheduler->sections[backend_works_on_host(first)].backend;
    if (push->is_quick && !backend_has_failed(gpu))
        return gpu;
    // The CPU may be faster than the driver's copy, which only its pace can tell.
    return backend_works_on_host(first) && !scheduler->paces[0].samples && !is_heavy(push) ? first : NULL;
}

static Offer offer(void *context) {
    const Pushes *pushes = context;
    const Push *push = pushes->current;
    if (!push)
        return (Offer){0};
    return (Offer){.has_frames = true,
                   .is_quick = push->is_quick && push->preparation == PUSH_PREPARED,
                   .is_heavy = is_heavy(push),
                   .only = only_backend(pushes, push),
                   .bytes_left = (double)pushes->bytes_left};
}

static bool has_room(const Pushes *pushes, const Push *push, int section) {
    const Scheduler *scheduler = pushes->scheduler;
    const Backend *backend = scheduler->sections[section].backend;
    const int in_flight = scheduler->paces[section].in_flight;
    if (backend_works_on_host(backend)) {
        // One thread stays free to feed the GPUs.
        const int threads = scheduler->threads - !scheduler->caller_waits;
        return needs_all_threads(push, backend) && in_flight >= backend->info.filter_batches
                   ? false
                   : scheduler->in_use == in_flight || in_flight + 1 < threads;
    }
    if (push->whole.only_images || (is_heavy(push) && is_shared(pushes, push)))
        return in_flight < backend->info.filter_batches;
    return (!is_shared(pushes, push) || in_flight < SHARING_GPU_BATCHES) &&
           in_flight - scheduler->sections[section].queued < GPU_FEEDERS;
}

static Terms terms(void *context, int section) {
    const Pushes *pushes = context;
    const Push *push = pushes->current;
    const Backend *backend = pushes->scheduler->sections[section].backend;
    const size_t bytes = frames_in_batch(pushes, push, backend) * frame_bytes(&push->whole.frames.format);
    return (Terms){.tasks = pushes->scheduler->section_length,
                   .has_room = push->preparation != PUSH_PREPARING && has_room(pushes, push, section),
                   .batches_share_time = !backend_works_on_host(backend) || has_large_frames(push, backend),
                   .batch_bytes = (double)bytes,
                   .window_bytes = INFINITY};
}

// The CPU gets a thread for each batch. Otherwise one is enough, since it calls others if it needs them.
static void call_threads(Pushes *pushes) {
    const Push *push = pushes->current;
    if (!push || (pushes->bytes_left < LEAST_BYTES_TO_WAKE && !is_heavy(push)))
        return;
    Scheduler *scheduler = pushes->scheduler;
    const Backend *first = scheduler->sections[0].backend;
    double batches = 1;
    if (backend_works_on_host(first) && !push->whole.frames.on_gpu && !needs_all_threads(push, first) &&
        push->preparation == PUSH_PREPARED)
        batches = ceil((double)pushes->bytes_left / terms(pushes, 0).batch_bytes);
    scheduler_call(scheduler, (int)fmin(batches, scheduler->threads));
}

static void advance(Pushes *pushes, size_t frames) {
    Push *push = pushes->current;
    push->started += frames;
    pushes->bytes_left -= frames * frame_bytes(&push->whole.frames.format);
    while (pushes->current && !frames_left(pushes->current))
        pushes->current = pushes->current->next;
}

// After a failure, the push's other frames are dropped.
static void end_step(Pushes *pushes, Push *push, const Error *failure) {
    if (failure && push->error.fault == FAULT_NONE)
        push->error = *failure;
    if (failure && push == pushes->current)
        advance(pushes, frames_left(push));
    push->is_done = --push->in_flight == 0 && !frames_left(push);
}

// This is the work on a whole push that comes before its first batch.
static void prepare(Pushes *pushes, Push *push, int thread) {
    Engine *engine = pushes->engine;
    Batch whole = push->whole;
    Error error;
    push->preparation = PUSH_PREPARING;
    scheduler_unlock_for_long(pushes->scheduler);
    whole.thread = thread;
    if (push->order.copy)
        as_read_copy(&engine_options(engine)->selection, &push->order.original, push->order.copy);
    const bool ok = take_as_stack(engine, &whole, &push->noise, &error);
    if (ok && engine_needs_gpus_first(engine, &whole.frames.format, whole.frames.count))
        backend_set_await_gpus(engine_backends(engine), whole.timeline);
    mutex_lock(&pushes->scheduler->mutex);
    push->whole.frames.neighbours = whole.frames.neighbours;
    push->preparation = PUSH_PREPARED;
    scheduler_admit_gpus(pushes->scheduler, whole.timeline);
    end_step(pushes, push, ok ? NULL : &error);
    call_threads(pushes);
}

static TaskState start(void *context, Task *task, int thread) {
    Pushes *pushes = context;
    Scheduler *scheduler = pushes->scheduler;
    Push *push = pushes->current;
    push->in_flight++;
    if (push->preparation == PUSH_UNPREPARED) {
        prepare(pushes, push, thread);
        return TASK_FREE;
    }
    Batch batch = batch_part(&push->whole, push->started, frames_in_batch(pushes, push, task->place.backend));
    batch.thread = thread;
    batch.is_urgent = push->was_first && batch.frames.count == push->whole.frames.count;
    // Helpers would only get in each other's way while every thread can have a small batch of its own.
    const Backend *first = scheduler->sections[0].backend;
    if (is_heavy(push) || has_large_frames(push, first) ||
        pushes->bytes_left < first->info.batch_bytes * (size_t)scheduler->threads)
        batch.helpers = scheduler_helpers(scheduler);
    task->owner = push;
    task->index = pushes->next_index++;
    advance(pushes, batch.frames.count);
    if (push->is_quick && !backend_works_on_host(task->place.backend))
        mutex_unlock(&scheduler->mutex);
    else
        scheduler_unlock_for_long(scheduler);
    Error error;
    const bool ok = backend_submit(&task->place, &batch, &error);
    mutex_lock(&scheduler->mutex);
    if (!ok)
        end_step(pushes, push, &error);
    return ok ? TASK_SUBMITTED : TASK_FREE;
}

// This starts the GPUs once they pay for the frames that are waiting.
static void note_cpu_work(Pushes *pushes, const Task *task) {
    Scheduler *scheduler = pushes->scheduler;
    const double bytes = (double)batch_bytes(&task->place.batch);
    const double seconds =
        task->place.submit_s / greater_int(task->ticket.in_flight, scheduler->paces[task->section].in_flight);
    backend_set_note_cpu_work(scheduler->backends, bytes, seconds,
                              seconds / bytes * (double)pushes->bytes_left);
    scheduler_admit_gpus(scheduler, task->place.batch.timeline);
}

static void complete(void *context, Task *task, const Error *failure, int thread) {
    (void)thread;
    Pushes *pushes = context;
    Scheduler *scheduler = pushes->scheduler;
    const Batch *batch = &task->place.batch;
    if (!failure) {
        mutex_unlock(&scheduler->mutex);
        const size_t each = batch->only_images ? 0 : batch_records(batch) / batch->frames.count;
        for (size_t i = 0; each && i < batch->frames.count; i++)
            finish_frame_records(batch->records + i * each, each, 0, batch->frames.first_frame + (uint32_t)i);
        backend_credit(&task->place, batch->frames.count);
        mutex_lock(&scheduler->mutex);
    }
    if (scheduler->count < backend_set_most(scheduler->backends) &&
        backend_works_on_host(task->place.backend))
        note_cpu_work(pushes, task);
    end_step(pushes, task->owner, failure);
}

static bool describe(Pushes *pushes, Push *push, const PushOrder *order, Error *error) {
    Engine *engine = pushes->engine;
    *push = (Push){.order = *order,
                   .whole = engine_prepare_batch(engine, &order->frames),
                   .marker = push->marker,
                   .is_done = order->frames.count == 0};
    Batch *whole = &push->whole;
    whole->records = order->records;
    whole->extras = order->extras;
    whole->is_pushed = true;
    if (order->denoised) {
        whole->images[IMAGE_DENOISED] = order->denoised;
        whole->images_on_gpu = order->frames.on_gpu;
        whole->only_images = whole->staged = true;
    }
    if (push->is_done)
        return true;
    push->preparation = order->copy || is_heavy(push) ? PUSH_UNPREPARED : PUSH_PREPARED;
    const Backend *gpu = whole->frames.on_gpu ? engine_home_gpu(engine) : engine_backend(engine);
    push->is_quick = backend_takes_quickly(gpu, whole);
    if (!order->after_stream)
        return true;
    push->marker.backend = gpu;
    return backend_mark_stream(&push->marker, order->stream, &whole->frames.ready, error);
}

bool pushes_add(Pushes *pushes, const PushOrder *order, Error *error) {
    Scheduler *scheduler = pushes->scheduler;
    if (!pushes->spare && (pushes->spare = calloc(1, sizeof(Push))) == NULL)
        return FAIL_NO_MEMORY(error);
    Push *push = pushes->spare, *next_spare = push->next;
    if (!describe(pushes, push, order, error)) {
        push->next = next_spare;
        return false;
    }
    pushes->spare = next_spare;
    // Many short pushes pay for the GPUs too.
    backend_set_note_cpu_work(scheduler->backends, 0, 0, NAN);
    mutex_lock(&scheduler->mutex);
    if (scheduler->supplier.context != pushes)
        scheduler_set_supplier(scheduler, (Supplier){pushes, offer, terms, start, complete, NULL},
                               scheduler->threads);
    scheduler_admit_gpus(scheduler, push->whole.timeline);
    push->was_first = !pushes->current && !scheduler->in_use;
    *(pushes->oldest ? &pushes->newest->next : &pushes->oldest) = push;
    pushes->newest = push;
    if (!pushes->current && !push->is_done)
        pushes->current = push;
    pushes->bytes_left += batch_bytes(&push->whole);
    scheduler_submit_quickly(scheduler);
    call_threads(pushes);
    mutex_unlock(&scheduler->mutex);
    return true;
}

bool pushes_receive(Pushes *pushes, Error *error) {
    Scheduler *scheduler = pushes->scheduler;
    mutex_lock(&scheduler->mutex);
    Push *push = pushes->oldest;
    scheduler_work_until(scheduler, &push->is_done);
    pushes->oldest = push->next;
    call_threads(pushes);
    mutex_unlock(&scheduler->mutex);
    push->next = pushes->spare;
    pushes->spare = push;
    if (push->error.fault != FAULT_NONE)
        *error = push->error;
    return push->error.fault == FAULT_NONE;
}

bool pushes_create(Engine *engine, Pushes **pushes, Error *error) {
    *pushes = malloc(sizeof **pushes);
    if (!*pushes)
        return FAIL_NO_MEMORY(error);
    **pushes = (Pushes){.engine = engine, .scheduler = engine_scheduler(engine)};
    return true;
}

void pushes_destroy(Pushes *pushes) {
    if (!pushes)
        return;
    Error ignored;
    while (pushes->oldest)
        pushes_receive(pushes, &ignored);
    mutex_lock(&pushes->scheduler->mutex);
    scheduler_set_supplier(pushes->scheduler, (Supplier){0}, 0);
    mutex_unlock(&pushes->scheduler->mutex);
    for (Push *push; (push = pushes->spare) != NULL; free(push)) {
        pushes->spare = push->next;
        backend_close_slot(&push->marker);
    }
    free(pushes);
}
