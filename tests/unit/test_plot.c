#include "io/draw/plot.h"
#include "tests/unit/unit.h"

#include <math.h>

static void assert_range(Cells cells, double share_left_out, double from, double to) {
    const PlotRange range = cells_range(&cells, share_left_out);
    assert_true(range.from == from && range.to == to);
}

static void a_range_leaves_out_extremes_and_is_never_empty(void **state) {
    (void)state;
    const Cells mixed = {(float[]){3, -INFINITY, -2.5F, 9, NAN, -7, INFINITY, 0}, 4, 2};
    assert_range(mixed, 0, -7, 9);
    assert_range(mixed, 0.25, -2.5, 3);
    assert_range((Cells){(float[]){5, 5, 8, 5, 1}, 5, 1}, 0.25, 1, 8);
    assert_range((Cells){(float[]){-4, -4}, 1, 2}, 0, -4, -3);
    assert_range((Cells){(float[]){NAN}, 1, 1}, 0, 0, 1);
}

static Color blue_of(double share) {
    return (Color)(share * 255 + 0.5);
}

static void each_pixel_shows_the_cell_under_its_middle(void **state) {
    (void)state;
    enum { COLUMNS = 4, ROWS = 3 };
    float values[COLUMNS * ROWS];
    for (int i = 0; i < COLUMNS * ROWS; i++)
        values[i] = (float)i;
    for (int side = 1; side < 12; side++) {
        Canvas canvas = {0};
        assert_succeeds(canvas_create(side, side, &canvas, &error));
        plot_cells(&canvas, &(Plot){.box = canvas.clip}, &(Cells){values, COLUMNS, ROWS}, (PlotRange){0, 255},
                   blue_of);
        for (int y = 0; y < side; y++)
            for (int x = 0; x < side; x++)
                assert_int_equal(canvas.rgb[3 * (y * side + x) + 2],
                                 (2 * y + 1) * ROWS / (2 * side) * COLUMNS +
                                     (2 * x + 1) * COLUMNS / (2 * side));
        canvas_free(&canvas);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_range_leaves_out_extremes_and_is_never_empty),
                                       cmocka_unit_test(each_pixel_shows_the_cell_under_its_middle)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
