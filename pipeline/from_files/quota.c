#include "pipeline/from_files/quota.h"

#include "platform/clock.h"

#include <math.h>

// With fewer batches than this in its queue, a GPU's link is about to idle.
enum { LEAST_QUEUED = 2 };

Quota quota_open(const Ring *ring, bool is_heavy) {
    Scheduler *scheduler = engine_scheduler(ring->engine);
    Quota quota = {.scheduler = scheduler, .is_heavy = is_heavy, .forecast = forecast_begin(clock_now())};
    for (int i = 0; i < MOST_BACKENDS; i++) {
        quota.limits[i] = ring->section_length;
        quota.most[i] = LEAST_QUEUED + scheduler->threads / 2.0;
    }
    backend_set_note_cpu_work(scheduler->backends, 0, 0, NAN);
    return quota;
}

static int limit_of(const Quota *quota, int section) {
    const int filter_batches = quota->scheduler->sections[section].backend->info.filter_batches;
    return quota->is_heavy ? lesser_int(filter_batches, quota->limits[section]) : quota->limits[section];
}

int quota_capacity(const Quota *quota) {
    int slots = 0;
    for (int i = 0; i < quota->scheduler->count; i++)
        slots += limit_of(quota, i);
    return slots;
}

Terms quota_terms(const Quota *quota, int section) {
    const Scheduler *scheduler = quota->scheduler;
    if (quota->is_starved)
        return (Terms){.tasks = section == 0, .has_room = !scheduler->in_use};
    const Section *own = &scheduler->sections[section];
    const int limit = limit_of(quota, section);
    // A lone back end may have a batch for each reading thread beside its queue. If only the queue counted,
    // the threads would all wait and then all read, and leave it idle meanwhile.
    const double most = scheduler->count == 1 ? own->backend->info.queue_depth + scheduler->most_working
                                              : quota->most[section];
    const bool has_room = backend_works_on_host(own->backend) || scheduler->paces[section].in_flight < most;
    return (Terms){.tasks = limit,
                   .has_room = has_room,
                   .batch_bytes = quota->batch_bytes,
                   .window_bytes = limit * quota->batch_bytes};
}

static double bytes_in(const Slot *slot) {
    return (double)slot->measured.frames * (double)frame_bytes(&slot->measured.format);
}

// A GPU gets as many reading threads as keep its queue short but never empty. The rest are the CPU's.
void quota_note_submitted(Quota *quota, const Slot *slot) {
    const int index = slot->task->section;
    const Section *section = &quota->scheduler->sections[index];
    double *most = &quota->most[index];
    quota->progress = fmax(quota->progress, slot->measured.progress);
    quota->batch_bytes = bytes_in(slot);
    if (backend_was_held_up(&slot->task->place) ||
        section->queued > LEAST_QUEUED + section->backend->info.queue_depth)
        *most = fmax(*most - 0.5, LEAST_QUEUED);
    else if ((slot->was_read_by_rows || section->queued < LEAST_QUEUED) &&
             quota->scheduler->paces[index].in_flight + 2 >= *most)
        *most = fmin(*most + 0.5, limit_of(quota, index));
}

void quota_note_written(Quota *quota, const Slot *slot, Timeline *timeline) {
    Scheduler *scheduler = quota->scheduler;
    const BackendSlot *place = &slot->task->place;
    if (backend_set_most(scheduler->backends) == 1)
        return;
    const int side_by_side = quota->is_heavy ? 1 : scheduler->threads;
    const double cpu_s = backend_works_on_host(place->backend) ? place->submit_s / side_by_side : 0;
    forecast_add(&quota->forecast, slot->measured.progress, bytes_in(slot), cpu_s, clock_now());
    backend_set_note_cpu_work(scheduler->backends, bytes_in(slot), cpu_s, quota->forecast.cpu_left_s);
    scheduler_admit_gpus(scheduler, timeline);
}
