#include "pipeline/from_files/delivery.h"

#include <string.h>

bool delivery_format(const Delivery *delivery, const Slot *slot, int thread, Error *error) {
    if (!delivery->sink->format)
        return true;
    const Measured *batch = &slot->measured;
    Span span = span_begin(STAGE_FORMAT, thread);
    const bool ok = delivery->sink->format(delivery->sink->context, batch, error);
    span_end(&span, batch->frames * batch->records_per_frame * sizeof(Record), batch->frames);
    timeline_add(engine_timeline(delivery->engine), &span);
    return ok;
}

bool delivery_write(Delivery *delivery, const Slot *slot, int thread, Error *error) {
    const Measured *batch = &slot->measured;
    const Error *problems = (const Error *)slot->problems.data;
    for (size_t i = 0; i < slot->problems.size / sizeof *problems; i++) {
        if (strcmp(problems[i].message, delivery->last_problem.message) != 0)
            delivery->sink->on_problem(delivery->sink->context, &problems[i]);
        delivery->last_problem = problems[i];
    }
    if (!batch->frames)
        return true;
    uint64_t bytes = 0;
    Span span = span_begin(STAGE_WRITE, thread);
    const bool ok = delivery->sink->write(delivery->sink->context, batch, &bytes, error);
    span_end(&span, bytes, batch->frames);
    timeline_add(engine_timeline(delivery->engine), &span);
    if (ok) {
        backend_credit(&slot->task->place, batch->frames);
        delivery->totals->frames += batch->frames;
        delivery->totals->format = batch->format;
        delivery->totals->bytes += batch->frames * frame_bytes(&batch->format);
        delivery->totals->batch_frames = greater_int(delivery->totals->batch_frames, (int)batch->frames);
    }
    return ok;
}
