#include "pipeline/backend/cuda/steps.h"

extern const GpuImage gpu_image_image_stages, gpu_image_find, gpu_image_frame_noise, gpu_image_refine,
    gpu_image_refine_plain;

// The scratch memory of the fits takes at most this share of the GPU's memory for each stream.
enum { SCRATCH_DIVISOR = 128 };

// Every GPU gives a block this much dynamic shared memory beside the kernel's own.
enum { MOST_FIND_SHARED_BYTES = 46 << 10 };
enum { FIND_SAMPLES_PER_WARP = 768, FIND_THREADS_AT_ONCE = 2048 };

Image pass_float_image(CudaPass *pass) {
    const FitSettings *fit = &pass->batch->plan.fit;
    const size_t row = (size_t)fit->length * sizeof(float);
    const void *data = scratch_take(&pass->layout, batch_pixels(pass->batch) * sizeof(float));
    return (Image){data, row, row * (size_t)fit->lines, fit->length, fit->lines, SAMPLE_F32, 1};
}

void pass_launch_on_lines(CudaPass *pass, const char *kernel, const void *arguments) {
    const size_t blocks = divide_up(batch_lines(pass->batch), PIXEL_THREADS / 32);
    pass_launch(pass, &gpu_image_image_stages, kernel, blocks, PIXEL_THREADS, arguments);
}

StoredFrames pass_stored_pairs(CudaPass *pass) {
    const Batch *batch = pass->batch, unlit = batch_of_unlit(batch);
    StoredFrames stored = {.lit = pass_stored_frames(pass)};
    if (batch->frames.to_unlit) {
        pass->batch = &unlit;
        stored.unlit = pass_stored_frames(pass);
        pass->batch = batch;
    }
    return stored;
}

Image pass_raw_to_gray(CudaPass *pass, const StoredFrames *stored, const GraySettings *settings,
                       int32_t *frame_tops) {
    const Image gray = pass_float_image(pass);
    RawToGrayArguments arguments = {
        stored->lit, stored->unlit, *settings, (int)batch_lines(pass->batch), (float *)gray.data, NULL};
    arguments.settings.dark = pass->backend->gray.dark;
    arguments.settings.gain = pass->backend->gray.gain;
    arguments.frame_tops = frame_tops;
    pass_stage(pass, STAGE_RAW_TO_GRAY);
    pass_launch_on_lines(pass, "rawToGray", &arguments);
    return gray;
}

BlurSource pass_blur_source(const CudaPass *pass, const Image *gray) {
    const bool is_aligned =
        ((uintptr_t)gray->data | gray->row_pitch | gray->frame_pitch) % (QUAD * sample_bytes(gray->type)) ==
        0;
    return (BlurSource){*gray, pass->backend->along, pass->backend->across, is_aligned,
                        pass->batch->plan.fit.search.may_have_gaps};
}

Candidate *pass_candidates(CudaPass *pass) {
    const size_t count = batch_lines(pass->batch) * (size_t)pass->batch->plan.fit.search.candidates;
    return scratch_take(&pass->layout, count * sizeof(Candidate));
}

static size_t lesser_size(size_t a, size_t b) {
    return a < b ? a : b;
}

void pass_find(CudaPass *pass, FindArguments arguments) {
    const FitSettings *fit = &pass->batch->plan.fit;
    const GpuFacts *facts = gpu_facts(pass->backend->gpu);
    const size_t blurred = blurred_floats(arguments.source.across, fit->length),
                 searched = search_floats(&fit->search, fit->length);
    arguments.settings = fit->search;
    arguments.lines = (int)batch_lines(pass->batch);
    arguments.scratch_floats = (size_t)whole_quads(fit->length) + (blurred > searched ? blurred : searched);
    const size_t bytes = arguments.scratch_floats * sizeof(float);
    const size_t threads =
        lesser_size(32 * divide_up((size_t)fit->length, FIND_SAMPLES_PER_WARP), MOST_FIND_THREADS);
    const bool is_long = bytes > MOST_FIND_SHARED_BYTES;
    size_t blocks = lesser_size(batch_lines(pass->batch),
                                (size_t)facts->multiprocessors * (FIND_THREADS_AT_ONCE / threads));
    if (is_long) {
        blocks = lesser_size(blocks, 1 + facts->memory_bytes / SCRATCH_DIVISOR / bytes);
        arguments.scratch = scratch_take(&pass->layout, blocks * bytes);
    }
    const LaunchShape shape = {
        {(unsigned)blocks, 1, 1}, {(unsigned)threads, 1, 1}, is_long ? 0 : (unsigned)bytes};
    pass_launch_shaped(pass, &gpu_image_find, is_long ? "find_in_long_rows" : "find", shape, &arguments);
}

const PathLinks *pass_follow(CudaPass *pass, const Candidate *candidates) {
    const Batch *batch = pass->batch;
    const FollowArguments arguments = {candidates,
                                       scratch_take(&pass->layout, batch_lines(batch) * sizeof(PathLinks)),
                                       batch->plan.fit.lines, batch->plan.fit.least_gain};
    if (batch->plan.fit.follows) {
        pass_stage(pass, STAGE_FOLLOW);
        pass_launch(pass, &gpu_image_find, "follow", batch->frames.count, LONG_ROW_THREADS, &arguments);
    }
    return arguments.links;
}

FitCommon pass_fit_common(CudaPass *pass, const Image *stored, const Image *gray, const int32_t *frame_tops,
                          size_t scratch_floats, size_t *blocks) {
    const Batch *batch = pass->batch;
    const GpuFacts *facts = gpu_facts(pass->backend->gpu);
    const size_t group_bytes = scratch_floats * sizeof(float);
    const size_t most_blocks = (size_t)facts->multiprocessors * LONG_FIT_BLOCKS;
    const size_t affordable = 1 + facts->memory_bytes / SCRATCH_DIVISOR / group_bytes;
    const size_t groups = lesser_size(lesser_size(batch_lines(batch), affordable),
                                      most_blocks * (FIT_THREADS / LONG_ROW_THREADS));
    *blocks = divide_up(groups, FIT_THREADS / LONG_ROW_THREADS);
    FitCommon common = {.settings = batch->plan.fit,
                        .stored = *stored,
                        .gray = *gray,
                        .frame_tops = frame_tops,
                        .lines = (int)batch_lines(batch),
                        .first_frame = batch->frames.first_frame,
                        .groups = (int)groups,
                        .scratch_floats = scratch_floats};
    common.settings.gray_type = gray->type;
    common.records = scratch_take(&pass->layout, batch_record_bytes(batch));
    if (refines(&common.settings)) {
        pass->extras = scratch_take(&pass->layout, batch_records(batch) * sizeof(FitExtras));
        if (common.settings.capacity > 1)
            common.known = scratch_take(&pass->layout, batch_lines(batch) * (size_t)common.settings.capacity *
                                                           sizeof(KnownPeak));
    }
    common.scratch = scratch_take(&pass->layout, groups * group_bytes);
    return common;
}

static void pass_refine(CudaPass *pass, size_t blocks, RefineArguments arguments) {
    const size_t lines = batch_lines(pass->batch);
    if (arguments.common.settings.capacity == 1 && arguments.fitted.along.taps) {
        arguments.left.count = pass_counters(pass, 1);
        arguments.left.lines = scratch_take(&pass->layout, lines * sizeof(int32_t));
        pass_launch(pass, &gpu_image_refine_plain, "refine_plain", divide_up(lines, SHORT_FIT_ROWS),
                    FIT_THREADS, &arguments);
    }
    pass_launch(pass, &gpu_image_refine, "refine", blocks, FIT_THREADS, &arguments);
}

void pass_settle(CudaPass *pass, const FitCommon *common, size_t blocks, const Image *fitted, Blur along) {
    const Batch *batch = pass->batch;
    const size_t frames = batch->frames.count;
    SettleArguments settle = {.common = *common,
                              .settled = pass->mapped_records ? pass->mapped_records : common->records};
    settle.samples = scratch_take(&pass->layout, frames * sizeof(NoiseSamples));
    settle.laws = scratch_take(&pass->layout, frames * sizeof(FrameNoise));
    settle.parts = (int)divide_up((size_t)batch->plan.compared.count * LONG_ROW_THREADS, SETTLE_THREADS);
    pass_launch(pass, &gpu_image_frame_noise, "sample_noise", frames * (size_t)settle.parts, SETTLE_THREADS,
                &settle);
    // Each part repeats the law, so frames are parted only while multiprocessors are free.
    const size_t multiprocessors = (size_t)gpu_facts(pass->backend->gpu)->multiprocessors;
    settle.parts = (int)lesser_size(divide_up(batch_records(batch) / frames, SETTLE_THREADS),
                                    divide_up(multiprocessors, frames));
    pass_launch(pass, &gpu_image_frame_noise, "settle_errors", frames * (size_t)settle.parts, SETTLE_THREADS,
                &settle);
    if (!refines(&common->settings))
        return;
    BlurSource source = pass_blur_source(pass, fitted);
    source.along = along;
    source.across = (Blur){0};
    pass_refine(
        pass, blocks,
        (RefineArguments){.common = *common, .fitted = source, .laws = settle.laws, .extras = pass->extras});
}
