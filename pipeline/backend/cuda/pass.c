#include "pipeline/backend/cuda/pass.h"

#include "instrumentation/record/probe_kernels.h"
#include "platform/clock.h"

extern const GpuImage gpu_image_transpose, gpu_image_probes;

enum { VECTOR_BYTES = 16, PAUSE_NS = 60000 };

void pass_stage(CudaPass *pass, Stage stage) {
    const Batch *batch = pass->batch;
    if (!pass_is_live(pass) || !batch->timeline)
        return;
    const Span span = {.stage = stage,
                       .thread = batch->thread,
                       .stream = pass->backend->first_track + pass->stream_index,
                       .bytes = batch_traffic(batch, stage),
                       .frames = batch->frames.count};
    pass->ok = cuda_timer_mark(pass->timer, pass->stream, &span, pass->error);
}

// Kernels are loaded while the memory is being added up, so that no stage's time includes the loading.
void pass_launch_shaped(CudaPass *pass, const GpuImage *image, const char *kernel, LaunchShape shape,
                        const void *arguments) {
    const double start = clock_now();
    CuFunction function;
    pass->ok = pass->ok && gpu_kernel(pass->backend->gpu, image, kernel, &function, pass->error);
    pass->loading_seconds += clock_now() - start;
    if (!pass_is_live(pass))
        return;
    pass->ok = gpu_launch(function, shape, arguments, pass->stream, pass->error);
    cuda_timer_count_launch(pass->timer);
}

void pass_launch(CudaPass *pass, const GpuImage *image, const char *kernel, size_t blocks, unsigned threads,
                 const void *arguments) {
    pass_launch_shaped(pass, image, kernel, (LaunchShape){{(unsigned)blocks, 1, 1}, {threads, 1, 1}, 0, 0},
                       arguments);
}

static void upload(CudaPass *pass, const Frames *frames, char *to) {
    const size_t row = frame_row_bytes(&frames->format), height = (size_t)frames->format.height;
    const bool is_one_block = frames->count == 1 || frames->frame_pitch == frames->row_pitch * height;
    const size_t copies = is_one_block ? 1 : frames->count,
                 rows = is_one_block ? frames->count * height : height;
    for (size_t i = 0; pass_is_live(pass) && i < copies; i++) {
        const char *from = (const char *)frames->pixels + i * frames->frame_pitch;
        const CuCopy2D copy = {
            .from = {.memory = CU_MEMORY_HOST, .host = from, .pitch = frames->row_pitch},
            .to = {.memory = CU_MEMORY_DEVICE, .device = gpu_address(to + i * rows * row), .pitch = row},
            .row_bytes = row,
            .rows = rows};
        if (frames->row_pitch == row)
            PASS_CALL(pass, cuMemcpyHtoDAsync, copy.to.device, from, rows * row, pass->stream);
        else
            PASS_CALL(pass, cuMemcpy2DAsync, &copy, pass->stream);
    }
}

static bool has_aligned_squares(const Image *image, size_t to_pitch) {
    const size_t bytes = sample_bytes(image->type);
    return image->type != SAMPLE_F32 && image->channels == 1 &&
           ((uintptr_t)image->data | image->row_pitch | image->frame_pitch | (size_t)image->width * bytes |
            to_pitch) %
                   (TRANSPOSE_SQUARE * bytes) ==
               0;
}

Image pass_transpose(CudaPass *pass, const Image *from, size_t row_alignment) {
    const size_t frames = pass->batch->frames.count;
    const size_t row = (size_t)from->height * (size_t)from->channels * sample_bytes(from->type);
    const size_t pitch = divide_up(row, row_alignment) * row_alignment;
    const size_t frame_pitch = pitch * (size_t)from->width;
    const TransposeArguments arguments = {*from, scratch_take(&pass->layout, frames * frame_pitch), pitch};
    const size_t tiles = frames * divide_up((size_t)from->width, TRANSPOSE_TILE) *
                         divide_up((size_t)from->height, TRANSPOSE_TILE);
    if (has_aligned_squares(from, pitch))
        pass_launch(pass, &gpu_image_transpose, "transpose_aligned", tiles, TRANSPOSE_TILE, &arguments);
    else
        pass_launch(pass, &gpu_image_transpose, "transpose", tiles, PIXEL_THREADS, &arguments);
    return (Image){arguments.to, pitch, frame_pitch, from->height, from->width, from->type, from->channels};
}

static void end_turn(CudaPass *pass) {
    if (pass->turn_over)
        PASS_CALL(pass, cuEventRecord, pass->turn_over, pass->stream);
}

static void pause_for(CudaPass *pass, uint64_t nanoseconds) {
    pass_launch(pass, &gpu_image_probes, "probe_pause", 1, 1, &(PauseArguments){nanoseconds});
}

// A batch that is timed alone keeps the link until its last stage has ended. Its pause takes the wait for the
// multiprocessors, and lets the host queue the kernels in time. The timer's controls follow.
static void end_upload(CudaPass *pass) {
    const bool may_pause = pass->batch->timeline && !pass->batch->is_urgent;
    const bool is_alone = pass->batch->timeline && pass_is_live(pass) &&
                          cuda_timer_wants_quiet(pass->timer, &pass->backend->clock, pass->turn_over);
    if (!is_alone)
        end_turn(pass);
    if (may_pause && (is_alone || !pass_is_live(pass))) {
        pass_stage(pass, STAGE_QUEUED);
        pause_for(pass, PAUSE_NS);
        for (int launches = 1; launches <= CONTROL_COUNT; launches++) {
            pass_stage(pass, STAGE_QUEUED);
            for (int i = 0; i < launches; i++)
                pause_for(pass, 0);
        }
    }
}

Image pass_stored_frames(CudaPass *pass) {
    const Frames *frames = &pass->batch->frames;
    const FrameFormat *format = &frames->format;
    Image image = {frames->pixels, frames->row_pitch, frames->frame_pitch, format->width,
                   format->height, format->type,      format->channels};
    if (pass->turn_begins)
        PASS_CALL(pass, cuStreamWaitEvent, pass->stream, pass->turn_begins, 0);
    if (!frames->on_gpu) {
        char *copy = scratch_take(&pass->layout, batch_bytes(pass->batch));
        pass_stage(pass, STAGE_UPLOAD);
        upload(pass, frames, copy);
        end_upload(pass);
        image.data = copy;
        image.row_pitch = frame_row_bytes(format);
        image.frame_pitch = frame_bytes(format);
    }
    if (!pass->batch->plan.transposes)
        return image;
    pass_stage(pass, STAGE_TRANSPOSE);
    return pass_transpose(pass, &image, VECTOR_BYTES);
}

Image pass_float_image(CudaPass *pass) {
    return batch_float_image(pass->batch,
                             scratch_take(&pass->layout, batch_pixels(pass->batch) * sizeof(float)));
}

void pass_end_kernels(CudaPass *pass) {
    if (pass->batch->frames.on_gpu)
        end_turn(pass);
}
