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
    Mutex lock; // guards the rest
    Condition work_arrived, work_done;
    Loop *loops; // the oldest first
    PoolDuty duty;
    void *duty_context;
    int calls;   // to the duty, that no thread has answered yet
    int on_duty; // threads, without the caller
    bool closing, is_starting, is_standing_by, is_dismissed;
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

// False if no loop has a task left.
static bool run_any_task(Pool *pool, int worker) {
    Loop *loop = pool->loops;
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
    const PoolThread *own = context;
    Pool *pool = own->pool;
    const int worker = (int)(own - pool->workers);
    mutex_lock(&pool->lock);
    while (!pool->closing) {
        if (pool->calls > 0) {
            pool->calls--;
            pool->on_duty++;
            mutex_unlock(&pool->lock);
            pool->duty(pool->duty_context, worker);
            mutex_lock(&pool->lock);
            pool->on_duty--;
        } else if (!run_any_task(pool, worker)) {
            condition_wait(&pool->work_arrived, &pool->lock);
        }
    }
    mutex_unlock(&pool->lock);
}

// Starts threads until `wanted` are off duty, not counting the caller. The lock must be held, and is released
// meanwhile, so that the first threads can work already.
static void start_workers(Pool *pool, size_t wanted) {
    if (pool->is_starting)
        return;
    pool->is_starting = true;
    while (pool->started < pool->threads && (size_t)(pool->started - 1 - pool->on_duty) < wanted) {
        PoolThread *worker = &pool->workers[pool->started++];
        worker->pool = pool;
        mutex_unlock(&pool->lock);
        Error ignored;
        const bool has_started = thread_start(serve, worker, &worker->thread, &ignored);
        mutex_lock(&pool->lock);
        if (!has_started)
            pool->threads = --pool->started; // the threads that did start can do all the work
    }
    pool->is_starting = false;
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
    mutex_lock(&pool->turn);
    pool_run_within(pool, 0, count, task, context);
    mutex_unlock(&pool->turn);
}

void pool_run_within(Pool *pool, int worker, size_t count, PoolTask task, void *context) {
    Loop loop = {.task = task, .context = context, .count = count};
    mutex_lock(&pool->lock);
    *link_to(pool, NULL) = &loop;
    if (count > 1) {
        condition_broadcast(&pool->work_arrived);
        condition_broadcast(&pool->work_done); // where the caller stands by
        start_workers(pool, count - 1);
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
    const bool has_helped = run_any_task(pool, worker);
    mutex_unlock(&pool->lock);
    return has_helped;
}

void pool_set_duty(Pool *pool, PoolDuty duty, void *context) {
    pool->duty = duty;
    pool->duty_context = context;
}

void pool_call(Pool *pool, int count) {
    mutex_lock(&pool->lock);
    const int added = count - pool->calls;
    if (added > 0) {
        pool->calls = count;
        if (pool->is_standing_by)
            condition_broadcast(&pool->work_done);
        (added > 1 ? condition_broadcast : condition_signal)(&pool->work_arrived);
    }
    start_workers(pool, (size_t)(count - pool->is_standing_by));
    mutex_unlock(&pool->lock);
}

void pool_stand_by(Pool *pool) {
    mutex_lock(&pool->lock);
    pool->is_standing_by = true;
    while (!pool->is_dismissed && pool->calls == 0)
        if (!run_any_task(pool, 0))
            condition_wait(&pool->work_done, &pool->lock);
    pool->calls -= !pool->is_dismissed;
    pool->is_standing_by = pool->is_dismissed = false;
    mutex_unlock(&pool->lock);
}

void pool_dismiss(Pool *pool) {
    mutex_lock(&pool->lock);
    pool->is_dismissed = true;
    condition_broadcast(&pool->work_done);
    mutex_unlock(&pool->lock);
}
