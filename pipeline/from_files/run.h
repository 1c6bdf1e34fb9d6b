// A feed's frames as a supplier for the scheduler: they are read into a ring, and results leave in input
// order.
#pragma once

#include "io/feed/feed.h"
#include "pipeline/from_files/ring.h"

typedef struct {
    const Flag *stop; // once set, the frames in flight are finished and the run fails with FAULT_INTERRUPTED
    Timeline *replay; // if not NULL, one batch is replayed into it after the run, stage by stage
} RunControl;

// Gives the FeedOptions.margin that a run needs.
int feed_margin(const Options *options);
// After a failure, the sink has had an unbroken first part of the results, and `totals` counts it.
bool run_feed(Ring *ring, Feed *feed, const Sink *sink, const RunControl *control, RunTotals *totals,
              Error *error);
