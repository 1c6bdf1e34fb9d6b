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
        pool_run(job->backend->pool, count, run_band, &bands);
    else if (batch->helpers)
        pool_run_within(batch->helpers, batch->thread, count, run_band, &bands);
    else
        for (size_t index = 0; index < count; index++)
            run_band(&bands, index, batch->thread);
    return !flag_get(&bands.lacks_memory) || FAIL_NO_MEMORY(error);
}

// A batch of fewer pixels is done sooner than threads wake up.
enum { LEAST_SHARED_PIXELS = 1 << 18 };

static bool is_worth_sharing(const Batch *batch) {
    return batch->alone && batch_pixels(batch) >= LEAST_SHARED_PIXELS;
}

bool cpu_run_bands(const CpuJob *job, Error *error) {
    const Batch *batch = job->batch;
    return run_bands(job, batch->frames.count, batch->plan.fit.lines, is_worth_sharing(batch), error);
}

bool cpu_run_on_frames(const CpuJob *job, Error *error) {
    return run_bands(job, job->batch->frames.count, 1, is_worth_sharing(job->batch), error);
}

bool cpu_job_is_stopped(const CpuJob *job) {
    return job->batch->stop && flag_get(job->batch->stop);
}

bool cpu_run_heavy_bands(const CpuJob *job, size_t frames, int lines, Error *error) {
    return run_bands(job, frames, lines, job->batch->alone, error) &&
           (!cpu_job_is_stopped(job) || FAIL(error, FAULT_INTERRUPTED, "interrupted"));
}

Rows cpu_input_rows(const Batch *batch, size_t frame) {
    const Frames *frames = &batch->frames;
    return (Rows){(const char *)frames->pixels + frame * frames->frame_pitch,
                  frames->row_pitch,
                  0,
                  frames->format.width,
                  frames->format.height,
                  frames->format.type,
                  frames->format.channels};
}

void cpu_transpose_lines(const CpuJob *job, size_t frame, Range lines, void *to, size_t pitch) {
    const Rows input = cpu_input_rows(job->batch, frame);
    const size_t pixel_bytes = (size_t)input.channels * sample_bytes(input.type);
    job->kernels->transpose((const char *)input.data + (size_t)lines.first * pixel_bytes, input.pitch,
                            range_count(lines), input.height, pixel_bytes, to, pitch);
}

float cpu_rows_top(const CpuJob *job, const Rows *stored, Range rows) {
    const CpuKernels *kernels =
        stored->width < LEAST_VECTOR_LENGTH ? &job->backend->scalar : &job->backend->vector;
    float top = 0;
    for (int y = rows.first; y < rows.end; y++)
        top = greater(kernels->stored_top(row_at(stored, y), stored->type, stored->width * stored->channels),
                      top);
    return top;
}

float cpu_frame_top(const CpuJob *job, size_t frame) {
    const Rows input = cpu_input_rows(job->batch, frame);
    return cpu_rows_top(job, &input, (Range){0, input.height});
}

static size_t whole_cache_lines(int floats) {
    enum { FLOATS_IN_LINE = 16 };
    return divide_up((size_t)floats, FLOATS_IN_LINE) * FLOATS_IN_LINE;
}

size_t cpu_padding(const Plan *plan) {
    return whole_cache_lines(plan->across.radius);
}

size_t cpu_padded_length(const Plan *plan) {
    return whole_cache_lines(plan->fit.length) + 2 * cpu_padding(plan);
}
