#include "kernels/cpu/kernels.h"
#include "kernels/cpu/spans.h"

// Each kind of row gets a loop without branches, which compilers vectorise.
INLINE void convert(GraySettings settings, const void *row, const void *unlit, SampleType type, int channels,
                    int length, size_t pixel, float *RESTRICT gray) {
    const bool is_plain = !settings.dark && !unlit && !settings.has_invalid;
    if (is_plain && type == SAMPLE_U8 && channels == 3 && length >= WIDE) {
        FOR_EACH_VECTOR(x, length)
        wide_store(gray + x,
                   wide_add(wide_mixed_colours(&settings, settings.is_excess, row, x), wide_set(0)));
    } else if (is_plain) {
        for (int x = 0; x < length; x++)
            gray[x] = corrected_sample(&settings, row, NULL, type, channels, x, 0);
    } else if (!settings.dark && unlit) {
        for (int x = 0; x < length; x++)
            gray[x] = corrected_sample(&settings, row, unlit, type, channels, x, 0);
    } else if (settings.is_per_line) {
        for (int x = 0; x < length; x++)
            gray[x] = corrected_sample(&settings, row, NULL, type, channels, x, pixel);
    } else if (settings.dark && !unlit) {
        for (int x = 0; x < length; x++)
            gray[x] = corrected_sample(&settings, row, NULL, type, channels, x, pixel + (size_t)x);
    } else {
        for (int x = 0; x < length; x++)
            gray[x] = corrected_sample(&settings, row, unlit, type, channels, x, pixel + (size_t)x);
    }
}

INLINE void convert_type(const Samples *source, const GraySettings *settings, SampleType type, int frame,
                         int y, Range span, float *gray) {
    const Image *stored = &source->stored;
    const size_t skipped = (size_t)span.first * (size_t)stored->channels * sample_bytes(type);
    const size_t pixel = correction_index(source, frame, span.first, y);
    const char *row = (const char *)image_row(stored, (size_t)frame, y) + skipped;
    const char *unlit =
        source->unlit.data ? (const char *)image_row(&source->unlit, (size_t)frame, y) + skipped : NULL;
    if (stored->channels == 1)
        convert(*settings, row, unlit, type, 1, range_count(span), pixel, gray);
    else
        convert(*settings, row, unlit, type, 3, range_count(span), pixel, gray);
}

static void convert_stored(const Samples *source, const GraySettings *settings, int frame, int y, Range span,
                           float *gray) {
    if (source->stored.type == SAMPLE_U8)
        convert_type(source, settings, SAMPLE_U8, frame, y, span, gray);
    else if (source->stored.type == SAMPLE_U16)
        convert_type(source, settings, SAMPLE_U16, frame, y, span, gray);
    else
        convert_type(source, settings, SAMPLE_F32, frame, y, span, gray);
}

enum { MOSAIC_PIECE = 1024 };

INLINE void mix_mosaic(const float *rows, MosaicWeights even, MosaicWeights odd, bool is_whole, int count,
                       float *RESTRICT gray) {
    for (int x = 0; x < count; x++) {
        float around[9];
        UNROLL
        for (int i = 0; i < 9; i++)
            around[i] = rows[i / 3 * (MOSAIC_PIECE + 2) + x + i % 3];
        const MosaicWeights weights = {x & 1 ? odd.own : even.own, x & 1 ? odd.beside : even.beside,
                                       x & 1 ? odd.above : even.above, x & 1 ? odd.diagonal : even.diagonal};
        gray[x] = is_whole ? demosaiced_whole(weights, around) : demosaiced(weights, around);
    }
}

static void demosaic_piece(const Samples *source, const GraySettings *settings, int frame, int y, Range piece,
                           float *RESTRICT gray) {
    const int length = source->stored.width, count = range_count(piece);
    const Range wider = range_overlap((Range){piece.first - 1, piece.end + 1}, (Range){0, length});
    float rows[3 * (MOSAIC_PIECE + 2)];
    for (int i = 0; i < 3; i++) {
        float *row = rows + i * (MOSAIC_PIECE + 2) + 1;
        convert_stored(source, settings, frame, mosaic_index(y + i - 1, source->stored.height), wider,
                       row + wider.first - piece.first);
        // NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): a piece is never empty
        row[-1] = row[mosaic_index(piece.first - 1, length) - piece.first];
        row[count] = row[mosaic_index(piece.end, length) - piece.first];
    }
    const MosaicWeights even = mosaic_weights(settings, piece.first, y),
                        odd = mosaic_weights(settings, piece.first + 1, y);
    if (source->stored.type != SAMPLE_F32 && is_uncorrected(source))
        mix_mosaic(rows, even, odd, true, count, gray);
    else
        mix_mosaic(rows, even, odd, false, count, gray);
}

void SIMD_NAME(convert_span)(const Samples *source, Signal signal, int frame, int y, Range span, float *to) {
    const GraySettings settings = signal_mixing(source, signal);
    if (!settings.is_mosaic)
        convert_stored(source, &settings, frame, y, span, to);
    for (int first = span.first; settings.is_mosaic && first < span.end; first += MOSAIC_PIECE)
        demosaic_piece(source, &settings, frame, y,
                       (Range){first, lesser_int(first + MOSAIC_PIECE, span.end)}, to + first - span.first);
}

void SIMD_NAME(add_raw_to_gray)(CpuKernels *kernels) {
    kernels->raw_to_gray = SIMD_NAME(convert_span);
}
