// Takes a slot's frames from their files to the back end: through its buffer, or a few rows at a time.
#pragma once

#include "pipeline/from_files/slot.h"

// What the slots of a run are filled from. It must last as long as the run.
typedef struct Intake {
    Engine *engine;
    Feed *feed;
    const Sink *sink;
    const Flag *stop;     // may be NULL
    FeedReader **readers; // one for each thread, made when it first reads
} Intake;

// Reads and submits `measured.frames` frames, and releases them. Those that cannot be read are left out, and
// their errors kept. `in_flight` says whether anything is left. If the batch is `alone`, idle threads help
// the CPU with it.
bool slot_fill(Slot *slot, const Intake *intake, bool alone, Error *error);
// After the run, this reads into `held` the frames of a batch that was read by rows. Its count is 0 if a
// frame is gone.
void slot_read_held(Slot *slot, const Intake *intake);
