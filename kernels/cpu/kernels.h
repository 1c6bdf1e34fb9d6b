// The CPU's kernels, one table for each instruction set. All tables give the same bits.
#pragma once

#include "kernels/fft_blur.h"
#include "kernels/gs_denoise.h"
#include "kernels/nlm.h"
#include "kernels/work.h"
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

// blur_along is fastest when asked for this many rows.
enum { ROWS_AT_ONCE = 4 };
// The vector kernels need rows of at least this many samples.
enum { LEAST_VECTOR_LENGTH = 16 };

enum { MOST_WIDE = 16, SPARE_ROW_MARGIN = 48 };

static inline size_t cpu_spare_row_floats(const FitSettings *settings) {
    return (size_t)(settings->length + 2 * SPARE_ROW_MARGIN + MOST_WIDE) / MOST_WIDE * MOST_WIDE;
}

// Gives the floats of the `room` that any step needs.
static inline size_t cpu_step_floats(const FitSettings *settings) {
    const size_t search =
        (size_t)search_floats(&settings->search) + SPARE_ROW_MARGIN + 3 * cpu_spare_row_floats(settings);
    const size_t cells = (size_t)array_cells(settings) * (size_t)cell_arrays(settings) * MOST_WIDE;
    return search > cells ? search : cells;
}

typedef struct {
    // to[x][y] = from[y][x], for pixels of `pixel_bytes`.
    void (*transpose)(const void *from, size_t from_pitch, int width, int height, size_t pixel_bytes,
                      void *to, size_t to_pitch);
    void (*raw_to_gray)(const Samples *source, Signal signal, int frame, int y, Range span, float *to);
    // Blurs `count` rows along the line, from row y on, and stores them `pitch` floats apart.
    void (*blur_along)(const Rows *gray, int y, int count, Blur blur, float *blurred_along, size_t pitch);
    // It mirrors `blurred_along` into the blur.radius floats before and after it.
    void (*blur_across)(float *blurred_along, int length, Blur blur, float *denoised);
    // These two blur the samples again that a NaN has spread to. The first says whether any NaN is left.
    bool (*mend_along)(const Rows *gray, int y, Blur blur, float *blurred_along);
    void (*mend_across)(const float *blurred_along, int length, Blur blur, float *denoised);
    Extremes (*find_min_max)(const float *denoised, int length);
    void (*normalize)(const float *denoised, int count, Scale scale, float *normalized);
    // The steps of the measurement. Those that take a frame as a whole have an entry here.
    void (*frame_steps[STEP_COUNT])(const Work *work, int frame, float *room);
    // Returns the bits of the greatest stored sample, for Work.tops.
    int32_t (*find)(const Work *work, int frame, Range bands, float *room);
    // `lines` begin at a multiple of MOST_WIDE.
    void (*fit)(const Work *work, Step step, int frame, Range lines, float *room);
    void (*judge)(const Work *work, int frame, Range lines);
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
    void add_line_steps_##set(CpuKernels *kernels);                                                          \
    void add_find_##set(CpuKernels *kernels);                                                                \
    void add_frame_steps_##set(CpuKernels *kernels);                                                         \
    void add_nlm_##set(CpuKernels *kernels);                                                                 \
    void add_fft_blur_##set(CpuKernels *kernels);                                                            \
    void add_transpose_##set(CpuKernels *kernels)

DECLARE_KERNELS(scalar);
DECLARE_KERNELS(avx2);
DECLARE_KERNELS(avx512);
DECLARE_KERNELS(neon);
