#include "pipeline/outputs.h"

#include "io/output_guard.h"
#include "io/result_file.h"
#include "io/tiff_writer.h"

#include <stdlib.h>

// What `format` prepares for `write`.
typedef struct {
    ResultEncoder encoder;
    ResultPiece piece;
    Checksum checksum;
    uint64_t statuses[ROW_STATUS_COUNT];
} Slot;

struct Outputs {
    const Feed *feed;
    ResultFile results;
    TiffWriter *images[IMAGE_COUNT];
    Checksum checksum;
    OutputTotals totals;
    int slot_count;
    Slot slots[];
};

static bool guard_files(const Options *options, const Feed *feed, const char *results, Error *error) {
    const OutputPaths *paths = &options->paths;
    const char *const outputs[] = {results,
                                   paths->images[IMAGE_GRAY],
                                   paths->images[IMAGE_DENOISED],
                                   paths->images[IMAGE_NORMALIZED],
                                   paths->preview,
                                   paths->map,
                                   paths->report,
                                   paths->trace};
    OutputGuard guard = {0};
    for (size_t i = 0; i < sizeof outputs / sizeof *outputs; i++)
        if (!guard_add_output(&guard, outputs[i], error))
            return false;
    for (size_t source = 0; source < feed_source_count(feed); source++)
        if (!guard_check_input(&guard, feed_source_path(feed, source), error))
            return false;
    return guard_check_input(&guard, options->measuring.dark, error) &&
           guard_check_input(&guard, options->measuring.flat, error);
}

static void discard(Outputs *outputs) {
    whole_file_discard(outputs->results.file);
    for (int image = 0; image < IMAGE_COUNT; image++)
        tiff_writer_discard(outputs->images[image]);
    for (int slot = 0; slot < outputs->slot_count; slot++)
        result_encoder_free(&outputs->slots[slot].encoder);
    free(outputs);
}

static bool open_files(Outputs *outputs, const Options *options, const char *results, Error *error) {
    const TiffWriterOptions floats = {.bits = 32, .is_float = true};
    for (int image = 0; image < IMAGE_COUNT; image++) {
        const char *path = options->paths.images[image];
        if (path && !tiff_writer_open(path, &floats, &outputs->images[image], error))
            return false;
    }
    ResultFormat format = RESULTS_CSV;
    return !results || (result_format_of(results, &format, error) &&
                        result_file_open(results, format, &outputs->results, error));
}

bool outputs_open(const Options *options, const Feed *feed, ResultsPolicy policy, int slots,
                  Outputs **outputs, Error *error) {
    const char *results = options->paths.results || policy == RESULTS_IF_NAMED ? options->paths.results : "-";
    if (!guard_files(options, feed, results, error))
        return false;
    Outputs *made = calloc(1, sizeof *made + (size_t)slots * sizeof(Slot));
    if (!made)
        return FAIL_NO_MEMORY(error);
    made->feed = feed;
    made->slot_count = slots;
    if (!open_files(made, options, results, error)) {
        discard(made);
        return false;
    }
    *outputs = made;
    return true;
}

static unsigned images_wanted(void *context, uint64_t index) {
    (void)index;
    const Outputs *outputs = context;
    unsigned wanted = 0;
    for (unsigned image = 0; image < IMAGE_COUNT; image++)
        wanted |= outputs->images[image] ? 1U << image : 0;
    return wanted;
}

static bool format_batch(void *context, const Measured *batch, Error *error) {
    Outputs *outputs = context;
    Slot *slot = &outputs->slots[batch->slot];
    const size_t count = batch->frames * batch->records_per_frame;
    *slot = (Slot){.encoder = slot->encoder};
    checksum_add_records(&slot->checksum, batch->records, count);
    for (size_t i = 0; i < count; i++)
        slot->statuses[batch->records[i].status]++;
    return !outputs->results.file ||
           result_encode(&slot->encoder, outputs->results.format, outputs->feed, batch->records,
                         batch->frames, batch->records_per_frame, &slot->piece, error);
}

static bool write_images(Outputs *outputs, const Measured *batch, uint64_t *bytes, Error *error) {
    const size_t pixels = frame_pixels(&batch->format);
    for (int image = 0; image < IMAGE_COUNT; image++)
        for (size_t frame = 0; outputs->images[image] && frame < batch->frames; frame++) {
            if (!tiff_writer_add(outputs->images[image], batch->images[image] + frame * pixels,
                                 batch->format.width, batch->format.height, error))
                return false;
            *bytes += pixels * sizeof(float);
        }
    return true;
}

static void count_batch(Outputs *outputs, const Measured *batch, const Slot *slot) {
    OutputTotals *totals = &outputs->totals;
    const size_t count = batch->frames * batch->records_per_frame;
    if (count == 0)
        return;
    totals->frames += batch->frames;
    totals->records += count;
    for (int status = 0; status < ROW_STATUS_COUNT; status++)
        totals->statuses[status] += slot->statuses[status];
    checksum_join(&outputs->checksum, slot->checksum);
    totals->checksum = outputs->checksum.crc;
    totals->last_source = batch->records[count - 1].source;
    totals->last_frame = batch->records[count - 1].frame;
}

// The results go last, so that the totals describe them also after a failure.
static bool write_batch(void *context, const Measured *batch, uint64_t *bytes, Error *error) {
    Outputs *outputs = context;
    const Slot *slot = &outputs->slots[batch->slot];
    *bytes = slot->piece.size;
    if (!write_images(outputs, batch, bytes, error) ||
        (outputs->results.file && !result_file_append(&outputs->results, &slot->piece, error)))
        return false;
    count_batch(outputs, batch, slot);
    return true;
}

Sink outputs_sink(Outputs *outputs) {
    return (Sink){
        .context = outputs, .images_wanted = images_wanted, .format = format_batch, .write = write_batch};
}

bool outputs_close(Outputs *outputs, bool complete, bool had_problems, OutputTotals *totals, Error *error) {
    *totals = outputs->totals;
    const Finish finish = complete ? FINISH_REPLACE : FINISH_PARTIAL;
    // One file's failure does not cost the others. The first is the one to tell.
    Error later;
    bool ok = true;
    if (outputs->results.file && (totals->frames > 0 || (complete && !had_problems)))
        ok = result_file_finish(&outputs->results, complete && had_problems ? FINISH_KEEP_EARLIER : finish,
                                complete ? totals->earlier_path : totals->partial_path, error);
    for (int image = 0; image < IMAGE_COUNT && totals->frames > 0; image++)
        if (outputs->images[image]) {
            ok &= tiff_writer_finish(outputs->images[image], finish, ok ? error : &later);
            outputs->images[image] = NULL;
        }
    discard(outputs);
    return ok;
}
