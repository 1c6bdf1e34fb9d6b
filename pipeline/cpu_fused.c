// The CPU's default path: a few rows at a time go through all stages while they are in the cache.
#include "pipeline/cpu_backend.h"

#include "platform/clock.h"
#include "platform/thread.h"

#include <stdlib.h>

enum { BAND_LINES = 128 };
// The clock is read around the fit of one in this many rows.
enum { TIMING_STRIDE = 8 };

typedef struct {
    Mutex mutex;
    float *frame_tops; // negative until a row needs one
} FrameTops;

typedef struct {
    void *stored;
    size_t stored_pitch;
    float *gray, *sharp, *denoised, *normalized, *work;
    Peak *peaks;
} BandMemory;

static BandMemory carve_band(const CpuJob *job, Carver *carver) {
    const Plan *plan = &job->batch->plan;
    const size_t length = (size_t)plan->fit.length, row = length * sizeof(float);
    const size_t rows = (size_t)lesser_int(job->band_lines + 2 * plan->along.radius, plan->fit.lines);
    BandMemory memory;
    // An odd number of cache lines keeps the rows of a transposed tile out of each other's cache sets.
    memory.stored_pitch =
        ((length * (size_t)plan->format.channels * sample_bytes(plan->format.type) + 63) / 64 | 1) * 64;
    memory.stored = carve(carver, plan->transposes ? rows * memory.stored_pitch : 0);
    memory.gray = carve(carver, plan->converts ? rows * row : 0);
    memory.sharp = carve(carver, ROWS_AT_ONCE * cpu_padded_length(plan) * sizeof(float));
    memory.denoised = carve(carver, row);
    memory.normalized = carve(carver, row);
    memory.work = carve(carver, whole_line_work(&plan->fit) * sizeof(float));
    memory.peaks = carve(carver, (size_t)plan->fit.capacity * sizeof(Peak));
    return memory;
}

// The band's stored and gray rows, with those around it that the blur reaches.
static void prepare_rows(const CpuJob *job, const Band *band, const BandMemory *memory, Rows *stored,
                         Rows *gray) {
    const Plan *plan = &job->batch->plan;
    const int length = plan->fit.length, lines = plan->fit.lines;
    const Range reach = {greater_int(band->lines.first - plan->along.radius, 0),
                         lesser_int(band->lines.end + plan->along.radius, lines)};
    *stored = cpu_input_rows(job->batch, band->frame);
    if (plan->transposes) {
        cpu_transpose_lines(job, band->frame, reach, memory->stored, memory->stored_pitch);
        *stored = (Rows){memory->stored, memory->stored_pitch, reach.first,     length,
                         lines,          stored->type,         stored->channels};
    }
    *gray = *stored;
    if (plan->converts) {
        *gray =
            (Rows){memory->gray, (size_t)length * sizeof(float), reach.first, length, lines, SAMPLE_F32, 1};
        for (int y = reach.first; y < reach.end; y++)
            job->kernels->raw_to_gray(&plan->gray, stored, y, (float *)row_at(gray, y));
    }
}

// The frame's clip level, or infinity if no known sample reaches it. The rest of the frame is looked at only
// when a sample could be a lower level, which spares most frames a pass.
static float level_near(const CpuJob *job, size_t frame, const Line *line) {
    const FitSettings *settings = &job->batch->plan.fit;
    const size_t pixel_bytes = (size_t)settings->channels * sample_bytes(settings->stored_type);
    const float top =
        job->kernels->stored_top((const char *)line->stored + (size_t)line->known.first * pixel_bytes,
                                 settings->stored_type, range_count(line->known) * settings->channels);
    const float level = clip_level(settings->clipping, top);
    if (level >= settings->clipping.level)
        return level;
    FrameTops *tops = job->state;
    mutex_lock(&tops->mutex);
    if (tops->frame_tops[frame] < 0)
        tops->frame_tops[frame] = cpu_frame_top(job, frame);
    const float frame_top = tops->frame_tops[frame];
    mutex_unlock(&tops->mutex);
    return clip_level(settings->clipping, frame_top);
}

static void fit_row(const CpuJob *job, size_t frame, int y, const BandMemory *memory, Line line) {
    const Batch *batch = job->batch;
    const FitSettings *settings = &batch->plan.fit;
    const uint32_t number = batch->frames.first_frame + (uint32_t)frame;
    Record *records =
        batch->records + (frame * (size_t)settings->lines + (size_t)y) * (size_t)settings->peaks;
    const float *sharp = line.sharp;
    for (int count = settings->capacity > 1 ? settings->length : FIRST_KNOWN;;
         count = next_known_count(count)) {
        line.known = known_around(settings, line.top, count);
        line.sharp = sharp + line.known.first;
        line.clip_level = level_near(job, frame, &line);
        job->kernels->normalize(memory->denoised + line.known.first, range_count(line.known), line.scale,
                                memory->normalized);
        if (settings->capacity > 1) {
            job->kernels->fit_line(settings, &line, memory->peaks);
            job->kernels->evaluate_line(settings, &line, memory->peaks, number, y, records);
            return;
        }
        if (job->kernels->measure_highest_peak(settings, &line, number, y, records))
            return;
    }
}

// Scan and fit alternate row by row, so the band's time is divided between them by a sample of the rows.
static void report_band(const CpuJob *job, const Band *band, Span scan, double fit_share) {
    const Batch *batch = job->batch;
    const uint64_t lines = (uint64_t)range_count(band->lines), all_lines = batch_lines(batch);
    span_end(&scan, batch_traffic(batch, STAGE_SCAN) / all_lines * lines, band->lines.first == 0);
    Span fit = scan;
    fit.stage = STAGE_FIT;
    fit.bytes = batch_traffic(batch, STAGE_FIT) / all_lines * lines;
    fit.host_start = scan.host_end = fit.host_end - fit_share * (fit.host_end - scan.host_start);
    timeline_add(batch->timeline, &scan);
    timeline_add(batch->timeline, &fit);
}

static void measure_band(const CpuJob *job, const Band *band) {
    const Plan *plan = &job->batch->plan;
    const Span span = span_begin(STAGE_SCAN, band->thread);
    const BandMemory memory = carve_band(job, &(Carver){band->memory, 0});
    const size_t pitch = cpu_padded_length(plan);
    float *sharp = memory.sharp + cpu_padding(plan);
    Rows stored, gray;
    prepare_rows(job, band, &memory, &stored, &gray);

    double fit_seconds = 0, timed_lines = 0;
    for (int y = band->lines.first; y < band->lines.end; y++) {
        const int place = (y - band->lines.first) % ROWS_AT_ONCE;
        if (place == 0)
            job->kernels->blur_along(&gray, y, lesser_int(ROWS_AT_ONCE, band->lines.end - y), plan->along,
                                     sharp, pitch);
        float *row = sharp + (size_t)place * pitch;
        const Extremes extremes =
            job->kernels->blur_across_to_extremes(row, plan->fit.length, plan->across, memory.denoised);
        const Line line = {.normalized = memory.normalized,
                           .sharp = row,
                           .stored = row_at(&stored, y),
                           .gray = row_at(&gray, y),
                           .work = memory.work,
                           .scale = scale_of(extremes),
                           .top = extremes.top};
        const bool is_timed = job->batch->timeline && (band->lines.end - 1 - y) % TIMING_STRIDE == 0;
        const double start = is_timed ? clock_now() : 0;
        fit_row(job, band->frame, y, &memory, line);
        if (is_timed) {
            fit_seconds += clock_now() - start;
            timed_lines++;
        }
    }
    const double all_fits = timed_lines > 0 ? fit_seconds / timed_lines * range_count(band->lines) : 0;
    const double elapsed = clock_now() - span.host_start;
    report_band(job, band, span, all_fits < elapsed ? all_fits / elapsed : 1);
}

bool cpu_measure_fused(CpuJob job, Error *error) {
    const size_t frames = job.batch->frames.count;
    FrameTops tops = {.frame_tops = malloc(frames * sizeof(float))};
    if (!tops.frame_tops)
        return FAIL_NO_MEMORY(error);
    for (size_t frame = 0; frame < frames; frame++)
        tops.frame_tops[frame] = -1;
    mutex_init(&tops.mutex);

    job.band_lines = greater_int(BAND_LINES, ROWS_AT_ONCE * job.batch->plan.along.radius);
    job.task = measure_band;
    job.state = &tops;
    Carver sizes = {0};
    carve_band(&job, &sizes);
    job.band_bytes = sizes.used;
    const bool ok = cpu_run_bands(&job, error);
    mutex_destroy(&tops.mutex);
    free(tops.frame_tops);
    return ok;
}
