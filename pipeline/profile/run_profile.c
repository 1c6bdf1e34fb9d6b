#include "pipeline/profile/run_profile.h"

#include "instrumentation/json_values.h"
#include "instrumentation/record/environment.h"
#include "instrumentation/record/profile_table.h"
#include "instrumentation/record/report_writer.h"
#include "instrumentation/record/trace.h"
#include "instrumentation/report.h"
#include "io/files/atomic_file.h"
#include "pipeline/profile/report_header.h"
#include "pipeline/profile/shares.h"
#include "platform/clock.h"

#include <math.h>

bool run_profile_open(const Options *options, RunProfile *profile, Error *error) {
    *profile = (RunProfile){.opened_at = clock_now()};
    if (!options->profile && !options->paths.report && !options->paths.trace)
        return true;
    return timeline_create(options->paths.trace != NULL, &profile->timeline, error) &&
           (!options->profile || timeline_create(false, &profile->replay, error));
}

bool run_profile_start(RunProfile *profile, const Engine *engine, bool only_filters, Error *error) {
    if (!profile->timeline)
        return true;
    profile->only_filters = only_filters;
    profile->engine_s = clock_now() - profile->opened_at;
    profile->early_stages_s = timeline_startup_busy(profile->timeline);
    profile->load = machine_load();
    return !engine_options(engine)->paths.report ||
           monitor_start(engine_gpu(engine), &profile->monitor, error);
}

static bool write_piece(void *file, const void *bytes, size_t count, Error *error) {
    return atomic_file_write(file, bytes, count, error);
}

static bool save_trace(const Timeline *timeline, const Gpu *gpu, const char *path, Error *error) {
    const char *gpu_title = gpu && gpu_facts(gpu)->is_stand_in ? "stand-in driver (no real GPU)" : "GPU";
    AtomicFile *file = NULL;
    if (!atomic_file_open(path, WRITE_IN_ORDER, &file, error))
        return false;
    if (trace_write(timeline, gpu_title, write_piece, file, error))
        return atomic_file_commit(file, error);
    atomic_file_discard(file);
    return false;
}

static bool save_report(const RunProfile *profile, const Engine *engine, const Profile *run,
                        const RunTotals *totals, uint32_t checksum, Error *error) {
    const double per_frame = run->seconds / (double)run->frames;
    const MachineLoad load = machine_load();
    const CaseTimes times = {.timeline = run->run,
                             .frames = run->frames,
                             .seconds = run->seconds,
                             .cpu_s = load.process_cpu_s - profile->load.process_cpu_s,
                             .storage_bytes = load.storage_bytes - profile->load.storage_bytes,
                             .samples_s = &per_frame,
                             .sample_count = run->frames > 0};
    json_t *frames =
        json_pack("{s:o}", "frame_bytes", value_number(round((double)totals->bytes / (double)run->frames)));
    if (profile->only_filters)
        value_set(&frames, "command", json_string("denoise"));
    json_t *report = report_header(engine, "run", frames, checksum, profile->monitor);
    const FrameFormat *format = &totals->format;
    value_set(&report, "frame_format",
              json_sprintf("%dx%dx%d of %d bits", format->width, format->height, format->channels,
                           8 * (int)sample_bytes(format->type)));
    report_add_case(&report, &times);
    value_set(&report, "shares", shares_describe(engine_backends(engine)));
    value_set(&report, "cases", json_pack("{s:o}", "startup", report_startup(run->run, run->startup_s)));
    Buffer text = {0};
    const bool ok = value_print(report, &text, error) &&
                    write_atomic_file(engine_options(engine)->paths.report, text.data, text.size, error);
    buffer_free(&text);
    json_decref(report);
    return ok;
}

static bool print_table(Profile run, BackendSet *set, Buffer *table, Error *error) {
    Buffer shares = {0};
    if (!shares_print(set, &shares, error))
        return false;
    run.shares = shares.data;
    const bool ok = profile_print(&run, table, error);
    buffer_free(&shares);
    return ok;
}

bool run_profile_finish(RunProfile *profile, const Engine *engine, const RunTotals *totals, uint32_t checksum,
                        Buffer *table, Error *error) {
    if (!profile->timeline)
        return true;
    // Kernels are loaded and buffers allocated when the first frames show what they must hold.
    // With several back ends, the others work meanwhile.
    BackendSet *set = engine_backends(engine);
    const bool is_shared = backend_set_count(set) > 1;
    const double late_startup_s =
        is_shared ? 0 : timeline_startup_busy(profile->timeline) - profile->early_stages_s;
    // Other threads may have gone on meanwhile.
    const double busy_s = fmax(timeline_kernels_busy(profile->timeline),
                               timeline_total(profile->timeline, STAGE_UPLOAD).busy_s);
    const Options *options = engine_options(engine);
    bool has_pictures = options->paths.preview || options->paths.map;
    for (int image = 0; image < SAVED_IMAGE_COUNT; image++)
        has_pictures = has_pictures || options->paths.images[image];
    const Profile run = {.run = profile->timeline,
                         .has_pictures = has_pictures,
                         .replay = profile->replay,
                         .device = is_shared ? "several back ends" : engine_backend(engine)->info.device,
                         .threads = engine_facts(engine)->threads,
                         .frames = totals->frames,
                         .seconds = fmax(totals->seconds - late_startup_s, busy_s),
                         .startup_s = profile->engine_s + late_startup_s};
    return (!options->profile || totals->frames == 0 || print_table(run, set, table, error)) &&
           (!options->paths.report || save_report(profile, engine, &run, totals, checksum, error)) &&
           (!options->paths.trace ||
            save_trace(profile->timeline, engine_gpu(engine), options->paths.trace, error));
}

void run_profile_restart(RunProfile *profile) {
    monitor_destroy(profile->monitor);
    *profile =
        (RunProfile){.timeline = profile->timeline, .replay = profile->replay, .opened_at = clock_now()};
    if (profile->timeline)
        timeline_clear(profile->timeline);
    if (profile->replay)
        timeline_clear(profile->replay);
}

void run_profile_close(RunProfile *profile) {
    monitor_destroy(profile->monitor);
    timeline_destroy(profile->replay);
    timeline_destroy(profile->timeline);
    *profile = (RunProfile){0};
}

const char *debug_build_warning(const Engine *engine) {
    if (kernels_are_debug_built(engine_gpu(engine)))
        return "this is a debug build: its CUDA kernels (nvcc -G) are many times slower than a release "
               "build's";
    if (!host_code_is_optimised())
        return "this is a debug build, many times slower than one with -DCMAKE_BUILD_TYPE=Release";
    return NULL;
}
