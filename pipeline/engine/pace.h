// Which back end gets the next batch, by how fast each has been. The caller does the locking.
#pragma once

#include "pipeline/engine/backend_set.h"

// What a supplier would give one back end.
typedef struct {
    int tasks;               // it may use this many; with none, it takes no part
    bool has_room;           // it could take a batch now
    bool batches_share_time; // fewer batches in flight are each done sooner, as in a queue or with helpers
    double batch_bytes;      // of the batch that it would get
    double window_bytes;     // what it can finish while it waits for another's earlier batch
} Terms;

typedef struct {
    // The caller sets these before each choice.
    Terms terms;
    bool is_usable; // it works, and may have the batch
    bool is_cpu;    // it takes what the GPUs leave
    bool is_wary;   // its batches are so long that it takes none until all paces are known

    int in_flight, samples;
    double latency_s; // from taking a batch to its results, for each byte
    double period_s;  // between the results of its batches, for each byte
    double last_taken_at;
} Pace;

typedef struct {
    double taken_at;
    int in_flight; // with this batch
} PaceTicket;

// Gives the index of the back end, or -1 if it is best to wait for a batch in flight. `bytes_left` may be
// infinite.
int pace_choose(const Pace *paces, int count, double bytes_left, double now);
PaceTicket pace_take(Pace *pace, double now);
// With no bytes, the batch came to nothing and tells nothing.
void pace_finish(Pace *pace, PaceTicket ticket, double bytes, double now);
