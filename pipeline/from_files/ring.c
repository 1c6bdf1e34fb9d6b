#include "pipeline/from_files/ring.h"

#include <stdlib.h>

bool ring_create(Engine *engine, Ring **ring, Error *error) {
    BackendSet *set = engine_backends(engine);
    const int sections = backend_set_most(set);
    const int threads = engine_facts(engine)->threads;
    // Spare slots keep threads reading while an earlier batch is late, as a slower back end's often is.
    const int section_length = sections == 1
                                   ? threads + threads / 2 + engine_backend(engine)->info.queue_depth
                                   : 2 * (threads + engine_options(engine)->execution.streams);
    const int count = sections * section_length;
    Ring *made = calloc(1, sizeof *made + (size_t)count * sizeof(Slot));
    if (!made)
        return FAIL_NO_MEMORY(error);
    made->engine = engine;
    // The other half is for decoders, the outputs' page cache and errors of the estimate.
    made->most_bytes = memory_headroom() / 2;
    made->count = count;
    made->section_length = section_length;
    for (int i = 0; i < count; i++)
        made->slots[i].task =
            &engine_scheduler(engine)->sections[i / section_length].tasks[i % section_length];
    *ring = made;
    return true;
}

void ring_destroy(Ring *ring) {
    for (int i = 0; ring && i < ring->count; i++)
        slot_destroy(&ring->slots[i]);
    free(ring);
}
