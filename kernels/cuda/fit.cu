// GsFit for one peak in each line, with a window that follows it and no terms for the shape.
#include "kernels/cuda/gather.cuh"

KERNEL(GsFit, StepArguments, BLOCK_WARPS *WARP_SIZE, 5) {
    if (grid_warp() < args.tasks)
        fit_lines(&args.work, task_lines(args, grid_warp()), shared_cells(args), args.step == STEP_REFIT,
                  true);
}
