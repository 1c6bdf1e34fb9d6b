// pipeline.h: options, a pipeline's life, and its timings.
#include "io/write/columns.h"
#include "pipeline/api/handle.h"
#include "pipeline/options/derived.h"
#include "pipeline/options/shard_names.h"

#include <stdlib.h>
#include <string.h>

#define SAME_VALUE(ours, published) _Static_assert((int)(ours) == (int)(published), #published " is fixed")
SAME_VALUE(FAULT_USAGE, PIPELINE_ERROR_USAGE);
SAME_VALUE(FAULT_INPUT, PIPELINE_ERROR_INPUT);
SAME_VALUE(FAULT_OUTPUT, PIPELINE_ERROR_OUTPUT);
SAME_VALUE(FAULT_MEMORY, PIPELINE_ERROR_MEMORY);
SAME_VALUE(FAULT_DEVICE, PIPELINE_ERROR_DEVICE);
SAME_VALUE(FAULT_INTERRUPTED, PIPELINE_ERROR_INTERRUPTED);
SAME_VALUE(SAMPLE_U8, PIPELINE_UINT8);
SAME_VALUE(SAMPLE_U16, PIPELINE_UINT16);
SAME_VALUE(SAMPLE_F32, PIPELINE_FLOAT32);
SAME_VALUE(ROW_OK, PIPELINE_OK);
SAME_VALUE(ROW_NO_PEAK, PIPELINE_NO_PEAK);
SAME_VALUE(ROW_SATURATED, PIPELINE_SATURATED);
SAME_VALUE(ROW_EDGE, PIPELINE_EDGE);
SAME_VALUE(ROW_POOR_FIT, PIPELINE_POOR_FIT);
SAME_VALUE(sizeof(Record), sizeof(PipelineRecord));
SAME_VALUE(offsetof(Record, center), offsetof(PipelineRecord, center));
SAME_VALUE(offsetof(Record, status), offsetof(PipelineRecord, status));

PipelineOptions *pipeline_options_create(void) {
    Options *options = malloc(sizeof *options);
    if (options)
        *options = options_default();
    return options;
}

bool pipeline_options_set(PipelineOptions *options, const char *name, const char *value,
                          PipelineError *error) {
    Error why;
    Options changed = *options;
    Options copy;
    if (!options_set(&changed, name, value, &why) || !options_copy(&changed, &copy, &why))
        return api_finish(false, &why, error);
    free(options->texts);
    *options = copy;
    return true;
}

void pipeline_options_destroy(PipelineOptions *options) {
    if (options)
        free(options->texts);
    free(options);
}

bool pipeline_option(size_t index, PipelineOption *option) {
    for (const Option *row = option_table; row->name; row++)
        if (row->commands & (FOR_MEASURE | FOR_DENOISE) && index-- == 0) {
            *option = (PipelineOption){row->name,
                                       row->syntax,
                                       row->preset,
                                       row->help,
                                       topic_title(row->topic),
                                       row->commands & FOR_MEASURE,
                                       row->commands & FOR_DENOISE};
            return true;
        }
    return false;
}

static bool create(const Options *options, Pipeline **created, Error *error) {
    Pipeline *pipeline = calloc(1, sizeof *pipeline);
    if (!pipeline)
        return FAIL_NO_MEMORY(error);
    Engine *engine = NULL;
    if (!options_check(options, error) || !options_copy_for_shard(options, &pipeline->options, error) ||
        !row_plan_create(&pipeline->options, &pipeline->rows, error) ||
        !run_profile_open(&pipeline->options, &pipeline->profile, error) ||
        !engine_create(&pipeline->options, pipeline->profile.timeline, &engine, error)) {
        api_free(pipeline);
        return false;
    }
    pipeline->engine = engine;
    options_check_for_memory(&pipeline->options, &pipeline->memory_refusal);
    buffer_pool_init(&pipeline->pool);
    api_clear_summary(pipeline);
    if (!pushes_create(engine, &pipeline->pushes, error)) {
        api_free(pipeline);
        return false;
    }
    *created = pipeline;
    return true;
}

bool pipeline_create(const PipelineOptions *options, Pipeline **pipeline, PipelineError *error) {
    Error why;
    const Options defaults = options_default();
    *pipeline = NULL;
    return api_finish(create(options ? options : &defaults, pipeline, &why), &why, error);
}

void pipeline_destroy(Pipeline *pipeline) {
    if (!pipeline)
        return;
    while (pipeline->oldest_push) {
        PipelineResults *unwanted = NULL;
        pipeline_receive(pipeline, &unwanted, NULL);
        pipeline_results_release(unwanted);
    }
    if (buffer_pool_close(&pipeline->pool))
        api_free(pipeline);
}

const PipelineInfo *api_info_so_far(Pipeline *pipeline) {
    const BackendInfo *backend = &engine_home_gpu(pipeline->engine)->info;
    const Gpu *gpu = engine_gpu(pipeline->engine);
    const char *why = backend_set_why_no_gpu(engine_backends(pipeline->engine));
    pipeline->info = (PipelineInfo){
        .backend = backend->name,
        .device = backend->device,
        .why_cpu = *why && !gpu ? why : NULL,
        .warning = gpu && gpu_facts(gpu)->is_stand_in
                       ? "this is the tests' stand-in for the CUDA driver: the kernels run on the host"
                       : debug_build_warning(pipeline->engine),
        .gpu = backend->ordinal,
    };
    return &pipeline->info;
}

const PipelineInfo *pipeline_info(Pipeline *pipeline) {
    engine_await_gpus(pipeline->engine);
    return api_info_so_far(pipeline);
}

const PipelineShare *pipeline_share(Pipeline *pipeline, size_t index) {
    BackendSet *set = engine_backends(pipeline->engine);
    if (index >= (size_t)backend_set_count(set))
        return NULL;
    const Backend *backend = backend_set_at(set, (int)index);
    pipeline->share = (PipelineShare){
        .backend = backend->info.name,
        .device = backend->info.device,
        .gpu = backend->info.ordinal,
        .frames = backend_frames_done(backend),
        .failure = backend_has_failed(backend) ? backend->ledger->failure.message : NULL,
    };
    return &pipeline->share;
}

static bool describe_column(const RowLayout *layout, size_t index, PipelineColumn *column) {
    for (const ResultColumn *own = layout->columns; own->name; own++)
        if (index-- == 0) {
            *column = (PipelineColumn){own->name, column_type(own), own->offset};
            return true;
        }
    return false;
}

bool pipeline_column(size_t index, PipelineColumn *column) {
    const RowLayout layout = row_layout(0);
    return describe_column(&layout, index, column);
}

bool pipeline_result_column(const Pipeline *pipeline, size_t index, PipelineColumn *column) {
    return describe_column(&pipeline->rows.layout, index, column);
}

const char *pipeline_word(const char *column, uint64_t number) {
    if (strcmp(column, "status") == 0 && number < ROW_STATUS_COUNT)
        return row_status_name((uint32_t)number);
    const bool is_reason = strcmp(column, optional_column_name(OPTIONAL_REASON)) == 0;
    return is_reason && number < REASON_COUNT ? row_reason_name((uint32_t)number) : NULL;
}

const PipelineTiming *pipeline_timing(Pipeline *pipeline, size_t index) {
    for (Stage stage = 0; pipeline->profile.timeline && stage < STAGE_COUNT; stage++) {
        const StageTotal total = timeline_total(pipeline->profile.timeline, stage);
        if (total.calls > 0 && index-- == 0) {
            pipeline->stage = (PipelineTiming){stage_name(stage), total.calls,  total.frames,
                                               total.bytes,       total.host_s, total.gpu_s};
            return &pipeline->stage;
        }
    }
    return NULL;
}
