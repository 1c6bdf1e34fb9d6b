// The centres grow as a TIFF of their own: a row for each frame, with its peaks side by side, and a new page
// where the frames' size changes. With one peak and one size that is the map. Otherwise the map is made of it
// in the end.
#include "pipeline/output/center_map.h"

#include "io/draw/plot.h"
#include "io/write/tiff_writer.h"
#include "kernels/exact.h"
#include "platform/memory.h"

#include <stdlib.h>

enum {
    PANEL_WIDTH = 900,
    PANEL_HEIGHT = 540,
    LOW_PANEL_HEIGHT = 270, // where there are several
    TITLE_HEIGHT = 56,
    BAR_X = PLOT_LEFT_MARGIN + PANEL_WIDTH + 110,
    BAR_WIDTH = 22,
    COLOR_UNTRUSTED = 0xD8DADC,
};

struct CenterMap {
    const Options *options;
    const RowLayout *layout;
    TiffWriter *rows;
    Buffer scratch;
    // These two are known in the end.
    uint64_t frames;
    uint32_t lines; // of the frame with the most
};

static bool open_tiff(const CenterMap *map, uint64_t page_rows, TiffWriter **writer, Error *error) {
    const TiffWriterOptions type = {.bits = 32, .is_float = true, .page_rows = (uint32_t)page_rows};
    return tiff_writer_open(map->options->paths.map, &type, writer, error);
}

bool center_map_open(const Options *options, const RowLayout *layout, CenterMap **map, Error *error) {
    CenterMap *made = calloc(1, sizeof *made);
    if (!made)
        return FAIL_NO_MEMORY(error);
    made->options = options;
    made->layout = layout;
    if (!open_tiff(made, UINT32_MAX, &made->rows, error)) {
        center_map_discard(made);
        return false;
    }
    *map = made;
    return true;
}

void center_map_discard(CenterMap *map) {
    if (!map)
        return;
    tiff_writer_discard(map->rows);
    buffer_free(&map->scratch);
    free(map);
}

OutputBody *center_map_body(CenterMap *map) {
    return tiff_writer_body(map->rows);
}

static float *next_row(CenterMap *map, size_t width, Error *error) {
    if (!buffer_reserve(&map->scratch, width * sizeof(float), error))
        return NULL;
    float *row = (void *)(map->scratch.data + map->scratch.size);
    map->scratch.size += width * sizeof(float);
    return row;
}

static bool write_rows(CenterMap *map, size_t width, Error *error) {
    const size_t rows = width ? map->scratch.size / sizeof(float) / width : 0;
    map->scratch.size = 0;
    return rows == 0 || tiff_writer_add_rows(map->rows, map->scratch.data, (int)width, rows, error);
}

static bool add_empty_rows(CenterMap *map, uint64_t count, size_t width, Error *error) {
    for (; count > 0; count--) {
        float *row = next_row(map, width, error);
        for (size_t i = 0; row && i < width; i++)
            row[i] = canonical_nan();
        if (!row || !write_rows(map, width, error))
            return false;
    }
    return true;
}

static float mapped_value(const CenterMap *map, const void *rows, size_t index) {
    const Record *row = (const void *)((const char *)rows + index * map->layout->row_bytes);
    if (!row_is_trusted(row->status))
        return canonical_nan();
    return (float)(map->options->calibration ? row_value(map->layout, row, OPTIONAL_Z) : row->center);
}

bool center_map_add(CenterMap *map, const Measured *batch, const void *rows, Feed *feed, Error *error) {
    const size_t peaks = (size_t)map->options->measuring.peaks, width = batch->records_per_frame,
                 lines = width / peaks;
    map->scratch.size = 0;
    for (size_t frame = 0; frame < batch->frames; frame++) {
        const Record *first = (const void *)((const char *)rows + frame * width * map->layout->row_bytes);
        if (feed &&
            !add_empty_rows(map, feed_collect_missing(feed, first->source, first->frame), width, error))
            return false;
        float *to = next_row(map, width, error);
        if (!to)
            return false;
        for (size_t peak = 0; peak < peaks; peak++)
            for (size_t line = 0; line < lines; line++)
                *to++ = mapped_value(map, rows, frame * width + line * peaks + peak);
    }
    return write_rows(map, width, error);
}

bool center_map_add_last_missing(CenterMap *map, Feed *feed, Error *error) {
    const OutputBody *body = center_map_body(map);
    return add_empty_rows(map, feed_collect_missing(feed, UINT32_MAX, 0),
                          body_runs(body)[body_run_count(body) - 1].width, error);
}

// Zeroed, it is at the first row.
typedef struct {
    size_t run;
    uint64_t row, offset; // in the run, and in the body
} RowPlace;

// Gives one peak's centres in the row at `place`, which moves on. NaN fills up the row of a small frame.
static bool read_row(CenterMap *map, int peak, RowPlace *place, const float **row, Error *error) {
    const FrameRun *run = body_runs(center_map_body(map)) + place->run;
    const size_t lines = run->width / (size_t)map->options->measuring.peaks, bytes = lines * sizeof(float);
    map->scratch.size = 0;
    float *centers = next_row(map, map->lines, error);
    if (!centers ||
        !tiff_writer_read(map->rows, place->offset + (uint64_t)peak * bytes, centers, bytes, error))
        return false;
    for (size_t line = lines; line < map->lines; line++)
        centers[line] = canonical_nan();
    place->offset += run->bytes;
    if (++place->row == run->count)
        *place = (RowPlace){place->run + 1, 0, place->offset};
    *row = centers;
    return true;
}

static bool write_tiff(CenterMap *map, Finish finish, KeptStack *kept, Error *error) {
    TiffWriter *writer = NULL;
    bool ok = open_tiff(map, map->frames, &writer, error);
    for (int peak = 0; ok && peak < map->options->measuring.peaks; peak++) {
        RowPlace place = {0};
        for (uint64_t frame = 0; ok && frame < map->frames; frame++) {
            const float *row = NULL;
            ok = read_row(map, peak, &place, &row, error) &&
                 tiff_writer_add_rows(writer, row, (int)map->lines, 1, error);
        }
    }
    if (ok)
        return tiff_writer_finish(writer, finish, kept, error);
    tiff_writer_discard(writer);
    return false;
}

// Each cell gets the mean of the trusted centres that fall into it.
static bool average_into(CenterMap *map, int peak, Cells *cells, Error *error) {
    double sums[PANEL_WIDTH] = {0}, counts[PANEL_WIDTH] = {0};
    const uint64_t columns = (uint64_t)cells->columns, rows = (uint64_t)cells->rows;
    RowPlace place = {0};
    for (uint64_t frame = 0; frame < map->frames; frame++) {
        const float *row = NULL;
        if (!read_row(map, peak, &place, &row, error))
            return false;
        for (uint64_t line = 0; line < map->lines; line++)
            if (is_finite(row[line])) {
                sums[line * columns / map->lines] += row[line];
                counts[line * columns / map->lines]++;
            }
        const uint64_t cell_row = frame * rows / map->frames;
        if ((frame + 1) * rows / map->frames == cell_row)
            continue;
        for (uint64_t column = 0; column < columns; column++) {
            cells->values[cell_row * columns + column] =
                counts[column] > 0 ? (float)(sums[column] / counts[column]) : NAN;
            sums[column] = counts[column] = 0;
        }
    }
    return true;
}

// It grows lighter all the way, so that it also reads in gray.
static Color height_color(double share) {
    static const Color stops[] = {0x2A1458, 0x34489C, 0x1C80A4, 0x20AC88, 0x84D04C, 0xFCE838};
    enum { LAST = sizeof stops / sizeof *stops - 1 };
    if (isnan(share))
        return COLOR_UNTRUSTED;
    const int stop = lesser_int((int)(share * LAST), LAST - 1);
    return color_mix(stops[stop], stops[stop + 1], share * LAST - stop);
}

static void draw_color_bar(Canvas *canvas, Region panel, PlotRange range, const char *name) {
    const Plot bar = {{BAR_X, panel.y, BAR_WIDTH, panel.height}, .y = {{range.to, range.from}, name, false}};
    for (int y = 0; y < panel.height; y++)
        canvas_fill(canvas, (Region){BAR_X, panel.y + y, BAR_WIDTH, 1},
                    height_color(1 - (y + 0.5) / panel.height));
    plot_scales(canvas, &bar);
    const int y = panel.y + panel.height + 35;
    canvas_fill(canvas, (Region){BAR_X, y - 8, BAR_WIDTH, 16}, COLOR_UNTRUSTED);
    canvas_text(canvas, BAR_X - 9, y, ALIGN_RIGHT, COLOR_FAINT_INK, "not trusted");
}

static bool draw_panel(CenterMap *map, Canvas *canvas, int peak, Region box, Error *error) {
    const Measuring *measuring = &map->options->measuring;
    const Region roi = map->options->selection.roi;
    const bool by_rows = measuring->axis == AXIS_ROWS;
    const bool is_stack = measuring->axis == AXIS_FRAMES;
    const Plot plot = {box, scale_of_items(by_rows ? "row" : "column", by_rows ? roi.y : roi.x, map->lines),
                       scale_of_items(is_stack ? "row" : "frame", is_stack ? roi.y : 0, (double)map->frames)};
    Cells cells = {NULL, lesser_int((int)map->lines, box.width), (int)fmin((double)map->frames, box.height)};
    cells.values = malloc((size_t)cells.columns * (size_t)cells.rows * sizeof(float));
    const bool ok = (cells.values || FAIL_NO_MEMORY(error)) && average_into(map, peak, &cells, error);
    if (ok) {
        const PlotRange range = cells_range(&cells, 0.002);
        plot_cells(canvas, &plot, &cells, range, height_color);
        plot_scales(canvas, &plot);
        const bool is_depth = map->options->calibration != NULL;
        draw_color_bar(canvas, box, range, is_depth ? "z in mm" : "center");
        const int x = canvas_text(canvas, box.x + 8, box.y - 18, ALIGN_LEFT, COLOR_INK, "%s",
                                  is_depth               ? "The depth z in millimetres"
                                  : measuring->positions ? "The center in the unit of --positions"
                                  : is_stack             ? "Each pixel's center along the frames"
                                                         : "The line's center in pixels");
        if (measuring->peaks > 1)
            canvas_text(canvas, x, box.y - 18, ALIGN_LEFT, COLOR_INK, ", peak %d", peak);
    }
    free(cells.values);
    return ok;
}

// A stack's map is a picture of the scene, so its pixels stay square, unless that would leave a sliver.
static Region panel_box(const CenterMap *map) {
    Region box = {PLOT_LEFT_MARGIN, TITLE_HEIGHT, PANEL_WIDTH,
                  map->options->measuring.peaks > 1 ? LOW_PANEL_HEIGHT : PANEL_HEIGHT};
    if (map->options->measuring.axis != AXIS_FRAMES)
        return box;
    const double zoom = PANEL_WIDTH / fmax(map->lines, (double)map->frames);
    box.width = greater_int((int)lround(zoom * map->lines), LOW_PANEL_HEIGHT);
    box.height = greater_int((int)lround(zoom * (double)map->frames), LOW_PANEL_HEIGHT);
    return box;
}

static bool write_picture(CenterMap *map, Finish finish, KeptStack *kept, Error *error) {
    const int peaks = map->options->measuring.peaks;
    Region box = panel_box(map);
    const int step = TITLE_HEIGHT + box.height + PLOT_BOTTOM_MARGIN;
    Canvas canvas;
    AtomicFile *file = NULL;
    bool ok = canvas_create(BAR_X + BAR_WIDTH + 32, peaks * step + 12, &canvas, error);
    for (int peak = 0; ok && peak < peaks; peak++, box.y += step)
        ok = draw_panel(map, &canvas, peak, box, error);
    ok = ok && atomic_file_open(map->options->paths.map, WRITE_IN_ORDER, &file, error) &&
         canvas_write_png(&canvas, file, error);
    canvas_free(&canvas);
    if (ok)
        return atomic_file_finish(file, finish, kept->path, error);
    atomic_file_discard(file);
    return false;
}

// Without room for the map, the rows are kept in its place.
static void keep_rows(TiffWriter *rows, bool is_picture, KeptStack *kept, Error *error) {
    const Error cause = *error;
    Error later;
    if (is_picture || kept->path[0]) {
        char path[KEPT_PATH_SIZE];
        tiff_writer_abandon(rows, path);
        error_set(error, cause.fault, "%s; the bare centres are kept in %s", cause.message, path);
    } else if (!tiff_writer_finish(rows, FINISH_PARTIAL, kept, &later)) {
        *error = later;
    }
}

bool center_map_finish(CenterMap *map, Finish finish, bool may_resume, KeptStack *kept, Error *error) {
    const OutputBody *body = center_map_body(map);
    const uint32_t peaks = (uint32_t)map->options->measuring.peaks;
    map->frames = body_frames(body);
    for (size_t i = 0; i < body_run_count(body); i++)
        map->lines = (uint32_t)greater_int((int)map->lines, (int)(body_runs(body)[i].width / peaks));
    const bool is_picture = output_has_suffix(map->options->paths.map, ".png");
    const bool is_the_map = !is_picture && peaks == 1 && body_run_count(body) == 1;
    *kept = (KeptStack){0};
    const bool ok = is_the_map   ? tiff_writer_finish(map->rows, finish, kept, error)
                    : is_picture ? write_picture(map, finish, kept, error)
                                 : write_tiff(map, finish, kept, error);
    char unused[KEPT_PATH_SIZE];
    if (!is_the_map && !ok)
        keep_rows(map->rows, is_picture, kept, error);
    else if (!is_the_map && finish == FINISH_PARTIAL && may_resume)
        tiff_writer_abandon(map->rows, unused);
    else if (!is_the_map)
        tiff_writer_discard(map->rows);
    map->rows = NULL;
    center_map_discard(map);
    return ok;
}
