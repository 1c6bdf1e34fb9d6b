// How many of its slots each back end may use in a run. The scheduler's mutex guards all of it.
#pragma once

#include "pipeline/from_files/forecast.h"
#include "pipeline/from_files/ring.h"

typedef struct {
    Scheduler *scheduler;
    bool is_heavy;   // a batch of non-local means holds many frames and takes long, so few are in flight
    bool is_starved; // only the ring's first slot may have memory
    int limits[MOST_BACKENDS];  // memory allows only this many slots
    double most[MOST_BACKENDS]; // batches that a GPU may have between reading and results
    Forecast forecast;
    double progress, batch_bytes; // of the latest batch
} Quota;

Quota quota_open(const Ring *ring, bool is_heavy);
Terms quota_terms(const Quota *quota, int section);
// Counts the slots that may be used.
int quota_capacity(const Quota *quota);

void quota_note_submitted(Quota *quota, const Slot *slot);
// This also starts GPUs once they pay, and admits those that are ready.
void quota_note_written(Quota *quota, const Slot *slot, Timeline *timeline);
