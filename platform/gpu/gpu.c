#include "platform/gpu/gpu.h"

#include "platform/file.h"
#include "platform/memory.h"
#include "platform/thread.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    const GpuImage *image;
    CuModule module;
} LoadedImage;

struct Gpu {
    GpuFacts facts;
    CuDevice device;
    CuContext context;
    bool holds_primary_context; // otherwise the context is the host program's
    Flag refused_pinning;
    Mutex lock; // guards the two lists
    Buffer images, kernels;
};

bool gpu_count(int *count, Error *error) {
    return cuda_driver_load(error) && CUDA_CALL(error, cuDeviceGetCount, count) &&
           (*count > 0 || FAIL(error, FAULT_DEVICE, "the NVIDIA driver finds no GPU"));
}

static bool find_device(int ordinal, CuDevice *device, Error *error) {
    int count = 0;
    if (!gpu_count(&count, error))
        return false;
    if (ordinal >= count)
        return FAIL(error, FAULT_DEVICE, "--device %d: there %s only %d GPU%s, numbered from 0", ordinal,
                    count == 1 ? "is" : "are", count, count == 1 ? "" : "s");
    return CUDA_CALL(error, cuDeviceGet, device, ordinal);
}

// The primary context is shared with any CUDA runtime in the process, so its flags stay as they are.
static bool take_context(Gpu *gpu, int ordinal, CuContext callers, Error *error) {
    if (ordinal < 0 && callers) {
        gpu->context = callers;
        if (!gpu_enter(gpu, error))
            return false;
        const bool ok = CUDA_CALL(error, cuCtxGetDevice, &gpu->device);
        gpu_leave(gpu);
        return ok;
    }
    gpu->holds_primary_context = find_device(ordinal < 0 ? 0 : ordinal, &gpu->device, error) &&
                                 CUDA_CALL(error, cuDevicePrimaryCtxRetain, &gpu->context, gpu->device);
    return gpu->holds_primary_context;
}

static bool read_attribute(const Gpu *gpu, int attribute, int *value, Error *error) {
    return CUDA_CALL(error, cuDeviceGetAttribute, value, attribute, gpu->device);
}

static bool read_driver_model(Gpu *gpu, Error *error) {
#ifdef _WIN32
    int is_tcc = 0;
    if (!read_attribute(gpu, CU_DEVICE_TCC_DRIVER, &is_tcc, error))
        return false;
    gpu->facts.batches_launches = !is_tcc;
#else
    (void)error;
    FileFacts wsl_device; // WSL reaches the GPU through Windows' WDDM driver
    Error absent;
    gpu->facts.batches_launches = path_facts("/dev/dxg", &wsl_device, &absent);
#endif
    return true;
}

static bool read_facts(Gpu *gpu, Error *error) {
    GpuFacts *facts = &gpu->facts;
    int l2_bytes = 0, has_time_limit = 0;
    const bool ok =
        CUDA_CALL(error, cuDeviceGetName, facts->name, (int)sizeof facts->name - 1, gpu->device) &&
        CUDA_CALL(error, cuDeviceTotalMem, &facts->memory_bytes, gpu->device) &&
        read_attribute(gpu, CU_DEVICE_MAJOR, &facts->major, error) &&
        read_attribute(gpu, CU_DEVICE_MINOR, &facts->minor, error) &&
        read_attribute(gpu, CU_DEVICE_MULTIPROCESSORS, &facts->multiprocessors, error) &&
        read_attribute(gpu, CU_DEVICE_THREADS_PER_MULTIPROCESSOR, &facts->threads_per_multiprocessor,
                       error) &&
        read_attribute(gpu, CU_DEVICE_SHARED_BYTES_PER_BLOCK_OPT_IN, &facts->shared_bytes_per_block, error) &&
        read_attribute(gpu, CU_DEVICE_L2_BYTES, &l2_bytes, error) &&
        read_attribute(gpu, CU_DEVICE_KERNEL_TIME_LIMIT, &has_time_limit, error) &&
        read_driver_model(gpu, error);
    facts->ordinal = gpu->device;
    facts->l2_bytes = (size_t)l2_bytes;
    facts->has_time_limit = has_time_limit || facts->batches_launches;
    facts->is_stand_in = cuda.is_stand_in;
    return ok;
}

bool gpu_open(int ordinal, Gpu **gpu, Error *error) {
    return gpu_open_in(ordinal, cuda_callers_context(), gpu, error);
}

bool gpu_open_in(int ordinal, CuContext callers, Gpu **gpu, Error *error) {
    if (!cuda_driver_load(error))
        return false;
    Gpu *opened = calloc(1, sizeof *opened);
    if (!opened)
        return FAIL_NO_MEMORY(error);
    mutex_init(&opened->lock);
    if (!take_context(opened, ordinal, callers, error) || !read_facts(opened, error)) {
        gpu_close(opened);
        return false;
    }
    *gpu = opened;
    return true;
}

static LoadedImage *image_at(const Gpu *gpu, size_t index) {
    return index < gpu->images.size / sizeof(LoadedImage) ? (LoadedImage *)gpu->images.data + index : NULL;
}

static LoadedKernel *kernel_at(const Gpu *gpu, size_t index) {
    return index < gpu->kernels.size / sizeof(LoadedKernel) ? (LoadedKernel *)gpu->kernels.data + index
                                                            : NULL;
}

void gpu_close(Gpu *gpu) {
    if (!gpu)
        return;
    Error ignored;
    if (image_at(gpu, 0) && gpu_enter(gpu, &ignored)) {
        for (size_t i = 0; image_at(gpu, i); i++)
            cuda.cuModuleUnload(image_at(gpu, i)->module);
        gpu_leave(gpu);
    }
    if (gpu->holds_primary_context)
        cuda.cuDevicePrimaryCtxRelease(gpu->device);
    for (size_t i = 0; kernel_at(gpu, i); i++)
        free(kernel_at(gpu, i)->name);
    buffer_free(&gpu->kernels);
    buffer_free(&gpu->images);
    mutex_destroy(&gpu->lock);
    free(gpu);
}

const GpuFacts *gpu_facts(const Gpu *gpu) {
    return &gpu->facts;
}

bool gpu_enter(Gpu *gpu, Error *error) {
    return CUDA_CALL(error, cuCtxPushCurrent, gpu->context);
}

void gpu_leave(Gpu *gpu) {
    (void)gpu;
    CuContext left = NULL;
    cuda.cuCtxPopCurrent(&left);
}

void gpu_pin(Gpu *gpu, void *memory, size_t bytes) {
    if (cuda.cuMemHostRegister(memory, bytes, CU_REGISTER_PORTABLE | CU_REGISTER_MAPPED) != CU_SUCCESS)
        flag_set(&gpu->refused_pinning, true);
}

// This call succeeds for ordinary memory too, and so is no error in a program's compute-sanitizer run.
CuPointer gpu_mapping(const void *memory) {
    int attributes[] = {CU_POINTER_MEMORY_TYPE, CU_POINTER_DEVICE_POINTER};
    unsigned type = 0;
    CuPointer mapped = 0;
    void *values[] = {&type, &mapped};
    const CuResult result = cuda.cuPointerGetAttributes(2, attributes, values, (CuPointer)(uintptr_t)memory);
    return result == CU_SUCCESS && type == CU_MEMORY_HOST ? mapped : 0;
}

bool gpu_is_pinned(Gpu *gpu, const void *memory) {
    Error ignored;
    if (!gpu_enter(gpu, &ignored))
        return false;
    const bool is_pinned = gpu_mapping(memory) != 0;
    gpu_leave(gpu);
    return is_pinned;
}

bool gpu_refused_pinning(const Gpu *gpu) {
    return flag_get(&gpu->refused_pinning);
}

static bool load_image(const GpuFacts *facts, const GpuImage *image, CuModule *module, Error *error) {
    // The tests' stand-in driver has the kernels compiled in, so it needs no image.
    if (!image->data && !facts->is_stand_in)
        return FAIL(error, FAULT_DEVICE, "this build has no CUDA kernels; build it where CMake finds nvcc");
    const CuResult result =
        cuda.cuModuleLoadData(module, image->data ? (const void *)image->data : image->name);
    if (result == CU_SUCCESS || result == CU_OUT_OF_MEMORY)
        return cuda_succeeded(result, "cuModuleLoadData", error);
    if (result == CU_UNSUPPORTED_PTX_VERSION || cuda.version / 1000 < image->toolkit / 1000)
        return FAIL(
            error, FAULT_DEVICE,
            "the NVIDIA driver is too old: it supports CUDA %d.%d, and this build's kernels need %d.%d; "
            "update it, or build with an older toolkit",
            cuda.version / 1000, cuda.version % 1000 / 10, image->toolkit / 1000, image->toolkit % 1000 / 10);
    if (result == CU_NO_BINARY_FOR_GPU)
        return FAIL(error, FAULT_DEVICE,
                    "this build has no kernel image for the %s (compute capability %d.%d); build with "
                    "-DPIPELINE_CUDA_ARCHITECTURES=sm_%d%d%s",
                    facts->name, facts->major, facts->minor, facts->major, facts->minor,
                    10 * facts->major + facts->minor < 75 ? " and CUDA 12" : "");
    return cuda_succeeded(result, "cuModuleLoadData", error);
}

static bool find_module(Gpu *gpu, const GpuImage *image, CuModule *module, Error *error) {
    for (size_t i = 0; image_at(gpu, i); i++) {
        if (image_at(gpu, i)->image == image) {
            *module = image_at(gpu, i)->module;
            return true;
        }
    }
    return buffer_reserve(&gpu->images, sizeof(LoadedImage), error) &&
           load_image(&gpu->facts, image, module, error) &&
           buffer_append(&gpu->images, &(LoadedImage){image, *module}, sizeof(LoadedImage), error);
}

// A launch may use only 48 KiB of shared memory unless its kernel is allowed more.
static bool allow_all_shared_memory(const GpuFacts *facts, CuFunction kernel, Error *error) {
    int fixed_bytes = 0;
    return CUDA_CALL(error, cuFuncGetAttribute, &fixed_bytes, CU_FUNCTION_SHARED_BYTES, kernel) &&
           CUDA_CALL(error, cuFuncSetAttribute, kernel, CU_FUNCTION_MAX_DYNAMIC_SHARED_BYTES,
                     facts->shared_bytes_per_block - fixed_bytes);
}

static bool find_kernel(Gpu *gpu, const GpuImage *image, const char *name, CuFunction *kernel, Error *error) {
    for (size_t i = 0; kernel_at(gpu, i); i++) {
        const LoadedKernel *loaded = kernel_at(gpu, i);
        if (loaded->image == image && strcmp(loaded->name, name) == 0) {
            *kernel = loaded->function;
            return true;
        }
    }
    CuModule module = NULL;
    if (!find_module(gpu, image, &module, error))
        return false;
    if (!CUDA_CALL(error, cuModuleGetFunction, kernel, module, name) ||
        !allow_all_shared_memory(&gpu->facts, *kernel, error)) {
        error_prefix(error, "kernel %s", name);
        return false;
    }
    const LoadedKernel loaded = {image, text_duplicate(name), *kernel};
    if (loaded.name && buffer_append(&gpu->kernels, &loaded, sizeof loaded, error))
        return true;
    free(loaded.name);
    return FAIL_NO_MEMORY(error);
}

bool gpu_kernel(Gpu *gpu, const GpuImage *image, const char *name, CuFunction *kernel, Error *error) {
    mutex_lock(&gpu->lock);
    const bool ok = find_kernel(gpu, image, name, kernel, error);
    mutex_unlock(&gpu->lock);
    return ok;
}

bool gpu_loaded_kernel(Gpu *gpu, size_t index, LoadedKernel *kernel) {
    mutex_lock(&gpu->lock);
    const LoadedKernel *loaded = kernel_at(gpu, index);
    if (loaded)
        *kernel = *loaded;
    mutex_unlock(&gpu->lock);
    return loaded != NULL;
}

bool gpu_launch(CuFunction kernel, LaunchShape shape, const void *arguments, CuStream stream, Error *error) {
    void *parameters[] = {(void *)arguments};
    _Alignas(8) CuLaunchAttribute priority = {.id = CU_LAUNCH_PRIORITY, .value = -shape.precedence};
    const CuLaunch launch = {{shape.grid[0], shape.grid[1], shape.grid[2]},
                             {shape.block[0], shape.block[1], shape.block[2]},
                             shape.shared_bytes,
                             stream,
                             &priority,
                             shape.precedence != 0};
    return CUDA_CALL(error, cuLaunchKernelEx, &launch, kernel, parameters, NULL);
}

bool gpu_create_wait_event(SyncMode mode, CuEvent *event, Error *error) {
    return CUDA_CALL(error, cuEventCreate, event,
                     CU_EVENT_DISABLE_TIMING | (mode == SYNC_BLOCK ? CU_EVENT_BLOCKING_SYNC : 0));
}

// Polling lets us choose how to wait, whatever the context's flags say.
bool gpu_wait(CuEvent event, SyncMode mode, Error *error) {
    if (mode == SYNC_BLOCK)
        return CUDA_CALL(error, cuEventSynchronize, event);
    CuResult result = CU_SUCCESS;
    while ((result = cuda.cuEventQuery(event)) == CU_NOT_READY)
        if (mode == SYNC_YIELD)
            thread_yield();
    return cuda_succeeded(result, "cuEventQuery", error);
}
