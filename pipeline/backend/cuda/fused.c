#include "pipeline/backend/cuda/fused.h"

#include "pipeline/backend/cuda/steps.h"

extern const GpuImage gpu_image_scan, gpu_image_fit, gpu_image_fit_chosen;

// Longer bands repeat fewer rows; shorter ones fill the GPU when there are few frames.
enum { LONGEST_BAND = 72, SHORTEST_BAND = 9, WARPS_PER_MULTIPROCESSOR = 16 };

static int scan_radius(const Plan *plan) {
    return greater_int(plan->along.radius, plan->across.radius) <= SMALL_SCAN_RADIUS ? SMALL_SCAN_RADIUS
                                                                                     : LARGE_SCAN_RADIUS;
}

bool cuda_can_fuse(const Batch *batch) {
    const Plan *plan = &batch->plan;
    // The scan mirrors a row only once, and takes the pitch as 32 bits.
    return !plan->fit.tries_maximum ||
           (plan->fit.lines >= scan_radius(plan) + SCAN_AHEAD && batch->frames.row_pitch <= INT32_MAX &&
            plan->along.radius <= LARGE_SCAN_RADIUS && plan->across.radius <= LARGE_SCAN_RADIUS);
}

static const char *scan_kernel(const Image *gray, bool large) {
    const bool aligned = image_is_aligned(gray);
    if (gray->type == SAMPLE_U8)
        return large ? "scan_u8_large" : aligned ? "scan_u8_aligned" : "scan_u8";
    if (gray->type == SAMPLE_F32)
        return large ? "scan_f32_large" : "scan_f32";
    if (large)
        return aligned ? "scan_u16_aligned_large" : "scan_u16_large";
    return aligned ? "scan_u16_aligned" : "scan_u16";
}

static ScanArguments scan_arguments(CudaPass *pass, const Image *gray) {
    const Batch *batch = pass->batch;
    const Plan *plan = &batch->plan;
    const size_t strips = divide_up((size_t)gray->width, STRIP_WIDTH), height = (size_t)gray->height;
    const size_t warps = (size_t)gpu_facts(pass->backend->gpu)->multiprocessors * WARPS_PER_MULTIPROCESSOR;
    const size_t even_share = divide_up(batch_lines(batch) * strips, warps);
    const size_t band = even_share < SHORTEST_BAND  ? SHORTEST_BAND
                        : even_share < LONGEST_BAND ? even_share
                                                    : LONGEST_BAND;
    ScanArguments arguments = {.gray = *gray, .frames = (int)batch->frames.count, .strips = (int)strips};
    arguments.band_lines = (int)divide_up(height, divide_up(height, band));
    arguments.bands = (int)divide_up(height, (size_t)arguments.band_lines);
    arguments.extremes = scratch_take(&pass->layout, batch_lines(batch) * strips * sizeof(StripExtremes));
    const bool is_whole = gray->type != SAMPLE_F32;
    for (int k = 0; k <= plan->along.radius; k++)
        arguments.taps.along[k] = plan->along.taps[k] * (is_whole ? WHOLE_ALONG_SCALE : 1);
    for (int k = 0; k <= plan->across.radius; k++)
        arguments.taps.across[k] = plan->across.taps[k] * (is_whole ? WHOLE_ACROSS_SCALE : 1);
    return arguments;
}

// Settles the rows in which the maximum is plainly the peak, and lists the others.
static void fit_maxima(CudaPass *pass, const ChosenFitArguments *chosen) {
    const Batch *batch = pass->batch;
    const Plan *plan = &batch->plan;
    const Image *gray = &chosen->common.gray;
    const bool large = scan_radius(plan) == LARGE_SCAN_RADIUS;
    ScanArguments scan = scan_arguments(pass, gray);
    scan.frame_tops = plan->converts ? NULL : (int32_t *)chosen->common.frame_tops;
    const size_t warps = batch->frames.count * (size_t)scan.strips * (size_t)scan.bands;
    pass_stage(pass, STAGE_SCAN);
    pass_launch(pass, &gpu_image_scan, scan_kernel(gray, large), divide_up(warps, SCAN_WARPS),
                SCAN_WARPS * 32, &scan);

    FusedFitArguments fit = {chosen->common,
                             scan.taps,
                             scan.extremes,
                             scan.strips,
                             image_is_aligned(gray),
                             chosen->list,
                             (Candidate *)chosen->candidates};
    // The fit scales the row blurred along back, and so takes these as they are.
    memcpy(fit.taps.across, plan->across.taps, ((size_t)plan->across.radius + 1) * sizeof(float));
    pass_stage(pass, STAGE_FIT);
    pass_launch(pass, &gpu_image_fit, large ? "fit_large" : "fit",
                divide_up(batch_lines(batch), SHORT_FIT_ROWS), FIT_THREADS, &fit);
}

// The places among a batch's counters. The last is the first of one for each frame.
enum { LISTED_LINES, TAKEN_BY_FIT, TAKEN_BY_SECOND_FIT, FRAME_TOPS };

// There are no counters yet while the memory is being added up.
static int32_t *counter_at(int32_t *counters, int place) {
    return counters ? counters + place : NULL;
}

void cuda_queue_fused(CudaPass *pass) {
    const Batch *batch = pass->batch;
    const Plan *plan = &batch->plan;
    const FitSettings *settings = &plan->fit;
    // The counters come first, so that they are zeroed while the batch waits for its turn.
    int32_t *counters = pass_counters(pass, FRAME_TOPS + batch->frames.count);
    int32_t *frame_tops = counter_at(counters, FRAME_TOPS);
    const StoredFrames stored = pass_stored_pairs(pass);
    const Image gray = plan->converts ? pass_raw_to_gray(pass, &stored, &plan->gray, frame_tops) : stored.lit;
    const Image searched =
        settings->finds_by_colour ? pass_raw_to_gray(pass, &stored, &plan->search_gray, frame_tops) : gray;

    size_t blocks;
    const size_t scratch_floats =
        CHOSEN_PARTS * chosen_part_floats(plan->across, settings->length) +
        (size_t)whole_quads(settings->capacity * (int)(sizeof(Peak) / sizeof(float)));
    FindArguments find = {.source = pass_blur_source(pass, &searched), .candidates = pass_candidates(pass)};
    ChosenFitArguments fit = {
        .common = pass_fit_common(pass, &stored.lit, &gray, frame_tops, scratch_floats, &blocks),
        .source = pass_blur_source(pass, &gray),
        .candidates = find.candidates,
        .taken = counter_at(counters, TAKEN_BY_FIT)};
    if (settings->tries_maximum) {
        find.list = fit.list = (LineList){counter_at(counters, LISTED_LINES),
                                          scratch_take(&pass->layout, batch_lines(batch) * sizeof(int32_t))};
        fit_maxima(pass, &fit);
    } else {
        find.frame_tops = plan->converts ? NULL : frame_tops;
        pass_stage(pass, STAGE_SCAN);
    }
    if (!takes_maximum(settings))
        pass_find(pass, find);
    fit.links = pass_follow(pass, find.candidates);
    if (!settings->tries_maximum)
        pass_stage(pass, STAGE_FIT);
    pass_launch(pass, &gpu_image_fit_chosen, settings->capacity > 1 ? "fit_several" : "fit_one", blocks,
                FIT_THREADS, &fit);
    pass_settle(pass, &fit.common, blocks, &gray, pass->backend->along);
    if (fits_twice(settings)) {
        fit.common.gray = searched;
        fit.common.settings.is_second_fit = true;
        fit.source = find.source;
        fit.taken = counter_at(counters, TAKEN_BY_SECOND_FIT);
        pass_launch(pass, &gpu_image_fit_chosen, "fit_one", blocks, FIT_THREADS, &fit);
        pass_settle(pass, &fit.common, blocks, &searched, pass->backend->along);
    }
    pass_download_records(pass, fit.common.records);
}
