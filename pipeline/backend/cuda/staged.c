#include "pipeline/backend/cuda/staged.h"

#include "pipeline/backend/cuda/filters.h"
#include "pipeline/backend/cuda/steps.h"

extern const GpuImage gpu_image_gs_fit;

static ImageArguments step_from(const CudaPass *pass, const Image *from) {
    return (ImageArguments){.from = from->data,
                            .length = from->width,
                            .frame_lines = from->height,
                            .lines = (int)batch_lines(pass->batch)};
}

static void blur(CudaPass *pass, const char *kernel, const Image *from, Blur taps, const Image *to) {
    ImageArguments arguments = step_from(pass, from);
    arguments.blur = taps;
    arguments.to = (float *)to->data;
    pass_launch_on_lines(pass, kernel, &arguments);
}

// The image is handed out the way round that the input is.
static void download_image(CudaPass *pass, const Image *image, float *to) {
    if (!to)
        return;
    const void *from = pass->batch->plan.transposes ? pass_transpose(pass, image, 1).data : image->data;
    const size_t bytes = batch_pixels(pass->batch) * sizeof(float);
    if (pass->batch->images_on_gpu)
        PASS_CALL(pass, cuMemcpyDtoDAsync, gpu_address(to), gpu_address(from), bytes, pass->stream);
    else
        PASS_CALL(pass, cuMemcpyDtoHAsync, to, gpu_address(from), bytes, pass->stream);
}

typedef struct {
    StoredFrames stored;
    Image gray;
    int32_t *tops;
} GrayFrames;

// The stages before the filter take in the neighbours too. What this returns begins at the batch's own
// frames.
static GrayFrames make_gray(CudaPass *pass) {
    const Batch *batch = pass->batch, wide = batch_with_neighbours(batch);
    pass->batch = &wide;
    int32_t *tops = pass_counters(pass, wide.frames.count);
    const StoredFrames stored = pass_stored_pairs(pass);
    const Image gray = pass_raw_to_gray(pass, &stored, &batch->plan.gray, tops);
    GrayFrames own = {stored, gray, tops};
    if (pass_is_live(pass)) {
        const size_t before = (size_t)batch->frames.neighbours.before;
        own.stored.lit.data = image_row(&stored.lit, before, 0);
        own.gray.data = image_row(&gray, before, 0);
        own.tops += before;
    }
    pass->batch = batch;
    if (batch->images[IMAGE_GRAY])
        pass_stage(pass, STAGE_DOWNLOAD);
    download_image(pass, &own.gray, batch->images[IMAGE_GRAY]);
    pass->batch = &wide;
    if (batch->plan.measuring->background > 0)
        pass_subtract_background(pass, (float *)gray.data);
    pass->batch = batch;
    return own;
}

static void filter(CudaPass *pass, const Image *gray, const Image *blurred_along, const Image *denoised) {
    const FilterImages images = {gray->data, (float *)blurred_along->data, (float *)denoised->data, NULL};
    const Filter kind = pass->batch->plan.measuring->filter;
    if (kind == FILTER_NLM) {
        pass_filter_nlm(pass, images);
    } else if (kind == FILTER_FFT) {
        pass_filter_fft(pass, images);
    } else {
        pass_stage(pass, STAGE_GS_DENOISE);
        blur(pass, "GsDenoiseAlong", gray, pass->backend->along, blurred_along);
        blur(pass, "GsDenoiseAcross", blurred_along, pass->backend->across, denoised);
    }
}

static void find(CudaPass *pass, const Image *denoised, Candidate *candidates) {
    pass_stage(pass, STAGE_FIND);
    pass_find(pass, (FindArguments){
                        .source.gray = *denoised, .denoised = denoised->data, .candidates = candidates});
}

typedef struct {
    Image gray, blurred_along, denoised;
} ColourImages;

static ColourImages find_by_colour(CudaPass *pass, const GrayFrames *frames, Candidate *candidates) {
    const Plan *plan = &pass->batch->plan;
    ColourImages images = {.gray = pass_raw_to_gray(pass, &frames->stored, &plan->search_gray, frames->tops)};
    images.blurred_along = pass_float_image(pass);
    images.denoised = pass_float_image(pass);
    if (plan->measuring->background > 0)
        pass_subtract_background(pass, (float *)images.gray.data);
    filter(pass, &images.gray, &images.blurred_along, &images.denoised);
    find(pass, &images.denoised, candidates);
    return images;
}

static void fit_and_evaluate(CudaPass *pass, size_t blocks, const StagedFitArguments *fit) {
    pass_stage(pass, STAGE_GS_FIT);
    pass_launch(pass, &gpu_image_gs_fit, "GsFit", blocks, FIT_THREADS, fit);
    pass_stage(pass, STAGE_EVALUATE_ERROR);
    pass_launch(pass, &gpu_image_gs_fit, "EvaluateError", blocks, FIT_THREADS, fit);
    Image fitted = fit->common.gray;
    fitted.data = pass->batch->plan.measuring->filter == FILTER_NLM ? fit->denoised : fit->blurred_along;
    pass_settle(pass, &fit->common, blocks, &fitted, (Blur){0});
}

void cuda_queue_staged(CudaPass *pass) {
    const Batch *batch = pass->batch;
    const FitSettings *settings = &batch->plan.fit;
    const GrayFrames frames = make_gray(pass);
    const Image blurred_along = pass_float_image(pass), denoised = pass_float_image(pass);
    Candidate *candidates = batch->only_images ? NULL : pass_candidates(pass);
    const ColourImages colour = settings->finds_by_colour && !batch->only_images
                                    ? find_by_colour(pass, &frames, candidates)
                                    : (ColourImages){0};
    filter(pass, &frames.gray, &blurred_along, &denoised);
    if (batch->only_images) {
        pass_stage(pass, STAGE_DOWNLOAD);
        download_image(pass, &denoised, batch->images[IMAGE_DENOISED]);
        return;
    }

    ImageArguments rows = step_from(pass, &denoised);
    rows.extremes = scratch_take(&pass->layout, batch_lines(batch) * sizeof(Extremes));
    pass_stage(pass, STAGE_FIND_MIN_MAX_ROW);
    pass_launch_on_lines(pass, "findMinMaxRow", &rows);
    pass_stage(pass, STAGE_NORMALIZATION);
    const Image normalized = pass_float_image(pass);
    rows.to = (float *)normalized.data;
    pass_launch_on_lines(pass, "normalization", &rows);

    if (!settings->finds_by_colour)
        find(pass, &denoised, candidates);

    size_t blocks;
    StagedFitArguments fit = {.common =
                                  pass_fit_common(pass, &frames.stored.lit, &frames.gray, frames.tops,
                                                  2 * (size_t)(settings->length + WORK_MARGIN), &blocks),
                              .normalized = normalized.data,
                              .denoised = denoised.data,
                              .blurred_along = blurred_along.data,
                              .extremes = rows.extremes,
                              .candidates = candidates};
    fit.links = pass_follow(pass, candidates);
    fit.peaks = scratch_take(&pass->layout, batch_lines(batch) * (size_t)settings->capacity * sizeof(Peak));
    fit.focus = scratch_take(&pass->layout, batch_lines(batch) * sizeof(Range));
    fit_and_evaluate(pass, blocks, &fit);
    if (fits_twice(settings)) {
        fit.common.settings.is_second_fit = true;
        fit.common.gray = colour.gray;
        fit.blurred_along = colour.blurred_along.data;
        fit.denoised = colour.denoised.data;
        fit_and_evaluate(pass, blocks, &fit);
    }

    pass_download_records(pass, fit.common.records);
    if (batch->candidates)
        PASS_CALL(pass, cuMemcpyDtoHAsync, batch->candidates, gpu_address(candidates),
                  (size_t)settings->lines * (size_t)settings->search.candidates * sizeof(Candidate),
                  pass->stream);
    download_image(pass, &denoised, batch->images[IMAGE_DENOISED]);
    download_image(pass, &normalized, batch->images[IMAGE_NORMALIZED]);
    download_image(pass, &colour.denoised, batch->images[IMAGE_COLOUR]);
}
