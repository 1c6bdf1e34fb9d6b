#include "pipeline/profile/report_header.h"

#include "instrumentation/json_values.h"
#include "instrumentation/record/environment.h"
#include "instrumentation/report.h"
#include "io/write/checksum.h"
#include "pipeline/options/derived.h"

#include <stdlib.h>
#include <string.h>

static json_t *checksum_text(uint32_t crc) {
    return json_sprintf("%08lx", (unsigned long)crc);
}

static json_t *workload_checksum(const json_t *workload) {
    char *text = json_dumps(workload, JSON_COMPACT | JSON_SORT_KEYS | JSON_REAL_PRECISION(7));
    if (!text)
        return NULL;
    Checksum sum = {0};
    checksum_add(&sum, text, strlen(text));
    free(text);
    return checksum_text(sum.crc);
}

static void add_option(json_t **object, const char *name, const Options *options) {
    value_set(object, name, option_describe(option_find(option_table, name, FOR_ALL), options));
}

static json_t *describe_execution(const Engine *engine) {
    const EngineFacts *facts = engine_facts(engine);
    const Options *options = engine_options(engine);
    const Gpu *gpu = engine_gpu(engine);
    const int batch = options->execution.batch;
    json_t *execution = json_object();
    value_set(&execution, "threads", json_integer(facts->threads));
    value_set(&execution, "simd", json_string(simd_name(facts->simd)));
    value_set(&execution, "batch", batch ? json_integer(batch) : json_null());
    add_option(&execution, "streams", options);
    add_option(&execution, "memory", options);
    if (gpu && gpu_refused_pinning(gpu)) {
        value_set(&execution, "memory", json_string("pageable"));
        value_set(&execution, "pinning_refused", json_true());
    }
    add_option(&execution, "sync", options);
    add_option(&execution, "staged", options);
    // The loader's reason can quote a path.
    const char *why = gpu ? "" : backend_set_why_no_gpu(engine_backends(engine));
    json_t *why_cpu = strpbrk(why, "/\\") ? json_string("no usable NVIDIA driver") : value_text(why);
    value_set(&execution, "why_cpu", why_cpu);
    return execution;
}

json_t *report_header(const Engine *engine, const char *kind, json_t *frames, uint32_t result_checksum,
                      Monitor *monitor) {
    const Options *options = engine_options(engine);
    json_t *during = monitor_finish(monitor);
    json_t *environment = environment_describe(engine_gpu(engine));
    value_set(&environment, "during", during);
    json_t *workload = frames;
    options_add_workload(options, &workload);

    json_t *report = json_pack("{s:i, s:s, s:s}", "schema", REPORT_SCHEMA, "kind", kind, "backend",
                               engine_home_gpu(engine)->info.name);
    value_set(&report, "result_checksum", checksum_text(result_checksum));
    value_set(&report, "workload_checksum", workload_checksum(workload));
    value_set(&report, "workload", workload);
    value_set(&report, "execution", describe_execution(engine));
    value_set(&report, "environment", environment);
    return report;
}
