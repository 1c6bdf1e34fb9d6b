// One GPU: its context, its facts, and the kernels that are embedded in the program.
#pragma once

#include "platform/gpu/cuda_driver.h"

typedef struct Gpu Gpu;

// The build makes one, `gpu_image_NAME`, for each NAME.cu. `data` is NULL in a build without nvcc.
typedef struct {
    const char *name;
    const unsigned char *data;
    size_t size;
    int toolkit; // the version of CUDA that compiled it: 1000 major + 10 minor
    // What the build found in nvcc's output.
    bool is_debug, is_ptx_only;
    int fp64_operations;
} GpuImage;

typedef enum { SYNC_SPIN, SYNC_YIELD, SYNC_BLOCK } SyncMode;

typedef struct {
    char name[128];
    int ordinal;
    int major, minor; // compute capability
    int multiprocessors, threads_per_multiprocessor, shared_bytes_per_block;
    size_t memory_bytes, l2_bytes;
    bool batches_launches; // WDDM: work may wait in the driver until a stream is queried
    bool has_time_limit;   // the system resets the GPU if a kernel runs for about 2 s
    bool is_stand_in;      // the tests' driver, which runs kernels on the host
} GpuFacts;

typedef struct {
    unsigned grid[3], block[3];
    unsigned shared_bytes;
    int precedence; // its blocks start before waiting ones that have less
} LaunchShape;

// An ordinal of -1 takes the calling thread's current context if it has one, and else device 0.
bool gpu_open(int ordinal, Gpu **gpu, Error *error);
// The same, with what cuda_callers_context gave on another thread.
bool gpu_open_in(int ordinal, CuContext callers, Gpu **gpu, Error *error);
// Fails if there is none.
bool gpu_count(int *count, Error *error);
void gpu_close(Gpu *gpu);
const GpuFacts *gpu_facts(const Gpu *gpu);

// Every call below and every CUDA_CALL must stand between these two, which restore a host program's context
// afterwards.
bool gpu_enter(Gpu *gpu, Error *error);
void gpu_leave(Gpu *gpu);

// Pins host memory if the driver allows it; WSL allows little or none. Copies work either way.
void gpu_pin(Gpu *gpu, void *memory, size_t bytes);
// Gives the GPU's address of pinned host memory, or 0.
CuPointer gpu_mapping(const void *memory);
// These two need no gpu_enter.
bool gpu_is_pinned(Gpu *gpu, const void *memory);
bool gpu_refused_pinning(const Gpu *gpu);
#define PAGEABLE_HINT                                                                                        \
    "the driver did not pin all memory, as under WSL, so copies were slower; a smaller --batch needs less"

// Loads the image on first use and remembers the kernel. Several threads may call this at once. The kernel
// may use all of `shared_bytes_per_block`.
bool gpu_kernel(Gpu *gpu, const GpuImage *image, const char *name, CuFunction *kernel, Error *error);
// Every kernel takes one structure by value.
bool gpu_launch(CuFunction kernel, LaunchShape shape, const void *arguments, CuStream stream, Error *error);

// Creates an event that gpu_wait can wait for in this mode.
bool gpu_create_wait_event(SyncMode mode, CuEvent *event, Error *error);
bool gpu_wait(CuEvent event, SyncMode mode, Error *error);

typedef struct {
    const GpuImage *image;
    char *name;
    CuFunction function;
} LoadedKernel;

// Lists, for reports, the kernels that have been asked for so far. Returns false past the last one.
bool gpu_loaded_kernel(Gpu *gpu, size_t index, LoadedKernel *kernel);
