#include "io/draw/plot.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { TICK_LENGTH = 4, X_TICK_SPACING = 80, Y_TICK_SPACING = 36, ALL_DIGITS = 7 };

// Returns the least of 1, 2 or 5 times a power of ten that is at least `least`.
static double round_step(double least) {
    double power = 1;
    while (power > least)
        power /= 10;
    while (power * 10 < least)
        power *= 10;
    return power * (least <= power ? 1 : least <= 2 * power ? 2 : least <= 5 * power ? 5 : 10);
}

Label label_of(double value, int digits) {
    if (isfinite(value) && value != 0 && digits < ALL_DIGITS) {
        double unit = 1;
        while (unit * 10 <= fabs(value))
            unit *= 10;
        while (unit > fabs(value))
            unit /= 10;
        while (--digits > 0)
            unit /= 10;
        value = floor(value / unit + 0.5) * unit;
    }
    Label label = {{0}};
    *decimal_number(label.text, value) = 0;
    if (strchr(label.text, '.')) {
        char *exponent = label.text + strcspn(label.text, "e"), *end = exponent;
        while (end[-1] == '0')
            end--;
        memmove(end - (end[-1] == '.'), exponent, strlen(exponent) + 1);
    }
    return label;
}

PlotScale scale_of_items(const char *name, double first, double count) {
    return (PlotScale){{first - 0.5, first + count - 0.5}, name, true};
}

static double share_of(PlotRange range, double value) {
    return (value - range.from) / (range.to - range.from);
}

Point plot_point(const Plot *plot, double x, double y) {
    return (Point){plot->box.x + plot->box.width * share_of(plot->x.range, x),
                   plot->box.y + plot->box.height * share_of(plot->y.range, y)};
}

typedef struct {
    double value;
    int at; // pixels from the start of the box
} Tick;

static bool nth_tick(const PlotScale *scale, int length, int spacing, int index, Tick *tick) {
    const double least = fmin(scale->range.from, scale->range.to),
                 most = fmax(scale->range.from, scale->range.to);
    if (!scale->name || !isfinite(most - least) || most <= least || index > length / spacing)
        return false;
    const double step = round_step(fmax((most - least) * spacing / length, scale->is_whole ? 1 : 0));
    tick->value = (ceil(least / step) + index) * step;
    tick->at = (int)fmin(length * share_of(scale->range, fmin(tick->value, most)), length - 1);
    return tick->value <= most;
}

void plot_grid(Canvas *canvas, const Plot *plot) {
    const Region box = plot->box;
    Tick tick;
    for (int i = 0; nth_tick(&plot->x, box.width, X_TICK_SPACING, i, &tick); i++)
        canvas_fill(canvas, (Region){box.x + tick.at, box.y, 1, box.height}, COLOR_GRID);
    for (int i = 0; nth_tick(&plot->y, box.height, Y_TICK_SPACING, i, &tick); i++)
        canvas_fill(canvas, (Region){box.x, box.y + tick.at, box.width, 1}, COLOR_GRID);
}

void plot_scales(Canvas *canvas, const Plot *plot) {
    const Region box = plot->box;
    const int bottom = box.y + box.height;
    canvas_fill(canvas, (Region){box.x - 1, box.y - 1, box.width + 2, 1}, COLOR_FAINT_INK);
    canvas_fill(canvas, (Region){box.x - 1, bottom, box.width + 2, 1}, COLOR_FAINT_INK);
    canvas_fill(canvas, (Region){box.x - 1, box.y, 1, box.height}, COLOR_FAINT_INK);
    canvas_fill(canvas, (Region){box.x + box.width, box.y, 1, box.height}, COLOR_FAINT_INK);
    Tick tick;
    for (int i = 0; nth_tick(&plot->x, box.width, X_TICK_SPACING, i, &tick); i++) {
        canvas_fill(canvas, (Region){box.x + tick.at, bottom + 1, 1, TICK_LENGTH}, COLOR_FAINT_INK);
        canvas_text(canvas, box.x + tick.at, bottom + 15, ALIGN_CENTER, COLOR_FAINT_INK, "%s",
                    label_of(tick.value, ALL_DIGITS).text);
    }
    for (int i = 0; nth_tick(&plot->y, box.height, Y_TICK_SPACING, i, &tick); i++) {
        canvas_fill(canvas, (Region){box.x - 1 - TICK_LENGTH, box.y + tick.at, TICK_LENGTH, 1},
                    COLOR_FAINT_INK);
        canvas_text(canvas, box.x - 9, box.y + tick.at, ALIGN_RIGHT, COLOR_FAINT_INK, "%s",
                    label_of(tick.value, ALL_DIGITS).text);
    }
    if (plot->x.name)
        canvas_text(canvas, box.x + box.width / 2, bottom + 35, ALIGN_CENTER, COLOR_FAINT_INK, "%s",
                    plot->x.name);
    if (plot->y.name)
        canvas_text(canvas, box.x - 9, box.y - 18, ALIGN_RIGHT, COLOR_FAINT_INK, "%s", plot->y.name);
}

// Counts the finite values that are no greater than `limit`.
static uint32_t count_up_to(const Cells *cells, float limit) {
    uint32_t count = 0;
    for (size_t i = 0; i < (size_t)cells->columns * (size_t)cells->rows; i++)
        count += (cells->values[i] >= -FLT_MAX) & (cells->values[i] <= limit);
    return count;
}

// Finite floats rise with this key, which is their bits in sign and magnitude.
static float float_of_key(int64_t key) {
    const uint32_t bits = (uint32_t)llabs(key);
    float size;
    memcpy(&size, &bits, sizeof size);
    return key < 0 ? -size : size;
}

// Returns the finite value of that rank, from 0. Bisection needs no copy, and is much faster than sorting.
static float value_of_rank(const Cells *cells, uint32_t rank) {
    enum { KEY_OF_FLT_MAX = 0x7F7FFFFF };
    int64_t low = -KEY_OF_FLT_MAX, high = KEY_OF_FLT_MAX;
    while (low < high) {
        const int64_t middle = low + (high - low) / 2;
        if (count_up_to(cells, float_of_key(middle)) > rank)
            high = middle;
        else
            low = middle + 1;
    }
    return float_of_key(low);
}

static PlotRange range_of_ranks(const Cells *cells, uint32_t count, uint32_t skipped) {
    return (PlotRange){value_of_rank(cells, skipped), value_of_rank(cells, count - 1 - skipped)};
}

PlotRange cells_range(const Cells *cells, double share_left_out) {
    const uint32_t count = count_up_to(cells, FLT_MAX);
    if (count == 0)
        return (PlotRange){0, 1};
    PlotRange range = range_of_ranks(cells, count, (uint32_t)(count * share_left_out));
    if (range.to == range.from)
        range = range_of_ranks(cells, count, 0);
    if (range.to == range.from)
        range.to += fmax(1, fabs(range.to) / 1000);
    return range;
}

// Returns the first pixel whose middle lies in this cell or a later one.
static int first_pixel(int cell, int cells, int pixels) {
    return (2 * cell * pixels + cells - 1) / (2 * cells);
}

void plot_cells(Canvas *canvas, const Plot *plot, const Cells *cells, PlotRange range,
                Color (*color)(double share)) {
    const Region box = plot->box;
    const float *value = cells->values;
    for (int row = 0, top = 0; row < cells->rows; row++) {
        const int bottom = first_pixel(row + 1, cells->rows, box.height);
        for (int column = 0, left = 0; column < cells->columns; column++) {
            const int right = first_pixel(column + 1, cells->columns, box.width);
            const double share = share_of(range, *value++);
            canvas_fill(canvas, (Region){box.x + left, box.y + top, right - left, bottom - top},
                        color(isfinite(share) ? fmin(fmax(share, 0), 1) : NAN));
            left = right;
        }
        top = bottom;
    }
}
