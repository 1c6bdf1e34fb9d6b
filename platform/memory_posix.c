#include "platform/memory.h"

#include <stdlib.h>
#include <sys/mman.h>

enum { HUGE_PAGE = 2 << 20 };

void *memory_allocate(size_t bytes) {
    const bool is_huge = bytes >= HUGE_PAGE;
    void *memory = NULL;
    if (posix_memalign(&memory, is_huge ? HUGE_PAGE : PAGE_BYTES, bytes ? bytes : 1) != 0)
        return NULL;
    if (is_huge)
        madvise(memory, bytes - bytes % HUGE_PAGE, MADV_HUGEPAGE);
    return memory;
}

void memory_release(void *memory) {
    free(memory);
}
