// Frames in memory as a supplier for the scheduler. One thread at a time may call these.
#pragma once

#include "pipeline/engine/engine.h"

// What to measure, and where the results go. All of that memory must stay until the push has been received.
typedef struct {
    Frames frames;
    bool after_stream; // the frames are read only after the work that `stream` holds now
    CuStream stream;
    Record *records;   // they are fastest if they are from backend_allocate
    FitExtras *extras; // may be NULL
    // If not NULL, the push has no records, and this gets the filtered frames as floats without gaps. It is
    // in GPU memory if the frames are.
    float *denoised;
    void *copy;      // if not NULL, `frames` lie in it, and as_read_copy must first fill it from `original`
    Frames original; // as the caller gave them
} PushOrder;

typedef struct Pushes Pushes;

// `engine` must outlive the pushes.
bool pushes_create(Engine *engine, Pushes **pushes, Error *error);
// Waits for those that have not been received. NULL is fine.
void pushes_destroy(Pushes *pushes);
// Returns at once. No run over files may begin until all pushes have been received.
bool pushes_add(Pushes *pushes, const PushOrder *order, Error *error);
// Works until the oldest push is done. Whatever fails, that push has stopped using its memory.
bool pushes_receive(Pushes *pushes, Error *error);
