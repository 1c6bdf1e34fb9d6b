#include "app/bench/benchmark.h"

#include "app/bench/whole_machine.h"
#include "instrumentation/json_values.h"
#include "instrumentation/record/probes.h"
#include "instrumentation/record/report_writer.h"
#include "instrumentation/statistics.h"
#include "pipeline/profile/report_header.h"
#include "platform/clock.h"

#include <math.h>

enum { DEFAULT_SIDE = 2048, PROBES = CASE_STARTUP, MACHINE };
enum { LEAST_ROUNDS = 3, FEW_ROUNDS = 6, PLANNED_ROUNDS = 12, MOST_ROUNDS = 24 };

// The parts of a round. The file case needs longest to fill its pipeline.
static const double WEIGHTS[CASE_STARTUP] = {
    [CASE_FILE] = 4, [CASE_RESIDENT] = 1, [CASE_HOST] = 1.5, [CASE_LATENCY] = 1};
static const double CORE_PROBE_WEIGHT = 1;
// The part of the time that the whole machine gets, unless it is the only case.
static const double MACHINE_SHARE = 0.2;

typedef struct {
    Timeline *timeline; // NULL for a case that is left out
    size_t repeat_frames;
    uint64_t frames;
    double seconds, cpu_s, storage_bytes;
    double samples_s[MOST_ROUNDS];
} Series;

typedef struct {
    const Flags *flags;
    Options options;
    Engine *engine;
    Workbench bench;
    Timeline *startup;
    double startup_s;
    uint32_t checksum;
    Monitor *monitor;
    Pool *spinners;
    Series series[CASE_STARTUP];
    int rounds;
    double core_shares[MOST_ROUNDS], timing_overheads[MOST_ROUNDS];
} Benchmark;

static bool wants(const Benchmark *run, int part) {
    return run->flags->cases == 0 || (run->flags->cases >> part & 1);
}

// Start-up lasts until the first frame's results are there, but for making the frames.
static bool start_up(Benchmark *run, Error *error) {
    const int *size = run->flags->size[0] ? run->flags->size : (const int[]){DEFAULT_SIDE, DEFAULT_SIDE};
    const double start = clock_now();
    if (!timeline_create(false, &run->startup, error) ||
        !engine_create(&run->options, run->startup, &run->engine, error))
        return false;
    run->startup_s = clock_now() - start;
    engine_set_timeline(run->engine, NULL);
    Repeat first = {.frames = 1};
    const bool needs_file = wants(run, CASE_FILE) || wants(run, MACHINE);
    if (!test_stack_create(run->engine, size, run->flags->sample, needs_file, &run->bench.stack, error) ||
        !workbench_allocate(&run->bench, error) ||
        !workbench_repeat(&run->bench, CASE_HOST, run->startup, &first, error))
        return false;
    run->startup_s += fmax(0, first.seconds - timeline_kernels_busy(run->startup));
    return true;
}

// A fast wrong answer is worth nothing. Non-local means sees other neighbours in a file than in memory.
static bool verify(Benchmark *run, Error *error) {
    if (!workbench_checksum(&run->bench, CASE_HOST, &run->checksum, error))
        return false;
    for (Case which = CASE_FILE; which <= CASE_RESIDENT; which++) {
        uint32_t checksum = run->checksum;
        if (wants(run, which) && !workbench_checksum(&run->bench, which, &checksum, error))
            return false;
        if (checksum != run->checksum && run->options.measuring.filter == FILTER_GAUSS)
            return FAIL(error, FAULT_DEVICE, "the %s case and the host case give different results",
                        case_name(which));
    }
    return true;
}

// Finds how many frames fill a repeat, which also warms everything up. Each thread gets the same number.
static bool calibrate(Benchmark *run, Case which, double seconds, Error *error) {
    const bool works_on_callers = engine_backend(run->engine)->info.queue_depth == 0;
    const bool is_shared_out = which == CASE_FILE || (works_on_callers && which != CASE_LATENCY);
    const size_t step = is_shared_out ? (size_t)engine_facts(run->engine)->threads : 1;
    for (size_t frames = step;; frames *= 4) {
        Repeat repeat = {.frames = frames};
        Timeline *timeline = run->series[which].timeline;
        const double start = clock_now();
        if (!workbench_repeat(&run->bench, which, timeline, &repeat, error))
            return false;
        const double elapsed = clock_now() - start - timeline_startup_busy(timeline);
        timeline_clear(timeline);
        if (elapsed >= seconds / 3 || repeat.frames < frames / 2) {
            run->series[which].repeat_frames =
                step * (size_t)fmax(1, round((double)frames * seconds / elapsed / (double)step));
            return true;
        }
    }
}

static bool add_repeat(Benchmark *run, Case which, Error *error) {
    Series *series = &run->series[which];
    Repeat repeat = {.frames = series->repeat_frames};
    const MachineLoad before = machine_load();
    const double startup_s = timeline_startup_busy(series->timeline);
    if (!workbench_repeat(&run->bench, which, series->timeline, &repeat, error))
        return false;
    // Buffers that grow on the way are start-up too.
    const double kept = fmax(0.1, 1 - (timeline_startup_busy(series->timeline) - startup_s) / repeat.seconds);
    const MachineLoad after = machine_load();
    series->cpu_s += after.process_cpu_s - before.process_cpu_s;
    series->storage_bytes += after.storage_bytes - before.storage_bytes;
    series->frames += repeat.frames;
    series->seconds += kept * repeat.seconds;
    series->samples_s[run->rounds] = kept * repeat.per_frame_s;
    return true;
}

// The resident case has the least work to hide the timing behind. Whichever goes first finds the machine
// colder, so the two take turns.
static bool add_repeat_and_untimed_twin(Benchmark *run, Error *error) {
    const Series *series = &run->series[CASE_RESIDENT];
    Repeat untimed = {.frames = series->repeat_frames};
    for (int turn = 0; turn < 2; turn++)
        if (!(turn == run->rounds % 2 ? add_repeat(run, CASE_RESIDENT, error)
                                      : workbench_repeat(&run->bench, CASE_RESIDENT, NULL, &untimed, error)))
            return false;
    run->timing_overheads[run->rounds] = series->samples_s[run->rounds] / untimed.per_frame_s - 1;
    return true;
}

// The events that time the stages would add several microseconds to a lone frame's median and percentile.
static bool add_untimed_latencies(Benchmark *run, Error *error) {
    Repeat untimed = {.frames = run->series[CASE_LATENCY].repeat_frames};
    return workbench_repeat(&run->bench, CASE_LATENCY, NULL, &untimed, error);
}

static bool run_round(Benchmark *run, double core_probe_s, Error *error) {
    for (Case which = 0; which < CASE_STARTUP; which++) {
        const bool has_twin = which == CASE_RESIDENT && wants(run, PROBES);
        if (wants(run, which) &&
            !(has_twin ? add_repeat_and_untimed_twin(run, error) : add_repeat(run, which, error)))
            return false;
    }
    if (wants(run, CASE_LATENCY) && !add_untimed_latencies(run, error))
        return false;
    if (wants(run, PROBES))
        run->core_shares[run->rounds] =
            probe_core_share(run->spinners, engine_facts(run->engine)->threads, core_probe_s);
    return true;
}

// Few rounds say little about the noise, so a slow machine may overrun its time.
static bool needs_a_round(int rounds, double time_used) {
    return rounds < LEAST_ROUNDS || (rounds < MOST_ROUNDS && time_used < (rounds < FEW_ROUNDS ? 2.5 : 1));
}

// The cases take turns, so that a disturbance touches a few samples of each and not all of one.
static bool run_rounds(Benchmark *run, double seconds, Error *error) {
    const double start = clock_now();
    const int threads = engine_facts(run->engine)->threads;
    double weights = wants(run, PROBES) ? CORE_PROBE_WEIGHT + WEIGHTS[CASE_RESIDENT] : 0;
    for (Case which = 0; which < CASE_STARTUP; which++)
        weights += wants(run, which) ? WEIGHTS[which] * (which == CASE_LATENCY ? 2 : 1) : 0;
    const double unit_s = seconds / (PLANNED_ROUNDS + 1) / weights;
    for (Case which = 0; which < CASE_STARTUP; which++)
        if (wants(run, which) && !(timeline_create(false, &run->series[which].timeline, error) &&
                                   calibrate(run, which, WEIGHTS[which] * unit_s, error)))
            return false;
    if (!pool_create(threads, &run->spinners, error) ||
        !monitor_start(engine_gpu(run->engine), &run->monitor, error))
        return false;
    for (; needs_a_round(run->rounds, (clock_now() - start) / seconds); run->rounds++)
        if (!run_round(run, CORE_PROBE_WEIGHT * unit_s, error))
            return false;
    return true;
}

// The probes need pinned memory, which WSL may refuse. The report is worth having without them.
static bool add_gpu_probes(Gpu *gpu, const TestStack *stack, json_t **probes, Error *error) {
    return probe_gpu(gpu, stack->device, stack->device_count * frame_bytes(&stack->format), probes, error) ||
           error->fault == FAULT_MEMORY || gpu_refused_pinning(gpu);
}

static bool add_probes(Benchmark *run, json_t **report, Error *error) {
    const TestStack *stack = &run->bench.stack;
    Gpu *gpu = engine_gpu(run->engine);
    double core_share = 0;
    for (int i = 0; i < run->rounds; i++)
        core_share += run->core_shares[i] / run->rounds;
    json_t *probes = json_object();
    value_set(&probes, "core_share", value_number(core_share));
    if (wants(run, CASE_RESIDENT))
        value_set(&probes, "timing_overhead",
                  value_number(median(run->timing_overheads, (size_t)run->rounds)));
    const bool ok = probe_host(stack->path[0] ? stack->path : NULL, &probes, error) &&
                    (gpu ? add_gpu_probes(gpu, stack, &probes, error)
                         : workbench_probe_simd(&run->bench, &probes, error));
    value_set(report, "probes", probes);
    return ok;
}

static void add_cases(Benchmark *run, json_t **report) {
    json_t *us_per_frame = json_object(), *cases = json_object();
    for (Case which = 0; which < CASE_STARTUP; which++) {
        Series *series = &run->series[which];
        if (!series->timeline)
            continue;
        json_t *object = which == CASE_FILE ? NULL : json_object();
        report_add_case(which == CASE_FILE ? report : &object,
                        &(CaseTimes){series->timeline, series->frames, series->seconds, series->cpu_s,
                                     series->storage_bytes, series->samples_s, run->rounds});
        if (which == CASE_LATENCY) {
            double *latencies = (double *)run->bench.latencies.data;
            const size_t count = run->bench.latencies.size / sizeof *latencies;
            value_set(&object, "median_us", value_number(1e6 * median(latencies, count)));
            value_set(&object, "p99_us", value_number(1e6 * quantile(latencies, count, 0.99)));
        } else {
            value_set(&us_per_frame, case_name(which),
                      value_number(1e6 * median(series->samples_s, (size_t)run->rounds)));
        }
        if (which != CASE_FILE)
            value_set(&cases, case_name(which), object);
    }
    value_set(&cases, case_name(CASE_STARTUP), report_startup(run->startup, run->startup_s));
    value_set(report, "us_per_frame", us_per_frame);
    value_set(report, "cases", cases);
}

static bool make_report(Benchmark *run, json_t **report, Error *error) {
    static const char *const samples[] = {"u8", "u16", "f32"};
    const FrameFormat *format = &run->bench.stack.format;
    json_t *frames =
        json_pack("{s:o, s:s, s:I}", "size", json_sprintf("%dx%d", format->width, format->height), "sample",
                  samples[format->type], "frame_bytes", (json_int_t)frame_bytes(format));
    *report = report_header(run->engine, "bench", frames, run->checksum, run->monitor);
    json_t *execution = json_incref(value_at(*report, "execution"));
    value_set(&execution, "pause_ms", value_number(run->flags->pause_ms));
    value_set(&execution, "cold", json_boolean(run->flags->cold));
    value_set(report, "execution", execution);
    add_cases(run, report);
    return (!wants(run, PROBES) || add_probes(run, report, error)) && (*report || FAIL_NO_MEMORY(error));
}

static bool run_cases(Benchmark *run, double seconds, json_t **report, Error *error) {
    const bool has_machine = wants(run, MACHINE) && whole_machine_is_more(&run->bench, &run->options);
    const bool is_only_case = run->flags->cases == 1U << MACHINE;
    if (is_only_case && !has_machine)
        return FAIL(error, FAULT_USAGE,
                    "--cases machine: only one back end is in use, which the other cases measure");
    const double machine_s = seconds * (is_only_case ? 1 : has_machine ? MACHINE_SHARE : 0);
    return run_rounds(run, fmax(seconds - machine_s, 1e-6), error) && make_report(run, report, error) &&
           (!has_machine || whole_machine_measure(&run->bench, &run->options, machine_s, report, error));
}

bool benchmark_run(const Options *options, const Flags *flags, const Flag *stop, json_t **report,
                   Error *error) {
    const double start = clock_now(), probes_s = 0.3;
    Benchmark run = {.flags = flags,
                     .options = *options,
                     .bench = {.pause_s = flags->pause_ms / 1000, .is_cold = flags->cold, .stop = stop}};
    run.options.paths = (OutputPaths){0};
    run.options.execution.takes_one_backend = true;
    *report = NULL;
    const bool ok =
        start_up(&run, error) && verify(&run, error) &&
        run_cases(&run, fmax(0.75 * flags->seconds, flags->seconds - probes_s - (clock_now() - start)),
                  report, error);
    if (run.spinners)
        pool_destroy(run.spinners);
    monitor_destroy(run.monitor);
    workbench_release(&run.bench);
    if (run.engine)
        engine_destroy(run.engine);
    for (Case which = 0; which < CASE_STARTUP; which++)
        timeline_destroy(run.series[which].timeline);
    timeline_destroy(run.startup);
    return ok;
}
