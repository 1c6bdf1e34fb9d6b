// A box on a canvas with a scale along two of its sides.
#pragma once

#include "io/draw/canvas.h"
#include "io/write/decimal.h"

// The scales take this much room to the left of a box and below it.
enum { PLOT_LEFT_MARGIN = 96, PLOT_BOTTOM_MARGIN = 48 };

typedef struct {
    double from, to; // the left and right end, or the top and bottom
} PlotRange;

typedef struct {
    PlotRange range;
    const char *name;
    bool is_whole; // ticks stand at whole numbers only
} PlotScale;

typedef struct {
    Region box;
    PlotScale x, y;
} Plot;

// Cells are values in a grid that is stretched over a plot.
typedef struct {
    float *values;
    int columns, rows;
} Cells;

typedef struct {
    char text[DECIMAL_ROOM + 1];
} Label;

// Formats a number with at most `digits` significant digits and no zeros at its end.
Label label_of(double value, int digits);
// Returns a scale over `count` pixels or frames.
PlotScale scale_of_items(const char *name, double first, double count);

Point plot_point(const Plot *plot, double x, double y);
void plot_grid(Canvas *canvas, const Plot *plot);
// Draws the border, and each scale that has a name.
void plot_scales(Canvas *canvas, const Plot *plot);

// Finds the range of the finite values, leaving out a share of the least and the greatest. It is never empty.
PlotRange cells_range(const Cells *cells, double share_left_out);
// `color` gets a value's place in the range, from 0 to 1, or NaN.
void plot_cells(Canvas *canvas, const Plot *plot, const Cells *cells, PlotRange range,
                Color (*color)(double share));
