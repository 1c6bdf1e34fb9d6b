#include "pipeline/backend.h"

bool cuda_backend_create(const Recipe *recipe, Timeline *timeline, EngineFacts *facts, Backend *backend,
                         Error *error) {
    (void)recipe, (void)timeline, (void)facts, (void)backend;
    return FAIL(error, FAULT_DEVICE, "this build has no CUDA back end");
}
