// The steps in which a block takes a frame, and the last one, in which a thread takes a line.
#include "kernels/choose/choose.h"
#include "kernels/choose/traces.h"
#include "kernels/cuda/arguments.h"
#include "kernels/cuda/readers.cuh"
#include "kernels/extract/optimal.h"
#include "kernels/judge/judge.h"
#include "kernels/judge/law.h"
#include "kernels/survey/colour.h"
#include "kernels/survey/survey.h"

INLINE void read_probe(const Samples *source, Signal signal, int frame, int x, int y, float *samples) {
    const int last = source->stored.width - 1;
    if (is_ready(source, signal)) {
        const void *row = image_row(&source->gray, (size_t)frame, y);
        const auto read = [&](SampleType type) {
            UNROLL
            for (int i = 0; i < PROBE_LENGTH; i++)
                samples[i] = gray_sample(row, type, lesser_int(x + i, last));
        };
        source->gray.type == SAMPLE_U16  ? read(SAMPLE_U16)
        : source->gray.type == SAMPLE_U8 ? read(SAMPLE_U8)
                                         : read(SAMPLE_F32);
    } else {
        DO_NOT_UNROLL
        for (int i = 0; i < PROBE_LENGTH; i++)
            samples[i] = signal_at(source, signal, frame, lesser_int(x + i, last), y);
    }
    UNROLL
    for (int i = 0; i < PROBE_LENGTH; i++)
        samples[i] = x + i > last ? canonical_nan() : samples[i];
}

KERNEL(survey, StepArguments, MOST_PROBES, 4) {
    __shared__ SurveyRoom room;
    survey_frame(&args.work, (int)blockIdx.x, &room);
}

KERNEL(elect, StepArguments, WARP_SIZE, 1) {
    if (threadIdx.x == 0)
        args.work.surveys[blockIdx.x].colour = elected_signal(&args.work, (int)blockIdx.x);
}

KERNEL(choose, StepArguments, URGENT_FRAME_THREADS, 2) {
    __shared__ ChoiceRoom room;
    choose_in_frame(&args.work, (int)blockIdx.x, &room);
}

// The bands are taken one after the other, so each trace has a thread of its own.
KERNEL(choose_traces, StepArguments, MOST_TRACES, 1) {
    __shared__ TraceRoom room;
    follow_traces(&args.work, (int)blockIdx.x, &room);
}

// A block takes one trace of a frame.
KERNEL(extract, StepArguments, FRAME_THREADS, 2) {
    __shared__ ProfileRoom room;
    const int traces = args.work.settings.peaks;
    extract_trace(&args.work, (int)blockIdx.x / traces, (int)blockIdx.x % traces, &room);
}

KERNEL(pool_noise_law, StepArguments, URGENT_FRAME_THREADS, 2) {
    __shared__ LawRoom room;
    pool_noise(&args.work, (int)blockIdx.x, &room);
}

KERNEL(EvaluateError, StepArguments, FRAME_THREADS, 1) {
    const int line = (int)(blockIdx.x * FRAME_THREADS + threadIdx.x), lines = args.work.settings.lines;
    if (line < args.tasks)
        judge_line(&args.work, line / lines, line % lines);
}
