// Device and pinned memory: poisoned when new, between pages that fault, and counted.
#include "tests/stand_in/driver.h"
#include "tests/stand_in/system.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Wide enough that a step of a few rows past a frame still lands in it.
enum { GUARD_BYTES = 16 * PAGE_BYTES };
// A real allocation is aligned to 256 bytes. No access needs more than this, and less leaves less slack.
enum { ALIGNMENT = 16 };
// How much of the poison beside an allocation is checked when it is freed.
enum { MARGIN_BYTES = 4096 };

typedef struct Allocation {
    MemoryKind kind;
    char *start;
    size_t bytes;
    char *pages; // after the first guard
    size_t page_bytes;
    struct Allocation *next;
} Allocation;

static Allocation *allocations;
static const Allocation *last_found;
static uint64_t device_used, pinned_used;

static size_t round_up(size_t bytes, size_t unit) {
    return (bytes + unit - 1) / unit * unit;
}

static char poison_at(const char *address) {
    return (char)(POISON >> (uintptr_t)address % 8 * 8);
}

void poison(void *memory, size_t bytes) {
    const uint64_t word = POISON;
    for (size_t i = 0; i < bytes / sizeof word; i++)
        memcpy((char *)memory + i * sizeof word, &word, sizeof word);
    memcpy((char *)memory + bytes - bytes % sizeof word, &word, bytes % sizeof word);
}

static bool holds(const Allocation *allocation, const void *address) {
    return (uintptr_t)address - (uintptr_t)allocation->start < allocation->bytes;
}

static const Allocation *find(const void *address) {
    if (!last_found || !holds(last_found, address))
        for (last_found = allocations; last_found && !holds(last_found, address);)
            last_found = last_found->next;
    return last_found;
}

MemoryKind memory_kind(const void *start, size_t bytes) {
    const Allocation *allocation = find(start);
    if (!allocation)
        return MEMORY_PAGEABLE;
    const size_t offset = (size_t)((const char *)start - allocation->start);
    REQUIRE(bytes <= allocation->bytes - offset, "%zu bytes at offset %zu overrun an allocation of %zu",
            bytes, offset, allocation->bytes);
    return allocation->kind;
}

const char *memory_describe(const void *address) {
    static char text[128];
    for (const Allocation *allocation = allocations; allocation; allocation = allocation->next) {
        const intptr_t offset = (intptr_t)address - (intptr_t)allocation->start;
        if (offset >= -GUARD_BYTES && offset < (intptr_t)allocation->bytes + GUARD_BYTES) {
            snprintf(text, sizeof text, "offset %lld of an allocation of %zu bytes", (long long)offset,
                     allocation->bytes);
            return text;
        }
    }
    snprintf(text, sizeof text, "%p, which is near no allocation", address);
    return text;
}

static uint64_t *used(MemoryKind kind) {
    return kind == MEMORY_DEVICE ? &device_used : &pinned_used;
}

static bool has_room(MemoryKind kind, size_t bytes) {
    return bytes <= (kind == MEMORY_DEVICE ? settings.device_bytes : settings.pinned_bytes) - *used(kind);
}

static void remember(Allocation allocation) {
    allocation.next = allocations;
    allocations = zeroed(sizeof allocation);
    *allocations = allocation;
    *used(allocation.kind) += allocation.bytes;
    held[HELD_MEMORY]++;
}

// An allocation can touch only one of its guards: the later one with an even seed.
static CuResult allocate(MemoryKind kind, size_t bytes, void **start) {
    if (bytes == 0)
        return RESULT_INVALID_VALUE;
    if (!has_room(kind, bytes))
        return CU_OUT_OF_MEMORY;
    const size_t page_bytes = round_up(bytes, PAGE_BYTES);
    char *reserved = pages_reserve(page_bytes + 2 * (size_t)GUARD_BYTES);
    REQUIRE(reserved && pages_open(reserved + GUARD_BYTES, page_bytes), "the host has no memory left");
    char *pages = reserved + GUARD_BYTES;
    poison(pages, page_bytes);
    *start = settings.seed % 2 ? pages : pages + page_bytes - round_up(bytes, ALIGNMENT);
    remember((Allocation){kind, *start, bytes, pages, page_bytes, NULL});
    return CU_SUCCESS;
}

static void check_margins(const Allocation *allocation) {
    const char *const edges[] = {allocation->start - MARGIN_BYTES, allocation->start + allocation->bytes};
    for (int side = 0; side < 2; side++)
        for (const char *byte = edges[side]; byte < edges[side] + MARGIN_BYTES; byte++)
            if (byte >= allocation->pages && byte < allocation->pages + allocation->page_bytes)
                REQUIRE(*byte == poison_at(byte), "something wrote to %s", memory_describe(byte));
}

// The real driver, too, lets all queued work finish first.
static void release(MemoryKind kind, const void *start) {
    streams_finish_all();
    Allocation **link = &allocations;
    while (*link && (*link)->start != start)
        link = &(*link)->next;
    Allocation *allocation = *link;
    REQUIRE(allocation && allocation->kind == kind, "%p is not an allocation of this kind", start);
    if (allocation->pages) {
        check_margins(allocation);
        pages_release(allocation->pages - GUARD_BYTES, allocation->page_bytes + 2 * (size_t)GUARD_BYTES);
    }
    *used(kind) -= allocation->bytes;
    held[HELD_MEMORY]--;
    *link = allocation->next;
    last_found = NULL;
    free(allocation);
}

CuResult cuMemGetInfo(size_t *available, size_t *total) {
    ENTER(IN_CONTEXT);
    *available = settings.device_bytes - device_used;
    *total = settings.device_bytes;
    return CU_SUCCESS;
}

CuResult cuMemAlloc(CuPointer *pointer, size_t bytes) {
    ENTER(IN_CONTEXT);
    void *start = NULL;
    const CuResult result = allocate(MEMORY_DEVICE, bytes, &start);
    if (result == CU_SUCCESS)
        *pointer = (uintptr_t)start;
    return result;
}

CuResult cuMemFree(CuPointer pointer) {
    ENTER_TO_RELEASE(IN_CONTEXT);
    if (pointer)
        release(MEMORY_DEVICE, as_address(pointer));
    return failure;
}

CuResult cuMemHostAlloc(void **pointer, size_t bytes, unsigned flags) {
    ENTER(IN_CONTEXT);
    (void)flags;
    return allocate(MEMORY_PINNED, bytes, pointer);
}

CuResult cuMemFreeHost(void *pointer) {
    ENTER_TO_RELEASE(IN_CONTEXT);
    if (pointer)
        release(MEMORY_PINNED, pointer);
    return failure;
}

CuResult cuMemHostRegister(void *pointer, size_t bytes, unsigned flags) {
    ENTER(IN_CONTEXT);
    (void)flags;
    if (settings.is_wsl)
        return RESULT_NOT_SUPPORTED;
    const Allocation range = {.kind = MEMORY_REGISTERED, .start = pointer, .bytes = bytes};
    for (const Allocation *other = allocations; other; other = other->next)
        if (holds(other, pointer) || holds(&range, other->start))
            return RESULT_ALREADY_REGISTERED;
    if (!has_room(MEMORY_REGISTERED, bytes))
        return CU_OUT_OF_MEMORY;
    remember(range);
    return CU_SUCCESS;
}

// NOLINTNEXTLINE(readability-non-const-parameter): the driver's signature
CuResult cuPointerGetAttributes(unsigned count, int *attributes, void **values, CuPointer pointer) {
    ENTER(IN_CONTEXT);
    REQUIRE(count == 2 && attributes[0] == CU_POINTER_MEMORY_TYPE &&
                attributes[1] == CU_POINTER_DEVICE_POINTER,
            "only a pointer's type and address can be asked for");
    const Allocation *allocation =
        find((const void *)(uintptr_t)pointer); // NOLINT(performance-no-int-to-ptr)
    *(unsigned *)values[0] = !allocation                         ? 0
                             : allocation->kind == MEMORY_DEVICE ? CU_MEMORY_DEVICE
                                                                 : CU_MEMORY_HOST;
    *(CuPointer *)values[1] = allocation ? pointer : 0;
    return CU_SUCCESS;
}

CuResult cuMemHostUnregister(void *pointer) {
    ENTER_TO_RELEASE(IN_CONTEXT);
    if (!find(pointer))
        return RESULT_NOT_REGISTERED;
    release(MEMORY_REGISTERED, pointer);
    return failure;
}
