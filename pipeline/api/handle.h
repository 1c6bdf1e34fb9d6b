// What the files behind pipeline.h share.
#pragma once

#include "pipeline/api/buffer_pool.h"
#include "pipeline/from_memory/pushes.h"
#include "pipeline/output/outputs.h"
#include "pipeline/pipeline.h"
#include "pipeline/profile/run_profile.h"

// What a PipelineSummary points to.
typedef struct {
    OutputTotals outputs;
    char **sources;
    const char *kept_paths[MOST_BODIES];
    Buffer rest, profile;
} SummaryStore;

struct Pipeline {
    Options options;
    RowPlan rows;
    RunProfile profile;
    Engine *engine;
    Pushes *pushes;
    Ring *ring; // made for the first run over files
    BufferPool pool;
    PooledBuffer *oldest_push, *newest_push;
    Error memory_refusal; // why the options do not suit frames in memory; found once, since pushes are hot
    PipelineInfo info;
    PipelineShare share;
    PipelineTiming stage;
    PipelineSummary summary;
    SummaryStore store;
};

// Returns `succeeded`, and hands the error to the caller if it did not.
bool api_finish(bool succeeded, const Error *error, PipelineError *to_caller);
// Copies a caller's structure, which starts with its size and may be from an older or a newer header.
bool api_take_structure(const void *given, const char *name, size_t first_size, void *ours, size_t our_size,
                        Error *error);
// A NULL listener gives a zeroed one.
bool api_take_listener(const PipelineListener *callers, PipelineListener *listener, Error *error);
// What --dark, --flat and --calibration ask of the frames' size.
RequiredSize api_required_size(const Pipeline *pipeline);
// As pipeline_info, but it neither starts CUDA nor waits for it.
const PipelineInfo *api_info_so_far(Pipeline *pipeline);
void api_clear_summary(Pipeline *pipeline);
void api_free(Pipeline *pipeline);
// Frees the pipeline with the last of its users.
void api_give_back(PooledBuffer *pooled);
