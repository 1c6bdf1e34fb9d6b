// CUDA's staged path: each stage is a kernel of its own and leaves its image in GPU memory.
#include "pipeline/cuda_backend.h"

extern const GpuImage gpu_image_gs_fit;

static ImageArguments step_from(const CudaPass *pass, const Image *from) {
    return (ImageArguments){.from = from->data,
                            .length = from->width,
                            .frame_lines = from->height,
                            .lines = (int)batch_lines(pass->batch)};
}

static Image make_image(CudaPass *pass, const char *kernel, ImageArguments arguments) {
    const Image image = pass_float_image(pass);
    arguments.to = (float *)image.data;
    pass_launch_on_lines(pass, kernel, &arguments);
    return image;
}

static Image blur(CudaPass *pass, const char *kernel, const Image *from, Blur taps) {
    ImageArguments arguments = step_from(pass, from);
    arguments.blur = taps;
    return make_image(pass, kernel, arguments);
}

// The way round that the input is.
static void download_image(CudaPass *pass, const Image *image, float *to) {
    if (!to)
        return;
    const void *from = pass->batch->plan.transposes ? pass_transpose(pass, image).data : image->data;
    PASS_CALL(pass, cuMemcpyDtoHAsync, to, gpu_address(from), batch_pixels(pass->batch) * sizeof(float),
              pass->stream);
}

void cuda_queue_staged(CudaPass *pass) {
    const Batch *batch = pass->batch;
    const FitSettings *settings = &batch->plan.fit;
    int32_t *frame_tops = pass_counters(pass, batch->frames.count);
    const Image stored = pass_stored_frames(pass);
    const Image gray = pass_raw_to_gray(pass, &stored, frame_tops);

    pass_stage(pass, STAGE_GS_DENOISE);
    const Image sharp = blur(pass, "GsDenoiseAlong", &gray, pass->backend->along);
    const Image denoised = blur(pass, "GsDenoiseAcross", &sharp, pass->backend->across);

    ImageArguments rows = step_from(pass, &denoised);
    rows.extremes = carve(&pass->carver, batch_lines(batch) * sizeof(Extremes));
    pass_stage(pass, STAGE_FIND_MIN_MAX_ROW);
    pass_launch_on_lines(pass, "findMinMaxRow", &rows);
    pass_stage(pass, STAGE_NORMALIZATION);
    const Image normalized = make_image(pass, "normalization", rows);

    size_t blocks;
    StagedFitArguments fit = {
        pass_fit_common(pass, &stored, &gray, frame_tops, whole_line_work(settings), &blocks),
        normalized.data, sharp.data, rows.extremes, NULL};
    fit.peaks = carve(&pass->carver, batch_lines(batch) * (size_t)settings->capacity * sizeof(Peak));
    pass_stage(pass, STAGE_GS_FIT);
    pass_launch(pass, &gpu_image_gs_fit, "GsFit", blocks, FIT_THREADS, &fit);
    pass_stage(pass, STAGE_EVALUATE_ERROR);
    pass_launch(pass, &gpu_image_gs_fit, "EvaluateError", blocks, FIT_THREADS, &fit);

    pass_download_records(pass, fit.common.records);
    download_image(pass, &gray, batch->images[IMAGE_GRAY]);
    download_image(pass, &denoised, batch->images[IMAGE_DENOISED]);
    download_image(pass, &normalized, batch->images[IMAGE_NORMALIZED]);
}
