#include "pipeline/backend/cpu/backend.h"

#include "pipeline/backend/cpu/measure.h"
#include "platform/memory.h"

#include <stdio.h>
#include <stdlib.h>

static const BackendInfo cpu_info = {
    .name = "cpu",
    .memory = WORKS_IN_HOST_MEMORY,
    .ordinal = -1,
    .batch_bytes = 1 << 20, // stays in a core's cache
    .pushed_batch_factor = 1,
    .nlm_batch_pixels = 1 << 21, // does not keep an interrupt waiting
    .filter_batches = 1,
};

static bool submit(void *context, SlotContext *slot, const Batch *batch, Error *error) {
    (void)slot;
    CpuBackend *backend = context;
    const uint64_t mode = cpu_enter_ieee_mode();
    const bool ok = cpu_measure(backend, batch, error);
    cpu_leave_ieee_mode(mode);
    return ok;
}

static bool allocate(void *context, size_t bytes, void **memory, Error *error) {
    (void)context;
    *memory = memory_allocate(bytes);
    return *memory || FAIL_NO_MEMORY(error);
}

static void release(void *context, void *memory) {
    (void)context;
    memory_release(memory);
}

static void destroy(void *context) {
    CpuBackend *backend = context;
    for (int thread = 0; backend->workspaces && thread < backend->threads; thread++) {
        memory_release(backend->workspaces[thread].rows.data);
        memory_release(backend->workspaces[thread].batch.data);
        for (int pass = 0; pass < FFT_PASS_COUNT; pass++)
            free(backend->workspaces[thread].fft[pass].data);
    }
    free(backend->workspaces);
    mutex_destroy(&backend->tops);
    free(backend);
}

bool cpu_backend_create(Simd simd, int threads, Backend *created, Error *error) {
    CpuBackend *backend = malloc(sizeof *backend);
    if (!backend)
        return FAIL_NO_MEMORY(error);
    *backend = (CpuBackend){.vector = cpu_kernels(simd),
                            .scalar = cpu_kernels(SIMD_SCALAR),
                            .threads = threads,
                            .workspaces = calloc((size_t)threads, sizeof(CpuWorkspace))};
    mutex_init(&backend->tops);
    if (!backend->workspaces) {
        destroy(backend);
        return FAIL_NO_MEMORY(error);
    }
    *created = (Backend){.info = cpu_info,
                         .context = backend,
                         .destroy = destroy,
                         .allocate = allocate,
                         .release = release,
                         .submit = submit};
    snprintf(created->info.device, sizeof created->info.device, "%s, %d thread%s", simd_name(simd), threads,
             threads == 1 ? "" : "s");
    return true;
}
