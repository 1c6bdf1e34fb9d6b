#include "kernels/cuda/device.cuh"
#include "tests/stand_in/self_check.h"

// Reverses each block's values. Then each becomes the sum of its group of 8, added once more for each group
// before it, so that the groups of a warp part ways.
KERNEL(reverse_and_sum, CheckArguments, CHECK_THREADS, 1) {
    const Mistake mistake = args.mistake;
    const int thread = threadIdx.x;
    int *const values = reinterpret_cast<int *>(args.values); // NOLINT(performance-no-int-to-ptr)
    int *const own = values + blockIdx.x * CHECK_THREADS + thread;
    int *const tile = static_cast<int *>(dynamic_shared());
    tile[thread + (mistake == MISTAKE_shared_overrun)] =
        load_constant(own + (mistake == MISTAKE_read_past_end));
    if (mistake == MISTAKE_divergent_barrier && thread == 0)
        __syncthreads();
    if (mistake != MISTAKE_missing_barrier)
        __syncthreads();

    unsigned members = 0xFFU << thread % WARP_SIZE / CHECK_GROUP * CHECK_GROUP;
    if (mistake == MISTAKE_mask_without_self)
        members = 0xFFU;
    if (mistake == MISTAKE_unequal_masks && thread == 0)
        members = WHOLE_WARP;
    unsigned total = 0;
    for (int round = 0; round <= thread / CHECK_GROUP; round++) {
        unsigned sum = tile[CHECK_THREADS - 1 - thread];
        for (int bits = 1; bits < CHECK_GROUP; bits *= 2)
            sum += warp_shuffle_xor(members, sum, bits);
        total += sum;
    }
    warp_sync(WHOLE_WARP);

    if (mistake == MISTAKE_misaligned_vector) {
        const uint4 four = *reinterpret_cast<const uint4 *>(values + 1);
        total = four.x + four.w;
    }
    own[mistake == MISTAKE_write_before_start ? -1 : 0] = total;
}
