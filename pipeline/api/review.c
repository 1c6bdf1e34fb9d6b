#include "pipeline/api/review.h"

#include "pipeline/engine/examine.h"
#include "pipeline/output/center_map.h"
#include "pipeline/output/hints.h"
#include "pipeline/output/preview.h"

// Frames on a GPU are sampled in their gray image, since the host cannot read them.
static FirstFrameFindings check_frame(const Options *options, const Batch *batch, const Measured *measured) {
    const Frames *frames = &batch->frames;
    FrameFormat format = frames->format;
    Image image = {frames->pixels, frames->row_pitch, 0, format.width, format.height,
                   format.type,    format.channels};
    if (frames->on_gpu) {
        format.type = SAMPLE_F32;
        format.channels = 1;
        image.data = batch->images[IMAGE_GRAY];
        image.row_pitch = frame_row_bytes(&format);
    }
    SampledLines sampled = {0};
    for (int y = 0; y < format.height; y++)
        sampled_lines_add_rows(&sampled, options, &format, (Range){y, y + 1}, image_row(&image, 0, y));
    FirstFrameFindings findings = check_first_frame(options, &sampled, measured);
    findings.is_mosaic = findings.is_mosaic && frames->format.channels == 1;
    sampled_lines_free(&sampled);
    return findings;
}

static void give_hints(const Options *options, const FirstFrameFindings *findings,
                       const PipelineResults *results, const PipelineListener *listener) {
    OutputTotals totals = {.records = results->count};
    for (size_t i = 0; i < results->count; i++)
        totals.statuses[pipeline_record(results, i)->status]++;
    hints_give(options, findings, &totals, listener->on_hint, listener->context);
}

static bool write_preview(const Options *options, const Measured *measured, Error *error) {
    AtomicFile *file = NULL;
    char unused[KEPT_PATH_SIZE];
    if (atomic_file_open(options->paths.preview, WRITE_ANYWHERE, &file, error) &&
        preview_write(options, "The array", measured, file, error))
        return atomic_file_finish(file, FINISH_REPLACE, unused, error);
    atomic_file_discard(file);
    return false;
}

static bool write_map(const Pipeline *pipeline, const PipelineResults *results, Error *error) {
    const Measured all = {.frames = results->frames, .records_per_frame = results->count / results->frames};
    CenterMap *map = NULL;
    KeptStack unused;
    if (center_map_open(&pipeline->options, &pipeline->rows.layout, &map, error) &&
        center_map_add(map, &all, results->records, NULL, error))
        return center_map_finish(map, FINISH_REPLACE, false, &unused, error);
    center_map_discard(map);
    return false;
}

static Measured measured_of(const Batch *batch) {
    Measured measured = {.format = batch->frames.format,
                         .frames = 1,
                         .records = batch->records,
                         .extras = batch->extras,
                         .records_per_frame = batch_records(batch),
                         .candidates = batch->candidates,
                         .candidates_per_band = batch->plan.fit.search.candidates,
                         .band_lines = batch->plan.fit.search.band_lines};
    for (int image = 0; image < IMAGE_COUNT; image++)
        measured.images[image] = batch->images[image];
    return measured;
}

// As in a run over files, the first frame stands for all, or a stack's middle slice.
static bool examine(Pipeline *pipeline, const Frames *frames, const PipelineResults *results,
                    const PipelineListener *listener, Error *error) {
    const Options *options = &pipeline->options;
    const size_t index = options->measuring.axis == AXIS_FRAMES ? frames->count / 2 : 0;
    const unsigned images = options->paths.preview ? preview_images() : frames->on_gpu ? 1U << IMAGE_GRAY : 0;
    Batch batch;
    if (!engine_examine(pipeline->engine, frames, index, images, &batch, error))
        return false;
    finish_frame_records(batch.records, batch_records(&batch), 0,
                         pipeline_record(results, index * batch_records(&batch))->frame);
    const Measured measured = measured_of(&batch);
    if (listener->on_hint) {
        const FirstFrameFindings findings = check_frame(options, &batch, &measured);
        give_hints(options, &findings, results, listener);
    }
    const bool ok = !options->paths.preview || write_preview(options, &measured, error);
    memory_release(batch.records);
    return ok;
}

bool review_frames(Pipeline *pipeline, const Frames *frames, const PipelineResults *results,
                   const PipelineListener *listener, Error *error) {
    const OutputPaths *paths = &pipeline->options.paths;
    if (results->frames == 0)
        return (!paths->preview && !paths->map) ||
               FAIL(error, FAULT_USAGE, "--%s: there are no frames to show", paths->map ? "map" : "preview");
    return ((!listener->on_hint && !paths->preview) || examine(pipeline, frames, results, listener, error)) &&
           (!paths->map || write_map(pipeline, results, error));
}
