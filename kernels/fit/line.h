// One row as the fit sees it, the peaks found in it, and the samples that a peak is fitted to.
#pragma once

#include "kernels/fit/gs_fit.h"
#include "kernels/min_max_row.h"
#include "kernels/raw_to_gray.h"
#include "kernels/record.h"

typedef struct {
    int first_level, last_level; // of the pyramid in candidates.h
    int candidates;              // for each line
    float least_share;           // of the best candidate's score that another must have
    float spike_bend;            // see looks_like_spike
    bool may_have_gaps;
    bool keeps_cut_peaks; // whose top lies at the border
} SearchSettings;

enum { MOST_CANDIDATES = 96 };

typedef struct {
    float score; // about its height; 0 if there is none
    int top;
    int distance; // at which it has fallen to its surroundings
} Candidate;

// What is asked of the pass after GsFit.
typedef struct {
    bool weighs, has_slope, is_voigt, over_pixels;
    bool wants_flux, wants_skew;
} Refinement;

typedef struct {
    int length, lines;              // of a frame
    int first_position, first_line; // the region's corner in the full frame
    int window;                     // 0: it follows the peak's width
    int peaks;                      // records for each line
    int capacity;                   // Peaks for each line; above 1, neighbours are fitted too
    SearchSettings search;
    bool tries_maximum; // nothing but its height chooses the peak, so the row's maximum may settle it
    bool follows;
    float least_gain;     // of a faint candidate on the path
    bool finds_by_colour; // the candidates are from another mix of the colours than the fit's
    bool is_second_fit;   // the line is that other mix, and the records hold the first fit
    bool trusts_steady;   // the rows' noise is independent, so a steady path is evidence of a line
    bool is_mosaic;
    float least_sigma, greatest_sigma, least_height;
    float blur_variance;               // across the line, of its taps
    float along_variance, along_noise; // of the blur along the line, and what it leaves of a variance
    int along_radius;
    float spike_sigma, spike_shoulders; // see is_spike
    float background_variance;          // of --background
    float blur_noise;                   // what is left of white noise after that blur
    float step_noise;  // in the row blurred along, as a share of the step between stored levels
    float least_noise; // in the row blurred along, from rounding to whole numbers
    Clipping clipping;
    SampleType stored_type, gray_type;
    int channels;
    Refinement refinement;
} FitSettings;

ANYWHERE bool changes_fit(const Refinement *refinement) {
    return refinement->weighs || refinement->has_slope || refinement->is_voigt || refinement->over_pixels;
}

ANYWHERE bool asks_anything(const Refinement *refinement) {
    return changes_fit(refinement) || refinement->wants_flux || refinement->wants_skew;
}

ANYWHERE bool refines(const FitSettings *settings) {
    return asks_anything(&settings->refinement);
}

// Floats that `work` needs beyond the known range's.
enum { WORK_MARGIN = LANES };

// The known part of a row. Its normalised values run from 0 to 1: over the whole row for the try at its
// maximum, and over the known part for a candidate.
typedef struct {
    Range known;
    const float *normalized, *denoised, *blurred_along; // from known.first on; the last two in gray levels
    const void *stored, *gray;                          // the whole row
    ptrdiff_t stored_above, stored_below;               // in a mosaic, the bytes from `stored` to those rows
    float *work;
    Scale scale;
    float clip_level;
    bool is_steady; // --follow has found the line to go on without a jump for many rows
} Line;

// Makes at least `range` known in `line`: its denoised samples and those blurred along.
typedef void Provider(void *context, Range range, Line *line);

typedef struct {
    Fit fit; // in normalised values; for a clipped peak, of the row without any blur
    Range window;
    float noise;          // of the row blurred along, normalised
    float visible_height; // of its outline
    float clip_level;
    float pair_error; // if it was fitted as one of a pair, by which factor that widens `center_err`; else 0
    Range plateau;    // from the first to the last clipped sample of its top
    bool found;       // it stands out from the noise
    bool clipped;
    bool skips_clipped; // false if the flanks alone gave a top below the clipped samples
    bool cut;           // by the border, before it has fallen to half its height
    bool has_gaps;      // invalid pixels in the window
    bool is_broken;     // the fit is of a part of the line, or of another thing
    bool is_on_slope;   // it is one of such a pair, whose ground was fitted with a slope
    bool wanted;        // it gets a record; other peaks are only subtracted
} Peak;

// The peaks of a line other than number `own`.
typedef struct {
    const Peak *peaks;
    int count, own;
} Others;

INLINE Peak no_peak(void) {
    const Peak peak = {{{0, 0, 0, 0, 0}, {{0}, {0}}, 0, false},
                       {0, 0},
                       0,
                       0,
                       0,
                       0,
                       {0, 0},
                       false,
                       false,
                       false,
                       false,
                       false,
                       false,
                       false,
                       false};
    return peak;
}

INLINE float misfit_of(const Record *record) {
    return row_is_trusted(record->status) ? record->rms / record->amplitude : INFINITY;
}

INLINE Range whole_line(const FitSettings *settings) {
    const Range range = {0, settings->length};
    return range;
}

INLINE const float *normalized_at(const Line *line, int x) {
    return line->normalized + (x - line->known.first);
}

INLINE const float *blurred_along_at(const Line *line, int x) {
    return line->blurred_along + (x - line->known.first);
}

// Gives the greatest of the stored samples that a pixel's gray value is made of.
INLINE float level_at_pixel(const FitSettings *settings, const Line *line, int x) {
    float level = 0;
    ROLLED
    for (int i = 0; i < (settings->is_mosaic ? 9 : settings->channels); i++) {
        const ptrdiff_t row = !settings->is_mosaic ? 0
                              : i < 3              ? line->stored_above
                              : i < 6              ? 0
                                                   : line->stored_below;
        const int index =
            settings->is_mosaic ? mosaic_index(x + i % 3 - 1, settings->length) : x * settings->channels + i;
        level = greater(gray_sample((const char *)line->stored + row, settings->stored_type, index), level);
    }
    return level;
}

INLINE float normalized_gray(const FitSettings *settings, const Line *line, int x) {
    return normalized_value(line->scale, gray_sample(line->gray, settings->gray_type, x));
}

// Gives gray_sample for at most `count` positions from `x` on, and NaN beyond.
INLINE Lanes lanes_gray(const void *row, SampleType type, int x, int count) {
    if (type == SAMPLE_U8)
        return lanes_load_bytes((const uint8_t *)row + x, count);
    if (type == SAMPLE_U16)
        return lanes_load_words((const uint16_t *)row + x, count);
    const Lanes values = lanes_load((const float *)row + x, count);
    return lanes_add(values, lanes_sub(values, values));
}

// Gives normalized_gray from `x` on, and NaN beyond the row's end.
INLINE Lanes lanes_normalized_gray(const FitSettings *settings, const Line *line, int x) {
    const Lanes above = lanes_sub(lanes_gray(line->gray, settings->gray_type, x, settings->length - x),
                                  lanes_set(line->scale.low));
    const Lanes inverse = lanes_set(line->scale.inverse), estimate = lanes_mul(above, inverse);
    return lanes_fused(lanes_fused(estimate, lanes_set(-line->scale.span), above), inverse, estimate);
}

INLINE float peak_position(const Peak *peak) {
    return (float)peak->window.first + peak->fit.shape.center;
}

// The peak with or without the blur across the line.
INLINE Gaussian peak_shape(const FitSettings *settings, const Peak *peak, bool blurred) {
    if (blurred != peak->clipped)
        return peak->fit.shape;
    return gaussian_blurred(peak->fit.shape, blurred ? settings->blur_variance : -settings->blur_variance);
}

// The peak as its record describes it.
INLINE Gaussian reported_shape(const FitSettings *settings, const Peak *peak) {
    return peak_shape(settings, peak, false);
}

// work = samples * scale - peak, for the positions of `range`. `samples` may be `work`.
INLINE void subtract_peak(const Line *line, const float *samples, float scale, Range range, const Peak *peak,
                          Gaussian shape) {
    const int count = range_count(range), shift = range.first - peak->window.first;
    lanes_sync();
    ROLLED
    for (int i = 0; i < count; i += LANES) {
        const Lanes z = gaussian_z(shape, i + shift);
        const Lanes scaled = lanes_mul(lanes_load(samples + i, count - i), lanes_set(scale));
        lanes_store(line->work + i,
                    lanes_fused(lanes_bell(lanes_mul(z, z)), lanes_set(-shape.height), scaled));
    }
    lanes_sync();
}

INLINE bool peak_reaches(const Peak *peak, Range range) {
    const float position = peak_position(peak);
    const float distance = greater((float)range.first - position, position - (float)range.end);
    return peak->found && distance * peak->fit.shape.sharpness < PEAK_REACH_SIGMAS;
}

INLINE bool any_other_reaches(Others others, Range range) {
    ROLLED
    for (int i = 0; i < others.count; i++)
        if (i != others.own && peak_reaches(&others.peaks[i], range))
            return true;
    return false;
}

// Gives `samples` less the other peaks: in `work` if any of them reaches `range`.
INLINE const float *without_others(const FitSettings *settings, const Line *line, const float *samples,
                                   Range range, bool blurred, Others others) {
    ROLLED
    for (int i = 0; i < others.count; i++) {
        const Peak *other = &others.peaks[i];
        if (i != others.own && peak_reaches(other, range)) {
            subtract_peak(line, samples, 1, range, other, peak_shape(settings, other, blurred));
            samples = line->work;
        }
    }
    return samples;
}

// Gives `samples` less the slope from their first two to their last two, in `work`.
INLINE const float *levelled(const Line *line, const float *samples, int count) {
    if (count <= TERMS)
        return samples;
    const float rise =
        mean_of_numbers(samples[count - 2], samples[count - 1]) - mean_of_numbers(samples[0], samples[1]);
    const Lanes fall = lanes_set(is_number(rise) ? -rise / (float)(count - 2) : 0);
    lanes_sync();
    ROLLED
    for (int i = 0; i < count; i += LANES)
        lanes_store(line->work + i,
                    lanes_fused(lanes_from(i - count / 2), fall, lanes_load(samples + i, count - i)));
    lanes_sync();
    return line->work;
}

// This is the vector version of the loop in peak_samples, for frames without colours.
INLINE const float *gray_flanks(const FitSettings *settings, const Line *line, const Peak *peak) {
    const Range window = peak->window, plateau = range_overlap(peak->plateau, window);
    const Lanes zero = lanes_set(0), one = lanes_set(1), nan = lanes_set(canonical_nan());
    const Lanes skipped_level = lanes_set(peak->skips_clipped ? peak->clip_level : INFINITY);
    for (int x = window.first; x < window.end; x += LANES) {
        const Lanes stored = lanes_gray(line->stored, settings->stored_type, x, settings->length - x);
        const Lanes is_kept = lanes_if_less(lanes_greater(stored, zero), skipped_level, one);
        lanes_store(line->work + (x - window.first),
                    lanes_add(lanes_normalized_gray(settings, line, x), lanes_if_less(is_kept, one, nan)));
    }
    for (int x = plateau.first; peak->skips_clipped && x < plateau.end; x++)
        line->work[x - window.first] = canonical_nan();
    return line->work;
}

// What `peak` is fitted to. A blur would smear a flat top into the flanks, so a clipped peak is fitted to
// the row as it was recorded, with NaN in place of the clipped samples.
INLINE const float *peak_samples(const FitSettings *settings, const Line *line, const Peak *peak,
                                 Others others) {
    const float *samples = normalized_at(line, peak->window.first);
    if (peak->clipped && TAKES_WHOLE_VECTORS && settings->channels == 1 && !settings->is_mosaic) {
        samples = gray_flanks(settings, line, peak);
    } else if (peak->clipped) {
        lanes_sync();
        ROLLED
        for (int x = peak->window.first + lane_first(); x < peak->window.end; x += LANE_STEP) {
            const float value = normalized_gray(settings, line, x);
            line->work[x - peak->window.first] =
                peak->skips_clipped && ((x >= peak->plateau.first && x < peak->plateau.end) ||
                                        level_at_pixel(settings, line, x) >= peak->clip_level)
                    ? canonical_nan()
                    : value;
        }
        lanes_sync();
        samples = line->work;
    }
    samples = without_others(settings, line, samples, peak->window, !peak->clipped, others);
    // This keeps the fit near its line, and the refinement then finds the true slope.
    return settings->refinement.has_slope || peak->is_on_slope
               ? levelled(line, samples, range_count(peak->window))
               : samples;
}

// Gives the row blurred along, normalised, less all peaks: noise, and whatever is not Gaussian.
INLINE const float *residual_before_blur(const FitSettings *settings, const Line *line, const Peak *peak,
                                         Range range, Others others) {
    subtract_peak(line, blurred_along_at(line, range.first), line->scale.inverse, range, peak,
                  peak_shape(settings, peak, false));
    return without_others(settings, line, line->work, range, false, others);
}

// The try at a row's maximum knows this many samples around the block of LANES that holds it.
enum { FIRST_KNOWN = NOISE_SPAN + LANES };

INLINE Range known_around(const FitSettings *settings, int top) {
    return range_inside(top / LANES * LANES - (FIRST_KNOWN - LANES) / 2, FIRST_KNOWN, settings->length);
}

// Narrows a whole line of the staged path to what the fused one knows around its maximum.
INLINE Line around_maximum(const FitSettings *settings, Line line, const float *normalized,
                           Extremes extremes) {
    line.known = known_around(settings, extremes.top);
    line.normalized = normalized + line.known.first;
    line.blurred_along += line.known.first;
    line.scale = scale_of(extremes);
    return line;
}

// With --window and no other choice, the row's maximum is its one candidate.
INLINE bool takes_maximum(const FitSettings *settings) {
    return settings->tries_maximum && settings->window;
}

INLINE Candidate maximum_as_candidate(int top) {
    const Candidate candidate = {1, top, FINE_DISTANCE};
    return candidate;
}

// A level's first and last value are repeated in this many elements before and after it.
enum { LEVEL_PADDING = 8 };

// These give the floats of memory that a pyramid needs for its levels, and with their scores.
ANYWHERE size_t level_floats(const SearchSettings *settings, int length) {
    return ((size_t)length + ((size_t)1 << settings->last_level) +
            2 * (size_t)settings->last_level * LEVEL_PADDING + 7) /
           8 * 8;
}

ANYWHERE size_t search_floats(const SearchSettings *settings, int length) {
    return level_floats(settings, length) * 3 / 2;
}
