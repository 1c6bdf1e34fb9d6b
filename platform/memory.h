#pragma once

#include "platform/error.h"

#include <stddef.h>

enum { PAGE_BYTES = 4096 };

// Aligned to a page, not cleared, on huge pages where the size and the OS allow. NULL when there is none.
void *memory_allocate(size_t bytes);
void memory_release(void *memory);

// Bytes that grow at the end. Zeroed, it is empty.
typedef struct {
    char *data;
    size_t size, capacity;
} Buffer;

// Makes room for `extra` bytes after `size`.
bool buffer_reserve(Buffer *buffer, size_t extra, Error *error);
bool buffer_append(Buffer *buffer, const void *bytes, size_t count, Error *error);
// Appends text. A zero follows it, which `size` does not count.
bool buffer_print(Buffer *buffer, Error *error, const char *format, ...) PRINTF_LIKE(3, 4);
void buffer_free(Buffer *buffer);

char *text_duplicate(const char *text); // for free(); NULL without memory
