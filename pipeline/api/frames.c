// pipeline.h: frames in memory.
#include "pipeline/api/review.h"
#include "pipeline/from_memory/as_read.h"
#include "pipeline/options/derived.h"

#include <math.h>

#define FIRST_FRAMES_SIZE (offsetof(PipelineFrames, first_frame) + sizeof(uint64_t))

static bool check_options(const Pipeline *pipeline, Error *error) {
    if (pipeline->memory_refusal.fault == FAULT_NONE)
        return true;
    *error = pipeline->memory_refusal;
    return false;
}

static bool check_options_with_pictures(const Pipeline *pipeline, Error *error) {
    Options others = pipeline->options;
    others.paths.preview = others.paths.map = NULL;
    return pipeline->memory_refusal.fault == FAULT_NONE ||
           (options_check_for_memory(&others, error) && outputs_check_pictures(&pipeline->options, error));
}

static bool take_format(const PipelineFrames *given, FrameFormat *format, Error *error) {
    static const float full_scales[] = {
        [SAMPLE_U8] = UINT8_MAX, [SAMPLE_U16] = UINT16_MAX, [SAMPLE_F32] = INFINITY};
    if (given->type < PIPELINE_UINT8 || given->type > PIPELINE_FLOAT32)
        return FAIL(error, FAULT_USAGE, "frames: %d is not a sample type", given->type);
    if (given->width < 1 || given->width > MAX_FRAME_SIDE || given->height < 1 ||
        given->height > MAX_FRAME_SIDE || (uint64_t)given->width * (uint64_t)given->height > MAX_FRAME_PIXELS)
        return FAIL(error, FAULT_USAGE, "frames: %dx%d is not a size of 1 to %d a side and at most %d pixels",
                    given->width, given->height, MAX_FRAME_SIDE, (int)MAX_FRAME_PIXELS);
    if (!(given->full_scale >= 0))
        return FAIL(error, FAULT_USAGE,
                    "frames: their full scale must be above 0, or 0 for the type's maximum");
    *format = (FrameFormat){given->width,
                            given->height,
                            (SampleType)given->type,
                            given->is_rgb ? 3 : 1,
                            given->full_scale > 0 ? (float)given->full_scale : full_scales[given->type],
                            MOSAIC_NONE};
    return true;
}

static bool take_layout(const PipelineFrames *given, Frames *frames, Error *error) {
    const size_t row_bytes = frame_row_bytes(&frames->format);
    const uint64_t frame_numbers = (uint64_t)UINT32_MAX + 1;
    frames->pixels = given->pixels;
    frames->row_pitch = given->row_pitch ? given->row_pitch : row_bytes;
    frames->frame_pitch = given->frame_pitch ? given->frame_pitch : frames->row_pitch * (size_t)given->height;
    frames->count = given->count;
    frames->first_frame = (uint32_t)given->first_frame;
    frames->on_gpu = given->on_gpu;
    if (!given->pixels && given->count > 0)
        return FAIL(error, FAULT_USAGE, "frames: the pointer to the pixels is NULL");
    if (frames->row_pitch < row_bytes)
        return FAIL(error, FAULT_USAGE, "frames: a row pitch of %zu bytes is less than a row, %zu",
                    frames->row_pitch, row_bytes);
    if (frames->row_pitch > PTRDIFF_MAX / (size_t)given->height ||
        (given->count > 0 && frames->frame_pitch > PTRDIFF_MAX / given->count))
        return FAIL(error, FAULT_USAGE, "frames: a pitch is negative or far too large");
    if (((uintptr_t)given->pixels | frames->row_pitch | frames->frame_pitch) %
        sample_bytes(frames->format.type))
        return FAIL(error, FAULT_USAGE,
                    "frames: the pointer and the pitches must be multiples of a sample's size");
    if (given->first_frame >= frame_numbers || given->count > frame_numbers - given->first_frame)
        return FAIL(error, FAULT_USAGE, "frames: their numbers must stay below 2^32");
    return true;
}

static bool crop(Region roi, Frames *frames, Error *error) {
    FrameFormat *format = &frames->format;
    if (roi.width == 0)
        return true;
    if (roi.x + roi.width > format->width || roi.y + roi.height > format->height)
        return FAIL(error, FAULT_INPUT, "--roi %d,%d,%d,%d does not lie inside the frames, which are %dx%d",
                    roi.x, roi.y, roi.width, roi.height, format->width, format->height);
    if (frames->pixels)
        frames->pixels = (const char *)frames->pixels + (size_t)roi.y * frames->row_pitch +
                         (size_t)roi.x * (size_t)format->channels * sample_bytes(format->type);
    format->width = roi.width;
    format->height = roi.height;
    return true;
}

static bool check_for_gpu(Engine *engine, Error *error) {
    engine_await_gpus(engine);
    const char *why = backend_set_why_no_gpu(engine_backends(engine));
    return !backend_works_on_host(engine_home_gpu(engine)) ||
           FAIL(error, FAULT_DEVICE, "the frames are on a GPU, but the back end is the CPU: %s",
                *why ? why : "--backend cpu");
}

static bool check_colours(const Options *options, bool is_rgb, Error *error) {
    const Selection selection = options_selection(options);
    if (selection.mosaic != MOSAIC_NONE && is_rgb)
        return FAIL(error, FAULT_INPUT,
                    "--bayer needs a raw mosaic, but the frames have three colours already");
    const bool has_colours = is_rgb || selection.mosaic != MOSAIC_NONE;
    if (selection.channel.kind == CHANNEL_INDEX && selection.channel.index > (has_colours ? 2 : 0))
        return FAIL(error, FAULT_INPUT, "the frames have %s, and --channel asks for %d",
                    has_colours ? "channels 0 to 2" : "only channel 0", selection.channel.index);
    return has_colours || (selection.channel.kind != CHANNEL_RED_GREEN && !selection.needs_colour) ||
           FAIL(error, FAULT_INPUT, "%s: the frames have no colour",
                selection.needs_colour ? "--laser" : "--channel red-green");
}

// Makes each pair one frame. The back ends number those one by one, and number_pairs mends that.
static bool join_pairs(PairOrder order, Frames *frames, Error *error) {
    if (order == PAIRS_NONE)
        return true;
    if (frames->count % 2)
        return FAIL(error, FAULT_INPUT, "--pairs needs an even number of frames, and there are %zu",
                    frames->count);
    const bool begins_unlit = order == PAIRS_OFF_ON && frames->count > 0;
    frames->to_unlit = (ptrdiff_t)frames->frame_pitch * (begins_unlit ? -1 : 1);
    if (begins_unlit)
        frames->pixels = (const char *)frames->pixels + frames->frame_pitch;
    frames->first_frame += begins_unlit;
    frames->frame_pitch *= 2;
    frames->count /= 2;
    return true;
}

// The same samples are the stack's slices once the two pitches have changed places.
static bool slice_stack(const Pipeline *pipeline, Frames *frames, Error *error) {
    if (pipeline->options.measuring.axis != AXIS_FRAMES)
        return true;
    if (!check_stack_size(frames->count, frames->format.width, error) ||
        !check_position_count(&engine_required_size(pipeline->engine)->positions, frames->count, "frames",
                              true, error)) {
        error_prefix(error, "--axis frames");
        return false;
    }
    const Frames stack = *frames;
    if (stack.frame_pitch < frame_row_bytes(&stack.format))
        return FAIL(error, FAULT_USAGE, "--axis frames: the frames overlap by more than a row");
    if ((uint64_t)stack.first_frame + (uint64_t)pipeline->options.selection.roi.y +
            (uint64_t)stack.format.height - 1 >
        UINT32_MAX)
        return FAIL(error, FAULT_USAGE, "--axis frames: the rows' numbers must stay below 2^32");
    frames->count = (size_t)stack.format.height;
    frames->format.height = (int)stack.count;
    frames->row_pitch = stack.frame_pitch;
    frames->frame_pitch = stack.row_pitch;
    frames->first_frame += (uint32_t)pipeline->options.selection.roi.y;
    return true;
}

static void number_pairs(Record *records, size_t count) {
    for (size_t i = 1; i < count; i++)
        records[i].frame += records[i].frame - records[0].frame;
}

// Checks the caller's frames against the options, and cuts out the region.
static bool take_frames(const Pipeline *pipeline, const PipelineFrames *callers, PushOrder *order,
                        Error *error) {
    const Selection *selection = &pipeline->options.selection;
    PipelineFrames given;
    Frames *frames = &order->frames;
    *order = (PushOrder){0};
    if (!api_take_structure(callers, "PipelineFrames", FIRST_FRAMES_SIZE, &given, sizeof given, error) ||
        !take_format(&given, &frames->format, error) || !take_layout(&given, frames, error))
        return false;
    order->after_stream = given.on_gpu;
    order->stream = given.stream;
    if (!check_colours(&pipeline->options, given.is_rgb, error))
        return false;
    if (given.on_gpu && as_read_option(selection, &frames->format))
        return FAIL(error, FAULT_USAGE, "%s is for files and frames in host memory, not for frames on a GPU",
                    as_read_option(selection, &frames->format));
    if (given.on_gpu && !check_for_gpu(pipeline->engine, error))
        return false;
    const RequiredSize required = api_required_size(pipeline);
    return check_required_size(&required, given.width, given.height, error) &&
           crop(selection->roi, frames, error);
}

static bool take_buffer(Pipeline *pipeline, size_t bytes, PooledBuffer **pooled, Error *error) {
    if (!buffer_pool_take(&pipeline->pool, engine_backend(pipeline->engine), bytes, pooled, error))
        return false;
    (*pooled)->owner = pipeline;
    (*pooled)->next = (*pooled)->copy = NULL;
    return true;
}

// Gives the order's frames a place for their copy. `*copy` stays NULL unless they need one.
static bool plan_copy(Pipeline *pipeline, PushOrder *order, PooledBuffer **copy, Error *error) {
    const Selection *selection = &pipeline->options.selection;
    const Frames *frames = &order->frames;
    if (frames->count == 0 || !as_read_option(selection, &frames->format))
        return true;
    const FrameFormat format = as_read_format(selection, &frames->format);
    if (frames->count > SIZE_MAX / frame_bytes(&format))
        return FAIL_NO_MEMORY(error);
    if (!take_buffer(pipeline, frames->count * frame_bytes(&format), copy, error))
        return false;
    order->original = *frames;
    order->copy = (*copy)->memory;
    order->frames = as_read_frames(selection, &order->original, order->copy);
    return true;
}

// They lie behind the rows.
static FitExtras *extras_of(const Pipeline *pipeline, const PooledBuffer *pooled) {
    const PipelineResults *results = &pooled->view.results;
    return engine_needs_extras(pipeline->engine)
               ? (void *)((char *)pooled->memory + results->count * results->record_size)
               : NULL;
}

static bool submit(Pipeline *pipeline, PushOrder *order, Error *error) {
    const Frames frames = order->frames;
    const size_t each = engine_records_per_frame(pipeline->engine, &frames.format);
    const size_t row_bytes = pipeline->rows.layout.row_bytes;
    const size_t bytes = row_bytes + (engine_needs_extras(pipeline->engine) ? sizeof(FitExtras) : 0);
    PooledBuffer *pooled = NULL;
    if (frames.count > SIZE_MAX / bytes / each)
        return FAIL_NO_MEMORY(error);
    if (!take_buffer(pipeline, frames.count * each * bytes, &pooled, error))
        return false;
    pooled->view.results = (PipelineResults){pooled->memory, row_bytes, frames.count * each, frames.count};
    order->records = pooled->memory;
    order->extras = extras_of(pipeline, pooled);
    if (!pushes_add(pipeline->pushes, order, error)) {
        api_give_back(pooled);
        return false;
    }
    *(pipeline->oldest_push ? &pipeline->newest_push->next : &pipeline->oldest_push) = pooled;
    pipeline->newest_push = pooled;
    return true;
}

// `frames` become what the engine gets. After a success, the caller must keep `*copy` until they are
// measured.
static bool push(Pipeline *pipeline, const PipelineFrames *given, Frames *frames, PooledBuffer **copy,
                 Error *error) {
    PushOrder order;
    const bool ok = take_frames(pipeline, given, &order, error) && plan_copy(pipeline, &order, copy, error) &&
                    join_pairs(pipeline->options.selection.pairs, &order.frames, error) &&
                    slice_stack(pipeline, &order.frames, error) && submit(pipeline, &order, error);
    *frames = order.frames;
    if (!ok)
        api_give_back(*copy);
    return ok;
}

bool pipeline_push(Pipeline *pipeline, const PipelineFrames *frames, PipelineError *error) {
    Error why;
    Frames taken;
    PooledBuffer *copy = NULL;
    const bool ok = check_options(pipeline, &why) && push(pipeline, frames, &taken, &copy, &why);
    if (ok)
        pipeline->newest_push->copy = copy;
    return api_finish(ok, &why, error);
}

// The back end has left bare records at the start of the memory. They spread out from the last frame on.
static void derive_rows(const RowPlan *plan, const FitExtras *extras, const PooledBuffer *pooled) {
    const PipelineResults *results = &pooled->view.results;
    for (size_t frame = results->frames; frame-- > 0;) {
        const size_t each = results->count / results->frames;
        const Record *records = (const Record *)pooled->memory + frame * each;
        derive_frame_rows(plan, records, extras ? extras + frame * each : NULL, each, records->frame,
                          (char *)pooled->memory + frame * each * results->record_size);
    }
}

static bool receive(Pipeline *pipeline, PipelineResults **results, Error *error) {
    PooledBuffer *pooled = pipeline->oldest_push;
    if (!pooled)
        return FAIL(error, FAULT_USAGE, "there is nothing to receive: push frames first");
    pipeline->oldest_push = pooled->next;
    const bool is_done = pushes_receive(pipeline->pushes, error);
    api_give_back(pooled->copy);
    if (!is_done) {
        api_give_back(pooled);
        return false;
    }
    if (pipeline->options.selection.pairs != PAIRS_NONE)
        number_pairs(pooled->memory, pooled->view.results.count);
    if (pipeline->rows.layout.optional)
        derive_rows(&pipeline->rows, extras_of(pipeline, pooled), pooled);
    *results = &pooled->view.results;
    return true;
}

bool pipeline_receive(Pipeline *pipeline, PipelineResults **results, PipelineError *error) {
    Error why;
    *results = NULL;
    return api_finish(receive(pipeline, results, &why), &why, error);
}

void pipeline_results_release(PipelineResults *results) {
    api_give_back((PooledBuffer *)results);
}

static bool measure(Pipeline *pipeline, const PipelineFrames *given, const PipelineListener *callers,
                    PipelineResults **results, Error *error) {
    PipelineListener listener;
    Frames frames;
    PooledBuffer *copy = NULL;
    if (pipeline->oldest_push)
        return FAIL(error, FAULT_USAGE, "receive the results of all pushed frames before measuring others");
    if (!api_take_listener(callers, &listener, error) || !check_options_with_pictures(pipeline, error) ||
        !push(pipeline, given, &frames, &copy, error))
        return false;
    const bool ok =
        receive(pipeline, results, error) && review_frames(pipeline, &frames, *results, &listener, error);
    api_give_back(copy);
    if (!ok) {
        pipeline_results_release(*results);
        *results = NULL;
    }
    return ok;
}

bool pipeline_measure_frames(Pipeline *pipeline, const PipelineFrames *frames,
                             const PipelineListener *listener, PipelineResults **results,
                             PipelineError *error) {
    Error why;
    *results = NULL;
    return api_finish(measure(pipeline, frames, listener, results, &why), &why, error);
}

static bool denoise(Pipeline *pipeline, const PipelineFrames *given, float *denoised, size_t count,
                    Error *error) {
    PushOrder order;
    const Frames *frames = &order.frames;
    if (!check_options(pipeline, error) || !options_check_for_denoising(&pipeline->options, error) ||
        !take_frames(pipeline, given, &order, error))
        return false;
    if (pipeline->options.selection.pairs != PAIRS_NONE)
        return FAIL(error, FAULT_USAGE, "--pairs is for measuring, not for denoising");
    if (pipeline->oldest_push)
        return FAIL(error, FAULT_USAGE, "receive the results of all pushed frames before denoising");
    if (count != (uint64_t)frames->count * frame_pixels(&frames->format) || (count > 0 && !denoised))
        return FAIL(error, FAULT_USAGE, "denoised: it must take %zu frames of %dx%d floats", frames->count,
                    frames->format.width, frames->format.height);
    PooledBuffer *copy = NULL;
    order.denoised = denoised;
    const bool ok = plan_copy(pipeline, &order, &copy, error) &&
                    pushes_add(pipeline->pushes, &order, error) && pushes_receive(pipeline->pushes, error);
    api_give_back(copy);
    return ok;
}

bool pipeline_denoise(Pipeline *pipeline, const PipelineFrames *frames, float *denoised, size_t count,
                      PipelineError *error) {
    Error why;
    return api_finish(denoise(pipeline, frames, denoised, count, &why), &why, error);
}

bool pipeline_buffer_acquire(Pipeline *pipeline, size_t bytes, PipelineBuffer **buffer,
                             PipelineError *error) {
    Error why;
    PooledBuffer *pooled = NULL;
    *buffer = NULL;
    engine_await_gpus(pipeline->engine);
    if (!take_buffer(pipeline, bytes, &pooled, &why))
        return api_finish(false, &why, error);
    pooled->view.buffer = (PipelineBuffer){pooled->memory, bytes};
    *buffer = &pooled->view.buffer;
    return true;
}

void pipeline_buffer_release(PipelineBuffer *buffer) {
    api_give_back((PooledBuffer *)buffer);
}
