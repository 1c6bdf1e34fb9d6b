#include "pipeline/hints.h"

#include "io/decimal.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { SAMPLED_LINES = 32, SHORTEST_LINE = 8 };
// Noise alone stays within this many mean steps between neighbours of a line's mean.
#define NOISE_STEPS 3.0
#define MORE 1.5
#define PLAINLY_MORE 2.5
#define RED_LASER "for a red laser in a lit room, try --channel red-green"

typedef struct {
    const FrameFormat *format;
    const void *pixels;
    const float *mix; // of red, green and blue
} Picture;

// How far a line stands out from its own mean, beyond its noise.
typedef struct {
    double rise, dip;
} Relief;

// Of the sampled lines of one axis.
typedef struct {
    Relief mean;
    double rises[SAMPLED_LINES]; // rising
} Survey;

static float sample_at(const Picture *picture, size_t index) {
    if (picture->format->type == SAMPLE_U8)
        return ((const uint8_t *)picture->pixels)[index];
    if (picture->format->type == SAMPLE_U16)
        return ((const uint16_t *)picture->pixels)[index];
    return ((const float *)picture->pixels)[index];
}

static float gray_at(const Picture *picture, size_t pixel) {
    if (picture->format->channels == 1)
        return sample_at(picture, pixel);
    return picture->mix[0] * sample_at(picture, 3 * pixel) +
           picture->mix[1] * sample_at(picture, 3 * pixel + 1) +
           picture->mix[2] * sample_at(picture, 3 * pixel + 2);
}

// An extreme counts only if two neighbours reach it, so that hot and dead pixels do not.
static Relief relief_of_line(const Picture *picture, size_t first, size_t step, int length) {
    float previous = gray_at(picture, first);
    float highest = -INFINITY;
    float lowest = INFINITY;
    double sum = previous;
    double steps = 0;
    for (int i = 1; i < length; i++) {
        const float value = gray_at(picture, first + (size_t)i * step);
        const float low = value < previous ? value : previous;
        const float high = value < previous ? previous : value;
        highest = low > highest ? low : highest;
        lowest = high < lowest ? high : lowest;
        sum += value;
        steps += high - low;
        previous = value;
    }
    if (!isfinite(sum))
        return (Relief){0};
    const double mean = sum / length;
    const double noise = NOISE_STEPS * steps / length;
    return (Relief){fmax(highest - mean - noise, 0), fmax(mean - lowest - noise, 0)};
}

static int line_count(const FrameFormat *format, Axis axis) {
    return axis == AXIS_ROWS ? format->height : format->width;
}

static Axis other_axis(Axis axis) {
    return axis == AXIS_ROWS ? AXIS_COLUMNS : AXIS_ROWS;
}

static int compare_doubles(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static Survey survey_axis(const Picture *picture, Axis axis) {
    const size_t width = (size_t)picture->format->width;
    const int lines = line_count(picture->format, axis);
    const int length = line_count(picture->format, other_axis(axis));
    Survey survey = {0};
    for (size_t i = 0; length >= SHORTEST_LINE && i < SAMPLED_LINES; i++) {
        const size_t line = (2 * i + 1) * (size_t)lines / (2 * (size_t)SAMPLED_LINES);
        const Relief relief = axis == AXIS_ROWS ? relief_of_line(picture, line * width, 1, length)
                                                : relief_of_line(picture, line, width, length);
        survey.rises[i] = relief.rise;
        survey.mean.rise += relief.rise / SAMPLED_LINES;
        survey.mean.dip += relief.dip / SAMPLED_LINES;
    }
    qsort(survey.rises, SAMPLED_LINES, sizeof *survey.rises, compare_doubles);
    return survey;
}

Glimpse glimpse_frame(const Options *options, const FrameFormat *format, const void *pixels) {
    static const float luma[] = {0.299F, 0.587F, 0.114F};
    static const float red_minus_green[] = {1, -1, 0};
    const bool is_mixed = options->selection.channel.kind != CHANNEL_RED_GREEN;
    const Picture picture = {format, pixels, is_mixed ? luma : red_minus_green};
    const Axis axis = options->measuring.axis;
    const Survey chosen = survey_axis(&picture, axis);
    const Survey other = survey_axis(&picture, other_axis(axis));
    const bool many_meet_it =
        other.rises[SAMPLED_LINES * 3 / 4] > PLAINLY_MORE * chosen.rises[SAMPLED_LINES / 2];
    // In a long frame a round spot meets a greater share of the lines along it, and lifts the short lines'
    // own means. The proportion of the sides counts once for each.
    const double proportion =
        fmin((double)line_count(format, other_axis(axis)) / line_count(format, axis), 1);
    const bool is_longer = other.mean.rise * proportion * proportion > MORE * chosen.mean.rise;
    return (Glimpse){
        .runs_other_way =
            many_meet_it && is_longer && other.mean.rise > fmax(chosen.mean.dip, other.mean.dip),
        .is_dark_line = chosen.mean.dip > PLAINLY_MORE * fmax(chosen.mean.rise, other.mean.rise),
        .is_mixed_colour = format->channels == 3 && is_mixed,
    };
}

static const char *advice_without_peaks(const Measuring *measuring, const Glimpse *glimpse) {
    if (measuring->width[1] > 0)
        return "if the line is there, its sigma may lie outside --width";
    if (measuring->min_height > 0)
        return "if the line is there, it may be lower than --min-height";
    if (glimpse->is_mixed_colour)
        return RED_LASER;
    return "a larger --blur brings out a faint line, and --preview FILE.png shows what was found";
}

static const char *advice_at_edge(const Options *options, const Glimpse *glimpse) {
    if (glimpse->is_mixed_colour)
        return RED_LASER;
    if (options->selection.roi.width > 0)
        return "leave more room around the line in --roi";
    return "if something else is bright there, leave it out with --roi X,Y,W,H";
}

static const char *advice_on_poor_fits(const Measuring *measuring, const Glimpse *glimpse) {
    if (measuring->window > 0)
        return "without --window, each fit takes as many samples as its peak needs";
    if (glimpse->is_mixed_colour)
        return RED_LASER;
    if (measuring->width[1] == 0)
        return "--width MIN:MAX passes over spikes and blobs, and --peaks 2 parts lines that overlap";
    return "more --peaks part lines that overlap, and --background S takes out uneven light";
}

static void hint_at_statuses(const Options *options, const Glimpse *glimpse, const OutputTotals *totals,
                             void (*give)(void *context, const char *hint), void *context) {
    const Measuring *measuring = &options->measuring;
    const uint64_t *counts = totals->statuses;
    const uint64_t lines = totals->records / (uint64_t)measuring->peaks;
    const uint64_t found = totals->records - counts[ROW_NO_PEAK];
    const struct {
        uint64_t count, of, least_percent;
        const char *finding, *advice;
    } rules[] = {
        {found < lines ? lines - found : 0, lines, 80, "of the lines have no peak",
         advice_without_peaks(measuring, glimpse)},
        {counts[ROW_SATURATED], found, 10, "of the peaks are clipped, and fitted by their flanks",
         "expose for less, or give the camera's true --saturation LEVEL"},
        {counts[ROW_EDGE], found, 10, "of the peaks are cut by the border", advice_at_edge(options, glimpse)},
        {counts[ROW_POOR_FIT], found, 10, "of the peaks fit poorly", advice_on_poor_fits(measuring, glimpse)},
    };
    for (size_t i = 0; i < sizeof rules / sizeof *rules; i++) {
        const uint64_t percent = rules[i].of ? 100 * rules[i].count / rules[i].of : 0;
        char hint[256];
        (void)snprintf(hint, sizeof hint, "%d%% %s: %s", (int)percent, rules[i].finding, rules[i].advice);
        if (percent >= rules[i].least_percent)
            give(context, hint);
    }
}

void hints_give(const Options *options, const Glimpse *glimpse, const OutputTotals *totals,
                void (*give)(void *context, const char *hint), void *context) {
    const bool is_mostly_ok =
        totals->statuses[ROW_OK] > totals->records / (uint64_t)options->measuring.peaks / 2;
    if (glimpse->runs_other_way)
        give(context, options->measuring.axis == AXIS_ROWS
                          ? "the line seems to run across the image: try --axis columns"
                          : "the line seems to run down the image: try --axis rows");
    else if (glimpse->is_dark_line && !is_mostly_ok)
        give(context, options->selection.invert
                          ? "the line seems to be bright already: try without --invert"
                          : "the line seems to be dark on a bright ground: try --invert");
    else
        hint_at_statuses(options, glimpse, totals, give, context);
}

void hints_give_noise(const NoiseFound *noise, void (*give)(void *context, const char *hint), void *context) {
    if (noise->count > 0 && noise->least == 0)
        give(context, noise->greatest == 0
                          ? "no noise was found; to filter all the same, give --noise"
                          : "in some files or channels no noise was found; --noise sets it for all");
    if (noise->greatest == 0)
        return;
    char least[DECIMAL_ROOM + 1], greatest[DECIMAL_ROOM + 1], text[128 + 2 * DECIMAL_ROOM];
    *decimal_number(least, noise->least) = *decimal_number(greatest, noise->greatest) = '\0';
    const bool differs = noise->least < noise->greatest;
    (void)snprintf(text, sizeof text, "the noise was estimated at %s%s%s gray levels; --noise sets it", least,
                   differs ? " to " : "", differs ? greatest : "");
    give(context, text);
}
