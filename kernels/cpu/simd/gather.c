// gather_cells on a CPU. Each job's samples are blurred along the line in whole vectors, and then dealt out.
#include "kernels/cpu/gather.h"
#include "kernels/cpu/prefetch.h"
#include "kernels/cpu/spans.h"

// So many samples are taken at once.
enum { PIECE = 512, PIECE_ROOM = PIECE + 2 * WIDE };

INLINE Wide add_pair(Wide sum, float tap, Wide before, Wide after, Wide own, bool has_gaps) {
    const Wide pair = wide_add(before, after);
    return wide_fused(
        wide_set(tap),
        has_gaps ? wide_if_less(wide_abs(pair), wide_set(INFINITY), pair, wide_add(own, own)) : pair, sum);
}

INLINE void blur_ready_samples(const Image *image, SampleType type, const CellSpan *span, const float *taps,
                               Range piece, float *to) {
    const char *row = image_row(image, (size_t)span->frame, span->y);
    FOR_EACH_VECTOR(x, range_count(piece)) {
        const Wide own = wide_gray(row, type, piece.first + x);
        Wide sum = wide_scaled(own, taps[0]);
        for (int k = 1; k <= span->reach; k++)
            sum = add_pair(sum, taps[k], wide_gray(row - (size_t)k * image->row_pitch, type, piece.first + x),
                           wide_gray(row + (size_t)k * image->row_pitch, type, piece.first + x), own,
                           type == SAMPLE_F32);
        wide_store(to + x, sum);
    }
}

static void blur_any_samples(const Samples *source, const Image *image, const CellSpan *span, Range piece,
                             float *to) {
    float rows[3][PIECE_ROOM];
    const int count = range_count(piece);
    for (int i = 0; i < 3; i++)
        wide_store(rows[i] + count, wide_set(0));
    read_span(source, image, span->signal, span->frame, span->y, piece, rows[0]);
    for (int x = 0; x < count; x += WIDE)
        wide_store(to + x, wide_scaled(wide_load(rows[0] + x), source->along_taps[0]));
    for (int k = 1; k <= span->reach; k++) {
        read_span(source, image, span->signal, span->frame, mirrored(span->y - k, source->stored.height),
                  piece, rows[1]);
        read_span(source, image, span->signal, span->frame, mirrored(span->y + k, source->stored.height),
                  piece, rows[2]);
        for (int x = 0; x < count; x += WIDE)
            wide_store(to + x, add_pair(wide_load(to + x), source->along_taps[k], wide_load(rows[1] + x),
                                        wide_load(rows[2] + x), wide_load(rows[0] + x), true));
    }
}

static void blur_samples(const Samples *source, const Image *image, const CellSpan *span, Range piece,
                         float *to) {
    if (span->signal != SIGNAL_GRAY || !image->data || piece.first < 0 || piece.end > image->width ||
        range_count(piece) < WIDE || span->y < span->reach || span->y + span->reach >= image->height)
        blur_any_samples(source, image, span, piece, to);
    else if (image->type == SAMPLE_U16)
        blur_ready_samples(image, SAMPLE_U16, span, source->along_taps, piece, to);
    else if (image->type == SAMPLE_U8)
        blur_ready_samples(image, SAMPLE_U8, span, source->along_taps, piece, to);
    else
        blur_ready_samples(image, SAMPLE_F32, span, source->along_taps, piece, to);
}

// Gives the mean of the valid samples of a cell that is too wide for one piece, or has invalid ones.
static float careful_cell(const Samples *source, const Image *image, const CellSpan *span, int first) {
    const int end = first + span_samples(span);
    float samples[PIECE_ROOM], sum = 0, count = 0;
    for (int x = first; x < end && first >= 0 && end <= source->stored.width; x += PIECE) {
        const Range piece = {x, lesser_int(x + PIECE, end)};
        blur_samples(source, image, span, piece, samples);
        for (int i = 0; i < range_count(piece); i++) {
            sum += is_number(samples[i]) ? samples[i] : 0;
            count += (float)is_number(samples[i]);
        }
    }
    return sum / count;
}

// NOLINTBEGIN(clang-analyzer-core.*): the analyser loses count of the samples that were blurred
INLINE void sum_cells(const float *RESTRICT samples, size_t width, int count, float *RESTRICT cells) {
    for (size_t i = 0; i < (size_t)count; i++) {
        float sum = samples[i * width];
        UNROLL_INLINED
        for (size_t k = 1; k < width; k++)
            sum += samples[i * width + k];
        cells[i] = sum * (1 / (float)width);
    }
}

// A cell's samples are added in their order, so several cells are summed side by side.
static void sum_wide_cells(const float *samples, size_t width, int count, float *cells) {
    enum { AT_ONCE = 4 };
    for (int first = 0; first < count; first += AT_ONCE) {
        const float *own[AT_ONCE];
        float sums[AT_ONCE];
        UNROLL
        for (int i = 0; i < AT_ONCE; i++) {
            own[i] = samples + (size_t)lesser_int(first + i, count - 1) * width;
            sums[i] = own[i][0];
        }
        for (size_t k = 1; k < width; k++) {
            UNROLL
            for (int i = 0; i < AT_ONCE; i++)
                sums[i] += own[i][k];
        }
        UNROLL
        for (int i = 0; i < AT_ONCE; i++)
            cells[first + i] = sums[i] * (1 / (float)width);
    }
}
// NOLINTEND(clang-analyzer-core.*)

static void gather_job(const Samples *source, const Image *image, const CellSpan *span, float *cells) {
    const int end = span->half + CELL_MARGIN, width = span_samples(span),
              at_once = greater_int(PIECE >> span->shift, 1);
    float samples[PIECE_ROOM], sums[PIECE / 2];
    for (int first = -end; first < end; first += at_once) {
        const int count = lesser_int(at_once, end - first), x = span->anchor + first * width;
        if (width <= PIECE)
            blur_samples(source, image, span, (Range){x, x + count * width}, samples);
        if (width == 1) {
            for (int i = 0; i < count; i++)
                cells[(first + i) * CELL_PITCH] = samples[i];
            continue;
        }
        if (width == 2)
            sum_cells(samples, 2, count, sums);
        else if (width == 4)
            sum_cells(samples, 4, count, sums);
        else if (width <= PIECE)
            sum_wide_cells(samples, (size_t)width, count, sums);
        for (int i = 0; i < count; i++)
            cells[(first + i) * CELL_PITCH] = width <= PIECE && is_number(sums[i])
                                                  ? sums[i]
                                                  : careful_cell(source, image, span, x + i * width);
    }
}

// The next jobs' samples lie about where these do, and have left the cache since the search.
static void prefetch_later_job(const Samples *source, const CellSpan *span) {
    const Image *stored = &source->stored;
    const size_t pixel = (size_t)stored->channels * sample_bytes(stored->type);
    const int reach = (span->half + CELL_MARGIN) << span->shift;
    const Range range =
        range_overlap((Range){span->anchor - reach, span->anchor + reach}, (Range){0, stored->width});
    const char *row = image_row(stored, (size_t)span->frame,
                                lesser_int(span->y + span->reach + 2 * WIDE, stored->height - 1));
    if (range_count(range) > 0)
        prefetch_bytes(row + (size_t)range.first * pixel,
                       (size_t)range_count(range) * pixel + CACHE_LINE_BYTES);
}

void SIMD_NAME(gather_jobs)(const Samples *source, const Image *image, const CellSpan *spans, float *cells) {
    EACH_JOB(j) {
        if (!spans[j].half)
            continue;
        prefetch_later_job(source, &spans[j]);
        gather_job(source, image, &spans[j], cells + j);
    }
}
