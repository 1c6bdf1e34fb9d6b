#include "pipeline/output/preview.h"

#include "io/draw/plot.h"
#include "pipeline/output/fitted_curve.h"

#include <inttypes.h>
#include <stdlib.h>

// The frame and its whole line are on the left, the legend and the two close-ups on the right.
enum {
    PAGE_WIDTH = 1360,
    TOP = 72,
    LEFT_WIDTH = 720,
    MOST_FRAME_HEIGHT = 640,
    LEAST_FRAME_SIDE = 320,
    RIGHT_X = 950,
    RIGHT_WIDTH = 380,
    LEGEND_HEIGHT = 180,
    CLOSE_UP_HEIGHT = 300,
    PROFILE_HEIGHT = 220,
    PANEL_GAP = PLOT_BOTTOM_MARGIN + 44,
    STRIP_WIDTH = 10,
    LONGEST_NAME = 90,
};
enum {
    COLOR_RECORDED = 0xA8B0B8,
    COLOR_MARK = 0xFFE14D,
    COLOR_NOT_FINITE = 0x702020,
    COLOR_PASSED_OVER = 0x60B8D8
};
#define LEAST_SHOWN_SHARE 0.15F

// They differ in lightness too, for eyes that confuse red and green.
static const struct {
    Color color;
    const char *meaning;
} legend[ROW_STATUS_COUNT] = {
    [ROW_OK] = {0x10C878, ""},
    [ROW_NO_PEAK] = {0xC8CCD0, "nothing found"},
    [ROW_SATURATED] = {0xFF9410, "clipped top"},
    [ROW_EDGE] = {0x2878FF, "cut by border"},
    [ROW_POOR_FIT] = {0xE01890, "doubtful centre"},
};

typedef struct {
    Canvas canvas;
    const Measuring *measuring;
    const Measured *batch;
    Region frame; // within the full frame
    bool by_rows;
    int lines, samples;  // of the frame, and of one line
    int first_sample;    // within the full frame
    const Record *shown; // the first peak of the line that is plotted
    int shown_line;      // within the frame
    FittedCurve curve;
    StageImage first_plotted, last_plotted;
} Preview;

static const char *line_name(const Preview *preview) {
    return preview->by_rows ? "row" : "column";
}

// A slice of a stack has the frames as its rows.
static const char *row_name(const Preview *preview) {
    return preview->measuring->axis == AXIS_FRAMES ? "frame" : "row";
}

static Point frame_point(const Preview *preview, const Plot *plot, double line, double position) {
    return preview->by_rows ? plot_point(plot, position, line) : plot_point(plot, line, position);
}

static const Record *line_records(const Preview *preview, int line) {
    return preview->batch->records + (size_t)line * (size_t)preview->measuring->peaks;
}

// The commonest status that has a fit. A trusted one counts tenfold: a beam crosses only a few lines.
static uint32_t typical_status(const Preview *preview) {
    int votes[ROW_STATUS_COUNT] = {0};
    uint32_t typical = ROW_OK;
    for (int line = 0; line < preview->lines; line++) {
        const uint32_t status = line_records(preview, line)->status;
        votes[status] += row_is_trusted(status) ? 10 : status != ROW_NO_PEAK;
        typical = votes[status] > votes[typical] ? status : typical;
    }
    return typical;
}

// Takes the brighter of the lines with the typical status, and of those the nearest to their middle.
static int choose_line(const Preview *preview) {
    const uint32_t status = typical_status(preview);
    double count = 0, heights = 0, places = 0;
    for (int line = 0; line < preview->lines; line++) {
        const Record *record = line_records(preview, line);
        if (record->status == status && is_finite(record->amplitude)) {
            count++;
            heights += record->amplitude;
            places += (double)record->amplitude * line;
        }
    }
    int best = preview->lines / 2;
    double nearest = INFINITY;
    for (int line = 0; line < preview->lines && heights > 0; line++) {
        const Record *record = line_records(preview, line);
        const bool is_faint = record->amplitude * count < heights;
        const double distance = fabs(line - places / heights) + is_faint * preview->lines;
        if (record->status == status && distance < nearest) {
            nearest = distance;
            best = line;
        }
    }
    return best;
}

// The root brings out what is faint.
static Color gray_color(double share) {
    return isnan(share) ? COLOR_NOT_FINITE : color_mix(0x000000, 0xFFFFFF, sqrt(share));
}

// Where a screen pixel covers several, it shows the brightest, so that a thin line stays in sight.
static bool draw_pixels(Preview *preview, const Plot *plot, Region part, Error *error) {
    Cells cells = {NULL, lesser_int(part.width, plot->box.width), lesser_int(part.height, plot->box.height)};
    const size_t count = (size_t)cells.columns * (size_t)cells.rows;
    cells.values = malloc(count * sizeof(float));
    if (!cells.values)
        return FAIL_NO_MEMORY(error);
    for (size_t i = 0; i < count; i++)
        cells.values[i] = -INFINITY;
    for (int64_t y = 0; y < part.height; y++) {
        const float *row = preview->batch->images[IMAGE_GRAY] +
                           (part.y - preview->frame.y + y) * preview->frame.width +
                           (part.x - preview->frame.x);
        float *cell_row = cells.values + y * cells.rows / part.height * cells.columns;
        for (int64_t x = 0; x < part.width; x++) {
            float *cell = cell_row + x * cells.columns / part.width;
            *cell = greater(row[x], *cell);
        }
    }
    plot_cells(&preview->canvas, plot, &cells, cells_range(&cells, 0.0005), gray_color);
    free(cells.values);
    return true;
}

static void draw_centers(Preview *preview, const Plot *plot, double diameter) {
    const Measured *batch = preview->batch;
    // A dark rim first, to set the colours off from a white line.
    for (int pass = 0; pass < 2; pass++)
        for (const Record *record = batch->records; record < batch->records + batch->records_per_frame;
             record++)
            canvas_dot(&preview->canvas, frame_point(preview, plot, record->line, record->center),
                       pass == 0 ? diameter + 1.2 : diameter,
                       pass == 0 ? COLOR_INK : legend[record->status].color);
}

// Those that are far lower than the frame's best would only show its noise.
static void draw_passed_over(Preview *preview, const Plot *plot, double diameter) {
    const Candidate *candidates = preview->batch->candidates;
    const size_t each = (size_t)preview->batch->candidates_per_band;
    const int band_lines = preview->batch->band_lines;
    const size_t count = candidates ? each * (size_t)(preview->lines / band_lines) : 0;
    float best = 0;
    for (size_t i = 0; i < count; i++)
        best = greater(candidates[i].score, best);
    for (size_t i = 0; i < count; i++) {
        const Record *records = line_records(preview, (int)(i / each) * band_lines + band_lines / 2);
        const double position = preview->first_sample + (double)candidates[i].position;
        bool is_shown = candidates[i].score > LEAST_SHOWN_SHARE * best;
        for (int peak = 0; peak < preview->measuring->peaks; peak++)
            is_shown = is_shown && !(fabs(records[peak].center - position) < 2 * records[peak].sigma + 2);
        if (is_shown)
            canvas_dot(&preview->canvas, frame_point(preview, plot, records->line, position), diameter,
                       COLOR_PASSED_OVER);
    }
}

static void mark_shown_line(Preview *preview, const Plot *plot) {
    const Point at = frame_point(preview, plot, preview->shown->line, 0);
    const Region box = plot->box;
    for (int step = 0; step < (preview->by_rows ? box.width : box.height); step += 10)
        canvas_fill(&preview->canvas,
                    preview->by_rows ? (Region){box.x + step, (int)at.y, 4, 1}
                                     : (Region){(int)at.x, box.y + step, 1, 4},
                    COLOR_MARK);
}

static bool draw_part(Preview *preview, Region box, Region part, Error *error) {
    const Plot plot = {box, scale_of_items("column", part.x, part.width),
                       scale_of_items(row_name(preview), part.y, part.height)};
    const double line_spacing =
        preview->by_rows ? (double)box.height / part.height : (double)box.width / part.width;
    if (!draw_pixels(preview, &plot, part, error))
        return false;
    preview->canvas.clip = box;
    mark_shown_line(preview, &plot);
    draw_passed_over(preview, &plot, fmin(fmax(0.3 * line_spacing, 1), 4));
    draw_centers(preview, &plot, fmin(fmax(0.6 * line_spacing, 2.6), 8));
    canvas_unclip(&preview->canvas);
    plot_scales(&preview->canvas, &plot);
    return true;
}

// Beside the frame, each line's status, which shows also where there is no centre to draw.
static void draw_status_strip(Preview *preview, Region box) {
    const int length = preview->by_rows ? box.height : box.width;
    for (int at = 0; at < length; at++) {
        const int line = (int)((2 * (int64_t)at + 1) * preview->lines / (2 * (int64_t)length));
        canvas_fill(&preview->canvas,
                    preview->by_rows ? (Region){box.x + box.width + 4, box.y + at, STRIP_WIDTH, 1}
                                     : (Region){box.x + at, box.y - 4 - STRIP_WIDTH, 1, STRIP_WIDTH},
                    legend[line_records(preview, line)->status].color);
    }
}

static void draw_legend(Preview *preview) {
    const Measured *batch = preview->batch;
    int counts[ROW_STATUS_COUNT] = {0};
    for (size_t i = 0; i < batch->records_per_frame; i++)
        counts[batch->records[i].status]++;
    Canvas *canvas = &preview->canvas;
    for (uint32_t status = 0; status < ROW_STATUS_COUNT; status++) {
        const int y = TOP + 6 + (int)status * (TEXT_LINE_HEIGHT + 4);
        const Color ink = counts[status] ? COLOR_INK : COLOR_FAINT_INK;
        canvas_fill(canvas, (Region){RIGHT_X, y - 7, 15, 15}, legend[status].color);
        canvas_text(canvas, RIGHT_X + 24, y, ALIGN_LEFT, ink, "%s", row_status_name(status));
        canvas_text(canvas, RIGHT_X + 180, y, ALIGN_RIGHT, ink, "%d", counts[status]);
        canvas_text(
            canvas, RIGHT_X + 244, y, ALIGN_RIGHT, ink, "%s%%",
            label_of(floor(1000.0 * counts[status] / (double)batch->records_per_frame + 0.5) / 10, 4).text);
        canvas_text(canvas, RIGHT_X + 262, y, ALIGN_LEFT, COLOR_FAINT_INK, "%s", legend[status].meaning);
    }
    const int y = TOP + 6 + ROW_STATUS_COUNT * (TEXT_LINE_HEIGHT + 4);
    canvas_dot(canvas, (Point){RIGHT_X + 7.5, y}, 4, COLOR_PASSED_OVER);
    canvas_text(canvas, RIGHT_X + 24, y, ALIGN_LEFT, COLOR_FAINT_INK, "candidates that were passed over");
}

static float plotted_level(const Preview *preview, StageImage image, int position) {
    const size_t line = (size_t)preview->shown_line, sample = (size_t)(position - preview->first_sample);
    const size_t width = (size_t)preview->frame.width;
    return preview->batch->images[image][preview->by_rows ? line * width + sample : sample * width + line];
}

static void draw_curve(Preview *preview, const Plot *plot, const Record *peak) {
    enum { STEPS = 200 };
    const double reach = 4 * fitted_width(&preview->curve, peak);
    const double from = fmax(peak->center - reach, plot->x.range.from),
                 to = fmin(peak->center + reach, plot->x.range.to);
    Point last = {NAN, NAN};
    for (int step = 0; step <= STEPS && from < to; step++) {
        const double position = from + (to - from) * step / STEPS;
        const Point next = plot_point(plot, position, fitted_level(&preview->curve, peak, position));
        canvas_line(&preview->canvas, last, next, 1.8, legend[peak->status].color);
        last = next;
    }
}

// The recorded samples are left out where they lie on another level than what was fitted.
static void choose_plotted_images(Preview *preview) {
    const bool is_colour = preview->curve.extras->signal != SIGNAL_GRAY;
    preview->last_plotted = is_colour ? IMAGE_COLOUR : IMAGE_DENOISED;
    preview->first_plotted =
        is_colour || preview->measuring->background > 0 ? preview->last_plotted : IMAGE_GRAY;
}

static PlotRange level_range(const Preview *preview, int first, int count) {
    double least = INFINITY, most = -INFINITY;
    for (StageImage image = preview->first_plotted; image <= preview->last_plotted; image++)
        for (int position = first; position < first + count; position++) {
            const float level = plotted_level(preview, image, position);
            least = is_finite(level) ? fmin(least, level) : least;
            most = is_finite(level) ? fmax(most, level) : most;
        }
    if (!(least < most))
        return isfinite(least) ? (PlotRange){least + 1 + fabs(least) / 100, least - 1 - fabs(least) / 100}
                               : (PlotRange){1, 0};
    // A clipped line's curve rises above its samples, but must not dwarf them.
    const double top = fitted_level(&preview->curve, preview->shown, preview->shown->center);
    most = fmin(fmax(most, top), most + 2 * (most - least));
    return (PlotRange){most + 0.06 * (most - least), least - 0.06 * (most - least)};
}

static void draw_profile(Preview *preview, Region box, int first, int count) {
    Canvas *canvas = &preview->canvas;
    const Plot plot = {box,
                       scale_of_items(preview->by_rows ? "column" : row_name(preview), first, count),
                       {level_range(preview, first, count), "level", false}};
    const double diameter = fmin(fmax(0.8 * box.width / count, 2), 5);
    plot_grid(canvas, &plot);
    canvas->clip = box;
    for (StageImage image = preview->first_plotted; image <= preview->last_plotted; image++)
        for (int position = first; position < first + count; position++)
            canvas_dot(canvas, plot_point(&plot, position, plotted_level(preview, image, position)), diameter,
                       image == IMAGE_GRAY ? COLOR_RECORDED : COLOR_INK);
    for (int peak = 0; peak < preview->measuring->peaks; peak++)
        if (preview->shown[peak].status != ROW_NO_PEAK)
            draw_curve(preview, &plot, &preview->shown[peak]);
    canvas_unclip(canvas);
    plot_scales(canvas, &plot);
}

static int draw_key(Canvas *canvas, int x, int y, int length, Color color, const char *text) {
    canvas_line(canvas, (Point){x + 24, y}, (Point){x + 24 + length, y}, length ? 2 : 6, color);
    return canvas_text(canvas, x + 34 + length, y, ALIGN_LEFT, COLOR_FAINT_INK, "%s", text);
}

static void describe_shown_line(Preview *preview, int top) {
    Canvas *canvas = &preview->canvas;
    const Record *record = preview->shown;
    int x = canvas_text(canvas, PLOT_LEFT_MARGIN + 8, top - 18, ALIGN_LEFT, COLOR_INK,
                        "The dashed %s, %" PRIu32 ": %s", line_name(preview), record->line,
                        row_status_name(record->status));
    if (preview->first_plotted == IMAGE_GRAY)
        x = draw_key(canvas, x, top - 18, 0, COLOR_RECORDED, "recorded");
    x = draw_key(canvas, x, top - 18, 0, COLOR_INK,
                 preview->last_plotted == IMAGE_COLOUR ? "the line's colour" : "filtered");
    if (record->status == ROW_NO_PEAK)
        return;
    draw_key(canvas, x, top - 18, 16, legend[record->status].color, "fit");
    canvas_text(canvas, PLOT_LEFT_MARGIN, top + PROFILE_HEIGHT + PLOT_BOTTOM_MARGIN + 14, ALIGN_LEFT,
                COLOR_INK, "center %s   center_err %s   sigma %s   amplitude %s   offset %s   rms %s",
                label_of(floor(record->center * 1000 + 0.5) / 1000, 7).text,
                label_of(record->center_err, 2).text, label_of(record->sigma, 4).text,
                label_of(record->amplitude, 4).text, label_of(record->offset, 4).text,
                label_of(record->rms, 3).text);
}

// The first of `count` items around `middle`, within those from `first` to `first + total`.
static int window_start(double middle, int count, int first, int total) {
    return (int)fmin(fmax(floor(middle + 1 - count / 2.0), first), first + total - count);
}

// Around the shown line's first peak, with square pixels as far as the frame reaches.
static Region close_up(const Preview *preview) {
    const Record *record = preview->shown;
    const Region frame = preview->frame;
    const bool found = record->status != ROW_NO_PEAK;
    const double position = found ? record->center : preview->first_sample + preview->samples / 2.0;
    const double across = fmax(found ? 10 * fitted_width(&preview->curve, record) : 0, 32);
    const double zoom = (preview->by_rows ? RIGHT_WIDTH : CLOSE_UP_HEIGHT) / across;
    const int width = (int)fmin(RIGHT_WIDTH / zoom, frame.width),
              height = (int)fmin(CLOSE_UP_HEIGHT / zoom, frame.height);
    return (Region){window_start(preview->by_rows ? position : record->line, width, frame.x, frame.width),
                    window_start(preview->by_rows ? record->line : position, height, frame.y, frame.height),
                    width, height};
}

// Pixels stay square, unless that would leave a sliver.
static Region frame_box(Region frame) {
    const double zoom = fmin((double)LEFT_WIDTH / frame.width, (double)MOST_FRAME_HEIGHT / frame.height);
    return (Region){PLOT_LEFT_MARGIN, TOP, greater_int((int)(frame.width * zoom + 0.5), LEAST_FRAME_SIDE),
                    greater_int((int)(frame.height * zoom + 0.5), LEAST_FRAME_SIDE)};
}

static void draw_title(Preview *preview, const char *source) {
    const size_t length = strlen(source);
    const bool is_long = length > LONGEST_NAME;
    const int x = canvas_text(&preview->canvas, PLOT_LEFT_MARGIN, 24, ALIGN_LEFT, COLOR_INK, "%s%s",
                              is_long ? "..." : "", is_long ? source + length - LONGEST_NAME : source);
    if (preview->measuring->axis == AXIS_FRAMES)
        canvas_text(&preview->canvas, x, 24, ALIGN_LEFT, COLOR_INK,
                    ", row %" PRIu32 ", %d pixels along %d frames", preview->shown->frame,
                    preview->frame.width, preview->frame.height);
    else
        canvas_text(&preview->canvas, x, 24, ALIGN_LEFT, COLOR_INK,
                    ", frame %" PRIu32 ", %d x %d pixels, by %ss", preview->shown->frame,
                    preview->frame.width, preview->frame.height, line_name(preview));
}

static bool draw_page(Preview *preview, const char *source, AtomicFile *file, Error *error) {
    const Region frame = preview->frame, box = frame_box(frame), part = close_up(preview);
    const int top = TOP + greater_int(box.height, LEGEND_HEIGHT + CLOSE_UP_HEIGHT) + PANEL_GAP;
    if (!canvas_create(PAGE_WIDTH, top + PROFILE_HEIGHT + PLOT_BOTTOM_MARGIN + 36, &preview->canvas, error))
        return false;
    draw_title(preview, source);
    draw_status_strip(preview, box);
    draw_legend(preview);
    describe_shown_line(preview, top);
    draw_profile(preview, (Region){PLOT_LEFT_MARGIN, top, LEFT_WIDTH, PROFILE_HEIGHT}, preview->first_sample,
                 preview->samples);
    draw_profile(preview, (Region){RIGHT_X, top, RIGHT_WIDTH, PROFILE_HEIGHT},
                 preview->by_rows ? part.x : part.y, preview->by_rows ? part.width : part.height);
    const Region close_up_box = {RIGHT_X, top - PANEL_GAP - CLOSE_UP_HEIGHT, RIGHT_WIDTH, CLOSE_UP_HEIGHT};
    const bool ok = draw_part(preview, box, frame, error) && draw_part(preview, close_up_box, part, error) &&
                    canvas_write_png(&preview->canvas, file, error);
    canvas_free(&preview->canvas);
    return ok;
}

unsigned preview_images(void) {
    return 1U << IMAGE_GRAY | 1U << IMAGE_DENOISED | 1U << IMAGE_COLOUR | WITH_CANDIDATES;
}

static bool write_in_samples(const Options *options, const char *source, const Measured *batch,
                             AtomicFile *file, Error *error) {
    const Region frame = measured_region(options, &batch->format);
    const bool by_rows = options->measuring.axis == AXIS_ROWS;
    Preview preview = {.measuring = &options->measuring,
                       .batch = batch,
                       .frame = frame,
                       .by_rows = by_rows,
                       .lines = by_rows ? frame.height : frame.width,
                       .samples = by_rows ? frame.width : frame.height,
                       .first_sample = by_rows ? frame.x : frame.y};
    preview.shown_line = choose_line(&preview);
    preview.shown = line_records(&preview, preview.shown_line);
    preview.curve = (FittedCurve){
        preview.measuring, preview.shown, batch->extras + (preview.shown - batch->records), {0}};
    choose_plotted_images(&preview);
    // The colour is plotted as it was recorded.
    if (!blur_create(preview.last_plotted == IMAGE_COLOUR ? 0 : blur_sigma(preview.measuring, true),
                     &preview.curve.across, error))
        return false;
    const bool ok = draw_page(&preview, source, file, error);
    blur_destroy(preview.curve.across);
    return ok;
}

// The picture counts samples, also where the results are in the unit of --positions.
bool preview_write(const Options *options, const char *source, const Measured *batch, AtomicFile *file,
                   Error *error) {
    if (!options->measuring.positions)
        return write_in_samples(options, source, batch, file, error);
    Record *records = malloc(batch->records_per_frame * sizeof *records);
    for (size_t i = 0; records && i < batch->records_per_frame; i++) {
        const FitExtras *extras = &batch->extras[i];
        records[i] = batch->records[i];
        records[i].center = extras->sample_center;
        records[i].center_err *= extras->sample_sigma / records[i].sigma;
        records[i].sigma = extras->sample_sigma;
    }
    Measured converted = *batch;
    converted.records = records;
    const bool ok =
        (records || FAIL_NO_MEMORY(error)) && write_in_samples(options, source, &converted, file, error);
    free(records);
    return ok;
}
