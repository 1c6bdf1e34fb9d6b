// GsFit and EvaluateError as kernels of their own, on the images that the earlier stages left.
#define FOR_LONG_ROWS
#include "kernels/cuda/fit_lines.cuh"
#include "kernels/fit/chosen.h"
#include "kernels/fit/restore_background.h"

// The group's scratch memory serves as the line's work, and after that as room for normalised samples.
INLINE Line staged_line(const StagedFitArguments &args, int index) {
    const FitSettings &settings = args.common.settings;
    Line line = bare_line(args.common, index / settings.lines, index % settings.lines);
    line.denoised = args.denoised + (size_t)index * settings.length;
    line.blurred_along = args.blurred_along + (size_t)index * settings.length;
    line.work = group_scratch(args.common);
    line.normalized = line.work + settings.length + WORK_MARGIN;
    return line;
}

INLINE Line line_at_maximum(const StagedFitArguments &args, int index) {
    const FitSettings &settings = args.common.settings;
    return around_maximum(&settings, staged_line(args, index),
                          args.normalized + (size_t)index * settings.length, args.extremes[index]);
}

INLINE Line fitted_line(const StagedFitArguments &args, int index) {
    const Line line = staged_line(args, index);
    return args.focus[index].end ? focused_line(line, args.focus[index], (float *)line.normalized)
                                 : line_at_maximum(args, index);
}

INLINE Range fit_staged_line(const StagedFitArguments &args, const FitSettings *settings, int index) {
    Peak *peaks = args.peaks + (size_t)index * settings->capacity;
    const Line plain = line_at_maximum(args, index);
    const Candidate maximum = maximum_as_candidate(args.extremes[index].top);
    Peak own;
    Range focus = {0, 0};
    if (!settings->tries_maximum || !fit_plain_maximum(settings, &plain, maximum.top, &own)) {
        int count = 0;
        Line line = staged_line(args, index);
        const Candidate *chosen =
            chosen_candidates(settings, args.candidates + (size_t)index * settings->search.candidates,
                              args.links + index, args.common.records + index, &line, &count);
        if (settings->capacity > 1)
            return fit_chosen(settings, true, line, chosen, count, NULL, NULL, peaks).known;
        focus = fit_chosen(settings, false, line, takes_maximum(settings) ? &maximum : chosen, count, NULL,
                           NULL, &own)
                    .known;
    }
    store_peak(peaks, &own);
    return focus;
}

KERNEL(GsFit, StagedFitArguments, FIT_THREADS, LONG_FIT_BLOCKS) {
    const FitSettings settings = args.common.settings;
    for_each_of(args.common, args.common.lines, nullptr, [&](int index) {
        const Range focus = fit_staged_line(args, &settings, index);
        if (lane_first() == 0)
            args.focus[index] = focus;
    });
}

KERNEL(EvaluateError, StagedFitArguments, FIT_THREADS, LONG_FIT_BLOCKS) {
    const FitSettings &settings = args.common.settings;
    for_each_of(args.common, args.common.lines, nullptr, [&](int index) {
        const Line line = fitted_line(args, index);
        const Peak *peaks = args.peaks + (size_t)index * settings.capacity;
        Record *records = args.common.records + (size_t)index * settings.peaks;
        evaluate_line(&settings, &line, peaks, args.common.first_frame + index / settings.lines,
                      index % settings.lines, records);
        if (settings.background_variance > 0)
            restore_line(&settings, &line, peaks, records);
        note_peaks(args.common, index, &line, peaks);
    });
}
