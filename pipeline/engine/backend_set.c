#include "pipeline/engine/backend_set.h"

#include "pipeline/backend/cpu/backend.h"
#include "pipeline/backend/cuda/backend.h"
#include "pipeline/plan/fft_tables.h"
#include "platform/clock.h"

#include <math.h>
#include <stdlib.h>

// The first batches also pay for threads and page faults, so less work than this says nothing of the rest.
#define LEAST_SAMPLE_S 0.02

// A GPU takes frames at about this rate, if its link is a recent one.
#define LINK_BYTES_PER_S 40e9

typedef enum { GPUS_UNASKED, GPUS_STARTING, GPUS_SETTLED } GpuState;

struct BackendSet {
    const RunPlan *run_plan;
    int threads, most_backends;
    CuContext callers_context; // as it was when the set was made
    Backend backends[MOST_BACKENDS];
    BackendLedger ledgers[MOST_BACKENDS];
    Span starts[MOST_BACKENDS]; // of those that started in the background
    Flag is_closing;
    Mutex awaiting; // held by the thread that waits for the GPUs

    Mutex mutex; // guards the rest
    Thread *starter;
    GpuState state;
    int started, admitted;
    double cpu_s, cpu_bytes;
    Error why_no_gpu;
};

static const Execution *execution_of(const BackendSet *set) {
    return &set->run_plan->options->execution;
}

static void add_backend(BackendSet *set, Backend backend, const Span *start) {
    mutex_lock(&set->mutex);
    const int index = set->started++;
    mutex_init(&set->ledgers[index].mutex);
    backend.ledger = &set->ledgers[index];
    backend.fallback = index > 0 && backend_works_on_host(&set->backends[0]) ? &set->backends[0] : NULL;
    set->backends[index] = backend;
    set->starts[index] = start ? *start : (Span){0};
    mutex_unlock(&set->mutex);
}

// Starts up to `most` of the GPUs that --device names. After a failure it goes on with the others.
static bool start_gpus(BackendSet *set, int most, bool in_background, Timeline *timeline, Error *error) {
    DeviceList devices = execution_of(set)->devices;
    Span span = {
        .stage = STAGE_START_DRIVER, .thread = set->threads, .stream = -1, .host_start = clock_now()};
    if (devices.is_all) {
        if (!gpu_count(&devices.count, error))
            return false;
        for (int i = 0; i < MOST_GPUS; i++)
            devices.numbers[i] = i;
    }
    bool ok = true;
    for (int i = 0; i < lesser_int(devices.count, most) && !flag_get(&set->is_closing); i++) {
        const GpuChoice choice = {devices.numbers[i], set->callers_context, i};
        Backend backend;
        Error later;
        if (!cuda_backend_create(set->run_plan, choice, timeline, &backend, ok ? error : &later)) {
            ok = false;
            continue;
        }
        span.host_end = clock_now();
        add_backend(set, backend, in_background ? &span : NULL);
        span.host_start = span.host_end;
    }
    return ok;
}

static void settle(BackendSet *set, bool in_background, Timeline *timeline) {
    Error error = {0};
    const bool ok = start_gpus(set, set->most_backends - 1, in_background, timeline, &error);
    mutex_lock(&set->mutex);
    if (!ok)
        set->why_no_gpu = error;
    set->state = GPUS_SETTLED;
    mutex_unlock(&set->mutex);
}

// A run may end before this does, so it must leave the run's timeline alone.
static void settle_in_background(void *set) {
    settle(set, true, NULL);
}

static bool add_cpu(BackendSet *set, Simd simd, Error *error) {
    Backend cpu;
    if (!cpu_backend_create(simd, set->threads, &cpu, error))
        return false;
    add_backend(set, cpu, NULL);
    return true;
}

static bool add_first_backends(BackendSet *set, Simd simd, Timeline *timeline, Error *error) {
    const Execution *execution = execution_of(set);
    // The FFT's bits differ between back ends, and its results must not depend on timing.
    const bool takes_one = execution->takes_one_backend || uses_fft(&set->run_plan->options->measuring);
    const int gpus = takes_one ? 1 : execution->devices.is_all ? MOST_GPUS : execution->devices.count;
    if (execution->backend == BACKEND_CPU)
        return add_cpu(set, simd, error);
    set->callers_context = cuda_callers_context();
    if (execution->backend == BACKEND_CUDA) {
        const bool ok = start_gpus(set, gpus, false, timeline, error);
        if (!ok)
            error_prefix(error, "--backend cuda");
        return ok;
    }
    if (takes_one) {
        if (!start_gpus(set, 1, false, timeline, error))
            set->why_no_gpu = *error;
        return set->started > 0 || add_cpu(set, simd, error);
    }
    if (!add_cpu(set, simd, error))
        return false;
    if (!cuda_driver_may_exist(&set->why_no_gpu))
        return true;
    set->most_backends = 1 + gpus;
    set->state = GPUS_UNASKED;
    if (execution->gpu_threshold == 0)
        settle(set, false, timeline);
    return true;
}

bool backend_set_create(const RunPlan *run_plan, Simd simd, int threads, Timeline *timeline,
                        BackendSet **created, Error *error) {
    BackendSet *set = calloc(1, sizeof *set);
    if (!set)
        return FAIL_NO_MEMORY(error);
    set->run_plan = run_plan;
    set->threads = threads;
    set->state = GPUS_SETTLED;
    mutex_init(&set->mutex);
    mutex_init(&set->awaiting);
    if (!add_first_backends(set, simd, timeline, error)) {
        backend_set_destroy(set);
        return false;
    }
    set->admitted = set->started;
    if (set->state == GPUS_SETTLED)
        set->most_backends = set->started;
    *created = set;
    return true;
}

static void join_starter(BackendSet *set) {
    mutex_lock(&set->mutex);
    Thread *starter = set->starter;
    set->starter = NULL;
    mutex_unlock(&set->mutex);
    if (starter)
        thread_join(starter);
}

void backend_set_destroy(BackendSet *set) {
    flag_set(&set->is_closing, true);
    join_starter(set);
    for (int i = set->started - 1; i >= 0; i--) {
        set->backends[i].destroy(set->backends[i].context);
        mutex_destroy(&set->ledgers[i].mutex);
    }
    mutex_destroy(&set->mutex);
    mutex_destroy(&set->awaiting);
    free(set);
}

int backend_set_count(BackendSet *set) {
    mutex_lock(&set->mutex);
    const int count = set->admitted;
    mutex_unlock(&set->mutex);
    return count;
}

const Backend *backend_set_at(BackendSet *set, int index) {
    return &set->backends[index];
}

int backend_set_most(const BackendSet *set) {
    return set->most_backends;
}

const Backend *backend_set_lead(BackendSet *set) {
    const int count = backend_set_count(set);
    for (int i = 0; i < count; i++)
        if (!backend_works_on_host(&set->backends[i]) && !backend_has_failed(&set->backends[i]))
            return &set->backends[i];
    return &set->backends[0];
}

void backend_set_clear_ledgers(BackendSet *set) {
    for (int i = 0; i < backend_set_count(set); i++)
        set->ledgers[i].frames = 0;
}

const char *backend_set_why_no_gpu(BackendSet *set) {
    mutex_lock(&set->mutex);
    const char *why = set->state == GPUS_SETTLED    ? set->why_no_gpu.message
                      : set->started > 1            ? ""
                      : set->state == GPUS_STARTING ? "the job was done before CUDA had started"
                                                    : "the CPU had too little work to pay for trying it";
    mutex_unlock(&set->mutex);
    return why;
}

void backend_set_note_cpu_work(BackendSet *set, double bytes, double spent_s, double left_s) {
    const double threshold = execution_of(set)->gpu_threshold;
    mutex_lock(&set->mutex);
    set->cpu_s += spent_s;
    set->cpu_bytes += bytes;
    const double gpus_share = set->cpu_s / (set->cpu_s + set->cpu_bytes / LINK_BYTES_PER_S);
    // What has been done is the best guess for a pipe, and for a caller who brings one short job after
    // another.
    const double expected_s = isnan(left_s) ? set->cpu_s : left_s;
    if (set->state == GPUS_UNASKED && set->cpu_s >= fmin(LEAST_SAMPLE_S, threshold) &&
        expected_s * gpus_share >= threshold)
        set->state = thread_start(settle_in_background, set, &set->starter, &set->why_no_gpu) ? GPUS_STARTING
                                                                                              : GPUS_SETTLED;
    mutex_unlock(&set->mutex);
}

void backend_set_admit_gpus(BackendSet *set, Timeline *timeline) {
    mutex_lock(&set->mutex);
    for (; set->admitted < set->started; set->admitted++)
        if (set->starts[set->admitted].host_end > 0)
            timeline_add(timeline, &set->starts[set->admitted]);
    mutex_unlock(&set->mutex);
}

void backend_set_await_gpus(BackendSet *set, Timeline *timeline) {
    mutex_lock(&set->awaiting);
    mutex_lock(&set->mutex);
    const bool is_unasked = set->state == GPUS_UNASKED;
    set->state = is_unasked ? GPUS_STARTING : set->state;
    mutex_unlock(&set->mutex);
    if (is_unasked)
        settle(set, false, timeline);
    else
        join_starter(set);
    mutex_unlock(&set->awaiting);
    backend_set_admit_gpus(set, timeline);
}

bool backend_set_is_starting_gpus(BackendSet *set) {
    mutex_lock(&set->mutex);
    const bool is_starting = set->state == GPUS_STARTING;
    mutex_unlock(&set->mutex);
    return is_starting;
}
