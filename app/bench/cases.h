// One repeat of each of the benchmark's cases.
#pragma once

#include "app/bench/test_stack.h"
#include "instrumentation/report.h"
#include "pipeline/from_files/ring.h"
#include "pipeline/from_memory/pushes.h"
#include "platform/memory.h"

typedef struct {
    TestStack stack;
    Ring *ring;
    Pushes *pushes;
    Record *records[2]; // for two submissions in flight
    double pause_s;     // before each frame of the latency case
    bool is_cold;       // the file leaves the page cache before each repeat
    const Flag *stop;
    Buffer latencies; // of every frame so far whose stages were not timed, as doubles
} Workbench;

typedef struct {
    size_t frames; // asked for; the file case rounds it to what the file allows
    double seconds, per_frame_s;
    uint32_t checksum; // the file case's; for the others see workbench_checksum
} Repeat;

// The stack must be there.
bool workbench_allocate(Workbench *bench, Error *error);
void workbench_release(Workbench *bench);
// `timeline` may be NULL.
bool workbench_repeat(Workbench *bench, Case which, Timeline *timeline, Repeat *repeat, Error *error);
// Gives the checksum of the results of the stack's first two frames, sent the way that this case sends them.
bool workbench_checksum(Workbench *bench, Case which, uint32_t *checksum, Error *error);
// The time for a frame on one thread with each instruction set of this CPU, from a strip of the first frame.
bool workbench_probe_simd(const Workbench *bench, json_t **probes, Error *error);
