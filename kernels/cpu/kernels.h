// The CPU's kernels, one table for each instruction set. All tables give the same bits.
#pragma once

#include "kernels/fft_blur.h"
#include "kernels/fit/follow.h"
#include "kernels/fit/frame_noise.h"
#include "kernels/fit/known_peaks.h"
#include "kernels/gs_denoise.h"
#include "kernels/nlm.h"
#include "kernels/record.h"
#include "platform/cpu.h"

// Some rows of a frame of `height` rows, from row `first` on.
typedef struct {
    const void *data;
    size_t pitch;
    int first, width, height;
    SampleType type;
    int channels;
} Rows;

// Rows outside the frame are mirrored.
INLINE const void *row_at(const Rows *rows, int y) {
    return (const char *)rows->data + (size_t)(mirrored(y, rows->height) - rows->first) * rows->pitch;
}

// A row that will be needed soon. Zeroed, it is none.
typedef struct {
    const char *samples;
    size_t sample_bytes;
} LaterRow;

// blur_along is fastest when asked for this many rows.
enum { ROWS_AT_ONCE = 4 };
// The vector kernels need rows of at least this many samples.
enum { LEAST_VECTOR_LENGTH = 16 };

// Three rows of a mosaic, each with a sample more on both sides, fit into this many rows.
enum { MOSAIC_SPARE_ROWS = 9 };

struct Refining;

typedef struct {
    // to[x][y] = from[y][x], for pixels of `pixel_bytes`.
    void (*transpose)(const void *from, size_t from_pitch, int width, int height, size_t pixel_bytes,
                      void *to, size_t to_pitch);
    // `unlit` is the other frame of a pair, or NULL. A mosaic needs `spare` for MOSAIC_SPARE_ROWS rows.
    void (*raw_to_gray)(const GraySettings *settings, const Rows *stored, const Rows *unlit, int y,
                        float *spare, float *gray);
    // Returns the greatest sample, or 0 if that is greater.
    float (*stored_top)(const void *samples, SampleType type, int count);
    // Blurs `count` rows along the line, from row y on, and stores them `pitch` floats apart.
    void (*blur_along)(const Rows *gray, int y, int count, Blur blur, float *blurred_along, size_t pitch);
    // It mirrors `blurred_along` into the blur.radius floats before and after it, and may read 16 on each
    // side. Meanwhile it brings `later` into the cache.
    Extremes (*blur_across)(float *blurred_along, int length, Blur blur, LaterRow later, float *denoised);
    // These two blur the samples again that a NaN has spread to. The first says whether any NaN is left.
    bool (*mend_along)(const Rows *gray, int y, Blur blur, float *blurred_along);
    void (*mend_across)(const float *blurred_along, int length, Blur blur, float *denoised);
    Extremes (*find_min_max)(const float *denoised, int length);
    void (*normalize)(const float *denoised, int count, Scale scale, float *normalized);
    // Does build_pyramid and pick_candidates.
    void (*find_candidates)(const SearchSettings *settings, const float *row, int length, float *memory,
                            Candidate *candidates);
    // The rest of the fit's functions are those of kernels/fit with the same names.
    void (*follow_line)(const Candidate *candidates, int lines, float least_gain, PathLinks *links);
    bool (*fit_plain_maximum)(const FitSettings *settings, const Line *line, int top, Peak *peak);
    Line (*fit_chosen)(const FitSettings *settings, const Line *line, const Candidate *candidates, int count,
                       Provider *provide, void *context, Peak *peaks);
    Line (*focused_line)(Line line, Range range, float *room);
    void (*evaluate_line)(const FitSettings *settings, const Line *line, const Peak *peaks, uint32_t frame,
                          int y, Record *records);
    bool (*measure_plain_maximum)(const FitSettings *settings, const Line *line, int top, uint32_t frame,
                                  int y, Record *record);
    void (*restore_line)(const FitSettings *settings, const Line *line, const Peak *peaks, Record *records);
    void (*compare_row)(const FitSettings *settings, NearRows rows, const Record *record, int index,
                        ComparedRows *compared);
    // Does pool_row, frame_noise_of and settle_error for a frame's records.
    FrameNoise (*settle_frame)(const FitSettings *settings, const ComparedRows *compared, Record *records);
    void (*note_known_peaks)(const FitSettings *settings, const Line *line, const Peak *peaks,
                             KnownPeak *known);
    void (*refine_line)(const struct Refining *refining, Record *records, FitExtras *extras);
    // Filters the tile that begins at (x, y) in `frame`, which counts from the first frame to filter.
    // `scratch` must hold NLM_SCRATCH_FLOATS.
    void (*nlm_tile)(const NlmArgs *args, int x, int y, int frame, float *scratch);
    // Blurs FFT_CPU_LINES lines. `scratch` must hold that many floats for each sample of a block.
    void (*fft_blur_lines)(const FftBlurArgs *args, int frame, int first_line, float *scratch);
} CpuKernels;

// `simd` must be one that cpu_supports.
CpuKernels cpu_kernels(Simd simd);

// Each file in simd/ fills in its own entries.
#define DECLARE_KERNELS(set)                                                                                 \
    void add_raw_to_gray_##set(CpuKernels *kernels);                                                         \
    void add_gs_denoise_##set(CpuKernels *kernels);                                                          \
    void add_gs_fit_##set(CpuKernels *kernels);                                                              \
    void add_find_##set(CpuKernels *kernels);                                                                \
    void add_background_##set(CpuKernels *kernels);                                                          \
    void add_refine_##set(CpuKernels *kernels);                                                              \
    void add_nlm_##set(CpuKernels *kernels);                                                                 \
    void add_fft_blur_##set(CpuKernels *kernels);                                                            \
    void add_transpose_##set(CpuKernels *kernels)

DECLARE_KERNELS(scalar);
DECLARE_KERNELS(avx2);
DECLARE_KERNELS(avx512);
DECLARE_KERNELS(neon);
