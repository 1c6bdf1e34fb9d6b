// The part of the CUDA driver API that we call, declared here so that no toolkit is needed to build or run.
#pragma once

#include "platform/error.h"

#include <stddef.h>
#include <stdint.h>

typedef int CuResult;
typedef int CuDevice;
typedef unsigned long long CuPointer;
typedef struct CuContextObject *CuContext;
typedef struct CuModuleObject *CuModule;
typedef struct CuFunctionObject *CuFunction;
typedef struct CuStreamObject *CuStream;
typedef struct CuEventObject *CuEvent;

enum {
    CU_SUCCESS = 0,
    CU_OUT_OF_MEMORY = 2,
    CU_STUB_LIBRARY = 34,
    CU_NO_DEVICE = 100,
    CU_NO_BINARY_FOR_GPU = 209,
    CU_UNSUPPORTED_PTX_VERSION = 222,
    CU_NOT_READY = 600,
    CU_LAUNCH_TIMEOUT = 702,
    CU_DRIVER_MISMATCH = 803,
};
enum {
    CU_DEVICE_MULTIPROCESSORS = 16,
    CU_DEVICE_KERNEL_TIME_LIMIT = 17,
    CU_DEVICE_ECC = 32,
    CU_DEVICE_TCC_DRIVER = 35,
    CU_DEVICE_MEMORY_KHZ = 36,
    CU_DEVICE_MEMORY_BUS_BITS = 37,
    CU_DEVICE_L2_BYTES = 38,
    CU_DEVICE_THREADS_PER_MULTIPROCESSOR = 39,
    CU_DEVICE_COPY_ENGINES = 40,
    CU_DEVICE_MAJOR = 75,
    CU_DEVICE_MINOR = 76,
    CU_DEVICE_FP32_TO_FP64 = 87,
    CU_DEVICE_SHARED_BYTES_PER_BLOCK_OPT_IN = 97,
    CU_DEVICE_MPS = 133,
    CU_DEVICE_HOST_NUMA_NODE = 134,
};
enum {
    CU_FUNCTION_SHARED_BYTES = 1,
    CU_FUNCTION_LOCAL_BYTES = 3,
    CU_FUNCTION_REGISTERS = 4,
    CU_FUNCTION_PTX_VERSION = 5,
    CU_FUNCTION_BINARY_VERSION = 6,
    CU_FUNCTION_MAX_DYNAMIC_SHARED_BYTES = 8,
};
enum { CU_MODULE_LAZY_LOADING = 2 };
enum { CU_MEMORY_HOST = 1, CU_MEMORY_DEVICE = 2 };
enum { CU_POINTER_MEMORY_TYPE = 2, CU_POINTER_DEVICE_POINTER = 3 };
enum { CU_REGISTER_PORTABLE = 1, CU_REGISTER_MAPPED = 2 };
enum { CU_LAUNCH_PRIORITY = 8 };
enum { CU_STREAM_NON_BLOCKING = 1 };
enum { CU_EVENT_BLOCKING_SYNC = 1, CU_EVENT_DISABLE_TIMING = 2 };

typedef struct {
    size_t x_bytes, y;
    int memory;
    const void *host;
    CuPointer device;
    void *array;
    size_t pitch;
} CuCopySide;

// This has the layout of CUDA_MEMCPY2D.
typedef struct {
    CuCopySide from, to;
    size_t row_bytes, rows;
} CuCopy2D;

// These have the layouts of CUlaunchAttribute and CUlaunchConfig.
typedef struct {
    int id, padding;
    int value, rest_of_value[15];
} CuLaunchAttribute;

typedef struct {
    unsigned grid[3], block[3], shared_bytes;
    CuStream stream;
    CuLaunchAttribute *attributes;
    unsigned attribute_count;
} CuLaunch;

// X(name, versioned symbol, parameters). The versions are the oldest that do the job, for old drivers.
// clang-format off
#define CUDA_FUNCTIONS(X) \
    X(cuInit, "cuInit", (unsigned flags)) \
    X(cuDriverGetVersion, "cuDriverGetVersion", (int *version)) \
    X(cuGetErrorName, "cuGetErrorName", (CuResult result, const char **name)) \
    X(cuGetErrorString, "cuGetErrorString", (CuResult result, const char **text)) \
    X(cuDeviceGetCount, "cuDeviceGetCount", (int *count)) \
    X(cuDeviceGet, "cuDeviceGet", (CuDevice *device, int ordinal)) \
    X(cuDeviceGetName, "cuDeviceGetName", (char *name, int size, CuDevice device)) \
    X(cuDeviceGetAttribute, "cuDeviceGetAttribute", (int *value, int attribute, CuDevice device)) \
    X(cuDeviceGetPCIBusId, "cuDeviceGetPCIBusId", (char *id, int size, CuDevice device)) \
    X(cuDeviceTotalMem, "cuDeviceTotalMem_v2", (size_t *bytes, CuDevice device)) \
    X(cuDevicePrimaryCtxRetain, "cuDevicePrimaryCtxRetain", (CuContext *context, CuDevice device)) \
    X(cuDevicePrimaryCtxRelease, "cuDevicePrimaryCtxRelease_v2", (CuDevice device)) \
    X(cuCtxGetCurrent, "cuCtxGetCurrent", (CuContext *context)) \
    X(cuCtxGetDevice, "cuCtxGetDevice", (CuDevice *device)) \
    X(cuCtxPushCurrent, "cuCtxPushCurrent_v2", (CuContext context)) \
    X(cuCtxPopCurrent, "cuCtxPopCurrent_v2", (CuContext *context)) \
    X(cuModuleLoadData, "cuModuleLoadData", (CuModule *module, const void *image)) \
    X(cuModuleUnload, "cuModuleUnload", (CuModule module)) \
    X(cuModuleGetLoadingMode, "cuModuleGetLoadingMode", (int *mode)) \
    X(cuModuleGetFunction, "cuModuleGetFunction", (CuFunction *function, CuModule module, const char *name)) \
    X(cuFuncGetAttribute, "cuFuncGetAttribute", (int *value, int attribute, CuFunction function)) \
    X(cuFuncSetAttribute, "cuFuncSetAttribute", (CuFunction function, int attribute, int value)) \
    X(cuLaunchKernelEx, "cuLaunchKernelEx", (const CuLaunch *launch, CuFunction function, void **parameters, \
        void **extra)) \
    X(cuMemGetInfo, "cuMemGetInfo_v2", (size_t *available, size_t *total)) \
    X(cuMemAlloc, "cuMemAlloc_v2", (CuPointer *pointer, size_t bytes)) \
    X(cuMemFree, "cuMemFree_v2", (CuPointer pointer)) \
    X(cuMemHostAlloc, "cuMemHostAlloc", (void **pointer, size_t bytes, unsigned flags)) \
    X(cuMemFreeHost, "cuMemFreeHost", (void *pointer)) \
    X(cuMemHostRegister, "cuMemHostRegister_v2", (void *pointer, size_t bytes, unsigned flags)) \
    X(cuPointerGetAttributes, "cuPointerGetAttributes", (unsigned count, int *attributes, void **values, CuPointer pointer)) \
    X(cuMemHostUnregister, "cuMemHostUnregister", (void *pointer)) \
    X(cuMemcpyHtoDAsync, "cuMemcpyHtoDAsync_v2", (CuPointer to, const void *from, size_t bytes, CuStream stream)) \
    X(cuMemcpyDtoHAsync, "cuMemcpyDtoHAsync_v2", (void *to, CuPointer from, size_t bytes, CuStream stream)) \
    X(cuMemcpyDtoDAsync, "cuMemcpyDtoDAsync_v2", (CuPointer to, CuPointer from, size_t bytes, CuStream stream)) \
    X(cuMemcpy2DAsync, "cuMemcpy2DAsync_v2", (const CuCopy2D *copy, CuStream stream)) \
    X(cuMemsetD32Async, "cuMemsetD32Async", (CuPointer to, unsigned value, size_t count, CuStream stream)) \
    X(cuStreamCreate, "cuStreamCreate", (CuStream *stream, unsigned flags)) \
    X(cuStreamDestroy, "cuStreamDestroy_v2", (CuStream stream)) \
    X(cuStreamQuery, "cuStreamQuery", (CuStream stream)) \
    X(cuStreamSynchronize, "cuStreamSynchronize", (CuStream stream)) \
    X(cuStreamWaitEvent, "cuStreamWaitEvent", (CuStream stream, CuEvent event, unsigned flags)) \
    X(cuEventCreate, "cuEventCreate", (CuEvent *event, unsigned flags)) \
    X(cuEventDestroy, "cuEventDestroy_v2", (CuEvent event)) \
    X(cuEventRecord, "cuEventRecord", (CuEvent event, CuStream stream)) \
    X(cuEventQuery, "cuEventQuery", (CuEvent event)) \
    X(cuEventSynchronize, "cuEventSynchronize", (CuEvent event)) \
    X(cuEventElapsedTime, "cuEventElapsedTime", (float *milliseconds, CuEvent start, CuEvent end))
// clang-format on

typedef struct {
#define DECLARE(name, symbol, parameters) CuResult(*name) parameters; // NOLINT(bugprone-macro-parentheses)
    CUDA_FUNCTIONS(DECLARE)
#undef DECLARE
    int version;      // 1000 major + 10 minor
    bool is_stand_in; // the tests' driver
} CudaDriver;

// The first successful cuda_driver_load fills this in.
extern CudaDriver cuda;

// Loads and initialises the driver, once. The error says why there is no usable one.
bool cuda_driver_load(Error *error);
// These two are quick, since they do not start the driver. The first fails only if there plainly is none.
bool cuda_driver_may_exist(Error *error);
// Gives the calling thread's current context, or NULL.
CuContext cuda_callers_context(void);
bool cuda_succeeded(CuResult result, const char *call, Error *error);

// CUDA_CALL(error, cuMemAlloc, &pointer, bytes) is true on success. Running out of memory is FAULT_MEMORY.
#define CUDA_CALL(error, name, ...) cuda_succeeded(cuda.name(__VA_ARGS__), #name, error)
