// Asks for memory before it is needed. An address outside the program's memory does no harm.
#pragma once

#include "kernels/exact.h"

enum { CACHE_LINE_BYTES = 64 };

INLINE void prefetch(const char *address) {
#if defined(__GNUC__)
    __builtin_prefetch(address, 0, 2);
#else
    (void)address;
#endif
}

INLINE void prefetch_bytes(const char *first, size_t count) {
    for (size_t i = 0; i < count; i += CACHE_LINE_BYTES)
        prefetch(first + i);
}
