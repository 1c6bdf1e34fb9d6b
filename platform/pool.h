// Parallel loops and a standing duty, on threads that start when they are first needed and then stay.
#pragma once

#include "platform/error.h"

#include <stddef.h>

typedef struct Pool Pool;
// `worker` is below the pool's thread count; no two tasks run at once with the same one.
typedef void (*PoolTask)(void *context, size_t index, int worker);

bool pool_create(int threads, Pool **pool, Error *error);
void pool_destroy(Pool *pool);
// Runs the tasks 0 to count - 1 and returns when all are done. The calling thread runs tasks too. Calls from
// several threads run one after another.
void pool_run(Pool *pool, size_t count, PoolTask task, void *context);
// Does the same from within a task or the duty that runs as `worker`, or from the caller as worker 0. The
// threads that have nothing else to do help.
void pool_run_within(Pool *pool, int worker, size_t count, PoolTask task, void *context);
// Lets a thread that would else wait run one task of pool_run_within. False if there is none.
bool pool_help(Pool *pool, int worker);

// A pool with a duty is not for pool_run. Set the duty before anything else.
typedef void (*PoolDuty)(void *context, int worker);
void pool_set_duty(Pool *pool, PoolDuty duty, void *context);
// Has up to `count` threads run the duty once, and returns at once. Calls that are still unanswered count.
void pool_call(Pool *pool, int count);
// Lets the caller help as worker 0, until it is to answer a call itself or has been dismissed.
void pool_stand_by(Pool *pool);
// Ends pool_stand_by, or the next one if the caller is not in it.
void pool_dismiss(Pool *pool);
