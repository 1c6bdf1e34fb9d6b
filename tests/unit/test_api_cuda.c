// The library inside a program that has its own CUDA context and streams: on a GPU, or on the stand-in
// driver.
#include "tests/unit/api_user.h"

#include "platform/gpu/cuda_driver.h"
#include "platform/library.h"

#include <string.h>

#define assert_cuda(...) assert_succeeds(CUDA_CALL(&error, __VA_ARGS__))

enum { ROW_BYTES = STACK_WIDTH * sizeof(uint16_t), GPU_PITCH = ROW_BYTES + 22, SKIPPED = 77 };

static struct {
    CuDevice device;
    CuContext primary, context;
    CuResult (*destroy_context)(CuContext context);
    CuStream stream;
    void *pinned;
    CuPointer frames;
} host;

// A real driver can also make a context that is not the primary one, which the library would take by itself.
static void make_own_context(void) {
    Library *driver = NULL;
    Error ignored;
    if (!library_open("libcuda.so.1", &driver, &ignored) || !library_function(driver, "cuCtxCreate_v2"))
        return;
    CuResult (*create)(CuContext *, unsigned, CuDevice) =
        (CuResult(*)(CuContext *, unsigned, CuDevice))library_function(driver, "cuCtxCreate_v2");
    host.destroy_context = (CuResult(*)(CuContext))library_function(driver, "cuCtxDestroy_v2");
    assert_int_equal(create(&host.context, 0, host.device), CU_SUCCESS);
}

static int start_host_program(void **state) {
    (void)state;
    int count = 0;
    assert_cuda(cuDeviceGetCount, &count);
    assert_cuda(cuDeviceGet, &host.device, count - 1);
    assert_cuda(cuDevicePrimaryCtxRetain, &host.primary, host.device);
    assert_cuda(cuCtxPushCurrent, host.primary);
    host.context = host.primary;
    make_own_context();
    assert_cuda(cuStreamCreate, &host.stream, CU_STREAM_NON_BLOCKING);
    assert_cuda(cuMemHostAlloc, &host.pinned, (size_t)STACK_ROWS * ROW_BYTES, 0);
    assert_cuda(cuMemAlloc, &host.frames, (size_t)STACK_ROWS * GPU_PITCH);
    memcpy(host.pinned, stack_frames().pixels, (size_t)STACK_ROWS * ROW_BYTES);
    return 0;
}

// The stand-in checks here that the library has left nothing behind.
static int end_host_program(void **state) {
    (void)state;
    assert_cuda(cuMemFree, host.frames);
    assert_cuda(cuMemFreeHost, host.pinned);
    assert_cuda(cuStreamDestroy, host.stream);
    if (host.destroy_context)
        assert_int_equal(host.destroy_context(host.context), CU_SUCCESS);
    assert_cuda(cuCtxPopCurrent, &host.context);
    assert_cuda(cuDevicePrimaryCtxRelease, host.device);
    return 0;
}

static void assert_context_is_current(void) {
    CuContext current = NULL;
    assert_cuda(cuCtxGetCurrent, &current);
    assert_ptr_equal(current, host.context);
}

// The frames are not there yet when this returns.
static PipelineFrames produce_on_stream(void) {
    assert_cuda(cuMemsetD32Async, host.frames, 0, (size_t)STACK_ROWS * GPU_PITCH / 4, host.stream);
    assert_cuda(cuStreamSynchronize, host.stream);
    const CuCopy2D copy = {
        .from = {.memory = CU_MEMORY_HOST, .host = host.pinned, .pitch = ROW_BYTES},
        .to = {.memory = CU_MEMORY_DEVICE, .device = host.frames, .pitch = GPU_PITCH},
        .row_bytes = ROW_BYTES,
        .rows = STACK_ROWS,
    };
    assert_cuda(cuMemcpy2DAsync, &copy, host.stream);
    PipelineFrames frames = stack_frames();
    frames.pixels = (const void *)(uintptr_t)host.frames; // NOLINT(performance-no-int-to-ptr)
    frames.row_pitch = GPU_PITCH;
    frames.on_gpu = true;
    frames.stream = host.stream;
    return frames;
}

static void gpu_and_host_frames_give_the_cpus_bits(void **state) {
    const char *const *option = *state;
    Pipeline *cpu = create_with((const char *[]){"backend", "cpu", option[0], option[1], NULL});
    Pipeline *gpu = create_with((const char *[]){"backend", "cuda", option[0], option[1], NULL});
    assert_context_is_current();
    assert_int_equal(pipeline_info(gpu)->gpu, host.device);

    const PipelineFrames on_host = stack_frames();
    const PipelineFrames on_gpu = produce_on_stream();
    assert_api(pipeline_push(gpu, &on_gpu, &error) && pipeline_push(gpu, &on_host, &error));
    assert_context_is_current();
    PipelineResults *expected = push_and_receive(cpu, &on_host);
    for (int i = 0; i < 2; i++) {
        PipelineResults *results = NULL;
        assert_api(pipeline_receive(gpu, &results, &error));
        assert_same_records(results, expected);
        pipeline_results_release(results);
    }
    pipeline_results_release(expected);
    assert_api(pipeline_push(gpu, &on_gpu, &error)); // and never received
    pipeline_destroy(gpu);
    pipeline_destroy(cpu);
    assert_context_is_current();
}

// More batches are pushed than a GPU may have in flight, from each kind of memory in turn.
static void many_pushes_return_at_once_and_come_back_in_order(void **state) {
    enum { PUSHES = 18, KINDS = 3 };
    const char *const *option = *state;
    Pipeline *cpu = create_with((const char *[]){"backend", "cpu", NULL});
    Pipeline *shared = create_with((const char *[]){"backend", option[0], "threads", option[1], "batch", "1",
                                                    "gpu-threshold", "0", NULL});
    PipelineFrames kinds[KINDS] = {stack_frames(), stack_frames(), produce_on_stream()};
    kinds[1].pixels = host.pinned;
    for (int i = 0; i < PUSHES; i++) {
        kinds[i % KINDS].first_frame = (uint64_t)i;
        assert_api(pipeline_push(shared, &kinds[i % KINDS], &error));
    }
    // The first push is of ordinary memory, which only another thread could have begun with.
    const PipelineShare *share = NULL;
    for (size_t i = 0; strcmp(option[1], "1") == 0 && (share = pipeline_share(shared, i)) != NULL; i++)
        assert_int_equal(share->frames, 0);
    for (int i = 0; i < PUSHES; i++) {
        kinds[0].first_frame = (uint64_t)i;
        PipelineResults *results = NULL, *expected = push_and_receive(cpu, &kinds[0]);
        assert_api(pipeline_receive(shared, &results, &error));
        assert_same_records(results, expected);
        pipeline_results_release(results);
        pipeline_results_release(expected);
    }
    pipeline_destroy(shared);
    pipeline_destroy(cpu);
    assert_context_is_current();
}

// The stream is gone before the frames' turn comes, since they wait behind a push of ordinary memory.
static void gpu_frames_need_their_stream_only_during_the_push(void **state) {
    (void)state;
    Pipeline *gpu = create_with((const char *[]){"backend", "cuda", "threads", "1", NULL});
    const PipelineFrames on_host = stack_frames(), on_gpu = produce_on_stream();
    assert_api(pipeline_push(gpu, &on_host, &error) && pipeline_push(gpu, &on_gpu, &error));
    assert_cuda(cuStreamSynchronize, host.stream);
    assert_cuda(cuStreamDestroy, host.stream);
    PipelineResults *first = NULL, *second = NULL;
    assert_api(pipeline_receive(gpu, &first, &error) && pipeline_receive(gpu, &second, &error));
    assert_cuda(cuStreamCreate, &host.stream, CU_STREAM_NON_BLOCKING);
    assert_same_records(first, second);
    pipeline_results_release(first);
    pipeline_results_release(second);
    pipeline_destroy(gpu);
}

static void gpu_frames_are_denoised_in_gpu_memory(void **state) {
    const char *const *option = *state;
    Pipeline *cpu =
        create_with((const char *[]){"backend", "cpu", "filter", option[0], option[1], option[2], NULL});
    Pipeline *gpu =
        create_with((const char *[]){"backend", "cuda", "filter", option[0], option[1], option[2], NULL});
    float expected[STACK_PIXELS];
    float denoised[STACK_PIXELS];
    CuPointer device = 0;
    assert_cuda(cuMemAlloc, &device, sizeof denoised);
    float *on_device = (float *)(uintptr_t)device; // NOLINT(performance-no-int-to-ptr)
    const PipelineFrames on_host = stack_frames();
    const PipelineFrames on_gpu = produce_on_stream();
    assert_false(pipeline_denoise(gpu, &on_gpu, on_device, STACK_PIXELS - 1, NULL));
    assert_api(pipeline_denoise(cpu, &on_host, expected, STACK_PIXELS, &error) &&
               pipeline_denoise(gpu, &on_gpu, on_device, STACK_PIXELS, &error));
    assert_context_is_current();
    assert_cuda(cuMemcpyDtoHAsync, denoised, device, sizeof denoised, host.stream);
    assert_cuda(cuStreamSynchronize, host.stream);
    assert_memory_equal(denoised, expected, sizeof expected);
    assert_cuda(cuMemFree, device);
    pipeline_destroy(gpu);
    pipeline_destroy(cpu);
}

int main(void) {
    Error error;
    if (!cuda_driver_load(&error)) {
        print_message("%s\n", error.message);
        return SKIPPED;
    }
    static const char *options[][2] = {
        {"blur", "1"}, {"batch", "1"}, {"roi", "3,1,61,4"}, {"axis", "columns"}};
    static const char *filters[][3] = {
        {"gauss", "blur", "3"}, {"nlm", "search", "3"}, {"nlm", "noise", "photon"}};
    static const char *machines[][2] = {{"cuda", "1"}, {"cuda", "3"}, {"auto", "1"}, {"auto", "4"}};
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(many_pushes_return_at_once_and_come_back_in_order, machines[0]),
        cmocka_unit_test_prestate(many_pushes_return_at_once_and_come_back_in_order, machines[1]),
        cmocka_unit_test_prestate(many_pushes_return_at_once_and_come_back_in_order, machines[2]),
        cmocka_unit_test_prestate(many_pushes_return_at_once_and_come_back_in_order, machines[3]),
        cmocka_unit_test(gpu_frames_need_their_stream_only_during_the_push),
        cmocka_unit_test_prestate(gpu_frames_are_denoised_in_gpu_memory, filters[0]),
        cmocka_unit_test_prestate(gpu_frames_are_denoised_in_gpu_memory, filters[1]),
        cmocka_unit_test_prestate(gpu_frames_are_denoised_in_gpu_memory, filters[2]),
        cmocka_unit_test_prestate(gpu_and_host_frames_give_the_cpus_bits, options[0]),
        cmocka_unit_test_prestate(gpu_and_host_frames_give_the_cpus_bits, options[1]),
        cmocka_unit_test_prestate(gpu_and_host_frames_give_the_cpus_bits, options[2]),
        cmocka_unit_test_prestate(gpu_and_host_frames_give_the_cpus_bits, options[3]),
    };
    return cmocka_run_group_tests(tests, start_host_program, end_host_program);
}
