#include "platform/memory.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool buffer_reserve(Buffer *buffer, size_t extra, Error *error) {
    if (buffer->data && extra <= buffer->capacity - buffer->size)
        return true;
    if (extra > SIZE_MAX / 4 - buffer->size)
        return FAIL_NO_MEMORY(error);
    const size_t needed = buffer->size + extra, grown = buffer->capacity + buffer->capacity / 2 + 64;
    const size_t capacity = needed > grown ? needed : grown;
    char *data = realloc(buffer->data, capacity);
    if (!data)
        return FAIL_NO_MEMORY(error);
    buffer->data = data;
    buffer->capacity = capacity;
    return true;
}

bool buffer_append(Buffer *buffer, const void *bytes, size_t count, Error *error) {
    if (!buffer_reserve(buffer, count, error))
        return false;
    if (count > 0)
        memcpy(buffer->data + buffer->size, bytes, count);
    buffer->size += count;
    return true;
}

bool buffer_print(Buffer *buffer, Error *error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    if (length < 0 || !buffer_reserve(buffer, (size_t)length + 1, error))
        return FAIL_NO_MEMORY(error);
    va_start(arguments, format);
    vsnprintf(buffer->data + buffer->size, (size_t)length + 1, format, arguments);
    va_end(arguments);
    buffer->size += (size_t)length;
    return true;
}

void buffer_free(Buffer *buffer) {
    free(buffer->data);
    *buffer = (Buffer){0};
}

char *text_duplicate(const char *text) {
    const size_t bytes = strlen(text) + 1;
    char *copy = malloc(bytes);
    return copy ? memcpy(copy, text, bytes) : NULL;
}
