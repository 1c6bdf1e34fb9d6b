#include "platform/memory.h"

#include <malloc.h>

// Large pages need a privilege that users lack.
void *memory_allocate(size_t bytes) {
    return _aligned_malloc(bytes ? bytes : 1, PAGE_BYTES);
}

void memory_release(void *memory) {
    _aligned_free(memory);
}
