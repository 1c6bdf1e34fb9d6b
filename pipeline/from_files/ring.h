// The buffers of the scheduler's tasks in runs over files. They keep their memory from run to run, since
// pinning it is slow.
#pragma once

#include "pipeline/from_files/slot.h"

typedef struct {
    Engine *engine;
    uint64_t most_bytes; // that its slots may take, with what the back end and the outputs need for them
    int count;
    int section_length; // each back end has this many slots in a row
    Slot slots[];
} Ring;

// `engine` must outlive the ring.
bool ring_create(Engine *engine, Ring **ring, Error *error);
void ring_destroy(Ring *ring); // NULL is fine
