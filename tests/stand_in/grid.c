// Runs a kernel, a block at a time, with a fiber for each thread. A thread runs until it must wait for
// others, so it gets as far ahead of them as the kernel's barriers and shuffles allow. The seed decides who
// goes first.
#include "tests/stand_in/driver.h"
#include "tests/stand_in/fiber.h"
#include "tests/stand_in/system.h"

#include <stdio.h>

enum { STACK_BYTES = 3 * PAGE_BYTES, MAX_WARPS = MAX_BLOCK_THREADS / LANES_IN_WARP };

typedef struct {
    Fiber fiber;
    Index3 index;
    int source;
    unsigned members;
    Site site;
    uint64_t value, result;
} Lane;

// Each mask has a bit for each lane.
typedef struct {
    unsigned alive, ready, exchanging;
    Lane lanes[LANES_IN_WARP];
} Warp;

Index3 threadIdx, blockIdx, blockDim, gridDim;
void *block_shared_memory;

#ifdef __ELF__
// The linker marks the ends of the section that holds every __shared__ variable.
extern char static_shared_start[] __asm__("__start_block_shared") __attribute__((weak));
extern char static_shared_end[] __asm__("__stop_block_shared") __attribute__((weak));
#endif

static const Launch *launch;
static char *stacks, *shared_end;
static Warp warps[MAX_WARPS];
static Warp *warp;
static int lane;
static bool backwards;
static Fiber scheduler;

#define FOR_LANES(i, mask)                                                                                   \
    for (unsigned rest = (mask), i; rest && ((i) = __builtin_ctz(rest), 1); rest &= rest - 1)

// Goes on with another lane of this warp, or with the scheduler if none is ready.
static inline void yield(Fiber *from) {
    if (!warp->ready) {
        fiber_switch(from, &scheduler);
        return;
    }
    lane = backwards ? LANES_IN_WARP - 1 - __builtin_clz(warp->ready) : __builtin_ctz(warp->ready);
    warp->ready &= ~(1U << lane);
    threadIdx = warp->lanes[lane].index;
    fiber_switch(from, &warp->lanes[lane].fiber);
}

static bool same_site(Site a, Site b) {
    return a.line == b.line && a.file == b.file;
}

// Lanes that have left the kernel are not waited for. What is read from a lane that takes no part is poison.
static void try_exchange(const Lane *last) {
    const unsigned present = last->members & warp->alive;
    if (present & ~warp->exchanging)
        return;
    unsigned votes = 0;
    FOR_LANES(i, present) {
        const Lane *other = &warp->lanes[i];
        if (other->members != last->members || !same_site(other->site, last->site))
            return;
        votes |= (unsigned)(other->value != 0) << i;
    }
    FOR_LANES(i, present) {
        const int source = warp->lanes[i].source;
        warp->lanes[i].result =
            source == ALL_VOTES ? votes : (present >> source & 1 ? warp->lanes[source].value : POISON);
    }
    warp->exchanging &= ~present;
    warp->ready |= present;
}

int lane_index(void) {
    return lane;
}

uint64_t lane_exchange(unsigned members, uint64_t value, int source, const char *file, int line) {
    Lane *self = &warp->lanes[lane];
    REQUIRE(members >> lane & 1, "%s:%d: the mask %08x leaves out the caller", file, line, members);
    self->members = members;
    self->value = value;
    self->source = source;
    self->site = (Site){file, line};
    warp->exchanging |= 1U << lane;
    if (!(members & warp->alive & ~warp->exchanging))
        try_exchange(self);
    yield(&self->fiber);
    return self->result;
}

void lane_barrier(const char *file, int line) {
    warp->lanes[lane].site = (Site){file, line};
    yield(&warp->lanes[lane].fiber);
}

void lane_check_read(const void *address, size_t bytes) {
    if (memory_kind(address, bytes) == MEMORY_PAGEABLE)
        grid_report_access(address);
}

static void lane_main(void) {
    launch->kernel->run(launch->arguments);
    warp->alive &= ~(1U << lane);
    FOR_LANES(i, warp->exchanging) {
        try_exchange(&warp->lanes[i]);
    }
    yield(&warp->lanes[lane].fiber);
}

static _Noreturn void report_deadlock(void) {
    const Lane *before = NULL;
    FOR_LANES(i, warp->alive) {
        const Lane *stuck = &warp->lanes[i];
        const unsigned members = warp->exchanging >> i & 1 ? stuck->members : 0;
        if (!before || !same_site(before->site, stuck->site) || before->members != stuck->members)
            fprintf(stderr, "from lane %u: at %s:%d, mask %08x\n", i, stuck->site.file, stuck->site.line,
                    members);
        before = stuck;
    }
    violation("deadlock: the lanes of a warp wait in different places or with different masks");
}

// Runs each warp to the next barrier. False when all threads have ended.
static bool run_to_barrier(unsigned warp_count) {
    const Lane *first = NULL;
    for (unsigned w = 0; w < warp_count; w++) {
        warp = &warps[backwards ? warp_count - 1 - w : w];
        warp->ready = warp->alive;
        if (warp->ready)
            yield(&scheduler);
        if (warp->exchanging)
            report_deadlock();
        FOR_LANES(i, warp->alive) {
            const Lane *other = &warp->lanes[i];
            first = first ? first : other;
            REQUIRE(same_site(first->site, other->site), "threads wait at two barriers: %s:%d and %s:%d",
                    first->site.file, first->site.line, other->site.file, other->site.line);
        }
    }
    return first != NULL;
}

static Index3 nth_index(uint64_t n, Index3 size) {
    return (Index3){(unsigned)(n % size.x), (unsigned)(n / size.x % size.y), (unsigned)(n / size.x / size.y)};
}

static void run_block(unsigned threads) {
    poison(block_shared_memory, (size_t)(shared_end - (char *)block_shared_memory));
#ifdef __ELF__
    if (static_shared_start)
        poison(static_shared_start, (size_t)(static_shared_end - static_shared_start));
#endif
    for (size_t i = 0; i < threads; i++) {
        // The tops are staggered, or all would fall in one set of the cache.
        char *top = stacks + (i + 1) * (PAGE_BYTES + STACK_BYTES) - i % 128 * 320;
        warps[i / LANES_IN_WARP].lanes[i % LANES_IN_WARP].fiber = fiber_make(top, lane_main);
        warps[i / LANES_IN_WARP].alive |= 1U << i % LANES_IN_WARP;
    }
    backwards = seeded_below(2);
    while (run_to_barrier((threads + LANES_IN_WARP - 1) / LANES_IN_WARP))
        ;
}

// Dynamic shared memory and then the stacks, each after a page that faults.
static void map_memory(unsigned threads) {
    static unsigned mapped_stacks;
    if (!stacks) {
        char *start =
            pages_reserve(2 * (size_t)PAGE_BYTES + MAX_BLOCK_THREADS * (size_t)(PAGE_BYTES + STACK_BYTES));
        _Static_assert((int)MAX_SHARED_BYTES == (int)PAGE_BYTES, "shared memory takes one page");
        REQUIRE(start && pages_open(start + PAGE_BYTES, PAGE_BYTES), "the host has no memory left");
        stacks = shared_end = start + 2 * (size_t)PAGE_BYTES;
    }
    for (; mapped_stacks < threads; mapped_stacks++)
        REQUIRE(
            pages_open(stacks + mapped_stacks * (size_t)(PAGE_BYTES + STACK_BYTES) + PAGE_BYTES, STACK_BYTES),
            "the host has no memory left");
}

void grid_run(void *work) {
    launch = work;
    gridDim = launch->grid;
    blockDim = launch->block;
    const unsigned threads = blockDim.x * blockDim.y * blockDim.z;
    map_memory(threads);
    block_shared_memory = shared_end - (launch->shared_bytes + 15) / 16 * (size_t)16;
    for (unsigned i = 0; i < threads; i++)
        warps[i / LANES_IN_WARP].lanes[i % LANES_IN_WARP].index = nth_index(i, blockDim);
    const uint64_t blocks = (uint64_t)gridDim.x * gridDim.y * gridDim.z;
    const bool last_first = seeded_below(2);
    traps_catch();
    for (uint64_t i = 0; i < blocks; i++) {
        blockIdx = nth_index(last_first ? blocks - 1 - i : i, gridDim);
        run_block(threads);
    }
    traps_restore();
    launch = NULL;
}

void grid_print_place(void) {
    if (launch)
        fprintf(stderr, "kernel %s, block (%u, %u, %u), thread (%u, %u, %u), during ", launch->kernel->name,
                blockIdx.x, blockIdx.y, blockIdx.z, threadIdx.x, threadIdx.y, threadIdx.z);
}

void grid_report_access(const void *address) {
    REQUIRE((uintptr_t)address - (uintptr_t)shared_end >= PAGE_BYTES,
            "access to offset %lld of %u bytes of shared memory",
            (long long)((const char *)address - (char *)block_shared_memory), launch->shared_bytes);
    violation("access to %s", memory_describe(address));
}

void grid_report_trap(void) {
    violation("a misaligned access, or an index outside an array (a debugger stops at the line)");
}
