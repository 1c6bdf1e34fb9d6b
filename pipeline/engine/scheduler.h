// Takes batches from a supplier to the back ends, and their results back to the supplier. The suppliers are
// the files of a run and the frames that a caller pushes.
#pragma once

#include "pipeline/engine/pace.h"

typedef enum { TASK_FREE, TASK_BUSY, TASK_SUBMITTED, TASK_READY } TaskState;

// A place for one batch on its way from the supplier, through one back end, to its delivery.
typedef struct {
    TaskState state;
    BackendSlot place;
    int section, position; // its back end's number, and its own among that one's tasks
    uint64_t index;        // of its batch, from 0 in the supplier's order; the supplier sets it
    void *owner;           // for the supplier's own use
    PaceTicket ticket;
} Task;

// One back end's tasks.
typedef struct {
    const Backend *backend;
    Task *tasks;
    int used;   // the tasks from here on have not had a batch of this supplier
    int queued; // batches that it has been given, and is not known to be done with
} Section;

// What a supplier has to measure next.
typedef struct {
    bool has_frames;
    bool is_quick;  // a GPU takes the frames without holding up the thread that submits them
    bool may_stall; // a pipe may keep the thread that reads it waiting for ever
    bool is_heavy;  // a batch takes so long that the CPU gets none until all paces are known
    // The back end that must have the next batch, or NULL to go by the paces.
    const Backend *only;
    double bytes_left; // may be infinite
} Offer;

// The scheduler calls these with its mutex held. `start`, `complete` and `deliver` release it for their work.
typedef struct {
    void *context;
    Offer (*offer)(void *context);
    // Says what a section's back end would get of the offer.
    Terms (*terms)(void *context, int section);
    // Submits the next batch. It gives TASK_SUBMITTED, or TASK_READY if there is only something to deliver,
    // or TASK_FREE if it took no batch.
    TaskState (*start)(void *context, Task *task, int thread);
    // The back end is done with the batch. `failure` is NULL unless that failed.
    void (*complete)(void *context, Task *task, const Error *failure, int thread);
    // Gets the batches one at a time, in their order. It is NULL if results are in place once complete.
    void (*deliver)(void *context, Task *task, int thread);
} Supplier;

typedef struct {
    BackendSet *backends;
    Pool *pool; // the caller is its thread 0
    int threads, section_length;
    SyncMode sync;

    Mutex mutex; // guards the rest, the tasks' states, and what the supplier's functions share
    Supplier supplier;
    int count; // of the sections whose back ends have joined
    Section sections[MOST_BACKENDS];
    Pace paces[MOST_BACKENDS];
    int in_use, queued; // tasks of all sections
    int working;        // threads
    int most_working;   // a supplier may raise it as its work grows
    uint64_t next_delivery;
    bool is_watched; // a thread is waiting for the batches in flight
    bool caller_waits;
    const bool *goal;             // of the caller
    double left_at, unseen_until; // batches that were taken before `unseen_until` had no thread to time them
    Task tasks[];
} Scheduler;

// `backends` must outlive the scheduler. It starts no thread until there is work for one.
bool scheduler_create(BackendSet *backends, int threads, const Execution *execution, Scheduler **scheduler,
                      Error *error);
// Nothing may be in flight. NULL is fine.
void scheduler_destroy(Scheduler *scheduler);
// Gives the pool whose idle threads may help with a batch on the CPU, or NULL if there is only one thread.
Pool *scheduler_helpers(const Scheduler *scheduler);

// The mutex must be held for the rest.

// Nothing may be in flight. A zeroed supplier stands for none.
void scheduler_set_supplier(Scheduler *scheduler, Supplier supplier, int most_working);
// Adds the sections of GPUs that have started. `timeline`, which may be NULL, gets their start-up.
void scheduler_admit_gpus(Scheduler *scheduler, Timeline *timeline);
// Releases the mutex for a long step, and wakes a thread for the next step if that need not wait.
void scheduler_unlock_for_long(Scheduler *scheduler);
// Wakes up to `threads` more threads, if the supplier has frames.
void scheduler_call(Scheduler *scheduler, int threads);
// The caller submits all that cannot hold it up, and leaves the rest.
void scheduler_submit_quickly(Scheduler *scheduler);
// The caller works as one of the threads until `*goal` is true. With NULL, it works until all is delivered.
void scheduler_work_until(Scheduler *scheduler, const bool *goal);
