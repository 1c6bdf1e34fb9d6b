// rawToGray: a stored pixel as one float, and whether the camera clipped it.
#pragma once

#include "kernels/image.h"

// In a colour's excess, a lack of its colour counts only with this weight, once it is more than
// this share of the pixel's least colour. Else a black cable on a red table would outshine a green line.
#define LACK_WEIGHT 0.25F
#define LEAST_LACK 0.25F

typedef struct {
    float mix[3];             // of red, green and blue
    bool is_excess;           // the mix is one colour less the mean of the others
    const float *dark, *gain; // one frame each, without gaps; both NULL for no correction
    float dark_shift; // brings `dark` into the frames' range, if the two were inverted in different ones
    bool has_invalid;
    float invalid[2]; // a pixel whose samples all have one of these levels holds no measurement
    bool is_mosaic;
    int red_x, red_y; // the place of red in each 2x2 of a mosaic
    bool is_per_line; // a line is one pixel of a stack, so `dark` and `gain` have a value for each frame and
                      // line
    uint32_t first_frame; // among theirs, of the batch's first
} GraySettings;

// This is the one rule for special values: infinities become NaN, which every later stage skips, and -0
// becomes +0.
INLINE float finite_or_nan(float value) {
    return value + (value - value); // NOLINT(misc-redundant-expression)
}

INLINE float gray_sample(const void *row, SampleType type, int x) {
    const float value = sample_at(row, type, x);
    return type == SAMPLE_F32 ? finite_or_nan(value) : value;
}

INLINE float mixed_colours(const GraySettings *settings, float red, float green, float blue) {
    const float value = fused(blue, settings->mix[2], fused(green, settings->mix[1], red * settings->mix[0]));
    if (!settings->is_excess)
        return value;
    // With a NaN among the colours, both of the last two are NaN.
    const float knee = -LEAST_LACK * quick_min(quick_min(red, green), blue);
    return quick_max(fused(LACK_WEIGHT, value - knee, knee), value);
}

INLINE float mixed_sample(const GraySettings *settings, const void *row, SampleType type, int channels,
                          int x) {
    const float first = sample_at(row, type, x * channels);
    float value = first;
    bool is_invalid =
        settings->has_invalid & ((first == settings->invalid[0]) | (first == settings->invalid[1]));
    if (channels == 3) {
        const float green = sample_at(row, type, 3 * x + 1), blue = sample_at(row, type, 3 * x + 2);
        value = mixed_colours(settings, first, green, blue);
        is_invalid = is_invalid & (green == first) & (blue == first);
    }
    return is_invalid ? canonical_nan() : value;
}

// `unlit` is the same row of a pair's other frame, or NULL. `pixel` is the position in the frame.
INLINE float corrected_sample(const GraySettings *settings, const void *row, const void *unlit,
                              SampleType type, int channels, int x, size_t pixel) {
    float value = mixed_sample(settings, row, type, channels, x);
    if (unlit)
        value -= mixed_sample(settings, unlit, type, channels, x);
    // The unlit frame has the dark level too, and so have the colours that an excess subtracts.
    const bool has_dark = !unlit && !(settings->is_excess && channels == 3);
    if (settings->dark)
        value =
            (value - (has_dark ? settings->dark[pixel] + settings->dark_shift : 0)) * settings->gain[pixel];
    return finite_or_nan(value);
}

// Gives the gray value of a frame that is no pair. Of a mosaic it gives the sample as it is.
INLINE float gray_of(const GraySettings *settings, const void *row, SampleType type, int channels, int x,
                     size_t pixel) {
    return corrected_sample(settings, row, NULL, type, channels, x, pixel);
}

// Mirrors an index that is at most 1 outside as in b | a b, which keeps a mosaic's colours in their places.
INLINE int mosaic_index(int index, int count) {
    return index < 0 ? lesser_int(1, count - 1) : index < count ? index : greater_int(count - 2, 0);
}

// What a pixel's gray value takes of its own sample and of the means of its neighbours: bilinear
// interpolation of the three colours, and their mix.
typedef struct {
    float own, beside, above, diagonal;
} MosaicWeights;

INLINE MosaicWeights mosaic_weights(const GraySettings *settings, int x, int y) {
    const bool in_red_column = (x & 1) == settings->red_x, in_red_row = (y & 1) == settings->red_y;
    const float green = settings->mix[1];
    const float red = settings->mix[0], blue = settings->mix[2];
    const float of_row = in_red_row ? red : blue, of_other_rows = in_red_row ? blue : red;
    const MosaicWeights on_green = {green, of_row, of_other_rows, 0};
    const MosaicWeights on_colour = {of_row, 0.5F * green, 0.5F * green, of_other_rows};
    return in_red_column == in_red_row ? on_colour : on_green;
}

INLINE float mosaic_mix(MosaicWeights weights, float own, float beside, float above, float diagonal) {
    return fused(diagonal, weights.diagonal,
                 fused(above, weights.above, fused(beside, weights.beside, own * weights.own)));
}

// `around` has the corrected samples of the 3x3 pixels, row by row.
INLINE float demosaiced(MosaicWeights weights, const float around[9]) {
    const float diagonal =
        mean_of_numbers(mean_of_numbers(around[0], around[8]), mean_of_numbers(around[2], around[6]));
    return finite_or_nan(mosaic_mix(weights, around[4], mean_of_numbers(around[3], around[5]),
                                    mean_of_numbers(around[1], around[7]), diagonal));
}

// Whole numbers have no gaps, and add up exactly in any order.
INLINE float demosaiced_whole(MosaicWeights weights, const float around[9]) {
    const float diagonal = 0.25F * ((around[0] + around[6]) + (around[2] + around[8]));
    return mosaic_mix(weights, around[4], 0.5F * (around[3] + around[5]), 0.5F * (around[1] + around[7]),
                      diagonal) +
           0.0F;
}

// Returns the pixel's greatest stored sample, or 0 if that is greater.
INLINE float stored_level(const void *row, SampleType type, int channels, int x) {
    float level = greater(gray_sample(row, type, x * channels), 0);
    if (channels == 3)
        level = greater(gray_sample(row, type, 3 * x + 2), greater(gray_sample(row, type, 3 * x + 1), level));
    return level;
}

// Whether `level` is the greatest output of a converter of 8 to 16 bits, with its bits at the low or the high
// end of a word.
INLINE bool is_converter_top(float level, float full_scale) {
    if (!(level >= 255 && level <= 65535) || (float)(int)level != level)
        return false;
    const int code = (int)level, step = code & -code, above = code + step;
    const bool is_one_run = (above & (above - 1)) == 0 && above >= 256 * step;
    return is_one_run && (step == 1 || above == 65536 || (float)(above - 1) == full_scale);
}

typedef struct {
    float level;          // stored samples from here up are clipped in every frame
    bool may_be_lower;    // a frame's own greatest sample can show a lower level
    bool finds_flat_tops; // and so can each peak
    float full_scale;
} Clipping;

// Returns the clip level of a frame with this greatest stored sample, or infinity if nothing in it is
// clipped.
INLINE float clip_level(Clipping clipping, float frame_top) {
    if (frame_top >= clipping.level)
        return clipping.level;
    return clipping.may_be_lower && is_converter_top(frame_top, clipping.level) ? frame_top : INFINITY;
}
