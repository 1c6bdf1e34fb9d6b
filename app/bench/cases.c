#include "app/bench/cases.h"

#include "instrumentation/json_values.h"
#include "instrumentation/statistics.h"
#include "io/write/checksum.h"
#include "pipeline/from_files/run.h"
#include "pipeline/output/outputs.h"
#include "platform/clock.h"

#include <math.h>
#include <stdlib.h>

enum { CHECKED_FRAMES = 2 };

bool workbench_allocate(Workbench *bench, Error *error) {
    const TestStack *stack = &bench->stack;
    const size_t frames = stack->device_count > stack->count ? stack->device_count : stack->count;
    const size_t bytes = frames * engine_records_per_frame(stack->engine, &stack->format) * sizeof(Record);
    return ring_create(stack->engine, &bench->ring, error) &&
           pushes_create(stack->engine, &bench->pushes, error) &&
           backend_allocate(engine_backend(stack->engine), bytes, (void **)&bench->records[0], error) &&
           backend_allocate(engine_backend(stack->engine), bytes, (void **)&bench->records[1], error);
}

void workbench_release(Workbench *bench) {
    pushes_destroy(bench->pushes);
    for (int i = 0; i < 2 && bench->records[i]; i++)
        backend_release(engine_backend(bench->stack.engine), bench->records[i]);
    ring_destroy(bench->ring);
    buffer_free(&bench->latencies);
    test_stack_destroy(&bench->stack);
}

static bool measure_now(Pushes *pushes, const Frames *frames, Record *records, Error *error) {
    return pushes_add(pushes, &(PushOrder){.frames = *frames, .records = records}, error) &&
           pushes_receive(pushes, error);
}

static bool repeat_in_memory(Workbench *bench, bool on_gpu, Repeat *repeat, Error *error) {
    size_t pushed = 0, received = 0;
    bool ok = true;
    Error later;
    const double start = clock_now();
    for (size_t done = 0; (ok && done < repeat->frames) || received < pushed;) {
        if (ok && done < repeat->frames && pushed - received < 2) {
            const PushOrder order = {
                .frames = test_stack_frames(&bench->stack, on_gpu, done, repeat->frames - done),
                .records = bench->records[pushed % 2]};
            ok = pushes_add(bench->pushes, &order, error);
            pushed += ok;
            done += order.frames.count;
        } else {
            ok = pushes_receive(bench->pushes, ok ? error : &later) && ok;
            received++;
        }
    }
    repeat->seconds = clock_now() - start;
    return ok;
}

static bool repeat_latency(Workbench *bench, bool is_timed, Repeat *repeat, Error *error) {
    const size_t earlier = bench->latencies.size / sizeof(double);
    repeat->seconds = 0;
    for (size_t i = 0; i < repeat->frames; i++) {
        if (bench->pause_s > 0)
            clock_sleep(bench->pause_s);
        const Frames frame = test_stack_frames(&bench->stack, false, earlier + i, 1);
        const double start = clock_now();
        if (!measure_now(bench->pushes, &frame, bench->records[0], error))
            return false;
        const double latency = clock_now() - start;
        repeat->seconds += latency;
        if (!buffer_append(&bench->latencies, &latency, sizeof latency, error))
            return false;
    }
    repeat->per_frame_s = median((double *)bench->latencies.data + earlier, repeat->frames);
    if (is_timed)
        bench->latencies.size = earlier * sizeof(double);
    return true;
}

static void keep_problem(void *kept, const Error *problem) {
    *(Error *)kept = *problem;
}

// The caller finds that frames are missing.
static void pass_over_problem(void *context, const Error *problem) {
    (void)context, (void)problem;
}

static bool measure_feed(const Workbench *bench, Feed *feed, OutputTotals *totals, Error *error) {
    Engine *engine = bench->stack.engine;
    Outputs *outputs = NULL;
    RowPlan rows;
    if (!row_plan_create(engine_options(engine), &rows, error) ||
        !outputs_open(engine_options(engine), &rows, feed, RESULTS_IF_NAMED, bench->ring->count, &outputs,
                      error))
        return false;
    Sink sink = outputs_sink(outputs);
    sink.on_problem = pass_over_problem;
    RunTotals run;
    Error later;
    const bool ok = run_feed(bench->ring, feed, &sink, &(RunControl){.stop = bench->stop}, &run, error);
    return outputs_close(outputs, (RunEnding){.is_complete = ok}, totals, ok ? error : &later) && ok;
}

// A repeat that needs more frames than the file has names it several times.
static bool repeat_file(Workbench *bench, Repeat *repeat, Error *error) {
    const TestStack *stack = &bench->stack;
    const size_t each = repeat->frames < stack->count ? repeat->frames : stack->count;
    const size_t passes = bench->is_cold ? 1 : (repeat->frames + each / 2) / each;
    const char **paths = malloc(passes * sizeof *paths);
    if (!paths)
        return FAIL_NO_MEMORY(error);
    for (size_t i = 0; i < passes; i++)
        paths[i] = stack->path;
    Error problem = {0};
    error_set(&problem, FAULT_INPUT, "%s: the benchmark's own file could not be read", stack->path);
    const FeedOptions options = {.selection.frames = {0, (int64_t)each},
                                 .margin = feed_margin(engine_options(stack->engine)),
                                 .threads = engine_facts(stack->engine)->threads,
                                 .stop = bench->stop,
                                 .on_problem = keep_problem,
                                 .context = &problem};
    if (bench->is_cold)
        machine_evict_file(stack->path);

    const double start = clock_now();
    Feed *feed = NULL;
    OutputTotals totals = {0};
    const bool ok =
        feed_open(&options, paths, passes, &feed, error) && measure_feed(bench, feed, &totals, error);
    if (feed)
        feed_close(feed);
    repeat->seconds = clock_now() - start;
    repeat->frames = passes * each;
    repeat->checksum = totals.checksum;
    free(paths);
    return ok && (totals.frames == repeat->frames || FAIL(error, problem.fault, "%s", problem.message));
}

bool workbench_repeat(Workbench *bench, Case which, Timeline *timeline, Repeat *repeat, Error *error) {
    if (flag_get(bench->stop))
        return FAIL(error, FAULT_INTERRUPTED, "interrupted");
    Engine *engine = bench->stack.engine;
    engine_set_timeline(engine, timeline);
    const bool on_gpu = which == CASE_RESIDENT && bench->stack.device;
    const bool ok = which == CASE_FILE      ? repeat_file(bench, repeat, error)
                    : which == CASE_LATENCY ? repeat_latency(bench, timeline != NULL, repeat, error)
                                            : repeat_in_memory(bench, on_gpu, repeat, error);
    engine_set_timeline(engine, NULL);
    if (which != CASE_LATENCY)
        repeat->per_frame_s = repeat->seconds / (double)repeat->frames;
    return ok;
}

bool workbench_checksum(Workbench *bench, Case which, uint32_t *checksum, Error *error) {
    Repeat repeat = {.frames = CHECKED_FRAMES};
    if (!workbench_repeat(bench, which == CASE_LATENCY ? CASE_HOST : which, NULL, &repeat, error))
        return false;
    Checksum sum = {.crc = repeat.checksum};
    if (which != CASE_FILE)
        checksum_add_records(&sum, bench->records[0],
                             CHECKED_FRAMES *
                                 engine_records_per_frame(bench->stack.engine, &bench->stack.format));
    *checksum = sum.crc;
    return true;
}

static bool time_strip(const Options *options, const Frames *strip, Record *records, double *best,
                       Error *error) {
    Engine *engine = NULL;
    if (!engine_create(options, NULL, &engine, error))
        return false;
    Pushes *pushes = NULL;
    bool ok = pushes_create(engine, &pushes, error);
    *best = INFINITY;
    for (int i = 0; ok && i < 4; i++) {
        const double start = clock_now();
        ok = measure_now(pushes, strip, records, error);
        *best = fmin(*best, clock_now() - start);
    }
    pushes_destroy(pushes);
    engine_destroy(engine);
    return ok;
}

bool workbench_probe_simd(const Workbench *bench, json_t **probes, Error *error) {
    enum { STRIP_LINES = 64 };
    Options options = *engine_options(bench->stack.engine);
    options.execution.backend = BACKEND_CPU;
    options.execution.threads = 1;
    Frames strip = test_stack_frames(&bench->stack, false, 0, 1);
    int *lines = options.measuring.axis == AXIS_ROWS ? &strip.format.height : &strip.format.width;
    const double strips = fmax(1, (double)*lines / STRIP_LINES);
    *lines = *lines < STRIP_LINES ? *lines : STRIP_LINES;

    json_t *times = json_object();
    bool ok = true;
    for (Simd simd = SIMD_SCALAR; ok && simd < SIMD_COUNT; simd++) {
        options.execution.simd = simd;
        double seconds = NAN;
        if (cpu_supports(simd) && (ok = time_strip(&options, &strip, bench->records[0], &seconds, error)))
            value_set(&times, simd_name(simd), value_number(1e6 * seconds * strips));
    }
    value_set(probes, "one_thread_us", times);
    return ok;
}
