// Each frame's noise law, and the final `center_err` of its records. Both kernels spread a frame over several
// blocks, since a lone frame would else wait for one multiprocessor.
#define FOR_LONG_ROWS
#include "kernels/cuda/fit_lines.cuh"

// A frame's threads each pool a row, and each group of them compares one.
KERNEL(sample_noise, SettleArguments, SETTLE_THREADS, 4) {
    const FitSettings &settings = args.common.settings;
    const int frame = (int)blockIdx.x / args.parts;
    const int thread = (int)blockIdx.x % args.parts * SETTLE_THREADS + team_first(),
              group = thread / LANE_STEP;
    const Record *records = args.common.records + (size_t)frame * settings.lines * settings.peaks;
    NoiseSamples &samples = args.samples[frame];
    const RowChoice choice = compared_rows(&settings);
    if (group < choice.count) {
        const int y = chosen_row(choice, group);
        compare_row(&settings, rows_near(args.common.gray, frame, y), records + (size_t)y * settings.peaks,
                    group, &samples.compared);
    }
    if (thread < pooled_rows(&settings).count)
        pool_row(&settings, records, thread, &samples.pooled);
}

// Each of a frame's blocks finds the law for itself.
KERNEL(settle_errors, SettleArguments, SETTLE_THREADS, 4) {
    __shared__ RowTerms terms;
    const FitSettings &settings = args.common.settings;
    const int frame = (int)blockIdx.x / args.parts, count = settings.lines * settings.peaks;
    const int thread = (int)blockIdx.x % args.parts * SETTLE_THREADS + team_first();
    const NoiseSamples &samples = args.samples[frame];
    const FrameNoise law = frame_noise_of(&settings, &samples.compared, &samples.pooled, &terms);
    if (thread == 0)
        args.laws[frame] = law;
    const size_t first = (size_t)frame * count;
    for (int i = thread; i < count; i += args.parts * SETTLE_THREADS) {
        Record record = args.common.records[first + i];
        settle_error(&settings, &law, i / settings.peaks, &record);
        args.settled[first + i] = record;
    }
}
