#include "pipeline/backend/cpu/bands.h"

#include "platform/cpu.h"
#include "platform/memory.h"

bool arena_reserve(Arena *arena, size_t bytes, Error *error) {
    if (bytes <= arena->size)
        return true;
    memory_release(arena->data);
    arena->data = memory_allocate(bytes);
    arena->size = arena->data ? bytes : 0;
    return arena->data || FAIL_NO_MEMORY(error);
}

typedef struct {
    const CpuJob *job;
    int lines;
    size_t per_frame;
    Flag lacks_memory;
} Bands;

// The thread may be the caller's, with any floating-point mode.
static void run_band(void *context, size_t index, int thread) {
    Bands *bands = context;
    const CpuJob *job = bands->job;
    Arena *arena = &job->backend->workspaces[thread].rows;
    Error ignored;
    if (!arena_reserve(arena, job->band_bytes, &ignored)) {
        flag_set(&bands->lacks_memory, true);
        return;
    }
    const int first = (int)(index % bands->per_frame) * job->band_lines;
    const Band band = {index / bands->per_frame,
                       {first, lesser_int(first + job->band_lines, bands->lines)},
                       thread,
                       arena->data};
    const uint64_t mode = cpu_enter_ieee_mode();
    job->task(job, &band);
    cpu_leave_ieee_mode(mode);
}

static bool run_bands(const CpuJob *job, size_t frames, int lines, bool shares, Error *error) {
    const Batch *batch = job->batch;
    Bands bands = {
        .job = job, .lines = lines, .per_frame = divide_up((size_t)lines, (size_t)job->band_lines)};
    const size_t count = frames * bands.per_frame;
    if (shares)
        pool_run_within(batch->helpers, batch->thread, count, run_band, &bands);
    else
        for (size_t index = 0; index < count; index++)
            run_band(&bands, index, batch->thread);
    return !flag_get(&bands.lacks_memory) || FAIL_NO_MEMORY(error);
}

// A batch of fewer pixels is done sooner than threads wake up.
enum { LEAST_SHARED_PIXELS = 1 << 18 };

static bool is_worth_sharing(const Batch *batch) {
    return batch->helpers && batch_pixels(batch) >= LEAST_SHARED_PIXELS;
}

bool cpu_job_is_stopped(const CpuJob *job) {
    return job->batch->stop && flag_get(job->batch->stop);
}

bool cpu_run_heavy_bands(const CpuJob *job, size_t frames, int lines, Error *error) {
    return run_bands(job, frames, lines, job->batch->helpers != NULL, error) &&
           (!cpu_job_is_stopped(job) || FAIL(error, FAULT_INTERRUPTED, "interrupted"));
}

Image cpu_input_image(const Batch *batch) {
    const Frames *frames = &batch->frames;
    const FrameFormat *format = &frames->format;
    return (Image){frames->pixels, frames->row_pitch, frames->frame_pitch, format->width,
                   format->height, format->type,      format->channels};
}

static void run_timed_band(const CpuJob *job, const Band *band) {
    const CpuStage *stage = job->stage;
    const uint64_t line_bytes =
        stage->counts ? batch_traffic(job->batch, stage->name) / batch_lines(job->batch) : 0;
    Span span = span_begin(stage->name, band->thread);
    stage->task(job, band);
    span.is_part = !stage->counts;
    span_end(&span, line_bytes * (uint64_t)range_count(band->lines), stage->counts && band->lines.first == 0);
    timeline_add(job->batch->timeline, &span);
}

bool cpu_run_stage(CpuJob job, CpuStage stage, Error *error) {
    const Batch *batch = job.batch;
    job.stage = &stage;
    job.task = batch->timeline ? run_timed_band : stage.task;
    job.band_lines = stage.takes_frames || !is_worth_sharing(batch) ? batch->plan.fit.lines : job.band_lines;
    const bool shares = is_worth_sharing(batch) && !(stage.takes_frames && batch->frames.count == 1);
    return run_bands(&job, batch->frames.count, batch->plan.fit.lines, shares, error);
}
