#include "instrumentation/json_values.h"
#include "instrumentation/record/probe_kernels.h"
#include "instrumentation/record/probes.h"
#include "instrumentation/statistics.h"
#include "platform/clock.h"

#include <math.h>
#include <string.h>

extern const GpuImage gpu_image_probes;

enum { MOST_COPY_BYTES = 16 << 20, MOST_REPEATS = 25 };
static const double TRIAL_BUDGET_S = 0.015, IDLE_S = 2e-3, LONG_KERNEL_S = 500e-6, SHORT_KERNEL_S = 200e-6;

// After the first failed call nothing more is done, so the trials below need no checks of their own.
typedef struct {
    bool ok;
    Error *error;
    const GpuFacts *facts;
    CuFunction spin, fp32, fp64;
    CuStream streams[2];
    CuEvent start, end, waits[SYNC_BLOCK + 1];
    CuPointer device;
    size_t device_bytes, copy_bytes;
    void *pinned, *pageable;
    SpinResult *result; // pinned, so that the host sees a kernel start without asking the driver
    int fma_steps;
    double overlap_kernel_s;
} Prober;

#define DO(prober, name, ...) ((prober)->ok = (prober)->ok && CUDA_CALL((prober)->error, name, __VA_ARGS__))

// A trial makes one measurement, in seconds. Each trial gives `variant` its own meaning.
typedef double (*Trial)(Prober *prober, int variant);

// Returns the median of as many trials as fit in the budget, after one to warm up.
static double median_of_trials(Prober *prober, Trial trial, int variant) {
    double seconds[MOST_REPEATS];
    size_t count = 0;
    trial(prober, variant);
    for (const double end = clock_now() + TRIAL_BUDGET_S;
         count < MOST_REPEATS && (count < 5 || clock_now() < end);)
        seconds[count++] = trial(prober, variant);
    return median(seconds, count);
}

static void launch_spin(Prober *prober, double seconds) {
    const SpinArguments arguments = {prober->result, (uint64_t)(1e9 * seconds)};
    prober->ok = prober->ok && gpu_launch(prober->spin, (LaunchShape){{1, 1, 1}, {1, 1, 1}, 0, 0}, &arguments,
                                          prober->streams[0], prober->error);
}

static void flush(Prober *prober) {
    const CuResult state = prober->ok ? cuda.cuStreamQuery(prober->streams[0]) : CU_SUCCESS;
    prober->ok =
        prober->ok && (state == CU_NOT_READY || cuda_succeeded(state, "cuStreamQuery", prober->error));
}

static void wait_as(Prober *prober, SyncMode mode) {
    DO(prober, cuEventRecord, prober->waits[mode], prober->streams[0]);
    prober->ok = prober->ok && gpu_wait(prober->waits[mode], mode, prober->error);
}

static double gpu_seconds_since_start(Prober *prober) {
    float milliseconds = NAN;
    DO(prober, cuEventRecord, prober->end, prober->streams[0]);
    DO(prober, cuEventSynchronize, prober->end);
    DO(prober, cuEventElapsedTime, &milliseconds, prober->start, prober->end);
    return 1e-3 * milliseconds;
}

static double copy_within_gpu(Prober *prober, int unused) {
    (void)unused;
    const size_t half = prober->device_bytes / 2;
    DO(prober, cuEventRecord, prober->start, prober->streams[0]);
    DO(prober, cuMemcpyDtoDAsync, prober->device + half, prober->device, half, prober->streams[0]);
    return gpu_seconds_since_start(prober);
}

static unsigned fma_blocks(const Prober *prober) {
    return (unsigned)(prober->facts->multiprocessors *
                      (prober->facts->threads_per_multiprocessor / FMA_THREADS));
}

static double multiply_and_add(Prober *prober, int in_double) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel takes a device address as a pointer
    const FmaArguments arguments = {(float *)(uintptr_t)prober->device, prober->fma_steps};
    const LaunchShape shape = {{fma_blocks(prober), 1, 1}, {FMA_THREADS, 1, 1}, 0, 0};
    DO(prober, cuEventRecord, prober->start, prober->streams[0]);
    prober->ok = prober->ok && gpu_launch(in_double ? prober->fp64 : prober->fp32, shape, &arguments,
                                          prober->streams[0], prober->error);
    return gpu_seconds_since_start(prober);
}

static double gflops(Prober *prober, bool in_double) {
    multiply_and_add(prober, in_double); // the first launch may load the kernel
    for (prober->fma_steps = 16; prober->fma_steps < 1 << 20 && multiply_and_add(prober, in_double) < 200e-6;)
        prober->fma_steps *= 4;
    const double operations = 2.0 * FMA_CHAINS * prober->fma_steps * FMA_THREADS * fma_blocks(prober);
    return operations / median_of_trials(prober, multiply_and_add, in_double) / 1e9;
}

enum { PINNED_UP, PAGEABLE_UP, PINNED_DOWN, PINNED_UP_BESIDE_KERNEL };

static double copy_over_link(Prober *prober, int kind) {
    const double start = clock_now();
    if (kind == PINNED_UP_BESIDE_KERNEL) {
        launch_spin(prober, prober->overlap_kernel_s);
        flush(prober);
    }
    if (kind == PINNED_DOWN)
        DO(prober, cuMemcpyDtoHAsync, prober->pinned, prober->device, prober->copy_bytes, prober->streams[1]);
    else
        DO(prober, cuMemcpyHtoDAsync, prober->device, kind == PAGEABLE_UP ? prober->pageable : prober->pinned,
           prober->copy_bytes, prober->streams[1]);
    DO(prober, cuStreamSynchronize, prober->streams[1]);
    DO(prober, cuStreamSynchronize, prober->streams[0]);
    return clock_now() - start;
}

enum { BACK_TO_BACK, AFTER_SPINNING, AFTER_SLEEPING };

static double round_trip(Prober *prober, int pause) {
    if (pause == AFTER_SLEEPING)
        clock_sleep(IDLE_S);
    for (const double end = clock_now() + IDLE_S; pause == AFTER_SPINNING && clock_now() < end;) {
    }
    const double start = clock_now();
    launch_spin(prober, 0);
    wait_as(prober, SYNC_SPIN);
    return clock_now() - start;
}

static double launch_call(Prober *prober, int unused) {
    (void)unused;
    const double start = clock_now();
    launch_spin(prober, LONG_KERNEL_S);
    const double seconds = clock_now() - start;
    wait_as(prober, SYNC_SPIN);
    return seconds;
}

// Times how long a kernel takes to start. A driver that holds the launch back until it is queried gives
// IDLE_S.
static double kernel_start(Prober *prober, int with_query) {
    volatile uint32_t *has_started = &prober->result->has_started;
    *has_started = 0;
    const double start = clock_now();
    launch_spin(prober, 0);
    if (with_query)
        flush(prober);
    while (!*has_started && clock_now() < start + IDLE_S) {
    }
    const double seconds = clock_now() - start;
    wait_as(prober, SYNC_SPIN);
    return seconds;
}

static double wait_beyond_kernel(Prober *prober, int mode) {
    const double start = clock_now();
    launch_spin(prober, SHORT_KERNEL_S);
    wait_as(prober, (SyncMode)mode);
    return fmax(0, clock_now() - start - SHORT_KERNEL_S);
}

static double allocate_and_free(Prober *prober, int pinned) {
    const double start = clock_now();
    CuPointer device = 0;
    void *host = NULL;
    if (pinned && DO(prober, cuMemHostAlloc, &host, prober->copy_bytes / 4, 0))
        DO(prober, cuMemFreeHost, host);
    if (!pinned && DO(prober, cuMemAlloc, &device, prober->copy_bytes / 4))
        DO(prober, cuMemFree, device);
    return clock_now() - start;
}

static void measure_rates(Prober *prober, json_t **probes) {
    value_set(
        probes, "gpu_memory_gb_s",
        value_number((double)prober->device_bytes / median_of_trials(prober, copy_within_gpu, 0) / 1e9));
    value_set(probes, "fp32_gflops", value_number(gflops(prober, false)));
    value_set(probes, "fp64_gflops", value_number(gflops(prober, true)));

    const double gigabytes = (double)prober->copy_bytes / 1e9,
                 upload_s = median_of_trials(prober, copy_over_link, PINNED_UP);
    value_set(probes, "pinned_upload_gb_s", value_number(gigabytes / upload_s));
    value_set(probes, "pageable_upload_gb_s",
              value_number(gigabytes / median_of_trials(prober, copy_over_link, PAGEABLE_UP)));
    value_set(probes, "pinned_download_gb_s",
              value_number(gigabytes / median_of_trials(prober, copy_over_link, PINNED_DOWN)));
    prober->overlap_kernel_s = upload_s;
    const double together_s = median_of_trials(prober, copy_over_link, PINNED_UP_BESIDE_KERNEL);
    value_set(probes, "overlap", value_number(clamp(2 - together_s / upload_s, 0, 1)));

    launch_spin(prober, 40 * LONG_KERNEL_S);
    wait_as(prober, SYNC_SPIN);
    const double running_ns = (double)prober->result->running_ns;
    value_set(probes, "gpu_share",
              value_number(running_ns / (running_ns + (double)prober->result->paused_ns)));
    value_set(probes, "gpu_clock_mhz",
              value_number(round(1e3 * (double)prober->result->running_cycles / running_ns)));
}

static void measure_delays(Prober *prober, json_t **probes) {
    static const struct {
        const char *key;
        Trial trial;
        int variant;
    } delays[] = {
        {"round_trip_us", round_trip, BACK_TO_BACK},
        {"round_trip_after_spinning_us", round_trip, AFTER_SPINNING},
        {"round_trip_after_sleeping_us", round_trip, AFTER_SLEEPING},
        {"launch_call_us", launch_call, 0},
        {"start_us", kernel_start, false},
        {"start_with_query_us", kernel_start, true},
        {"wait_spin_us", wait_beyond_kernel, SYNC_SPIN},
        {"wait_yield_us", wait_beyond_kernel, SYNC_YIELD},
        {"wait_block_us", wait_beyond_kernel, SYNC_BLOCK},
        {"gpu_allocation_us", allocate_and_free, false},
        {"pinned_allocation_us", allocate_and_free, true},
    };
    for (size_t i = 0; i < sizeof delays / sizeof *delays; i++)
        value_set(probes, delays[i].key,
                  value_number(1e6 * median_of_trials(prober, delays[i].trial, delays[i].variant)));
}

static bool set_up(Prober *prober, Gpu *gpu) {
    prober->pageable = memory_allocate(prober->copy_bytes);
    if (!prober->pageable)
        return FAIL_NO_MEMORY(prober->error);
    memset(prober->pageable, 1, prober->copy_bytes);
    prober->ok = gpu_kernel(gpu, &gpu_image_probes, "probe_spin", &prober->spin, prober->error) &&
                 gpu_kernel(gpu, &gpu_image_probes, "probe_fp32", &prober->fp32, prober->error) &&
                 gpu_kernel(gpu, &gpu_image_probes, "probe_fp64", &prober->fp64, prober->error);
    for (int i = 0; i < 2; i++)
        DO(prober, cuStreamCreate, &prober->streams[i], CU_STREAM_NON_BLOCKING);
    DO(prober, cuEventCreate, &prober->start, 0);
    DO(prober, cuEventCreate, &prober->end, 0);
    for (SyncMode mode = SYNC_SPIN; mode <= SYNC_BLOCK; mode++)
        prober->ok = prober->ok && gpu_create_wait_event(mode, &prober->waits[mode], prober->error);
    DO(prober, cuMemHostAlloc, &prober->pinned, prober->copy_bytes, 0);
    return DO(prober, cuMemHostAlloc, (void **)&prober->result, sizeof *prober->result, 0);
}

static void take_down(Prober *prober) {
    for (int i = 0; i < 2 && prober->streams[i]; i++) {
        cuda.cuStreamSynchronize(prober->streams[i]);
        cuda.cuStreamDestroy(prober->streams[i]);
    }
    const CuEvent events[] = {prober->start, prober->end, prober->waits[0], prober->waits[1],
                              prober->waits[2]};
    for (size_t i = 0; i < sizeof events / sizeof(CuEvent) && events[i]; i++)
        cuda.cuEventDestroy(events[i]);
    if (prober->pinned)
        cuda.cuMemFreeHost(prober->pinned);
    if (prober->result)
        cuda.cuMemFreeHost(prober->result);
    memory_release(prober->pageable);
}

bool probe_gpu(Gpu *gpu, CuPointer resident, size_t resident_bytes, json_t **probes, Error *error) {
    if (!gpu_enter(gpu, error))
        return false;
    Prober prober = {.error = error,
                     .facts = gpu_facts(gpu),
                     .device = resident,
                     .device_bytes = resident_bytes,
                     .copy_bytes = resident_bytes < MOST_COPY_BYTES ? resident_bytes : MOST_COPY_BYTES};
    if (set_up(&prober, gpu)) {
        measure_rates(&prober, probes);
        measure_delays(&prober, probes);
    }
    take_down(&prober);
    gpu_leave(gpu);
    return prober.ok;
}
