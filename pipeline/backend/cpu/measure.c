#include "pipeline/backend/cpu/measure.h"

#include "pipeline/backend/cpu/staged.h"

enum { BAND_LINES = 128 };
// A thread that has a batch to itself takes so many bytes of it through all the steps, while they are cached.
enum { PART_BYTES = 1 << 19 };

typedef struct {
    const Work *work;
    Step step;
    Mutex *mutex; // for the frames' greatest samples
} Stepping;

static void find_in_band(const CpuJob *job, const Band *band) {
    const Stepping *stepping = job->state;
    const size_t lines = (size_t)stepping->work->settings.search.band_lines;
    const Range bands = {(int)divide_up((size_t)band->lines.first, lines),
                         (int)divide_up((size_t)band->lines.end, lines)};
    const int32_t top = job->kernels->find(stepping->work, (int)band->frame, bands, (float *)band->memory);
    int32_t *greatest = &stepping->work->tops[band->frame];
    mutex_lock(stepping->mutex);
    *greatest = greater_int(top, *greatest);
    mutex_unlock(stepping->mutex);
}

static void step_in_band(const CpuJob *job, const Band *band) {
    const Stepping *stepping = job->state;
    const CpuKernels *kernels = job->kernels;
    const int frame = (int)band->frame;
    if (kernels->frame_steps[stepping->step])
        kernels->frame_steps[stepping->step](stepping->work, frame, (float *)band->memory);
    else if (stepping->step == STEP_FIND)
        find_in_band(job, band);
    else if (stepping->step == STEP_JUDGE)
        kernels->judge(stepping->work, frame, band->lines);
    else
        kernels->fit(stepping->work, stepping->step, frame, band->lines, (float *)band->memory);
}

typedef struct {
    CpuJob job;
    Error *error;
} Runner;

static bool run_step(void *context, const Work *work, Step step, Stage stage, bool counts) {
    const Runner *runner = context;
    CpuJob job = runner->job;
    job.kernels = &job.backend->vector;
    job.band_bytes = cpu_step_floats(&work->settings) * sizeof(float);
    job.state = &(Stepping){work, step, &job.backend->tops};
    return cpu_run_stage(job, (CpuStage){stage, step_in_band, job.kernels->frame_steps[step] != NULL, counts},
                         runner->error);
}

typedef struct {
    Image from, to;
} Turning;

static void transpose_band(const CpuJob *job, const Band *band) {
    const Turning *turning = job->state;
    const Image *from = &turning->from;
    const size_t pixel_bytes = (size_t)from->channels * sample_bytes(from->type);
    job->kernels->transpose(
        (const char *)image_row(from, band->frame, 0) + (size_t)band->lines.first * pixel_bytes,
        from->row_pitch, range_count(band->lines), from->height, pixel_bytes,
        (void *)image_row(&turning->to, band->frame, band->lines.first), turning->to.row_pitch);
}

static Image lay_out_turned(const Batch *batch, ScratchLayout *layout) {
    const FrameFormat *format = &batch->frames.format;
    // An odd number of cache lines keeps the rows of a transposed tile out of each other's cache sets.
    const size_t pitch = (divide_up(frame_bytes(format) / (size_t)format->width, 64) | 1) * 64,
                 frame = pitch * (size_t)format->width;
    return (Image){scratch_take(layout, batch->frames.count * frame),
                   pitch,
                   frame,
                   format->height,
                   format->width,
                   format->type,
                   format->channels};
}

// All that a batch keeps between its steps. The stored frames include their neighbours.
typedef struct {
    char *read;
    Image turned, turned_unlit;
    CpuStages stages;
    Work work;
} BatchMemory;

static BatchMemory lay_out_batch(const Batch *batch, ScratchLayout *layout) {
    const Batch wide = batch_with_neighbours(batch);
    BatchMemory memory = {.read = scratch_take(layout, batch->row_reader ? batch_bytes(batch) : 0)};
    if (batch->plan.transposes)
        memory.turned = lay_out_turned(&wide, layout);
    if (batch->plan.transposes && batch->frames.to_unlit)
        memory.turned_unlit = lay_out_turned(&wide, layout);
    if (batch->staged)
        memory.stages = cpu_stages_lay_out(batch, layout);
    if (!batch->only_images)
        memory.work = work_lay_out(batch, layout);
    return memory;
}

static bool bring_into_rows(CpuJob job, const Batch *batch, Image turned, Image *rows, Error *error) {
    *rows = batch->plan.transposes ? turned : cpu_input_image(batch);
    job.batch = batch;
    job.state = &(Turning){cpu_input_image(batch), turned};
    return !batch->plan.transposes ||
           cpu_run_stage(job, (CpuStage){STAGE_TRANSPOSE, transpose_band, false, true}, error);
}

// Only a batch that a GPU has given up still has its frames in their files. A failed read is the reader's to
// report.
static void read_frames(Batch *batch, char *to) {
    const FrameFormat *format = &batch->frames.format;
    for (size_t frame = 0; frame < batch->frames.count; frame++)
        if (!batch->row_reader->read(batch->row_reader->context, frame, (Range){0, format->height},
                                     to + frame * frame_bytes(format), batch->thread))
            memset(to + frame * frame_bytes(format), 0, frame_bytes(format));
    batch->frames.pixels = to;
}

static bool measure_part(CpuBackend *backend, Batch batch, Error *error) {
    Arena *arena = &backend->workspaces[batch.thread].batch;
    ScratchLayout sizes = {0};
    lay_out_batch(&batch, &sizes);
    if (!arena_reserve(arena, sizes.used, error))
        return false;
    BatchMemory memory = lay_out_batch(&batch, &(ScratchLayout){arena->data, 0});
    if (batch.row_reader)
        read_frames(&batch, memory.read);
    const CpuJob job = {.backend = backend,
                        .kernels =
                            batch.plan.fit.length < LEAST_VECTOR_LENGTH ? &backend->scalar : &backend->vector,
                        .batch = &batch,
                        .band_lines = BAND_LINES};
    const Batch wide = batch_with_neighbours(&batch), unlit = batch_of_unlit(&wide);
    Work *work = &memory.work;
    work->source.mixing = batch.plan.gray;
    if (!bring_into_rows(job, &wide, memory.turned, &work->source.stored, error) ||
        (batch.frames.to_unlit &&
         !bring_into_rows(job, &unlit, memory.turned_unlit, &work->source.unlit, error)))
        return false;
    if (!batch.plan.converts)
        work->source.gray = work->source.stored;
    if (batch.staged && !cpu_run_stages(job, &memory.stages, &work->source, error))
        return false;
    if (batch.only_images)
        return true;
    work->records = batch.records;
    work->extras = batch.extras;
    if (!work_run(&batch, work, run_step, &(Runner){job, error}))
        return false;
    if (batch.candidates)
        memcpy(batch.candidates, work->candidates, work_candidate_bytes(&work->settings));
    if (batch.images[IMAGE_COLOUR])
        cpu_hand_out_colour(&job, &memory.stages, work);
    return true;
}

bool cpu_measure(CpuBackend *backend, const Batch *batch, Error *error) {
    const bool is_shared = batch->helpers != NULL;
    const size_t frames = is_shared || batch->staged || batch->row_reader
                              ? batch->frames.count
                              : divide_up(PART_BYTES, frame_bytes(&batch->frames.format));
    for (size_t first = 0; first < batch->frames.count; first += frames)
        if (!measure_part(backend, batch_part(batch, first, frames), error))
            return false;
    return true;
}
