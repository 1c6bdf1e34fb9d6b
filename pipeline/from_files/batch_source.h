// Cuts a feed's frames into batches. One thread at a time may use it.
#pragma once

#include "pipeline/from_files/nlm_batcher.h"

typedef struct {
    Engine *engine;
    Feed *feed;
    size_t frame_limit; // the run lowers it when memory is short
    Buffer pending;     // FrameRefs that have been taken and wait for a slot
    size_t pending_first;
    NlmBatcher *nlm; // with --filter nlm, this holds the frames instead
} BatchSource;

// It notes each estimate of the noise in `noise`. Close the source after a failure too.
bool batch_source_open(BatchSource *source, Engine *engine, Feed *feed, NoiseFound *noise, Error *error);
void batch_source_close(BatchSource *source);
// Gives the next batch, which is valid until the next call.
bool batch_source_peek(BatchSource *source, BatchFrames *next, Error *error);
// Moves past a batch that a slot has taken.
void batch_source_advance(BatchSource *source, const BatchFrames *next);
