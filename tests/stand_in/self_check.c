// `self_check MISTAKE` uploads on one stream, runs a kernel on another, and says whether the result is right.
#include "tests/stand_in/self_check.h"

#include "platform/gpu/gpu.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BYTES = CHECK_COUNT * sizeof(int) };

static Error error;

static void must(bool succeeded) {
    if (!succeeded) {
        puts(error.message);
        exit(EXIT_FAILURE);
    }
}

#define MUST(...) must(CUDA_CALL(&error, __VA_ARGS__))

static Mistake mistake_named(const char *text) {
#define NAME(name) #name,
    static const char *const NAMES[] = {MISTAKES(NAME)};
    int index = 0;
    while (index < MISTAKE_COUNT && strcmp(NAMES[index], text) != 0)
        index++;
    must(index < MISTAKE_COUNT || FAIL(&error, FAULT_USAGE, "%s: no such mistake", text));
    return (Mistake)index;
}

static bool is_right(const int *values) {
    for (int i = 0; i < CHECK_COUNT; i++) {
        const int group = i % CHECK_THREADS / CHECK_GROUP;
        int sum = 0;
        for (int member = 0; member < CHECK_GROUP; member++)
            sum += (i / CHECK_THREADS + 1) * CHECK_THREADS - 1 - (group * CHECK_GROUP + member);
        if (values[i] != sum * (group + 1))
            return false;
    }
    return true;
}

static void compute(Gpu *gpu, Mistake mistake, int *host, CuPointer device) {
    static const GpuImage IMAGE = {.name = "self_check"};
    CuFunction kernel = NULL;
    CuStream upload = NULL, work = NULL;
    CuEvent uploaded = NULL;
    must(gpu_kernel(gpu, &IMAGE, "reverse_and_sum", &kernel, &error));
    MUST(cuStreamCreate, &upload, CU_STREAM_NON_BLOCKING);
    MUST(cuStreamCreate, &work, CU_STREAM_NON_BLOCKING);
    MUST(cuEventCreate, &uploaded, 0);

    for (int i = 0; i < CHECK_COUNT; i++)
        host[i] = i;
    const size_t bytes = BYTES + (mistake == MISTAKE_long_copy) - (mistake == MISTAKE_unset_memory);
    MUST(cuMemcpyHtoDAsync, device, host, bytes, upload);
    MUST(cuEventRecord, uploaded, upload);
    if (mistake == MISTAKE_early_reuse)
        host[1] = 0;
    if (mistake != MISTAKE_missing_event_wait)
        MUST(cuStreamWaitEvent, work, uploaded, 0);
    const unsigned threads = CHECK_THREADS + (mistake == MISTAKE_large_block);
    const LaunchShape shape = {{CHECK_BLOCKS, 1, 1}, {threads, 1, 1}, CHECK_THREADS * sizeof(int), 0};
    must(gpu_launch(kernel, shape, &(CheckArguments){device, mistake}, work, &error));
    MUST(cuMemcpyDtoHAsync, host, device, BYTES, work);
    MUST(cuStreamSynchronize, work);

    if (mistake != MISTAKE_leak)
        MUST(cuEventDestroy, uploaded);
    MUST(cuStreamDestroy, work);
    MUST(cuStreamDestroy, upload);
}

int main(int count, char **words) {
    const Mistake mistake = mistake_named(words[count - 1]);
    Gpu *gpu = NULL;
    void *host = NULL;
    CuPointer device = 0;
    must(gpu_open(0, &gpu, &error) && (mistake == MISTAKE_no_context || gpu_enter(gpu, &error)));
    MUST(cuMemHostAlloc, &host, BYTES, 0);
    MUST(cuMemAlloc, &device, BYTES);
    compute(gpu, mistake, host, device);
    const bool right = is_right(host);
    MUST(cuMemFree, device);
    MUST(cuMemFreeHost, host);
    gpu_leave(gpu);
    gpu_close(gpu);
    puts(right ? "right result" : "wrong result");
    return EXIT_SUCCESS;
}
