// Hands finished batches to a run's sink, times that, and counts what has reached it.
#pragma once

#include "pipeline/from_files/slot.h"

typedef struct {
    Engine *engine;
    const Sink *sink;
    RunTotals *totals;
    Error last_problem; // a problem that repeats is reported once
} Delivery;

// Several threads may format at once.
bool delivery_format(const Delivery *delivery, const Slot *slot, int thread, Error *error);
// Reports the batch's problems and writes its results. Batches must come one at a time, in input order.
bool delivery_write(Delivery *delivery, const Slot *slot, int thread, Error *error);
