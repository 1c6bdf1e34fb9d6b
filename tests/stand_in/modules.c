// Modules, their kernels, and the limits of a launch. Every kernel is already linked in, so images go unread.
#include "tests/stand_in/driver.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// CUfunction_attribute
enum { MAX_THREADS = 0 };

struct CuModuleObject {
    char file[128]; // how the path of its source ends, if that is known
};

static Kernel *kernels;

void kernel_register(Kernel *kernel) {
    kernel->max_shared_bytes = DEFAULT_SHARED_BYTES;
    kernel->next = kernels;
    kernels = kernel;
}

// A build without nvcc gives the image's name in place of a fat binary.
CuResult cuModuleLoadData(CuModule *module, const void *image) {
    ENTER(IN_CONTEXT);
    REQUIRE(image, "there is no image");
    const bool is_fat_binary = strncmp(image, "\x50\xED\x55\xBA", 4) == 0;
    *module = zeroed(sizeof **module);
    if (!is_fat_binary)
        snprintf((*module)->file, sizeof(*module)->file, "/%s.cu", (const char *)image);
    held[HELD_MODULE]++;
    return CU_SUCCESS;
}

CuResult cuModuleGetLoadingMode(int *mode) {
    ENTER(AFTER_INIT);
    *mode = CU_MODULE_LAZY_LOADING;
    return CU_SUCCESS;
}

CuResult cuModuleUnload(CuModule module) {
    ENTER_TO_RELEASE(IN_CONTEXT);
    REQUIRE(module, "there is no module");
    streams_finish_all();
    free(module);
    held[HELD_MODULE]--;
    return failure;
}

CuResult cuModuleGetFunction(CuFunction *function, CuModule module, const char *name) {
    ENTER(IN_CONTEXT);
    for (*function = kernels; *function; *function = (*function)->next)
        if (strcmp((*function)->name, name) == 0 && strstr((*function)->file, module->file))
            return CU_SUCCESS;
    return RESULT_NOT_FOUND;
}

CuResult cuFuncGetAttribute(int *value, int attribute, CuFunction function) {
    ENTER(IN_CONTEXT);
    const int values[] = {[MAX_THREADS] = (int)function->max_threads,
                          [CU_FUNCTION_REGISTERS] = 32,
                          [CU_FUNCTION_PTX_VERSION] = 75,
                          [CU_FUNCTION_BINARY_VERSION] = 75,
                          [CU_FUNCTION_MAX_DYNAMIC_SHARED_BYTES] = (int)function->max_shared_bytes};
    *value = attribute >= 0 && attribute <= CU_FUNCTION_MAX_DYNAMIC_SHARED_BYTES ? values[attribute] : 0;
    return CU_SUCCESS;
}

CuResult cuFuncSetAttribute(CuFunction function, int attribute, int value) {
    ENTER(IN_CONTEXT);
    if (attribute != CU_FUNCTION_MAX_DYNAMIC_SHARED_BYTES)
        return CU_SUCCESS;
    if (value < 0 || value > (settings.is_pascal ? DEFAULT_SHARED_BYTES : MAX_SHARED_BYTES))
        return RESULT_INVALID_VALUE;
    function->max_shared_bytes = (unsigned)value;
    return CU_SUCCESS;
}

static bool fits(Index3 size, Index3 most) {
    return size.x - 1 < most.x && size.y - 1 < most.y && size.z - 1 < most.z;
}

CuResult cuLaunchKernelEx(const CuLaunch *asked, CuFunction function, void **parameters, void **extra) {
    ENTER(IN_CONTEXT);
    REQUIRE(function && parameters && !extra, "a launch needs a kernel and its one parameter");
    const Index3 grid = {asked->grid[0], asked->grid[1], asked->grid[2]};
    const Index3 block = {asked->block[0], asked->block[1], asked->block[2]};
    const unsigned shared_bytes = asked->shared_bytes;
    REQUIRE(fits(grid, (Index3){INT32_MAX, 65535, 65535}), "%s cannot have a grid of %u x %u x %u",
            function->name, grid.x, grid.y, grid.z);
    const unsigned threads = block.x * block.y * block.z;
    REQUIRE(fits(block, (Index3){MAX_BLOCK_THREADS, MAX_BLOCK_THREADS, 64}) &&
                threads <= function->max_threads && threads <= MAX_BLOCK_THREADS,
            "%s cannot have a block of %u x %u x %u", function->name, block.x, block.y, block.z);
    REQUIRE(shared_bytes <= function->max_shared_bytes, "%s cannot have %u bytes of shared memory",
            function->name, shared_bytes);
    Launch *launch = zeroed(sizeof *launch + function->argument_bytes);
    *launch = (Launch){function, grid, block, shared_bytes};
    memcpy(launch->arguments, parameters[0], function->argument_bytes);
    stream_add(asked->stream, grid_run, launch);
    return CU_SUCCESS;
}
