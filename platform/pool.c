#include "platform/pool.h"

#include "platform/thread.h"

#include <stdlib.h>

typedef struct {
    Pool *pool;
    Thread *thread;
} PoolThread;

typedef struct Loop {
    PoolTask task;
    void *context;
    size_t count, next, finished;
    struct Loop *later;
} Loop;

struct Pool {
    Mutex turn; // held for a whole pool_run
    Mutex lock; // guards the loops
    Condition work_arrived, work_done;
    Loop *loops; // that of pool_run, and then those within its tasks
    bool closing;
    int threads, started; // both count the caller, who is worker 0
    PoolThread workers[];
};

// The caller of these three must hold the lock.

static void run_next_task(Pool *pool, Loop *loop, int worker) {
    const size_t index = loop->next++;
    mutex_unlock(&pool->lock);
    loop->task(loop->context, index, worker);
    mutex_lock(&pool->lock);
    if (++loop->finished == loop->count)
        condition_broadcast(&pool->work_done);
}

// False if neither `loop` nor a later one has a task left.
static bool run_any_task(Pool *pool, Loop *loop, int worker) {
    while (loop && loop->next == loop->count)
        loop = loop->later;
    if (loop)
        run_next_task(pool, loop, worker);
    return loop != NULL;
}

// For NULL it gives the end of the list.
static Loop **link_to(Pool *pool, const Loop *loop) {
    Loop **link = &pool->loops;
    while (*link != loop)
        link = &(*link)->later;
    return link;
}

static void serve(void *context) {
    const PoolThread *worker = context;
    Pool *pool = worker->pool;
    mutex_lock(&pool->lock);
    while (!pool->closing)
        if (!run_any_task(pool, pool->loops, (int)(worker - pool->workers)))
            condition_wait(&pool->work_arrived, &pool->lock);
    mutex_unlock(&pool->lock);
}

static void start_workers(Pool *pool, size_t wanted) {
    while (pool->started < pool->threads && (size_t)pool->started < wanted) {
        PoolThread *worker = &pool->workers[pool->started];
        worker->pool = pool;
        Error ignored;
        if (thread_start(serve, worker, &worker->thread, &ignored))
            pool->started++;
        else
            pool->threads = pool->started; // the threads that did start can do all the work
    }
}

bool pool_create(int threads, Pool **pool, Error *error) {
    threads = threads < 1 ? 1 : threads;
    Pool *created = calloc(1, sizeof *created + (size_t)threads * sizeof(PoolThread));
    if (!created)
        return FAIL_NO_MEMORY(error);
    mutex_init(&created->turn);
    mutex_init(&created->lock);
    condition_init(&created->work_arrived);
    condition_init(&created->work_done);
    created->threads = threads;
    created->started = 1;
    *pool = created;
    return true;
}

void pool_destroy(Pool *pool) {
    if (!pool)
        return;
    mutex_lock(&pool->lock);
    pool->closing = true;
    condition_broadcast(&pool->work_arrived);
    mutex_unlock(&pool->lock);
    for (int worker = 1; worker < pool->started; worker++)
        thread_join(pool->workers[worker].thread);
    condition_destroy(&pool->work_done);
    condition_destroy(&pool->work_arrived);
    mutex_destroy(&pool->lock);
    mutex_destroy(&pool->turn);
    free(pool);
}

void pool_run(Pool *pool, size_t count, PoolTask task, void *context) {
    Loop loop = {.task = task, .context = context, .count = count};
    mutex_lock(&pool->turn);
    mutex_lock(&pool->lock);
    pool->loops = &loop;
    mutex_unlock(&pool->lock);

    if (count > 1)
        condition_broadcast(&pool->work_arrived);
    start_workers(pool, count);

    mutex_lock(&pool->lock);
    while (loop.finished < count)
        if (!run_any_task(pool, &loop, 0))
            condition_wait(&pool->work_done, &pool->lock);
    pool->loops = NULL;
    mutex_unlock(&pool->lock);
    mutex_unlock(&pool->turn);
}

void pool_run_within(Pool *pool, int worker, size_t count, PoolTask task, void *context) {
    Loop loop = {.task = task, .context = context, .count = count};
    mutex_lock(&pool->lock);
    *link_to(pool, NULL) = &loop;
    if (count > 1) {
        condition_broadcast(&pool->work_arrived);
        condition_broadcast(&pool->work_done); // where pool_run's caller waits
    }
    while (loop.next < count)
        run_next_task(pool, &loop, worker);
    while (loop.finished < count)
        condition_wait(&pool->work_done, &pool->lock);
    *link_to(pool, &loop) = loop.later;
    mutex_unlock(&pool->lock);
}

bool pool_help(Pool *pool, int worker) {
    mutex_lock(&pool->lock);
    const bool has_helped = run_any_task(pool, pool->loops->later, worker);
    mutex_unlock(&pool->lock);
    return has_helped;
}
