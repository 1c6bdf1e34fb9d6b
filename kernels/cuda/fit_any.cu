// GsFit with every term, for which a thread needs twice the registers.
#include "kernels/cuda/gather.cuh"

KERNEL(GsFitAny, StepArguments, BLOCK_WARPS *WARP_SIZE, 1) {
    for (int task = grid_warp(); task < args.tasks; task += grid_warps())
        fit_lines(&args.work, task_lines(args, task), any_cells(args), args.step == STEP_REFIT, false);
}
