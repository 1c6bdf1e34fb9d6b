// What the kernels, which are C++, ask of the stand-in driver, which is C.
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct {
    unsigned x, y, z;
} Index3;

typedef struct CuFunctionObject {
    const char *name, *file;
    void (*run)(const void *arguments);
    size_t argument_bytes;
    unsigned max_threads;
    unsigned max_shared_bytes; // dynamic
    struct CuFunctionObject *next;
} Kernel;

// A place in a kernel's source. Threads meet only if they wait at the same one.
typedef struct {
    const char *file;
    int line;
} Site;

enum { LANES_IN_WARP = 32, ALL_VOTES = -1 };

// Of the running thread. One kernel runs at a time.
extern Index3 threadIdx, blockIdx, blockDim, gridDim;
extern void *block_shared_memory;

void kernel_register(Kernel *kernel);

int lane_index(void);
// Waits for `members`, and gives the `value` of lane `source`, or with ALL_VOTES a bit for each that is not
// 0.
uint64_t lane_exchange(unsigned members, uint64_t value, int source, const char *file, int line);
void lane_barrier(const char *file, int line);
void lane_check_read(const void *address, size_t bytes);
