#include "pipeline/api/handle.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LARGEST_STRUCTURE = 4096 };
#define FIRST_LISTENER_SIZE (offsetof(PipelineListener, stop) + sizeof(long *))

bool api_finish(bool succeeded, const Error *error, PipelineError *to_caller) {
    if (!succeeded && to_caller) {
        to_caller->code = (int)error->fault;
        (void)snprintf(to_caller->message, sizeof to_caller->message, "%s", error->message);
    }
    return succeeded;
}

bool api_take_structure(const void *given, const char *name, size_t first_size, void *ours, size_t our_size,
                        Error *error) {
    const size_t size = *(const size_t *)given;
    if (size < first_size || size > LARGEST_STRUCTURE)
        return FAIL(error, FAULT_USAGE, "%s: set its member `size` to sizeof(%s)", name, name);
    for (size_t i = our_size; i < size; i++)
        if (((const char *)given)[i] != 0)
            return FAIL(error, FAULT_USAGE, "%s: it uses members that are newer than this library, %s", name,
                        pipeline_version());
    memset(ours, 0, our_size);
    memcpy(ours, given, size < our_size ? size : our_size);
    return true;
}

bool api_take_listener(const PipelineListener *callers, PipelineListener *listener, Error *error) {
    *listener = (PipelineListener){0};
    return !callers || api_take_structure(callers, "PipelineListener", FIRST_LISTENER_SIZE, listener,
                                          sizeof *listener, error);
}

const char *pipeline_version(void) {
    return PIPELINE_VERSION_TEXT;
}

RequiredSize api_required_size(const Pipeline *pipeline) {
    RequiredSize required = *engine_required_size(pipeline->engine);
    required.calibrated = pipeline->rows.rig.frames;
    return required;
}

void api_free(Pipeline *pipeline) {
    if (pipeline->engine) {
        buffer_pool_destroy(&pipeline->pool);
        pushes_destroy(pipeline->pushes);
        ring_destroy(pipeline->ring);
        engine_destroy(pipeline->engine);
    }
    run_profile_close(&pipeline->profile);
    api_clear_summary(pipeline);
    free(pipeline->options.texts);
    free(pipeline);
}

void api_give_back(PooledBuffer *pooled) {
    if (!pooled)
        return;
    Pipeline *owner = pooled->owner;
    if (buffer_pool_give_back(&owner->pool, pooled))
        api_free(owner);
}

void api_clear_summary(Pipeline *pipeline) {
    SummaryStore *store = &pipeline->store;
    for (size_t i = 0; i < pipeline->summary.source_count; i++)
        free(store->sources[i]);
    free(store->sources);
    buffer_free(&store->rest);
    buffer_free(&store->profile);
    *store = (SummaryStore){0};
    pipeline->summary =
        (PipelineSummary){.status_counts = store->outputs.statuses, .status_count = ROW_STATUS_COUNT};
}
