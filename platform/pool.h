// A parallel loop on threads that start when they are first needed and then stay.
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
// Does the same from within a task that runs as `worker`. The threads that pool_run has no task left for
// help.
void pool_run_within(Pool *pool, int worker, size_t count, PoolTask task, void *context);
// Lets a task that would else wait run one task of pool_run_within. False if there is none.
bool pool_help(Pool *pool, int worker);
