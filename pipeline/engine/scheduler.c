// Every thread does whatever is most urgent: deliver the next batch, finish one that a back end is done with,
// start a new one, or watch those in flight. So even one thread overlaps its own work with a GPU's. A thread
// with nothing to do goes back to the pool, where it helps with the rows of other threads' batches.
#include "pipeline/engine/scheduler.h"

#include "platform/clock.h"

#include <stdlib.h>

// So many batches of a caller's frames may be queued on a GPU, however few threads there are.
enum { LEAST_SECTION_LENGTH = 32 };
enum { CALLER = 0 };

// With --sync block, several back ends are asked this often whether they are done.
#define WATCH_PERIOD_S 1e-4
// If no thread has worked for longer than this, the batches in flight may have been done for a while.
#define LONGEST_ABSENCE_S 1e-4
// An H100's link takes 0.45 ms for this, and a core 0.3 ms for a band of a clean frame.
#define LEAST_BACKLOG_TO_HELP_BYTES ((size_t)24 << 20)

static Offer offer_of(const Scheduler *scheduler) {
    const Supplier *supplier = &scheduler->supplier;
    return supplier->offer ? supplier->offer(supplier->context) : (Offer){0};
}

static bool has_reached_goal(const Scheduler *scheduler) {
    return scheduler->goal ? *scheduler->goal : !scheduler->in_use && !offer_of(scheduler).has_frames;
}

// It is the first free one, so that the others never need memory.
static Task *free_task(const Section *section, int limit) {
    for (int i = 0; i < limit; i++)
        if (section->tasks[i].state == TASK_FREE)
            return &section->tasks[i];
    return NULL;
}

// Gives a free task of the back end that should have the next batch, or NULL if it is best to wait.
static Task *task_to_start(Scheduler *scheduler, const Offer *offer) {
    if (!offer->has_frames || (offer->may_stall && scheduler->queued && !scheduler->is_watched))
        return NULL;
    Task *tasks[MOST_BACKENDS];
    for (int i = 0; i < scheduler->count; i++) {
        const Backend *backend = scheduler->sections[i].backend;
        Pace *pace = &scheduler->paces[i];
        pace->terms = scheduler->supplier.terms(scheduler->supplier.context, i);
        pace->is_cpu = backend_works_on_host(backend);
        pace->is_wary = pace->is_cpu && offer->is_heavy;
        pace->is_usable =
            pace->terms.tasks > 0 && (offer->only ? offer->only == backend : !backend_has_failed(backend));
        tasks[i] = free_task(&scheduler->sections[i], pace->terms.tasks);
        pace->terms.has_room = pace->terms.has_room && tasks[i];
    }
    const int chosen = pace_choose(scheduler->paces, scheduler->count, offer->bytes_left, clock_now());
    return chosen < 0 ? NULL : tasks[chosen];
}

static Task *task_to_deliver(const Scheduler *scheduler) {
    for (int i = 0; scheduler->supplier.deliver && i < scheduler->count; i++) {
        const Section *section = &scheduler->sections[i];
        for (Task *task = section->tasks; task < section->tasks + section->used; task++)
            if (task->state == TASK_READY && task->index == scheduler->next_delivery)
                return task;
    }
    return NULL;
}

// The oldest submitted batch of each back end that has one.
typedef struct {
    int count;
    Task *tasks[MOST_BACKENDS];
    size_t least_backlog_bytes; // that any of these back ends has queued behind that batch
} Oldest;

static Oldest oldest_submitted(const Scheduler *scheduler) {
    Oldest oldest = {.least_backlog_bytes = SIZE_MAX};
    for (int i = 0; i < scheduler->count; i++) {
        const Section *section = &scheduler->sections[i];
        Task *first = NULL;
        size_t bytes = 0;
        for (Task *task = section->tasks; section->queued && task < section->tasks + section->used; task++) {
            if (task->state != TASK_SUBMITTED)
                continue;
            bytes += batch_bytes(&task->place.batch);
            first = first && first->index < task->index ? first : task;
        }
        if (!first)
            continue;
        oldest.tasks[oldest.count++] = first;
        bytes -= batch_bytes(&first->place.batch);
        if (bytes < oldest.least_backlog_bytes)
            oldest.least_backlog_bytes = bytes;
    }
    return oldest;
}

static Task *first_done(const Oldest *oldest) {
    for (int i = 0; i < oldest->count; i++)
        if (backend_is_done(&oldest->tasks[i]->place))
            return oldest->tasks[i];
    return NULL;
}

// Batches that nobody is waiting for need no thread. The caller finishes them when it comes back.
static bool needs_watcher(const Scheduler *scheduler, const Offer *offer) {
    return scheduler->queued && !scheduler->is_watched &&
           (offer->has_frames || (scheduler->caller_waits && !has_reached_goal(scheduler)));
}

void scheduler_unlock_for_long(Scheduler *scheduler) {
    if (scheduler->working < scheduler->most_working) {
        const Offer offer = offer_of(scheduler);
        if (needs_watcher(scheduler, &offer) || task_to_deliver(scheduler) ||
            task_to_start(scheduler, &offer))
            pool_call(scheduler->pool, 1);
    }
    mutex_unlock(&scheduler->mutex);
}

// The steps are entered and left with the mutex held.

static void leave_task(Scheduler *scheduler, Task *task, TaskState state) {
    task->state = state;
    scheduler->in_use -= state == TASK_FREE;
}

static void complete(Scheduler *scheduler, Task *task, const Error *failure, int thread) {
    const Supplier *supplier = &scheduler->supplier;
    const Batch *batch = &task->place.batch;
    // Frames in GPU memory say nothing of the link, which sets the pace for all others.
    const bool is_sample = !batch->frames.on_gpu && task->ticket.taken_at >= scheduler->unseen_until;
    supplier->complete(supplier->context, task, failure, thread);
    pace_finish(&scheduler->paces[task->section], task->ticket, is_sample ? (double)batch_bytes(batch) : 0,
                clock_now());
    leave_task(scheduler, task, supplier->deliver ? TASK_READY : TASK_FREE);
}

static void start_step(Scheduler *scheduler, Task *task, int thread) {
    Section *section = &scheduler->sections[task->section];
    Pace *pace = &scheduler->paces[task->section];
    task->state = TASK_BUSY;
    task->place.submit_s = 0;
    task->ticket = pace_take(pace, clock_now());
    section->used = greater_int(section->used, task->position + 1);
    scheduler->in_use++;
    const TaskState state = scheduler->supplier.start(scheduler->supplier.context, task, thread);
    if (state != TASK_SUBMITTED) {
        pace_finish(pace, task->ticket, 0, 0);
        leave_task(scheduler, task, state);
    } else if (backend_has_queued(&task->place)) {
        task->state = TASK_SUBMITTED;
        section->queued++;
        scheduler->queued++;
    } else {
        complete(scheduler, task, NULL, thread);
    }
}

// If the batch is not known to be done, this thread is the watcher while it waits.
static void finish_step(Scheduler *scheduler, Task *task, bool is_done, int thread) {
    Error error;
    task->state = TASK_BUSY;
    scheduler->sections[task->section].queued--;
    scheduler->queued--;
    if (!is_done) {
        scheduler->is_watched = true;
        scheduler_unlock_for_long(scheduler);
    } else {
        mutex_unlock(&scheduler->mutex);
    }
    const bool ok = backend_finish(&task->place, thread, &error);
    mutex_lock(&scheduler->mutex);
    scheduler->is_watched = scheduler->is_watched && is_done;
    complete(scheduler, task, ok ? NULL : &error, thread);
}

// A thread that waited for one back end would leave the others idle, and would take them for slow. So it asks
// each in turn, and helps with a band of rows if the GPUs have enough to do for that long.
static void watch_step(Scheduler *scheduler, const Oldest *oldest, const Offer *offer, int thread) {
    const bool may_help = !offer->is_heavy && oldest->least_backlog_bytes >= LEAST_BACKLOG_TO_HELP_BYTES;
    scheduler->is_watched = true;
    scheduler_unlock_for_long(scheduler);
    Task *done = first_done(oldest);
    if (!done && !(may_help && pool_help(scheduler->pool, thread))) {
        if (scheduler->sync == SYNC_BLOCK)
            clock_sleep(WATCH_PERIOD_S);
        else if (scheduler->sync == SYNC_YIELD)
            thread_yield();
    }
    mutex_lock(&scheduler->mutex);
    scheduler->is_watched = false;
    if (done)
        finish_step(scheduler, done, true, thread);
}

static void deliver_step(Scheduler *scheduler, Task *task, int thread) {
    task->state = TASK_BUSY;
    scheduler->supplier.deliver(scheduler->supplier.context, task, thread);
    scheduler->next_delivery++;
    leave_task(scheduler, task, TASK_FREE);
}

// The watcher asks after its batches without the mutex, so no other thread may finish one meanwhile.
static Oldest unwatched(const Scheduler *scheduler) {
    return scheduler->is_watched ? (Oldest){0} : oldest_submitted(scheduler);
}

// False if there is nothing to do for now.
static bool do_next_step(Scheduler *scheduler, int thread) {
    Task *to_deliver = task_to_deliver(scheduler);
    if (to_deliver) {
        deliver_step(scheduler, to_deliver, thread);
        return true;
    }
    const Offer offer = offer_of(scheduler);
    const Oldest oldest = unwatched(scheduler);
    Task *to_start = task_to_start(scheduler, &offer);
    Task *done = to_start ? first_done(&oldest) : NULL;
    const bool has_one_queue =
        scheduler->count == 1 || (oldest.count == 1 && (!offer.has_frames || offer.only));
    if (done)
        finish_step(scheduler, done, true, thread);
    else if (to_start)
        start_step(scheduler, to_start, thread);
    else if (!needs_watcher(scheduler, &offer))
        return false;
    else if (has_one_queue)
        finish_step(scheduler, oldest.tasks[0], false, thread);
    else
        watch_step(scheduler, &oldest, &offer, thread);
    return true;
}

static void begin_work(Scheduler *scheduler) {
    if (scheduler->working++ == 0 && clock_now() - scheduler->left_at > LONGEST_ABSENCE_S)
        scheduler->unseen_until = clock_now();
}

static void end_work(Scheduler *scheduler) {
    if (--scheduler->working == 0)
        scheduler->left_at = clock_now();
}

static void work_in_background(void *context, int thread) {
    Scheduler *scheduler = context;
    mutex_lock(&scheduler->mutex);
    if (scheduler->working < scheduler->most_working) {
        begin_work(scheduler);
        while (do_next_step(scheduler, thread))
            if (scheduler->caller_waits && has_reached_goal(scheduler))
                pool_dismiss(scheduler->pool);
        end_work(scheduler);
    }
    mutex_unlock(&scheduler->mutex);
}

void scheduler_work_until(Scheduler *scheduler, const bool *goal) {
    scheduler->goal = goal;
    scheduler->caller_waits = true;
    begin_work(scheduler);
    while (!has_reached_goal(scheduler)) {
        if (do_next_step(scheduler, CALLER))
            continue;
        end_work(scheduler);
        mutex_unlock(&scheduler->mutex);
        pool_stand_by(scheduler->pool);
        mutex_lock(&scheduler->mutex);
        begin_work(scheduler);
    }
    end_work(scheduler);
    scheduler->caller_waits = false;
}

void scheduler_submit_quickly(Scheduler *scheduler) {
    begin_work(scheduler);
    for (Offer offer; (offer = offer_of(scheduler)).has_frames && offer.is_quick;) {
        Task *task = task_to_start(scheduler, &offer);
        if (task && !backend_works_on_host(task->place.backend)) {
            start_step(scheduler, task, CALLER);
            continue;
        }
        const Oldest oldest = unwatched(scheduler);
        if ((task = first_done(&oldest)) == NULL)
            break;
        finish_step(scheduler, task, true, CALLER);
    }
    end_work(scheduler);
}

void scheduler_call(Scheduler *scheduler, int threads) {
    threads = lesser_int(threads, scheduler->most_working - scheduler->working);
    if (threads > 0 && offer_of(scheduler).has_frames)
        pool_call(scheduler->pool, threads);
}

void scheduler_admit_gpus(Scheduler *scheduler, Timeline *timeline) {
    if (scheduler->count == backend_set_most(scheduler->backends))
        return;
    backend_set_admit_gpus(scheduler->backends, timeline);
    scheduler->count = backend_set_count(scheduler->backends);
}

// A pace includes the supplier's own work, such as decoding, so it does not hold for another supplier.
void scheduler_set_supplier(Scheduler *scheduler, Supplier supplier, int most_working) {
    scheduler->supplier = supplier;
    scheduler->most_working = most_working;
    scheduler->next_delivery = 0;
    for (int i = 0; i < scheduler->count; i++) {
        scheduler->paces[i] = (Pace){0};
        scheduler->sections[i].used = 0;
    }
}

Pool *scheduler_helpers(const Scheduler *scheduler) {
    return scheduler->threads > 1 ? scheduler->pool : NULL;
}

bool scheduler_create(BackendSet *backends, int threads, const Execution *execution, Scheduler **created,
                      Error *error) {
    const int sections = backend_set_most(backends);
    const int length = greater_int(LEAST_SECTION_LENGTH, 2 * (threads + execution->streams));
    Scheduler *scheduler = calloc(1, sizeof *scheduler + (size_t)sections * (size_t)length * sizeof(Task));
    if (!scheduler)
        return FAIL_NO_MEMORY(error);
    if (!pool_create(threads, &scheduler->pool, error)) {
        free(scheduler);
        return false;
    }
    pool_set_duty(scheduler->pool, work_in_background, scheduler);
    scheduler->backends = backends;
    scheduler->threads = threads;
    scheduler->section_length = length;
    scheduler->sync = execution->sync;
    mutex_init(&scheduler->mutex);
    for (int i = 0; i < sections; i++) {
        Section *section = &scheduler->sections[i];
        *section = (Section){.backend = backend_set_at(backends, i),
                             .tasks = scheduler->tasks + (ptrdiff_t)i * length};
        for (int position = 0; position < length; position++)
            section->tasks[position] =
                (Task){.place.backend = section->backend, .section = i, .position = position};
    }
    *created = scheduler;
    return true;
}

void scheduler_destroy(Scheduler *scheduler) {
    if (!scheduler)
        return;
    pool_destroy(scheduler->pool);
    for (int i = 0; i < scheduler->count * scheduler->section_length; i++)
        backend_close_slot(&scheduler->tasks[i].place);
    mutex_destroy(&scheduler->mutex);
    free(scheduler);
}
