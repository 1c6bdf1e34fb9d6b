#include "pipeline/engine/pace.h"

#include <math.h>

// A GPU's first batches also load its kernels.
enum { LEAST_GPU_SAMPLES = 4 };
// A back end that was too slow gets another try after this many of its batches' times, which costs 2%.
enum { RETRY_MULTIPLE = 50 };

static bool is_measured(const Pace *pace) {
    return pace->samples >= (pace->is_cpu ? 1 : LEAST_GPU_SAMPLES);
}

static double next_latency_s(const Pace *pace) {
    return (pace->terms.batches_share_time ? (pace->in_flight + 1) * pace->period_s : pace->latency_s) *
           pace->terms.batch_bytes;
}

// Whether faster back ends would run out of work, or out of room for results, before this one's batch is
// done.
static bool would_hold_up(const Pace *paces, int count, int index, double bytes_left, double now) {
    const Pace *own = &paces[index];
    double rate = 0, window_bytes = 0, least_latency_s = INFINITY;
    for (int i = 0; i < count; i++) {
        const Pace *other = &paces[i];
        if (i == index || !other->is_usable)
            continue;
        if (own->is_wary && !(is_measured(own) && is_measured(other)))
            return true;
        if (other->samples == 0)
            continue;
        rate += 1 / other->period_s;
        window_bytes += other->terms.window_bytes;
        least_latency_s = fmin(least_latency_s, next_latency_s(other));
    }
    if (!is_measured(own) || rate == 0)
        return false;
    const double latency_s = next_latency_s(own);
    if (latency_s > least_latency_s + bytes_left / rate)
        return true;
    return latency_s > least_latency_s + window_bytes / rate && 1 / own->period_s < rate &&
           now - own->last_taken_at < RETRY_MULTIPLE * latency_s;
}

// A GPU costs a thread only the reading, so GPUs come first: the one whose queue will be empty soonest.
int pace_choose(const Pace *paces, int count, double bytes_left, double now) {
    int best = -1;
    double best_wait_s = INFINITY;
    for (int i = 0; i < count; i++) {
        const Pace *pace = &paces[i];
        if (!pace->is_usable || !pace->terms.has_room || would_hold_up(paces, count, i, bytes_left, now))
            continue;
        const double wait_s = pace->is_cpu ? INFINITY : pace->in_flight * pace->period_s;
        if (best < 0 || wait_s < best_wait_s) {
            best = i;
            best_wait_s = wait_s;
        }
    }
    return best;
}

PaceTicket pace_take(Pace *pace, double now) {
    pace->last_taken_at = now;
    return (PaceTicket){now, ++pace->in_flight};
}

// Disturbances only ever slow a batch down, so a fast one counts for more.
static double blend(double mean, double sample) {
    return mean + (sample - mean) * (mean == 0 ? 1 : sample < mean / 2 ? 0.75 : 0.125);
}

void pace_finish(Pace *pace, PaceTicket ticket, double bytes, double now) {
    const int beside = ticket.in_flight > pace->in_flight ? ticket.in_flight : pace->in_flight;
    pace->in_flight--;
    if (bytes == 0)
        return;
    const double latency_s = fmax(now - ticket.taken_at, 1e-9) / bytes;
    pace->latency_s = blend(pace->latency_s, latency_s);
    pace->period_s = blend(pace->period_s, latency_s / beside);
    pace->samples += pace->samples < LEAST_GPU_SAMPLES;
}
