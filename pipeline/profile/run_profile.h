// What --profile, --report and --trace need around one run.
#pragma once

#include "instrumentation/record/monitor.h"
#include "pipeline/from_files/run.h"
#include "platform/machine.h"
#include "platform/memory.h"

typedef struct {
    Timeline *timeline; // for engine_create; NULL if none of the three was asked for
    Timeline *replay;   // for RunControl; NULL without --profile
    Monitor *monitor;
    double opened_at,
        engine_s;          // when run_profile_open ran, and how long it was from there to run_profile_start
    double early_stages_s; // the part of engine_s that start-up stages account for
    MachineLoad load;      // at run_profile_start
    bool only_filters;     // the run denoises
} RunProfile;

bool run_profile_open(const Options *options, RunProfile *profile, Error *error);
// Call it between engine_create and run_feed.
bool run_profile_start(RunProfile *profile, const Engine *engine, bool only_filters, Error *error);
// After run_feed, this writes the report and the trace, and appends the --profile table to `table`.
bool run_profile_finish(RunProfile *profile, const Engine *engine, const RunTotals *totals, uint32_t checksum,
                        Buffer *table, Error *error);
// Call it before another run on the same engine, which then has no start-up.
void run_profile_restart(RunProfile *profile);
// Call it after engine_destroy.
void run_profile_close(RunProfile *profile);

// Gives a sentence if the program or the kernels in use were built without optimisation, else NULL.
const char *debug_build_warning(const Engine *engine);
