// A small, correct use of CUDA, and the mistakes in it that the stand-in driver must catch.
#pragma once

// clang-format off
#define MISTAKES(X) \
    X(none) X(read_past_end) X(write_before_start) X(misaligned_vector) X(shared_overrun) X(mask_without_self) \
    X(unequal_masks) X(divergent_barrier) X(missing_barrier) X(missing_event_wait) X(early_reuse) \
    X(unset_memory) X(long_copy) X(large_block) X(leak) X(no_context)
// clang-format on

#define MISTAKE_VALUE(name) MISTAKE_##name,
typedef enum { MISTAKES(MISTAKE_VALUE) MISTAKE_COUNT } Mistake;
#undef MISTAKE_VALUE

enum { CHECK_THREADS = 64, CHECK_BLOCKS = 3, CHECK_COUNT = CHECK_THREADS * CHECK_BLOCKS, CHECK_GROUP = 8 };

typedef struct {
    unsigned long long values; // the address of CHECK_COUNT ints
    Mistake mistake;
} CheckArguments;
