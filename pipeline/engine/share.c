#include "pipeline/engine/share.h"

#include "platform/clock.h"

#include <math.h>

// One thread's upload runs while the other's results come back.
enum { GPU_FEEDERS = 2 };
// Such frames need no ring, so a GPU's parts can be this many usual batches.
enum { GPU_PART_BATCHES = 8 };
// While the CPU is on its own, it looks for GPUs after this many usual batches for each thread.
enum { CPU_STRETCH_BATCHES = 8 };
// An H100's link takes 0.45 ms for this, and a core 0.3 ms for a band of a clean frame.
#define LEAST_PART_TO_HELP_BYTES ((size_t)24 << 20)
// Less is not worth waking threads for.
#define LEAST_SHARED_BYTES ((size_t)32 << 20)
// The driver copies ordinary memory through a buffer of its own, at about this rate beside an H100.
#define PAGEABLE_BYTES_PER_S 10e9

typedef struct {
    Engine *engine;
    const Batch *whole;
    Pool *helpers; // NULL if each thread keeps to its own frames
    Pace *paces;
    int count;
    Mutex mutex; // guards the paces and the rest
    size_t next; // frame
    Error error;
} Job;

// The other feeder's part must keep the link busy for as long as the CPU takes for a band.
static void help_while_waiting(const BackendSlot *slot, const Batch *part) {
    if (part->helpers && batch_bytes(part) >= LEAST_PART_TO_HELP_BYTES)
        while (!backend_is_done(slot) && pool_help(part->helpers, part->thread)) {
        }
}

static bool run_part(const Backend *backend, const Batch *part, Error *error) {
    BackendSlot slot = {.backend = backend};
    bool ok = backend_submit(&slot, part, error);
    if (ok)
        help_while_waiting(&slot, part);
    ok = ok && backend_finish(&slot, part->thread, error);
    if (ok)
        backend_credit(&slot, part->frames.count);
    backend_close_slot(&slot);
    if (ok && !part->only_images)
        finish_batch_records(part);
    return ok;
}

static bool is_heavy(const Batch *whole) {
    return whole->frames.neighbours.period > 0;
}

static size_t frames_left(const Job *job) {
    return job->whole->frames.count - job->next;
}

// A GPU's parts shrink towards the end, so that all end together.
static size_t frames_in_part(const Job *job, const Backend *backend) {
    const Frames *frames = &job->whole->frames;
    const size_t usual = engine_batch_frames_on(job->engine, backend, &frames->format, frames->on_gpu);
    if (!backend->info.gpu || job->whole->only_images || is_heavy(job->whole) ||
        engine_options(job->engine)->execution.batch)
        return usual;
    const size_t batches = frames_left(job) / usual / (size_t)(2 * GPU_FEEDERS * job->count);
    return usual * (batches < 1 ? 1 : batches < GPU_PART_BATCHES ? batches : GPU_PART_BATCHES);
}

static int feeders_of(const Job *job, const Backend *gpu) {
    return job->whole->only_images ? gpu->info.filter_batches : GPU_FEEDERS;
}

// Gives -1 once this thread is not needed any more.
static int choose(Job *job) {
    BackendSet *set = engine_backends(job->engine);
    const double bytes = (double)frame_bytes(&job->whole->frames.format);
    if (!frames_left(job) || job->error.fault != FAULT_NONE || !backend_set_lead(set)->info.gpu)
        return -1;
    for (int i = 0; i < job->count; i++) {
        const Backend *backend = backend_set_at(set, i);
        Pace *pace = &job->paces[i];
        pace->is_cpu = !backend->info.gpu;
        pace->is_usable = !backend_has_failed(backend);
        pace->is_wary = pace->is_cpu && is_heavy(job->whole);
        pace->pools_threads = pace->is_cpu && job->helpers;
        pace->has_room = pace->is_cpu || pace->in_flight < feeders_of(job, backend);
        pace->batch_bytes = bytes * (double)frames_in_part(job, backend);
        pace->window_bytes = INFINITY;
    }
    return pace_choose(job->paces, job->count, bytes * (double)frames_left(job), clock_now());
}

static void work(void *context, size_t task, int thread) {
    (void)task;
    Job *job = context;
    mutex_lock(&job->mutex);
    for (int index; (index = choose(job)) >= 0;) {
        const Backend *backend = backend_set_at(engine_backends(job->engine), index);
        Batch part = batch_part(job->whole, job->next, frames_in_part(job, backend));
        part.thread = thread;
        part.alone = false;
        part.helpers = job->helpers;
        job->next += part.frames.count;
        const PaceTicket ticket = pace_take(&job->paces[index], clock_now());
        mutex_unlock(&job->mutex);
        Error error;
        const bool ok = run_part(backend, &part, &error);
        mutex_lock(&job->mutex);
        pace_finish(&job->paces[index], ticket, (double)batch_bytes(&part), clock_now());
        if (!ok)
            job->error = error;
    }
    mutex_unlock(&job->mutex);
}

// A large frame takes one thread as long as dozens take a GPU, so at the end threads share their frames'
// rows.
static bool needs_help(const Batch *whole, const Backend *first) {
    return first->info.works_by_rows && !whole->staged &&
           frame_bytes(&whole->frames.format) > first->info.batch_bytes;
}

static bool run_together(Job *job, Error *error) {
    Sharing *kept = engine_sharing(job->engine);
    BackendSet *set = engine_backends(job->engine);
    const int threads = engine_facts(job->engine)->threads;
    if (!kept->pool && !pool_create(threads, &kept->pool, error))
        return false;
    job->count = backend_set_count(set);
    job->helpers = needs_help(job->whole, backend_set_at(set, 0)) ? kept->pool : NULL;
    pool_run(kept->pool, (size_t)threads, work, job);
    if (job->error.fault != FAULT_NONE)
        *error = job->error;
    return job->error.fault == FAULT_NONE;
}

// All threads work on the same frames, as with --backend cpu.
static bool run_stretch_on_cpu(Job *job, Error *error) {
    BackendSet *set = engine_backends(job->engine);
    const Backend *cpu = backend_set_at(set, 0);
    const int threads = engine_facts(job->engine)->threads;
    const bool is_free = !job->whole->staged && !engine_options(job->engine)->execution.batch;
    const FrameFormat *format = &job->whole->frames.format;
    const size_t length = is_free ? divide_up(CPU_STRETCH_BATCHES * cpu->info.batch_bytes * (size_t)threads,
                                              frame_bytes(format))
                                  : frames_in_part(job, cpu);
    const Batch part = batch_part(job->whole, job->next, length);
    const double start = clock_now();
    if (!run_part(cpu, &part, error))
        return false;
    const double seconds = clock_now() - start;
    job->next += part.frames.count;
    job->paces[0].period_s = seconds / (double)batch_bytes(&part);
    job->paces[0].latency_s = job->paces[0].period_s * threads;
    job->paces[0].samples = 1;
    backend_set_note_cpu_work(set, (double)batch_bytes(&part), seconds,
                              seconds / (double)part.frames.count * (double)frames_left(job));
    return true;
}

static bool is_short(const Engine *engine, const Batch *whole) {
    const size_t asked = (size_t)engine_options(engine)->execution.batch;
    return asked ? whole->frames.count <= asked
                 : whole->frames.count == 1 || batch_bytes(whole) < LEAST_SHARED_BYTES;
}

// A short push keeps the latency of one back end: the GPU's, unless its copy would take longer than the CPU's
// work.
static bool suits_gpu(Engine *engine, const Backend *gpu, const Batch *whole) {
    const Pace *cpu = &engine_sharing(engine)->paces[0];
    return !gpu->fallback || is_heavy(whole) || cpu->period_s > 1 / PAGEABLE_BYTES_PER_S ||
           gpu_is_pinned(gpu->info.gpu, whole->frames.pixels);
}

const Backend *engine_sole_backend(Engine *engine, const Batch *whole) {
    BackendSet *set = engine_backends(engine);
    if (backend_set_most(set) == 1)
        return backend_set_at(set, 0);
    if (is_heavy(whole))
        engine_await_gpus_if_heavy(engine, &whole->frames.format, whole->frames.count);
    backend_set_admit_gpus(set, whole->timeline);
    if (whole->frames.on_gpu)
        return engine_home_gpu(engine);
    const Backend *lead = backend_set_lead(set);
    return lead->info.gpu && is_short(engine, whole) && suits_gpu(engine, lead, whole) ? lead : NULL;
}

bool engine_share(Engine *engine, const Batch *whole, Error *error) {
    BackendSet *set = engine_backends(engine);
    Job job = {.engine = engine, .whole = whole, .paces = engine_sharing(engine)->paces};
    mutex_init(&job.mutex);
    backend_set_note_cpu_work(set, 0, 0, NAN);
    bool ok = true;
    while (ok && frames_left(&job)) {
        backend_set_admit_gpus(set, whole->timeline);
        const bool is_for_cpu = !backend_set_lead(set)->info.gpu || is_short(engine, whole);
        ok = is_for_cpu ? run_stretch_on_cpu(&job, error) : run_together(&job, error);
    }
    mutex_destroy(&job.mutex);
    return ok;
}
