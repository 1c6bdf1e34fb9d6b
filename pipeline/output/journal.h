// NAME.resume, beside a run's first output while the run lasts: checkpoints from which --resume goes on.
//
// A checkpoint has the size and the CRC of each output so far. So the outputs are found again by their
// content, under whatever names a stop or a kill has left them, and nothing that a power cut has spoilt is
// taken.
#pragma once

#include "io/feed/feed.h"
#include "io/write/output_body.h"
#include "pipeline/from_files/sink.h"

enum { MOST_BODIES = SAVED_IMAGE_COUNT + 3 };

// What has reached all outputs.
typedef struct {
    uint64_t frames, records;
    uint64_t statuses[ROW_STATUS_COUNT];
    uint64_t clipped;   // samples, by denoise
    uint64_t pointless; // trusted rows without a point, with --calibration
    Checksum checksum;  // of the records or the samples
    Checksum text;      // as in ResultFile
    uint32_t last_source, last_frame;
} WorkDone;

// The state of a run's outputs. It belongs to them.
typedef struct {
    WorkDone *done;
    OutputBody *bodies[MOST_BODIES];
    size_t count;
} OutputState;

typedef struct Journal Journal;

// This touches no file yet. `*journal` is NULL for a run that cannot be resumed, which the functions below
// accept; with --resume that is an error. `options` and `feed` must outlive the journal.
bool journal_create(const Options *options, Feed *feed, OutputState state, Journal **journal, Error *error);
// Takes the outputs and the feed to the last checkpoint that still holds. With none, `done` stays zeroed.
// `*written_ns` becomes the time of the journal that was found, or 0.
bool journal_resume(Journal *journal, int64_t *written_ns, Error *error);
// Both note the state, the first only now and then. A journal that cannot be written only costs the chance to
// resume.
void journal_note(Journal *journal);
void journal_note_now(Journal *journal);
bool journal_has_checkpoint(const Journal *journal);
// The file stays if the run is not over and there is a checkpoint.
void journal_close(Journal *journal, bool is_over);
