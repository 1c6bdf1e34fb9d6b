#include "app/bench/whole_machine.h"

#include "instrumentation/json_values.h"
#include "instrumentation/statistics.h"
#include "pipeline/plan/fft_tables.h"
#include "pipeline/profile/shares.h"

#include <math.h>

enum { REPEATS = 5 };

bool whole_machine_is_more(const Workbench *bench, const Options *options) {
    const Execution *execution = &options->execution;
    return !backend_works_on_host(engine_backend(bench->stack.engine)) && !uses_fft(&options->measuring) &&
           (execution->backend == BACKEND_AUTO || execution->devices.is_all || execution->devices.count > 1);
}

// Finding the length of a repeat also lets the back ends find their paces.
static bool time_case(Workbench *bench, Case which, double seconds, json_t **cases, Error *error) {
    BackendSet *set = engine_backends(bench->stack.engine);
    Repeat repeat = {.frames = 1};
    for (size_t frames = 2; repeat.seconds < seconds / (REPEATS + 2) / 2 && repeat.frames >= frames / 4;
         frames *= 2) {
        repeat = (Repeat){.frames = frames};
        // The first of each length also allocates its memory.
        for (int i = 0; i < 2; i++)
            if (!workbench_repeat(bench, which, NULL, &repeat, error))
                return false;
    }
    backend_set_clear_ledgers(set);
    double samples_s[REPEATS];
    for (int i = 0; i < REPEATS; i++) {
        if (!workbench_repeat(bench, which, NULL, &repeat, error))
            return false;
        samples_s[i] = repeat.per_frame_s;
    }
    json_t *figures = json_pack("{s:o}", "samples_us", value_list(samples_s, REPEATS, 1e6));
    value_set(&figures, "us_per_frame", value_number(1e6 * median(samples_s, REPEATS)));
    value_set(&figures, "shares", shares_describe(set));
    value_set(cases, case_name(which), figures);
    return true;
}

// A call ends with cores that wait for the last frame, so its length matters. The records have room for this
// one.
static bool time_host(Workbench bench, double seconds, json_t **cases, Error *error) {
    TestStack *stack = &bench.stack;
    const size_t copies = stack->device_count > stack->count ? stack->device_count / stack->count : 1;
    const size_t bytes = stack->count * frame_bytes(&stack->format);
    const Backend *backend = engine_backend(stack->engine);
    const void *frames = stack->host;
    if (!backend_allocate(backend, copies * bytes, &stack->host, error))
        return false;
    for (size_t i = 0; i < copies; i++)
        memcpy((char *)stack->host + i * bytes, frames, bytes);
    stack->count *= copies;
    const bool ok = time_case(&bench, CASE_HOST, seconds, cases, error);
    backend_release(backend, stack->host);
    return ok;
}

bool whole_machine_measure(const Workbench *bench, const Options *options, double seconds, json_t **report,
                           Error *error) {
    Options shared = *options;
    shared.execution.takes_one_backend = false;
    shared.execution.gpu_threshold = 0;
    Workbench own = *bench;
    own.ring = NULL;
    own.pushes = NULL;
    if (!engine_create(&shared, NULL, &own.stack.engine, error))
        return false;
    json_t *cases = json_object();
    const bool ok = ring_create(own.stack.engine, &own.ring, error) &&
                    pushes_create(own.stack.engine, &own.pushes, error) &&
                    time_host(own, seconds / 2, &cases, error) &&
                    time_case(&own, CASE_FILE, seconds / 2, &cases, error);
    value_set(report, "machine", cases);
    pushes_destroy(own.pushes);
    ring_destroy(own.ring);
    engine_destroy(own.stack.engine);
    return ok;
}
