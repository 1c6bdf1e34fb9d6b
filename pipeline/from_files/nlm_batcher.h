// Cuts a feed's stacks into batches for non-local means: frames to filter, with their neighbours and noise.
//
// A stack is a file, or one channel and time point of a hyperstack. It also ends where the frames change
// their size or type. Neither stacks nor noise depend on --frames, --shard or the length of the batches.
#pragma once

#include "io/feed/feed.h"
#include "pipeline/engine/engine.h"
#include "pipeline/from_files/sink.h"

typedef struct {
    const FrameRef *frames; // with the neighbours
    size_t count;           // without them; 0 at the end
    Neighbourhood neighbours;
} BatchFrames;

typedef struct NlmBatcher NlmBatcher;

// It notes each estimate in `found`.
bool nlm_batcher_open(Engine *engine, Feed *feed, NoiseFound *found, NlmBatcher **batcher, Error *error);
void nlm_batcher_close(NlmBatcher *batcher); // NULL is fine
// Gives the next batch, of at most `limit` frames. It is valid until the next call, and its frames are not
// the caller's to release.
bool nlm_batcher_peek(NlmBatcher *batcher, size_t limit, BatchFrames *next, Error *error);
void nlm_batcher_advance(NlmBatcher *batcher, const BatchFrames *next);
