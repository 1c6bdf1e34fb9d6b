// The back ends that an engine has. With --backend auto, the CPU is there at once, and GPUs start in the
// background when there is work enough for them.
#pragma once

#include "pipeline/backend/backend.h"

enum { MOST_BACKENDS = 1 + MOST_GPUS };

typedef struct BackendSet BackendSet;

// `run_plan` must outlive the set. `timeline`, which may be NULL, gets the start-up that this waits for.
bool backend_set_create(const RunPlan *run_plan, Simd simd, int threads, Timeline *timeline, BackendSet **set,
                        Error *error);
// Waits for a GPU that is still starting.
void backend_set_destroy(BackendSet *set);

// Any thread may call the rest.

// Back ends keep their places, also once they have failed. The CPU, if it takes part, is the first.
int backend_set_count(BackendSet *set);
const Backend *backend_set_at(BackendSet *set, int index);
// Gives how many there may come to be.
int backend_set_most(const BackendSet *set);
// Gives the first GPU that works, or else the first back end.
const Backend *backend_set_lead(BackendSet *set);
// Call it between jobs only. Failures stay.
void backend_set_clear_ledgers(BackendSet *set);
// Gives why a GPU was not taken, or "".
const char *backend_set_why_no_gpu(BackendSet *set);

// The CPU has measured `bytes` more in `spent_s`, in seconds of all its threads, and would need `left_s` for
// the rest of the job; that is NaN if nobody knows. This starts the GPUs once that pays.
void backend_set_note_cpu_work(BackendSet *set, double bytes, double spent_s, double left_s);
// GPUs that have started join here and nowhere else, so that nothing changes between jobs.
void backend_set_admit_gpus(BackendSet *set, Timeline *timeline);
// Starts the GPUs if need be, waits for them and admits them.
void backend_set_await_gpus(BackendSet *set, Timeline *timeline);
bool backend_set_is_starting_gpus(BackendSet *set);
