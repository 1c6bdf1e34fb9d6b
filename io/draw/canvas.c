#include "io/draw/canvas.h"

#include "io/draw/font.h"
#include "io/files/output_guard.h"
#include "io/write/checksum.h"

#include <math.h>
#include <png.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum { NEIGHBOURS = 5, MOST_STROKES = GLYPH_COLUMNS * GLYPH_ROWS * NEIGHBOURS };

bool canvas_create(int width, int height, Canvas *canvas, Error *error) {
    *canvas = (Canvas){.width = width, .height = height, .rgb = malloc((size_t)width * (size_t)height * 3)};
    if (!canvas->rgb)
        return FAIL_NO_MEMORY(error);
    canvas_unclip(canvas);
    canvas_fill(canvas, canvas->clip, COLOR_PAPER);
    return true;
}

void canvas_free(Canvas *canvas) {
    free(canvas->rgb);
}

// libpng's simple interface writes no text, so the chunk that names the software goes in here.
static bool write_marked(const char *png, size_t size, AtomicFile *file, Error *error) {
    enum { AFTER_HEADER = 33 };
    static const char chunk[] = "tEXtSoftware\0" OUTPUT_MARK;
    png_byte length[4], crc[4];
    Checksum sum = {0};
    checksum_add(&sum, chunk, sizeof chunk - 1);
    png_save_uint_32(length, sizeof chunk - sizeof "tEXt");
    png_save_uint_32(crc, sum.crc);
    return atomic_file_write(file, png, AFTER_HEADER, error) &&
           atomic_file_write(file, length, sizeof length, error) &&
           atomic_file_write(file, chunk, sizeof chunk - 1, error) &&
           atomic_file_write(file, crc, sizeof crc, error) &&
           atomic_file_write(file, png + AFTER_HEADER, size - AFTER_HEADER, error);
}

bool canvas_write_png(const Canvas *canvas, AtomicFile *file, Error *error) {
    png_image image = {.version = PNG_IMAGE_VERSION,
                       .width = (png_uint_32)canvas->width,
                       .height = (png_uint_32)canvas->height,
                       .format = PNG_FORMAT_RGB};
    png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
    void *bytes = malloc(size);
    const bool ok = ((bytes && png_image_write_to_memory(&image, bytes, &size, 0, canvas->rgb, 0, NULL)) ||
                     FAIL_NO_MEMORY(error)) &&
                    write_marked(bytes, size, file, error);
    free(bytes);
    return ok;
}

void canvas_unclip(Canvas *canvas) {
    canvas->clip = (Region){0, 0, canvas->width, canvas->height};
}

Color color_mix(Color from, Color to, double share) {
    Color mixed = 0;
    for (int shift = 0; shift < 24; shift += 8)
        mixed |= (Color)((from >> shift & 0xFF) * (1 - share) + (to >> shift & 0xFF) * share + 0.5) << shift;
    return mixed;
}

static void paint(Canvas *canvas, int x, int y, Color color, double cover) {
    uint8_t *pixel = canvas->rgb + ((size_t)y * (size_t)canvas->width + (size_t)x) * 3;
    if (cover < 1)
        color = color_mix((Color)pixel[0] << 16 | (Color)pixel[1] << 8 | pixel[2], color, cover);
    pixel[0] = (uint8_t)(color >> 16);
    pixel[1] = (uint8_t)(color >> 8);
    pixel[2] = (uint8_t)color;
}

static int clamped_index(double value, int first, int count) {
    return (int)fmin(fmax(value, first), first + count);
}

static Region clipped(const Canvas *canvas, Point least, Point most) {
    const Region clip = canvas->clip;
    const int x = clamped_index(least.x, clip.x, clip.width), y = clamped_index(least.y, clip.y, clip.height);
    return (Region){x, y, clamped_index(most.x, clip.x, clip.width) - x,
                    clamped_index(most.y, clip.y, clip.height) - y};
}

static int within(int index, int first, int count) {
    return index < first ? first : index < first + count ? index : first + count;
}

// A plot fills each of its cells by a call, so this clips in whole numbers, which is faster.
void canvas_fill(Canvas *canvas, Region box, Color color) {
    const Region clip = canvas->clip;
    const int right = within(box.x + box.width, clip.x, clip.width),
              bottom = within(box.y + box.height, clip.y, clip.height);
    for (int y = within(box.y, clip.y, clip.height); y < bottom; y++)
        for (int x = within(box.x, clip.x, clip.width); x < right; x++)
            paint(canvas, x, y, color, 1);
}

// Returns how much of the pixel a stroke covers.
static double cover_of(int x, int y, Point from, Point to, double width) {
    const Point along = {to.x - from.x, to.y - from.y}, pixel = {x + 0.5 - from.x, y + 0.5 - from.y};
    const double length = along.x * along.x + along.y * along.y;
    const double share = length > 0 ? fmin(fmax((pixel.x * along.x + pixel.y * along.y) / length, 0), 1) : 0;
    const Point apart = {pixel.x - share * along.x, pixel.y - share * along.y};
    return (width + 1) / 2 - sqrt(apart.x * apart.x + apart.y * apart.y);
}

void canvas_line(Canvas *canvas, Point from, Point to, double width, Color color) {
    if (!isfinite(from.x + from.y + to.x + to.y))
        return;
    const double reach = width / 2 + 1;
    const Region box = clipped(canvas, (Point){fmin(from.x, to.x) - reach, fmin(from.y, to.y) - reach},
                               (Point){fmax(from.x, to.x) + reach, fmax(from.y, to.y) + reach});
    for (int y = box.y; y < box.y + box.height; y++)
        for (int x = box.x; x < box.x + box.width; x++) {
            const double cover = cover_of(x, y, from, to, width);
            if (cover > 0)
                paint(canvas, x, y, color, cover);
        }
}

void canvas_dot(Canvas *canvas, Point at, double diameter, Color color) {
    canvas_line(canvas, at, at, diameter, color);
}

// Joining neighbouring dots with strokes makes smooth letters of the font's matrix.
static size_t glyph_strokes(unsigned char character, Point strokes[MOST_STROKES][2]) {
    static const int neighbours[NEIGHBOURS][2] = {{0, 0}, {1, 0}, {0, 1}, {1, 1}, {-1, 1}};
    static const double column_at[GLYPH_COLUMNS] = {1.5, 3, 4.5, 6, 7.5};
    static const double row_at[GLYPH_ROWS] = {0.5, 1.9, 3.5, 5.3, 6.9, 8.7, 10.5, 12, 13.5};
    size_t count = 0;
    for (int row = 0; row < GLYPH_ROWS; row++)
        for (int column = 0; column < GLYPH_COLUMNS; column++)
            for (int i = 0; i < NEIGHBOURS && font_has_dot(character, column, row); i++) {
                const int next_column = column + neighbours[i][0], next_row = row + neighbours[i][1];
                const bool cuts_corner =
                    next_column != column && next_row != row &&
                    (font_has_dot(character, next_column, row) || font_has_dot(character, column, next_row));
                if (font_has_dot(character, next_column, next_row) && !cuts_corner) {
                    strokes[count][0] = (Point){column_at[column], row_at[row]};
                    strokes[count++][1] = (Point){column_at[next_column], row_at[next_row]};
                }
            }
    return count;
}

static void draw_glyph(Canvas *canvas, int left, int top, unsigned char character, Color color) {
    Point strokes[MOST_STROKES][2];
    const size_t count = glyph_strokes(character, strokes);
    const Region box = clipped(canvas, (Point){left, top - 1}, (Point){left + LETTER_WIDTH, top + 15});
    for (int y = box.y; y < box.y + box.height; y++)
        for (int x = box.x; x < box.x + box.width; x++) {
            double cover = 0;
            for (size_t i = 0; i < count; i++)
                if (fabs(y - top - strokes[i][0].y) < 4) // no stroke reaches further
                    cover = fmax(cover, cover_of(x - left, y - top, strokes[i][0], strokes[i][1], 1.2));
            paint(canvas, x, y, color, cover);
        }
}

int canvas_text(Canvas *canvas, int x, int y, Alignment alignment, Color color, const char *format, ...) {
    char text[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    int count = 0;
    for (const char *at = text; *at; at++)
        if ((*at & 0xC0) != 0x80) // one glyph for each character
            text[count++] = *at;
    x -= count * LETTER_WIDTH * (int)alignment / 2;
    for (int i = 0; i < count; i++)
        draw_glyph(canvas, x + i * LETTER_WIDTH, y - 5, (unsigned char)text[i], color);
    return x + count * LETTER_WIDTH;
}
