#include "pipeline/from_files/run.h"

#include "pipeline/engine/examine.h"
#include "pipeline/from_files/batch_source.h"
#include "pipeline/from_files/delivery.h"
#include "pipeline/from_files/quota.h"
#include "pipeline/from_files/slot_read.h"
#include "pipeline/plan/noise_estimate.h"
#include "platform/clock.h"

#include <stdlib.h>

// Large frames get fewer slots, so that the ring stays within this.
#define RING_BYTES ((size_t)2 << 30)

// Batches shrink until this many fit into memory, so that reading, measuring and writing still overlap.
enum { LEAST_SLOTS = 4 };

typedef struct {
    Engine *engine;
    Scheduler *scheduler;
    Feed *feed;
    const Sink *sink;
    const RunControl *control;
    RunTotals *totals;
    Ring *ring;
    Intake intake;
    FeedReader **readers; // by thread
    // The sink wants more images of the first frame. One thread works alone until a batch has brought that.
    bool awaits_first_frame;
    Delivery delivery;

    Mutex feed_mutex; // guards the feed and this group
    uint64_t next_take;
    BatchSource batches;
    bool feed_ended, interrupted;

    // The scheduler's mutex guards this group.
    Quota quota;
    size_t pixel_bytes, record_bytes; // of the latest batch's slot, while more are to come
    uint64_t failed_index;            // batches from here on are dropped
    bool ended;
    Error error;
} Run;

int feed_margin(const Options *options) {
    // A pipe must also go on until its noise is known.
    return options->measuring.filter == FILTER_NLM
               ? greater_int(nlm_margin(&options->measuring), NOISE_FRAMES)
               : 0;
}

static void fail_from(Run *run, uint64_t index, const Error *error) {
    if (index < run->failed_index) {
        run->failed_index = index;
        run->error = *error;
    }
    run->ended = true;
}

// The back ends share the ring's memory evenly.
static void limit_slots(Run *run, const Slot *slot, uint64_t footprint) {
    mutex_lock(&run->scheduler->mutex);
    int *limit = &run->quota.limits[slot->task->section];
    const uint64_t by_size = 2 + RING_BYTES / slot->pixels.size,
                   by_memory = run->ring->most_bytes / (uint64_t)run->scheduler->count / footprint;
    const uint64_t most = by_memory < 1 ? 1 : by_memory < by_size ? by_memory : by_size;
    if (most < (uint64_t)*limit)
        *limit = (int)most;
    mutex_unlock(&run->scheduler->mutex);
}

// `slot` found no memory for one frame. If it is the first, it gets the others' memory, once they are free.
// False if it has had that already.
static bool give_up_slots(Run *run, const Slot *slot) {
    mutex_lock(&run->scheduler->mutex);
    Quota *quota = &run->quota;
    const bool is_first = slot == run->ring->slots, may_help = !is_first || !quota->is_starved;
    int *limit = &quota->limits[slot->task->section];
    *limit = lesser_int(*limit, is_first ? 1 : slot->task->position);
    quota->is_starved = quota->is_starved || is_first;
    mutex_unlock(&run->scheduler->mutex);
    return may_help;
}

typedef enum { TAKEN, TAKE_ENDED, TAKE_LATER, TAKE_FAILED } Take;

// Short of memory, batches shrink; and where not even one frame fits, the run goes on with fewer slots.
static Take fit_into_slot(Run *run, Slot *slot, Error *error) {
    const Sink *sink = run->sink;
    BatchFrames next;
    uint64_t footprint = 0;
    for (;;) {
        if (!batch_source_peek(&run->batches, &next, error))
            return TAKE_FAILED;
        if (!next.count)
            return TAKE_ENDED;
        // A stack's first row is at the rim of the field, and often shows nothing.
        const bool is_slice = next.frames->band != NULL;
        const bool is_first = is_slice ? next.frames->is_middle : run->awaits_first_frame;
        slot->measured.is_examined = is_slice ? next.frames->is_middle : slot->measured.index == 0;
        slot->images_wanted = sink->images_wanted ? sink->images_wanted(sink->context, is_first) : 0;
        footprint = slot_footprint(slot, run->engine, &next);
        if (next.count > 1 && footprint > run->ring->most_bytes / LEAST_SLOTS) {
            run->batches.frame_limit = next.count / 2;
            continue;
        }
        if (slot_reserve(slot, run->engine, &next, error))
            break;
        slot_release_memory(slot);
        if (error->fault != FAULT_MEMORY)
            return TAKE_FAILED;
        if (next.count == 1)
            return give_up_slots(run, slot) ? TAKE_LATER : TAKE_FAILED;
        run->batches.frame_limit = next.count / 2;
    }
    limit_slots(run, slot, footprint);
    if (!slot_take(slot, &next, error))
        return TAKE_FAILED;
    batch_source_advance(&run->batches, &next);
    slot->measured.progress = feed_progress(run->feed);
    run->next_take++;
    return TAKEN;
}

static Take take_batch(Run *run, Slot *slot, Error *error) {
    mutex_lock(&run->feed_mutex);
    const Flag *stop = run->control->stop;
    Take take = TAKE_ENDED;
    slot->measured = (Measured){.index = run->next_take, .slot = (int)(slot - run->ring->slots)};
    if (!run->feed_ended && !(stop && flag_get(stop)))
        take = fit_into_slot(run, slot, error);
    if (take == TAKE_ENDED && !run->feed_ended)
        run->interrupted = stop && flag_get(stop);
    run->feed_ended = take == TAKE_ENDED || take == TAKE_FAILED;
    mutex_unlock(&run->feed_mutex);
    return take;
}

// Threads join one by one as batches turn up, so that a short run pays for few, or all at once if there is
// plainly work for them.
static void add_workers(Run *run, const Slot *slot) {
    Scheduler *scheduler = run->scheduler;
    const int threads = scheduler->threads;
    const double progress = slot->measured.progress;
    const bool is_long = progress > 0 && progress * 2 * threads < (double)slot->measured.index + 1;
    mutex_lock(&scheduler->mutex);
    run->pixel_bytes = progress < 1 && !slot->suits_rows ? slot->pixels.size : 0;
    run->record_bytes = progress < 1 ? slot->records.size : 0;
    // A thread without a slot would only keep scratch memory of its own.
    const int room = lesser_int(threads, quota_capacity(&run->quota)) - scheduler->most_working;
    const int added = greater_int(0, is_long ? room : lesser_int(room, 1));
    scheduler->most_working += added;
    scheduler_call(scheduler, added);
    mutex_unlock(&scheduler->mutex);
}

static bool read_and_submit(Run *run, Slot *slot, Error *error) {
    // The time that a pipe kept this thread waiting is not the back end's.
    slot->task->ticket.taken_at = clock_now();
    const bool is_one_by_one = run->batches.nlm && slot->task->place.backend->info.filter_batches == 1;
    const bool alone = is_one_by_one || (slot->measured.index == 0 && slot->measured.progress >= 1);
    if (!run->awaits_first_frame) {
        if (!alone)
            add_workers(run, slot);
        // If a GPU fails, the CPU needs all its threads for a heavy batch.
        return slot_fill(slot, &run->intake, alone || run->batches.nlm, error);
    }
    const size_t taken = slot->measured.frames;
    const bool ok = slot_fill(slot, &run->intake, true, error);
    run->awaits_first_frame = slot->problems.size / sizeof(Error) == taken;
    return ok;
}

static Slot *slot_of(const Run *run, const Task *task) {
    return &run->ring->slots[task->section * run->ring->section_length + task->position];
}

static Offer offer(void *context) {
    const Run *run = context;
    const Quota *quota = &run->quota;
    return (Offer){.has_frames = !run->ended,
                   .may_stall = feed_is_live(run->feed),
                   .is_heavy = quota->is_heavy,
                   .only = quota->is_starved ? run->scheduler->sections[0].backend : NULL,
                   .bytes_left = forecast_bytes_left(&quota->forecast, quota->progress)};
}

static Terms terms(void *context, int section) {
    const Run *run = context;
    return quota_terms(&run->quota, section);
}

static TaskState start(void *context, Task *task, int thread) {
    Run *run = context;
    Slot *slot = slot_of(run, task);
    const size_t pixel_bytes = run->pixel_bytes, record_bytes = run->record_bytes;
    Error error;
    for (int i = 1; run->quota.is_starved && i < run->ring->count; i++)
        slot_release_memory(&run->ring->slots[i]);
    slot->thread = thread;
    slot->problems.size = 0;
    slot->in_flight = false;
    scheduler_unlock_for_long(run->scheduler);
    slot_prepare(slot, run->engine, pixel_bytes, record_bytes);
    const Take take = take_batch(run, slot, &error);
    const bool ok = take == TAKEN ? read_and_submit(run, slot, &error) : take != TAKE_FAILED;
    mutex_lock(&run->scheduler->mutex);
    if (!ok)
        fail_from(run, slot->measured.index, &error);
    run->ended = run->ended || take == TAKE_ENDED;
    task->index = slot->measured.index;
    if (slot->in_flight)
        quota_note_submitted(&run->quota, slot);
    return take != TAKEN ? TASK_FREE : slot->in_flight ? TASK_SUBMITTED : TASK_READY;
}

static void complete(void *context, Task *task, const Error *failure, int thread) {
    Run *run = context;
    Slot *slot = slot_of(run, task);
    Error error;
    scheduler_unlock_for_long(run->scheduler);
    if (!failure &&
        !(slot_finish(slot, run->engine, &error) && delivery_format(&run->delivery, slot, thread, &error)))
        failure = &error;
    mutex_lock(&run->scheduler->mutex);
    if (failure)
        fail_from(run, task->index, failure);
}

static void deliver(void *context, Task *task, int thread) {
    Run *run = context;
    const Slot *slot = slot_of(run, task);
    Error error;
    const bool is_wanted = task->index < run->failed_index;
    scheduler_unlock_for_long(run->scheduler);
    const bool ok = !is_wanted || delivery_write(&run->delivery, slot, thread, &error);
    mutex_lock(&run->scheduler->mutex);
    if (!ok)
        fail_from(run, task->index, &error);
    quota_note_written(&run->quota, slot, engine_timeline(run->engine));
}

// Replays the largest batch that the leading back end still has in the ring.
static bool replay(const Run *run, Error *error) {
    Slot *largest = NULL;
    for (Slot *slot = run->ring->slots; slot < run->ring->slots + run->ring->count; slot++)
        if (slot->task->place.backend == engine_backend(run->engine) &&
            (!largest || slot->held.count > largest->held.count))
            largest = slot;
    if (!largest)
        return true;
    slot_read_held(largest, &run->intake);
    return !largest->held.count ||
           engine_replay_staged(run->engine, &largest->held, run->control->replay, error);
}

static void run_batches(Run *run) {
    Scheduler *scheduler = run->scheduler;
    for (int i = 0; i < run->ring->count; i++)
        run->ring->slots[i].held.count = 0;
    run->quota = quota_open(run->ring, run->batches.nlm != NULL);
    mutex_init(&run->feed_mutex);
    mutex_lock(&scheduler->mutex);
    scheduler_set_supplier(scheduler, (Supplier){run, offer, terms, start, complete, deliver}, 1);
    scheduler_admit_gpus(scheduler, engine_timeline(run->engine));
    scheduler_work_until(scheduler, NULL);
    scheduler_set_supplier(scheduler, (Supplier){0}, 0);
    mutex_unlock(&scheduler->mutex);
    mutex_destroy(&run->feed_mutex);
}

static bool measure_feed(Run *run, Error *error) {
    const double began_at = clock_now();
    if (batch_source_open(&run->batches, run->engine, run->feed, &run->totals->noise, &run->error))
        run_batches(run);
    else
        run->failed_index = 0;
    batch_source_close(&run->batches);
    run->totals->seconds = clock_now() - began_at;
    if (run->failed_index != UINT64_MAX) {
        *error = run->error;
        return false;
    }
    if (run->interrupted)
        return FAIL(error, FAULT_INTERRUPTED, "interrupted");
    return !run->control->replay || !is_fusable(&engine_options(run->engine)->measuring) ||
           replay(run, error);
}

bool run_feed(Ring *ring, Feed *feed, const Sink *sink, const RunControl *control, RunTotals *totals,
              Error *error) {
    Engine *engine = ring->engine;
    const size_t threads = (size_t)engine_facts(engine)->threads;
    *totals = (RunTotals){0};
    Run run = {.engine = engine,
               .scheduler = engine_scheduler(engine),
               .feed = feed,
               .sink = sink,
               .control = control,
               .totals = totals,
               .ring = ring,
               .readers = calloc(threads, sizeof(FeedReader *)),
               .awaits_first_frame = sink->images_wanted && sink->images_wanted(sink->context, true) !=
                                                                sink->images_wanted(sink->context, false),
               .delivery = {.engine = engine, .sink = sink, .totals = totals},
               .failed_index = UINT64_MAX};
    run.intake = (Intake){engine, feed, sink, control->stop, run.readers};
    const bool ok = run.readers ? measure_feed(&run, error) : FAIL_NO_MEMORY(error);
    for (size_t i = 0; run.readers && i < threads; i++)
        feed_reader_destroy(run.readers[i]);
    free(run.readers);
    return ok;
}
