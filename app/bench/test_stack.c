#include "app/bench/test_stack.h"

#include "app/bench/synthetic_scene.h"
#include "io/write/tiff_writer.h"
#include "platform/clock.h"
#include "platform/file.h"
#include "platform/machine.h"
#include "platform/memory.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

// More than any cache holds. The GPU gets DEVICE_FACTOR times as much.
enum { HOST_BYTES = 256 << 20, LEAST_FRAMES = 2, MOST_FRAMES = 2048, DEVICE_FACTOR = 4 };

// Noise is slow to make, so the frames are windows into one taller picture, each a row below the last.
typedef struct {
    char *pixels;
    size_t windows;
} Picture;

static void store_sample(void *pixels, size_t index, SampleType type, uint16_t value) {
    if (type == SAMPLE_U8)
        ((uint8_t *)pixels)[index] = (uint8_t)(value > 4095 ? 255 : value / 16);
    else if (type == SAMPLE_U16)
        ((uint16_t *)pixels)[index] = value;
    else
        ((float *)pixels)[index] = value;
}

static bool render_picture(const FrameFormat *format, Axis axis, Picture *picture, Error *error) {
    picture->windows = 1 + (size_t)format->height / 16;
    const size_t width = (size_t)format->width, height = (size_t)format->height + picture->windows - 1;
    const SyntheticScene scene =
        axis == AXIS_ROWS ? scene_default((int)width, (int)height) : scene_default((int)height, (int)width);
    uint16_t *rendered = memory_allocate(width * height * sizeof *rendered);
    picture->pixels = memory_allocate(height * frame_row_bytes(format));
    const bool ok =
        rendered && picture->pixels ? scene_render(&scene, 0, 1, rendered, error) : FAIL_NO_MEMORY(error);
    for (size_t y = 0; ok && y < height; y++)
        for (size_t x = 0; x < width; x++)
            store_sample(picture->pixels, y * width + x, format->type,
                         rendered[axis == AXIS_ROWS ? y * width + x : x * height + y]);
    memory_release(rendered);
    return ok;
}

static const char *window(const TestStack *stack, const Picture *picture, size_t frame) {
    return picture->pixels + frame % picture->windows * frame_row_bytes(&stack->format);
}

static bool fill_host(TestStack *stack, const Picture *picture, Error *error) {
    const size_t bytes = frame_bytes(&stack->format);
    if (!backend_allocate(engine_backend(stack->engine), stack->count * bytes, &stack->host, error))
        return false;
    for (size_t i = 0; i < stack->count; i++)
        memcpy((char *)stack->host + i * bytes, window(stack, picture, i), bytes);
    return true;
}

// The picture goes up once, and is cut into frames there.
static bool cut_on_device(TestStack *stack, const Picture *picture, CuPointer staging, size_t staging_bytes,
                          Error *error) {
    const size_t bytes = frame_bytes(&stack->format);
    CuStream stream = NULL;
    if (!CUDA_CALL(error, cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING))
        return false;
    bool ok = CUDA_CALL(error, cuMemcpyHtoDAsync, staging, picture->pixels, staging_bytes, stream);
    for (size_t i = 0; ok && i < stack->device_count; i++)
        ok = CUDA_CALL(error, cuMemcpyDtoDAsync, stack->device + i * bytes,
                       staging + (size_t)(window(stack, picture, i) - picture->pixels), bytes, stream);
    ok = ok && CUDA_CALL(error, cuStreamSynchronize, stream);
    cuda.cuStreamDestroy(stream);
    return ok;
}

static bool fill_device(TestStack *stack, const Picture *picture, Error *error) {
    const size_t bytes = frame_bytes(&stack->format);
    const size_t staging_bytes = bytes + (picture->windows - 1) * frame_row_bytes(&stack->format);
    size_t available = 0, total = 0;
    if (!CUDA_CALL(error, cuMemGetInfo, &available, &total))
        return false;
    const size_t affordable = available / 3 / bytes;
    stack->device_count =
        (size_t)fmax(LEAST_FRAMES, fmin(DEVICE_FACTOR * (double)stack->count, (double)affordable));
    CuPointer staging = 0;
    if (!CUDA_CALL(error, cuMemAlloc, &stack->device, stack->device_count * bytes) ||
        !CUDA_CALL(error, cuMemAlloc, &staging, staging_bytes))
        return false;
    const bool ok = cut_on_device(stack, picture, staging, staging_bytes, error);
    cuda.cuMemFree(staging);
    return ok;
}

// Others can write to the temporary folder, so the name is taken before it is used.
static bool reserve_path(TestStack *stack, Error *error) {
    char path[sizeof stack->path];
    snprintf(path, sizeof path, "%s/pipeline-bench-%d-%.0f.tif", path_temporary_folder(),
             machine_process_id(), 1e9 * fmod(clock_now(), 1));
    File *file = NULL;
    if (!file_create(path, true, &file, error))
        return false;
    memcpy(stack->path, path, sizeof path);
    return file_close(file, error);
}

static bool write_file(TestStack *stack, Error *error) {
    const FrameFormat *format = &stack->format;
    const TiffWriterOptions options = {.bits = 8 * (int)sample_bytes(format->type),
                                       .is_float = format->type == SAMPLE_F32};
    TiffWriter *writer = NULL;
    if (!reserve_path(stack, error) || !tiff_writer_open(stack->path, &options, &writer, error))
        return false;
    for (size_t i = 0; i < stack->count; i++) {
        if (!tiff_writer_add(writer, test_stack_frames(stack, false, i, 1).pixels, format->width,
                             format->height, error)) {
            tiff_writer_discard(writer);
            return false;
        }
    }
    return tiff_writer_commit(writer, error);
}

bool test_stack_create(Engine *engine, const int size[2], SampleType type, bool with_file, TestStack *stack,
                       Error *error) {
    const float full_scales[] = {[SAMPLE_U8] = UINT8_MAX, [SAMPLE_U16] = UINT16_MAX, [SAMPLE_F32] = INFINITY};
    *stack =
        (TestStack){.engine = engine, .format = {size[0], size[1], type, 1, full_scales[type], MOSAIC_NONE}};
    if (frame_pixels(&stack->format) > MAX_FRAME_PIXELS / 2)
        return FAIL(error, FAULT_USAGE, "--size: %dx%d is too large for a benchmark", size[0], size[1]);
    stack->count =
        (size_t)fmax(LEAST_FRAMES, fmin(MOST_FRAMES, HOST_BYTES / (double)frame_bytes(&stack->format)));

    Picture picture = {0};
    Gpu *gpu = engine_gpu(engine);
    bool ok = render_picture(&stack->format, engine_options(engine)->measuring.axis, &picture, error) &&
              fill_host(stack, &picture, error) && (!gpu || gpu_enter(gpu, error));
    if (ok && gpu) {
        ok = fill_device(stack, &picture, error);
        gpu_leave(gpu);
    }
    memory_release(picture.pixels);
    return ok && (!with_file || write_file(stack, error));
}

void test_stack_destroy(TestStack *stack) {
    if (stack->path[0])
        path_remove(stack->path);
    if (stack->host)
        backend_release(engine_backend(stack->engine), stack->host);
    Error ignored;
    if (stack->device && gpu_enter(engine_gpu(stack->engine), &ignored)) {
        cuda.cuMemFree(stack->device);
        gpu_leave(engine_gpu(stack->engine));
    }
}

Frames test_stack_frames(const TestStack *stack, bool on_gpu, size_t first, size_t count) {
    const size_t bytes = frame_bytes(&stack->format), held = on_gpu ? stack->device_count : stack->count;
    const char *pixels =
        on_gpu ? (const char *)(uintptr_t)stack->device : stack->host; // NOLINT(performance-*)
    first %= held;
    return (Frames){.format = stack->format,
                    .pixels = pixels + first * bytes,
                    .row_pitch = frame_row_bytes(&stack->format),
                    .frame_pitch = bytes,
                    .count = count < held - first ? count : held - first,
                    .first_frame = (uint32_t)first,
                    .on_gpu = on_gpu};
}
