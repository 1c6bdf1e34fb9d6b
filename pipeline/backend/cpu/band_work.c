#include "pipeline/backend/cpu/band_work.h"

#include "pipeline/backend/cpu/settle.h"

enum { BAND_LINES = 128 };
// A lone frame from a file is its run's only work, so the threads have yet to be started.
enum { PIXELS_WORTH_A_NEW_THREAD = 1 << 20 };

BandWork band_work_lay_out(const CpuJob *job, const Band *band, ScratchLayout *layout) {
    const Plan *plan = &job->batch->plan;
    const FitSettings *fit = &plan->fit;
    const size_t row = (size_t)(fit->length + WORK_MARGIN) * sizeof(float);
    BandWork work = {.job = job, .band = band, .rows = row_window_lay_out(job->batch, layout)};
    work.blurred_along = scratch_take(layout, ROWS_AT_ONCE * cpu_padded_length(plan) * sizeof(float));
    work.denoised = scratch_take(layout, row);
    work.normalized = scratch_take(layout, row);
    work.work = scratch_take(layout, 2 * row);
    work.search = scratch_take(layout, search_floats(&fit->search, fit->length) * sizeof(float));
    work.candidates = scratch_take(layout, (size_t)fit->search.candidates * sizeof(Candidate));
    work.peaks = scratch_take(layout, (size_t)fit->capacity * sizeof(Peak));
    return work;
}

// Each band takes in the rows around it once more, so frames are cut only for threads to share them.
static int band_lines(const Batch *batch, int step_lines) {
    if (!batch->alone && !batch->helpers)
        return batch->plan.fit.lines;
    const size_t lines =
        batch->row_reader ? divide_up(PIXELS_WORTH_A_NEW_THREAD, (size_t)batch->plan.fit.length) : BAND_LINES;
    return (int)divide_up(lines, (size_t)step_lines) * step_lines;
}

void band_work_size(CpuJob *job) {
    ScratchLayout sizes = {0};
    band_work_lay_out(job, NULL, &sizes);
    job->band_bytes = sizes.used;
    job->band_lines = band_lines(job->batch, row_window_step(job->batch));
}

Line band_work_line(const BandWork *work, int y) {
    Line line = cpu_bare_line(&work->job->batch->plan.fit, &work->rows.stored, &work->rows.gray, y);
    line.normalized = work->normalized;
    line.denoised = work->denoised;
    line.work = work->work;
    return line;
}

Line band_work_blur(const BandWork *work, Range step, int y, Extremes *extremes) {
    const Plan *plan = &work->job->batch->plan;
    const size_t pitch = cpu_padded_length(plan);
    const int place = (y - step.first) % ROWS_AT_ONCE;
    float *row = work->blurred_along + cpu_padding(plan) + (size_t)place * pitch;
    if (place == 0)
        work->job->kernels->blur_along(&work->rows.gray, y, lesser_int(ROWS_AT_ONCE, step.end - y),
                                       plan->along, row, pitch);
    *extremes = cpu_finish_blur(work->job, &work->rows.gray, y, row, work->denoised);
    Line line = band_work_line(work, y);
    line.blurred_along = row;
    return line;
}

void band_work_fit(const BandWork *work, int y, const Line *line, const Candidate *candidates, int count,
                   Provider *provide, void *context) {
    const CpuKernels *kernels = work->job->kernels;
    const FitSettings *settings = &work->job->batch->plan.fit;
    const Line fitted = kernels->fit_chosen(settings, line, candidates, count, provide, context, work->peaks);
    kernels->evaluate_line(settings, &fitted, work->peaks, band_frame_number(work), y, band_records(work, y));
    settling_note_peaks(work->job, band_line_index(work, y), &fitted, work->peaks);
}

void band_work_compare(const BandWork *work, int y) {
    settling_compare(work->job, work->band->frame, &work->rows.gray, y);
}

void band_work_visit(const CpuJob *job, const Band *band, Stage stage, bool counts, RowVisitor *visit) {
    Span span = span_begin(stage, band->thread);
    BandWork work = band_work_lay_out(job, band, &(ScratchLayout){band->memory, 0});
    const int step_lines = row_window_step(job->batch);
    for (int first = band->lines.first; first < band->lines.end; first += step_lines) {
        const Range step = {first, lesser_int(first + step_lines, band->lines.end)};
        row_window_move(job, band, &work.rows, step);
        for (int y = step.first; y < step.end; y++)
            visit(&work, step, y);
    }
    const uint64_t line_bytes = counts ? batch_traffic(job->batch, stage) / batch_lines(job->batch) : 0;
    span_end(&span, line_bytes * (uint64_t)range_count(band->lines), counts && band->lines.first == 0);
    timeline_add(job->batch->timeline, &span);
}

static void refine_row(const BandWork *work, Range step, int y) {
    (void)step;
    const Plan *plan = &work->job->batch->plan;
    const Line line = band_work_line(work, y);
    settling_refine(work->job, &plan->fit, work->band->frame, y, &line, &work->rows.gray, plan->along);
}

static void refine_band(const CpuJob *job, const Band *band) {
    band_work_visit(job, band, STAGE_FIT, false, refine_row);
}

bool band_work_settle(CpuJob job, Error *error) {
    job.task = refine_band;
    return settling_run(job, STAGE_FIT, error) &&
           (!refines(&job.batch->plan.fit) || cpu_run_bands(&job, error));
}
