// Copies and fills. Pinned memory is touched when the stream gets there, pageable memory during the call.
#include "tests/stand_in/driver.h"

#include <string.h>

typedef struct {
    char *to;
    const char *from;
    size_t to_pitch, from_pitch, row_bytes, rows;
    char staged[];
} Copy;

typedef struct {
    uint32_t *to;
    uint32_t value;
    size_t count;
} Fill;

static void run_copy(void *work) {
    const Copy *copy = work;
    for (size_t row = 0; row < copy->rows; row++)
        memcpy(copy->to + row * copy->to_pitch, copy->from + row * copy->from_pitch, copy->row_bytes);
}

static void run_fill(void *work) {
    const Fill *fill = work;
    for (size_t i = 0; i < fill->count; i++)
        fill->to[i] = fill->value;
}

static char *side_start(const CuCopySide *side) {
    const uintptr_t base = side->memory == CU_MEMORY_HOST ? (uintptr_t)side->host : side->device;
    return as_address(base + side->y * side->pitch + side->x_bytes);
}

static bool side_is_pageable(const CuCopySide *side, const CuCopy2D *copy) {
    REQUIRE(side->pitch >= side->x_bytes + copy->row_bytes, "a pitch of %zu is too short", side->pitch);
    const MemoryKind kind = memory_kind(side_start(side), (copy->rows - 1) * side->pitch + copy->row_bytes);
    if (side->memory == CU_MEMORY_HOST)
        REQUIRE(kind != MEMORY_DEVICE, "device memory is given as host memory");
    else
        REQUIRE(kind != MEMORY_PAGEABLE, "no device memory is at %s", memory_describe(side_start(side)));
    return kind == MEMORY_PAGEABLE;
}

static CuResult queue_copy(const CuCopy2D *asked, CuStream stream) {
    if (asked->rows == 0 || asked->row_bytes == 0)
        return CU_SUCCESS;
    const bool stages = side_is_pageable(&asked->from, asked);
    const bool waits = side_is_pageable(&asked->to, asked);
    Copy *copy = zeroed(sizeof *copy + (stages ? asked->rows * asked->row_bytes : 0));
    *copy = (Copy){side_start(&asked->to), side_start(&asked->from), asked->to.pitch,
                   asked->from.pitch,      asked->row_bytes,         asked->rows};
    if (stages) {
        run_copy(&(Copy){copy->staged, copy->from, copy->row_bytes, copy->from_pitch, copy->row_bytes,
                         copy->rows});
        copy->from = copy->staged;
        copy->from_pitch = copy->row_bytes;
    }
    stream_add(stream, run_copy, copy);
    if (waits)
        stream_finish(stream);
    return CU_SUCCESS;
}

static CuCopySide on_host(const void *start, size_t bytes) {
    return (CuCopySide){.memory = CU_MEMORY_HOST, .host = start, .pitch = bytes};
}

static CuCopySide on_device(CuPointer start, size_t bytes) {
    return (CuCopySide){.memory = CU_MEMORY_DEVICE, .device = start, .pitch = bytes};
}

CuResult cuMemcpyHtoDAsync(CuPointer to, const void *from, size_t bytes, CuStream stream) {
    ENTER(IN_CONTEXT);
    return queue_copy(&(CuCopy2D){on_host(from, bytes), on_device(to, bytes), bytes, 1}, stream);
}

CuResult cuMemcpyDtoHAsync(void *to, CuPointer from, size_t bytes, CuStream stream) {
    ENTER(IN_CONTEXT);
    return queue_copy(&(CuCopy2D){on_device(from, bytes), on_host(to, bytes), bytes, 1}, stream);
}

CuResult cuMemcpyDtoDAsync(CuPointer to, CuPointer from, size_t bytes, CuStream stream) {
    ENTER(IN_CONTEXT);
    return queue_copy(&(CuCopy2D){on_device(from, bytes), on_device(to, bytes), bytes, 1}, stream);
}

CuResult cuMemcpy2DAsync(const CuCopy2D *copy, CuStream stream) {
    ENTER(IN_CONTEXT);
    return queue_copy(copy, stream);
}

CuResult cuMemsetD32Async(CuPointer to, unsigned value, size_t count, CuStream stream) {
    ENTER(IN_CONTEXT);
    uint32_t *words = as_address(to);
    REQUIRE(to % sizeof *words == 0, "the address is not aligned to 4 bytes");
    REQUIRE(count == 0 || memory_kind(words, count * sizeof *words) != MEMORY_PAGEABLE,
            "no device memory is at %s", memory_describe(words));
    Fill *fill = zeroed(sizeof *fill);
    *fill = (Fill){words, value, count};
    stream_add(stream, run_fill, fill);
    return CU_SUCCESS;
}
